"""From fitted beliefs to a judge for any mention.

Reading the views would more than triple the cost of scoring. So a mention that the fit did not
see gets its belief from a regression on the tuned network's features.
"""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import Ridge

from cppt_cli.judge.arrays import Array, Floats, indicator
from cppt_cli.judge.calibration import likeliest_weights
from cppt_cli.judge.channel import SetChannel
from cppt_cli.judge.constants import READOUT_PENALTY
from cppt_cli.judge.fit import TypeBeliefs
from cppt_cli.judge.judge import Judge, Tables, compact, hashes
from cppt_cli.models.sampling import held_out, name_groups

_STORED = 48
"""Columns of a seen mention's belief."""


def build_judge(beliefs: TypeBeliefs, features: Floats) -> Judge:
    """`features` are the tuned network's for `beliefs.mentions`."""
    keys, first = np.unique(hashes(beliefs.mentions), return_index=True)
    logits = beliefs.channel.logits(beliefs.belief)
    logits *= _sharpness(beliefs, features, logits)
    readout = _regression(features, np.hstack([logits, beliefs.vectors]))
    tables = Tables(keys, *_sparse(beliefs, first), compact(beliefs.vectors[first]), readout)
    return Judge(beliefs.hierarchy, beliefs.channel, tables, beliefs.suspected)


def judge_for_student(judge: Judge, taught: Floats, learnt: Floats) -> Judge:
    """The same judge, reading the student's features, `learnt`, in place of the teacher's."""
    readout = _regression(learnt, _read(judge.tables.readout, taught))
    return replace(judge, tables=replace(judge.tables, readout=readout))


def _regression(features: Floats, targets: Array) -> Floats:
    """[features + 1, targets]; the last row is the bias."""
    scale = (features.std(0) + 1e-3) * features.shape[1] ** 0.5
    ridge = Ridge(READOUT_PENALTY, copy_X=False).fit(features / scale, targets.astype("f"))
    return np.vstack([ridge.coef_.T / scale[:, None], ridge.intercept_]).astype(np.float32)


def _read(readout: Floats, features: Floats) -> Floats:
    return features @ readout[:-1] + readout[-1]


def _sharpness(beliefs: TypeBeliefs, features: Floats, logits: Array) -> float:
    """A regression is vaguer than what it imitates. Held-out names show by how much."""
    if not isinstance(beliefs.channel, SetChannel):
        return 1.0
    apart = held_out(name_groups(beliefs.mentions), seed=0, share=0.2)
    read = _read(_regression(features[~apart], logits[~apart]), features[apart])
    mentions = [beliefs.mentions[row] for row in np.flatnonzero(apart).tolist()]
    given = [beliefs.hierarchy.given(mention.labels) for mention in mentions]
    likelihood = beliefs.channel.likelihood(beliefs.channel.classes.mistakes(given))
    return likeliest_weights(read[None], 0.0, likelihood, np.ones(len(read)), np.ones(1))[0]


def _sparse(beliefs: TypeBeliefs, rows: Array) -> tuple[Array, Array]:
    """The largest beliefs and those that bear on the given labels; one mean for the rest."""
    hierarchy, belief = beliefs.hierarchy, beliefs.belief[rows]
    labels = [hierarchy.given(beliefs.mentions[row].labels) for row in rows]
    bearing = indicator(labels, len(hierarchy.types))
    if isinstance(beliefs.channel, SetChannel):
        bearing = (1 - bearing) @ beliefs.channel.classes.members.T == 0
    width = min(_STORED, belief.shape[1])
    likeliest = np.argpartition(-(belief + bearing), width - 1, 1)[:, :width]
    stored = np.take_along_axis(belief, likeliest, 1)
    rest = (belief.sum(1) - stored.sum(1)).clip(0) / max(belief.shape[1] - width, 1)
    return likeliest.astype(np.int32), np.column_stack([stored, rest]).astype(np.float32)
