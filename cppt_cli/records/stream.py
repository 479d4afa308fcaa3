"""Streams of records from JSONL files, stdin or Python objects."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, Literal

from cppt_cli.errors import InputError
from cppt_cli.records import source
from cppt_cli.records.exact_json import loads
from cppt_cli.records.limits import MAX_LINE_BYTES, MAX_MENTIONS
from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.record import Record
from cppt_cli.records.shapes import Shapes
from cppt_cli.records.sniff import guess_format

_NOT_JSONL = {
    "json": "a JSON array or indented JSON",
    "relations": "a relation dataset in its published layout",
    "gids": "a GIDS file",
    "conll": "a CoNLL file",
    "csv": "a CSV or TSV table",
}


@dataclass(frozen=True)
class ReadOptions:
    fields: Mapping[str, str] = field(default_factory=dict)
    """cppt's name for a field -> the name in the file."""
    tag_names: Sequence[str] = ()
    """The names of integer tags, in order."""
    on_error: Literal["stop", "keep"] = "stop"
    bare: bool = False
    """Take a text or tokens without any field for labels as a record without mentions."""


DEFAULTS = ReadOptions()


class Parser:
    """Makes the records of one stream."""

    def __init__(self, options: ReadOptions) -> None:
        self.shapes = Shapes(options.fields, options.tag_names)
        self._keep, self._bare = options.on_error == "keep", options.bare

    def record(self, file: str, line: int, data: Any, raw: bytes | None = None) -> Record:
        """From `raw` if given, else from `data`."""
        try:
            if raw is not None:
                data = loads(raw)
            if not isinstance(data, dict):
                raise BadRecord(f"{shown(data)} is not a record. Write one JSON object a line.")
            if self._bare:
                data = self.shapes.with_room_for_labels(data)
            shape = self.shapes.of(data)
            mentions, places = shape.read(data)
            if len(mentions) > MAX_MENTIONS:
                raise BadRecord(f"the record has over {MAX_MENTIONS:,} mentions. Split it.")
        except InputError as error:
            if not (self._keep and isinstance(error, BadRecord)):
                raise InputError(f"{file}:{line}: {error}") from None
            data = data if isinstance(data, dict) else {}
            return Record(file, line, data, [], [], None, raw, str(error))
        return Record(file, line, data, mentions, places, shape, raw)

    def lines(self, stream: BufferedReader, name: str) -> Iterator[Record]:
        for number, line in enumerate(source.lines_of(stream), 1):
            if len(line) > MAX_LINE_BYTES:
                raise source.too_long(f"{name}:{number}")
            if not line.isspace():
                yield self.record(name, number, None, line)


def read_records(paths: Sequence[str], options: ReadOptions = DEFAULTS) -> Iterator[Record]:
    """The records of these JSONL files in order. No path, or "-", means stdin."""
    return iter(_Files(paths or [source.STDIN], options, {}))


def read_lines(paths: Sequence[str]) -> Iterator[Record]:
    """Each line of plain text as a record without mentions."""
    parser = Parser(ReadOptions(bare=True))
    for path in paths or [source.STDIN]:
        name = source.display_name(path)
        with source.open_input(path) as stream:
            for number, line in enumerate(source.text_lines(stream, name), 1):
                yield parser.record(name, number, {"text": line.rstrip("\r\n")})


def parse_records(objects: Iterable[Any], options: ReadOptions = DEFAULTS) -> Iterator[Record]:
    parser = Parser(options)
    return (parser.record("<records>", number, data) for number, data in enumerate(objects, 1))


@contextmanager
def spooled(paths: Sequence[str], options: ReadOptions = DEFAULTS) -> Iterator[Iterable[Record]]:
    """Records that can be read many times. Pipes are copied to nameless temporary files."""
    paths = paths or [source.STDIN]
    with ExitStack() as stack:
        copies: dict[int, IO[bytes]] = {}
        for index, path in enumerate(paths):
            if path == source.STDIN or not Path(path).is_file():
                copies[index] = stack.enter_context(tempfile.TemporaryFile())
                with source.open_bytes(path) as pipe:
                    shutil.copyfileobj(pipe, copies[index])
        yield _Files(paths, options, copies)


@dataclass
class _Files:
    paths: Sequence[str]
    options: ReadOptions
    copies: Mapping[int, IO[bytes]]

    def __iter__(self) -> Iterator[Record]:
        parser = Parser(self.options)
        for index, path in enumerate(self.paths):
            name = source.display_name(path)
            copy = _reread(self.copies[index]) if index in self.copies else None
            with source.open_input(path, copy=copy) as stream:
                if kind := _NOT_JSONL.get(guess_format(stream) or ""):
                    raise InputError(
                        f"{name}: this is {kind}, not one JSON object a line. "
                        f"Run {source.convert_command(path)} first."
                    )
                yield from parser.lines(stream, name)


def _reread(file: IO[bytes]) -> BufferedReader:
    """A reader with a position of its own, so that passes can overlap."""
    position = 0

    def next_chunk() -> bytes:
        nonlocal position
        file.seek(position)
        chunk = file.read(source.BUFFER_BYTES)
        position += len(chunk)
        return chunk

    return source.buffered(next_chunk)
