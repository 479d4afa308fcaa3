"""The items of a JSON array, read and written one at a time so that memory stays flat."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BufferedReader, TextIOWrapper
from typing import Any, NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records import exact_json
from cppt_cli.records.limits import MAX_LINE_BYTES, MAX_NESTING
from cppt_cli.records.problems import BadRecord
from cppt_cli.records.source import BUFFER_BYTES, open_input, too_long

_VISIBLE = re.compile(r"[^ \t\r\n]")
_COMMA_AND_COLON = re.compile(r'"(?:[^"\\]|\\.)*+"|(, ?|: ?)')
_PAIR = re.compile(r'\[\s*"')


class ArrayElement(NamedTuple):
    line: int
    value: Any
    start: int
    end: int
    """Character offsets in the file."""


class _Scanner:
    def __init__(self, stream: BufferedReader, name: str) -> None:
        self._stream, self._name = stream, name
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogatepass")
        self.text, self.at, self.line = "", 0, 1
        self.passed = 0
        """The characters before `text`."""

    def _read_more(self) -> bool:
        chunk = self._stream.read(max(BUFFER_BYTES, len(self.text) - self.at))
        try:
            self.text = self.text[self.at :] + self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            self.line += self.text.count("\n", self.at) + chunk.count(b"\n", 0, error.start)
            raise self.error(exact_json.not_utf8(error)) from None
        self.passed, self.at = self.passed + self.at, 0
        return bool(chunk)

    def move_to(self, at: int) -> None:
        self.line += self.text.count("\n", self.at, at)
        self.at = at

    def peek(self) -> str:
        """The next character that is not white space; nothing at the end."""
        while not (found := _VISIBLE.search(self.text, self.at)):
            self.move_to(len(self.text))
            if not self._read_more():
                return ""
        self.move_to(found.start())
        return found[0]

    def value(self) -> ArrayElement:
        while True:
            try:
                value, end = exact_json.DECODER.raw_decode(self.text, self.at)
                if end - self.at > 2 * MAX_NESTING:
                    self._check_nesting(value, end)
            except json.JSONDecodeError as error:
                self._read_rest(error)
            except RecursionError, BadRecord:
                raise self.error(exact_json.TOO_DEEP) from None
            except ValueError:
                raise self.error(exact_json.TOO_MANY_DIGITS) from None
            else:
                item = ArrayElement(self.line, value, self.passed + self.at, self.passed + end)
                self.move_to(end)
                return item

    def _check_nesting(self, value: Any, end: int) -> None:
        if self.text.count("[", self.at, end) + self.text.count("{", self.at, end) > MAX_NESTING:
            exact_json.check_nesting(value)

    def _read_rest(self, error: json.JSONDecodeError) -> None:
        """A value that the buffer's end has cut looks broken, too."""
        if len(self.text) - self.at > MAX_LINE_BYTES:
            raise too_long(f"{self._name}:{self.line}")
        line = self.line + self.text.count("\n", self.at, error.pos)
        cut = error.msg.startswith("Unterminated") or len(self.text) - error.pos < 16
        if not (cut and self._read_more()):
            self.line = line
            raise self.broken(error.msg.removesuffix(" at"))

    def broken(self, cause: str) -> InputError:
        return self.error(f"broken JSON ({cause}). Mend it, or export the file again.")

    def error(self, message: str) -> InputError:
        return InputError(f"{self._name}:{self.line}: {message}")


def read_items(stream: BufferedReader, name: str) -> Iterator[ArrayElement]:
    """An object or a spaCy pair outside any array is an item too."""
    scanner = _Scanner(stream, name)
    while first := scanner.peek():
        if first != "[" or _PAIR.match(scanner.text, scanner.at):
            yield scanner.value()
            continue
        scanner.at += 1
        while scanner.peek() != "]":
            yield scanner.value()
            after = scanner.peek()
            if after == ",":
                scanner.at += 1
            elif after != "]":
                raise scanner.broken("Expecting ',' or ']'")
        scanner.at += 1


def write_items(items: Iterable[Any]) -> Iterator[bytes]:
    opening = b"[\n"
    for item in items:
        yield opening + exact_json.dump_line(item)[:-1]
        opening = b",\n"
    yield b"[]\n" if opening == b"[\n" else b"\n]\n"


def rewrite_items(path: str, changes: Mapping[int, Callable[[Any], Any]]) -> Iterator[bytes]:
    """The file as it is, but for the items with these indexes, which are written in its style."""
    with open_input(path) as stream, open_input(path) as again:
        text, at = TextIOWrapper(again, "utf-8", "surrogatepass", newline=""), 0
        for index, (_, value, start, end) in enumerate(read_items(stream, path)):
            gap, old, at = text.read(start - at), text.read(end - start), end
            new = _in_style(changes[index](value), old) if index in changes else old
            yield (gap + new).encode("utf-8", "backslashreplace")
        yield text.read().encode()


def _in_style(value: Any, old: str) -> str:
    marks = {found[1] for found in _COMMA_AND_COLON.finditer(old[:2000])}
    colon = ": " if ": " in marks else ":"
    ascii_only = old.isascii() and "\\u" in old
    if "\n" not in old:
        comma = ", " if ", " in marks or colon == ": " else ","
        return json.dumps(value, ensure_ascii=ascii_only, separators=(comma, colon))
    lines = old.split("\n")
    inner, outer = (line[: len(line) - len(line.lstrip(" \t"))] for line in (lines[1], lines[-1]))
    step = inner.removeprefix(outer)
    new = json.dumps(value, ensure_ascii=ascii_only, indent=step, separators=(",", colon))
    return new.replace("\n", ("\r\n" if "\r\n" in old else "\n") + outer)
