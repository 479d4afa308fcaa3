"""Tag sequences in BIO, IOB1, BILOU, BIOES or BMES, and the spans that they mark."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from cppt_cli.records.problems import BadRecord, shown

OUTSIDE = "O"
TaggedSpan = tuple[int, int, str]
"""First token, exclusive last token, type."""

# The prefixes of a span's only, first, inner and last token.
SCHEMES = {"bio": "BBII", "iob1": "IIII", "bilou": "UBIL", "bioes": "SBIE"}


def is_tag(tag: object) -> bool:
    return tag == OUTSIDE or (
        isinstance(tag, str) and len(tag) > 2 and tag[0] in "BIMLEUS" and tag[1] in "-_"
    )


def not_a_tag(tag: object) -> str:
    return f"{shown(tag)} is not a tag. Write O, or a prefix and a type as in B-PER and I-PER."


@lru_cache(maxsize=4096)
def _parts(tag: str) -> tuple[str, bool, bool]:
    """The type, whether the tag can go on with a span, and whether the next one can."""
    if not is_tag(tag):
        raise BadRecord(not_a_tag(tag))
    return tag[2:], tag[0] in "IMLE", tag[0] in "BIM"


def find_spans(tags: Sequence[str]) -> list[TaggedSpan]:
    """As in conlleval, an I- tag that goes on with nothing starts a span."""
    spans: list[TaggedSpan] = []
    start, open_at, open_type = 0, -1, ""
    for index, tag in enumerate(tags):
        if tag == OUTSIDE:
            continue
        name, continues, stays_open = _parts(tag)
        if continues and index == open_at and name == open_type:
            spans[-1] = (start, index + 1, name)
        else:
            start, open_type = index, name
            spans.append((index, index + 1, name))
        open_at = index + 1 if stays_open else -1
    return spans


@lru_cache(maxsize=4096)
def _span_tags(length: int, name: str, scheme: str) -> tuple[str, ...]:
    only, first, inner, last = (f"{prefix}-{name}" for prefix in SCHEMES[scheme])
    return (only,) if length == 1 else (first, *[inner] * (length - 2), last)


def write_tags(length: int, spans: Sequence[TaggedSpan], scheme: str) -> list[str]:
    tags = [OUTSIDE] * length
    for start, end, name in spans:
        tags[start:end] = _span_tags(end - start, name, scheme)
    if scheme == "iob1":
        keep_apart(tags, (span[0] for span in spans))
    return tags


def retype(tags: Sequence[str], types: Sequence[str | None]) -> list[str]:
    """Give each span a type, or none. Prefixes change only where the scheme demands it."""
    spans = find_spans(tags)
    starts = [span[0] for span in spans]
    iob1 = all(tags[at][0] == ("B" if _touches_same_type(tags, at) else "I") for at in starts)
    new = list(tags)
    for (start, end, _), name in zip(spans, types, strict=True):
        new[start:end] = [tag[:2] + name if name else OUTSIDE for tag in tags[start:end]]
        if iob1 and name:
            new[start] = "I" + new[start][1:]
    keep_apart(new, starts)
    return new


def keep_apart(tags: list[str], starts: Iterable[int]) -> None:
    """Open with B- each span that would otherwise merge with the one before it."""
    for start in starts:
        if tags[start][0] in "IMLE" and _touches_same_type(tags, start):
            prefix = {"L": "U", "E": "S"}.get(tags[start][0], "B")
            tags[start] = prefix + tags[start][1:]


def _touches_same_type(tags: Sequence[str], at: int) -> bool:
    return at > 0 and tags[at - 1][0] in "BIM" and tags[at - 1][2:] == tags[at][2:]
