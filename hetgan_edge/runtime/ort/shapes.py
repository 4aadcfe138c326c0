"""An ONNX model that gives the shapes of its tensors in place of its image."""

import math
from collections.abc import Hashable
from typing import Any

import onnx
import onnx.inliner

from hetgan_edge.runtime.footprint import Footprint, activations
from hetgan_edge.runtime.ort.contents import with_inner

# The input that holds each convolution's kernel.
KERNEL_INPUT = {"Conv": 1, "ConvInteger": 1, "ConvTranspose": 1, "FusedConv": 1, "QLinearConv": 3}

# These give lists of tensors, which have no shape.
LISTS = {"SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence"}


class ShapeModel:
    """Run `model` on an image, and pass its outputs to `footprint`."""

    def __init__(self, original: onnx.ModelProto, inputs: list[str]) -> None:
        self.model = onnx.inliner.inline_local_functions(original)
        graph = self.model.graph
        # The branches of an If read tensors that are not its inputs.
        self._accesses = [
            ({name for inner in with_inner([node]) for name in inner.input}, {*node.output} - {""})
            for node in graph.node
        ]
        lists = {name for node in graph.node if node.op_type in LISTS for name in node.output}
        self._activations = activations(inputs, self._accesses) - lists
        # Each kernel, and the tensor that has a pixel for each use of it.
        self._kernels = [
            (node.input[at], node.input[0] if node.op_type == "ConvTranspose" else node.output[0])
            for node in graph.node
            if (at := KERNEL_INPUT.get(node.op_type)) and node.output[0] in self._activations
        ]
        self._names = sorted(map(str, self._activations | {name for name, _ in self._kernels}))
        # An exporter's notes on shapes may hold only for the size that it traced.
        del graph.output[:], graph.value_info[:]
        for name in self._names:
            graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name} (shape)"]))
            graph.output.add(name=f"{name} (shape)")

    def footprint(self, results: list[Any], pixels: int) -> Footprint:
        shapes: dict[Hashable, list[int]] = {
            name: shape.tolist() for name, shape in zip(self._names, results, strict=True)
        }
        uses = (shapes[kernel] + shapes[x][:1] + shapes[x][2:] for kernel, x in self._kernels)
        sizes = {name: math.prod(shapes[name]) for name in self._activations}
        return Footprint(pixels, self._accesses, sizes, sum(map(math.prod, uses)))
