"""Each layer's share of a `.tflite` file's multiplications and time.

LiteRT's Python interface has no profiler, so each layer is timed as a file of its own.
"""

import copy
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from hetgan_edge.errors import blaming
from hetgan_edge.progress import Progress
from hetgan_edge.runtime.litert.engine import native_log_hidden
from hetgan_edge.runtime.litert.file import TFLiteFile, pack


@dataclass(frozen=True)
class LayerCost:
    """`macs` and `time` are its shares of all the layers'. `ms` is for one tile on one thread."""

    name: str
    operators: list[str]
    macs: float
    time: float
    ms: float


def layer_costs(file: TFLiteFile, runs: int, progress: Progress) -> list[LayerCost]:
    """In running order. Neighbouring operators whose outputs bear one name are one layer."""
    tensors = file.graph.tensors
    shapes = {i: list(map(int, () if t.shape is None else t.shape)) for i, t in enumerate(tensors)}

    def name(operator: Any) -> str:
        return re.sub(r"#\d+$", "", (tensors[operator.outputs[0]].name or b"").decode())

    layers = [(key, list(group)) for key, group in groupby(file.graph.operators, name)]
    times: list[float] = []
    for key, operators in layers:
        progress("Timing the layers", len(times) / len(layers))
        with blaming(file.source, f"its layer {key} cannot be timed alone"):
            times.append(_milliseconds(_alone(file, operators), runs))
    macs = [sum(file.macs(each, shapes) for each in operators) for _, operators in layers]
    return [
        LayerCost(key, list(map(file.name, ops)), count / (sum(macs) or 1), ms / sum(times), ms)
        for (key, ops), count, ms in zip(layers, macs, times, strict=True)
    ]


def _alone(file: TFLiteFile, operators: Sequence[Any]) -> bytes:
    """A file of these operators, whose inputs are the activations that they read."""
    used = [int(x) for op in operators for x in (*op.inputs, *op.outputs) if x >= 0]
    places = {old: new for new, old in enumerate(dict.fromkeys(used))} | {-1: -1}
    graph, buffers = schema.SubGraphT(tensors=[], operators=[], inputs=[]), [schema.BufferT()]
    made = {int(index) for operator in operators for index in operator.outputs}
    for old in dict.fromkeys(used):
        graph.tensors.append(tensor := copy.copy(file.graph.tensors[old]))
        buffer, tensor.buffer, tensor.shapeSignature = file.model.buffers[tensor.buffer], 0, None
        if buffer.data is not None and len(buffer.data):
            tensor.buffer = len(buffers)
            buffers.append(buffer)
        elif old not in made:
            graph.inputs.append(places[old])
    for operator in map(copy.copy, operators):
        operator.inputs = [places[index] for index in operator.inputs]
        operator.outputs = [places[index] for index in operator.outputs]
        graph.operators.append(operator)
    read = {index for operator in graph.operators for index in operator.inputs}
    graph.outputs = sorted({places[index] for index in made} - read)
    return pack(schema.ModelT(3, file.model.operatorCodes, [graph], buffers=buffers))


def _milliseconds(data: bytes, runs: int) -> float:
    with native_log_hidden():
        interpreter = Interpreter(model_content=data, num_threads=1)
        interpreter.allocate_tensors()
    for given in interpreter.get_input_details():
        interpreter.set_tensor(given["index"], np.ones(given["shape"], given["dtype"]))
    best = math.inf
    for _ in range(runs + 1):
        started = time.perf_counter()
        interpreter.invoke()
        best = min(best, time.perf_counter() - started)
    return 1000 * best
