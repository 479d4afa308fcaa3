"""CoNLL columns. A record keeps its own lines, so writing it back changes only the tags."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from io import BufferedReader
from itertools import chain, groupby, islice
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.records.convert.conll_blocks import DOCSTART, Columns, cells_of, lines_in
from cppt_cli.records.convert.job import Job
from cppt_cli.records.convert.reshape import tagged_sentences
from cppt_cli.records.convert.sentence import CONLL_KEY
from cppt_cli.records.limits import MAX_CONLL_LINES
from cppt_cli.records.problems import shown
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.source import decode, lines_of

_SAMPLE_BLOCKS = 100
_COMMENT = ("# ", "#\t", "#\n", "#\r")


def read_conll(stream: BufferedReader, name: str, job: Job) -> Iterator[tuple[int, Json]]:
    blocks = _blocks(stream, name)
    sample = list(islice(blocks, _SAMPLE_BLOCKS))
    columns = _find_columns([block for _, block in sample], name, job)
    layout = [columns.count, columns.token + 1, columns.tag + 1]
    held: tuple[int, Json] | None = None
    between = ""
    for line, block in chain(sample, blocks):
        if block[0] in "#-" or block.isspace():
            skipped = _before_rows(block, columns)
            between, block = between + block[:skipped], block[skipped:]
            if not block:
                continue
            line += between.count("\n", len(between) - skipped)
        own = {"lines": block, "columns": layout}
        if held:
            # Blank lines close the sentence before; comments and DOCSTART open this one.
            blank = between.rfind("\n", 0, len(between) - len(between.lstrip())) + 1
            held[1][CONLL_KEY]["after"], between = between[:blank], between[blank:]
            yield held
        if between:
            own["before"], between = between, ""
        tokens, tags = columns.read(block, name, line)
        held = line, {"tokens": tokens, "ner_tags": tags, CONLL_KEY: own}
    if held:
        held[1][CONLL_KEY]["after"] = between
        yield held


def _blocks(stream: BufferedReader, name: str) -> Iterator[tuple[int, str]]:
    """Runs of blank lines and of other lines in turn, each with its first line's number."""
    number = 1
    for _, run in groupby(lines_of(stream), bytes.isspace):
        lines = list(islice(run, MAX_CONLL_LINES + 1))
        if len(lines) > MAX_CONLL_LINES:
            raise InputError(
                f"{name}:{number}: a sentence of over {MAX_CONLL_LINES:,} lines. End each "
                "sentence with a blank line."
            )
        yield number, decode(b"".join(lines), name, number)
        number += len(lines)


def _before_rows(block: str, columns: Columns) -> int:
    """How many characters of blank lines, comments and DOCSTART the block begins with."""
    if block.isspace():
        return len(block)
    at = 0
    while block.startswith((DOCSTART, *_COMMENT), at):
        end = block.find("\n", at) + 1 or len(block)
        if block[at] == "#" and columns.is_row(block[at:end]):
            break
        at = end
    return at


def _find_columns(blocks: list[str], name: str, job: Job) -> Columns:
    """The tag is last. The token is first, unless the first column counts the tokens."""
    sentences = [
        [[cell[0] for cell in cells_of(line)] for line in lines_in(block)[:200]]
        for block in blocks
        if not block.isspace()
    ]
    rows = [row for rows in sentences for row in rows if row and row[0] != DOCSTART]
    widths = Counter(len(row) for row in rows if not row[0].startswith("#"))
    count = max((widths or Counter(map(len, rows)) or Counter([2])).most_common(1)[0][0], 2)
    firsts = [
        [row[0] for row in rows if row and not row[0].startswith(("#", DOCSTART))]
        for rows in sentences
    ]
    indexed = count > 2 and any(firsts) and all(map(_counts_up, firsts))
    token, tag = job.token_column or (2 if indexed else 1), job.tag_column or count
    if max(token, tag) > count or token == tag:
        raise InputError(
            f"{name}: the file has {count} columns, so tokens in column {token} and tags in "
            f"column {tag} cannot be. Check --token-column and --tag-column."
        )
    return Columns(count, token - 1, tag - 1)


def _counts_up(cells: list[str]) -> bool:
    first = 0 if cells[:1] == ["0"] else 1
    return cells == [str(number) for number in range(first, first + len(cells))]


def write_conll(records: Iterable[Record], job: Job) -> Iterator[bytes]:
    gap = ""
    for record, tokens, tags in tagged_sentences(records, job):
        if not tokens:
            job.remarks["Left out: records without tokens"] += 1
            continue
        own = record.data.get(CONLL_KEY)
        if own is None or job.separator:
            text = _new_lines(record, tokens, tags, job)
        else:
            text = _own_lines(record, own, tokens, tags)
        yield (gap + text).encode("utf-8", "surrogatepass")
        # A file's last sentence may lack its blank line, and more may follow it now.
        gap = "" if text.endswith("\n\n") else _missing_gap(text)


def _missing_gap(text: str) -> str:
    return "\n" * max(0, 2 - text.count("\n", len(text.rstrip())))


@lru_cache(maxsize=16)
def _columns(count: int, token: int, tag: int) -> Columns:
    return Columns(count, token - 1, tag - 1)


def _own_lines(record: Record, own: Any, tokens: list[str], tags: Sequence[str]) -> str:
    try:
        columns, block = _columns(*own["columns"]), own["lines"]
        old_tokens, old_tags = columns.read(block, record.file, record.line)
        if old_tokens == tokens:
            block = block if old_tags == tags else columns.retagged(block, old_tags, tags)
            return own.get("before", "") + block + own.get("after", "")
    except (InputError, AttributeError, LookupError, TypeError, ValueError):
        pass
    raise InputError(
        f'{record.where}: the lines kept under "{CONLL_KEY}" do not match the tokens. Give '
        "--separator tab to write new token and tag columns."
    )


def _new_lines(record: Record, tokens: list[str], tags: Sequence[str], job: Job) -> str:
    separator = " " if job.separator == "space" else "\t"
    check_cells(record, [*tokens, *tags], separator, job)
    return "\n".join(map(separator.join, zip(tokens, tags, strict=True))) + "\n\n"


def check_cells(record: Record, cells: list[str], separator: str, job: Job) -> None:
    """Refuse a token or tag that would read back as none, or as several."""
    breaks = separator + "\t\r\n"
    joined = "".join(cells)
    if all(cells) and " " not in joined and joined.isprintable():
        return
    for cell in cells:
        if not cell.strip(" ") or any(character in cell for character in breaks):
            what = f"{shown(cell)}, which is empty or has white space in it"
            raise job.cannot_hold(record, what, "Mend it, or use --to tags.")
