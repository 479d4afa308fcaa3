"""Array helpers that need NumPy alone, so that scoring starts without SciPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]


def softmax(logits: Array, axis: int = -1) -> Array:
    scaled = logits - logits.max(axis, keepdims=True)
    np.exp(scaled, out=scaled)
    scaled /= scaled.sum(axis, keepdims=True)
    return scaled


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-80, 80)))


def logit(probability: Array, floor: float) -> Array:
    return np.log(probability + floor) - np.log(1 - probability + floor)


def indicator(sets: Sequence[Sequence[int]], width: int) -> Array:
    matrix = np.zeros((len(sets), width), np.float32)
    rows = np.repeat(np.arange(len(sets)), [len(columns) for columns in sets])
    matrix[rows, np.array([column for columns in sets for column in columns], int)] = 1
    return matrix
