"""Predicting each mention's labels from mentions with other names."""

import numpy as np
from scipy.linalg import solve
from sklearn.utils.extmath import randomized_svd

from cppt_cli.judge.arrays import Array, Floats
from cppt_cli.judge.constants import COMPONENTS, ESTIMATE_FLOOR, PENALTY, VIEW_WEIGHTS
from cppt_cli.models.sampling import Indexes

_FOLDS = 16
_TARGETS_TOGETHER = 512
"""Bounds the memory that the sums of all folds take."""


def principal_components(views: Floats) -> Floats:
    """[rows, views, width] to [rows, COMPONENTS], strongest first. It overwrites `views`.

    Each view is standardised and gets a fixed length first, so that none drowns the others.
    """
    for index, weight in enumerate(np.array(VIEW_WEIGHTS) / np.linalg.norm(VIEW_WEIGHTS)):
        view = views[:, index]
        view -= view.mean(0)
        view /= view.std(0) + 1e-3
        view *= weight / (np.linalg.norm(view, axis=1, keepdims=True) + 1e-9)
    flat = views.reshape(len(views), -1)
    directions, lengths, _ = randomized_svd(flat, COMPONENTS, n_iter=1, random_state=0)
    return directions * lengths


def log_chances(estimates: Array) -> Array:
    """Of a regression's estimates, which can lie outside 0 to 1."""
    return np.log(estimates.clip(0, 1) + ESTIMATE_FLOOR)


class CrossFit:
    """Ridge regression that predicts each row without any row of the same group.

    The inputs are factorised once, since the noise is fitted by regressing many targets on them.
    """

    def __init__(self, inputs: Floats, groups: Indexes, weights: Array) -> None:
        inputs = np.column_stack([inputs, np.ones(len(inputs))]).astype(np.float32)
        folds = [np.flatnonzero(groups % _FOLDS == fold) for fold in range(_FOLDS)]
        self._folds = [(rows, inputs[rows].T * weights[rows].astype("f")) for rows in folds]
        grams = [weighted @ inputs[rows] for rows, weighted in self._folds]
        gram = sum(grams) + PENALTY * np.eye(inputs.shape[1], dtype="f")
        self._solved = [
            solve(gram - own, inputs[rows].T, assume_a="pos").T
            for rows, own in zip(folds, grams, strict=True)
        ]

    def __call__(self, targets: Array) -> Floats:
        predicted = np.empty(targets.shape, np.float32)
        for at in range(0, targets.shape[1], _TARGETS_TOGETHER):
            columns = slice(at, at + _TARGETS_TOGETHER)
            sums = [weighted @ targets[rows, columns].astype("f") for rows, weighted in self._folds]
            total = sum(sums)
            for (rows, _), solved, own in zip(self._folds, self._solved, sums, strict=True):
                predicted[rows, columns] = solved @ (total - own)
        return predicted
