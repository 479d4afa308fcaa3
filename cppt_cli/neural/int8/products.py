"""int8 matrix products whose scales are fixed, or belong to one token.

onnxruntime's dynamic quantisation takes one scale from the whole batch, which makes a record's
scores depend on its neighbours and lets one outlier cost every token its precision.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cppt_cli.judge.arrays import Array
from cppt_cli.neural.int8 import calibration
from cppt_cli.neural.int8.calibration import Rounding

CONTRIB = "com.microsoft"
LEVELS, UNSATURATED_LEVELS = 127, 64
"""Weights within ±64 run on the quick kernel even where the CPU lacks VNNI."""


class Rewriter:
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
        product = self._add("MatMulIntegerToFloat", *inputs, domain=CONTRIB)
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
