"""A record's relations: its `triples`, or the `relations` that doccano and Prodigy write."""

from typing import Any, NamedTuple

from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.shapes import relations
from cppt_cli.records.shapes.base import Json, Shape, check_offsets, list_field
from cppt_cli.records.shapes.text_spans import TextSpans
from cppt_cli.records.tokens import Place, mover, without_spaces, without_surrogates

KEY = "triples"
ENDS = ("subject", "object")
_PARTS = ("subject", "relation", "object")


class Triple(NamedTuple):
    subject: str
    relation: str
    object: str
    subject_place: Place | None = None
    object_place: Place | None = None
    """Character offsets, where the source has them."""

    @classmethod
    def between(cls, text: str, subject: Place, relation: str, object: Place) -> Triple:
        return cls(text[slice(*subject)], relation, text[slice(*object)], subject, object)

    def as_json(self) -> Json:
        data: Json = dict(zip(_PARTS, self, strict=False))
        for end, place in zip(ENDS, (self.subject_place, self.object_place), strict=True):
            if place:
                data[f"{end}_start"], data[f"{end}_end"] = place
        return data


def read_triples(data: Json, shape: Shape, text: str) -> list[Triple]:
    if KEY in data:
        return [from_json(item, text) for item in list_field(data, KEY)]
    if isinstance(shape, TextSpans) and relations.relations_of(data):
        return _from_links(data, shape, text)
    return []


def moved(given: Any, old: str, new: str) -> Any:
    """The value of `triples`, with its offsets carried to a text that is spaced differently."""
    if old == new or not isinstance(given, list):
        return given
    move, items = mover(old, new), [dict(i) if isinstance(i, dict) else i for i in given]
    for item in filter(lambda item: isinstance(item, dict), items):
        for start, stop in ((f"{end}_start", f"{end}_end") for end in ENDS):
            if type(item.get(start)) is type(item.get(stop)) is int:
                item[start], item[stop] = move((item[start], item[stop]))
    return items


def from_json(item: Any, text: str) -> Triple:
    parts = [item.get(part) for part in _PARTS] if isinstance(item, dict) else item
    if not (
        isinstance(parts, list | tuple)
        and len(parts) == 3
        and all(isinstance(part, str) and part.strip() for part in parts)
    ):
        raise BadRecord(
            f'{shown(item)} is not a triple. Give it a "subject", a "relation" and an "object", '
            "each a string."
        )
    subject, relation, object = map(without_surrogates, parts)
    places = _place(item, "subject", subject, text), _place(item, "object", object, text)
    return Triple(subject, relation, object, *places)


def _place(item: Any, end: str, name: str, text: str) -> Place | None:
    if not isinstance(item, dict) or item.get(f"{end}_start") is None:
        return None
    start, stop = item[f"{end}_start"], item.get(f"{end}_end", -1)
    check_offsets(start, stop, len(text), "characters")
    if without_spaces(text[start:stop]) != without_spaces(name):
        raise BadRecord(
            f"the {end} {shown(name)} has the offsets {start} to {stop}, which point at "
            f"{shown(text[start:stop])}. Count characters from 0, or leave the offsets out."
        )
    return start, stop


def _from_links(data: Json, shape: TextSpans, text: str) -> list[Triple]:
    by_id = {}
    for span in shape.spans(data):
        start, end, _ = shape.span_keys(span)
        by_id[relations.span_id(span)] = span[start], span[end]
    triples = []
    for link in relations.relations_of(data):
        try:
            name = link.get("type") or link["label"]
            ends = [by_id[end] for end in relations.linked_ids(link)] or [
                (link[end]["start"], link[end]["end"]) for end in relations.SPAN_ENDS
            ]
            triples.append(Triple.between(text, ends[0], str(name), ends[1]))
        except AttributeError, LookupError, TypeError:
            raise BadRecord(
                f"the relation {shown(link)} does not join two of the record's spans. Give it a "
                "type, and from_id and to_id, or head_span and child_span."
            ) from None
    return triples
