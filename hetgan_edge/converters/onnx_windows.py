"""ONNX operators that move pixels: convolutions, pooling, resizing, padding and shuffles.

Average pooling and nearest resizing become convolutions, which every int8 back end has.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from hetgan_edge.converters.onnx_values import Builder, Constant, Image, Value, require
from hetgan_edge.graph import ir

Attributes = dict[str, Any]

WIDEST_KERNEL = 255


def constant(inputs: list[Value | None], index: int, default: Any = None) -> Any:
    value = inputs[index] if index < len(inputs) else None
    require(not isinstance(value, Image), f"input {index + 1} must be a constant")
    return default if value is None else value


def first_image(inputs: list[Value | None]) -> Image:
    require(isinstance(inputs[0], Image), "its first input must come from the image")
    assert isinstance(inputs[0], Image)
    return inputs[0]


def _stride(attributes: Attributes) -> int:
    down, across = attributes.get("strides", (1, 1))
    require(down == across and 0 < down <= 32, "its strides must be equal, and at most 32")
    return int(down)


def _window(
    builder: Builder, image: Image, span: ir.Pair, attributes: Attributes
) -> tuple[Image, int, ir.Pair]:
    """The input without its explicit pad, the stride, and the top and left padding."""
    stride, mode = _stride(attributes), attributes.get("auto_pad", b"NOTSET")
    require(min(span) > 0 and max(span) <= WIDEST_KERNEL, f"its kernel spans {span} pixels")
    pads = np.array(attributes.get("pads", (0, 0, 0, 0)))
    if mode.startswith(b"SAME"):
        total = np.maximum(np.array(span) - stride, 0)
        before = (total + (mode == b"SAME_LOWER")) // 2
        pads = np.concatenate([before, total - before])
    pads = pads + image.zeros
    image = builder.plain(replace(image, zeros=(0, 0, 0, 0)))
    size = np.array(image.nchw[2:])
    steps = (size + pads[:2] + pads[2:] - span) / stride
    outputs = (np.ceil(steps) if attributes.get("ceil_mode") else np.floor(steps)) + 1
    keeps_size = np.array_equal(outputs * stride, size) and pads.min() >= 0
    require(keeps_size, "its padding does not keep the image's size")
    return image, stride, (int(pads[0]), int(pads[1]))


def _kernel(inputs: list[Value | None]) -> Constant:
    weight = np.array(constant(inputs, 1), np.float32)
    require(weight.ndim == 4, "only two-dimensional convolutions are supported")
    return weight


def _ungrouped(weight: Constant, groups: int) -> Constant:
    """Grouped kernels as dense ones, with zeros between the groups."""
    blocks = weight.reshape(groups, -1, *weight.shape[1:])
    dense = np.einsum("gh,goiyx->gohiyx", np.eye(groups, dtype=np.float32), blocks)
    return dense.reshape(len(weight), -1, *weight.shape[2:])


def _bias(inputs: list[Value | None], outputs: int) -> Constant:
    return np.array(constant(inputs, 2, np.zeros(outputs)), np.float32).reshape(outputs)


def convolution(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    weight, groups = _kernel(inputs), attributes.get("group", 1)
    down, across = attributes.get("dilations", (1, 1))
    require(min(down, across) > 0, "its dilations must be positive")
    dilation = (down if weight.shape[2] > 1 else 1, across if weight.shape[3] > 1 else 1)
    op = ir.Conv(weight, _bias(inputs, len(weight)), dilation=dilation)
    image, stride, padding = _window(builder, first_image(inputs), op.span, attributes)
    require(weight.shape[1] * groups == image.nchw[1], "its kernel does not match its input")
    depthwise = 1 < groups == len(weight) == image.nchw[1]
    weight = weight if depthwise else _ungrouped(weight, groups)
    op = replace(op, weight=weight, stride=stride, padding=padding, depthwise=depthwise)
    return builder.emit(op, image)


def transposed(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    image, stride = builder.plain(first_image(inputs)), _stride(attributes)
    weight = _kernel(inputs)
    require(len(weight) == image.nchw[1], "its kernel does not match its input")
    weight = _ungrouped(weight, attributes.get("group", 1)).transpose(1, 0, 2, 3)
    require(max(attributes.get("dilations", (1,))) == 1, "it is dilated")
    excess = np.array(weight.shape[2:]) + attributes.get("output_padding", (0, 0)) - stride
    pads, mode = np.array(attributes.get("pads", (0, 0, 0, 0))), attributes.get("auto_pad", b"")
    if mode.startswith(b"SAME"):
        before = (excess + (mode == b"SAME_LOWER")) // 2
        pads = np.concatenate([before, excess - before])
    exact = np.array_equal(pads[:2] + pads[2:], excess) and pads.min() >= 0
    require(exact and "output_shape" not in attributes, "it must multiply the size by its stride")
    # TFLite crops both sides alike, so zeros are added to the kernel until that is right.
    lopsided = np.array(weight.shape[2:]) - stride - 2 * pads[:2]
    lead, trail = np.maximum(lopsided, 0), np.maximum(-lopsided, 0)
    weight = np.pad(weight, [(0, 0), (0, 0), *zip(lead, trail, strict=True)])
    top, left = (int(n) for n in pads[:2] + lead)
    bias = _bias(inputs, len(weight))
    if stride == 1:
        return builder.emit(
            ir.Conv(np.flip(weight, (2, 3)).copy(), bias, padding=(top, left)), image
        )
    return builder.emit(ir.Conv(weight, bias, stride, padding=(top, left), transposed=True), image)


def _pool_window(
    builder: Builder, inputs: list[Value | None], attributes: Attributes
) -> tuple[Image, ir.MaxPool]:
    require(max(attributes.get("dilations", (1,))) == 1, "it is dilated")
    height, width = attributes["kernel_shape"]
    image, stride, padding = _window(builder, first_image(inputs), (height, width), attributes)
    return image, ir.MaxPool((height, width), stride, padding)


def max_pool(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    require(not any(first_image(inputs).zeros), "padding must be followed by a convolution")
    image, op = _pool_window(builder, inputs, attributes)
    return builder.emit(op, image)


def average_pool(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    image, window = _pool_window(builder, inputs, attributes)
    padded = any(attributes.get("pads", ())) or attributes.get("auto_pad", b"").startswith(b"SAME")
    if any(window.padding) or any(ir.trailing_padding(window)):
        counted = attributes.get("count_include_pad") or not padded
        require(counted and not attributes.get("ceil_mode"), "it leaves padding out of the mean")
    channels = image.nchw[1]
    weight = np.full((channels, 1, *window.span), 1 / np.prod(window.span), np.float32)
    bias = np.zeros(channels, np.float32)
    op = ir.Conv(weight, bias, window.stride, padding=window.padding, depthwise=True)
    return builder.emit(op, image)


def resize(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    require(attributes.get("mode", b"nearest") == b"nearest", "only nearest resizing is supported")
    image = builder.plain(first_image(inputs))
    axes = list(attributes.get("axes", range(4)))
    factors, scales = np.ones(4), constant(inputs, 2, np.empty(0))
    factors[axes] = scales if scales.size else constant(inputs, 3) / np.array(image.nchw)[axes]
    k = int(factors[2])
    require(1 <= k <= 8 and np.array_equal(factors, (1, 1, k, k)), "it must enlarge by 1 to 8")
    grid = attributes.get("coordinate_transformation_mode", b"half_pixel")
    rounding = attributes.get("nearest_mode", b"round_prefer_floor")
    repeats = (grid.endswith(b"half_pixel") and rounding.startswith(b"round")) or (
        grid == b"asymmetric"
        and (rounding == b"floor" or (k, rounding) == (2, b"round_prefer_floor"))
    )
    require(repeats, "its coordinate mode does not repeat each pixel")
    if k == 1:
        return image
    channels = image.nchw[1]
    weight = np.tile(np.eye(channels, dtype=np.float32)[:, :, None, None], (k, k))
    return builder.emit(ir.Conv(weight, np.zeros(channels, np.float32), k, transposed=True), image)


def pad(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    image, amounts = first_image(inputs), np.zeros((2, 4), int)
    amounts[:, constant(inputs, 3, np.arange(4))] = constant(inputs, 1).reshape(2, -1)
    if not amounts.any():
        return image
    zeros = attributes.get("mode", b"constant") == b"constant" and not constant(inputs, 2, 0)
    require(zeros, "only padding with zeros is supported")
    require(not amounts[:, :2].any() and amounts.min() >= 0, "it must pad height and width")
    total = amounts[:, 2:].ravel() + image.zeros
    return replace(builder.plain(replace(image, zeros=(0, 0, 0, 0))), zeros=tuple(map(int, total)))


def depth_to_space(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    image, block = builder.plain(first_image(inputs)), attributes["blocksize"]
    require(block > 0 and image.nchw[1] % block**2 == 0, "its block does not divide its channels")
    if attributes.get("mode") == b"CRD":
        image = builder.reorder(image, np.arange(image.nchw[1]).reshape(-1, block**2).T.ravel())
    return builder.emit(ir.DepthToSpace(block), image)


def space_to_depth(builder: Builder, inputs: list[Value | None], attributes: Attributes) -> Image:
    block = attributes["blocksize"]
    require(block > 0, "its block must be positive")
    image = builder.emit(ir.SpaceToDepth(block), first_image(inputs))
    if attributes.get("mode") == b"CRD":
        return builder.reorder(image, np.arange(image.nchw[1]).reshape(block**2, -1).T.ravel())
    return image
