"""Assembling a `.tflite` flatbuffer from tensors and operators, on LiteRT's own schema."""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools.flatbuffer_utils import convert_object_to_bytearray
from numpy.typing import DTypeLike, NDArray


class AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """The schema asks for 16-byte alignment, which the generated Python code leaves out."""

    def Pack(self, builder: flatbuffers.Builder) -> Any:  # noqa: N802
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


class TFLiteBuilder:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[], name="main")
        self._buffers = [schema.BufferT()]
        self.prefix = ""  # of the names of the next tensors
        self._shared: dict[object, int] = {}
        self._codes: list[tuple[int, int]] = []

    def tensor(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        scales: Sequence[float] | NDArray[Any] | None = None,
        zero_point: int = 0,
        axis: int = 0,
    ) -> int:
        """Add a tensor, quantized along `axis` if it has `scales`, and return its index."""
        index, kind = len(self._graph.tensors), np.dtype(dtype).name.upper()
        tensor = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, kind))
        tensor.name = f"{self.prefix}{index}"
        if scales is not None:
            tensor.quantization = schema.QuantizationParametersT(
                scale=np.asarray(scales, np.float32),
                zeroPoint=np.full(len(scales), zero_point, np.int64),
                quantizedDimension=axis,
            )
        self._graph.tensors.append(tensor)
        return index

    def constant(
        self,
        value: NDArray[Any],
        scales: NDArray[Any] | None = None,
        zero_point: int = 0,
        axis: int = 0,
    ) -> int:
        index = self.tensor(value.shape, value.dtype, scales, zero_point, axis)
        self._graph.tensors[index].buffer = self._buffer(value.tobytes())
        return index

    def shared(self, value: NDArray[Any]) -> int:
        """A constant that is stored once, however many layers have it, as a window's mask is."""
        key = value.dtype.name, value.shape, value.tobytes()
        if key not in self._shared:
            self._shared[key] = self.constant(value)
        return self._shared[key]

    def operator(
        self, name: str, version: int, inputs: Sequence[int], output: int, options: Any = None
    ) -> int:
        code = (getattr(schema.BuiltinOperator, name), version)
        if code not in self._codes:
            self._codes.append(code)
        operator = schema.OperatorT(self._codes.index(code), list(inputs), [output])
        if options is not None:
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        self._graph.operators.append(operator)
        return output

    def finish(
        self, inputs: Mapping[str, int], outputs: Mapping[str, int], metadata: Mapping[str, str]
    ) -> bytes:
        graph = self._graph
        graph.inputs, graph.outputs = list(inputs.values()), list(outputs.values())
        for name, index in (*inputs.items(), *outputs.items()):
            graph.tensors[index].name = name
        model = schema.ModelT(version=3, subgraphs=[graph], description="hetgan-edge")
        model.operatorCodes = [
            schema.OperatorCodeT(min(code, 127), None, version, code)
            for code, version in self._codes
        ]
        ends = ([schema.TensorMapT(*end) for end in named.items()] for named in (inputs, outputs))
        model.signatureDefs = [schema.SignatureDefT(*ends, signatureKey="serving_default")]
        model.metadata = [
            schema.MetadataT(k, self._buffer(v.encode())) for k, v in metadata.items()
        ]
        model.buffers = self._buffers
        return bytes(convert_object_to_bytearray(model))

    def _buffer(self, data: bytes) -> int:
        self._buffers.append(AlignedBuffer(np.frombuffer(data, np.uint8)))
        return len(self._buffers) - 1
