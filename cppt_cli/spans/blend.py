"""A word's right tags, from its given tags, the heads' beliefs and its vector.

It is a softmax regression on the checked words. Each expert has one weight for all the tags, so a
few sentences suffice to learn whom to trust; further weights learn what the experts get wrong.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cppt_cli.spans import constants
from cppt_cli.spans.beliefs import log_softmax, normalised
from cppt_cli.spans.corpus import POSITIONS, Flags, Floats, Ints, means
from cppt_cli.spans.unaided import Reading

_LEAST_LOG_CHANCE, _LOG_SCALE = -8, 4
_BIAS_SPREAD = 3
_WORDS_AT_ONCE = 8192


class Cues:
    """What a blend sees of some words: experts [experts, words, tags], and [words, cues]."""

    def __init__(self, reading: Reading, self_trained: Floats | None = None) -> None:
        corpus, self._inputs = reading.corpus, reading.inputs
        self._given, self._robust = corpus.tags(), np.exp(reading.robust.scores)
        scores = [reading.robust.scores, reading.held_out.scores]
        scores += [] if self_trained is None else [self_trained]
        beliefs = [np.maximum(own, _LEAST_LOG_CHANCE) / _LOG_SCALE for own in scores]
        self._experts = np.stack([self._given, *beliefs], dtype=np.float32)
        self._spread = (
            constants.POSITION_VECTORS if self_trained is None else constants.FINAL_VECTORS
        )
        self.trust = constants.FIRST_TRUST if self_trained is None else constants.FINAL_TRUST
        self._around = np.hstack(self._inputs.around(self._given[:, :POSITIONS])) / 2

    def __len__(self) -> int:
        return len(self._given)

    def of_positions(self, words: Ints) -> tuple[Floats, Floats]:
        own = self._given[words], self._around[words], self._robust[words, :POSITIONS]
        return self._experts[:, words, :POSITIONS], _joined(
            self._inputs[words] * self._spread, *own
        )

    def of_types(self, words: Ints) -> tuple[Floats, Floats]:
        vectors = self._inputs.vectors[words].astype(np.float32) * constants.TYPE_VECTORS
        own = self._given[words, POSITIONS:], self._robust[words, POSITIONS:]
        return self._experts[:, words, POSITIONS:], _joined(vectors, *own)


class Blend(NamedTuple):
    position_trust: Floats
    position_weights: Floats
    type_trust: Floats
    type_weights: Floats

    @classmethod
    def fit(cls, cues: Cues, right: Floats, spans: Ints, checked: Flags) -> Blend:
        """On the `checked` words. `right` has their tags, and `spans` their right spans' places."""
        words, spans = np.flatnonzero(checked), spans[checked[spans[:, 0]]]
        among_words = np.searchsorted(words, spans)
        experts, others = cues.of_types(words)
        pooled = np.stack([means(expert, among_words) for expert in experts])
        return cls(
            *_regression(*cues.of_positions(words), right[words, :POSITIONS], cues.trust),
            *_regression(
                pooled, means(others, among_words), right[spans[:, 0], POSITIONS:], cues.trust
            ),
        )

    def scores(self, cues: Cues, words: Ints) -> Floats:
        """Log chances [words, POSITIONS + types]."""
        found = []
        for some in np.array_split(words, len(words) // _WORDS_AT_ONCE + 1):
            positions = _logits(
                *cues.of_positions(some), self.position_trust, self.position_weights
            )
            types = _logits(*cues.of_types(some), self.type_trust, self.type_weights)
            found.append(normalised(np.hstack([positions, types])))
        return np.vstack(found)


def _joined(*columns: Floats) -> Floats:
    return np.hstack([*columns, np.full((len(columns[0]), 1), _BIAS_SPREAD)], dtype=np.float32)


def _logits(experts: Floats, others: Floats, trust: Floats, weights: Floats) -> Floats:
    return np.tensordot(trust, experts, 1) + others @ weights


def _regression(
    experts: Floats, others: Floats, right: Floats, trust: Sequence[float]
) -> tuple[Floats, Floats]:
    """The likeliest weights under a standard normal prior, centred on `trust` and zeros."""
    from scipy.optimize import minimize

    count, shape = len(experts), (others.shape[1], right.shape[1])
    prior = np.concatenate([trust, np.zeros(np.prod(shape))])
    experts, others = experts.astype(np.float32), others.astype(np.float32)

    def loss(flat: Floats) -> tuple[float, Floats]:
        narrow = flat.astype(np.float32)
        logs = log_softmax(_logits(experts, others, narrow[:count], narrow[count:].reshape(shape)))
        errors, shift = np.exp(logs) - right, flat - prior
        slopes = np.concatenate([np.tensordot(experts, errors, 2), (others.T @ errors).ravel()])
        return float(shift @ shift / 2 - (logs * right).sum(dtype=float)), slopes + shift

    best = minimize(loss, prior, jac=True, method="L-BFGS-B", options={"maxiter": 80, "ftol": 1e-5})
    return best.x[:count], best.x[count:].reshape(shape)
