"""Layers that are written as the graph's own operators. Values are in NCHW order.

A constant scale or shift becomes a 1x1 convolution, for `graph.passes.fold` to absorb.
"""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.converters.readers.builder import Builder
from hetgan_edge.converters.readers.views import Image, require
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Activation, Clip, Concat, LeakyRelu
from hetgan_edge.graph.ops.resampling import DepthToSpace
from hetgan_edge.graph.ops.windows import Pad

Constant = NDArray[Any]
Value = Image | Constant
Kind = Literal["add", "sub", "mul", "div"]


REDUCTIONS: dict[str, Literal["mean", "max"]] = {"mean": "mean", "sum": "mean", "max": "max"}


def per_channel(value: Constant) -> Constant:
    """An NCHW constant's one value, or its value for each channel."""
    require(value.size, "its constant is empty")
    levels = value[0, :, 0, 0]
    require(np.isfinite(value).all(), "it has NaN or infinite weights")
    require((value == levels[:, None, None]).all(), "its constant varies across the image")
    return levels


def affine(
    builder: Builder, image: Image, scale: Constant | float, shift: Constant | float = 0.0
) -> Image:
    scales = np.broadcast_arrays(scale, shift, np.empty(image.channels))[0]
    spreads = image.channels < len(scales)
    return builder.emit(ir.channel_map(scales[:, None] if spreads else scales, shift), image)


def combine(builder: Builder, kind: Kind, left: Value, right: Value) -> Image:
    """`left` `kind` `right`, of which one may be a constant."""
    if isinstance(left, Image) and isinstance(right, Image):
        require(len({left.channels, right.channels} - {1}) <= 1, "its inputs differ in channels")
        right = builder.unstretched(right) if left.size == right.size else right
        left = builder.unstretched(left) if left.size == right.size else left
        return builder.emit(ir.Arithmetic(kind), left, right)
    image, constant = (left, right) if isinstance(left, Image) else (right, left)
    assert isinstance(image, Image) and not isinstance(constant, Image)
    value, flipped = per_channel(constant), image is right
    if kind == "add":
        return affine(builder, image, 1.0, value)
    if kind == "sub":
        return affine(builder, image, *((-1.0, value) if flipped else (1.0, -value)))
    if kind == "div" and flipped:
        return affine(builder, builder.emit(Activation("reciprocal"), image), value)
    require(kind == "mul" or value.all(), "it divides by zero")
    return affine(builder, image, value if kind == "mul" else 1 / value)


def relu(builder: Builder, image: Image) -> Image:
    return builder.emit(Clip(), image, clamp=ir.RELU)


def clip(builder: Builder, image: Image, low: float, high: float) -> Image:
    require(low < high, "its minimum is not below its maximum")
    # Exporters write a missing limit as the largest float.
    low, high = low if low > -1e38 else -math.inf, high if high < 1e38 else math.inf
    # An int8 tensor clamps by its range, which has to hold zero.
    shift = min(max(0.0, low), high)
    image = affine(builder, image, 1.0, -shift) if shift else image
    image = builder.emit(Clip(), image, clamp=(low - shift, high - shift))
    return affine(builder, image, 1.0, shift) if shift else image


def extreme(builder: Builder, largest: bool, left: Image, right: Image) -> Image:
    excess = relu(builder, combine(builder, "sub", left, right))
    return (
        combine(builder, "add", right, excess) if largest else combine(builder, "sub", left, excess)
    )


def prelu(builder: Builder, image: Image, slopes: Constant) -> Image:
    # XNNPACK's int8 leaky ReLU takes one slope, down to about 1/256, and it has no int8 PReLU.
    if (slopes == slopes[0]).all() and 1 / 128 <= slopes[0] <= 1:
        return builder.emit(LeakyRelu(float(slopes[0])), image)
    positive, negative = relu(builder, image), relu(builder, affine(builder, image, -1.0))
    return combine(builder, "sub", positive, affine(builder, negative, slopes))


