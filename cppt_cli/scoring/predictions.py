"""The types that a model predicts, as `eval` scores them."""

from collections.abc import Sequence

import numpy as np

from cppt_cli.judge.arrays import Floats, sigmoid


def predicted_types(
    logits: Floats, types: Sequence[str], threshold: float = 0.5
) -> list[list[str]]:
    """The types whose mean chance by the masks passes the threshold, and always the top one.

    `logits` is [rows, masks, types].
    """
    signs = np.array([[1], [-1]], np.float32)[: logits.shape[1]]
    chance = sigmoid(logits * signs).mean(1)
    chosen = (chance >= threshold) | (np.arange(len(types)) == chance.argmax(1)[:, None])
    return [[types[column] for column in np.flatnonzero(row).tolist()] for row in chosen]
