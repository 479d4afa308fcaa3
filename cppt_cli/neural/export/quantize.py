"""int8 matrix products whose scales are fixed, or belong to one token.

onnxruntime's dynamic quantisation takes one scale from the whole batch, which makes a record's
scores depend on its neighbours and lets one outlier cost every token its precision.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cppt_cli.judge.arrays import Array
from cppt_cli.neural.export import calibration
from cppt_cli.neural.export.calibration import Rounding
from cppt_cli.neural.export.cpu_graph import masks_gathered_at, tune_for_cpu
from cppt_cli.scoring.runtime import Inputs, may_saturate

_CONTRIB = "com.microsoft"
# Smaller products cost too little to be worth any precision.
_FEWEST_WEIGHTS = 1024
_LARGE_TABLE = 1_000_000
_LEVELS, _UNSATURATED_LEVELS = 127, 64
"""Weights within ±64 run on the quick kernel even where the CPU lacks VNNI."""
_CAUTIOUS_SHARES = (0.85, 0.65, 0.4)


class _Rewriter:
    def __init__(self, plans: Mapping[str, Rounding], levels: int) -> None:
        self._plans, self._levels = plans, levels
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._quantized: dict[str, tuple[str, str, str, str | None]] = {}
        self._last_axis, self._tiny = self._constant([-1]), self._constant(np.float32(1e-12))

    def product(self, source: str, weights: Array, bias: Array | None, output: str) -> None:
        plan = self._plans[source]
        if plan.factors is not None:
            weights = weights / plan.factors[:, None]
        scales = calibration.steps(weights, 0, self._levels)[0]
        columns = (weights / scales).round().astype(np.int8)
        rows, step, zero, peak = self._rows(source)
        inputs = [rows, self._constant(columns), step, self._constant(scales), zero]
        # Without a zero point for the weights, onnxruntime 1.24 to 1.29 abort on older CPUs.
        inputs.append(self._constant(np.int8(0)))
        if bias is not None:
            # On an average token, the bias makes up for the rounding of the weights.
            inputs.append(self._constant(bias + plan.mean @ (weights - columns * scales)))
        product = self._add("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)
        operator, operands = ("Mul", [product, peak]) if peak else ("Identity", [product])
        self.nodes.append(helper.make_node(operator, operands, [output]))

    def lookup(self, table: Array, indexes: str, output: str) -> None:
        """Embeddings are most of a file, whose size sets the time that a run takes to start."""
        steps = calibration.steps(table, 1)
        rows = self._add("Gather", self._constant((table / steps).round().astype(np.int8)), indexes)
        rows = self._add("Cast", rows, to=onnx.TensorProto.FLOAT)
        scales = self._add("Gather", self._constant(steps), indexes)
        self.nodes.append(helper.make_node("Mul", [rows, scales], [output]))

    def _rows(self, name: str) -> tuple[str, str, str, str | None]:
        """The tensor in uint8, its step and zero, and any row peaks. Its products share them."""
        if name not in self._quantized:
            values, plan, peak = name, self._plans[name], None
            if plan.factors is not None:
                values = self._add("Mul", name, self._constant(plan.factors))
            if plan.step is None:
                peak = self._add("ReduceMax", self._add("Abs", values), self._last_axis)
                peak = self._add("Add", peak, self._tiny)
                values = self._add("Div", values, peak)
            step = self._constant(np.float32(plan.step or 1 / 127))
            zero = self._constant(np.uint8(plan.zero))
            rows = self._add("QuantizeLinear", values, step, zero)
            self._quantized[name] = rows, step, zero, peak
        return self._quantized[name]

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"int8_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class Candidate(NamedTuple):
    graph: onnx.ModelProto
    int8_share: float
    """Of the layers' products."""
    fixed_steps: bool = False


