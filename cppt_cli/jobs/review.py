"""`review`: a file's patterns and noise, and a queue of sentences or mentions to check."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cppt_cli.errors import InputError
from cppt_cli.jobs.scores import Source, scores_for
from cppt_cli.jobs.sentence_scores import SentenceScores
from cppt_cli.monitor import Monitor
from cppt_cli.records.history import restored
from cppt_cli.records.record import Record
from cppt_cli.records.scores import StaleScores
from cppt_cli.records.trusted import read_trusted
from cppt_cli.review import reading
from cppt_cli.review.items import Item
from cppt_cli.review.mention_map import mention_map
from cppt_cli.review.survey import Outline, Review, survey


def review(
    records: Iterable[Record], source: Source, size: int, seed: int, monitor: Monitor
) -> Review:
    """`records` are read several times, and are scored or corrected unless there is a model."""
    outline = Outline.of(_counted(records, "Reading", monitor))
    try:
        return _with_scores(records, source, outline, size, seed, monitor)
    except StaleScores as error:
        stale = InputError(f"{error}. Run `cppt score` on the input, or give --model.")
    if not outline.corrected:
        raise stale
    try:
        # Scores from after a correction are for the present labels, which then count as given.
        as_given = replace(source, restore=False), replace(outline, corrected=False)
        return _with_scores(records, *as_given, size, seed, monitor)
    except StaleScores:
        trusted = read_trusted(source.trusted, map(restored, records)) if source.trusted else None
        items = reading.of_corrected(records, trusted, stale)
        return survey(_counted(items, "Surveying", monitor), outline, size, seed)


def _with_scores(
    records: Iterable[Record],
    source: Source,
    outline: Outline,
    size: int,
    seed: int,
    monitor: Monitor,
) -> Review:
    with scores_for(records, source, monitor) as scores:
        corrected = records if outline.corrected else ()
        if isinstance(scores, SentenceScores):
            items = reading.of_sentences(scores.stream, corrected, scores.trusted)
            known = scores.model.types if scores.model else ()
        else:
            items = reading.of_mentions(scores.stream, corrected, scores.trusted)
            known = scores.model.card.types if scores.model else ()
        result = survey(_counted(items, "Surveying", monitor), outline, size, seed, known)
        if scores.model and not isinstance(scores, SentenceScores):
            result.points = mention_map(scores.model, result.sample)
    return result


def _counted[Counted: (Record, Item)](
    stream: Iterable[Counted], title: str, monitor: Monitor
) -> Iterator[Counted]:
    with monitor.progress(title, None) as advance:
        for one in stream:
            yield one
            advance(1)
