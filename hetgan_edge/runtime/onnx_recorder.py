"""An ONNX model that gives the shapes of its activations in place of its image."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import numpy_helper

from hetgan_edge.runtime.onnx_reach import KERNEL_INPUT, RULES
from hetgan_edge.runtime.ort.contents import attributes, with_inner
from hetgan_edge.runtime.reach import Tensor
from hetgan_edge.runtime.recording import Recording, Step

DOMAINS = ("", "ai.onnx", "com.microsoft")
# These give lists of tensors, which have no shape.
LISTS = {"SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence"}


class OnnxRecorder:
    """Run `model` on an image, and pass its outputs to `recording`."""

    def __init__(self, original: onnx.ModelProto, inputs: list[str]) -> None:
        self.model = onnx.inliner.inline_local_functions(original)
        graph = self.model.graph
        self._input, self._output = inputs[0], graph.output[0].name
        self._steps: list[Step] = []
        self._from_size: set[str] = set()
        activations = self._sort_nodes(inputs)
        needed = {str(name) for step in self._steps for name in step.inputs if name} - activations
        self._stored = {
            t.name: numpy_helper.to_array(t) for t in graph.initializer if t.name in needed
        }
        lists = {name for node in graph.node if node.op_type in LISTS for name in node.output}
        self._shaped = sorted((activations | {self._output}) - lists)
        self._valued = sorted(
            (needed - lists) & {name for node in graph.node for name in node.output}
        )

        # An exporter's notes on shapes may hold only for the size that it traced.
        del graph.output[:], graph.value_info[:]
        for name in self._shaped:
            graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name} (shape)"]))
            graph.output.add(name=f"{name} (shape)")
        for name in self._valued:
            graph.output.add(name=name)

    def _sort_nodes(self, given: list[str]) -> set[str]:
        """Fill in the steps and the constants that come from sizes; give the activations."""
        versions = (
            entry.version for entry in self.model.opset_import if entry.domain in DOMAINS[:2]
        )
        activations, opset = set(given), max(versions, default=0)
        for node in self.model.graph.node:
            # The branches of an If read tensors that are not its inputs.
            read = {name for inner in with_inner([node]) for name in inner.input}
            read = {node.input[0]} if node.op_type == "CastLike" else read
            outputs = [name for name in node.output if name]
            if read & activations and node.op_type not in ("Shape", "Size"):
                rule = RULES.get(node.op_type) if node.domain in DOMAINS else None
                inputs = [*node.input] if rule else sorted(read & activations)
                options = attributes(node) | {"opset": opset}
                self._steps.append(Step(node.op_type, rule, inputs, outputs, options))
                activations.update(outputs)
            elif read & (activations | self._from_size):
                self._from_size.update(outputs)
        return activations

    def recording(self, results: list[Any], sides: tuple[int, int]) -> Recording:
        shapes, values = results[: len(self._shaped)], results[len(self._shaped) :]
        tensors: dict[Hashable, Tensor] = {
            name: Tensor(np.shape(value), value=value, from_size=name in self._from_size)
            for name, value in (*self._stored.items(), *zip(self._valued, values, strict=True))
        }
        for name, shape in zip(self._shaped, shapes, strict=True):
            tensors[name] = Tensor(tuple(shape.tolist()))
        macs = 0
        for step in self._steps:
            if step.rule and step.kind in KERNEL_INPUT:
                kernel = tensors[step.inputs[KERNEL_INPUT[step.kind]]]
                applied = tensors[
                    step.inputs[0] if step.kind == "ConvTranspose" else step.outputs[0]
                ]
                macs += math.prod((*kernel.shape, applied.shape[0], *applied.shape[2:]))
        return Recording(self._steps, tensors, self._input, self._output, sides, macs)
