"""Parquet, through pyarrow, with the names that Hugging Face's `datasets` gives integer tags."""

import base64
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from cppt_cli.errors import InputError
from cppt_cli.formats.conversion import Conversion
from cppt_cli.formats.dialects import updated
from cppt_cli.formats.kept import PARQUET
from cppt_cli.formats.marked import count_field
from cppt_cli.formats.reshape import in_scheme
from cppt_cli.records.exact_json import dump_line, loads
from cppt_cli.records.fields import Fields, first_key
from cppt_cli.records.problems import shown
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.shapes.token_tags import TokenTags
from cppt_cli.records.source import BUFFER_BYTES, open_unzipped
from cppt_cli.records.tags import OUTSIDE

_FEATURES, _OWN = b"huggingface", b"cppt"
_BATCH = 2000
_NOT_JSON = ("binary", "decimal", "time", "date", "duration", "map<", "extension", "uuid")
_UNTYPEABLE = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


@contextmanager
def _open(stream: BufferedReader, name: str) -> Iterator[pq.ParquetFile]:
    """Parquet is read from its end, so a stream is copied first."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        try:
            yield pq.ParquetFile(copy)
        except (pa.ArrowException, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"{name}: the Parquet file is damaged ({cause}).") from None


def _metadata(schema: pa.Schema, key: bytes) -> Json:
    try:
        found = json.loads((schema.metadata or {})[key])
    except KeyError, ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _features(schema: pa.Schema) -> Json:
    return (_metadata(schema, _FEATURES).get("info") or {}).get("features") or {}


def _names(feature: Any) -> list[str]:
    """Those of a list of ClassLabel, in any of the ways that `datasets` has written one."""
    if isinstance(feature, list) and feature:
        feature = {"feature": feature[0]}
    inner = feature.get("feature") if isinstance(feature, dict) else None
    return (inner.get("names") or []) if isinstance(inner, dict) else []


def _tag_column(schema: pa.Schema, features: Json, conversion: Conversion) -> tuple[Any, list[str]]:
    key = first_key(dict.fromkeys(schema.names), Fields(conversion.read.fields).tags)
    return key, _names(features.get(key or ""))


def read_rows(stream: BufferedReader, name: str, conversion: Conversion) -> Iterator[Json]:
    """Tags come by name. The first row keeps the numbering, for a file that is written later."""
    with _open(stream, name) as file:
        schema = file.schema_arrow
        features, own = _features(schema), _metadata(schema, _OWN)
        tags, names = _tag_column(schema, features, conversion)
        named, kept = (
            dict(enumerate(names)),
            {k: v for k, v in features.items() if "names" in str(v)},
        )
        foreign = [f.name for f in schema if any(kind in str(f.type) for kind in _NOT_JSON)]
        for row in (row for batch in file.iter_batches(_BATCH) for row in batch.to_pylist()):
            if own:
                # A column is null where a record had no such field.
                row = {key: value for key, value in row.items() if value is not None}
                row |= {key: loads(row[key].encode()) for key in own.get("json", ()) if key in row}
            for key in filter(row.get, foreign):
                row[key] = orjson.loads(orjson.dumps(row[key], default=_as_text))
                conversion.left_out(f"the type of the column {shown(key)}, which is read as text")
            if named and row.get(tags):
                row[tags] = [named.get(number, number) for number in row[tags]]
            if kept:
                row[PARQUET], kept = {"features": kept}, {}
            yield row


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def write_parquet(records: Iterable[Record], conversion: Conversion) -> Iterator[bytes]:
    """A column's type depends on all of its values, so they wait in memory as JSON."""
    columns: dict[str, dict[int, bytes]] = {}
    features: Json = {}
    rows, tags = 0, None
    for record in records:
        if record.problem and not record.data:
            raise conversion.cannot_hold(record, "a bad line", f"Mend it: {record.problem}")
        data = dict(in_scheme(record, conversion))
        if isinstance(data.get(PARQUET), dict):
            features = (data.pop(PARQUET).get("features") or {}) | features
        if isinstance(record.shape, TokenTags):
            tags = record.shape.key(data)
        for key, value in data.items():
            columns.setdefault(key, {})[rows] = bytes(memoryview(dump_line(value)))
        rows += 1
    arrays, as_json = {}, []
    for key, cells in columns.items():
        values = [loads(cells[row]) if row in cells else None for row in range(rows)]
        if key == tags:
            names = _names(features.get(key)) or list(conversion.read.tag_names)
            values, features[key] = _numbered(values, [] if conversion.scheme else names)
        if (array := _typed(values)) is None:
            as_json.append(key)
            texts = [cells[row][:-1].decode() if row in cells else None for row in range(rows)]
            array = pa.array(texts, pa.string())
            conversion.remarks[f"Written as JSON text: the field {shown(key)}"] += len(cells)
        arrays[key] = array
    features = {key: value for key, value in features.items() if key in arrays.keys() - as_json}
    metadata = {
        _FEATURES: json.dumps({"info": {"features": features}}),
        _OWN: json.dumps({"json": as_json}),
    }
    table = pa.table(arrays).replace_schema_metadata(metadata)
    return _file_of([table], table.schema)


