"""The ONNX runtime. It imports neither torch nor transformers."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from cppt_cli.cores import usable_cores
from cppt_cli.errors import CpptError, InputError
from cppt_cli.models.folder import ONNX_GRAPH, REFERENCE
from cppt_cli.scoring.batching import Network, Outputs, Start, equal_length_batches, in_order, stack
from cppt_cli.scoring.prompt import Prompt

Inputs = Mapping[str, NDArray[np.int64]]
"""One batch: [rows, length] for each of a graph's inputs, by name."""
Results = Sequence[NDArray[np.float32]]
"""A graph's outputs for one batch."""

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# On a CPU, a batch this small keeps its activations in the cache.
_BATCH_TOKENS = {_CPU: 256, _CUDA: 16384}
# On a CPU the fused kernel is slower than the two that it replaces.
_SLOWER = {_CPU: ["SkipLayerNormFusion"], _CUDA: []}
_SWAP = "Run: pip uninstall -y onnxruntime onnxruntime-gpu && pip install"
_HARMLESS_GAP = 0.02
"""Relative to the outputs' spread. A GPU's fp16 arithmetic stays within it."""


class OnnxGraph:
    """Runs one batch on each core, which is quicker than sharing each batch between them."""

    def __init__(self, file: Path, precision: str, device: str = "auto") -> None:
        """If the file has reference outputs beside it, this machine must reproduce them."""
        _refuse_two_wheels()
        import onnxruntime

        self._file = file
        self._reference = file.with_name(file.name.removesuffix(ONNX_GRAPH) + REFERENCE)
        self._provider = _provider(device, precision, onnxruntime.get_available_providers())
        self.batch_tokens = _BATCH_TOKENS[self._provider]
        try:
            with redirect_stdout(StringIO()):
                self._session: Any = onnxruntime.InferenceSession(
                    file,
                    session_options(),
                    providers=[self._provider],
                    enable_fallback=0,
                    disabled_optimizers=_SLOWER[self._provider],
                )
        except Exception as error:
            if self._provider == _CPU:
                raise
            raise _cuda_failed(str(error)) from None
        if self._provider not in self._session.get_providers():
            raise _cuda_failed("its libraries did not load")
        if self._reference.exists():
            self._check_reference()

    def run(self, inputs: Inputs) -> Results:
        return self._session.run(None, dict(inputs))

    @contextmanager
    def running(self) -> Iterator[Callable[[Iterable[Inputs]], Iterator[Results]]]:
        """Yields a function that starts every batch at once, and iterates over their results."""
        pool = ThreadPoolExecutor(usable_cores() if self._provider == _CPU else 1)
        try:
            yield partial(pool.map, self.run)
        finally:
            pool.shutdown(cancel_futures=True)

    def save_reference(self, inputs: Inputs, exact: Results) -> None:
        """Another machine may differ from this one by twice what this one does from `exact`."""
        found = self.run(inputs)
        tensors: dict[str, Any] = {f"input.{name}": ids for name, ids in inputs.items()}
        tensors |= {f"output.{at}": output for at, output in enumerate(found)}
        tensors["tolerance"] = np.array([2 * _gap(exact, found) + _HARMLESS_GAP], np.float32)
        save_file(tensors, self._reference)

    def _check_reference(self) -> None:
        saved = load_file(self._reference)
        found = self.run(
            {one.name: saved[f"input.{one.name}"] for one in self._session.get_inputs()}
        )
        gap = _gap([saved[f"output.{at}"] for at in range(len(found))], found)
        if not gap <= saved["tolerance"][0]:
            raise CpptError(
                f"{self._file.parent}: on this machine the model's outputs differ by {gap:.0%} "
                "from those at its export. Upgrade onnxruntime, or export with --precision fp32."
            )


class OnnxNetwork(Network):
    """The graph of a typing model."""

    def __init__(self, file: Path, precision: str, device: str = "auto") -> None:
        self._graph = OnnxGraph(file, precision, device)

    @contextmanager
    def running(self) -> Iterator[Start]:
        def start(prompts: Sequence[Prompt]) -> Callable[[], Outputs]:
            batches = equal_length_batches(prompts, self._graph.batch_tokens)
            return partial(in_order, batches, each(graph_inputs(prompts, own) for own in batches))

        with self._graph.running() as each:
            yield start


def session_options() -> Any:
    import onnxruntime

    # Its Windows tracing does not read ORT_DISABLE_TELEMETRY.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False
    if may_saturate():
        # This takes a slower, exact kernel for each matrix that has a weight beyond ±64.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def may_saturate() -> bool:
    """Without VNNI, x86 adds each pair of 8-bit products in 16 bits."""
    extensions = np.show_config("dicts")["SIMD Extensions"]
    present = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    return present.isdisjoint({"AVX512_CLX", "AVX512_ICL", "NEON"})


def graph_inputs(prompts: Sequence[Prompt], batch: Sequence[int]) -> Inputs:
    return dict(zip(Prompt._fields, stack(prompts, batch), strict=True))


def _gap(expected: Results, found: Results) -> float:
    """The largest of the outputs' typical differences, each relative to its spread."""
    pairs = zip(expected, found, strict=True)
    return float(np.max([np.sqrt(np.square(a - b).mean()) / (a.std() + 1e-9) for a, b in pairs]))


def _provider(device: str, precision: str, available: Sequence[str]) -> str:
    if device == "cpu" or (device == "auto" and (precision == "int8" or _CUDA not in available)):
        return _CPU
    if device == "mps":
        raise InputError("--device mps runs torch models only. Use --device cpu for an ONNX model.")
    if _CUDA not in available:
        raise InputError(f"--device cuda needs onnxruntime-gpu. {_SWAP} onnxruntime-gpu")
    if precision == "int8":
        raise InputError("an int8 model runs on the CPU only. Export with --precision fp16.")
    return _CUDA


def _cuda_failed(cause: str) -> CpptError:
    return CpptError(
        f"onnxruntime could not start CUDA ({cause.strip().splitlines()[0][:200]}). Check the "
        "driver, CUDA and cuDNN, or use --device cpu."
    )


def _refuse_two_wheels() -> None:
    # Importing importlib.metadata would take a tenth of a short run.
    def installed(name: str) -> bool:
        return any(any(Path(place).glob(f"{name}-*.dist-info")) for place in sys.path)

    if installed("onnxruntime_gpu") and installed("onnxruntime"):
        raise InputError(
            "onnxruntime and onnxruntime-gpu are both installed, and they overwrite each other's "
            f"files. {_SWAP} onnxruntime-gpu (or onnxruntime, for the CPU)"
        )
