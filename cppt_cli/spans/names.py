"""How the file marks the same name elsewhere. Names are kept as hashes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cppt_cli.records.tokens import Place
from cppt_cli.spans.corpus import Corpus, Ints, Keys, as_array, as_places

UNMARKED, ANY_TYPE = -1, -2
_LONGEST = 6
"""In words. A longer name is seldom repeated, and counts as seen nowhere."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def name_keys(corpus: Corpus, places: Ints) -> Keys:
    lengths = places[:, 1] - places[:, 0]
    keys = lengths.astype(np.uint64)
    for offset in range(_LONGEST):
        keys = keys * _MIXER + corpus.word_keys[places[:, 0] + np.minimum(offset, lengths - 1)]
    return keys * _MIXER


def marks_at(corpus: Corpus, places: Ints) -> Ints:
    """The type given at exactly each place; else `UNMARKED`, or less if a span touches it."""
    marked = np.zeros(len(corpus) + 1, np.int64)
    given = as_array(corpus.spans)
    marked[given[:, 0]] += 1
    marked[given[:, 1]] -= 1
    so_far = np.concatenate([[0], np.cumsum((marked.cumsum()[:-1] > 0) | corpus.fixed)])
    exact = np.array([corpus.spans.get(place, UNMARKED) for place in as_places(places)], np.int64)
    touched = so_far[places[:, 1]] > so_far[places[:, 0]]
    return np.where(touched & (exact == UNMARKED), ANY_TYPE - 1, exact)


@dataclass(frozen=True)
class Names:
    keys: Keys
    """Sorted. Each stands for a name and a mark."""
    counts: Ints

    @classmethod
    def of(cls, corpus: Corpus, names: Iterable[Place]) -> Names:
        """Counts the marks at every occurrence of the words in `names`."""
        wanted = name_keys(corpus, as_array(list(names)))
        words, ends = np.arange(len(corpus)), corpus.per_word(corpus.starts[1:])
        found = [np.zeros(1, np.uint64)]
        for length in range(1, _LONGEST + 1):
            places = np.column_stack([words, words + length])[words + length <= ends]
            keys = name_keys(corpus, places)
            listed = np.isin(keys, wanted)
            keys, marks = keys[listed], marks_at(corpus, places[listed])
            found += [_with(keys, marks), _with(keys[marks >= 0], np.array(ANY_TYPE))]
        return cls(*np.unique(np.concatenate(found), return_counts=True))

    def elsewhere(self, corpus: Corpus, places: Ints, marks: Ints, counted: Ints) -> Ints:
        """How often each place's words have its mark, which is a type or one of the two above.

        `counted` is 1 for the words of sentences that are among the counts themselves.
        """
        wanted = _with(name_keys(corpus, places), marks)
        slots = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        own = marks_at(corpus, places)
        here = ((own == marks) | ((own >= 0) & (marks == ANY_TYPE))) * counted[places[:, 0]]
        return np.maximum(self.counts[slots] * (self.keys[slots] == wanted) - here, 0)


def _with(keys: Keys, marks: Ints) -> Keys:
    return keys + marks.astype(np.uint64)
