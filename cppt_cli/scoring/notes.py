"""A mention's scores as they are written under `cppt`."""

from binascii import b2a_base64
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from cppt_cli.judge.arrays import Array, Floats, indicator, sigmoid
from cppt_cli.judge.hierarchy import Hierarchy
from cppt_cli.judge.judge import Judge, Judgements
from cppt_cli.models.card import Card
from cppt_cli.models.settings import DEFAULT_EPS
from cppt_cli.records.mention import Mention
from cppt_cli.records.scores import FORMAT, TINY, Note, fingerprint, rounded

_PLAUSIBLE, _MOST_PLAUSIBLE = 0.02, 5
_HALF = -2e-4
"""The least logit whose probability is written as 0.5."""


def mention_notes(
    card: Card, judge: Judge, mentions: Sequence[Mention], logits: Floats, features: Floats
) -> list[Note]:
    """`logits` is [mentions, 2, the judge's types]."""
    hierarchy, found = judge.hierarchy, judge(mentions, features)
    parents, eps = hierarchy.parents, card.settings["eps"] or DEFAULT_EPS
    notes = []
    for mention, given, suspicion, doubt, scores, vector, backed in zip(
        mentions,
        found.given,
        all_rounded(found.posteriors.suspicion),
        found.suspected,
        _scores(hierarchy, found, logits),
        found.vectors,
        found.posteriors.backed.tolist(),
        strict=True,
    ):
        note: Note = {"suspicion": suspicion}
        if doubt and set(doubt.labels) != set(mention.labels):
            note |= {"suspected": [*doubt.labels], "suspected_confidence": doubt.confidence}
        if len(given) < len(mention.labels):
            note["unknown"] = [name for name in mention.labels if name not in hierarchy.columns]
        note["scores"], note["vector"] = scores, b2a_base64(vector, newline=False).decode()
        # What the rules need to know of the whole fit.
        note["fit"] = fit = {
            "format": FORMAT,
            "model": card.id,
            "single": hierarchy.single,
            "backed": backed,
            "eps": eps,
        }
        if related := {name: [*parents[name]] for name in scores if name in parents}:
            fit["parents"] = related
        note["fingerprint"] = fingerprint(mention, card.id)
        notes.append(note)
    return notes


def _scores(hierarchy: Hierarchy, found: Judgements, logits: Floats) -> Iterator[Note]:
    """Each mention's, for the plausible and the given types, and for their parents."""
    belief, posterior = found.posteriors.belief, found.posteriors.posterior
    listed = _plausible(np.maximum(belief, posterior))
    listed |= (logits[:, 0] >= _HALF) | (logits[:, 1] < _HALF)
    listed |= indicator(found.given, len(hierarchy.types)) > 0
    children, ancestors = (np.array(columns, int) for columns in hierarchy.descents)
    rows, pairs = np.nonzero(listed[:, children])
    listed[rows, ancestors[pairs]] = True
    rows, columns = np.nonzero(listed)
    masks = sigmoid(logits[rows, :, columns].astype(float)).round(4).T.tolist()
    chances = all_rounded(belief[rows, columns]), all_rounded(posterior[rows, columns])
    entries = (
        (hierarchy.types[column], {"p": p, "n": n, "belief": before, "posterior": after})
        for column, p, n, before, after in zip(columns.tolist(), *masks, *chances, strict=True)
    )
    return (dict(islice(entries, count)) for count in listed.sum(1).tolist())


def all_rounded(probabilities: Array) -> list[float]:
    """`rounded` of each."""
    billionths = np.rint(probabilities * 1e9)
    step = 10 ** np.searchsorted([1e3, 1e4, 1e5, 1e6], billionths, "right")
    tiny = np.rint(billionths / step) * step / 1e9
    values = np.where(probabilities > TINY, probabilities.round(4), tiny)
    # Python settles a tie by the binary digits of the number.
    ties = np.flatnonzero(billionths % step * 2 == step)
    values[ties] = [*map(rounded, probabilities[ties].tolist())]
    return values.tolist()


def _plausible(chance: Array) -> Array:
    """Every type if there are few; else the likely ones and the best of the possible ones."""
    if chance.shape[1] <= _MOST_PLAUSIBLE:
        return np.ones(chance.shape, bool)
    cut = np.partition(chance, -_MOST_PLAUSIBLE, 1)[:, [-_MOST_PLAUSIBLE]]
    floor = np.minimum(chance.max(1, keepdims=True), _PLAUSIBLE)
    return (chance >= 0.15) | ((chance >= cut) & (chance >= floor))
