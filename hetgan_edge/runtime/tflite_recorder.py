"""A loaded `.tflite` file's operators, with the shapes that its tensors have."""

import math
from collections.abc import Hashable
from typing import Any

from ai_edge_litert.interpreter import Interpreter

from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.runtime.reach import Shape, Tensor
from hetgan_edge.runtime.recording import Recording, Step
from hetgan_edge.runtime.tflite_reach import CONVOLUTIONS, RULES, dilated


def computes_constants(file: TFLiteFile) -> bool:
    """Whether some shape or constant is known only once the file has run."""
    kinds = {kind for kind, *_ in _sorted(file)[1]}
    return bool(kinds - {"DEQUANTIZE"})


def _sorted(file: TFLiteFile) -> tuple[list[Step], list[tuple[str, list[int], list[int]]]]:
    """The operators that are given pixel values, and the others' kinds, inputs and outputs."""
    activations, steps, others = set(map(int, file.graph.inputs)), [], []
    for operator in file.graph.operators:
        kind = file.name(operator)
        inputs, outputs = ([int(i) for i in ends] for ends in (operator.inputs, operator.outputs))
        if activations.intersection(inputs) and kind not in ("RANK", "SHAPE"):
            steps.append(Step(kind, RULES.get(kind), inputs, outputs, operator.builtinOptions))
            activations.update(outputs)
        else:
            others.append((kind, inputs, outputs))
    return steps, others


def record_tflite(
    file: TFLiteFile, interpreter: Interpreter, image: int, sides: tuple[int, int]
) -> Recording:
    """If the file computes constants, `interpreter` must have run it and kept every tensor."""
    steps, others = _sorted(file)
    shapes: dict[Any, Shape] = {
        tensor["index"]: tuple(tensor["shape"].tolist())
        for tensor in interpreter.get_tensor_details()
    }
    output = int(file.graph.outputs[0])
    activations = {
        *map(int, file.graph.inputs),
        *(index for step in steps for index in step.outputs),
    }
    from_size: set[int] = set()
    for _, inputs, outputs in others:
        from_size.update(outputs if (activations | from_size).intersection(inputs) else ())
    # Only where a constant varies matters, so its stored form will do.
    stored: dict[Any, int] = {
        made[0]: read[0] for kind, read, made in others if kind == "DEQUANTIZE"
    }

    tensors: dict[Hashable, Tensor] = {index: Tensor(shape) for index, shape in shapes.items()}
    macs = 0
    for step in steps:
        kernel = step.inputs[1] if step.kind in (*CONVOLUTIONS, "FULLY_CONNECTED") else None
        for index in set(step.inputs) - activations - {-1, kernel}:
            value = interpreter.get_tensor(stored.get(index, index)) if all(shapes[index]) else None
            tensors[index] = Tensor(shapes[index], value=value, from_size=index in from_size)
        if step.kind in CONVOLUTIONS:
            applied = step.inputs[2] if step.kind == "TRANSPOSE_CONV" else step.outputs[0]
            macs += math.prod((*shapes[kernel], *shapes[applied][:3]))
    return Recording(_with_dilations(steps), tensors, image, output, sides, macs)


def _with_dilations(steps: list[Step]) -> list[Step]:
    """TensorFlow spells a dilated convolution as three operators, which become one step."""
    merged: list[Step] = []
    for step in steps:
        merged.append(step)
        match merged[-3:]:
            case [
                Step("SPACE_TO_BATCH_ND", _, [image, block, padding], [spread]),
                Step("CONV_2D" | "DEPTHWISE_CONV_2D", _, [read, kernel, *_], [made], options),
                Step("BATCH_TO_SPACE_ND", _, [joined, _, crops], outputs),
            ] if (spread, made) == (read, joined):
                inputs = [image, block, padding, kernel, crops]
                merged[-3:] = [Step("dilated convolution", dilated, inputs, outputs, options)]
    return merged
