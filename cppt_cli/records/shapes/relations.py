"""Keep a record's relations valid while its spans change.

doccano's relations name span ids; Prodigy's hold a copy of each span, with its label.
"""

from collections.abc import Collection, Mapping
from typing import Any

from cppt_cli.records.shapes.base import Json, Labels
from cppt_cli.records.tokens import Place

_ID_ENDS = ("from_id", "to_id")
SPAN_ENDS = ("head_span", "child_span")


def span_id(span: Any) -> int | str | None:
    found = span.get("id") if isinstance(span, dict) else None
    return found if isinstance(found, int | str) else None


def unused_id(like: int | str, taken: Collection[int | str | None]) -> int | str:
    if isinstance(like, int):
        return max(found for found in taken if isinstance(found, int)) + 1
    return next(f"{like}-{n}" for n in range(2, len(taken) + 3) if f"{like}-{n}" not in taken)


def relations_of(data: Json) -> list[Any]:
    relations = data.get("relations")
    return relations if isinstance(relations, list) else []


def linked_ids(relation: Any) -> list[int | str]:
    ends = [relation.get(end) for end in _ID_ENDS] if isinstance(relation, dict) else []
    return [end for end in ends if isinstance(end, int | str)]


def follow_spans(data: Json, heirs: Mapping[Any, Any], labels: Mapping[Place, Labels]) -> Json:
    """`heirs` gives, for each id that is gone, the id that stands for it now, or None."""
    if not relations_of(data):
        return data
    kept = [
        _updated(relation, heirs, labels) if isinstance(relation, dict) else relation
        for relation in relations_of(data)
        if all(heirs.get(end, end) is not None for end in linked_ids(relation))
    ]
    return {**data, "relations": kept}


def _updated(relation: Json, heirs: Mapping[Any, Any], labels: Mapping[Place, Labels]) -> Json:
    new = dict(relation)
    for end in _ID_ENDS:
        if isinstance(new.get(end), int | str):
            new[end] = heirs.get(new[end], new[end])
    for end in SPAN_ENDS:
        copy = new.get(end)
        if isinstance(copy, dict) and "label" in copy:
            for place, names in labels.items():
                if place == (copy.get("start"), copy.get("end")) and copy["label"] not in names:
                    new[end] = {**copy, "label": names[0] if names else None}
    return new
