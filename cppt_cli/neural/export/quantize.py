"""An ONNX graph in int8, as far as its parity with torch allows."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cppt_cli.neural.export.cpu_graph import masks_gathered_at, tune_for_cpu
from cppt_cli.neural.int8 import calibration
from cppt_cli.neural.int8.calibration import Rounding
from cppt_cli.neural.int8.products import CONTRIB, LEVELS, UNSATURATED_LEVELS, Rewriter
from cppt_cli.scoring.runtime import Inputs, may_saturate

# Smaller products cost too little to be worth any precision.
_FEWEST_WEIGHTS = 1024
_LARGE_TABLE = 1_000_000
_CAUTIOUS_SHARES = (0.85, 0.65, 0.4)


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
            graph = _rewritten(model, products, steps, UNSATURATED_LEVELS)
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
    levels: int = LEVELS,
) -> onnx.ModelProto:
    graph, rewriter = original.graph, Rewriter(plans, levels)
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
    if CONTRIB not in {entry.domain for entry in model.opset_import}:
        model.opset_import.append(helper.make_opsetid(CONTRIB, 1))
    return model
