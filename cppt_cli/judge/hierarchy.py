"""What a dataset's labels show about how its types go together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cppt_cli.records.inventory import path_parents
from cppt_cli.records.mention import Mention

# Noise can drop a parent now and then, so a parent by name needs only most of the mentions.
_PARENT_BY_NAME = 0.8
_FEWEST_FOR_PARENT_BY_USE = 10
_STRAY_SETS = 0.01
"""The share of the mentions that may have several labels in single-label data."""

Given = tuple[int, ...]
"""Sorted columns of the types. Empty for a mention without labels."""


@dataclass(frozen=True)
class Hierarchy:
    types: list[str]
    parents: dict[str, list[str]]
    """All the ancestors that the data gives a type."""
    single: bool

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.types)}

    def given(self, labels: Iterable[str]) -> Given:
        """Unknown types are left out."""
        return tuple(sorted(self.columns[name] for name in labels if name in self.columns))

    def each_given(self, mentions: Sequence[Mention]) -> list[Given]:
        distinct = {labels: self.given(labels) for labels in {m.labels for m in mentions}}
        return [distinct[mention.labels] for mention in mentions]

    @cached_property
    def descents(self) -> tuple[list[int], list[int]]:
        """The columns of a type and of an ancestor, for each such pair."""
        pairs = [(name, parent) for name, found in self.parents.items() for parent in found]
        return [self.columns[name] for name, _ in pairs], [self.columns[p] for _, p in pairs]

    def family(self, name: str) -> Given:
        return self.given((name, *self.parents.get(name, ())))

    @classmethod
    def of(cls, labels: Sequence[Sequence[str]]) -> Hierarchy:
        sets = Counter(map(frozenset, labels))
        if sum(n for names, n in sets.items() if len(names) > 1) <= _STRAY_SETS * len(labels):
            return cls(sorted(set().union(*sets)), parents={}, single=True)
        counts: Counter[str] = Counter()
        together: dict[str, Counter[str]] = defaultdict(Counter)
        for names, count in sets.items():
            each = dict.fromkeys(names, count)
            counts.update(each)
            for name in names:
                together[name].update(each)
        parents = {}
        for name, count in counts.items():
            found = {p for p in path_parents(name) if together[name][p] >= _PARENT_BY_NAME * count}
            if count >= _FEWEST_FOR_PARENT_BY_USE:
                found |= {p for p, n in together[name].items() if n == count < counts[p]}
            parents[name] = found
        closed = {name: sorted(_ancestors(name, parents)) for name in sorted(parents)}
        return cls(
            types=list(closed),
            parents={name: found for name, found in closed.items() if found},
            single=False,
        )


def _ancestors(name: str, parents: dict[str, set[str]]) -> set[str]:
    found, waiting = set(), set(parents[name])
    while waiting:
        found |= waiting
        waiting = {grandparent for parent in waiting for grandparent in parents[parent]} - found
    return found - {name}
