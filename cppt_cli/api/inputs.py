"""Records from Python programs: dicts, a Hugging Face `Dataset`, or the path of a file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from os import PathLike, fspath
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.formats.files import read_records, spooled
from cppt_cli.models.settings import Settings
from cppt_cli.records import notes
from cppt_cli.records.fields import Fields
from cppt_cli.records.record import Record
from cppt_cli.records.stream import ReadOptions, parse_records
from cppt_cli.records.trusted import TrustedFile

Location = str | PathLike[str]
Records = Iterable[Mapping[str, Any]] | Location

_PLAIN = frozenset({str, int, float, bool, type(None)})
_HOLD_USER_FIELDS = ("original", notes.EMPTIED, notes.REPLACED)


def with_tag_names(read: ReadOptions, *inputs: object) -> ReadOptions:
    """The names that a `Dataset` has for its integer tags, unless `read` gives some."""
    for records in () if read.tag_names else inputs:
        features = getattr(records, "features", None) or {}
        for column in filter(features.__contains__, Fields(read.fields).tags):
            feature = features[column]
            element = feature[0] if isinstance(feature, list) else getattr(feature, "feature", None)
            if names := getattr(element, "names", None):
                return replace(read, tag_names=tuple(names))
    return read


def once(records: Records, read: ReadOptions, name: str = "records") -> Iterator[Record]:
    if isinstance(records, str | PathLike):
        return read_records([fspath(records)], read)
    refuse_one_dict(records, name)
    parsed = parse_records(map(_as_json, records), with_tag_names(read, records))
    return parsed if name == "records" else (replace(r, file=f"<{name}>") for r in parsed)


def refuse_one_dict(records: object, name: str) -> None:
    if isinstance(records, Mapping):
        raise InputError(
            f"`{name}` is one dict. Give a list of records, or one split of a dataset."
        )


@contextmanager
def many_times(
    records: Records, read: ReadOptions, name: str = "records"
) -> Iterator[Iterable[Record]]:
    """A file is read again and again; anything else is held in memory."""
    if isinstance(records, str | PathLike):
        with spooled([fspath(records)], read) as file:
            yield file
    else:
        yield list(once(records, read, name))


def trusted_files(
    trusted: Records | Iterable[Location] | None, read: ReadOptions
) -> list[TrustedFile]:
    """Several paths stand for a repeated --trusted."""
    if trusted is None:
        return []
    refuse_one_dict(trusted, "trusted")
    kept = replace(with_tag_names(read, trusted), on_error="keep")
    items: list[Any] = [trusted] if isinstance(trusted, str | PathLike) else list(trusted)
    if items and all(isinstance(item, str | PathLike) for item in items):
        return [TrustedFile(fspath(path), list(once(path, kept))) for path in items]
    return [TrustedFile("<trusted>", list(once(items, kept, "trusted")))]


def plain_settings(settings: Settings) -> Settings:
    return replace(settings, **{f.name: plain(getattr(settings, f.name)) for f in fields(settings)})


def plain(value: Any) -> Any:
    """With Python's own numbers and lists in place of NumPy's and torch's."""
    if (kind := type(value)) is list and _PLAIN.issuperset(map(type, value)):
        return value.copy()
    if kind in _PLAIN:
        return value
    if kind is dict or isinstance(value, Mapping):
        return {key: item if type(item) in _PLAIN else plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return [plain(item) for item in value] if isinstance(value, list) else value


def _as_json(record: Any) -> Any:
    data = plain(record)
    if isinstance(data, dict) and isinstance(data.get(notes.KEY), dict):
        data[notes.KEY] = _without_nulls(data[notes.KEY])
    return data


def _without_nulls(note: Any) -> Any:
    """A `Dataset` gives each note the keys of all the others, as None."""
    if isinstance(note, list):
        return [_without_nulls(item) for item in note]
    if not isinstance(note, dict):
        return note
    return {
        key: _without_unused(value) if key in _HOLD_USER_FIELDS else _without_nulls(value)
        for key, value in note.items()
        if value is not None
    }


def _without_unused(held: Any) -> Any:
    """Nulls further down are the user's own. So is one that stands alone."""
    if not isinstance(held, dict):
        return held
    return {key: value for key, value in held.items() if value is not None} or held
