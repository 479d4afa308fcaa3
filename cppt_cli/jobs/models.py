"""Making, opening and measuring models."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cppt_cli.correct.marking import ONE_MENTION, why_types_only
from cppt_cli.errors import InputError
from cppt_cli.jobs import sentence_scores
from cppt_cli.models import folder
from cppt_cli.models.card import Card
from cppt_cli.models.sampling import covering_sample
from cppt_cli.models.settings import Settings
from cppt_cli.models.training_data import FEWEST_TO_TRAIN, labelled_mentions, shortfall
from cppt_cli.monitor import Monitor
from cppt_cli.records.record import Record
from cppt_cli.scoring.batching import Network
from cppt_cli.scoring.model import Model
from cppt_cli.scoring.runtime import OnnxNetwork
from cppt_cli.terminal import counted

if TYPE_CHECKING:
    from cppt_cli.spans.model import SpanModel

Report = Callable[[dict[str, Any]], None]


def open_model(source: Path, device: str) -> Model:
    """A typing model."""
    source = folder.fastest(source, device)

    def network(card: Card) -> Network:
        if card.runtime != "torch":
            return OnnxNetwork(source / folder.ONNX_GRAPH, card.runtime, device)
        from cppt_cli.neural.coprediction.network import load_network

        return load_network(source, card, device)

    model = Model.open(source, network)
    if folder.ASKS_TEACHER in model.card.details:
        model.teacher = open_model(source / folder.TEACHER, device)
    return model


def open_any_model(source: Path, device: str) -> Model | SpanModel:
    """Either kind that can judge labels."""
    if folder.read_card(source, "typing", "tagger").kind == "typing":
        return open_model(source, device)
    from cppt_cli.jobs import span_fit

    return span_fit.open_model(folder.fastest(source, device), device)


def train(
    records: Iterable[Record],
    out: Path,
    dev: Iterable[Record] | None,
    settings: Settings,
    monitor: Monitor,
    report: Report,
    only_types: bool = False,
) -> None:
    """`records` are read several times."""
    folder.check_target(out)
    if not (only_types or settings.single_mask):
        reason = why_types_only(records) or sentence_scores.shortfall(records, settings)
        if reason is None:
            _train_on_spans(records, out, dev, settings, monitor, report)
            return
        if reason != ONE_MENTION:
            monitor.say(f"The model will learn only types from the input: {reason}.")
    _train_on_types(records, out, dev, settings, monitor, report)


def _train_on_spans(
    records: Iterable[Record],
    out: Path,
    dev: Iterable[Record] | None,
    settings: Settings,
    monitor: Monitor,
    report: Report,
) -> None:
    from cppt_cli.jobs import span_fit

    held_out = list(sentence_scores.Sentences(dev or ()))
    if dev is not None and not any(sentence.spans for sentence in held_out):
        raise InputError("the --dev records have no sentence with a span. Name others, or none.")
    with folder.resumable(out):
        model = span_fit.fit(sentence_scores.Sentences(records), settings, monitor)
        span_fit.save(model, out)
    if held_out:
        report(span_fit.scores_on(model, held_out))
    monitor.say(f"Saved {out}: a span model with {counted(len(model.types), 'type')}.")
    del model
    _add_fast_copy(out, records, settings, monitor)


def _train_on_types(
    records: Iterable[Record],
    out: Path,
    dev: Iterable[Record] | None,
    settings: Settings,
    monitor: Monitor,
    report: Report,
) -> None:
    labelled = labelled_mentions(records, settings.types)
    mentions = covering_sample(labelled, settings.sample or 0, settings.seed).mentions
    if reason := shortfall(mentions, FEWEST_TO_TRAIN):
        raise InputError(f"the input is too small to learn from: {reason}. Add labelled records.")
    checks = list(labelled_mentions(dev or (), None))
    if dev is not None and not checks:
        raise InputError("the --dev records have no labelled mention. Name another file, or none.")
    from cppt_cli.jobs.recipe import assist, fitted, save
    from cppt_cli.neural.training.processes import joined

    with joined(settings.device) as processes:
        if not processes.leads:
            assist(mentions, settings, checks, processes)
            return
        with (
            folder.resumable(out) as work,
            fitted(mentions, settings, monitor, checks, report, work, processes) as model,
        ):
            save(model, out)
    monitor.say(f"Saved {out}: {len(mentions):,} mentions, {len(model.card.types):,} types.")
    del model
    _add_fast_copy(out, records, settings, monitor)


def _add_fast_copy(
    out: Path, records: Iterable[Record], settings: Settings, monitor: Monitor
) -> None:
    from cppt_cli.jobs.exports import add_fast_copy

    add_fast_copy(out, records, settings.device, monitor)


def predictions(
    model: Model, gold: Iterable[Record], monitor: Monitor
) -> tuple[list[tuple[str, ...]], list[list[str]], int]:
    """Gold labels, the model's predictions for them, and the number of bad lines skipped."""
    predicted: list[list[str]] = []
    labels, skipped = [], 0
    with monitor.progress("Predicting", None) as advance:
        for record, guesses in model.predict(gold):
            labels += [mention.labels for mention in record.mentions]
            predicted += map(list, guesses)
            skipped += record.problem is not None
            advance(1)
    return labels, predicted, skipped
