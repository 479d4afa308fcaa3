"""Records that a person has checked, and what they teach about the rest."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cppt_cli.denoise.linear import Array, logit, sigmoid
from cppt_cli.denoise.notes import Note, rounded
from cppt_cli.denoise.structure import Structure
from cppt_cli.errors import InputError
from cppt_cli.records.mention import Mention
from cppt_cli.records.record import Record

HP = dict(
    floor=1e-3,
    post=0.0,
    belief=1.0,
    given=3.0,
    g_belief=0.05,
    g_given=1.0,
    g_post=0.02,
    type=1.0,
    typegiven=2.0,
    vec=8.0,
    vecgiven=8.0,
    name=2.0,
    same=2.0,
    sharp=2.0,
    shared=2.0,
    base=1,
)
_NEWTON_STEPS = 8
_MOST_PAIRS = 3000
_LISTED = 0.02


class Check(NamedTuple):
    mention: Mention
    """With the labels that the person settled on."""
    chance: float | None
    """With which a review queue drew it, if one did."""


def read_checks(records: Iterable[Record], name: str) -> dict[bytes, Check]:
    """By the key of text and span."""
    checks: dict[bytes, Check] = {}
    places: dict[bytes, str] = {}
    for record in records:
        for mention, note in zip(record.mentions, record.notes, strict=True):
            key, chance = mention.key(), (note or {}).get("probability")
            if key in checks and set(checks[key].mention.labels) != set(mention.labels):
                raise InputError(
                    f"{record.where}: this mention has other labels at {places[key]}. "
                    "Keep the decision that is right and delete the other."
                )
            valid = isinstance(chance, int | float) and 0 < chance <= 1
            checks[key], places[key] = Check(mention, chance if valid else None), record.where
    if not checks:
        raise InputError(f"{name}: there is no checked mention in it. Name another file, or none.")
    return checks


class Example(NamedTuple):
    mention: Mention
    """With the labels that it was given; none if it is not in the input."""
    note: Note
    right: tuple[str, ...]


@dataclass
class _Pairs:
    """(mention, type) pairs, described by what the kernel compares."""

    row: Array
    column: Array
    given: Array
    cues: Array
    offset: Array

    def take(self, chosen: Array) -> "_Pairs":
        return _Pairs(*(values[chosen] for values in vars(self).values()))


class Lesson:
    """A Gaussian-process correction to the log-odds of each (mention, type) pair.

    It models the right labels given the scores and the given labels, so it does not matter
    whether the examples were chosen at random or by their scores.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self._mentions = [example.mention for example in examples]
        self._vectors = _directions([example.note for example in examples])
        self._parents = Structure.of([example.right for example in examples]).parents
        taught = sorted({n for e in examples for n in (*e.right, *e.mention.labels)})
        self._types = {name: column for column, name in enumerate(taught)}
        listed = [{*e.note["scores"], *e.right} for e in examples]
        pairs = self._pairs(self._mentions, [e.note for e in examples], listed)
        names = [
            (e, name) for e, each in zip(examples, listed, strict=True) for name in sorted(each)
        ]
        truth = np.array([name in example.right for example, name in names], float)
        # Of very many pairs, those that the judge already had right teach the least.
        surprise = np.abs(truth - sigmoid(pairs.offset))
        chosen = np.sort(np.argsort(-surprise, kind="stable")[:_MOST_PAIRS])
        self._seen, truth = pairs.take(chosen), truth[chosen]
        kernel = self._kernel(self._seen, self._mentions, self._vectors)
        self._strengths = np.zeros(len(truth))
        for _ in range(_NEWTON_STEPS):
            shift = kernel @ self._strengths
            chance = sigmoid(self._seen.offset + shift)
            # The floor on the curvature keeps a step from overshooting where the judge was sure.
            curvature = np.maximum(chance * (1 - chance), np.abs(truth - chance) / 8)
            system = curvature[:, None] * kernel + np.eye(len(truth))
            self._strengths = np.linalg.solve(system, curvature * shift + truth - chance)

    def revise(self, mentions: Sequence[Mention], notes: Sequence[Note]) -> list[Note]:
        """The notes with a `trusted` posterior and the suspicion that follows from it."""
        listed = [set(note["scores"]) for note in notes]
        pairs = self._pairs(mentions, notes, listed)
        shift = self._kernel(pairs, mentions, _directions(notes)) @ self._strengths
        chances = iter(sigmoid(pairs.offset + shift).tolist())
        return [
            self._revised(mention, note, {name: next(chances) for name in sorted(names)})
            for mention, note, names in zip(mentions, notes, listed, strict=True)
        ]

    def _revised(self, mention: Mention, note: Note, chance: dict[str, float]) -> Note:
        if mention.labels and set(mention.labels).isdisjoint(chance):
            return note
        if note["fit"]["single"] and len(mention.labels) <= 1:
            total = sum(chance.values())
            chance = {name: value / total for name, value in chance.items()}
            suspicion = 1 - sum(chance[name] for name in mention.labels)
        else:
            suspicion = max(1 - c if name in mention.labels else c for name, c in chance.items())
        trusted = {"posterior": {name: rounded(value) for name, value in chance.items()}}
        trusted |= {"parents": note["fit"].get("parents", {}), "suspicion": note["suspicion"]}
        return note | {"suspicion": rounded(suspicion), "trusted": trusted}

    def _pairs(
        self, mentions: Sequence[Mention], notes: Sequence[Note], listed: Sequence[set[str]]
    ) -> _Pairs:
        unlisted = {"belief": 0.0, "posterior": 0.0}
        table = [
            (
                row,
                self._types.get(name, -1),
                name in m.labels,
                bool(m.labels),
                s["belief"],
                s["posterior"],
            )
            for row, (m, note, names) in enumerate(zip(mentions, notes, listed, strict=True))
            for name in sorted(names)
            for s in [note["scores"].get(name, unlisted)]
        ]
        row, column, given, labelled, belief, posterior = np.array(table, float).T
        side = (2 * given - 1) * labelled
        belief, posterior = logit(belief, HP["floor"]), logit(posterior, HP["floor"])
        cues = np.stack(
            [
                belief * HP["g_belief"] ** 0.5,
                side * HP["g_given"] ** 0.5,
                posterior * HP["g_post"] ** 0.5,
            ],
            1,
        )
        offset = HP["post"] * posterior + HP["belief"] * belief + HP["given"] * side
        return _Pairs(row.astype(int), column.astype(int), side, cues, offset)

    def _kernel(self, pairs: _Pairs, mentions: Sequence[Mention], vectors: Array) -> Array:
        """[pairs, seen pairs]"""
        seen = self._seen
        between = np.ix_(pairs.row, seen.row)
        alike = np.exp(HP["sharp"] * (vectors @ self._vectors.T - 1))[between]
        name = _same(
            [m.text.casefold() for m in mentions], [m.text.casefold() for m in self._mentions]
        )
        labels = _same(
            [frozenset(m.labels) for m in mentions], [frozenset(m.labels) for m in self._mentions]
        )[between]
        type_ = (pairs.column[:, None] == seen.column) & (seen.column >= 0)
        within = HP["type"] + HP["vec"] * alike + HP["name"] * name[between]
        within += labels * (HP["typegiven"] + HP["vecgiven"] * alike + HP["same"] * name[between])
        return (
            pairs.cues @ seen.cues.T
            + type_ * within
            + HP["shared"] * alike * np.outer(pairs.given, seen.given)
        )


def _same(left: Sequence[object], right: Sequence[object]) -> Array:
    number = {value: index for index, value in enumerate(right)}
    return np.equal.outer([number.get(v, -1) for v in left], [number[v] for v in right])


def _directions(notes: Sequence[Note]) -> Array:
    packed = b"".join(b64decode(note["vector"]) for note in notes)
    vectors = np.frombuffer(packed, np.int8).reshape(len(notes), -1).astype(float)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
