"""Per-mention counts in a compact form, and bootstrap intervals for any score made from them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Tally:
    """A few small counts for each mention, with equal rows merged.

    Few rows are distinct however many mentions and types there are, so a resample is cheap.
    """

    columns: NDArray[np.int64]
    """Shape (width, distinct rows)."""
    repeats: NDArray[np.int64]
    """How many mentions have each row."""

    @classmethod
    def of(cls, rows: Iterable[tuple[int, ...]], width: int) -> Self:
        repeats = Counter(rows)
        distinct = sorted(repeats)  # so that intervals do not depend on the order of the records
        columns = np.array(distinct, dtype=np.int64).reshape(-1, width).T
        return cls(columns, np.array([repeats[row] for row in distinct], dtype=np.int64))

    @property
    def mentions(self) -> int:
        return int(self.repeats.sum())

    def total(self, per_row: NDArray[Any]) -> float:
        """The sum over mentions of a value that is given for each distinct row."""
        return float((per_row * self.repeats).sum())

    def resample(self, rng: np.random.Generator) -> Tally:
        """Drawing mentions with replacement is one multinomial draw over the distinct rows."""
        return Tally(self.columns, rng.multinomial(self.mentions, self.repeats / self.mentions))


def bootstrap_intervals(
    tally: Tally, score: Callable[[Tally], Mapping[str, float | None]], resamples: int, seed: int
) -> dict[str, list[float]]:
    """Percentile intervals, as [low, high], for each figure that `score` returns.

    A resample in which a figure is undefined (None) is left out of that figure's interval.
    """
    rng = np.random.default_rng(seed)
    draws: dict[str, list[float]] = {}
    for _ in range(resamples if tally.mentions else 0):
        for name, value in score(tally.resample(rng)).items():
            if value is not None:
                draws.setdefault(name, []).append(value)
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    return {name: np.quantile(values, tails).tolist() for name, values in draws.items()}


def ratio(part: float, whole: float) -> float:
    """A share that is 0 when there is nothing to take a share of."""
    return part / whole if whole else 0.0
