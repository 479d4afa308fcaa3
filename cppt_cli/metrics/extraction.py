"""Precision, recall and F1 of extracted spans and triples, by exact match."""

from collections.abc import Sequence
from typing import Any

from cppt_cli.metrics.tally import Tally, ratio
from cppt_cli.metrics.typing import overlap_tally, type_table, with_f1
from cppt_cli.records.documents import Document, Task


def extraction_scores(
    gold: Sequence[Document], predicted: Sequence[Document], task: Task
) -> dict[str, Any]:
    """Micro `precision`, `recall` and `f1` from 0 to 1, their counts, and `per_type`.

    A span is right if its offsets and type are; a triple, if its words and relation are.
    """
    truth, guesses = ([d.items(task) for d in side] for side in (gold, predicted))
    both = [one & other for one, other in zip(truth, guesses, strict=True)]
    names = ((name for items in side for _, name in items) for side in (truth, guesses, both))
    counts = {"gold": truth, "predicted": guesses, "correct": both}
    return {
        **micro_scores(overlap_tally(truth, guesses)),
        **{key: sum(map(len, side)) for key, side in counts.items()},
        "per_type": type_table(*names),
    }


def document_tally(gold: Sequence[Document], predicted: Sequence[Document], task: Task) -> Tally:
    """One row a document, so that a bootstrap draws whole documents."""
    return overlap_tally([d.items(task) for d in gold], [d.items(task) for d in predicted])


def micro_scores(tally: Tally) -> dict[str, float]:
    gold, predicted, both = map(tally.total, tally.columns)
    return with_f1(ratio(both, predicted), ratio(both, gold))
