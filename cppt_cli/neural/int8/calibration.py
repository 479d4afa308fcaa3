"""What 8 bits would do to each matrix product, measured on a few texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from cppt_cli.judge.arrays import Array
from cppt_cli.scoring.runtime import Inputs, session_options

_TEXTS = 16
_OUTLIER = 10
_USUAL, _WIDE, _LEVELLING, _HEADROOM = 0.95, 3, 0.75, 1.15


class Rounding(NamedTuple):
    """How a product's input becomes 8 bits."""

    factors: Array | None
    """For each channel. The weights are divided by the same."""
    step: float | None = None
    """None gives each token its own."""
    zero: int = 128
    mean: Array | None = None
    """Of each channel, after its factor."""


def activations(
    model: onnx.ModelProto, names: Sequence[str], batches: Sequence[Inputs], scratch: Path
) -> dict[str, Array]:
    """[tokens, channels] for each named tensor. The file `scratch` is overwritten."""
    outputs = len(model.graph.output)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    # From a file and unpacked, the weights are in memory once instead of three times.
    options = session_options()
    options.add_session_config_entry("session.disable_prepacking", "1")
    onnx.save(model, scratch)
    session = onnxruntime.InferenceSession(scratch, options, providers=["CPUExecutionProvider"])
    del model.graph.output[outputs:]
    texts = [
        {name: part[row : row + 1] for name, part in batch.items()}
        for batch in batches
        for row in range(len(next(iter(batch.values()))))
    ]
    chosen = np.linspace(0, len(texts) - 1, min(len(texts), _TEXTS)).astype(int)
    runs = [session.run(names, texts[index]) for index in chosen]
    return {
        name: np.vstack([run[at].reshape(-1, run[at].shape[-1]) for run in runs])
        for at, name in enumerate(names)
    }


def damping(values: Array) -> Array | None:
    """A factor for each channel, if a few channels dwarf the others.

    Such a channel would leave the rest of its row a handful of levels. Half of its excess, in
    logarithms, moves into the weights, as in SmoothQuant.
    """
    size = np.sqrt(np.square(values).mean(0)) + 1e-12
    excess = (size / np.median(size)).clip(1)
    return excess**-0.5 if excess.max() > _OUTLIER else None


def fixed_rounding(values: Array) -> Rounding:
    """One step for every token, after most of the wide channels' excess moves into the weights."""
    peaks = np.abs(values).max(0) + 1e-12
    excess = (peaks / np.quantile(peaks, _USUAL)).clip(1)
    factors = excess**-_LEVELLING if excess.max() > _WIDE else None
    levelled = values if factors is None else values * factors
    low, high = (
        float(end) * _HEADROOM for end in (levelled.min(initial=0), levelled.max(initial=0))
    )
    step = max(high - low, 1e-9) / 255
    return Rounding(factors, step, round(-low / step), levelled.mean(0))


def steps(values: Array, axis: int, levels: int = 127) -> Array:
    return np.abs(values).max(axis, keepdims=True).clip(1e-12) / levels


def rounding_error(values: Array, weights: Array) -> float:
    """The error that 8 bits put into the product, relative to its typical entry."""

    def rounded(matrix: Array, axis: int) -> Array:
        return (matrix / steps(matrix, axis)).round() * steps(matrix, axis)

    exact = values @ weights
    error = np.abs(rounded(values, 1) @ rounded(weights, 0) - exact).mean()
    return float(error / (np.median(np.abs(exact)) + 1e-12))
