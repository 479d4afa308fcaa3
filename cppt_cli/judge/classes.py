"""The sets of labels that can be right, and the mistakes that turn one into a given set."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cppt_cli.judge.arrays import Array, indicator
from cppt_cli.judge.constants import FEWEST_NAMES, FURTHER_MISTAKE, LOST_BRANCH
from cppt_cli.judge.hierarchy import Given, Hierarchy
from cppt_cli.models.sampling import Indexes

KINDS = KEPT, EXTRA, MISSING, SIBLING, REPLACED, MIXED = range(6)
_COVERED = 0.75
"""The share of the mentions that must have a class's labels, or the sets do not recur."""
_MOST_DENSE_TYPES = 300
"""With more, it pays to skip the zeros of `members`."""


class Mistakes(NamedTuple):
    """How each class would have become the given labels of some mentions."""

    sets: list[Given]
    rows: Indexes
    """[mentions]: each one's place among `sets`."""
    kinds: Array
    """[sets, classes]"""
    shares: Array
    """[sets, classes]: this outcome's share among the mistakes of its kind."""
    marked: Array
    """[sets, types]"""
    unlisted: Array
    """[sets, types]: the leaves of the sets that are no class."""


@dataclass(frozen=True)
class Classes:
    hierarchy: Hierarchy
    sets: list[list[int]]
    frequencies: list[float]
    """Of each type. A wrong label is likelier to be a common one."""

    @classmethod
    def of(cls, hierarchy: Hierarchy, given: Sequence[Given], groups: Indexes) -> Classes | None:
        """Each type with its parents, and the sets that recur. None if these cover too little."""
        families = [hierarchy.family(name) for name in hierarchy.types]
        sets, names = set(families), defaultdict(set)
        for labels, group in zip(given, groups.tolist(), strict=True):
            names[labels].add(group)
        frequencies = np.ones(len(families))
        for labels, users in names.items():
            parents = {p for column in labels for p in families[column] if p != column}
            frequencies[list(set(labels) - parents)] += len(users)
            if len(users) >= FEWEST_NAMES and parents <= set(labels) and not hierarchy.single:
                sets.add(labels)
        if sum(labels in sets for labels in given) < _COVERED * len(given):
            return None
        return cls(hierarchy, sorted(map(list, sets)), (frequencies / frequencies.sum()).tolist())

    @cached_property
    def members(self) -> Array:
        """[classes, types]"""
        return indicator(self.sets, len(self.hierarchy.types))

    @cached_property
    def leaf_shares(self) -> Array:
        """[classes, types]: averages over the most specific types of each class."""
        leaves = self._leaves(self.members)
        return leaves / leaves.sum(1, keepdims=True)

    @cached_property
    def root_shares(self) -> Array:
        """[classes, types]: averages over the broadest types of each class."""
        roots = self.members * ~self._ancestry.any(1)
        return roots / roots.sum(1, keepdims=True).clip(1)

    @cached_property
    def possible(self) -> Array:
        """[classes, kinds]"""
        several, always = self.members.sum(1) > 1, np.ones(len(self.sets))
        extra = always * (not self.hierarchy.single)
        return np.stack([always, extra, several, self._siblings.any(1), always, several], 1)

    def by_type(self, chances: Array) -> Array:
        """[mentions, classes] to [mentions, types]. Every type is in some class."""
        if len(self.hierarchy.types) <= _MOST_DENSE_TYPES:
            return chances @ self.members
        classes, starts = self._holders
        return np.add.reduceat(chances[:, classes], starts, 1)

    def mistakes(self, given: Sequence[Given]) -> Mistakes:
        distinct = {labels: row for row, labels in enumerate(dict.fromkeys(given))}
        marked = indicator(list(distinct), len(self.hierarchy.types))
        leaves, shared = self._leaves(marked), marked @ self.members.T
        extra, missing = marked.sum(1)[:, None] - shared, self.members.sum(1) - shared
        kinds = np.select(
            [
                extra + missing == 0,
                missing == 0,
                extra == 0,
                shared == 0,
                leaves @ self._siblings.T > 0,
            ],
            [KEPT, EXTRA, MISSING, REPLACED, SIBLING],
            MIXED,
        )
        frequencies, others = np.array(self.frequencies), 1 - self.members
        wrong, open_to = leaves @ others.T, (others @ frequencies).clip(1e-9)
        drawn = (leaves * np.log(frequencies)) @ others.T - wrong * np.log(open_to)
        shares = bounded_exp(drawn + np.log(FURTHER_MISTAKE) * (wrong - 1).clip(0))
        shares *= np.where(kinds == SIBLING, open_to / (self._siblings @ frequencies).clip(1e-9), 1)
        dropped = 0.5 ** (missing - 1) * self.leaf_shares.max(1)
        shares *= np.where(kinds == MISSING, dropped, 1)
        branch_lost = (shared > 0) & ((1 - marked) @ self.root_shares.T > 0)
        shares *= np.where(branch_lost, LOST_BRANCH, 1)
        unlisted = leaves * (kinds != KEPT).all(1, keepdims=True)
        rows = np.array([distinct[labels] for labels in given])
        return Mistakes(list(distinct), rows, kinds, shares, marked, unlisted)

    def _leaves(self, sets: Array) -> Array:
        return sets * (sets @ self._ancestry == 0)

    @cached_property
    def _holders(self) -> tuple[Array, Array]:
        """The classes that hold each type, one type after another, and where each type starts."""
        types, classes = np.nonzero(self.members.T)
        return classes, np.searchsorted(types, np.arange(self.members.shape[1]))

    @cached_property
    def _ancestry(self) -> Array:
        """[type, ancestor]"""
        types, parents = self.hierarchy.types, self.hierarchy.parents
        return indicator([self.hierarchy.given(parents.get(t, ())) for t in types], len(types))

    @cached_property
    def _siblings(self) -> Array:
        """[class, type]: the type could take the place of one of the class's subtypes."""
        related = self._leaves(self.members) @ self._ancestry @ self._ancestry.T > 0
        return related * (1 - self.members)


def bounded_exp(logarithm: Array) -> Array:
    """Kept clear of underflow, which a set of a hundred labels would reach."""
    return np.exp(logarithm.astype(float).clip(-600))
