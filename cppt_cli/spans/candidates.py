"""The spans that are weighed: the given ones and the model's, each with the cues about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cppt_cli.spans import constants
from cppt_cli.spans.beliefs import Beliefs
from cppt_cli.spans.corpus import Corpus, Flags, Floats, Ints
from cppt_cli.spans.names import ANY_TYPE, UNMARKED, Names, marks_at

KEPT, ADDED, MOVED_TO, NEW_TYPE, REMOVED, MOVED_FROM, OLD_TYPE = range(7)
"""What the model would do with a candidate."""
ROLES = 7
LOGIT_SCALE = 4
"""Logits are divided by this, to be of the size of the other cues."""
_SUREST = 1e-4


@dataclass(frozen=True)
class Candidates:
    spans: Ints
    """[candidates, 3]: first word, the word after the last, and type. The given ones are first."""
    roles: Ints
    support: Ints
    """How often the file has the same name with the same type elsewhere."""
    cues: Floats
    """[candidates, cues]: 1, two kinds of logit from each belief, and three counts of the name."""

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        beliefs: Sequence[Beliefs],
        names: Names,
        counted: Ints,
        marked: Corpus,
    ) -> Candidates:
        """The first of `beliefs` proposes the spans.

        `marked` is `corpus` with the spans that `names` has counted, where it is `counted`.
        """
        found = beliefs[0].spans(constants.LEAST_CANDIDATE)
        new = [(*at, number) for at, number in found.items() if corpus.spans.get(at) != number]
        given = [(*at, number) for at, number in corpus.spans.items()]
        spans = np.array(given + new, np.int64).reshape(-1, 3)
        places, types = spans[:, :2], spans[:, 2]
        same, any_type, unmarked = (
            names.elsewhere(marked, places, np.broadcast_to(mark, len(types)), counted)
            for mark in (types, ANY_TYPE, UNMARKED)
        )
        cues = [
            np.ones(len(spans)),
            *(_logit(belief.chances(places, types)) for belief in beliefs),
            *(_logit(np.exp(belief.log_chances(places))) for belief in beliefs),
            *np.log1p([same, np.maximum(any_type - same, 0), unmarked]),
        ]
        marks, believed = marks_at(corpus, places), marks_at(replace(corpus, spans=found), places)
        of_given = [believed == types, believed >= 0, believed == UNMARKED]
        roles = np.where(
            marks == types,
            np.select(of_given, [KEPT, OLD_TYPE, REMOVED], MOVED_FROM),
            np.select([marks >= 0, marks == UNMARKED], [NEW_TYPE, ADDED], MOVED_TO),
        )
        return cls(spans, roles, same, np.column_stack(cues))

    def are_right(self, right: Corpus) -> Flags:
        return np.array([right.spans.get((a, b)) == n for a, b, n in self.spans.tolist()], bool)

    def chances(self, weights: Floats) -> Floats:
        """That each is exactly right, by a logistic model with `weights` [ROLES, cues]."""
        return np.exp(-np.logaddexp(0, -(self.cues * weights[self.roles]).sum(1)))


def _logit(chances: Floats) -> Floats:
    chances = chances.clip(_SUREST, 1 - _SUREST)
    return np.log(chances / (1 - chances)) / LOGIT_SCALE
