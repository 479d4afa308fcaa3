"""CoNLL columns. A record keeps its own lines, so writing it back changes only the tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from io import BufferedReader
from itertools import chain, islice
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.formats.conll_blocks import DOCSTART, BadRow, Columns, lines_in
from cppt_cli.formats.conll_columns import find_columns, is_header
from cppt_cli.formats.conversion import Conversion, Row, Unreadable
from cppt_cli.formats.kept import CONLL, count_kept
from cppt_cli.formats.tagged import check_cells, respelled, tagged_sentences
from cppt_cli.records.limits import MAX_LINE_BYTES
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.source import BUFFER_BYTES, decode, too_long
from cppt_cli.records.tag_spelling import in_full

_SAMPLE_BLOCKS = 100
_GAP = re.compile(rf"\n((?:[ \t\r]*+\n)++|(?={DOCSTART}))")
_COMMENT = ("# ", "#\t", "#\n", "#\r")

Block = tuple[int, str, str]
"""A run of lines: its first line's number, the lines, and the blank lines after them."""


def read_conll(stream: BufferedReader, name: str, conversion: Conversion) -> Iterator[Row]:
    blocks = _blocks(stream, name)
    sample = list(islice(blocks, _SAMPLE_BLOCKS))
    columns = find_columns([block for _, block, _ in sample], name, conversion)
    layout = [columns.count, columns.token + 1, columns.tag + 1]
    unusual: Json = {"attribute": columns.attribute} if columns.attribute else {}
    unusual |= {} if columns.spelling == "full" else {"spelling": columns.spelling}
    held: Row | None = None
    before, own = "", {}
    for line, block, gap in chain(sample, blocks):
        if (not held or block.startswith(("#", "-"))) and (
            skipped := _before_rows(block, columns, first=not held)
        ):
            line += block.count("\n", 0, skipped)
            before, block = before + block[:skipped], block[skipped:]
        if not block:
            before += gap
            continue
        if held:
            yield held
        own = {"lines": block, "columns": layout, "after": gap, **unusual}
        if before:
            own["before"], before = before, ""
        try:
            tokens, tags = columns.read(block)
        except BadRow as error:
            held = line + error.index, Unreadable(str(error), {CONLL: own})
            continue
        if columns.numbered and len(tokens) != len(lines_in(block)):
            own["multiword"] = True
        held = line, {"tokens": tokens, "ner_tags": in_full(tags, columns.spelling), CONLL: own}
    if held:
        # The last sentence waited for whatever follows it.
        own["after"] += before
        yield held


def _blocks(stream: BufferedReader, name: str) -> Iterator[Block]:
    # The text always begins with the end of the line before, so that a gap can come first.
    line, text = 1, "\n"
    while chunk := stream.read(max(BUFFER_BYTES, len(text))) + stream.readline(MAX_LINE_BYTES):
        text += decode(chunk, name, line + text.count("\n") - 1)
        at = 1
        for gap in _GAP.finditer(text):
            if gap.end() < len(text):
                yield line, text[at : gap.start() + 1], gap[1]
                line += text.count("\n", at, gap.end())
                at = gap.end()
        text = text[at - 1 :]
        if len(text) > MAX_LINE_BYTES:
            raise too_long(f"{name}:{line}")
    end = text.find("\n", len(text.rstrip())) + 1 or len(text)
    yield line, text[1:end], text[end:]


def _before_rows(block: str, columns: Columns, first: bool) -> int:
    """How many characters of comments, DOCSTART and headings the block begins with."""
    at = 0
    while at < len(block):
        end = block.find("\n", at) + 1 or len(block)
        line = block[at:end]
        comment = line.startswith("#" if columns.numbered else _COMMENT)
        if not (line.startswith(DOCSTART) or (comment and not columns.is_row(line))):
            return end if first and is_header(line) else at
        at = end
    return at


def write_conll(records: Iterable[Record], conversion: Conversion) -> Iterator[bytes]:
    """Also CoNLL-U, which differs only for sentences that have no numbered lines of their own."""
    text = "\n\n"
    for record, tokens, tags in tagged_sentences(records, conversion, CONLL):
        own = record.data.get(CONLL)
        if record.shape and not tokens:
            conversion.left_out("records without tokens")
            continue
        last = text
        if own is not None and (record.shape is None or _serves(own, conversion)):
            text = _own_lines(record, own, tokens, tags, conversion)
        else:
            if own is not None:
                count_kept(CONLL, own, conversion)
            text = _new_lines(record, tokens, tags, conversion)
        # A file's last sentence may lack its blank line, and more may follow it now.
        gap = "" if last.endswith("\n\n") else _missing_gap(last, text)
        yield (gap + text).encode("utf-8", "surrogatepass")


def _serves(own: Any, conversion: Conversion) -> bool:
    if conversion.target == "conllu" and isinstance(own, dict) and type(own.get("columns")) is list:
        return not conversion.separator and own["columns"][1:2] == [2]
    return not conversion.separator


def _missing_gap(last: str, text: str) -> str:
    wanted = 1 if text.startswith(DOCSTART) else 2
    return "\n" * max(0, wanted - last.count("\n", len(last.rstrip())))


@lru_cache(maxsize=16)
def _columns(count: int, token: int, tag: int, *rest: Any) -> Columns:
    return Columns(count, token - 1, tag - 1, *rest)


def _own_lines(
    record: Record, own: Any, tokens: list[str], tags: Sequence[str], conversion: Conversion
) -> str:
    old_tags = None
    try:
        spelling, block = own.get("spelling", "full"), own["lines"]
        columns = _columns(*own["columns"], spelling, own.get("attribute"), "multiword" in own)
        before, after = own.get("before", "") + "", own.get("after", "") + ""
        if record.shape is None:
            return before + block + after
        old_tokens, old_tags = columns.read(block)
    except BadRow, AttributeError, LookupError, TypeError, ValueError:
        pass
    if old_tags is None or old_tokens != tokens or len(old_tags) != len(tags):
        raise InputError(
            f'{record.where}: the lines kept under "{CONLL}" do not match the tokens. Use '
            "`cppt convert --separator tab` to write new token and tag columns."
        )
    if spelling != "full":
        tags = respelled(record, tags, spelling, conversion)
    if old_tags != tags:
        check_cells(record, list(tags), "\t" if "\t" in block else " ", conversion)
        block = columns.retagged(block, old_tags, tags)
    return before + block + after


def _new_lines(
    record: Record, tokens: list[str], tags: Sequence[str], conversion: Conversion
) -> str:
    separator = " " if conversion.separator == "space" else "\t"
    check_cells(record, [*tokens, *tags], separator, conversion)
    pairs = zip(tokens, tags, strict=True)
    if conversion.target != "conllu" or conversion.separator:
        return "\n".join(map(separator.join, pairs)) + "\n\n"
    check_cells(record, list(tags), "|", conversion)
    blank = "\t_" * 7
    lines = (f"{at}\t{token}{blank}\tname={tag}\n" for at, (token, tag) in enumerate(pairs, 1))
    return "".join(lines) + "\n"
