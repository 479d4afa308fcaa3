"""Fit a belief and a `SetChannel` together, by expectation-maximisation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, log_softmax

from cppt_cli.judge.arrays import Array, softmax
from cppt_cli.judge.calibration import likeliest_weights
from cppt_cli.judge.channel import SetChannel, set_key
from cppt_cli.judge.classes import KEPT, KINDS, REPLACED, Classes, Mistakes
from cppt_cli.judge.constants import FIRST_RATE, MOST_CONFUSION, PRIOR_MENTIONS
from cppt_cli.judge.cross_fit import CrossFit, log_chances
from cppt_cli.judge.evidence import GivenLabels

_MOST_ROUNDS, _STEPS_A_ROUND = 12, 8
_SETTLED = 1e-3
"""The mean change of a posterior at which a fit has converged."""
_MOST_CELLS = 1_000_000
"""Of those that the few weights are fitted on."""
_MOST_CONFUSED_TYPES, _MOST_CONFUSED_SETS = 100, 20
"""Classes, for each pair of which a rate is kept. More would have too few mentions each."""


class SetFit(NamedTuple):
    channel: SetChannel
    belief: Array
    """[mentions, classes]"""
    posterior: Array
    """[mentions, classes]. What a row lacks to 1 is the chance of a right set that is no class."""
    cue_weights: Array
    bias: Array


def fit_sets(
    classes: Classes, evidence: GivenLabels, cross_fit: CrossFit, hints: Array
) -> tuple[SetFit, SetFit]:
    """The estimate from the file's own labels, and one that also takes the hints' word.

    Only exclusive types have confusions of their own for a hint to expose. Among sets, a hint
    that outweighs the labels mostly imposes its own conventions, so there the two are the same.
    """
    mistakes, by_class = classes.mistakes(evidence.given), hints @ classes.leaf_shares.T
    labels = _Labels(classes, mistakes, evidence.weights, cross_fit, by_class)
    own = labels.converged(labels.start())
    own = own._replace(channel=replace(own.channel, backed=labels.backed(own, evidence)))
    if not classes.hierarchy.single:
        return own, own
    return own, labels.converged(own, labels.hint_weight(own))


@dataclass(frozen=True)
class _Labels:
    classes: Classes
    mistakes: Mistakes
    weights: Array
    cross_fit: CrossFit
    hints: Array
    """[mentions, classes]"""

    def start(self) -> SetFit:
        """The given labels, and rates that are too high for most files.

        Where classes are far apart, a vague belief explains the labels as well as noise does.
        The fit then stays near its start, which should be the side of noise.
        """
        channel = SetChannel(self.classes, [FIRST_RATE] * len(KINDS), 0.01, {}, [])
        given = (self.mistakes.kinds == KEPT)[self.mistakes.rows].astype(float)
        weights = np.array([1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0])
        return SetFit(channel, given, given, weights, np.zeros(given.shape[1]))

    def converged(self, estimate: SetFit, hint_weight: float | None = None) -> SetFit:
        """Each round learns the cues from the posteriors, which are cleaner than the labels.

        With a `hint_weight` the cues' weights stay fixed. Weights that predict the given labels
        best also predict their systematic mistakes, and would cancel the hints.
        """
        for _ in range(_MOST_ROUNDS):
            before, cues = estimate.posterior, self._cues(estimate.posterior)
            if hint_weight is None:
                estimate = estimate._replace(cue_weights=self._cue_weights(cues, estimate))
            logits = np.tensordot(estimate.cue_weights.astype("f"), cues, 1)
            logits += (hint_weight or 0.0) * self.hints
            for _ in range(_STEPS_A_ROUND):
                estimate = self._step(estimate, logits)
            if np.abs(estimate.posterior - before).sum(1).mean() < _SETTLED:
                break
        return estimate

    def backed(self, estimate: SetFit, evidence: GivenLabels) -> list[bool]:
        noise = _by_kind(self.mistakes, self._by_set(self.mistakes, estimate.posterior))
        guesses = [tuple(self.classes.sets[top]) for top in estimate.belief.argmax(1)]
        own = self.classes.mistakes(guesses)
        doubt = _by_kind(own, self._by_set(own, estimate.belief))
        left = np.average(entr(estimate.belief).sum(1), weights=self.weights)
        explained = 1 - left / entr(np.average(estimate.belief, 0, self.weights)).sum().clip(1e-9)
        wrong = slice(KEPT + 1, None)
        return [False, *evidence.backs(noise[wrong], doubt[wrong], estimate.belief, explained)]

    def hint_weight(self, estimate: SetFit) -> float:
        """The weight that the hints earn alone on this file.

        It is scaled by the share of the labels' entropy that the hints explain, so hints
        that follow other conventions than the file get little say.
        """
        posterior, rows = estimate.posterior, self._thinned(self.hints)
        cues = np.stack([self.hints, self._log_counts(posterior)])
        alone = np.array([0.0, 1.0])
        learnt = likeliest_weights(cues[:, rows], 0.0, posterior[rows], self.weights[rows], alone)

        def entropy(weights: Array) -> float:
            logs = log_softmax(np.tensordot(weights, cues[:, rows], 1), 1)
            return -float(self.weights[rows] @ (posterior[rows] * logs).sum(1))

        explained = 1 - entropy(learnt) / max(entropy(alone), 1e-9)
        return float(max(learnt[0], 0) * max(explained, 0))

    def _cues(self, posterior: Array) -> Array:
        """[cues, mentions, classes], each learnt from the mentions with other names."""
        classes, marked = self.classes, self.mistakes.marked[self.mistakes.rows]
        by_class = self.cross_fit(posterior)
        by_type = self.cross_fit(classes.by_type(posterior) + _novel(posterior)[:, None] * marked)
        # A rare class borrows from its types, and its small estimates count through the logarithm.
        logs = log_chances(by_type)
        cues = [
            by_class,
            log_chances(by_class),
            logs @ classes.leaf_shares.T,
            logs @ classes.root_shares.T,
        ]
        size = np.broadcast_to(classes.members.sum(1), by_class.shape)
        return np.stack([*cues, self.hints, self._log_counts(posterior), size])

    def _log_counts(self, posterior: Array) -> Array:
        return np.broadcast_to(np.log(self.weights @ posterior + 0.5).astype("f"), posterior.shape)

    def _cue_weights(self, cues: Array, estimate: SetFit) -> Array:
        rows = self._thinned(estimate.belief)
        likelihood = estimate.channel.likelihood(self.mistakes)[rows]
        counts = (self.weights * (1 - _novel(estimate.posterior)))[rows]
        bias = estimate.bias.astype("f")
        return likeliest_weights(cues[:, rows], bias, likelihood, counts, estimate.cue_weights)

    def _thinned(self, table: Array) -> slice:
        return slice(None, None, -(-table.size // _MOST_CELLS))

    def _step(self, estimate: SetFit, logits: Array) -> SetFit:
        mistakes, classes = self.mistakes, self.classes
        belief = softmax(logits + estimate.bias.astype("f"))
        posterior, novel = estimate.channel.joint(belief, mistakes)
        counts = self._by_set(mistakes, posterior)
        totals = counts.sum(0)
        rates = (_by_kind(mistakes, counts) + 0.5) / (totals @ classes.possible + PRIOR_MENTIONS)
        channel = replace(estimate.channel, rates=rates.tolist(), novel=float(novel.mean()) + 1e-3)
        most = _MOST_CONFUSED_TYPES if classes.hierarchy.single else _MOST_CONFUSED_SETS
        if len(totals) <= most:
            channel = replace(channel, confusions=self._confusions(channel, counts))
        believed = (self.weights * (1 - novel)).astype("f") @ belief
        bias = estimate.bias + np.log((totals + PRIOR_MENTIONS) / (believed + PRIOR_MENTIONS))
        return SetFit(channel, belief, posterior, estimate.cue_weights, bias)

    def _confusions(self, channel: SetChannel, counts: Array) -> dict[str, list[float]]:
        """How far each pair's rate departs from the file's, given `counts` [sets, classes].

        A small type that resembles a large one, as people resemble musicians, could be explained
        away whole as mistakes for it. So the rate into a label that is smaller has a low ceiling.
        """
        sizes, totals = counts.sum(1, keepdims=True), counts.sum(0)
        relative = counts / channel.by_rates(self.mistakes).clip(1e-30)
        factors = (relative + PRIOR_MENTIONS) / (totals + PRIOR_MENTIONS)
        ceiling = MOST_CONFUSION * (sizes / (totals + 1)).clip(1)
        # Sets that overlap are too alike to tell a confusion from a difference.
        own = np.isin(self.mistakes.kinds, (KEPT, REPLACED))
        factors = np.where(own, np.minimum(factors, ceiling), 1)
        return dict(zip(map(set_key, self.mistakes.sets), factors.tolist(), strict=True))

    def _by_set(self, mistakes: Mistakes, chances: Array) -> Array:
        """[sets, classes]: weighted numbers of mentions."""
        owners = csr_array((self.weights, (mistakes.rows, np.arange(len(chances)))))
        return owners @ chances


def _by_kind(mistakes: Mistakes, counts: Array) -> Array:
    """From `counts` [sets, classes]."""
    return np.bincount(mistakes.kinds.ravel(), counts.ravel(), len(KINDS))


def _novel(posterior: Array) -> Array:
    return (1 - posterior.sum(1)).clip(0)
