"""Whether a file's own labels show that it is noisy.

A model that disagrees with a file may simply be wrong, or miss a convention. So each test looks
only where the held-out heads are surest, and asks for a second witness: the same name marked as
they say elsewhere in the file, or a slant in one direction that a model's own slips would lack.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cppt_cli.spans import constants
from cppt_cli.spans.beliefs import Beliefs
from cppt_cli.spans.corpus import Corpus, Flags, Floats, Ints, as_array, means
from cppt_cli.spans.names import ANY_TYPE, UNMARKED, Names, marks_at, name_keys

_NAME_WORDS = 4
"""Longer spans are phrases, whose edges careful annotators dispute too."""
_SURE = 0.95
_FINDINGS = {
    "missing": "names marked in one sentence are left out in others",
    "spurious": "words left out in most sentences are marked in a few",
    "edge": "the same names have different edges",
    "type": "the same names have different types",
    "cut": "spans stop short of the whole name",
}


@dataclass(frozen=True)
class Evidence:
    f1: float
    """Of the held-out heads, against the file's own spans."""
    rates: Mapping[str, float]
    lower_bounds: Mapping[str, float]

    @property
    def findings(self) -> list[str]:
        """Empty unless the file is plainly noisier than careful work is."""
        if self.f1 < constants.LEAST_F1:
            return []
        # Weak heads cannot tell the senses of a name apart, and take each for a contradiction.
        caution = np.interp(self.f1, list(constants.CAUTION), list(constants.CAUTION.values()))
        return [
            f"{_FINDINGS[test]} ({self.rates[test]:.0%} of the clear cases)"
            for test, least in constants.LEAST_RATES.items()
            if self.lower_bounds[test] > least * (1 if test == "cut" else caution)
        ]

    @classmethod
    def of(cls, corpus: Corpus, held_out: Beliefs, robust: Beliefs, names: Names) -> Evidence:
        found = held_out.spans(constants.LEAST_CANDIDATE)
        places, types = as_array(found), np.array(list(found.values()), np.int64)
        given, everywhere = as_array(corpus.spans), np.ones(len(corpus), np.int64)
        marks, weights = marks_at(corpus, places), _once_a_name(corpus, places)
        usable = means(corpus.fixed[:, None], places)[:, 0] == 0
        surest = _ranks(held_out, places, weights) < 2 / 3

        def elsewhere(at: Ints, mark: Ints | int) -> Ints:
            return names.elsewhere(corpus, at, np.broadcast_to(mark, len(at)), everywhere)

        known = usable & surest & (elsewhere(places, ANY_TYPE) > 0)
        sure_type = (marks >= 0) & (held_out.types(places).max(1, initial=0) > _SURE)
        unlike_a_span = means(held_out.outside[:, None], given)[:, 0] > _SURE
        mostly_unmarked = elsewhere(given, UNMARKED) > elsewhere(given, ANY_TYPE)
        tests = {
            "missing": _rate(marks == UNMARKED, weights * known),
            "spurious": _rate(unlike_a_span & mostly_unmarked, _once_a_name(corpus, given)),
            "edge": _rate(marks < UNMARKED, weights * known * _is_short(places)),
            "type": _rate(marks != types, weights * sure_type * (elsewhere(places, types) > 0)),
            "cut": _cut_short(corpus, Beliefs(held_out.scores + robust.scores, corpus.starts)),
        }
        likely = held_out.log_chances(places) > np.log(0.4)
        return cls(
            float(2 * (likely & (marks == types)).sum() / max(int(likely.sum()) + len(given), 1)),
            {test: rate for test, (rate, _) in tests.items()},
            {test: lower for test, (_, lower) in tests.items()},
        )


def _once_a_name(corpus: Corpus, places: Ints) -> Floats:
    """Labellers repeat themselves, so a name is one piece of evidence."""
    _, names, counts = np.unique(name_keys(corpus, places), return_inverse=True, return_counts=True)
    return 1 / counts[names]


def _ranks(beliefs: Beliefs, places: Ints, weights: Floats) -> Floats:
    """From 0 for the surest to 1."""
    order = np.argsort(-beliefs.log_chances(places), kind="stable")
    return (np.cumsum(weights[order]) / max(float(weights.sum()), 1))[np.argsort(order)]


def _is_short(places: Ints) -> Flags:
    return places[:, 1] - places[:, 0] <= _NAME_WORDS


def _cut_short(corpus: Corpus, beliefs: Beliefs) -> tuple[float, float]:
    """How much more often the file marks less than a sure name than it marks more."""
    places = as_array(beliefs.spans(constants.LEAST_CANDIDATE))
    weights, continued = _once_a_name(corpus, places), np.zeros(len(corpus) + 1, bool)
    for first, past in corpus.spans:
        continued[first + 1 : past] = True
    slant = np.where(continued[places].any(1), -1, 1) * (marks_at(corpus, places) < UNMARKED)
    usable = means(corpus.fixed[:, None], places)[:, 0] == 0
    return _rate(
        slant, weights * usable * _is_short(places) * (_ranks(beliefs, places, weights) < 1 / 2)
    )


def _rate(faults: Flags | Ints, weights: Floats) -> tuple[float, float]:
    """A weighted mean and its lower bound. The 1s keep a handful of cases from proving much."""
    total = weights.sum() + 1
    rate = float(faults @ weights / total)
    error = np.sqrt(np.square((faults - rate) * weights).sum() + 1) / total
    return max(rate, 0.0), float(rate - constants.STANDARD_ERRORS * error)
