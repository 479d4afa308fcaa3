"""A text with its marks, apart from any shape: the midpoint of a change of shape."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from operator import index
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.formats.conversion import NOTES, Conversion
from cppt_cli.formats.kept import KEPT_KEYS, count_kept
from cppt_cli.records import notes
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.shapes.one_mention import OneMention
from cppt_cli.records.shapes.relations import SPAN_ENDS, linked_ids, relations_of, span_id
from cppt_cli.records.shapes.text_spans import TextSpans, is_set_aside
from cppt_cli.records.shapes.token_mentions import TokenMentions
from cppt_cli.records.tokens import Place, join_tokens, split_words

RELATIONS = "relations"
OF_SPAN = "span."
"""Before the name of a span's field, where it stands among the fields of a record."""

_NOT_FIELDS = frozenset((notes.KEY, "tokens", *KEPT_KEYS))
_ABOUT_PLACE = frozenset(("text", "token_start", "token_end"))
_ONE_MARK_A_PLACE = ("mention", "afet")
_WITHOUT_TOKENS = ("doccano", "label-studio", "spacy", "argilla", "brat", "csv", "tsv")


@dataclass(slots=True)
class Mark:
    place: Place
    labels: Labels
    note: Json | None
    fields: Json


@dataclass(slots=True)
class MarkedText:
    record: Record
    """The first record that it came from."""
    content: str | list[str]
    """A text or tokens. Places count characters or tokens to match."""
    marks: list[Mark]
    fields: Json
    noted: tuple[Place, ...] = ()
    """Further places, which the record's notes speak of."""

    @property
    def places(self) -> list[Place]:
        places = [mark.place for mark in self.marks]
        return [*places, *self.noted] if self.noted else places

    def as_text(self) -> tuple[str, list[Place]]:
        if isinstance(self.content, str):
            return self.content, self.places
        return join_tokens(self.content, self.places)

    def as_tokens(self) -> tuple[list[str], list[Place]]:
        """A text is cut at white space, at its spans' edges, and between Prodigy's tokens."""
        places = self.places
        if not isinstance(self.content, str):
            return self.content, places
        text, split = self.content, str.split if self.content.isascii() else split_words
        cuts = {len(text)}.union(*places, token_starts(self.record))
        tokens: list[str] = []
        tokens_before, start = {}, 0
        for cut in sorted(cuts):
            tokens += split(text[start:cut])
            tokens_before[cut], start = len(tokens), cut
        return tokens, [(tokens_before[start], tokens_before[end]) for start, end in places]

    def count_losses(
        self,
        conversion: Conversion,
        fields: Container[str] | None = (),
        span_fields: Container[str] | None = (),
        with_notes: bool = False,
    ) -> None:
        """Count what the target has no place for. It keeps the fields named, or all for None."""
        for name, value in self.fields.items() if fields is not None else ():
            if name not in (fields or ()):
                count_field(name, value, conversion)
        for mark in self.marks if span_fields is not None else ():
            for name in mark.fields:
                if name not in (span_fields or ()):
                    conversion.field_left_out(name, "the span field")
        if not with_notes and notes.KEY in self.record.data:
            conversion.left_out(NOTES)


def count_field(name: str, value: Any, conversion: Conversion) -> None:
    if name == notes.KEY:
        conversion.left_out(NOTES)
    elif name in KEPT_KEYS:
        count_kept(name, value, conversion)
    elif name in (RELATIONS, "triples") and isinstance(value, list):
        conversion.left_out(name, len(value))
    else:
        conversion.field_left_out(name)


def token_starts(record: Record) -> list[int]:
    tokens = record.data.get("tokens")
    if not isinstance(tokens, list):
        return []
    starts = [token.get("start") for token in tokens if isinstance(token, dict)]
    return [start for start in starts if isinstance(start, int) and start > 0]


def marked_text(record: Record, conversion: Conversion) -> MarkedText | None:
    """None for a record that says nothing about its text."""
    shape, data = record.shape, record.data
    if shape is None:
        raise conversion.cannot_hold(record, "a bad line", f"Mend it: {record.problem}")
    if isinstance(shape, TextSpans) and is_set_aside(data):
        conversion.left_out("rejected, ignored or unannotated records")
        return None
    fields = dict(data)
    for key in shape.own_keys(data):
        fields.pop(key or "", None)
    if not _NOT_FIELDS.isdisjoint(fields):
        _take_out_others(fields, conversion)
    if isinstance(shape, OneMention):
        left = _tokens(data[shape.fields.left])
        head = left + _tokens(data[shape.fields.mention])
        note = record.notes[0] if notes.KEY in data else None
        mark = Mark((len(left), len(head)), record.mentions[0].labels, note, {})
        for name in list(fields):
            if name.startswith(OF_SPAN):
                mark.fields[name.removeprefix(OF_SPAN)] = fields.pop(name)
        return MarkedText(record, head + _tokens(data[shape.fields.right]), [mark], fields)
    pairs = zip(record.places, record.mentions, strict=True)
    marks = [Mark(place, mention.labels, None, {}) for place, mention in pairs]
    content = data[shape.fields.text if isinstance(shape, TextSpans) else shape.fields.tokens]
    marked = MarkedText(record, [] if content is None else content, marks, fields)
    if notes.KEY in data:
        _add_notes(marked)
    if isinstance(shape, TextSpans):
        _add_span_fields(marked, shape, conversion)
    elif isinstance(shape, TokenMentions):
        known = (*shape.fields.start, *shape.fields.end, shape.fields.labels, *_ABOUT_PLACE)
        for mark, item in zip(marks, data[shape.fields.mentions] or (), strict=True):
            mark.fields = _without(item, known)
    return marked


