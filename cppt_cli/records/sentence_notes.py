"""A sentence's scores and edits under `cppt`, where offsets are in the record's own unit."""

from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records.documents import Span
from cppt_cli.records.mention import text_key
from cppt_cli.records.notes import NotedEdit, NotedSpan, RecordNote, over, span_entries, span_entry
from cppt_cli.records.record import Record
from cppt_cli.records.scores import FORMAT, StaleScores, check_format, rounded
from cppt_cli.records.sentence import Sentence, Units, spans_of
from cppt_cli.records.span_edits import Assessment, SpanEdit
from cppt_cli.records.tokens import without_spaces


class AssessedRecord(NamedTuple):
    record: Record
    sentence: Sentence | None
    assessment: Assessment | None
    """Both are None for a record that marks no spans in a text, such as a bad line."""


def has_sentence_scores(record: Record) -> bool:
    return "proposed" in record.own


def with_scores(
    record: Record, sentence: Sentence, found: Assessment, model: str, types: Collection[str]
) -> Record:
    """The record as `score` writes it."""
    units = Units(record, sentence)
    by_place = {span[:2]: s for span, s in zip(sentence.spans, found.span_suspicions, strict=True)}
    entries = [
        span_entry(
            place, over(old, {"suspicion": rounded(float(by_place.get((m.start, m.end), 0)))})
        )
        for m, place, old in zip(record.mentions, record.places, record.notes, strict=True)
    ]
    note: RecordNote = {
        "suspicion": rounded(float(found.suspicion)),
        "spans": entries + record.other_entries(),
        "proposed": [
            edit_as_json(edit, sentence, units) | {"backed": bool(edit.backed)}
            for edit in found.edits
        ],
        "fit": {"format": FORMAT, "model": model},
        "fingerprint": _fingerprint(sentence.text, sentence.spans, model),
    }
    if unknown := sorted({span.type for span in sentence.spans if span.type not in types}):
        note["unknown"] = unknown
    return record.with_note(over(record.own, dict(note)))


def check_current(record: Record) -> None:
    """Raises `StaleScores` unless the record has scores for its present text and spans."""
    own = record.own
    if not (has_sentence_scores(record) and isinstance(fit := own.get("fit"), dict)):
        raise StaleScores(f"{record.where} has no scores", missing=True)
    check_format(fit, record)
    if own.get("fingerprint") != _fingerprint(record.text, spans_of(record), str(fit.get("model"))):
        raise StaleScores(f"{record.where} has changed since it was scored")


def noted_assessment(record: Record, sentence: Sentence | None) -> AssessedRecord:
    """A record with the scores in its note."""
    if sentence is None:
        return AssessedRecord(record, None, None)
    edits = tuple(noted_edits(record, sentence, "proposed"))
    suspicion = record.own.get("suspicion") or 0.0
    return AssessedRecord(
        record, sentence, Assessment(edits, span_suspicions(record, sentence), suspicion)
    )


def span_suspicions(record: Record, sentence: Sentence) -> tuple[float, ...]:
    """For each span of `sentence`; 0 where none is noted, as for a span that an edit made."""
    units = Units(record, sentence)
    noted = {units.characters(at): e.get("suspicion") for at, e in span_entries(record.data)}
    return tuple(noted.get(span[:2]) or 0.0 for span in sentence.spans)


def noted_edits(
    record: Record, sentence: Sentence, key: Literal["proposed", "edits", "suspected"]
) -> list[SpanEdit]:
    """Those of `score`, those that `correct` made, or those that it left for review.

    An edit that no longer points at its words is left out: the text was changed since.
    """
    if not (listed := record.own.get(key)):
        return []
    units = Units(record, sentence)
    try:
        edits = [_edit(item, sentence, units, key != "suspected") for item in listed]
    except AttributeError, LookupError, TypeError, ValueError:
        raise InputError(
            f'{record.where}: "cppt.{key}" is not a list of edits. Remove the "cppt" key to take '
            "the current labels as the given ones."
        ) from None
    return [edit for edit in edits if edit]


def edit_as_json(edit: SpanEdit, sentence: Sentence, units: Units) -> NotedEdit:
    def listed(spans: Iterable[Span]) -> list[NotedSpan]:
        placed = ((units.own(s[:2]), s.type, sentence.text[s.start : s.end]) for s in spans)
        return [NotedSpan(start=at[0], end=at[1], label=name, text=t) for at, name, t in placed]

    return {
        "kind": edit.kind,
        "before": listed(edit.before),
        "after": listed(edit.after),
        "confidence": round(float(edit.confidence), 4),
        "reason": edit.reason,
    }


def _edit(item: Any, sentence: Sentence, units: Units, backed: bool) -> SpanEdit | None:
    sides: list[list[Span]] = [[], []]
    for side, listed in zip(sides, (item["before"], item["after"]), strict=True):
        for span in listed:
            place = units.characters((int(span["start"]), int(span["end"])))
            if place is None or without_spaces(sentence.text[slice(*place)]) != without_spaces(
                span["text"]
            ):
                return None
            side.append(Span(*place, str(span["label"])))
    if not any(sides):
        raise ValueError
    confidence, reason = float(item["confidence"]), str(item["reason"])
    return SpanEdit.of(sides[0], sides[1], confidence, reason, bool(item.get("backed", backed)))


def _fingerprint(text: str, spans: Iterable[Span], model: str) -> str:
    listed = "\0".join([f"{start} {end} {name}" for start, end, name in spans])
    return blake2b(text_key(text) + f"{model}\0{listed}".encode(), digest_size=8).hexdigest()