def hard_sigmoid(builder: Builder, image: Image, slope: float, offset: float) -> Image:
    return clip(builder, affine(builder, image, slope, offset), 0.0, 1.0)


def hard_swish(builder: Builder, image: Image) -> Image:
    """As a gate, since XNNPACK has no int8 hard-swish."""
    return combine(builder, "mul", image, hard_sigmoid(builder, image, 1 / 6, 0.5))


def softplus(builder: Builder, image: Image) -> Image:
    """As relu(x) + log(1 + exp(-|x|)), which cannot overflow."""
    small = builder.emit(
        Activation("exp"), affine(builder, prelu(builder, image, -np.ones(1)), -1.0)
    )
    rest = builder.emit(Activation("log"), affine(builder, small, 1.0, 1.0))
    return combine(builder, "add", relu(builder, image), rest)


def power(builder: Builder, image: Image, exponent: float) -> Image:
    require(math.isfinite(exponent) and abs(exponent) <= 64, f"it raises to the power {exponent:g}")
    if not exponent:
        return affine(builder, image, 0.0, 1.0)
    if abs(exponent) != 0.5 and exponent % 1:
        # The least value keeps a logarithm of black finite.
        logarithm = builder.emit(Activation("log"), affine(builder, relu(builder, image), 1, 1e-30))
        return builder.emit(Activation("exp"), affine(builder, logarithm, exponent))
    result = builder.emit(Activation("sqrt"), image) if abs(exponent) == 0.5 else image
    for _ in range(int(abs(exponent)) - 1):
        result = combine(builder, "mul", result, image)
    return builder.emit(Activation("reciprocal"), result) if exponent < 0 else result


def concat(builder: Builder, parts: list[Value]) -> Image:
    anchor = next(part for part in parts if isinstance(part, Image))
    images = []
    for part in parts:
        if not isinstance(part, Image):
            # A constant plane, such as a noise level, is a convolution with only a bias.
            levels = per_channel(part)
            part = builder.emit(
                ir.channel_map(np.zeros((len(levels), anchor.channels)), levels), anchor
            )
        images.append(part)
    return builder.emit(Concat(), *images) if len(images) > 1 else images[0]


def normalise(
    builder: Builder,
    image: Image,
    mean: Callable[[Image], Image],
    epsilon: float,
    centre: bool = True,
) -> Image:
    """`image` less its `mean`, over its deviation. RMSNorm does not `centre` it."""
    centred = combine(builder, "sub", image, mean(image)) if centre else image
    variance = affine(builder, mean(power(builder, centred, 2)), 1.0, epsilon)
    return combine(builder, "div", centred, power(builder, variance, 0.5))


def filtered(
    builder: Builder, image: Image, kernel: Constant, stride: int, before: ir.Pair, after: ir.Pair
) -> Image:
    """The same two-dimensional `kernel` on every channel."""
    weight = np.tile(kernel.astype(np.float32), (image.channels, 1, 1, 1))
    bias = np.zeros(image.channels, np.float32)
    op = ir.Conv(weight, bias, stride, padding=before, depthwise=True, trailing=after)
    return builder.emit(op, image)


def bicubic(builder: Builder, image: Image, factor: int, a: float) -> Image:
    """Enlargement between pixels' centres, with Keys's kernel of parameter `a`."""
    d = np.abs((np.arange(factor)[:, None] + 0.5) / factor - 0.5 - np.arange(-2, 3))
    near, far = ((a + 2) * d - a - 3) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    taps = np.where(d <= 1, near, far * (d < 2))
    weight = np.einsum("ry,sx,oi->rsoiyx", taps, taps, np.eye(image.channels))
    weight = weight.reshape(-1, image.channels, 5, 5).astype(np.float32)
    phases = ir.Conv(weight, np.zeros(len(weight), np.float32), trailing=(0, 0))
    return builder.chain([Pad((2, 2), (2, 2), "replicate"), phases, DepthToSpace(factor)], image)
