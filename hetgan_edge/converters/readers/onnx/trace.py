"""One pass over an ONNX model's nodes, which goes on past a failure so as to find them all."""

import ast
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from hetgan_edge.converters.readers import layers
from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.onnx import pointwise, resampling, statistics, windows
from hetgan_edge.converters.readers.onnx.call import Call, TooLargeError, evaluate
from hetgan_edge.converters.readers.onnx.file import opset
from hetgan_edge.converters.readers.onnx.spelled_out import ActivationFinder
from hetgan_edge.converters.readers.onnx.statistics import REDUCTIONS, HalfReduced
from hetgan_edge.converters.readers.refusals import NOT_SUPPORTED, Refusal, refuse
from hetgan_edge.converters.readers.views import Image, UnsupportedError, require
from hetgan_edge.errors import InputError
from hetgan_edge.graph.ir import Graph, Pair
from hetgan_edge.graph.layout import ImageLayout
from hetgan_edge.graph.ops.pointwise import Activation

READERS = pointwise.READERS | windows.READERS | resampling.READERS | statistics.READERS
VIEWS = {
    *"Reshape Transpose Squeeze Unsqueeze Flatten Expand Tile".split(),
    *"Slice Split Gather GatherND".split(),
}
STRUCTURE = {"SplitToSequence", "SequenceAt", "If"}
COPIES = {"Identity", "Dropout", "Cast", "CastLike"}
# Operators that are evaluated on constants. None of them loops.
FOLDABLE = {
    *(pointwise.READERS.keys() | REDUCTIONS.keys() | VIEWS | COPIES),
    *"Constant ConstantOfShape Shape Size Range Mod Floor Ceil Equal Less Greater".split(),
    *"LessOrEqual GreaterOrEqual Not And Or Where Pad ReduceL2 ReduceProd".split(),
    *"Conv Erf ScatterND Sign Xor Round CumSum Trilu Resize".split(),
    *"ScatterElements GatherElements LayerNormalization".split(),
}
# After a refused layer, these must be meant for pixels, which they cannot be given.
NOT_FOR_SIZES = {"Sign", "CumSum"}
# Not supported, but known to give their input's shape, so the layers after them can be checked.
SHAPE_KEEPING = {*"Erf LogSoftmax Softsign Selu Sign LRN".split()}

FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE)

BAKED_SIZE = (
    "the size that the model was exported at is baked into it, though the input takes any size; "
    "export with a static input, or compute sizes without int()"
)


