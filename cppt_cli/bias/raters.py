"""`bias kappa`: how far annotations of the same texts agree, overall, by type and by rater."""

from collections.abc import Iterator, Sequence
from typing import Any

from cppt_cli import __version__
from cppt_cli.bias import agreement
from cppt_cli.bias.agreement import Votes, ratings_of, votes_by_type
from cppt_cli.metrics.kappa import fleiss_kappa
from cppt_cli.metrics.matching import Matched
from cppt_cli.records.documents import Task


def kappa_lines(matched: Matched, task: Task) -> Iterator[dict[str, Any]]:
    names, raters = list(matched.documents), list(matched.documents.values())
    ratings = ratings_of(raters, task)
    overall, votes = fleiss_kappa(ratings), votes_by_type(ratings)
    yield {
        "scope": "overall",
        **overall.as_json(),
        **agreement.kappa_d_of(votes.values()).as_json("kappa_d"),
        **{"task": task, "raters": names, "items": overall.items, "texts": len(raters[0])},
        **{"texts_left_out": matched.left_out, "version": __version__},
    }
    candidates = agreement.count_candidates(raters, task)
    for name in sorted(votes, key=lambda name: (-votes[name].total(), name)):
        kappa_t = agreement.with_negatives(votes[name], candidates, len(names))
        among_items = agreement.with_negatives(votes[name], overall.items, len(names))
        line = agreement.type_line(task, name, kappa_t, names)
        yield line | among_items.as_json() | {"items": votes[name].total()}
    for index, name in enumerate(names):
        others = [other for other in range(len(names)) if other != index]
        line = {"scope": "rater", "rater": name, **fleiss_kappa(ratings, index).as_json()}
        line |= fleiss_kappa(_among(ratings, others)).as_json("kappa_without")
        if index:
            pair = votes_by_type(_among(ratings, [0, index])).values()
            line |= agreement.kappa_d_of(pair).as_json("kappa_d")
        yield line


def _among(ratings: Votes, raters: Sequence[int]) -> Votes:
    """As if only these had rated: what only the others marked is no item."""
    kept = Votes()
    for row, repeats in ratings.items():
        own = tuple(row[index] for index in raters)
        if any(own) or not any(row):
            kept[own] += repeats
    return kept
