"""Many sentences as one run of words. In this package, a place counts those words."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import accumulate
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from cppt_cli.records.documents import Span
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.tokens import Place

Floats = NDArray[np.floating]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
POSITIONS = 5
"""A row of tags has a column for each position in a span, and then one for each type."""


@dataclass(frozen=True)
class Corpus:
    sentences: Sequence[Sentence]
    types: Sequence[str]
    starts: Ints
    """The first word of each sentence, and then the number of words."""
    word_keys: Keys
    folded_keys: Ints
    """The same for every case of a word."""
    spans: dict[Place, int]
    """The type of each given span. Of spans that overlap, only the outermost is here."""
    originals: dict[Place, Span]
    """Those spans, as their sentences have them."""
    fixed: Flags
    """The words of spans that overlap or have an unknown type. No edit touches them."""

    @classmethod
    def of(cls, sentences: Sequence[Sentence], types: Sequence[str]) -> Corpus:
        starts = [0, *accumulate(len(sentence.words) for sentence in sentences)]
        words = [s.text[start:end] for s in sentences for start, end in s.words]
        numbers = {name: number for number, name in enumerate(types)}
        spans, originals, fixed = {}, {}, np.zeros(len(words), bool)
        for offset, sentence in zip(starts, sentences, strict=False):
            outer, reach = (0, 0), 0
            ranges = [(sentence.word_range(span[:2]), span) for span in sentence.spans]
            for (first, past), span in sorted(ranges, key=lambda pair: (pair[0][0], -pair[0][1])):
                first, past = first + offset, past + offset
                if first < reach:
                    fixed[slice(*outer)] = fixed[first:past] = True
                    outer = (0, 0)
                elif span.type not in numbers:
                    outer = first, past
                    fixed[first:past] = True
                elif first < past:
                    outer = first, past
                    spans[outer], originals[outer] = numbers[span.type], span
                reach = max(reach, past)
        keys = {word: _key(word) for word in set(words)}
        folded = {word: crc32(word.casefold().encode()) for word in keys}
        return cls(
            sentences,
            types,
            np.array(starts),
            np.array([keys[word] for word in words], np.uint64),
            np.array([folded[word] for word in words], np.int64),
            spans,
            originals,
            fixed,
        )

    def __len__(self) -> int:
        return len(self.word_keys)

    def per_word(self, values: Sequence[float] | NDArray[np.generic]) -> NDArray:
        """From one value for each sentence."""
        return np.repeat(values, np.diff(self.starts))

    def sentence_at(self, words: Ints) -> Ints:
        return np.searchsorted(self.starts, words, "right") - 1

    def tags(self) -> Floats:
        """[words, POSITIONS + types]: the given spans, as probabilities of 0 and 1."""
        tags = np.zeros((len(self), POSITIONS + len(self.types)), np.float32)
        positions = np.full(len(self), OUTSIDE)
        for (first, past), number in self.spans.items():
            positions[first:past] = INSIDE
            positions[first], positions[past - 1] = BEGIN, END if past - first > 1 else SINGLE
            tags[first:past, POSITIONS + number] = 1
        tags[np.arange(len(self)), positions] = 1
        return tags


def as_array(places: Sequence[Place] | dict[Place, int]) -> Ints:
    return np.array(list(places), np.int64).reshape(-1, 2)


def as_places(places: Ints) -> list[Place]:
    return [(first, past) for first, past in places.tolist()]


def means(values: Floats | Flags, places: Ints) -> Floats:
    """[places, columns]: the mean of the rows in each place."""
    lengths = places[:, 1] - places[:, 0]
    if not len(places):
        return np.zeros((0, values.shape[1]))
    firsts = np.cumsum(lengths) - lengths
    rows = np.arange(lengths.sum()) + np.repeat(places[:, 0] - firsts, lengths)
    return np.add.reduceat(values[rows], firsts, dtype=np.float64) / lengths[:, None]


def text_keys(sentences: Sequence[Sentence]) -> Keys:
    """Each identifies a text and its words."""
    return np.array([_key(f"{s.text}{s.words}") for s in sentences], np.uint64)


def labelling_keys(sentences: Sequence[Sentence]) -> Keys:
    """Each identifies a text and its spans."""
    return np.array([_key(f"{s.text}{[*map(tuple, s.spans)]}") for s in sentences], np.uint64)


def _key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
