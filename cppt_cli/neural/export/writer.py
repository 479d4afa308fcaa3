"""Any torch network as an ONNX graph, checked against torch before it is kept."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cppt_cli.errors import ExportRefused
from cppt_cli.models.folder import ONNX_GRAPH
from cppt_cli.neural.export.graph import trace
from cppt_cli.neural.export.quantize import Candidate, quantized
from cppt_cli.neural.training.device import Device
from cppt_cli.neural.training.memory import release_memory
from cppt_cli.neural.training.workers import workers
from cppt_cli.scoring.runtime import Inputs, OnnxGraph, Results

Chances = NDArray[np.floating]

# A score this close to one half is a toss-up in torch too, and may fall on either side.
_TOSS_UP = 0.1
_LEAST_AGREEMENT, _LARGEST_MEAN_GAP = 0.97, 0.05
_FIXED_STEPS_GAP = 0.035
_STAND_IN_GAP = 0.03
"""It leaves room for the error of 8 bits."""
_LARGEST_GRAPH = 2_100_000_000


@dataclass(frozen=True)
class Comparison:
    """What a graph is calibrated on, and compared with torch on."""

    batches: Sequence[Inputs]
    """Without padding. Their names are those of the network's arguments, in order."""
    chances: Callable[[Sequence[Results]], Chances]
    """From the batches' outputs to the probabilities [items, ...] that decisions rest on."""
    items: str
    """What those items are, in the plural."""
    probe: Inputs
    """A small batch of built-in text. The folder keeps it, to check each machine that opens it."""
    original: Chances | None = None
    """The chances of the model that the network stands in for, if it is not that model itself."""


def write_graph(
    network: nn.Module, outputs: Sequence[str], draft: Path, precision: str, comparison: Comparison
) -> dict[str, Any]:
    """Returns the figures of parity and speed. `network` is of no use afterwards."""
    release_memory()
    network.cpu().float().eval().requires_grad_(False)
    _check_size(network, precision)
    expected, torch_rate = _timed(partial(in_torch, network), comparison)
    original = expected if comparison.original is None else comparison.original
    if not _passes(figures := parity(original, expected), _STAND_IN_GAP):
        raise _refusal(figures, precision, f"{len(expected)} {comparison.items}")
    [exact] = in_torch(network, [comparison.probe])
    traced = trace(network.half() if precision == "fp16" else network, comparison.probe, outputs)
    network.to("meta")
    release_memory()
    file, candidates = draft / ONNX_GRAPH, iter([Candidate(traced, 0.0)])
    if precision == "int8":
        candidates = quantized(traced, comparison.batches, file)
    for candidate in candidates:
        onnx.save(candidate.graph, file)
        graph = OnnxGraph(file, precision, "cpu")
        with graph.running() as run:
            found, rate = _timed(run, comparison)
        figures = parity(original, found)
        # Fixed steps clip what calibration did not show, so they must pass with room to spare.
        allowed = _FIXED_STEPS_GAP if candidate.fixed_steps else _LARGEST_MEAN_GAP
        if _passes(parity(expected, found), allowed) and _passes(figures, _LARGEST_MEAN_GAP):
            graph.save_reference(comparison.probe, exact)
            return {
                "precision": precision,
                comparison.items: len(expected),
                **figures,
                "int8_share": candidate.int8_share,
                "onnx_per_second": round(rate, 1),
                "torch_per_second": round(torch_rate, 1),
            }
        del graph
    raise _refusal(figures, precision, f"{len(expected)} {comparison.items}")


def in_torch(network: nn.Module, batches: Sequence[Inputs]) -> list[Results]:
    """In fp32, on the CPU."""
    with workers(network, Device("cpu", torch.float32)) as each:
        return list(each(_outputs, batches))


def _passes(figures: dict[str, float], largest_gap: float) -> bool:
    return figures["agreement"] >= _LEAST_AGREEMENT and figures["mean_gap"] <= largest_gap


def _refusal(figures: dict[str, float], precision: str, items: str) -> ExportRefused:
    return ExportRefused(
        f"the {precision} export was refused: it makes torch's decisions on "
        f"{figures['agreement']:.0%} of {items}, and its scores differ "
        f"by {figures['mean_gap']:.3f} on average.",
        remedy="Try --precision fp32.",
    )


def parity(expected: Chances, found: Chances) -> dict[str, float]:
    """A gap is an item's largest change in a probability."""
    before, after = (np.nan_to_num(p, nan=-1).reshape(len(p), -1) for p in (expected, found))
    flipped = ((before >= 0.5) != (after >= 0.5)) & (np.abs(before - 0.5) > _TOSS_UP)
    gaps = np.abs(before - after).max(1)
    return {
        "agreement": round(float(1 - flipped.any(1).mean()), 4),
        "mean_gap": round(float(gaps.mean()), 5),
        "max_gap": round(float(gaps.max()), 5),
    }


def _check_size(network: nn.Module, precision: str) -> None:
    size = sum(part.numel() for part in network.parameters()) * (2 if precision == "fp16" else 4)
    if size > _LARGEST_GRAPH:
        raise ExportRefused(
            f"the {precision} export was refused: it needs a graph of {size / 1e9:.1f} GB, and an "
            f"ONNX file holds {_LARGEST_GRAPH / 1e9:.1f}.",
            remedy="Use the torch model, or export a student of it with --distill.",
        )


def _outputs(network: nn.Module, inputs: Inputs) -> Results:
    outputs = network(*map(torch.from_numpy, inputs.values()))
    return [part.numpy() for part in ([outputs] if isinstance(outputs, Tensor) else outputs)]


def _timed(
    run: Callable[[Sequence[Inputs]], Iterable[Results]], comparison: Comparison
) -> tuple[Chances, float]:
    started = time.perf_counter()
    results = list(run(comparison.batches))
    seconds = time.perf_counter() - started
    chances = comparison.chances(results)
    return chances, len(chances) / seconds
