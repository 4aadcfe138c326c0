"""Assembling an ONNX graph from nodes and constants."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from hetgan_edge.graph.ir import QParams

# The oldest with per-channel scales, so that old runtimes and vendors' tools open the file.
OPSET = 13
# The oldest with 16-bit integers.
WIDE_OPSET = 21


class OnnxBuilder:
    """Activations are unsigned, with which ONNX Runtime keeps convolutions integer on x86."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.nodes: list[NodeProto] = []
        self.prefix = ""  # of the names of the next nodes
        self._constants: list[TensorProto] = []
        self._shared: dict[object, str] = {}
        self._shapes: list[ValueInfoProto] = []
        self._qparams: dict[QParams, tuple[str, str]] = {}

    def emit(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.prefix}{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
        return self._constants[-1].name

    def shared(self, value: NDArray[Any]) -> str:
        """A constant that is stored once, however many layers have it, as a window's mask is."""
        key = value.dtype.name, value.shape, value.tobytes()
        if key not in self._shared:
            self._shared[key] = self.constant(value)
        return self._shared[key]

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def declare(self, value: str, shape: Sequence[int | None]) -> str:
        """State the shape of a float `value` that a runtime could not infer."""
        self._shapes.append(helper.make_tensor_value_info(value, TensorProto.FLOAT, shape))
        return value

    def parameters(self, params: QParams) -> tuple[str, str]:
        """The scale and the zero point."""
        if params not in self._qparams:
            zero_point = np.array(params.zero_point - params.integers[0], f"uint{params.bits}")
            self._qparams[params] = self.number(params.scale), self.constant(zero_point)
        return self._qparams[params]

    def quantized_constant(self, value: float, params: QParams) -> str:
        """A constant: the nearest to `value` that `params` holds."""
        steps = np.clip(round(value / params.scale) + params.zero_point, *params.integers)
        stored = np.array([steps - params.integers[0]], f"uint{params.bits}")
        return self.dequantize(self.constant(stored), params)

    def quantize(self, value: str, params: QParams | None) -> str:
        return self.emit("QuantizeLinear", value, *self.parameters(params)) if params else value

    def dequantize(self, value: str, params: QParams | None) -> str:
        return self.emit("DequantizeLinear", value, *self.parameters(params)) if params else value

    def move(
        self, kind: str, value: str, params: QParams | None, *others: str, **options: Any
    ) -> str:
        """An operator that keeps the grid. Qualcomm's compiler takes none on bare integers."""
        return self.quantize(
            self.emit(kind, self.dequantize(value, params), *others, **options), params
        )

    def finish(
        self, inputs: Sequence[ValueInfoProto], output: ValueInfoProto, metadata: Mapping[str, str]
    ) -> bytes:
        """The last node gives `output`."""
        self.nodes[-1].output[0] = output.name
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(
            helper.make_graph(
                self.nodes, "denoiser", inputs, [output], self._constants, value_info=self._shapes
            ),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),
            producer_name="hetgan-edge",
        )
        helper.set_model_props(model, dict(metadata))
        data: bytes = model.SerializeToString(deterministic=True)
        return data
