"""The entity-typing scores of Ling and Weld (2012), overall and for each type."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from cppt_cli.metrics.tally import Tally, ratio

Labels = Sequence[Collection[str]]
"""The types of each mention. Order and repeats within a mention do not matter."""


def typing_scores(gold: Labels, predicted: Labels) -> dict[str, float]:
    """Strict accuracy and macro and micro precision, recall and F1, each from 0 to 1.

    As is usual in this field, "macro" averages over mentions, not types, and macro F1 is the
    harmonic mean of the two averages. A mention with nothing predicted has no precision and one
    with no gold types has no recall, so each is left out of that average.
    """
    return scores_of(overlap_tally(gold, predicted))


def overlap_tally(
    gold: Sequence[Collection[Hashable]], predicted: Sequence[Collection[Hashable]]
) -> Tally:
    """Columns: the number of gold types, of predicted types, and of types in both."""
    pairs = zip(map(set, gold), map(set, predicted), strict=True)
    rows = ((len(truth), len(guess), len(truth & guess)) for truth, guess in pairs)
    return Tally.of(rows, width=3)


def scores_of(tally: Tally) -> dict[str, float]:
    """`typing_scores` from an `overlap_tally`, or from a resample of one."""
    gold, predicted, both = tally.columns

    def mean_share(sizes: NDArray[np.int64]) -> float:
        return ratio(tally.total(both / np.maximum(sizes, 1)), tally.total(sizes > 0))

    exact = (both == gold) & (both == predicted)
    hits = tally.total(both)
    return {
        "strict_accuracy": ratio(tally.total(exact), tally.mentions),
        **with_f1(mean_share(predicted), mean_share(gold), "macro_"),
        **with_f1(ratio(hits, tally.total(predicted)), ratio(hits, tally.total(gold)), "micro_"),
    }


def per_type_scores(gold: Labels, predicted: Labels) -> dict[str, dict[str, float]]:
    """Precision, recall, F1 and counts for every type on either side, commonest in gold first."""
    in_gold, in_predicted, in_both = Counter[str](), Counter[str](), Counter[str]()
    for truth, guess in zip(map(set, gold), map(set, predicted), strict=True):
        in_gold.update(truth)
        in_predicted.update(guess)
        in_both.update(truth & guess)
    return type_table(in_gold, in_predicted, in_both)


def type_table(
    gold: Iterable[str], predicted: Iterable[str], both: Iterable[str]
) -> dict[str, dict[str, float]]:
    """`per_type_scores` from the types of the gold, the predicted and the right labels."""
    in_gold, in_predicted, in_both = Counter(gold), Counter(predicted), Counter(both)
    names = sorted(in_gold | in_predicted, key=lambda name: (-in_gold[name], name))
    return {
        name: {
            **with_f1(
                ratio(in_both[name], in_predicted[name]), ratio(in_both[name], in_gold[name])
            ),
            "gold": in_gold[name],
            "predicted": in_predicted[name],
            "missed": in_gold[name] - in_both[name],
            "spurious": in_predicted[name] - in_both[name],
        }
        for name in names
    }


def with_f1(precision: float, recall: float, prefix: str = "") -> dict[str, float]:
    f1 = ratio(2 * precision * recall, precision + recall)
    return {f"{prefix}precision": precision, f"{prefix}recall": recall, f"{prefix}f1": f1}
