"""The `cppt` key of a record: one note a mention, and what a note says about a correction."""

from collections.abc import Sequence
from typing import Any

from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.tokens import Place

KEY = "cppt"
EMPTIED = "emptied"
"""In the entry of a span that vanished with its last label: what it takes to bring it back."""

LLM, SET_ASIDE = "llm", "set_aside"
"""The note of `cppt label`, and in it a span that has no label yet."""
EXTRACTED, REPLACED = "extracted", "replaced"
"""What `cppt extract` wrote into a record, and the labels that made way for it."""

_OF_ORIGIN = (LLM, EXTRACTED, REPLACED)
_OF_CORRECTION = ("added", "removed", "original", EMPTIED)
_OF_PLACE = ("start", "end", EMPTIED)


def span_entries(data: Json) -> list[tuple[Place, Json]]:
    """The well-formed entries of `cppt.spans`, each with its place."""
    own = data.get(KEY)
    entries = own.get("spans") if isinstance(own, dict) else None
    return [
        ((entry["start"], entry["end"]), entry)
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and type(entry.get("start")) is type(entry.get("end")) is int
    ]


def match_entries(data: Json, places: Sequence[Place]) -> list[Json | None]:
    """Mentions that share a place take its entries in order."""
    waiting: dict[Place, list[Json]] = {}
    for place, entry in reversed(span_entries(data)):
        waiting.setdefault(place, []).append(entry)
    return [waiting[place].pop() if waiting.get(place) else None for place in places]


def without_place(note: Json) -> Json:
    return {key: value for key, value in note.items() if key not in _OF_PLACE}


def span_entry(place: Place, note: Json) -> Json:
    entry = {"start": place[0], "end": place[1], **note}
    entry["start"], entry["end"] = place
    entry.pop(EMPTIED, None)
    return entry


def gather(entries: list[Json]) -> Json:
    """The `cppt` object of a record that can hold several mentions."""
    suspicions = [entry["suspicion"] for entry in entries if entry.get("suspicion") is not None]
    return {"suspicion": max(suspicions), "spans": entries} if suspicions else {"spans": entries}


def is_corrected(note: Any) -> bool:
    return bool(note and (note.get("added") or note.get("removed")))


def correction_of(note: Json | None) -> Json:
    """What a new note must carry over for the original labels to stay within reach."""
    return {key: note[key] for key in _OF_CORRECTION if key in note} if note else {}


def with_origin(note: Json, old: Any) -> Json:
    """A new note keeps what an old one says about where the labels came from."""
    if not isinstance(old, dict) or old.keys().isdisjoint(_OF_ORIGIN):
        return note
    return note | {key: old[key] for key in _OF_ORIGIN if key in old and key not in note}


def is_set_aside(entry: Json) -> bool:
    return isinstance(note := entry.get(LLM), dict) and SET_ASIDE in note


def without_correction(note: Json) -> Json:
    return {key: value for key, value in note.items() if key not in _OF_CORRECTION}


def given_labels(current: Labels, note: Json | None) -> Labels:
    """The labels before correction; the current ones if a person has edited them since."""
    if note is None or not is_corrected(note):
        return current
    added = {edit["type"] for edit in note.get("added") or ()}
    removed = [edit["type"] for edit in note.get("removed") or ()]
    original = note.get("original", [name for name in current if name not in added] + removed)
    untouched = set(current) == set(original).difference(removed) | added
    return tuple(dict.fromkeys(original)) if untouched else current
