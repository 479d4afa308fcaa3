"""int8 matrix products with a scale for each token.

onnxruntime's dynamic quantisation takes one scale from the whole batch, which makes a record's
scores depend on its neighbours and lets one outlier cost every token its precision.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cppt_cli.denoise.linear import Array
from cppt_cli.denoise.prompt import Prompt
from cppt_cli.neural import calibration

_CONTRIB = "com.microsoft"
# Smaller products cost too little to be worth any precision.
_FEWEST_WEIGHTS = 1024
_CAUTIOUS_SHARES = (0.85, 0.65, 0.4)


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto, damping: Mapping[str, Array | None]) -> None:
        self._damping = damping
        self.nodes: list[onnx.NodeProto] = []
        self._graph = graph
        self._quantized: dict[str, tuple[str, str]] = {}
        self._step, self._zero = self._constant(np.float32(1 / 127)), self._constant(np.uint8(128))
        self._last_axis, self._tiny = self._constant([-1]), self._constant(np.float32(1e-12))

    def product(self, node: onnx.NodeProto, weights: Array) -> None:
        if (factors := self._damping[node.input[0]]) is not None:
            weights = weights / factors[:, None]
        scales = calibration.steps(weights, 0)[0]
        columns = self._constant((weights / scales).round().astype(np.int8))
        rows, peak = self._rows(node.input[0])
        inputs = (rows, columns, self._step, self._constant(scales), self._zero)
        unit = self._add("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)
        self.nodes.append(helper.make_node("Mul", [unit, peak], node.output))

    def _rows(self, name: str) -> tuple[str, str]:
        """The tensor in uint8, and each row's peak. Query, key and value share theirs."""
        if name not in self._quantized:
            values = name
            if self._damping[name] is not None:
                values = self._add("Mul", name, self._constant(self._damping[name]))
            peak = self._add("ReduceMax", self._add("Abs", values), self._last_axis)
            peak = self._add("Add", peak, self._tiny)
            unit = self._add("Div", values, peak)
            self._quantized[name] = self._add("QuantizeLinear", unit, self._step, self._zero), peak
        return self._quantized[name]

    def _add(self, operator: str, *inputs: str, domain: str = "") -> str:
        output = f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=domain))
        return output

    def _constant(self, value: Any) -> str:
        name = f"int8_constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def quantized(
    model: onnx.ModelProto, prompts: Sequence[Prompt]
) -> Iterator[tuple[onnx.ModelProto, float]]:
    """Ever more cautious graphs, each with its share of the layers' products that are in int8.

    The products that rounding hurts most are the first to be spared. The head and the verbalizer
    always stay in fp32.
    """
    nodes = model.graph.node
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    # What follows the gathering of the masks runs on two positions, not on all of them.
    last = max(at for at, node in enumerate(nodes) if node.op_type == "GatherElements")
    products = {
        at: numpy_helper.to_array(weights)
        for at, node in enumerate(nodes[:last])
        if node.op_type == "MatMul" and (weights := constants.get(node.input[1]))
        if len(weights.dims) == 2 and np.prod(weights.dims) >= _FEWEST_WEIGHTS
    }
    seen = calibration.activations(model, sorted({nodes[at].input[0] for at in products}), prompts)
    damping = {name: calibration.damping(values) for name, values in seen.items()}
    yield _rewritten(model, products, damping), 1.0

    def error(at: int) -> float:
        values, factors = seen[nodes[at].input[0]], damping[nodes[at].input[0]]
        factors = np.ones(values.shape[1], np.float32) if factors is None else factors
        return calibration.rounding_error(values * factors, products[at] / factors[:, None])

    safest = sorted(products, key=error)
    for share in _CAUTIOUS_SHARES:
        chosen = {at: products[at] for at in safest[: round(share * len(safest))]}
        yield _rewritten(model, chosen, damping), share


def _rewritten(
    original: onnx.ModelProto, products: Mapping[int, Array], damping: Mapping[str, Array | None]
) -> onnx.ModelProto:
    model = deepcopy(original)
    graph = model.graph
    rewriter = _Rewriter(graph, damping)
    for at, node in enumerate(graph.node):
        if at in products:
            rewriter.product(node, products[at])
        else:
            rewriter.nodes.append(node)
    used = {name for node in rewriter.nodes for name in node.input}
    del graph.node[:]
    graph.node.extend(rewriter.nodes)
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in used:
            del graph.initializer[at]
    if _CONTRIB not in {entry.domain for entry in model.opset_import}:
        model.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return model
