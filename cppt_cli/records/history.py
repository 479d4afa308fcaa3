"""What a correction did to a record, what a person did since, and the way back."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from hashlib import blake2b

from cppt_cli.errors import InputError
from cppt_cli.records import notes
from cppt_cli.records.documents import Span
from cppt_cli.records.notes import KEY, Keeper
from cppt_cli.records.problems import BadRecord
from cppt_cli.records.record import Record
from cppt_cli.records.respan import respanned
from cppt_cli.records.sentence import Sentence, Units, marks_spans, sentence_of, spans_of
from cppt_cli.records.sentence_notes import edit_as_json, noted_edits
from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.span_edits import Kind, Region, SpanEdit, labels_by_place, with_edits
from cppt_cli.records.tokens import Place


def was_corrected(record: Record) -> bool:
    """Also where the correction found nothing to edit."""
    if not (own := record.own) or record.shape is None:
        return False
    if not notes.CORRECTION.isdisjoint(own):
        return True
    entries = notes.span_entries(record.data) if "spans" in own else ()
    return any(not notes.CORRECTION.isdisjoint(entry) for _, entry in entries)


def lists_edits(record: Record) -> bool:
    """A quick test, which most corrected records fail. A person may have changed them since."""
    own, entries = record.own, (entry for _, entry in notes.span_entries(record.data))
    return bool(own.get("edits")) or any(map(notes.is_corrected, (own, *entries)))


def with_span_edits(record: Record, sentence: Sentence, edits: Sequence[SpanEdit]) -> Json:
    """The record after the edits, with the notes that lead back. It has none of them yet."""
    data, units = record.data, Units(record, sentence)
    note: notes.SentenceCorrection = {"edits": [edit_as_json(e, sentence, units) for e in edits]}
    if edits:
        data = respanned(record, sentence, edits)
        changed = [key for key in data if key not in record.data or _differ(data, record.data, key)]
        note["original"] = {key: record.data.get(key) for key in changed}
        if absent := [key for key in changed if key not in record.data]:
            note["absent"] = absent
        note["digest"] = _digest(sentence.text, data, changed)
    entries: dict[Place, Json] = {units.own(span[:2]): {"written": []} for span in sentence.spans}
    for place, labels in labels_by_place(with_edits(sentence.spans, edits)).items():
        entries[units.own(place)] = {"written": list(labels)}
    return {**data, KEY: notes.with_entries(record.own, entries) | dict(note)}


def _differ(one: Json, other: Json, key: str) -> bool:
    return one[key] is not other[key] and one[key] != other[key]


def _digest(text: str, data: Json, fields: Sequence[str]) -> str:
    content = json.dumps(
        [text, {key: data.get(key) for key in fields}], sort_keys=True, default=str
    )
    return blake2b(content.encode(), digest_size=8).hexdigest()


def applied_edits(record: Record) -> tuple[Sentence, list[SpanEdit]]:
    """The record as it stands, and the edits in it that no person has changed since.

    New labels for a mention are a `retype`, or a `remove` if there are none.
    """
    sentence = sentence_of(record) or Sentence(record.text, ())
    if not was_corrected(record):
        return sentence, []
    with _reading(record):
        return sentence, [edit for edit, _ in _standing(record, sentence, _by_hand(record))]


def restored(record: Record) -> Record:
    """The record before correction. It keeps its scores, and all that a person decided."""
    if not was_corrected(record):
        return record
    with _reading(record):
        data = _taken_back(record, lambda _: True, None)
        plain = notes.cleared(data, notes.CORRECTION)
        if data is record.data:
            return replace(record, data=plain, raw=None)
        given = record.holding(plain)
    if "edits" not in record.own or "spans" not in given.own:
        return given
    # The spans that the edits made are gone, and so is what was noted about them.
    entries = [*filter(None, given.notes), *given.other_entries()]
    return given.with_note(given.own | {"spans": entries})


def original(record: Record) -> Json:
    """The record as if `correct` had never seen it, but for a person's edits since."""
    data = restored(record).data
    if KEY not in data or data is record.data:
        return data
    for note in (data[KEY], *(entry for _, entry in notes.span_entries(data))):
        # `restored` made these notes anew, so they are ours to change.
        if note.get("kept") != "hand":
            note.pop("kept", None)
    return notes.cleared(data, (notes.SCORES | notes.DECISION) - {"kept"})


def without_edits(record: Record, chosen: Callable[[SpanEdit], bool]) -> Json:
    """The corrected record with some edits taken back. No later correction makes them again."""
    with _reading(record):
        return _taken_back(record, chosen, "undo")


@contextmanager
def _reading(record: Record) -> Iterator[None]:
    try:
        yield
    except BadRecord, AttributeError, LookupError, TypeError, ValueError:
        raise InputError(
            f'{record.where}: the edits noted under "cppt" do not fit the record. Remove that '
            "key to take the current labels as the given ones."
        ) from None


def _by_hand(record: Record) -> dict[Place, Labels]:
    """The labels that are not what the correction left, by their places in the record's unit."""
    entries = notes.span_entries(record.data)
    lists_all = "edits" in record.own or any("written" in entry for _, entry in entries)
    changed: dict[Place, Labels] = {
        place: () for place, entry in record.absent_entries() if notes.written_labels(entry)
    }
    # Span edits know a place, not the mentions that may share it.
    shared = labels_by_place(spans_of(record)) if "edits" in record.own else {}
    for mention, place, note in zip(record.mentions, record.places, record.notes, strict=True):
        labels = shared.get((mention.start, mention.end), mention.labels)
        written = notes.written_labels(note)
        if (lists_all and labels) if written is None else set(written) != set(labels):
            changed[place] = labels
    return changed


