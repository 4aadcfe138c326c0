"""ONNX operators that work on each pixel alone."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from hetgan_edge.converters.readers import layers
from hetgan_edge.converters.readers.onnx.call import Call, Reader, in_any_layout
from hetgan_edge.converters.readers.views import NHWC, Image, require
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Activation, ActivationKind


def _arithmetic(kind: layers.Kind, call: Call) -> Image:
    return reduce(partial(layers.combine, call.builder, kind), call.inputs)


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


def _batch_norm(call: Call) -> Image:
    require(not call.get("training_mode"), "it is in training mode; export after eval()")
    gain, shift, mean, variance = (call.constant(index) for index in range(1, 5))
    scale = gain / np.sqrt(variance + call.get("epsilon", 1e-5))
    axes = tuple(range(len(call.image().shape)))
    image = call.builder.plain(call.image(), axes)
    return replace(layers.affine(call.builder, image, scale, shift - mean * scale), axes=axes)


def _dense(call: Call) -> Image:
    """MatMul or Gemm, on a value whose last dimension is its channels."""
    rank, matrix = len(call.image().shape), call.constant(1)
    require(matrix.ndim == 2 and 0 < rank <= 4 and not call.get("transA"), "it must mix channels")
    matrix = (matrix if call.get("transB") else matrix.T) * call.get("alpha", 1.0)
    image = call.builder.plain(call.image(), NHWC[-rank:])
    require(matrix.shape[1] == image.channels, "its weights do not match its input")
    op = ir.channel_map(matrix, np.ravel(call.constant(2, 0.0)) * call.get("beta", 1.0))
    return replace(call.builder.emit(op, image), axes=NHWC[-rank:])


_EACH_PIXEL: dict[str, Callable[[Call], Image]] = {
    "Add": partial(_arithmetic, "add"),
    "Sum": partial(_arithmetic, "add"),
    "Sub": partial(_arithmetic, "sub"),
    "Mul": partial(_arithmetic, "mul"),
    "Div": partial(_arithmetic, "div"),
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
    "Concat": _concat,
}
READERS: dict[str, Reader] = {
    **{name: in_any_layout(read) for name, read in _EACH_PIXEL.items()},
    "BatchNormalization": _batch_norm,
    "MatMul": _dense,
    "Gemm": _dense,
}
