"""Which mentions are held out of a fit, and which stand in for a file that is too large."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cppt_cli.records.mention import Mention

Indexes = NDArray[np.intp]

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.05, 48, 2000
_KEPT_PER_TYPE = 20


def name_groups(mentions: Sequence[Mention]) -> Indexes:
    """One number for each name. Labellers repeat themselves, so a name is one piece of evidence."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(m.text.casefold(), len(numbers)) for m in mentions])


def held_out(groups: Indexes, seed: int) -> NDArray[np.bool_]:
    """Whole names, the rarer first, so that what is measured is generalisation."""
    count, random = len(groups), np.random.default_rng(seed)
    wanted = min(max(int(count * _HELD_OUT_SHARE), _FEWEST_HELD_OUT), _MOST_HELD_OUT, count // 5)
    sizes = np.bincount(groups)
    rank = random.random(len(sizes)) + (sizes > wanted / 10)
    chosen = np.zeros(count, bool)
    chosen[np.argsort(rank[groups], kind="stable")[: max(wanted, 1)]] = True
    return chosen


def covering_sample(labels: Sequence[Sequence[str]], size: int, seed: int) -> Indexes:
    """A random sample, in order, that first takes a few mentions of every type."""
    if len(labels) <= size:
        return np.arange(len(labels))
    order = np.random.default_rng(seed).permutation(len(labels))
    seen: dict[str, int] = defaultdict(int)
    rank = np.empty(len(labels), int)
    for position, index in enumerate(order.tolist()):
        rank[position] = min(_KEPT_PER_TYPE, *(seen[name] for name in labels[index]))
        for name in labels[index]:
            seen[name] += 1
    return np.sort(order[np.argsort(rank, kind="stable")[:size]])