def quantized(
    model: onnx.ModelProto, batches: Sequence[Inputs], scratch: Path
) -> Iterator[Candidate]:
    """Ever more cautious graphs: fixed steps, a step for each token, then fewer int8 products.

    The products that rounding hurts most are the first to be spared. The head and the verbalizer
    always stay in fp32.
    """
    nodes = model.graph.node
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    weighted = {
        at: tuple(weights.dims)
        for at, node in enumerate(nodes)
        if node.op_type == "MatMul" and (weights := constants.get(node.input[1]))
        if len(weights.dims) == 2 and np.prod(weights.dims) >= _FEWEST_WEIGHTS
    }
    # After the masks are gathered come the last layer's two oblong products, if any, and the head.
    last = masks_gathered_at(nodes) or len(nodes)
    products = {at for at in weighted if at < last}
    oblong = {weighted[at] for at in products if weighted[at][0] != weighted[at][1]}
    everywhere = {nodes[at].input[0] for at in products}
    products |= {at for at, shape in weighted.items() if shape in oblong}
    seen = calibration.activations(
        model, sorted({nodes[at].input[0] for at in products}), batches, scratch
    )
    plans = {name: Rounding(calibration.damping(values)) for name, values in seen.items()}
    # At the masks alone, too few tokens were seen to fix a step, and it would save nothing.
    fixed = {name: calibration.fixed_rounding(seen[name]) for name in everywhere}
    if may_saturate():
        for steps in (plans | fixed, plans):
            graph = _rewritten(model, products, steps, _UNSATURATED_LEVELS)
            yield Candidate(graph, 1.0, fixed_steps=steps is not plans)
    yield Candidate(_rewritten(model, products, plans | fixed), 1.0, fixed_steps=True)
    yield Candidate(_rewritten(model, products, plans), 1.0)

    def error(at: int) -> float:
        values, factors = seen[nodes[at].input[0]], plans[nodes[at].input[0]].factors
        factors = np.ones(values.shape[1], np.float32) if factors is None else factors
        weights = numpy_helper.to_array(constants[nodes[at].input[1]])
        return calibration.rounding_error(values * factors, weights / factors[:, None])

    safest = sorted(sorted(products), key=error)
    for share in _CAUTIOUS_SHARES:
        chosen = set(safest[: round(share * len(safest))])
        yield Candidate(_rewritten(model, chosen, plans), share)


def _is_large_lookup(node: onnx.NodeProto, constants: Mapping[str, onnx.TensorProto]) -> bool:
    table = constants.get(node.input[0]) if node.op_type == "Gather" else None
    if table is None or any(one.name == "axis" and one.i for one in node.attribute):
        return False
    return len(table.dims) == 2 and bool(np.prod(table.dims) >= _LARGE_TABLE)


def _rewritten(
    original: onnx.ModelProto,
    products: Collection[int],
    plans: Mapping[str, Rounding],
    levels: int = _LEVELS,
) -> onnx.ModelProto:
    graph, rewriter = original.graph, _Rewriter(plans, levels)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    vectors = {tensor.name for tensor in graph.initializer if len(tensor.dims) == 1}
    readers = Counter(name for node in graph.node for name in node.input)
    biased = {
        node.input[0]: node
        for node in graph.node
        if node.op_type == "Add" and node.input[1] in vectors and readers[node.input[0]] == 1
    }
    done = set()
    for at, node in enumerate(graph.node):
        if at in products:
            source, output, bias = node.input[0], node.output[0], None
            if plans[source].step and output in biased:
                output, bias = (
                    biased[output].output[0],
                    numpy_helper.to_array(constants[biased[output].input[1]]),
                )
                done.add(output)
            rewriter.product(source, numpy_helper.to_array(constants[node.input[1]]), bias, output)
        elif _is_large_lookup(node, constants) and readers[node.input[0]] == 1:
            table = numpy_helper.to_array(constants[node.input[0]])
            rewriter.lookup(table, node.input[1], node.output[0])
        elif node.output[0] not in done:
            rewriter.nodes.append(node)
    # A copy of the whole would keep the fp32 weights' memory even after they were deleted.
    used = {name for node in rewriter.nodes for name in node.input}
    kept = [*(tensor for tensor in graph.initializer if tensor.name in used), *rewriter.constants]
    model = helper.make_model(
        helper.make_graph(
            rewriter.nodes, graph.name, graph.input, graph.output, kept, value_info=graph.value_info
        ),
        opset_imports=original.opset_import,
        ir_version=original.ir_version,
    )
    tune_for_cpu(model)
    if _CONTRIB not in {entry.domain for entry in model.opset_import}:
        model.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return model
