"""What a network takes and gives, in batches without padding."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cppt_cli.judge.arrays import Floats
from cppt_cli.scoring.prompt import Prompt


class Outputs(NamedTuple):
    logits: Floats
    """[mentions, masks, types]. The second mask's sigmoid is the paper's p_n."""
    features: Floats
    """[mentions, width]: the mention's vector, then [PMASK]'s."""


Start = Callable[[Sequence[Prompt]], Callable[[], Outputs]]
"""Starts the prompts on other threads, and gives a function that waits for their outputs."""


class Network(ABC):
    @abstractmethod
    def running(self) -> AbstractContextManager[Start]:
        """Work that is unfinished when the block ends is dropped."""

    def __call__(self, prompts: Sequence[Prompt]) -> Outputs:
        with self.running() as start:
            return start(prompts)()


class Remembering(Network):
    """Runs only the prompts that are not among `known`, whose `outputs` it has."""

    def __init__(self, network: Network, known: Sequence[Prompt], outputs: Outputs) -> None:
        self.network, self._outputs = network, outputs
        self._rows = {prompt.key: row for row, prompt in enumerate(known)}

    @contextmanager
    def running(self) -> Iterator[Start]:
        def start(prompts: Sequence[Prompt]) -> Callable[[], Outputs]:
            rows = np.array([self._rows.get(prompt.key, -1) for prompt in prompts])
            outputs, new = Outputs(*(part[rows] for part in self._outputs)), rows < 0
            pending = run([*compress(prompts, new)]) if new.any() else tuple

            def finish() -> Outputs:
                for part, found in zip(outputs, pending(), strict=False):
                    part[new] = found
                return outputs

            return finish

        with self.network.running() as run:
            yield start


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


def stack(prompts: Sequence[Prompt], batch: Sequence[int]) -> list[NDArray[np.int64]]:
    """Ids and roles, each [rows, length]. Shorter rows are filled with -1."""
    fields = list(zip(*(prompts[index] for index in batch), strict=True))
    lengths = np.array([*map(len, fields[0])])
    present = np.arange(lengths.max()) < lengths[:, None]
    stacked = [np.full(present.shape, -1, np.int64) for _ in fields]
    for table, rows in zip(stacked, fields, strict=True):
        table[present] = np.concatenate(rows)
    return stacked


def in_order(batches: Sequence[Sequence[int]], results: Iterable[Sequence[Floats]]) -> Outputs:
    order = np.argsort(np.concatenate(batches))
    return Outputs(*(np.concatenate(part)[order] for part in zip(*results, strict=True)))
