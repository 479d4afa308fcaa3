"""Fleiss' kappa (Fleiss 1971), in exact integers until the last division."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

Ratings = Mapping[tuple[Hashable, ...], int]
"""Each rater's category for an item, and how many items were rated just so."""


class Kappa(NamedTuple):
    value: float | None
    items: int
    reason: str | None = None
    """Why `value` is None."""

    def as_json(self, key: str = "kappa") -> dict[str, float | str | None]:
        reason = "reason" if key == "kappa" else f"{key}_reason"
        return {key: self.value} | ({reason: self.reason} if self.reason else {})


def fleiss_kappa(ratings: Ratings, rater: int | None = None) -> Kappa:
    """Agreement beyond chance: 1 is perfect, 0 is chance.

    With `rater`, only the pairs that include that rater are observed, against the same chance
    agreement. The mean of those figures over the raters is the overall kappa.
    """
    items = sum(ratings.values())
    if not items:
        return Kappa(None, 0, "there is nothing to rate")
    raters = len(next(iter(ratings)))
    if raters < 2:
        return Kappa(None, items, "there are fewer than two raters")
    totals, agreeing = Counter[Hashable](), 0
    for row, repeats in ratings.items():
        for category in row:
            totals[category] += repeats
        own = row if rater is None else (row[rater],)
        agreeing += repeats * sum(row.count(category) - 1 for category in own)
    pairs = items * (raters - 1) * (raters if rater is None else 1)
    chance, whole = sum(total**2 for total in totals.values()), (items * raters) ** 2
    if chance == whole:
        return Kappa(None, items, "every rater gave every item the same category")
    return Kappa((agreeing * whole - chance * pairs) / ((whole - chance) * pairs), items)
