"""Fitting the judge: first on the untouched backbone's views, then for unseen mentions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cppt_cli.denoise.batching import Floats, Outputs
from cppt_cli.denoise.judge import Judge, Tables, compact, hashes
from cppt_cli.denoise.linear import Array, CrossFit, improve_choice, logit, ridge
from cppt_cli.denoise.noise import Noise, SetNoise, TypeNoise, indicator
from cppt_cli.denoise.sampling import name_groups
from cppt_cli.denoise.set_fit import find_classes, fit_sets
from cppt_cli.denoise.structure import Structure
from cppt_cli.denoise.type_fit import as_choices, fit_types, sample_pairs
from cppt_cli.records.mention import Mention

RANK = 768
_DIMENSIONS = 96
_PENALTY, _SHRINK = 3.0, 0.3
_STORED = 48
_MOST_MENTIONS, _MOST_CELLS = 30_000, 12_000_000
_BLEND_PRIOR, _BLEND_STIFFNESS = np.array([0.6, 0.3, 0.0]), np.array([30.0, 30.0, 1.0])


def most_mentions(types: int) -> int:
    """How many mentions the judge can be fitted on in bounded memory."""
    return max(min(_MOST_MENTIONS, _MOST_CELLS // types), 2000)


class Beliefs(NamedTuple):
    """What the judge makes of the mentions that it is fitted on."""

    mentions: Sequence[Mention]
    structure: Structure
    noise: Noise
    belief: Array
    vectors: Floats


def fit_beliefs(
    mentions: Sequence[Mention], structure: Structure, components: Floats, hints: Array
) -> Beliefs:
    """`hints` has a column for each type of `structure`."""
    given = [structure.given(mention.labels) for mention in mentions]
    groups = name_groups(mentions)
    weights = np.bincount(groups)[groups] ** -0.5
    cross_fit, hints = CrossFit(components, groups, weights, _PENALTY), hints - hints.mean(0)
    noise: Noise
    if classes := find_classes(structure, given, groups):
        noise, belief = fit_sets(structure, classes, given, weights, cross_fit, hints)
    else:
        noise, belief = fit_types(given, weights, cross_fit, hints)
    # A hundred checked records can only place the broad directions, so those get extra weight.
    vectors = components[:, :_DIMENSIONS]
    return Beliefs(mentions, structure, noise, belief, vectors * vectors.std(0) ** 0.5)


def build_judge(
    beliefs: Beliefs, features: Floats, checks: Sequence[Mention], on_checks: Outputs
) -> Judge:
    """`features` are the tuned model's for `beliefs.mentions`, which never learnt `checks`."""
    noise, belief = beliefs.noise, beliefs.belief
    keys, first = np.unique(hashes(beliefs.mentions), return_index=True)
    taught = ~np.isin(hashes(beliefs.mentions), hashes(checks))
    taught |= not taught.any()
    scores = np.log(belief + 1e-4) if isinstance(noise, SetNoise) else logit(belief, 1e-4)
    weights, bias = ridge(features[taught], np.hstack([scores, beliefs.vectors])[taught], _SHRINK)
    vectors, readout = compact(beliefs.vectors[first]), np.vstack([weights, bias])
    tables = Tables(keys, *_sparse(beliefs, first), vectors, readout, _BLEND_PRIOR)
    judge = Judge(beliefs.structure, noise, tables)
    tables.blend = _fit_blend(judge, checks, on_checks)
    return judge


def judge_for_student(
    judge: Judge, mentions: Sequence[Mention], taught: Floats, learnt: Outputs, apart: Array
) -> Judge:
    """The same judge, reading a student's features in place of its teacher's, `taught`.

    The student never learnt the mentions that `apart` marks.
    """
    readout, rows = judge.tables.readout, np.flatnonzero(~apart)
    read = taught[rows] @ readout[:-1] + readout[-1]
    tables = replace(judge.tables, readout=np.vstack(ridge(learnt.features[rows], read, _SHRINK)))
    student = replace(judge, tables=tables)
    held = np.flatnonzero(apart).tolist()
    if known := [row for row in held if judge.structure.given(mentions[row].labels)]:
        checks = [mentions[row] for row in known]
        tables.blend = _fit_blend(student, checks, Outputs(*(part[known] for part in learnt)))
    return student


def _sparse(beliefs: Beliefs, rows: Array) -> tuple[Array, Array]:
    """The largest beliefs and those that bear on the given labels; one mean for the rest."""
    structure, belief = beliefs.structure, beliefs.belief[rows]
    labels = [structure.given(beliefs.mentions[row].labels) for row in rows]
    given = indicator(labels, len(structure.types))
    inside = beliefs.noise.from_types(1 - given) == 0
    width = min(_STORED, belief.shape[1])
    likeliest = np.argpartition(-(belief + inside), width - 1, 1)[:, :width]
    stored = np.take_along_axis(belief, likeliest, 1)
    rest = (belief.sum(1) - stored.sum(1)).clip(0) / max(belief.shape[1] - width, 1)
    return likeliest.astype(np.int32), np.column_stack([stored, rest]).astype(np.float32)


def _fit_blend(judge: Judge, checks: Sequence[Mention], outputs: Outputs) -> Array:
    """It starts from the judge's present blend, and stays near it if the checks are few."""
    noise, given = judge.noise, judge.given(checks)
    blend = prior = judge.tables.blend
    cues, _ = judge.unseen_cues(*outputs)
    marked = indicator(given, len(judge.structure.types))
    for _ in range(12):
        belief = noise.belief(cues @ blend)
        if isinstance(noise, TypeNoise):
            pairs, counts = sample_pairs(cues[:, :, 0], marked)
            right = noise.posterior(belief[pairs], marked[pairs])
            choices = as_choices(list(cues[pairs].T))
            targets = np.stack([1 - right, right], 1) * counts[:, None]
        else:
            choices, targets = cues, noise.classes_given(belief, given)[0]
        blend = improve_choice(choices, targets, blend, prior, _BLEND_STIFFNESS)
    return blend
