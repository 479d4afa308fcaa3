"""A vector for each word: the mean of its tokens', reduced to its principal components."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import shake_256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cppt_cli.records.sentence import Sentence
from cppt_cli.scoring.windows import Window
from cppt_cli.spans import constants
from cppt_cli.spans.corpus import Floats, Ints, Keys, as_array, text_keys


def word_vectors(
    sentences: Sequence[Sentence],
    windows: Sequence[Window],
    states: Iterable[tuple[int, Floats]],
    width: int,
) -> Iterator[tuple[int, Floats]]:
    """A sentence's index and its vectors [words, width], as soon as `states` has had its windows.

    A word that has no token gets zeros.
    """
    waiting = Counter(window.text for window in windows)
    unfinished: dict[int, tuple[Ints, Floats]] = {}

    def blank(sentence: Sentence) -> tuple[Ints, Floats]:
        return as_array(sentence.words), np.zeros((len(sentence.words), width), np.float32)

    yield from ((at, blank(one)[1]) for at, one in enumerate(sentences) if at not in waiting)
    for index, tokens in states:
        at = windows[index].text
        places, vectors = unfinished[at] = unfinished.get(at) or blank(sentences[at])
        words, ranges = tokens_of_words(windows[index], places)
        vectors[words] = tokens[ranges[:, 0]]
        for word, (first, past) in zip(words.tolist(), ranges.tolist(), strict=True):
            if past - first > 1:
                vectors[word] = tokens[first:past].sum(0, np.float64) / (past - first)
        waiting[at] -= 1
        if not waiting[at]:
            yield at, unfinished.pop(at)[1]


def tokens_of_words(window: Window, places: Ints) -> tuple[Ints, Ints]:
    """Which of a text's words the window reads, and the first and past token of each."""
    first, past = places[:, 0].searchsorted(window.own)
    heads = np.searchsorted(window.ends, places[first:past, 0], "right")
    tails = np.searchsorted(window.starts, places[first:past, 1])
    [read] = (heads < tails).nonzero()
    return first + read, np.array([heads, tails]).T[read] + window.first


class Projection(NamedTuple):
    mean: Floats
    components: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Projection:
        """Afterwards the components have a mean variance of 1."""
        mean, spread = vectors.mean(0), vectors.std(0) + 1e-6
        standard = (vectors - mean) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(vectors))
        scale = np.sqrt(variances[-constants.WIDTH :].mean()) + 1e-6
        return cls(mean, axes[:, ::-1][:, : constants.WIDTH] / spread[:, None] / scale)

    def __call__(self, vectors: Floats) -> Floats:
        return ((vectors - self.mean) @ self.components).astype(np.float16)


@dataclass(frozen=True)
class Store:
    """The word vectors of a fit's sentences, so that a later run need not read them again.

    Vectors can be turned back into text. So each sentence's are encrypted with a key that is made
    from the sentence, and only someone who has it already can use them.
    """

    keys: Keys
    """Sorted."""
    starts: Ints
    rows: NDArray[np.uint16]

    @classmethod
    def of(cls, sentences: Sequence[Sentence], vectors: Sequence[Floats]) -> Store:
        keys, firsts = np.unique(text_keys(sentences), return_index=True)
        rows = [_ciphered(vectors[at].view(np.uint16), sentences[at]) for at in firsts.tolist()]
        return cls(keys, np.cumsum([0, *map(len, rows)]), np.vstack(rows))

    def get(self, sentences: Sequence[Sentence]) -> list[Floats | None]:
        wanted = text_keys(sentences)
        slots = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        return [
            _ciphered(self.rows[self.starts[at] : self.starts[at + 1]], sentence).view(np.float16)
            if known
            else None
            for sentence, at, known in zip(
                sentences, slots, self.keys[slots] == wanted, strict=True
            )
        ]


def _ciphered(rows: NDArray[np.uint16], sentence: Sentence) -> NDArray[np.uint16]:
    stream = shake_256(f"word vectors {sentence.text}{sentence.words}".encode()).digest(rows.nbytes)
    return rows ^ np.frombuffer(stream, np.uint16).reshape(rows.shape)
