"""ONNX operators that work on each pixel alone. Values are in NCHW order.

A constant scale or shift becomes a 1x1 convolution, for `graph.fold` to absorb.
"""

import math

import numpy as np

from hetgan_edge.converters.onnx_values import Builder, Constant, Image, Value, require
from hetgan_edge.converters.onnx_windows import Attributes, constant, first_image
from hetgan_edge.graph import ir


def _per_channel(value: Constant, channels: int) -> Constant:
    require(value.ndim <= 4 and value.size, "its constant has more than four dimensions")
    planes = value.reshape((1,) * (4 - value.ndim) + value.shape)
    levels = planes[0, :, 0, 0]
    require(np.isfinite(planes).all(), "it has NaN or infinite weights")
    require((planes == levels[:, None, None]).all(), "its constant varies across the image")
    return np.broadcast_to(levels, channels)


def _affine(
    builder: Builder, image: Image, scale: Constant | float, shift: Constant | float
) -> Image:
    return builder.emit(ir.channel_map(np.broadcast_to(scale, image.shape[1]), shift), image)


def arithmetic(kind: str, builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    left, right = inputs
    if isinstance(left, Image) and isinstance(right, Image):
        require(kind != "div", "it can only divide by a constant")
        counts = {left.shape[1], right.shape[1]}
        require(len(counts - {1}) <= 1, "its inputs differ in channels")
        op = ir.Arithmetic("add" if kind == "add" else "sub" if kind == "sub" else "mul")
        return builder.emit(op, left, right)
    flipped = isinstance(right, Image)
    require(not (flipped and kind == "div"), "it can only divide by a constant")
    image = builder.plain(first_image(inputs[::-1] if flipped else inputs))
    value = _per_channel(constant(inputs, 0 if flipped else 1), image.nchw[1])
    if kind == "add":
        return _affine(builder, image, 1.0, value)
    if kind == "sub":
        return (
            _affine(builder, image, -1.0, value)
            if flipped
            else _affine(builder, image, 1.0, -value)
        )
    require(kind == "mul" or value.all(), "it divides by zero")
    return _affine(builder, image, value if kind == "mul" else 1 / value, 0.0)


def negate(builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    return _affine(builder, first_image(inputs), -1.0, 0.0)


def batch_norm(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    require(not attributes.get("training_mode"), "it is in training mode; export after eval()")
    gain, shift, mean, variance = (constant(inputs, index) for index in range(1, 5))
    scale = gain / np.sqrt(variance + attributes.get("epsilon", 1e-5))
    return _affine(builder, first_image(inputs), scale, shift - mean * scale)


def relu(builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    return builder.emit(ir.Clip(), first_image(inputs), clamp=ir.RELU)


def clip(builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    low, high = (
        np.asarray(constant(inputs, i, d)).item() for i, d in ((1, -math.inf), (2, math.inf))
    )
    require(low < high, "its minimum is not below its maximum")
    # Exporters write a missing limit as the largest float.
    low, high = low if low > -1e38 else -math.inf, high if high < 1e38 else math.inf
    # An int8 tensor clamps by its range, which has to hold zero.
    shift = min(max(0.0, low), high)
    image = _affine(builder, first_image(inputs), 1.0, -shift) if shift else first_image(inputs)
    image = builder.emit(ir.Clip(), image, clamp=(low - shift, high - shift))
    return _affine(builder, image, 1.0, shift) if shift else image


def bound(upper: bool, builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    """Min or Max with a number, which is how PyTorch may write a clamp."""
    require(len(inputs) == 2, "it must have two inputs")
    image, limit = inputs if isinstance(inputs[0], Image) else inputs[::-1]
    require(isinstance(limit, np.ndarray) and limit.size == 1, "it can only compare with a number")
    return clip(builder, [image, None, limit] if upper else [image, limit], {})


def leaky_relu(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    return prelu(builder, [inputs[0], np.array(attributes.get("alpha", 0.01))], {})


def prelu(builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    image = builder.plain(first_image(inputs))
    slopes = _per_channel(constant(inputs, 1), image.nchw[1])
    # XNNPACK's int8 leaky ReLU takes one slope, down to about 1/256, and it has no int8 PReLU.
    if (slopes == slopes[0]).all() and 1 / 128 <= slopes[0] <= 1:
        return builder.emit(ir.LeakyRelu(float(slopes[0])), image)
    positive = builder.emit(ir.Clip(), image, clamp=ir.RELU)
    negative = builder.emit(ir.Clip(), _affine(builder, image, -1.0, 0.0), clamp=ir.RELU)
    return builder.emit(ir.Arithmetic("sub"), positive, _affine(builder, negative, slopes, 0.0))


def sigmoid(builder: Builder, inputs: list[Value | None], _: Attributes) -> Image:
    return builder.emit(ir.Sigmoid(), first_image(inputs))


def concat(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    require(attributes["axis"] % 4 == 1, "it must join channels")
    parts = [builder.plain(value) if isinstance(value, Image) else value for value in inputs]
    anchor = next(part for part in parts if isinstance(part, Image))
    images = []
    for part in parts:
        assert part is not None
        if not isinstance(part, Image):
            # A constant plane, such as a noise level, is a convolution with only a bias.
            levels = _per_channel(part, part.shape[1])
            part = builder.emit(
                ir.channel_map(np.zeros((len(levels), anchor.nchw[1])), levels), anchor
            )
        images.append(part)
    return builder.emit(ir.Concat(), *images) if len(images) > 1 else images[0]
