"""A span model's scores for an input's sentences."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cppt_cli.errors import CpptError, InputError
from cppt_cli.models import folder
from cppt_cli.models.settings import Settings
from cppt_cli.models.training_data import labelled_mentions
from cppt_cli.monitor import Monitor
from cppt_cli.records.record import Record
from cppt_cli.records.scores import StaleScores
from cppt_cli.records.sentence import Sentence, marks_spans, sentence_of
from cppt_cli.records.sentence_notes import (
    AssessedRecord,
    check_current,
    noted_assessment,
    with_scores,
)
from cppt_cli.records.trusted import Trusted
from cppt_cli.scoring.streaming import runs
from cppt_cli.terminal import counted

if TYPE_CHECKING:
    from cppt_cli.spans.model import SpanModel

_FIRST_RUN, _LONGEST_RUN = 1024, 4096
"""In spans. Also how far ahead a record without spans can look to see how the file writes them."""


@dataclass
class SentenceScores:
    stream: Iterable[AssessedRecord]
    """Each record has its scores under `cppt`. No person's decision is in them."""
    total: int | None = None
    trusted: Trusted | None = None
    model: SpanModel | None = None


@dataclass
class Sentences:
    """Those of some records, as often as the records can be read."""

    records: Iterable[Record]

    def __iter__(self) -> Iterator[Sentence]:
        return filter(None, map(sentence_of, self.records))


def shortfall(records: Iterable[Record], settings: Settings) -> str | None:
    """Why a span model cannot be fitted. A type that the settings do not list is an error."""
    from cppt_cli.jobs import span_fit

    for _ in labelled_mentions(records, settings.types) if settings.types else ():
        pass
    return span_fit.shortfall(Sentences(records))


@contextmanager
def fitted(
    records: Iterable[Record],
    settings: Settings,
    keep: Path | None,
    trusted: Trusted | None,
    monitor: Monitor,
) -> Iterator[SentenceScores]:
    """If the model cannot be saved, that is raised only after the block has had its scores."""
    from cppt_cli.jobs import span_exports, span_fit

    if keep:
        folder.check_target(keep)
    teach = partial(taught, records=records, trusted=trusted, monitor=monitor)
    model = span_exports.fit_to_score(Sentences(records), settings, monitor, teach=teach)
    failure = None
    try:
        if keep:
            span_fit.save(model, keep)
    except (CpptError, OSError) as error:
        failure = error
    yield SentenceScores(assessed(model, records), None, trusted, model)
    if failure:
        raise failure
    if keep:
        from cppt_cli.jobs.exports import add_fast_copy

        del model
        add_fast_copy(keep, records, settings.device, monitor)


def taught(
    model: SpanModel, records: Iterable[Record], trusted: Trusted | None, monitor: Monitor
) -> SpanModel:
    if trusted and trusted.alone:
        monitor.say(
            "Checks of single spans are applied, but teach the rest only with --only types."
        )
    if not (trusted and trusted.sentences):
        return model
    from cppt_cli.jobs import span_fit

    pairs = [(check.given, check.right) for check in trusted.sentences.values()]
    if outside := sum(given is None for given, _ in pairs):
        use = "they serve as examples" if outside < len(pairs) else "nothing is learnt from them"
        monitor.say(f"Not in the input: {counted(outside, 'checked sentence')}; {use}.")
    return span_fit.learn_from_checks(model, Sentences(records), pairs, monitor)


def assessed(model: SpanModel, records: Iterable[Record]) -> Iterator[AssessedRecord]:
    for run in sentence_runs(records):
        found = iter(model.assess([sentence for _, sentence in run if sentence]))
        for record, sentence in run:
            if sentence is None:
                yield AssessedRecord(record, None, None)
                continue
            scored = with_scores(record, sentence, next(found), model.id, model.types)
            # Read back, the scores are rounded alike whether or not a file lies between.
            yield noted_assessment(scored, sentence)


def sentence_runs(records: Iterable[Record]) -> Iterator[list[tuple[Record, Sentence | None]]]:
    for run in runs(records, _LONGEST_RUN, _FIRST_RUN):
        for record in run:
            if record.mentions and not marks_spans(record):
                raise InputError(
                    f"{record.where}: this model marks spans in whole sentences, and the record "
                    "holds one mention. Use a model from `cppt train --only types`."
                )
        yield [(record, sentence_of(record)) for record in run]


def count_current(records: Iterable[Record]) -> int:
    """Raises `StaleScores` unless the scores that the records came with are all current."""
    return sum(1 for _ in map(_current, records))


def own(records: Iterable[Record], total: int | None, trusted: Trusted | None) -> SentenceScores:
    """The scores that the records came with. The stream raises `StaleScores`."""
    checked = records if total else map(_current, records)
    stream = (noted_assessment(*pair) for run in sentence_runs(checked) for pair in run)
    return SentenceScores(stream, total, trusted)


def _current(record: Record) -> Record:
    if marks_spans(record):
        check_current(record)
    elif record.mentions:
        raise StaleScores(f"{record.where} has no scores of a span model")
    return record
