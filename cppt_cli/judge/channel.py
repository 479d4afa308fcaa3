"""The noise channel: how right labels turn into given ones.

It turns a belief from the text alone into a posterior that also counts the given labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cppt_cli.judge.arrays import Array, indicator, logit, sigmoid, softmax
from cppt_cli.judge.classes import KEPT, Classes, Mistakes, bounded_exp
from cppt_cli.judge.hierarchy import Given

FLOOR = 1e-4
"""A few thousand mentions cannot tell a smaller belief from none."""


class Posteriors(NamedTuple):
    belief: Array
    """[mentions, types]: the chance of each type, from the text alone."""
    posterior: Array
    """[mentions, types]: the same, knowing the given labels."""
    suspicion: Array
    """[mentions]: the chance that the given labels are not exactly right."""
    backed: Array
    """[mentions]: the file's evidence backs the kind of edit that would be likeliest here."""


@dataclass(frozen=True)
class SetChannel:
    """The right labels are one of `classes`, and go wrong in one of five ways."""

    classes: Classes
    rates: list[float]
    """The chance of each kind of mistake, where a class allows it."""
    novel: float
    """The share of right label sets that are not among the classes."""
    confusions: dict[str, list[float]]
    """For a given set: how much more or less often than `rates` say each class turns into it."""
    backed: list[bool]
    """For each kind of mistake."""

    def belief(self, logits: Array) -> Array:
        return softmax(logits)

    def logits(self, belief: Array) -> Array:
        return np.log(belief + FLOOR)

    def by_rates(self, mistakes: Mistakes) -> Array:
        """[sets, classes]: the chance of the given set, by `rates` alone."""
        rates = self.classes.possible * self.rates
        rates[:, KEPT] = (1 - rates[:, KEPT + 1 :].sum(1)).clip(0.3)
        return rates[np.arange(len(rates)), mistakes.kinds] * mistakes.shares

    def likelihood(self, mistakes: Mistakes) -> Array:
        """[mentions, classes]. Having no label says nothing."""
        chances = self.by_rates(mistakes)
        for row, labels in enumerate(mistakes.sets):
            if not labels:
                chances[row] = 1
            elif self.confusions:
                chances[row] *= self.confusions.get(set_key(labels), 1)
        return chances[mistakes.rows]

    def joint(self, belief: Array, mistakes: Mistakes) -> tuple[Array, Array]:
        """The posterior of each class, and of "no class: the given set is right"."""
        novel = np.zeros(len(belief))
        rows = mistakes.unlisted.sum(1)[mistakes.rows] > 0
        leaves = mistakes.unlisted[mistakes.rows[rows]]
        fit = (np.log(self.classes.by_type(belief[rows]) + 1e-3) * leaves).sum(1)
        novel[rows] = self.novel * bounded_exp(fit)
        classes = self.likelihood(mistakes)
        classes *= belief
        classes += 1e-300
        total = classes.sum(1) + novel
        classes /= total[:, None]
        return classes, novel / total

    def posteriors(self, belief: Array, given: Sequence[Given]) -> Posteriors:
        mistakes, by_type = self.classes.mistakes(given), self.classes.by_type
        classes, novel = self.joint(belief, mistakes)
        kinds = mistakes.kinds[mistakes.rows]
        others = classes * (kinds != KEPT)
        likeliest = kinds[np.arange(len(kinds)), others.argmax(1)]
        posterior = by_type(classes) + novel[:, None] * mistakes.marked[mistakes.rows]
        backed = np.array(self.backed)[likeliest]
        return Posteriors(by_type(belief), posterior, others.sum(1), backed)


@dataclass(frozen=True)
class TypeChannel:
    """Each type is missed or wrongly given on its own. For labels whose sets rarely recur."""

    missed: float
    spurious: float
    backed: list[bool]
    """For missed, and for spurious types."""

    def belief(self, logits: Array) -> Array:
        return sigmoid(logits)

    def logits(self, belief: Array) -> Array:
        return logit(belief, FLOOR)

    def likelihood(self, marked: Array) -> tuple[Array, Array]:
        """Of what is marked: if the type is wrong, and if it is right."""
        return (
            np.where(marked, self.spurious, 1 - self.spurious),
            np.where(marked, 1 - self.missed, self.missed),
        )

    def posterior(self, belief: Array, marked: Array) -> Array:
        if_wrong, if_right = self.likelihood(marked)
        return belief * if_right / (belief * if_right + (1 - belief) * if_wrong)

    def posteriors(self, belief: Array, given: Sequence[Given]) -> Posteriors:
        marked = indicator(given, belief.shape[1])
        posterior = np.where(marked.any(1, keepdims=True), self.posterior(belief, marked), belief)
        mistaken = np.abs(marked - posterior)
        is_given = marked[np.arange(len(marked)), mistaken.argmax(1)].astype(int)
        backed = np.array(self.backed)[is_given]
        return Posteriors(belief, posterior, 1 - (1 - mistaken).prod(1), backed)


def set_key(labels: Given) -> str:
    return " ".join(map(str, labels))


Channel = SetChannel | TypeChannel
