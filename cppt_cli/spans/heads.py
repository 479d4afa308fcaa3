"""Small taggers on frozen word vectors: one hidden layer, trained in a second or two.

They are NumPy, so that an ONNX folder can learn from checked sentences without torch.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cppt_cli.cores import usable_cores
from cppt_cli.monitor import Monitor
from cppt_cli.spans import constants
from cppt_cli.spans.beliefs import normalised
from cppt_cli.spans.constants import Training
from cppt_cli.spans.corpus import POSITIONS, Corpus, Floats, Ints

_ROWS_AT_ONCE = 4096
_DROPOUT_PATTERNS = 1024
_UNHEARD_OF = -8
_WARMUP_STEPS, _MOMENTUM, _SCALE_MEMORY = 20, 0.9, 0.99


class Inputs:
    """Each word's vector, with the main components of its two neighbours'."""

    def __init__(self, vectors: Floats, starts: Ints) -> None:
        self.vectors = vectors
        words = np.arange(len(vectors))
        self._previous = np.where(np.isin(words, starts), -1, words - 1)
        self._next = np.where(np.isin(words + 1, starts), -1, words + 1)
        near = vectors[:, : constants.NEIGHBOUR_WIDTH].astype(np.float32)
        self._near = _with_zeros(near * constants.NEIGHBOUR_WEIGHT)
        self.width = vectors.shape[1] + 2 * near.shape[1]

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, words: Ints) -> Floats:
        around = self._near[self._previous[words]], self._near[self._next[words]]
        return np.hstack([self.vectors[words], *around], dtype=np.float32)

    def around(self, rows: Floats) -> tuple[Floats, Floats]:
        """The row of the word before each, and of the one after. Zeros at a sentence's ends."""
        padded = _with_zeros(rows)
        return padded[self._previous], padded[self._next]


def _with_zeros(rows: Floats) -> Floats:
    return np.pad(rows, [(0, 1), (0, 0)])


class Head(NamedTuple):
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        """Logits [words, POSITIONS + types]."""
        return (
            np.maximum(inputs @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        )


@dataclass(frozen=True)
class Ensemble:
    heads: Sequence[Head]

    def scores(self, inputs: Inputs, folds: Ints | None = None) -> Floats:
        """Log chances, from the head that `folds` names for each word. -1, or None, means all."""
        folds = np.full(len(inputs), -1) if folds is None else folds
        total = np.zeros((len(inputs), len(self.heads[0].output_bias)))
        for start in range(0, len(inputs), _ROWS_AT_ONCE):
            words = np.arange(start, min(start + _ROWS_AT_ONCE, len(inputs)))
            # In single precision a word's scores would depend on the size of its batch.
            rows = inputs[words].astype(np.float64)
            for number, head in enumerate(self.heads):
                own = np.isin(folds[words], (number, -1))
                total[words[own]] += head(rows if own.all() else rows[own])
        return normalised(total / np.where(folds < 0, len(self.heads), 1)[:, None])

    def widened(self, types: int) -> Ensemble:
        """With that many further types, of which it believes nothing."""
        return Ensemble(
            [
                head._replace(
                    output=np.pad(head.output, [(0, 0), (0, types)]),
                    output_bias=np.pad(head.output_bias, (0, types), constant_values=_UNHEARD_OF),
                )
                for head in self.heads
            ]
        )


def word_weights(corpus: Corpus) -> Floats:
    """A word that is repeated says less each time."""
    _, words, counts = np.unique(corpus.folded_keys, return_inverse=True, return_counts=True)
    return counts[words] ** -0.5


def train_each(
    inputs: Inputs, plans: Sequence[tuple[Floats, Floats, Training]], seed: int, monitor: Monitor
) -> list[Head]:
    """A plan is the tags, the weights and the manner that `_train` takes."""

    def train(number: int) -> Head:
        return _train(inputs, *plans[number], (seed, number))

    heads = []
    # Products this small are slower on several threads, and would vary with their number.
    with (
        monitor.progress("Training", len(plans)) as advance,
        threadpool_limits(1, "blas"),
        ThreadPoolExecutor(usable_cores()) as pool,
    ):
        for head in pool.map(train, range(len(plans))):
            heads.append(head)
            advance(1)
    return heads


def _train(
    inputs: Inputs, tags: Floats, weights: Floats, how: Training, seed: Sequence[int]
) -> Head:
    """`tags` are probabilities; a word's types sum to its chance of being in a span.

    Words are drawn in proportion to `weights`. The optimiser is AdamW with one scale a tensor.
    """
    random, size = np.random.default_rng(seed), constants.BATCH_WORDS
    steps, columns = how.steps_for(len(inputs)), tags.shape[1]
    first = random.standard_normal((inputs.width, constants.HIDDEN)) / 2 / inputs.width**0.5
    rest = np.zeros(constants.HIDDEN), np.zeros((constants.HIDDEN, columns)), np.zeros(columns)
    head = Head(*(part.astype(np.float32) for part in (first, *rest)))
    momenta, scales = [np.zeros_like(part) for part in head], [0.0] * len(head)
    kept = random.random((_DROPOUT_PATTERNS + size, inputs.width)) > how.dropout
    patterns = (kept / (1 - how.dropout)).astype(np.float32)
    weights = weights + np.finfo(float).tiny
    batches = random.choice(len(inputs), (steps, size), p=weights / weights.sum())
    for step, words in enumerate(batches, 1):
        rows = inputs[words] * patterns[random.integers(_DROPOUT_PATTERNS) :][:size]
        # At first every label looks unlikely, and a robust loss would learn from none.
        gradients = _gradients(head, rows, tags[words], how.robustness * (step > steps / 4))
        rate = constants.LEARNING_RATE * min(step / _WARMUP_STEPS, 1 - step / (steps + 1))
        for at, (part, momentum, gradient) in enumerate(zip(head, momenta, gradients, strict=True)):
            momentum += (1 - _MOMENTUM) * (gradient - momentum)
            square = float(np.vdot(gradient, gradient)) / gradient.size
            scales[at] += (1 - _SCALE_MEMORY) * (square - scales[at])
            part *= 1 - rate * how.weight_decay
            part -= momentum * (rate / (scales[at] / (1 - _SCALE_MEMORY**step) + 1e-16) ** 0.5)
    return head


def _gradients(head: Head, rows: Floats, tags: Floats, robustness: float) -> Head:
    """Of the generalised cross-entropy (Zhang and Sabuncu 2018), whose q is `robustness`."""
    hidden = np.maximum(rows @ head.hidden + head.hidden_bias, 0)
    errors = np.exp(normalised(hidden @ head.output + head.output_bias))
    for columns in (slice(POSITIONS), slice(POSITIONS, None)):
        chances, wanted = errors[:, columns], tags[:, columns]
        heed = (chances * wanted).sum(1, keepdims=True) ** robustness / len(rows)
        errors[:, columns] = (chances * wanted.sum(1, keepdims=True) - wanted) * heed
    back = (errors @ head.output.T) * (hidden > 0)
    return Head(rows.T @ back, back.sum(0), hidden.T @ errors, errors.sum(0))
