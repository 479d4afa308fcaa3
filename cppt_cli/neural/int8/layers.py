"""A torch model whose layers multiply in 8 bits, which takes a CPU about half the time.

onnxruntime runs the products, since torch has deprecated its own.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from cppt_cli.neural.int8.calibration import Rounding, damping
from cppt_cli.neural.int8.products import CONTRIB, LEVELS, UNSATURATED_LEVELS, Rewriter
from cppt_cli.neural.training.workers import replica
from cppt_cli.scoring.runtime import may_saturate, session_options

_FEWEST_WEIGHTS = 256 * 256
"""In a smaller product, the rounding takes as long as it saves."""
_LARGEST_ERROR = 0.25
"""Of the output, relative to how much it differs between tokens."""


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, seen: Tensor) -> None:
        super().__init__()
        plan = Rounding(damping(seen.flatten(0, -2).numpy()))
        writer = Rewriter({"rows": plan}, UNSATURATED_LEVELS if may_saturate() else LEVELS)
        writer.product("rows", linear.weight.numpy().T, None, "product")
        rows, product = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("rows", "product")
        )
        graph = helper.make_model(
            helper.make_graph(writer.nodes, "linear", [rows], [product], writer.constants),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)],
            ir_version=10,
        )
        options = session_options()
        # Each of a model's many sessions would keep an arena of its own.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        self._bias = None if linear.bias is None else linear.bias.clone()

    def forward(self, rows: Tensor) -> Tensor:
        [product] = map(torch.from_numpy, self._session.run(None, {"rows": rows.float().numpy()}))
        return product if self._bias is None else product.add_(self._bias)

    def __deepcopy__(self, memo: Any) -> _Int8Linear:
        """Threads may share a session."""
        return self


@torch.no_grad()
def in_int8(model: nn.Module, trial: Callable[[Any], Tensor]) -> nn.Module:
    """A copy that cannot learn, or `model` itself if 8 bits do not suit it. It has `layers`.

    `trial` runs a model on a little text, and gives a vector for each token.
    """
    copy: Any = replica(model)
    large = {
        part: name
        for name, part in copy.layers.named_modules()
        if type(part) is nn.Linear and part.weight.numel() >= _FEWEST_WEIGHTS
    }
    seen: dict[Any, Tensor] = {}
    with ExitStack() as stack:
        for linear in large:
            keep = linear.register_forward_pre_hook(lambda at, args: seen.update({at: args[0]}))
            stack.enter_context(keep)
        exact = trial(copy)
    for linear, values in seen.items():
        copy.layers.set_submodule(large[linear], _Int8Linear(linear, values))
    error = (trial(copy) - exact).square().mean(0) / exact.var(0)
    return copy if seen and error.mean().sqrt() <= _LARGEST_ERROR else model
