"""What every record shape can do, and the checks that shapes share."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from heapq import merge
from typing import Any, NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records.fields import Fields
from cppt_cli.records.limits import MAX_TYPE_LENGTH, MAX_TYPES
from cppt_cli.records.mention import Mention
from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.tokens import Place, join_tokens, token_places, without_surrogates

Json = dict[str, Any]
Labels = tuple[str, ...]
Changes = dict[int, Labels]
"""New labels by the mention's index in its record."""

_NEIGHBOURS = 8


class Replacement(NamedTuple):
    """The mentions at the `old` places give way to the `new` ones. Places are the shape's own."""

    old: Sequence[Place]
    new: dict[Place, Labels]

    def heirs(self) -> dict[Place, Place]:
        """For each old place, the new one that takes over its links, if there is any."""
        new = sorted(self.new)
        if len(self.old) == len(new):
            return dict(zip(sorted(self.old), new, strict=True))

        def heir(old: Place) -> Place:
            at = bisect_left(new, old)
            near = new[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
            return max(near, key=lambda to: (to == old, min(old[1], to[1]) - max(old[0], to[0])))

        return {old: heir(old) for old in self.old if new}

    def sources(self) -> dict[Place, Place]:
        """For each new place, the old one whose fields it keeps: the longest that it inherits."""
        return {new: old for old, new in sorted(self.heirs().items(), key=_old_length)}


def _old_length(pair: tuple[Place, Place]) -> tuple[int, int]:
    start, end = pair[0]
    return end - start, -start


class Shape:
    """No method changes the `data` that it is given. Not an ABC, whose isinstance is slow."""

    name: str

    def __init__(self, fields: Fields, check_labels: Callable[[Labels], Labels]) -> None:
        self.fields = fields
        self.check_labels = check_labels

    @abstractmethod
    def read(self, data: Json) -> tuple[list[Mention], list[Place]]:
        """The mentions, and the place of each in the shape's own unit: tokens or characters."""

    @abstractmethod
    def relabel(self, data: Json, changes: Changes) -> Json: ...

    @abstractmethod
    def own_keys(self, data: Json) -> tuple[str | None, ...]:
        """The top-level fields that hold the text and the labels."""

    def words(self, data: Json) -> tuple[str, list[Place]]:
        """The text, and where its words stand in it."""
        text = self.text(data)
        return text, token_places(data[self.fields.tokens] or (), text)

    def text(self, data: Json) -> str:
        return self.join(data, [])[0]

    def respan(self, data: Json, replacements: Sequence[Replacement], original: Json) -> Json:
        """A span that `original` has comes back with the fields that it had there."""
        raise BadRecord("the record cannot hold other spans. Use `cppt convert --to spans`.")

    def remains(self, data: Json, places: Sequence[Place]) -> list[Json]:
        """What `revive` needs for each, in shapes where a mention vanishes with its last label."""
        return []

    def revive(self, data: Json, vanished: Sequence[tuple[Place, Json]]) -> Json:
        return data

    def read_labels(self, value: Any, field: str) -> Labels:
        """A list of type names, or one name on its own."""
        if isinstance(value, (list, tuple)):
            try:
                return self.check_labels(tuple(value))
            except TypeError:
                pass
        elif isinstance(value, str):
            return self.check_labels((value,)) if value else ()
        raise wrong_kind(field, value, "a list of type names")

    def join(self, data: Json, places: list[Place]) -> tuple[str, list[Place]]:
        tokens = data[self.fields.tokens] or ()
        try:
            text, offsets = join_tokens(tokens, places)
        except TypeError:
            raise wrong_kind(self.fields.tokens, tokens, "a list of strings") from None
        return without_surrogates(text), offsets


def label_checker() -> Callable[[Labels], Labels]:
    """A function that validates and de-duplicates labels, and counts a stream's types."""
    types: set[str] = set()

    @lru_cache(maxsize=16_384)
    def check_labels(labels: Labels) -> Labels:
        for name in labels:
            if name not in types:
                _check_type_name(name)
                types.add(name)
        if len(types) > MAX_TYPES:
            raise InputError(
                f"the input has more than {MAX_TYPES:,} types. Check that the label field "
                "holds types and not ids or text."
            )
        return tuple(dict.fromkeys(labels))

    return check_labels


def _check_type_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or without_surrogates(name) != name:
        raise BadRecord(f'the label {shown(name)} is not a type name. Write a name like "person".')
    if len(name) > MAX_TYPE_LENGTH:
        raise BadRecord(f"type {shown(name)} has over {MAX_TYPE_LENGTH} characters. Shorten it.")


def in_order(old: list[tuple[Place, Any]], new: list[tuple[Place, Any]]) -> list[Any]:
    """New items join a list that follows the text where they belong, and any other at its end."""
    starts = [place[0] for place, _ in old]
    new = sorted(new, key=lambda pair: pair[0])
    merged = merge(old, new, key=lambda pair: pair[0][0]) if starts == sorted(starts) else old + new
    return [item for _, item in merged]


def missing(field: str, owner: str = "the record") -> BadRecord:
    return BadRecord(
        f'{owner} has no "{field}". Add it, or give its name with --field {field}=YOURS.'
    )


def wrong_kind(field: str, value: object, expected: str) -> BadRecord:
    found = "null" if value is None else shown(value)
    return BadRecord(f'"{field}" is {found}. Make it {expected}.')


def list_field(data: Json, field: str) -> Sequence[Any]:
    """Tables exported as JSON write null for an empty list."""
    if field not in data:
        raise missing(field)
    value = data[field]
    if isinstance(value, (list, tuple)):
        return value
    if value is None:
        return ()
    raise wrong_kind(field, value, "a list")


def check_offsets(start: Any, end: Any, length: int, unit: str) -> None:
    if type(start) is not int or type(end) is not int:
        raise BadRecord(f"the offsets {shown(start)} and {shown(end)} must be whole numbers.")
    if not 0 <= start < end <= length:
        raise BadRecord(
            f"the offsets {start} to {end} are impossible in {length} {unit}. Count {unit} "
            "from 0, with the end exclusive and after the start."
        )
