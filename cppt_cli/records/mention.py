"""One labelled mention, whatever shape of record it came from."""

from dataclasses import dataclass, field
from functools import lru_cache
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
    _key: bytes = field(default=b"", init=False, repr=False, compare=False)

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]

    def key(self) -> bytes:
        """Sixteen bytes that identify the text and the span, but not the labels."""
        if not self._key:
            identity = _read(self.sentence).copy()
            identity.update(b"\xff%d %d" % (self.start, self.end))
            self._key = identity.digest()
        return self._key


def text_key(sentence: str) -> bytes:
    return _read(sentence).digest()


@lru_cache(maxsize=4)
def _read(sentence: str) -> blake2b:
    """A long document is hashed once, not once for each of its mentions."""
    return blake2b(sentence.encode(), digest_size=16)
