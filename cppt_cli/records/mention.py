"""One labelled mention, whatever shape of record it came from."""

from dataclasses import dataclass
from hashlib import blake2b


@dataclass(slots=True)
class Mention:
    sentence: str
    """The record's whole text; tokens are joined by spaces."""
    start: int
    end: int
    """Character offsets into `sentence`; `end` is exclusive."""
    labels: tuple[str, ...]
    single: bool = False
    """The record's shape can hold no more than one label for this mention."""

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]

    def key(self) -> bytes:
        """Sixteen bytes that identify the text and the span, but not the labels."""
        identity = f"{self.start} {self.end} {self.sentence}"
        return blake2b(identity.encode(), digest_size=16).digest()
