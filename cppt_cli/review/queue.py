"""A stratified sample of the items most worth checking, drawn in one pass."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_LEAST_WORTH = 0.016
_RESERVE = 1000


@dataclass
class Reservoir[Drawn]:
    """A uniform sample of a stream."""

    capacity: int
    chance: random.Random
    seen: int = 0
    items: list[Drawn] = field(default_factory=list)

    def offer(self, item: Drawn) -> None:
        self.seen += 1
        if len(self.items) < self.capacity:
            self.items.append(item)
        elif (slot := int(self.chance.random() * self.seen)) < self.capacity:
            self.items[slot] = item


class Queue[Drawn]:
    """Each halving of worth is a stratum. Every item has a known chance of being drawn.

    Up to `_RESERVE` items, a longer queue holds all of a shorter one with the same seed.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._seed = size, seed
        self._strata: dict[int, Reservoir[Drawn]] = {}

    def offer(self, item: Drawn, worth: float) -> None:
        level = round(math.log2(max(worth, _LEAST_WORTH)))
        if level not in self._strata:
            self._strata[level] = Reservoir(max(self._size, _RESERVE), self._random(level))
        self._strata[level].offer(item)

    def draw(self, spread: Callable[[Drawn], Any]) -> list[tuple[Drawn, float]]:
        """Items with their probabilities, spaced out through each stratum sorted by `spread`."""
        drawn = []
        for level, count in self._allocation().items():
            stratum = self._strata[level]
            items = sorted(stratum.items, key=spread)
            start = self._random(f"start {level}").randrange(len(items))
            places = ((start + step) % len(items) for step in _spaced(len(items))[:count])
            drawn += [(items[place], count / stratum.seen) for place in places]
        # In a random order, a review that stops half-way is still a fair sample.
        self._random("order").shuffle(drawn)
        return drawn

    def _random(self, purpose: object) -> random.Random:
        return random.Random(f"{self._seed} {purpose}")

    def _allocation(self) -> dict[int, int]:
        """One for each stratum, then seats in proportion to size and worth."""
        counts = dict.fromkeys(sorted(self._strata, reverse=True), 0)

        def claim(level: int) -> float:
            votes = self._strata[level].seen * 2.0**level
            return votes / (counts[level] + 0.5) if counts[level] else math.inf

        for _ in range(self._size):
            if unfilled := [level for level in counts if counts[level] < self._strata[level].seen]:
                counts[max(unfilled, key=claim)] += 1
        return counts


def _spaced(length: int) -> list[int]:
    """The numbers below `length`, in an order whose every beginning is spread evenly over them."""
    bits = length.bit_length()
    halving = (int(f"{step:0{bits}b}"[::-1], 2) * length >> bits for step in range(1 << bits))
    return list(dict.fromkeys(halving))
