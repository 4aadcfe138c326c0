"""Space-to-depth and depth-to-space as other operators that give the same integers."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import SpaceToDepth
from hetgan_edge.runtime.litert.file import TFLiteFile


def without_space_to_depth(graph: ir.Graph) -> ir.Graph:
    """Each becomes a strided convolution whose every output channel picks one value."""
    convolutions = {}
    for node in graph.nodes:
        if isinstance(node.op, SpaceToDepth) and node.integer:
            block, depth = node.op.block, graph.shapes[node.output].channels
            picks = np.eye(depth, dtype=np.float32).reshape(depth, block, block, -1)
            convolutions[node.output] = ir.Conv(
                picks.transpose(0, 3, 1, 2),
                np.zeros(depth, np.float32),
                stride=block,
                weight_scale=np.ones(depth, np.float32),
                trailing=(0, 0),
            )
    return graph.with_ops(convolutions)


def without_depth_to_space(data: bytes, source: object) -> bytes:
    """A `.tflite` file in which each is slices, a concatenation and a reshape.

    A deep pixel holds a block's rows one after the other. If each row's channels are cut out, and
    those tensors are set side by side, the values lie in memory just as the wide image's do.
    """
    file = TFLiteFile(data, source)
    operators, file.graph.operators = file.graph.operators, []
    for operator in operators:
        if file.name(operator) == "DEPTH_TO_SPACE":
            _spell_out(file, operator)
        else:
            file.graph.operators.append(operator)
    # A runtime looks up every code that a file lists, used or not.
    used = sorted({operator.opcodeIndex for operator in file.graph.operators})
    file.model.operatorCodes = [file.model.operatorCodes[index] for index in used]
    for operator in file.graph.operators:
        operator.opcodeIndex = used.index(operator.opcodeIndex)
    return file.packed()


def _spell_out(file: TFLiteFile, operator: Any) -> None:
    tensors, block = file.graph.tensors, operator.builtinOptions.blockSize
    (deep,), (wide,) = operator.inputs, operator.outputs
    like, (_, height, width, depth) = tensors[wide], tensors[deep].shape
    version = {schema.TensorType.INT8: 2, schema.TensorType.INT16: 3}.get(like.type, 1)

    def activation(*shape: int) -> int:
        name = b"%s:%d" % (like.name, len(tensors))
        tensors.append(schema.TensorT(list(shape), like.type, 0, name, like.quantization))
        return len(tensors) - 1

    def integers(*values: int) -> int:
        file.model.buffers.append(schema.BufferT(np.array(values, np.int32).view(np.uint8)))
        buffer, name = len(file.model.buffers) - 1, b"%d" % len(tensors)
        tensors.append(schema.TensorT([len(values)], schema.TensorType.INT32, buffer, name))
        return len(tensors) - 1

    def emit(name: str, version: int, inputs: list[int], output: int, options: Any = None) -> int:
        file.graph.operators.append(file.operator(name, version, inputs, output, options))
        return output

    row, rows = depth // block, []
    for start in range(0, depth, row):
        limits = integers(0, 0, 0, start), integers(0, 0, 0, start + row), integers(1, 1, 1, 1)
        whole_sides = schema.StridedSliceOptionsT(endMask=0b0111)
        cut = activation(1, height, width, row)
        rows.append(emit("STRIDED_SLICE", 2, [deep, *limits], cut, whole_sides))
    joined = activation(1, height, block * width, row)
    emit("CONCATENATION", version, rows, joined, schema.ConcatenationOptionsT(axis=2))
    emit("RESHAPE", 1, [joined, integers(*like.shape)], wide)