class Trace:
    """`skipped_padding` says whether a pad added nothing, as it might not at another size."""

    def __init__(self, model: onnx.ModelProto, image: ImageLayout, probe: Pair) -> None:
        self.model, self.opset = model, opset(model)
        self.dynamic, self.skipped_padding = None in image.size, False
        self.builder = Builder(image, (image.size[0] or probe[0], image.size[1] or probe[1]))
        self.values: dict[str, Any] = dict(self.builder.inputs())
        # The refusals that each value comes from. One whose shape is lost is not in `values`.
        self.faults: dict[str, dict[Refusal, None]] = {}
        self.activations, self.readers = ActivationFinder(), Counter(_reads(model.graph))

    def graph(self, source: object) -> Graph:
        output = self.model.graph.output[0].name
        self._follow(self.model.graph, source)
        if self.faults.get(output):
            raise refuse(source, self.faults[output])
        try:
            require(isinstance(self.values[output], Image), "its output is not an image")
            return self.builder.finish(self.values[output])
        except UnsupportedError as error:
            raise InputError(f"{source}: not an image-to-image model: {error}") from error

    def _follow(self, graph: onnx.GraphProto, source: object) -> None:
        self.values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        for node in graph.node:
            condition = self.values.get(node.input[0]) if node.op_type == "If" else None
            if isinstance(condition, np.ndarray):
                taken = helper.get_node_attr_value(
                    node, f"{'then' if condition else 'else'}_branch"
                )
                self._follow(taken, source)
                for inner, outer in zip(taken.output, node.output, strict=True):
                    self._visit(helper.make_node("Identity", [inner.name], [outer]), source)
                continue
            self._visit(node, source)
            self.readers.subtract(node.input)
            for name in node.input if node.op_type in VIEWS else ():
                if not self.readers[name] and isinstance(self.values.get(name), Image):
                    del self.values[name]  # A view holds a number for every element.

    def _visit(self, node: onnx.NodeProto, source: object) -> None:
        self.builder.label = _layer_name(node)
        inputs = [self.values.get(name) for name in node.input]
        faults = {fault: None for name in node.input for fault in self.faults.get(name, ())}
        kind, standard = node.op_type, node.domain in ("", "ai.onnx")
        results: list[Any] = []
        try:
            if any(name in self.faults and name not in self.values for name in node.input):
                known = kind in READERS or kind in FOLDABLE - NOT_FOR_SIZES or kind in STRUCTURE
                require(standard and known, NOT_SUPPORTED)
            elif activation := self.activations.follow(node, inputs):
                root, form, factor = activation
                image, axes = self.builder.planes(self.values[root])
                image = layers.affine(
                    self.builder, self.builder.emit(Activation(form), image), factor
                )
                results, faults = [replace(image, axes=axes)], self.faults.get(root, {})
            else:
                require(standard, NOT_SUPPORTED)
                results = self._read(node, inputs)
        except UnsupportedError as error:
            refusal = Refusal(kind, self.builder.label, str(error))
            if isinstance(error, TooLargeError):
                raise refuse(source, [refusal]) from error
            faults[refusal] = None
            results = inputs[:1] if kind in SHAPE_KEEPING and inputs[0] is not None else []
        self.values.update(zip(node.output, results, strict=False))
        if faults:
            self.faults.update(dict.fromkeys(node.output, faults))

    def _call(self, node: onnx.NodeProto, inputs: list[Any]) -> Call:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        return Call(self.builder, inputs, attributes)

    def _read(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        kind = node.op_type
        if kind in REDUCTIONS and isinstance(inputs[0], HalfReduced):
            return [READERS[kind](self._call(node, inputs))]
        inputs = [v.whole(self.builder) if isinstance(v, HalfReduced) else v for v in inputs]
        call = self._call(node, inputs)
        if kind == "SequenceAt" and isinstance(inputs[0], list):
            return [inputs[0][call.constant(1).item()]]
        if kind == "SplitToSequence" and isinstance(inputs[0], Image):
            return [_parts(call)]
        if kind in ("Shape", "Size") or (kind == "CastLike" and not isinstance(inputs[0], Image)):
            zero = np.float32(0)
            blanks = [np.broadcast_to(zero, v.shape) if isinstance(v, Image) else v for v in inputs]
            return evaluate(node, blanks, self.opset)
        if not any(isinstance(value, Image) for value in inputs):
            require(kind in FOLDABLE, NOT_SUPPORTED)
            return evaluate(node, inputs, self.opset)
        if kind in COPIES:
            require(call.get("to", TensorProto.FLOAT) in FLOATS, "it must keep values as floats")
            require(not call.constant(2, False), "it is in training mode; export after eval()")
            return [call.image()]
        if kind in VIEWS:
            return self._viewed(node, call)
        if kind == "ScatterND":
            return [self._assigned(node, call)]
        require(kind in READERS, NOT_SUPPORTED)
        result = READERS[kind](call)
        self.skipped_padding |= kind == "Pad" and not call.constant(1).any()
        return [result]

    def _assigned(self, node: onnx.NodeProto, call: Call) -> Image:
        """`y[a:b] = z` along any one axis, as the parts of `y` joined round `z`."""
        target, indices, update = call.inputs[0], call.constant(1), call.inputs[2]
        both = isinstance(target, Image) and isinstance(update, Image)
        require(both and call.get("reduction", b"none") == b"none", "it must assign to a slice")
        own = np.arange(math.prod(update.shape)).reshape(update.shape)
        (places,) = evaluate(node, [np.full(target.shape, -1), indices, own], self.opset)
        axes = range(places.ndim)
        hit = [np.flatnonzero((places >= 0).any(tuple({*axes} - {axis}))) for axis in axes]
        partly = [axis for axis in axes if len(hit[axis]) < places.shape[axis]] or [0]
        axis, first, stop = partly[0], hit[partly[0]][0], hit[partly[0]][-1] + 1
        middle = places.take(range(first, stop), axis)
        require(len(partly) == 1 and middle.min() >= 0, "it must assign to a slice of one axis")
        before, _, after = np.split(target.positions(), [first, stop], axis)
        parts = [(target, before), (update, update.positions().ravel()[middle]), (target, after)]
        # An exporter moves that axis to the front first. Joined in NCHW, the parts stay images.
        layout = target.axes if target.view is None and places.ndim == 4 else tuple(axes)
        joined = [
            replace(x, view=view.transpose(np.argsort(layout))) for x, view in parts if view.size
        ]
        result: Image = READERS["Concat"](Call(self.builder, joined, {"axis": layout[axis]}))
        return result.transposed(list(layout))

    def _viewed(self, node: onnx.NodeProto, call: Call) -> list[Image]:
        image = call.image()
        if node.op_type == "Transpose":
            return [image.transposed(call.get("perm", list(range(len(image.shape)))[::-1]))]
        rest = [call.constant(index) for index in range(1, len(call.inputs))]
        if node.op_type == "Reshape" and self.dynamic:
            require(_reshapes(image.shape, rest[0]), BAKED_SIZE)
        views = evaluate(node, [image.positions(), *rest], self.opset)
        require(all(view.size for view in views), "it keeps nothing of its input")
        return [replace(image, view=view) for view in views]


def _reads(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (value.name for value in graph.output)
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            yield from _reads(attribute.g)


def _parts(call: Call) -> list[Image]:
    image, axis, lengths = call.image(), call.get("axis", 0), call.constant(1)
    require(lengths is not None, "it must state its parts' lengths")
    if lengths.ndim == 0:
        lengths = np.full(-(-image.shape[axis] // lengths), lengths)
    views = np.split(image.positions(), np.cumsum(lengths)[:-1], axis)
    return [replace(image, view=view) for view in views]


def _reshapes(shape: tuple[int, ...], wanted: np.typing.NDArray[Any]) -> bool:
    known = np.prod([int(n) or shape[axis] for axis, n in enumerate(wanted) if n != -1])
    return bool(np.prod(shape) % known == 0 if -1 in wanted else np.prod(shape) == known)


def _layer_name(node: onnx.NodeProto) -> str:
    """The user's name for it. PyTorch's newer exporter keeps the module's path apart."""
    name = node.name or node.output[0]
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            *modules, call = ast.literal_eval(entry.value) or [name]
            name = modules[-1] if modules and modules[-1] else call
    return "".join(filter(str.isprintable, name))
