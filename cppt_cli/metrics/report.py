"""Every figure of an evaluation, with the settings behind them."""

from collections.abc import Sequence
from typing import Any

from cppt_cli import __version__
from cppt_cli.metrics.correction import effect_of, error_tally
from cppt_cli.metrics.extraction import document_tally, extraction_scores, micro_scores
from cppt_cli.metrics.tally import CONFIDENCE, bootstrap_intervals
from cppt_cli.metrics.typing import Labels, overlap_tally, per_type_scores, scores_of, typing_scores
from cppt_cli.records.documents import Document, Task


def evaluation(
    gold: Labels,
    predicted: Labels,
    before: Labels | None = None,
    seed: int = 0,
    resamples: int = 1000,
) -> dict[str, Any]:
    """The JSON line of `cppt eval`. `before` holds the labels that `predicted` corrects."""
    overlaps = overlap_tally(gold, predicted)
    result: dict[str, Any] = {
        **scores_of(overlaps),
        "mentions": overlaps.mentions,
        "empty_gold": sum(not labels for labels in gold),
        "empty_predictions": sum(not labels for labels in predicted),
    }
    intervals = bootstrap_intervals(overlaps, scores_of, resamples, seed)
    if before is not None:
        errors = error_tally(gold, before, predicted)
        result |= {"before": typing_scores(gold, before), "correction": effect_of(errors)}
        intervals |= bootstrap_intervals(
            errors, lambda sample: {"net_fixed": effect_of(sample)["net_fixed"]}, resamples, seed
        )
    settings = {"macro_average": "mentions", **_settings(seed, resamples)}
    per_type = per_type_scores(gold, predicted)
    return result | {"intervals": intervals, "settings": settings, "per_type": per_type}


def extraction_evaluation(
    gold: Sequence[Document], predicted: Sequence[Document], task: Task, seed: int, resamples: int
) -> dict[str, Any]:
    """The JSON line of `cppt eval` for spans or triples."""
    scores = extraction_scores(gold, predicted, task)
    tally = document_tally(gold, predicted, task)
    intervals = bootstrap_intervals(tally, micro_scores, resamples, seed)
    rest = {"texts": len(gold), "intervals": intervals, "settings": _settings(seed, resamples)}
    return {"task": task, **scores, **rest}


def _settings(seed: int, resamples: int) -> dict[str, Any]:
    return {"confidence": CONFIDENCE, "resamples": resamples, "seed": seed, "version": __version__}
