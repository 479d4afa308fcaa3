"""Equations 1 and 2: keep the test texts that resemble a training set, so that a drop in F1
comes from the labels and not from the topic.
"""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""Of unit length, [texts, width]."""

ENCODER = "sentence-transformers/all-mpnet-base-v2"
SIGMA = 0.7
_CELLS_AT_ONCE = 2**24


def similarities(texts: Vectors, dataset: Vectors, skip_own: bool = False) -> Vectors:
    """Equation 1: each text's greatest cosine with one of the dataset's."""
    rows, best = max(_CELLS_AT_ONCE // len(dataset), 1), np.empty(len(texts), np.float32)
    for at in range(0, len(texts), rows):
        cosines = texts[at : at + rows] @ dataset.T
        if skip_own:
            np.fill_diagonal(cosines[:, at:], -1)
        best[at : at + rows] = cosines.max(1)
    return best


def threshold(dataset: Vectors, sigma: float) -> float:
    """Equation 2: σ times the mean similarity of a dataset's text to the rest of the dataset."""
    return sigma * float(similarities(dataset, dataset, skip_own=True).mean())
