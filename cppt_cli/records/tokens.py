"""Between tokens and running text."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

Place = tuple[int, int]
"""A start and an exclusive end."""

# Han, kana and their punctuation. Hangul is left out: Korean is written with spaces.
_CJK_RANGES = (
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af"
)
_CJK = re.compile(f"[{_CJK_RANGES}]")
_WORD = re.compile(f"[{_CJK_RANGES}]|[^\\s{_CJK_RANGES}]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """The text at the same length, but safe to encode, hash and tokenize."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def join_tokens(tokens: Sequence[str], places: Sequence[Place] = ()) -> tuple[str, list[Place]]:
    """The sentence, and the character offsets in it of each run of tokens in `places`."""
    text = " ".join(tokens)
    if text.isascii() or not _CJK.search(text):
        if not places:
            return text, []
        before = [0, *accumulate(map(len, tokens))]
        return text, [(before[start] + start, before[end] + end - 1) for start, end in places]
    pieces = [
        left if _CJK.match(left[-1:]) and _CJK.match(right) else left + " "
        for left, right in pairwise(tokens)
    ]
    before = [0, *accumulate(map(len, pieces))]
    offsets = [(before[start], before[end - 1] + len(tokens[end - 1])) for start, end in places]
    return "".join(pieces) + tokens[-1], offsets


def split_words(text: str) -> list[str]:
    """Split at white space and round each CJK character."""
    return text.split() if text.isascii() else _WORD.findall(text)
