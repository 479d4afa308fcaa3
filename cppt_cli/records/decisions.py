"""What a person has decided about one record, and how that stays with the record."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cppt_cli.errors import InputError
from cppt_cli.records import notes
from cppt_cli.records.documents import Span
from cppt_cli.records.notes import Keeper
from cppt_cli.records.record import Record
from cppt_cli.records.sentence import Units, marks_spans, sentence_of
from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.span_edits import SpanEdit, labels_by_place
from cppt_cli.records.tokens import Place


@dataclass
class Decisions:
    """Places count characters. No labels mean that there is no span."""

    whole: bool = False
    """The sentence has no spans but the checked ones."""
    checked: dict[Place, Labels] = field(default_factory=dict)
    accepted: dict[Place, Labels] = field(default_factory=dict)
    kept: dict[Place, Keeper] = field(default_factory=dict)
    """Places that stay as given, whatever else was decided about them."""

    def __bool__(self) -> bool:
        return bool(self.whole or self.checked or self.accepted or self.kept)

    @property
    def places(self) -> set[Place]:
        return {*self.checked, *self.accepted, *self.kept}

    def labels(self, place: Place, given: Labels) -> Labels | None:
        """None if nobody has decided."""
        if place in self.kept:
            return given
        return self.checked.get(place, () if self.whole else self.accepted.get(place))

    def spans(self, given: Iterable[Span]) -> list[Span]:
        """The given spans with all that was decided."""
        labels = labels_by_place(given)
        for place in self.places | labels.keys():
            decided = self.labels(place, labels.get(place, ()))
            labels[place] = labels[place] if decided is None else decided
        return sorted(Span(*place, name) for place, names in labels.items() for name in names)

    def check(self, place: Place, labels: Labels) -> None:
        """A check that was applied before does not undo what a person did afterwards."""
        if place not in self.checked or set(self.checked[place]) != set(labels):
            self.checked[place] = labels
            self.kept.pop(place, None)
            self.accepted.pop(place, None)

    def check_whole(self, spans: Iterable[Span]) -> None:
        right = labels_by_place(spans)
        earlier = {place: tuple(sorted(names)) for place, names in self.checked.items() if names}
        if not self.whole or earlier != right:
            self.whole, self.checked, self.accepted, self.kept = True, right, {}, {}

    def accept(self, edit: SpanEdit) -> None:
        self.accepted |= dict.fromkeys(edit.places, ()) | labels_by_place(edit.after)

    def note(self, place: Place) -> Json:
        note: notes.MentionDecision = {}
        if place in self.kept:
            note["kept"] = self.kept[place]
        if place in self.checked:
            note["checked"] = list(self.checked[place])
        if place in self.accepted:
            note["accepted"] = list(self.accepted[place])
        return dict(note)


def decisions_of(record: Record) -> Decisions:
    """Those that are noted. `history.restored` notes a person's edits to corrected output."""
    own, decisions = record.own, Decisions()
    if not own or record.shape is None:
        return decisions
    if marks_spans(record):
        decisions.whole = own.get("checked") is True
        entries = [pair for pair in notes.span_entries(record.data) if _decides(pair[1])]
        if entries and (sentence := sentence_of(record)):
            units = Units(record, sentence)
            entries = [(at, entry) for place, entry in entries if (at := units.characters(place))]
    else:
        entries = [(place, own) for place in record.places] if _decides(own) else []
    for place, entry in entries:
        if entry.get("kept"):
            decisions.kept[place] = entry["kept"]
        for key, found in (("checked", decisions.checked), ("accepted", decisions.accepted)):
            if entry.get(key) is not None:
                found[place] = _labels(record, entry[key], key)
    return decisions


def _decides(entry: Json) -> bool:
    return not notes.DECISION.isdisjoint(entry)


def _labels(record: Record, value: object, key: str) -> Labels:
    assert record.shape
    try:
        return record.shape.read_labels(value, f"cppt.{key}")
    except InputError as error:
        raise InputError(f"{record.where}: {error}") from None


def with_decisions(record: Record, decisions: Decisions) -> Record:
    """The record with these decisions in its notes, in place of any earlier ones."""
    if not decisions:
        return record
    own = notes.cleared(record.data, notes.DECISION).get(notes.KEY, {}) if record.own else {}
    if (sentence := sentence_of(record)) is None:
        return record.with_note(own | decisions.note(record.places[0]))
    units = Units(record, sentence)
    noted = {units.own(place): decisions.note(place) for place in sorted(decisions.places)}
    own = notes.with_entries(own, noted)
    return record.with_note(own | {"checked": True} if decisions.whole else own)