def _take_out_others(fields: Json, conversion: Conversion) -> None:
    fields.pop(notes.KEY, None)
    if fields.pop("tokens", None) and conversion.target in _WITHOUT_TOKENS:
        conversion.field_left_out("tokens")
    for key in KEPT_KEYS:
        if isinstance(fields.get(key), dict):
            count_kept(key, fields.pop(key), conversion)


def _tokens(value: str | list[str]) -> list[str]:
    return split_words(value) if isinstance(value, str) else value


def _without(data: Json, keys: Container[str | None]) -> Json:
    return {key: value for key, value in data.items() if key not in keys}


def _add_notes(marked: MarkedText) -> None:
    for mark, note in zip(marked.marks, marked.record.notes, strict=True):
        mark.note = note
    noted: dict[Place, Place] = {}
    try:
        notes.moved(marked.record.own, lambda place: noted.setdefault(place, place))
        places = [(index(start), index(end)) for start, end in noted]
    except LookupError, TypeError:
        raise InputError(
            f'{marked.record.where}: the edits under "{notes.KEY}" are damaged. Remove that key.'
        ) from None
    marked.noted = tuple(at for at in places if 0 <= at[0] < at[1] <= len(marked.content))


def _add_span_fields(marked: MarkedText, shape: TextSpans, conversion: Conversion) -> None:
    """Spans at one place that have ids of their own stay apart, where the target allows it."""
    spans = shape.spans(marked.record.data)
    for span in spans:
        # Reading has found the start, the end and the label among its keys.
        if type(span) is dict and len(span) > 3 + ("text" in span):
            break
    else:
        if RELATIONS in marked.fields:
            _link_by_ids(marked, conversion, {})
        return
    by_place: dict[Place, dict[Any, tuple[Json, list[str]]]] = {}
    for span in spans:
        start, end, label = shape.parts(span)
        own = _without(span, {*shape.span_keys(span), *_ABOUT_PLACE}) if type(span) is dict else {}
        if is_set_aside(own):
            conversion.left_out("rejected or ignored spans")
        else:
            by_place.setdefault((start, end), {}).setdefault(span_id(own), (own, []))[1].append(
                label
            )
    marks, heirs = [], dict[Any, Any]()
    for mark in marked.marks:
        (mark.fields, labels), *others = by_place[mark.place].values()
        marks.append(mark)
        if others and conversion.target in _ONE_MARK_A_PLACE:
            heirs |= {span_id(own): span_id(mark.fields) for own, _ in others}
            conversion.left_out("ids and fields of spans that repeat a place", len(others))
        elif others:
            mark.labels = tuple(dict.fromkeys(labels))
            marks += [Mark(mark.place, tuple(dict.fromkeys(n)), mark.note, f) for f, n in others]
    marked.marks = marks
    if RELATIONS in marked.fields:
        _link_by_ids(marked, conversion, heirs)


def _link_by_ids(marked: MarkedText, conversion: Conversion, heirs: dict[Any, Any]) -> None:
    """Prodigy's relations hold offsets, which a new shape would make wrong. Ids replace them."""
    relations = relations_of(marked.fields)
    if not relations or not all(isinstance(relation, dict) for relation in relations):
        return
    by_place = {mark.place: mark for mark in reversed(marked.marks)}
    taken = {span_id(mark.fields) for mark in marked.marks}
    unused = (number for number in range(2 * len(marked.marks) + 1) if number not in taken)
    linked = []
    for relation in relations:
        if not all(isinstance(relation.get(end), dict) for end in SPAN_ENDS):
            ids = zip(("from_id", "to_id"), linked_ids(relation), strict=False)
            linked.append(relation | {end: heirs[old] for end, old in ids if old in heirs})
            continue
        places = [(relation[end].get("start"), relation[end].get("end")) for end in SPAN_ENDS]
        ends = [by_place[at].fields for at in places if type(at[0]) is int and at in by_place]
        if len(ends) < 2:
            conversion.left_out("relations that do not join two spans")
            continue
        for own in ends:
            if span_id(own) is None:
                own["id"] = next(unused)
        name = relation.get("label", relation.get("type"))
        linked.append({"from_id": ends[0]["id"], "to_id": ends[1]["id"], "type": name})
    marked.fields[RELATIONS] = linked


def marked_texts(records: Iterable[Record], conversion: Conversion) -> Iterator[MarkedText]:
    """Neighbouring one-mention records of one sentence become one, so no mention reads as O."""
    group: dict[Place, MarkedText] = {}
    content: object = None
    for record in records:
        marked = marked_text(record, conversion)
        if marked is None:
            continue
        alone = not isinstance(record.shape, OneMention)
        if group and (alone or marked.content != content or marked.marks[0].place in group):
            yield _merged(list(group.values()))
            group = {}
        if alone:
            yield marked
        else:
            group[marked.marks[0].place], content = marked, marked.content
    if group:
        yield _merged(list(group.values()))


def _merged(group: list[MarkedText]) -> MarkedText:
    """Fields that the records share stay on the sentence; the others move to the spans."""
    first = group[0]
    if len(group) == 1:
        return first
    shared = {k: v for k, v in first.fields.items() if all(m.fields.get(k) == v for m in group)}
    for marked in group:
        marked.marks[0].fields |= _without(marked.fields, shared)
    return MarkedText(first.record, first.content, [marked.marks[0] for marked in group], shared)