def _numbered(rows: list[Any], names: list[str]) -> tuple[list[Any], Json]:
    """The tags as numbers, and the feature that names them. New names come last."""
    seen = {tag for tags in rows for tag in tags or () if isinstance(tag, str)}.difference(names)
    if not names:
        seen.add(OUTSIDE)
    names = names + sorted(seen, key=lambda tag: (tag != OUTSIDE, tag[2:], tag))
    numbers = {name: number for number, name in enumerate(names)}
    feature = {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "Sequence"}
    return [tags and [numbers.get(tag, tag) for tag in tags] for tags in rows], feature


def _typed(values: list[Any]) -> pa.Array | None:
    """None if Arrow would not give the same values back."""
    try:
        array = pa.array(values)
    except _UNTYPEABLE:
        return None
    return array if "struct<>" not in str(array.type) and array.to_pylist() == values else None


def _file_of(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        with pq.ParquetWriter(file, schema) as writer:
            for table in tables:
                writer.write_table(table)
        file.seek(0)
        yield from iter(partial(file.read, BUFFER_BYTES), b"")


def rewrite_parquet(
    path: str, changes: Mapping[int, Record], conversion: Conversion
) -> Iterator[bytes]:
    """Only the cells that changed pass through Python, so other columns keep their types."""
    with open_unzipped(path) as stream, _open(stream, path) as file:
        schema, cells = file.schema_arrow, _changed_cells(path, changes, conversion)
        features, as_json = _features(schema), _metadata(schema, _OWN).get("json", ())
        for key in cells.keys() - schema.names:
            for value in cells.pop(key).values():
                count_field(key, value, conversion)
        for key in cells.keys() & as_json:
            cells[key] = {row: dump_line(cell)[:-1].decode() for row, cell in cells[key].items()}
        tags, names = _tag_column(schema, features, conversion)
        if names and tags in cells:
            numbers, feature = _numbered(list(cells[tags].values()), names)
            cells[tags] = dict(zip(cells[tags], numbers, strict=True))
            if _names(feature) != names:
                info = json.dumps({"info": {"features": features | {tags: feature}}})
                schema = schema.with_metadata(schema.metadata | {_FEATURES: info})
        yield from _file_of(_with_cells(file, cells, path), schema)


def _changed_cells(
    path: str, changes: Mapping[int, Record], conversion: Conversion
) -> dict[str, dict[int, Any]]:
    cells: dict[str, dict[int, Any]] = {}
    with open_unzipped(path) as stream:
        for index, row in enumerate(read_rows(stream, path, Conversion(conversion.read))):
            if index in changes:
                old = loads(dump_line(row))
                for key, value in updated(row, changes[index], conversion).items():
                    if value != old.get(key):
                        cells.setdefault(key, {})[index] = value
    return cells


def _with_cells(
    file: pq.ParquetFile, cells: dict[str, dict[int, Any]], path: str
) -> Iterator[pa.Table]:
    first = 0
    for table in map(file.read_row_group, range(file.num_row_groups)):
        for key, new in cells.items():
            field, old = table.schema.field(key), enumerate(table[key].to_pylist(), first)
            try:
                column = pa.array([new.get(row, cell) for row, cell in old], field.type)
            except _UNTYPEABLE:
                raise InputError(
                    f"{path}: the column {shown(key)}, of type {field.type}, cannot hold the new "
                    "labels. Write JSONL, and convert that."
                ) from None
            table = table.set_column(table.schema.get_field_index(key), field, column)
        first += len(table)
        yield table
