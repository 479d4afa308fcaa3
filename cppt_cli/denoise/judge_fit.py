"""Fitting the judge: first on the untouched backbone's views, then for unseen mentions."""

from collections.abc import Sequence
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
_PENALTY = 3.0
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
    column = {name: index for index, name in enumerate(structure.types)}
    given = [tuple(sorted(column[name] for name in mention.labels)) for mention in mentions]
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
    weights, bias = ridge(features[taught], np.hstack([scores, beliefs.vectors])[taught], 0.3)
    vectors, readout = compact(beliefs.vectors[first]), np.vstack([weights, bias])
    tables = Tables(keys, *_sparse(beliefs, first), vectors, readout, _BLEND_PRIOR)
    judge = Judge(beliefs.structure, noise, tables)
    tables.blend = _fit_blend(judge, checks, on_checks)
    return judge


def _sparse(beliefs: Beliefs, rows: Array) -> tuple[Array, Array]:
    """The largest beliefs and those that bear on the given labels; one mean for the rest."""
    column = {name: index for index, name in enumerate(beliefs.structure.types)}
    belief = beliefs.belief[rows]
    given = indicator([[column[n] for n in beliefs.mentions[i].labels] for i in rows], len(column))
    inside = beliefs.noise.from_types(1 - given) == 0
    width = min(_STORED, belief.shape[1])
    likeliest = np.argpartition(-(belief + inside), width - 1, 1)[:, :width]
    stored = np.take_along_axis(belief, likeliest, 1)
    rest = (belief.sum(1) - stored.sum(1)).clip(0) / max(belief.shape[1] - width, 1)
    return likeliest.astype(np.int32), np.column_stack([stored, rest]).astype(np.float32)


def _fit_blend(judge: Judge, checks: Sequence[Mention], outputs: Outputs) -> Array:
    noise, blend, given = judge.noise, _BLEND_PRIOR, judge.given(checks)
    cues, _ = judge.unseen_cues(*outputs)
    marked = indicator(given, len(judge.columns))
    for _ in range(12):
        belief = noise.belief(cues @ blend)
        if isinstance(noise, TypeNoise):
            pairs, counts = sample_pairs(cues[:, :, 0], marked)
            right = noise.posterior(belief[pairs], marked[pairs])
            choices = as_choices(list(cues[pairs].T))
            targets = np.stack([1 - right, right], 1) * counts[:, None]
        else:
            choices, targets = cues, noise.classes_given(belief, given)[0]
        blend = improve_choice(choices, targets, blend, _BLEND_PRIOR, _BLEND_STIFFNESS)
    return blend
