"""The one test of whether a file's own labels back a kind of edit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cppt_cli.judge.arrays import Array
from cppt_cli.judge.constants import (
    LEAST_RELIABILITY,
    PHANTOM_NOISE,
    PRIOR_MENTIONS,
    STANDARD_ERRORS,
)
from cppt_cli.judge.hierarchy import Given
from cppt_cli.models.sampling import Indexes


@dataclass(frozen=True)
class GivenLabels:
    """The labels of the mentions that a judge is fitted on."""

    given: Sequence[Given]
    names: Indexes
    weights: Array

    @classmethod
    def of(cls, given: Sequence[Given], names: Indexes) -> GivenLabels:
        """Labellers repeat themselves, so the k mentions of a name weigh as much as √k."""
        return cls(given, names, np.bincount(names)[names] ** -0.5)

    def backs(self, noise: Array, doubt: Array, belief: Array, explained: float) -> list[bool]:
        """For each kind of mistake: whether there is more of it than clean labels would show.

        `noise` is how many mentions seem to have such a mistake, and `doubt` how many such
        mistakes the belief expects to make itself. Some of those always pass for noise, and more
        of them the less of the labels' entropy the belief has `explained`.
        """
        phantom = PHANTOM_NOISE / max(explained, 1e-3)

        def stands_out(found: Array, expected: Array) -> Array:
            return found - STANDARD_ERRORS * np.sqrt(found) > phantom * expected

        reliable = self._reliability(belief, explained) >= LEAST_RELIABILITY
        return (stands_out(noise, doubt) & stands_out(noise.sum(), doubt.sum()) & reliable).tolist()

    def _reliability(self, belief: Array, prior: float) -> float:
        """The correlation of the beliefs about mentions with one name and the same labels.

        A backbone that cannot read the names goes by the sentence's pattern alone. It takes every
        exception to the pattern for noise, but it does not agree with itself about a name.
        """
        numbers: dict[tuple[int, Given], int] = {}
        pairs = zip(self.names.tolist(), self.given, strict=True)
        twins = np.array([numbers.setdefault(pair, len(numbers)) for pair in pairs])
        sizes = np.bincount(twins)[twins]
        if not len(rows := np.flatnonzero(sizes > 1)):
            return prior
        own, weights = belief[rows] - self.weights @ belief / self.weights.sum(), self.weights[rows]
        sums = csr_array((np.ones(len(rows)), (twins[rows], np.arange(len(rows))))) @ own
        others = (sums[twins[rows]] - own) / (sizes[rows, None] - 1)
        found = weights @ (own * others).sum(1) / (weights @ (own * own).sum(1) + 1e-12)
        return float(np.average([found, prior], weights=[weights.sum(), PRIOR_MENTIONS]))
