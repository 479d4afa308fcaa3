"""The judge: how likely each type is right, on evidence that memorisation has not spoiled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cppt_cli.judge.arrays import Array, Floats
from cppt_cli.judge.channel import FLOOR, Channel, Posteriors
from cppt_cli.judge.hierarchy import Given, Hierarchy
from cppt_cli.records.mention import Mention

_READ_TOGETHER = 512
"""Rows whose copy in double precision stays in the processor's cache."""


class Suspected(NamedTuple):
    """Labels that the backbone's own knowledge suggests, where the file does not back them."""

    labels: list[str]
    confidence: float


class Judgements(NamedTuple):
    given: list[Given]
    posteriors: Posteriors
    vectors: Array
    """[mentions, dimensions], int8."""
    suspected: list[Suspected | None]


@dataclass
class Tables:
    """A row for each mention that the fit saw, and a read-out for any other."""

    keys: Array
    """[seen]: sorted hashes of text and span."""
    likeliest: Array
    """[seen, few]: the columns of the belief that are stored."""
    beliefs: Array
    """[seen, few + 1]: their values; the last holds for every other column."""
    vectors: Array
    """[seen, dimensions], int8."""
    readout: Array
    """[features + 1, belief columns + dimensions]; the last row is the bias."""


@dataclass
class Judge:
    hierarchy: Hierarchy
    channel: Channel
    tables: Tables
    suspected: dict[int, Suspected]
    """By the hash of a mention that the fit saw."""

    def __call__(self, mentions: Sequence[Mention], features: Floats) -> Judgements:
        """`features` are the tuned network's."""
        tables, keys = self.tables, hashes(mentions)
        rows = np.searchsorted(tables.keys, keys).clip(max=len(tables.keys) - 1)
        seen, vectors = tables.keys[rows] == keys, tables.vectors[rows]
        belief = np.empty((len(mentions), self.width))
        belief[seen], unseen = self._stored(rows[seen]), np.flatnonzero(~seen)
        for at in range(0, len(unseen), _READ_TOGETHER):
            some = unseen[at : at + _READ_TOGETHER]
            belief[some], vectors[some] = self._read_out(features[some])
        given = self.hierarchy.each_given(mentions)
        posteriors = self.channel.posteriors(belief.clip(FLOOR / self.width, 1 - FLOOR), given)
        return Judgements(given, posteriors, vectors, [*map(self.suspected.get, keys.tolist())])

    @property
    def width(self) -> int:
        return self.tables.readout.shape[1] - self.tables.vectors.shape[1]

    def _stored(self, rows: Array) -> Array:
        stored = self.tables.beliefs[rows]
        belief = np.repeat(stored[:, -1:], self.width, 1)
        np.put_along_axis(belief, self.tables.likeliest[rows], stored[:, :-1], 1)
        return belief

    def _read_out(self, features: Floats) -> tuple[Array, Array]:
        """Beliefs and compact vectors for mentions that the fit did not see."""
        # In double precision, the batch's size cannot reach the digits that are written out.
        read = features.astype(float) @ self._readout[:-1] + self._readout[-1]
        return self.channel.belief(read[:, : self.width]), compact(read[:, self.width :])

    @cached_property
    def _readout(self) -> Array:
        return self.tables.readout.astype(float)


def hashes(mentions: Sequence[Mention]) -> Array:
    return np.frombuffer(b"".join([mention.key()[:8] for mention in mentions]), "<i8")


def compact(vectors: Array) -> Array:
    """Directions in one byte a dimension."""
    peak = np.abs(vectors).max(1, keepdims=True) + 1e-9
    return (vectors * (127 / peak)).round().astype(np.int8)
