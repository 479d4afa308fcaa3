"""From sentences to their word vectors: out of the store if it has them, else by the backbone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from cppt_cli.models.card import Card
from cppt_cli.models.folder import ONNX_GRAPH, REFERENCE
from cppt_cli.monitor import Monitor, Silent
from cppt_cli.records.sentence import Sentence
from cppt_cli.scoring.batching import equal_length_batches
from cppt_cli.scoring.runtime import Inputs, OnnxGraph, Results
from cppt_cli.scoring.windows import Cutter, Window
from cppt_cli.spans import constants
from cppt_cli.spans.corpus import Floats
from cppt_cli.spans.sampling import runs_of
from cppt_cli.spans.vectors import Projection, Store, word_vectors

States = Iterator[tuple[int, Floats]]
"""The index of a window, and the vectors [length, width] of its tokens. They come in any order."""


class Encoder(Protocol):
    @property
    def width(self) -> int: ...

    @property
    def words_at_once(self) -> int:
        """The more there are, the fuller are the batches of one length."""

    def __call__(self, windows: Sequence[Window]) -> States: ...

    def write(self, draft: Path) -> None: ...


def batches_of(windows: Sequence[Window], tokens: int) -> tuple[list[list[int]], list[Inputs]]:
    """The indexes in each batch, and its ids."""
    texts: Any = windows
    batches = equal_length_batches(texts, tokens)
    return batches, [
        {"ids": np.array([windows[at].ids for at in own], np.int64)} for own in batches
    ]


def unbatched(batches: Sequence[Sequence[int]], results: Iterable[Results]) -> States:
    for batch, [vectors] in zip(batches, results, strict=True):
        yield from zip(batch, vectors, strict=True)


class OnnxEncoder:
    words_at_once = constants.WORDS_AT_ONCE

    def __init__(self, source: Path, card: Card, device: str, prefix: str = "") -> None:
        """`prefix` starts the names of its files."""
        self._graph = OnnxGraph(source / f"{prefix}{ONNX_GRAPH}", card.runtime, device)
        # Mapped, the files can still be saved after a temporary folder has gone.
        self._files = {
            name: np.memmap(source / f"{prefix}{name}", mode="r")
            for name in (ONNX_GRAPH, REFERENCE)
        }
        self.width: int = card.details["width"]

    def __call__(self, windows: Sequence[Window]) -> States:
        batches, inputs = batches_of(windows, self._graph.batch_tokens)
        with self._graph.running() as each:
            yield from unbatched(batches, each(inputs))

    def write(self, draft: Path, prefix: str = "") -> None:
        for name, content in self._files.items():
            (draft / f"{prefix}{name}").write_bytes(content.data)


@dataclass(frozen=True)
class Reader:
    cutter: Cutter
    encoder: Encoder
    projection: Projection | None
    """A student has none: it learnt its teacher's vectors after theirs."""
    store: Store | None = None

    @classmethod
    def fit(
        cls, cutter: Cutter, encoder: Encoder, sentences: Sequence[Sentence], monitor: Monitor
    ) -> Reader:
        """`sentences` are in random order, since the projection is made from the first."""
        sentences = list({(one.text, one.words): one for one in sentences}.values())
        encoded = _encoded(cutter, encoder, sentences, monitor)
        first = dict(islice(encoded, len(runs_of(sentences, encoder.words_at_once)[0])))
        projection = Projection.of(np.vstack([first[at] for at in range(len(first))]))
        found = {at: projection(raw) for at, raw in chain(first.items(), encoded)}
        vectors = [found[at] for at in range(len(sentences))]
        return cls(cutter, encoder, projection, Store.of(sentences, vectors))

    def vectors(
        self, sentences: Sequence[Sentence], monitor: Monitor | None = None
    ) -> list[Floats]:
        """[words, width] for each sentence. One that is repeated is read once."""
        keys = [(one.text, one.words) for one in sentences]
        stored = self.store.get(sentences) if self.store else [None] * len(sentences)
        found = {key: own for key, own in zip(keys, stored, strict=True) if own is not None}
        new = [Sentence(*key) for key in dict.fromkeys(keys) if key not in found]
        for at, raw in _encoded(self.cutter, self.encoder, new, monitor or Silent()) if new else ():
            found[new[at].text, new[at].words] = self.projected(raw)
        return [found[key] for key in keys]

    def projected(self, raw: Floats) -> Floats:
        return self.projection(raw) if self.projection else raw.astype(np.float16)


def _encoded(
    cutter: Cutter, encoder: Encoder, sentences: Sequence[Sentence], monitor: Monitor
) -> Iterator[tuple[int, Floats]]:
    """Each sentence's index and the backbone's own vectors, which are too large to keep."""
    done = 0
    # The caller projects each sentence while the encoder has every core, and BLAS's threads would
    # spin as they waited for one.
    with monitor.progress("Encoding", len(sentences)) as advance, threadpool_limits(1, "blas"):
        for run in runs_of(sentences, encoder.words_at_once):
            windows = cutter.windows([sentence.text for sentence in run])
            for at, raw in word_vectors(run, windows, encoder(windows), encoder.width):
                yield done + at, raw
                advance(1)
            done += len(run)
