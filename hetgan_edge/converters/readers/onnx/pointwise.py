"""ONNX operators that work on each pixel alone."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from hetgan_edge.converters.readers import general, layers
from hetgan_edge.converters.readers.onnx.call import Call, Reader, in_any_layout
from hetgan_edge.converters.readers.views import NHWC, Image, UnsupportedError, require
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Activation, ActivationKind, Softmax


def _arithmetic(kind: layers.Kind, call: Call) -> Image:
    return reduce(partial(layers.combine, call.builder, kind), call.inputs)


def _general_arithmetic(kind: layers.Kind, call: Call) -> Image:
    """A constant that varies along more than the last axis is a table."""
    builder, constants = call.builder, [v for v in call.inputs if not isinstance(v, Image)]
    with suppress(UnsupportedError):
        return general.elementwise(
            builder, call.inputs, lambda x: _arithmetic(kind, replace(call, inputs=x))
        )
    require(len(constants) == 1 and len(call.inputs) == 2, "its inputs do not fit each other")
    table, flipped = constants[0], constants[0] is call.inputs[0]
    image = call.inputs[flipped]
    if flipped and kind in ("sub", "div"):
        image = READERS["Neg" if kind == "sub" else "Reciprocal"](replace(call, inputs=[image]))
    elif kind in ("sub", "div"):
        table = -table if kind == "sub" else 1 / table
    return general.with_table(builder, "add" if kind in ("add", "sub") else "mul", image, table)


def _where(call: Call) -> Image:
    """With a constant condition, as a mask has."""
    mask, total = call.constant(0).astype(np.float32), None
    for value, kept in zip(call.inputs[1:], (mask, 1 - mask), strict=True):
        if isinstance(value, Image):
            value = READERS["Mul"](replace(call, inputs=[value, kept]))
        else:
            value = np.where(kept, value, 0)
        total = value if total is None else READERS["Add"](replace(call, inputs=[total, value]))
    assert isinstance(total, Image)
    return total


def _extreme(largest: bool, call: Call) -> Image:
    """Min or Max with a number is how PyTorch may write a clamp."""
    require(len(call.inputs) == 2, "it must have two inputs")
    if all(isinstance(value, Image) for value in call.inputs):
        return layers.extreme(call.builder, largest, *call.inputs)
    call = call if isinstance(call.inputs[0], Image) else replace(call, inputs=call.inputs[::-1])
    limits = (call.number(1), math.inf) if largest else (-math.inf, call.number(1))
    return layers.clip(call.builder, call.image(), *limits)


def _activation(kind: ActivationKind, call: Call) -> Image:
    require(call.get("alpha", 1) == 1, "its alpha must be 1")
    approximate = call.get("approximate") == b"tanh"
    return call.builder.emit(Activation("gelu_tanh" if approximate else kind), call.image())


def _concat(call: Call) -> Image:
    require(call.get("axis") == 1, "it must join channels")
    return layers.concat(call.builder, call.inputs)


def _general_concat(call: Call) -> Image:
    parts = [part for part in call.inputs if 0 not in part.shape]
    require(all(isinstance(part, Image) for part in parts), "it joins a constant to a tensor")
    return general.concat(call.builder, parts, call.get("axis"))


def _softmax(call: Call) -> Image:
    builder, image = call.builder, call.image()
    axis = call.get("axis", -1)
    if (axes := builder.layout_of(image)) and axes[axis] == 1:
        return replace(builder.emit(Softmax(), builder.plain(image, axes)), axes=axes)
    return general.along(builder, image, [axis], partial(builder.emit, Softmax()))


def _matmul(call: Call) -> Image:
    left, right = call.inputs
    if isinstance(left, Image) and isinstance(right, Image):
        return general.matmul(call.builder, left, right)
    if isinstance(left, Image):
        return _dense(call)
    order = [*range(len(right.shape) - 2), len(right.shape) - 1, len(right.shape) - 2]
    return _dense(replace(call, inputs=[right.transposed(order), left.T])).transposed(order)


def _einsum(call: Call) -> Image:
    two = len(call.inputs) == 2 and all(isinstance(value, Image) for value in call.inputs)
    require(two, "it must multiply two tensors that come from the image")
    return general.einsum(call.builder, call.get("equation").decode(), *call.inputs)


def _swish(call: Call) -> Image:
    scaled = layers.affine(call.builder, call.image(), call.get("alpha", 1.0))
    gate = call.builder.emit(Activation("sigmoid"), scaled)
    return layers.combine(call.builder, "mul", call.image(), gate)


def _batch_norm(call: Call) -> Image:
    require(not call.get("training_mode"), "it is in training mode; export after eval()")
    if any(isinstance(value, Image) for value in call.inputs[3:]):
        return _with_computed_statistics(call)
    gain, shift, mean, variance = (call.constant(index) for index in range(1, 5))
    scale = gain / np.sqrt(variance + call.get("epsilon", 1e-5))
    axes = tuple(range(len(call.image().shape)))
    image = call.builder.plain(call.image(), axes)
    return replace(layers.affine(call.builder, image, scale, shift - mean * scale), axes=axes)


def _with_computed_statistics(call: Call) -> Image:
    """Keras writes LayerNorm so, with a pixel for each channel."""

    def apply(kind: str, *inputs: layers.Value) -> Image:
        result: Image = READERS[kind](Call(call.builder, list(inputs), {}))
        return result

    shape = (1, -1, *(1,) * (len(call.image().shape) - 2))
    gain, shift, mean, variance = (
        replace(x, view=x.positions().reshape(shape))
        if isinstance(x, Image)
        else (x[:1] if (x == x[0]).all() else x).reshape(shape)
        for x in call.inputs[1:]
    )
    deviation = apply("Sqrt", apply("Add", variance, np.array(call.get("epsilon", 1e-5))))
    normalised = apply("Div", apply("Sub", call.image(), mean), deviation)
    return apply("Add", apply("Mul", normalised, gain), shift)


def _dense(call: Call) -> Image:
    """MatMul or Gemm, on a value whose last dimension is its channels."""
    rank, matrix = len(call.image().shape), call.constant(1)
    require(matrix.ndim == 2 and rank and not call.get("transA"), "it must mix channels")
    matrix = (matrix if call.get("transB") else matrix.T) * call.get("alpha", 1.0)
    require(matrix.shape[1] == call.image().shape[-1], "its weights do not match its input")
    op = ir.channel_map(matrix, np.ravel(call.constant(2, 0.0)) * call.get("beta", 1.0))
    if rank <= 4 and (image := call.builder.recognised(call.image(), NHWC[-rank:])):
        return replace(call.builder.emit(op, image), axes=NHWC[-rank:])
    return general.along(call.builder, call.image(), [-1], partial(call.builder.emit, op))


_ARITHMETIC: dict[str, layers.Kind] = {
    "Add": "add",
    "Sum": "add",
    "Sub": "sub",
    "Mul": "mul",
    "Div": "div",
}
_EACH_PIXEL: dict[str, Callable[[Call], Image]] = {
    "Max": partial(_extreme, True),
    "Min": partial(_extreme, False),
    "Neg": lambda c: layers.affine(c.builder, c.image(), -1.0),
    "Pow": lambda c: layers.power(c.builder, c.image(), c.number(1)),
    "Relu": lambda c: layers.relu(c.builder, c.image()),
    "Clip": lambda c: layers.clip(
        c.builder, c.image(), c.number(1, -math.inf), c.number(2, math.inf)
    ),
    "Abs": lambda c: layers.prelu(c.builder, c.image(), np.array([-1.0])),
    "LeakyRelu": lambda c: layers.prelu(c.builder, c.image(), np.array([c.get("alpha", 0.01)])),
    "PRelu": lambda c: layers.prelu(c.builder, c.image(), layers.per_channel(c.constant(1))),
    "HardSigmoid": lambda c: layers.hard_sigmoid(
        c.builder, c.image(), c.get("alpha", 0.2), c.get("beta", 0.5)
    ),
    "HardSwish": lambda c: layers.hard_swish(c.builder, c.image()),
    "Sigmoid": partial(_activation, "sigmoid"),
    "Tanh": partial(_activation, "tanh"),
    "Elu": partial(_activation, "elu"),
    "Gelu": partial(_activation, "gelu"),
    "Mish": partial(_activation, "mish"),
    "Exp": partial(_activation, "exp"),
    "Sqrt": partial(_activation, "sqrt"),
    "Reciprocal": partial(_activation, "reciprocal"),
    "Log": partial(_activation, "log"),
    "Sin": partial(_activation, "sin"),
    "Cos": partial(_activation, "cos"),
    "Softplus": lambda c: layers.softplus(c.builder, c.image()),
    "Swish": _swish,
}
READERS: dict[str, Reader] = {
    **{name: in_any_layout(read) for name, read in _EACH_PIXEL.items()},
    "BatchNormalization": _batch_norm,
    **{
        name: in_any_layout(partial(_arithmetic, kind), partial(_general_arithmetic, kind))
        for name, kind in _ARITHMETIC.items()
    },
    "Concat": in_any_layout(_concat, _general_concat),
    "Where": _where,
    "Softmax": _softmax,
    "Einsum": _einsum,
    "MatMul": _matmul,
    "Gemm": _dense,
}
