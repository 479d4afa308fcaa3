"""A sentence a line, as word|tag or word|pos|tag."""

import re
from collections.abc import Iterable, Iterator, Sequence
from io import BufferedReader
from itertools import chain, islice
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.formats.conversion import Conversion, Row, Unreadable
from cppt_cli.formats.kept import WORD_TAG
from cppt_cli.formats.tagged import check_cells, respelled, tagged_sentences
from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.source import text_lines
from cppt_cli.records.tag_spelling import common_spelling, in_full

_SAMPLE_LINES = 200
_ITEM = re.compile(r"[^ \t\r\n]+")


def read_word_tag(stream: BufferedReader, name: str, conversion: Conversion) -> Iterator[Row]:
    lines = _with_blank_lines(text_lines(stream, name))
    sample = list(islice(lines, _SAMPLE_LINES))
    items = [item for _, line in sample for item in _ITEM.findall(line) if "|" in item]
    if len(sample) > 2 and len(items) == len(sample):
        raise InputError(
            f"{name}: each line has one word|tag, so lines are not sentences. Put tabs in place "
            "of the bars."
        )
    # A word can hold a bar itself, so the fewest bars tell how many fields there are.
    layout: Json = {"fields": min((item.count("|") for item in items), default=1) + 1}
    spelling = common_spelling(item.rpartition("|")[2] for item in items) or "full"
    layout |= {} if spelling == "full" else {"spelling": spelling}
    for number, line in chain(sample, lines):
        own = {WORD_TAG: {"line": line, **layout}}
        try:
            tokens, tags = _parts(line, layout["fields"])
            yield number, {"tokens": tokens, "ner_tags": in_full(tags, spelling), **own}
        except BadRecord as error:
            yield number, Unreadable(str(error), own)


def _with_blank_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each sentence's number and line, with the blank lines that follow it."""
    first, held = 0, list[str]()
    for number, line in enumerate(lines, 1):
        if _ITEM.search(line):
            if first:
                yield first, "".join(held)
                held = []
            first = number
        held.append(line)
    if first:
        yield first, "".join(held)


def _parts(line: str, fields: int) -> tuple[list[str], list[str]]:
    items = [item.rsplit("|", fields - 1) for item in _ITEM.findall(line)]
    for parts in items:
        if len(parts) < fields or not parts[0]:
            raise BadRecord(
                f"{shown('|'.join(parts))} is not a word and its tag. Write {fields} fields "
                "with bars between them, as in the other lines."
            )
    return [parts[0] for parts in items], [parts[-1] for parts in items]


def write_word_tag(records: Iterable[Record], conversion: Conversion) -> Iterator[bytes]:
    line = "\n"
    for record, tokens, tags in tagged_sentences(records, conversion, WORD_TAG):
        if record.shape and not tokens:
            conversion.left_out("records without tokens")
            continue
        check_cells(record, [*tokens, *tags], " ", conversion)
        check_cells(record, list(tags), "|", conversion)
        gap = "" if line.endswith("\n") else "\n"
        if (own := record.data.get(WORD_TAG)) is None:
            line = " ".join(map("|".join, zip(tokens, tags, strict=True))) + "\n"
        else:
            line = _own_line(record, own, tokens, tags, conversion)
        yield (gap + line).encode("utf-8", "surrogatepass")


def _own_line(
    record: Record, own: Any, tokens: list[str], tags: Sequence[str], conversion: Conversion
) -> str:
    try:
        if record.shape is None:
            return own["line"] + ""
        matches = _parts(own["line"], own["fields"])[0] == tokens
    except BadRecord, AttributeError, LookupError, TypeError:
        matches = False
    if not matches:
        raise InputError(
            f'{record.where}: the line kept under "{WORD_TAG}" does not match the tokens. Remove '
            "that key to write a new one."
        )
    new = iter(respelled(record, tags, own.get("spelling", "full"), conversion))
    return _ITEM.sub(lambda item: f"{item[0].rpartition('|')[0]}|{next(new)}", own["line"])
