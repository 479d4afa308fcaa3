"""Tell a file's format from how it begins."""

import io
import re

from cppt_cli.records.tags import is_tag

_JSONL = re.compile(r"\{[ \t]*[^\s]")
_JSON = re.compile(r'\[\s*([\[{\]]|"[^\n]*\{|$)|\{[ \t]*\r?\n')
_HEADER = re.compile(
    r'(^|[,;\t])[ "]*(y_str|labels?|types?)[ "]*([,;\t]|\r?$)', re.IGNORECASE | re.MULTILINE
)
_GIDS = re.compile(r"/m/\w+\t/m/\w+\t|([^\t\n]+\t){5}[^\n]*###END###")
# Relation sets that are one object a line, but not records.
_RELATIONS = re.compile(
    r'\{(?![^\n]*"(triples|spans|mentions|ner_tags|y_str)")[^\n]*'
    r'"(triple_list|relationMentions|sentText)"\s*:'
)


def guess_format(stream: io.BufferedReader) -> str | None:
    """One of jsonl, json, relations, gids, conll and csv; None if it looks like none of them."""
    head = stream.peek(1)[:8192].decode(errors="replace").lstrip()
    rows = [cells for line in head.splitlines()[:40] if (cells := line.split())]
    tagged = sum(len(cells) > 1 and any(map(is_tag, cells[1:][-3:])) for cells in rows)
    if _RELATIONS.match(head):
        return "relations"
    if head.startswith('{"'):
        return "jsonl"
    if _JSON.match(head):
        return "json"
    if _GIDS.match(head):
        return "gids"
    if head.startswith("-DOCSTART-") or 2 * tagged > len(rows):
        return "conll"
    if not head or _JSONL.match(head) or "\n{" in head:
        return "jsonl"
    return "csv" if _HEADER.search(head) else None
