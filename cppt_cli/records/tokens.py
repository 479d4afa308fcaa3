"""Between tokens and running text."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from operator import itemgetter

Place = tuple[int, int]
"""A start and an exclusive end."""

# Han, kana and their punctuation. Hangul is left out: Korean is written with spaces.
_CJK_RANGES = (
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af"
)
_CJK = f"[{_CJK_RANGES}]"
_WORD = f"[{_CJK_RANGES}]|[^\\s{_CJK_RANGES}]+"
# Thai, Lao, Tibetan, Burmese and Khmer put no spaces between words either.
_UNSPACED = f"[{_CJK_RANGES}\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"
# Such wide ranges take milliseconds to compile, which a run on ASCII text can spare.
_compiled = cache(re.compile)
_ASCII_WORD, _CLASS_WORD = re.compile(r"[^\W_]+|\S"), re.compile("w[wm]*|[sm]m*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """The text at the same length, but safe to encode, hash and tokenize."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def join_tokens(tokens: Sequence[str], places: Sequence[Place] = ()) -> tuple[str, list[Place]]:
    """The sentence, and the character offsets in it of each run of tokens in `places`."""
    text = " ".join(tokens)
    if text.isascii() or not _compiled(_CJK).search(text):
        if not places:
            return text, []
        before = [0, *accumulate(map(len, tokens))]
        return text, [(before[start] + start, before[end] + end - 1) for start, end in places]
    is_cjk = _compiled(_CJK).match
    pieces = [
        left if is_cjk(left[-1:]) and is_cjk(right) else left + " "
        for left, right in pairwise(tokens)
    ]
    before = [0, *accumulate(map(len, pieces))]
    offsets = [(before[start], before[end - 1] + len(tokens[end - 1])) for start, end in places]
    return "".join(pieces) + tokens[-1], offsets


def token_places(tokens: Sequence[str], text: str) -> list[Place]:
    """Where each token stands in the text that `join_tokens` made of them."""
    if not text.isascii():
        return join_tokens(tokens, [(at, at + 1) for at in range(len(tokens))])[1]
    end = -1
    return [(end + 1, end := end + 1 + len(token)) for token in tokens]


def split_words(text: str) -> list[str]:
    """Split at white space and round each CJK character."""
    return text.split() if text.isascii() else _compiled(_WORD).findall(text)


def word_places(text: str) -> list[Place]:
    """Runs of letters and digits; any other sign alone, as is a character of unspaced scripts."""
    if text.isascii():
        return [match.span() for match in _ASCII_WORD.finditer(text)]
    return [match.span() for match in _CLASS_WORD.finditer("".join(map(_word_class, text)))]


@lru_cache(maxsize=16_384)
def _word_class(character: str) -> str:
    """A space, a mark that leans on the character before it, part of a word, or a sign."""
    if character.isspace():
        return " "
    if unicodedata.category(character)[0] == "M" or character in "\u00ad\u200c\u200d":
        return "m"
    return "w" if character.isalnum() and not _compiled(_UNSPACED).match(character) else "s"


def touched(words: Sequence[Place], place: Place) -> Place:
    """The first word that `place` touches, and the one after the last."""
    return (
        bisect_right(words, place[0], key=itemgetter(1)),
        bisect_left(words, place[1], key=itemgetter(0)),
    )


def without_spaces(text: str) -> str:
    """What two tokenizations of a text have in common."""
    return "".join(text.split())


def mover(old: str, new: str) -> Callable[[Place], Place]:
    """Carries places over between two texts that differ only in white space."""
    before, after = ([at for at, c in enumerate(text) if not c.isspace()] for text in (old, new))

    def move(place: Place) -> Place:
        first, past = (bisect_left(before, edge) for edge in place)
        return (after[first], after[past - 1] + 1) if first < past else (0, 0)

    return move


def occurrences(name: str, text: str) -> list[Place]:
    """Where `name` stands as whole words; failing that, anywhere. Its spacing may differ."""
    pattern = r"\s*".join(map(re.escape, name.split()))
    found = [match.span() for match in re.finditer(pattern, text)] if pattern else []
    return [at for at in found if not any(inside_word(text, edge) for edge in at)] or found


def inside_word(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1] if at else ""
    return (
        len(pair) == 2 and pair.isalnum() and (pair.isascii() or not _compiled(_CJK).search(pair))
    )
