"""Reading a `.tflite` flatbuffer: its card and operators."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from hetgan_edge.cards import CARD_KEY, FileCard, decode_card
from hetgan_edge.converters.readers.outputs import Pick, chosen
from hetgan_edge.converters.readers.tflite.flatbuffer import unpack
from hetgan_edge.converters.readers.tflite.names import end_names
from hetgan_edge.converters.writers.tflite.builder import AlignedBuffer
from hetgan_edge.errors import InputError
from hetgan_edge.graph.ir import MOST_VALUES
from hetgan_edge.runtime.engine import training_mode

WIDE_TYPES = {
    getattr(schema.TensorType, name)
    for name in "BOOL COMPLEX64 FLOAT32 FLOAT64 INT32 INT64 RESOURCE STRING VARIANT".split()
}
# For each operator that multiplies by a kernel: which tensor has a pixel for each use of it.
KERNEL_USES = {"CONV_2D": -1, "DEPTHWISE_CONV_2D": -1, "TRANSPOSE_CONV": 2}
RANDOM_OPERATORS = {"MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"}


def pack(model: Any) -> bytes:
    model.buffers = [
        AlignedBuffer(buffer.data) if buffer.data is not None else buffer
        for buffer in model.buffers
    ]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


class TFLiteFile:
    """`data` must have passed LiteRT's verifier."""

    def __init__(self, data: bytes, source: object) -> None:
        self.data, self.source = data, source
        self.model = unpack(data)
        self.graph = self.model.subgraphs[0]
        for tensor in self.graph.tensors:
            if tensor.shape is not None and math.prod(map(int, tensor.shape)) > 8 * MOST_VALUES:
                raise InputError(f"{source}: holds a tensor of absurd size {tensor.shape.tolist()}")

    def packed(self) -> bytes:
        """The file with whatever has been changed in `model`."""
        return pack(self.model)

    def with_card(self, card: FileCard) -> bytes:
        entry = next(entry for entry in self.model.metadata if entry.name == CARD_KEY.encode())
        self.model.buffers[entry.buffer].data = np.frombuffer(card.model_dump_json().encode(), "u1")
        return self.packed()

    def macs(self, operator: Any, shapes: Mapping[int, list[int]]) -> int:
        """The operator's multiply-accumulates, where its tensors have these shapes."""
        name, tensors = self.name(operator), [*operator.inputs, operator.outputs[0]]
        if name == "BATCH_MATMUL":
            summed = shapes[tensors[0]][-2 if operator.builtinOptions.adjX else -1]
            return math.prod(shapes[tensors[-1]]) * summed
        place = KERNEL_USES.get(name)
        return math.prod(shapes[tensors[1]] + shapes[tensors[place]][:-1]) if place else 0

    def with_one_output(self, pick: Pick | None) -> bytes:
        outputs, tensors = list(self.graph.outputs), self.graph.tensors
        names = end_names(self.model, "outputs")
        shapes = {name: tensors[i].shape.tolist() for name, i in zip(names, outputs, strict=True)}
        kept = outputs[chosen(shapes, pick, self.source)]
        if len(outputs) == 1:
            return self.data
        self.graph.outputs = [kept]
        for signature in self.model.signatureDefs or ():
            signature.outputs = [end for end in signature.outputs if end.tensorIndex == kept]
        return self.packed()

    def card(self) -> FileCard | None:
        for entry in self.model.metadata or ():
            if entry.name == CARD_KEY.encode():
                text = bytes(self.model.buffers[entry.buffer].data)
                return FileCard.parse(decode_card(text, self.source), self.source)
        return None

    def name(self, operator: Any) -> str:
        return flatbuffer_utils.opcode_to_name(self.model, operator.opcodeIndex) or "UNKNOWN"

    def has_integer_activations(self) -> bool:
        integers = (schema.TensorType.INT8, schema.TensorType.UINT8, schema.TensorType.INT16)
        written = (index for operator in self.graph.operators for index in operator.outputs)
        return any(self.graph.tensors[index].type in integers for index in written)

    def has_narrow_values(self) -> bool:
        """Whether any weight or activation is narrower than float32."""
        tensors = (tensor for graph in self.model.subgraphs for tensor in graph.tensors)
        return any(tensor.type not in WIDE_TYPES for tensor in tensors)

    def refuse_training_mode(self) -> None:
        random = sorted(RANDOM_OPERATORS & self.versions().keys())
        means = (op for op in self.graph.operators if self.name(op) == "MEAN")
        over_batch = [op for op in means if self.constant(op.inputs[1]).tolist() == [0, 1, 2]]
        # Batch normalisation takes a mean and a variance.
        if random or len(over_batch) > 1:
            raise training_mode(self.source, random[0] if random else "batch normalisation")

    def largest_activation(self) -> int:
        """In bytes."""
        made = (self.graph.tensors[i] for op in self.graph.operators for i in op.outputs)
        narrow = (schema.TensorType.INT8, schema.TensorType.UINT8)
        images = (
            tensor for tensor in made if tensor.shape is not None and list(tensor.shape[:1]) == [1]
        )
        return max(
            (math.prod(map(int, t.shape)) * (1 if t.type in narrow else 4) for t in images),
            default=0,
        )

    def versions(self) -> dict[str, int]:
        """The highest version that the file asks of each operator."""
        codes = self.model.operatorCodes
        return dict(
            sorted((self.name(op), codes[op.opcodeIndex].version) for op in self.graph.operators)
        )

    def constant(self, tensor: int) -> Any:
        data = self.model.buffers[self.graph.tensors[tensor].buffer].data
        return np.frombuffer(b"" if data is None else data, np.int32)
