"""Passes recorded as CUDA graphs. Launched one by one, a base model's kernels leave a card idle."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

Pass = Callable[..., Sequence[Tensor]]

# A pass that reads a tensor on the host cannot be recorded, and a failed try spoils the process.
_RECORDABLE = {"bert", "distilbert", "electra", "roberta", "xlm-roberta"}


def can_replay(backbone: PreTrainedModel) -> bool:
    """If so, it also takes a mask of [rows, 1, 1, length], which it does not look into."""
    config = backbone.config
    return config.model_type in _RECORDABLE and config._attn_implementation == "sdpa"


class Replayed:
    """Runs a shape of input as usual the first time, records it the second, and then replays it.

    The next call overwrites the outputs. `weights` are those that need a gradient.
    """

    def __init__(self, run: Pass, weights: Sequence[nn.Parameter] = ()) -> None:
        self._run, self._weights = run, tuple(weights)
        self._recorded: dict[tuple[torch.Size, ...], Pass | None] = {}

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        shapes = tuple(part.shape for part in inputs)
        if shapes not in self._recorded:
            self._recorded[shapes] = None
            return self._run(*inputs)
        record = self._with_gradients if self._weights else self._without_gradients
        replay = self._recorded[shapes] = self._recorded[shapes] or record(inputs)
        return replay(*inputs)

    def _without_gradients(self, fixed: Sequence[Tensor]) -> Pass:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            outputs = self._run(*fixed)

        def replay(*inputs: Tensor) -> Sequence[Tensor]:
            for place, part in zip(fixed, inputs, strict=True):
                place.copy_(part)
            graph.replay()
            return outputs

        return replay

    def _with_gradients(self, fixed: Sequence[Tensor]) -> Pass:
        # The trial pass must not use up the step's dropout, or a resumed run would differ.
        with torch.random.fork_rng([torch.cuda.current_device()]):
            replay: Any = torch.cuda.make_graphed_callables(
                lambda *inputs: self._run(*inputs[: len(fixed)]),
                (*fixed, *self._weights),
                num_warmup_iters=1,
                allow_unused_input=True,
            )
        return lambda *inputs: replay(*inputs, *self._weights)
