"""Batches without padding, and the bounded windows that they are drawn from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cppt_cli.denoise.prompt import Prompt
from cppt_cli.records.record import Record

Floats = NDArray[np.float32]

_FIRST_WINDOW, _LARGEST_WINDOW = 64, 4096
_WINDOW_BYTES = 32 * 2**20
_WINDOW_CELLS = 4_000_000


class Outputs(NamedTuple):
    logits: Floats
    """[mentions, masks, types]. The second mask's sigmoid is the paper's p_n."""
    features: Floats
    """[mentions, width]: the mention's vector, then [PMASK]'s."""


class Network(Protocol):
    def __call__(self, prompts: Sequence[Prompt]) -> Outputs: ...


def equal_length_batches(prompts: Sequence[Prompt], tokens: int) -> list[list[int]]:
    """Indexes, longest first. With no padding, no prompt can affect another."""
    by_length = defaultdict(list)
    for index, prompt in enumerate(prompts):
        by_length[len(prompt.ids)].append(index)
    return [
        indexes[at : at + rows]
        for length, indexes in sorted(by_length.items(), reverse=True)
        for rows in [max(tokens // length, 1)]
        for at in range(0, len(indexes), rows)
    ]


def stack(prompts: Sequence[Prompt], batch: Sequence[int]) -> tuple[NDArray[np.int64], ...]:
    """Ids and roles, each [rows, length]. Shorter rows are filled with -1."""
    shape = (len(batch), max(len(prompts[index].ids) for index in batch))
    ids, roles = np.full(shape, -1, np.int64), np.full(shape, -1, np.int64)
    for row, index in enumerate(batch):
        length = len(prompts[index].ids)
        ids[row, :length], roles[row, :length] = prompts[index]
    return ids, roles


def in_order(batches: Sequence[Sequence[int]], results: Iterable[Sequence[Floats]]) -> Outputs:
    order = np.argsort(np.concatenate(batches))
    return Outputs(*(np.concatenate(part)[order] for part in zip(*results, strict=True)))


def window_limit(types: int) -> int:
    """How many mentions are scored together; fewer when each has very many scores."""
    return max(min(_LARGEST_WINDOW, _WINDOW_CELLS // types), _FIRST_WINDOW)


def windows(records: Iterable[Record], limit: int) -> Iterator[list[Record]]:
    """Runs of records. They start short, so that the first lines come out soon."""
    window: list[Record] = []
    size, mentions, length = _FIRST_WINDOW, 0, 0
    for record in records:
        window.append(record)
        mentions += len(record.mentions) or 1
        length += len(record.raw or b"")
        if mentions >= size or length >= _WINDOW_BYTES:
            yield window
            window, size, mentions, length = [], min(size * 8, limit), 0, 0
    if window:
        yield window
