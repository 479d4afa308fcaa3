"""The types that a model predicts, for `predict` and `eval`."""

from collections.abc import Sequence

import numpy as np

from cppt_cli.judge.arrays import Floats, sigmoid

Prediction = dict[str, float]
"""Types with their chances."""


def mask_chances(logits: Floats) -> Floats:
    """[rows, types]: the mean of p and 1 - n, from `logits` [rows, masks, types]."""
    signs = np.array([[1], [-1]], np.float32)[: logits.shape[1]]
    return sigmoid(logits * signs).mean(1)


def likely_types(chances: Floats, types: Sequence[str], threshold: float) -> list[Prediction]:
    """Those whose chance passes the threshold, and always the top one."""
    chosen = (chances >= threshold) | (np.arange(len(types)) == chances.argmax(1)[:, None])
    return [
        {types[column]: float(own[column]) for column in np.flatnonzero(row).tolist()}
        for row, own in zip(chosen, chances, strict=True)
    ]


def predicted_types(
    logits: Floats, types: Sequence[str], threshold: float = 0.5
) -> list[list[str]]:
    """By the masks alone."""
    return [*map(list, likely_types(mask_chances(logits), types, threshold))]
