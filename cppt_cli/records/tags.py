"""Tag sequences in BIO, IOB1, BILOU, BIOES or BMES, and the spans that they mark."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cppt_cli.records.problems import BadRecord, shown

OUTSIDE = "O"
TaggedSpan = tuple[int, int, str]
"""First token, exclusive last token, type."""

# The prefixes of a span's only, first, inner and last token.
SCHEMES = {"bio": "BBII", "iob1": "IIII", "bilou": "UBIL", "bioes": "SBIE"}
_SPANS_OBSERVED = 1000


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


class TagStyle:
    """How a stream writes its tags. One record may not show it: it can have no span at all."""

    def __init__(self, names: Sequence[str]) -> None:
        self._votes, self._marks = Counter[str](), {name[:2] for name in names}
        self._settled = False

    def observe(self, tags: Sequence[str], spans: Sequence[TaggedSpan]) -> None:
        if not self._settled:
            self._votes.update(_schemes(tags, spans))
            self._marks.update(tag[:2] for tag in tags)
            self._settled = self._votes.total() >= _SPANS_OBSERVED

    def rewrite(self, tags: Sequence[str], spans: Sequence[TaggedSpan]) -> list[str]:
        """Tags for these spans, in the style of the old ones, which stay where they can."""
        old = find_spans(tags)
        scheme, marks = self._scheme(_schemes(tags, old)), self._marks | {t[:2] for t in tags}
        joint = "_" if any("_" in mark for mark in marks) else "-"
        inner = "M" if f"M{joint}" in marks else "I"
        new, staying = [OUTSIDE] * len(tags), set() if scheme == "iob1" else set(old)
        for span in spans:
            start, end, name = span
            if any(tag != OUTSIDE for tag in new[start:end]):
                raise BadRecord(
                    "tags cannot hold spans that overlap. Use `cppt convert --to spans`."
                )
            prefixes = (tag[0] for tag in _span_tags(end - start, name, scheme))
            fresh = [(inner if prefix == "I" else prefix) + joint + name for prefix in prefixes]
            new[start:end] = tags[start:end] if span in staying else fresh
        keep_apart(new, sorted(span[0] for span in spans))
        return new

    def _scheme(self, own: Counter[str]) -> str:
        # A span that starts with I- may as well be a slip in BIO, so it settles nothing alone.
        telling = Counter({name: count for name, count in own.items() if name != "iob1"})
        if votes := telling or self._votes + own:
            return votes.most_common(1)[0][0]
        named = {mark[0] for mark in self._marks}
        return "bilou" if named & set("LU") else "bioes" if named & set("ES") else "bio"


def _schemes(tags: Sequence[str], spans: Iterable[TaggedSpan]) -> Counter[str]:
    votes = Counter[str]()
    for start, end, _ in spans:
        if (last := tags[end - 1][0]) in "LUES":
            votes["bilou" if last in "LU" else "bioes"] += 1
        elif not _touches_same_type(tags, start):
            votes["bio" if tags[start][0] == "B" else "iob1"] += 1
    return votes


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