def _standing(
    record: Record, sentence: Sentence, by_hand: dict[Place, Labels]
) -> list[tuple[SpanEdit, Json]]:
    """Each edit that still stands. One of a mention's labels comes with the mention's note."""
    units, touched = Units(record, sentence), Region(by_hand)
    if "edits" in record.own:
        spans = set(sentence.spans)
        return [
            (edit, {})
            for edit in noted_edits(record, sentence, "edits")
            if spans.issuperset(edit.after)
            and not any(touched.overlaps(units.own(place)) for place in edit.places)
        ]
    found = [
        (as_edit((mention.start, mention.end), note, mention.labels), note)
        for mention, place, note in zip(record.mentions, record.places, record.notes, strict=True)
        if note and notes.is_corrected(note) and place not in by_hand
    ]
    for place, entry in record.absent_entries():
        emptied = notes.is_corrected(entry) and not notes.written_labels(entry)
        if emptied and not touched.overlaps(place) and (at := units.characters(place)):
            found.append((as_edit(at, entry, ()), entry))
    return sorted(found, key=lambda pair: pair[0].extent)


def as_edit(place: Place, note: Json, labels: Labels) -> SpanEdit:
    parts = [*(note.get("added") or ()), *(note.get("removed") or ())]
    # The paper's rule gives no confidence, and a check needs none.
    reason = parts[0].get("reason", "")
    unstated = 1.0 if reason in ("checked", "pattern") else note.get("suspicion", 1.0)
    confidence = min(part.get("confidence", unstated) for part in parts)
    before, after = ([Span(*place, name) for name in names] for names in (note["original"], labels))
    kind: Kind = "retype" if after else "remove"
    return SpanEdit(kind, tuple(before), tuple(after), confidence, reason)


def _taken_back(record: Record, chosen: Callable[[SpanEdit], bool], keeper: Keeper | None) -> Json:
    """A person's edits become given labels that are to be kept."""
    by_hand = _by_hand(record)
    if not (by_hand or lists_edits(record)):
        return record.data
    sentence = sentence_of(record) or Sentence(record.text, ())
    standing = _standing(record, sentence, by_hand)
    undone = [pair for pair in standing if chosen(pair[0])]
    if "edits" in record.own:
        edits, rest = [edit for edit, _ in undone], [e for e, _ in standing if not chosen(e)]
        data = _without_span_edits(record, sentence, edits, rest)
    else:
        data = _without_type_edits(record, sentence, undone)
    marks: dict[Place, Json] = {
        place: {"kept": "hand", "written": list(labels)} for place, labels in by_hand.items()
    }
    units = Units(record, sentence)
    for edit, _ in undone if keeper else ():
        given = labels_by_place(edit.before)
        for place in edit.places:
            marks[units.own(place)] = {"kept": keeper, "written": list(given.get(place, ()))}
    return _marked(record, data, marks)


def _marked(record: Record, data: Json, marks: dict[Place, Json]) -> Json:
    """The notes at these places lose their edits."""
    if not marks:
        return data
    if marks_spans(record):
        entries = [
            notes.without(entry, notes.CORRECTION) if place in marks else entry
            for place, entry in notes.span_entries(data)
        ]
        return {**data, KEY: notes.with_entries(data[KEY] | {"spans": entries}, marks)}
    own, [mark] = data[KEY], marks.values()
    if mark["kept"] == "hand" and (ids := own.get("original_ids")):
        if set(mark["written"]) == set(own["original"]):
            data = data | ids
        else:
            data, own = notes.without(data, ids), own | {notes.STALE_IDS: ids}
    return {**data, KEY: notes.without(own, notes.CORRECTION) | mark}


def _without_span_edits(
    record: Record, sentence: Sentence, undone: list[SpanEdit], rest: list[SpanEdit]
) -> Json:
    own, units = record.own, Units(record, sentence)
    fields = own.get("original") or {}
    untouched = own.get("digest") == _digest(sentence.text, record.data, list(fields))
    earlier = notes.without(record.data | fields, own.get("absent") or ())
    if untouched and not rest:
        data = earlier
    else:
        inverses = [edit.inverse() for edit in undone]
        data = respanned(record, sentence, inverses, earlier if fields else None)
    note = own | {"edits": [edit_as_json(edit, sentence, units) for edit in rest]}
    if not rest:
        note = notes.without(note, ("original", "absent", "digest"))
    elif untouched:
        note["digest"] = _digest(sentence.text, data, list(fields))
    return {**data, KEY: note}


def _without_type_edits(
    record: Record, sentence: Sentence, undone: list[tuple[SpanEdit, Json]]
) -> Json:
    assert record.shape
    chosen = {id(note) for _, note in undone}
    labels = [
        note["original"] if note and id(note) in chosen else mention.labels
        for mention, note in zip(record.mentions, record.notes, strict=True)
    ]
    changes = record.changes(labels)
    data = record.shape.relabel(record.data, changes) if changes else record.data
    if changes and not marks_spans(record):
        data = data | (record.own.get("original_ids") or {})
    gone = [(place, entry) for place, entry in record.absent_entries() if id(entry) in chosen]
    if vanished := [(at, entry[notes.EMPTIED]) for at, entry in gone if notes.EMPTIED in entry]:
        data = record.shape.revive(data, vanished)
    # After a conversion, the notes no longer hold what was taken out.
    bare = {id(entry) for _, entry in gone if notes.EMPTIED not in entry}
    if inverses := [edit.inverse() for edit, note in undone if id(note) in bare]:
        now = record.holding(data)
        data = respanned(now, sentence_of(now) or sentence, inverses)
    return data
