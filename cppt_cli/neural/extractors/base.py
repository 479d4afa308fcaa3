"""What GlobalPointer and ReRe share: an encoder, the edges that a span may have, and the loss."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cppt_cli.extract.extractor import Extraction
from cppt_cli.monitor import Monitor
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.encoder import Lookup, SplitEncoder, padded
from cppt_cli.records.documents import Document, Task
from cppt_cli.records.tokens import inside_word
from cppt_cli.scoring.batching import equal_length_batches
from cppt_cli.scoring.windows import Cutter, Window

NEVER = -1e4
"""The score of what cannot be."""


@dataclass(slots=True)
class Row:
    """A window as the network takes it."""

    window: Window
    edges: Tensor
    """[length, 2]: whether a span may start, and whether it may end, at each position."""
    targets: Any = None


class PointerNetwork(nn.Module):
    kind: ClassVar[Literal["global-pointer", "rere"]]
    tasks: ClassVar[tuple[Task]]
    usual_epochs: ClassVar[int]
    """For a dataset of 100 batches. Four times the data gets half as many."""

    def __init__(
        self,
        encoder: SplitEncoder,
        cutter: Cutter,
        types: list[str],
        constraints: dict[str, Any],
        device: Device,
    ) -> None:
        """`constraints` are what `constraints_of` saw in the training data."""
        super().__init__()
        self.encoder, self.cutter, self.types, self.constraints = (
            encoder,
            cutter,
            types,
            constraints,
        )
        self.device = device
        self._cached: Lookup | None = None
        self.head = self.new_head()

    @abstractmethod
    def new_head(self) -> nn.ModuleDict: ...

    @staticmethod
    @abstractmethod
    def constraints_of(documents: Sequence[Document]) -> dict[str, Any]: ...

    @abstractmethod
    def examples(self, row: Row, document: Document) -> list[Row]:
        """The training rows of a window, with their targets."""

    @abstractmethod
    def loss(self, rows: Sequence[Row]) -> Tensor: ...

    @abstractmethod
    def extract(self, texts: Sequence[str]) -> Extraction: ...

    def ready(self) -> PointerNetwork:
        # No dropout, in training either: on a CPU it costs more than it gives.
        self.to(self.device.name).eval()
        self.device.narrow(self.encoder)
        return self

    def rows(self, texts: Sequence[str]) -> list[Row]:
        rows = []
        for window in self.cutter.windows(texts):
            text, whole = texts[window.text], self.constraints["whole_words"]
            edges = torch.zeros(len(window.ids), 2, dtype=torch.bool)
            edges[window.first : window.first + len(window.starts)] = torch.tensor(
                [
                    [not (whole and inside_word(text, edge)) for edge in place]
                    for place in zip(window.starts, window.ends, strict=True)
                ]
            )
            rows.append(Row(window, edges))
        return rows

    @contextmanager
    def caching(self, texts: Sequence[str], folder: str | None, monitor: Monitor) -> Iterator[None]:
        """Inside the block, the frozen layers need not read these texts again."""
        ids = [window.ids for window in self.cutter.windows(texts)]
        with self.encoder.caching(ids, folder, self.device, monitor) as self._cached:
            try:
                yield
            finally:
                self._cached = None

    def inputs(self, rows: Sequence[Row]) -> tuple[Tensor, Tensor, Tensor]:
        """Frozen states [rows, length, width], where they are not padding, and the edges."""
        ids = [row.window.ids for row in rows]
        lower = self._cached(ids) if self._cached else self.encoder.states(ids, self.device)
        states, present = padded(lower, self.device)
        return states.float(), present, padded([row.edges for row in rows], self.device)[0]

    def batches(self, rows: Sequence[Row]) -> Iterator[list[Row]]:
        """Without padding, so that a text's result does not depend on its neighbours."""
        windows: list[Any] = [row.window for row in rows]
        for batch in equal_length_batches(windows, self.device.batch_tokens):
            yield [rows[index] for index in batch]


def ranking_loss(scores: Tensor, chosen: Tensor) -> Tensor:
    """The multi-label cross-entropy of Su et al. (2022), over the last dimension.

    It pushes each chosen score above 0 and every other below, and weighs the two sides alike
    however rare the chosen are. It takes raw scores.
    """
    sides = (-scores).masked_fill(~chosen, NEVER), scores.masked_fill(chosen, NEVER)
    return torch.stack([F.softplus(side.logsumexp(-1)) for side in sides]).sum(0)


def is_rule(exceptions: int, cases: int) -> bool:
    """A few slips in the labels do not break a rule."""
    return exceptions <= cases / 50
