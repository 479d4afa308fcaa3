"""From cues to a belief: the few weights under which the given labels are likeliest."""

import numpy as np
from scipy.optimize import minimize

from cppt_cli.judge.arrays import Array, softmax

_RIDGE = 0.01
"""Keeps the weights finite where the classes are wholly apart."""


def likeliest_weights(
    cues: Array, offset: Array | float, likelihood: Array, counts: Array, start: Array
) -> Array:
    """The weights for the belief softmax(weights · cues + offset).

    `cues` is [cues, rows, classes]. `likelihood` [rows, classes] is the chance of what was
    observed in a row if that class is right, and each row stands for `counts` of them.
    """
    # With the rows last, sums over a few classes are many times quicker.
    cues, likelihood = (np.ascontiguousarray(a.mT, "f") for a in (cues, likelihood))
    offsets, counts = np.reshape(offset, (-1, 1)).astype("f"), counts.astype("f")

    def misfit(weights: Array) -> tuple[float, Array]:
        belief = softmax(np.tensordot(weights.astype("f"), cues, 1) + offsets, 0)
        joint = belief * likelihood + 1e-30
        evidence = joint.sum(0)
        surprise = (belief - joint / evidence) * counts
        loss = _RIDGE * weights @ weights / 2 - (counts * np.log(evidence)).sum(dtype=float)
        return loss, np.tensordot(cues, surprise, 2) + _RIDGE * weights

    return minimize(misfit, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x
