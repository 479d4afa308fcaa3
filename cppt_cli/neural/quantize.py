"""int8 matrix products with a scale for each token.

onnxruntime's dynamic quantisation takes one scale from the whole batch, which makes a record's
scores depend on its neighbours and lets one outlier cost every token its precision.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_CONTRIB = "com.microsoft"
# Smaller products cost too little to be worth any precision.
_FEWEST_WEIGHTS = 1024


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._graph = graph
        self._quantized: dict[str, tuple[str, str]] = {}
        self._step, self._zero = self._constant(np.float32(1 / 127)), self._constant(np.uint8(128))
        self._last_axis, self._tiny = self._constant([-1]), self._constant(np.float32(1e-12))

    def product(self, node: onnx.NodeProto, weights: np.ndarray[Any, Any]) -> None:
        scales = np.abs(weights).max(0).clip(1e-12) / 127
        columns = self._constant((weights / scales).round().astype(np.int8))
        rows, peak = self._rows(node.input[0])
        inputs = (rows, columns, self._step, self._constant(scales), self._zero)
        unit = self._add("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)
        self.nodes.append(helper.make_node("Mul", [unit, peak], node.output))

    def _rows(self, name: str) -> tuple[str, str]:
        """The tensor in uint8, and each row's peak. Query, key and value share theirs."""
        if name not in self._quantized:
            peak = self._add("ReduceMax", self._add("Abs", name), self._last_axis)
            peak = self._add("Add", peak, self._tiny)
            unit = self._add("Div", name, peak)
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


def quantize(model: onnx.ModelProto) -> None:
    """Rewrite the products inside the layers. The head and the verbalizer stay in fp32."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    # What follows the gathering of the masks runs on two positions, not on all of them.
    gathers = [at for at, node in enumerate(graph.node) if node.op_type == "GatherElements"]
    rewriter = _Rewriter(graph)
    for at, node in enumerate(graph.node):
        weights = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        large = weights and len(weights.dims) == 2 and np.prod(weights.dims) >= _FEWEST_WEIGHTS
        if weights and large and at < gathers[-1]:
            rewriter.product(node, numpy_helper.to_array(weights))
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
