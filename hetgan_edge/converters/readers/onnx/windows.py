"""ONNX's convolutions, pooling and padding."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from hetgan_edge.converters.readers import general, layers
from hetgan_edge.converters.readers.layers import Constant
from hetgan_edge.converters.readers.onnx.call import Call, Reader
from hetgan_edge.converters.readers.views import Image, require
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import Reduce
from hetgan_edge.graph.ops.windows import Crop, MaxPool, Pad

WIDEST_KERNEL = 255

FILLS: dict[bytes, Literal["zeros", "reflect", "replicate"]] = {
    b"constant": "zeros",
    b"reflect": "reflect",
    b"edge": "replicate",
}


def _stride(call: Call) -> int:
    down, across = call.get("strides", (1, 1))
    require(down == across and 0 < down <= 32, "its strides must be equal, and at most 32")
    return int(down)


def _sides(pads: Any) -> tuple[ir.Pair, ir.Pair]:
    top, left, bottom, right = map(int, pads)
    require(min(pads) >= 0 and max(pads) <= WIDEST_KERNEL, f"it pads by {top, left, bottom, right}")
    return (top, left), (bottom, right)


def _same(call: Call, total: Constant) -> Constant:
    """The padding that the node states, or `total` shared out if it asks for SAME."""
    mode = call.get("auto_pad", b"NOTSET")
    if not mode.startswith(b"SAME"):
        return np.array(call.get("pads", (0, 0, 0, 0)))
    before = (total + (mode == b"SAME_LOWER")) // 2
    return np.concatenate([before, total - before])


def _window(call: Call, image: Image, span: ir.Pair) -> tuple[int, ir.Pair, ir.Pair]:
    """The stride, the top and left padding, and the bottom and right."""
    require(min(span) > 0 and max(span) <= WIDEST_KERNEL, f"its kernel spans {span} pixels")
    stride, size = _stride(call), np.array(image.shape[2:])
    pads = _same(call, np.maximum(np.array(span) - stride + -size % stride, 0))
    if call.get("ceil_mode"):
        extra = (span - size - pads[:2] - pads[2:]) % stride
        # A last window that would start in the padding is left out.
        pads[2:] += extra * (pads[2:] + extra < span)
    return stride, *_sides(pads)


def _kernel(call: Call) -> Constant:
    weight = np.array(call.constant(1), np.float32)
    require(weight.ndim == 4, "only two-dimensional convolutions are supported")
    return weight


def _ungrouped(weight: Constant, groups: int) -> Constant:
    """Grouped kernels as dense ones, with zeros between the groups."""
    blocks = weight.reshape(groups, -1, *weight.shape[1:])
    dense = np.einsum("gh,goiyx->gohiyx", np.eye(groups, dtype=np.float32), blocks)
    return dense.reshape(len(weight), -1, *weight.shape[2:])


def _bias(call: Call, outputs: int) -> Constant:
    return np.array(call.constant(2, np.zeros(outputs)), np.float32).reshape(outputs)


def _along_channels(call: Call) -> Image:
    """A one-dimensional convolution over a pooled vector, as in efficient channel attention."""
    axes, (before, after) = (2, 3, 1), call.get("pads", (0, 0))
    image, taps = call.builder.plain(call.image(), axes), call.constant(1)
    plain = (
        taps.shape[:2] == (1, 1)
        and max(*call.get("strides", [1]), *call.get("dilations", [1])) == 1
    )
    require(plain and before + after + 1 == taps.size, "it must keep a vector's length")
    matrix = sum(tap * np.eye(image.channels, k=k - before) for k, tap in enumerate(taps.ravel()))
    op = ir.channel_map(np.asarray(matrix), call.constant(2, 0.0))
    return replace(call.builder.emit(op, image), axes=axes)


def _convolution(call: Call) -> Image:
    if len(call.image().shape) == 3 and call.image().size == (1, 1):
        return _along_channels(call)
    weight, groups = _kernel(call), call.get("group", 1)
    image = call.image()
    require(len(image.shape) == 4, "only two-dimensional convolutions are supported")
    require(weight.shape[1] * groups == image.shape[1], "its kernel does not match its input")
    down, across = call.get("dilations", (1, 1))
    require(min(down, across) > 0, "its dilations must be positive")
    dilation = (down if weight.shape[2] > 1 else 1, across if weight.shape[3] > 1 else 1)
    depthwise = 1 < groups == len(weight) == image.shape[1]
    weight = weight if depthwise else _ungrouped(weight, groups)
    op = ir.Conv(weight, _bias(call, len(weight)), dilation=dilation, depthwise=depthwise)
    stride, padding, trailing = _window(call, image, op.span)
    op = replace(op, stride=stride, padding=padding, trailing=trailing)
    if image.shape[0] > 1:
        return general.convolve_each(call.builder, image, op)
    return call.builder.emit(op, image)


def _transposed(call: Call) -> Image:
    image, stride, weight = call.builder.plain(call.image()), _stride(call), _kernel(call)
    require(len(weight) == image.channels, "its kernel does not match its input")
    require(max(call.get("dilations", (1,))) == 1, "it is dilated")
    weight = _ungrouped(weight, call.get("group", 1)).transpose(1, 0, 2, 3)
    bias, added = _bias(call, len(weight)), np.array(call.get("output_padding", (0, 0)))
    require(added.min() >= 0 and added.max() < stride, "its output padding is not under its stride")
    pads = _same(call, np.maximum(weight.shape[2:] + added - stride, 0))
    if wanted := call.get("output_shape"):
        total = stride * (np.array(image.size) - 1) + added + weight.shape[2:] - wanted[-2:]
        added, total = added - np.minimum(total, 0), np.maximum(total, 0)
        before = (total + (call.get("auto_pad") != b"SAME_UPPER")) // 2
        pads = np.concatenate([before, total - before])
    # Rows past the kernel's last place get only the bias, as they would from taps of zero.
    beyond = np.maximum(added - pads[2:], 0)
    weight = np.pad(weight, [(0, 0), (0, 0), (0, beyond[0]), (0, beyond[1])])
    pads[2:] += beyond - added
    if stride == 1:
        weight, pads = np.flip(weight, (2, 3)).copy(), np.tile(weight.shape[2:], 2) - 1 - pads
    padding, trailing = _sides(pads)
    op = ir.Conv(weight, bias, stride, padding=padding, transposed=stride > 1, trailing=trailing)
    return call.builder.emit(op, image)


def _pool(kind: Literal["mean", "max"], call: Call) -> Image:
    require(max(call.get("dilations", (1,))) == 1, "it is dilated")
    image, (height, width) = call.builder.plain(call.image()), call.get("kernel_shape")
    unpadded = not (any(call.get("pads", ())) or call.get("auto_pad", b"").startswith(b"SAME"))
    if (height, width) == image.size and unpadded:
        # Global pooling, as it is exported at a static size.
        return call.builder.emit(Reduce(kind, "image"), image)
    stride, before, after = _window(call, image, (height, width))
    if kind == "max":
        return call.builder.emit(MaxPool((height, width), stride, before, after), image)
    counted = call.get("count_include_pad") and not call.get("ceil_mode")
    require(counted or not any(before + after), "it leaves padding out of the mean")
    # As a convolution, which every int8 back end has.
    kernel = np.full((height, width), 1 / (height * width))
    return layers.filtered(call.builder, image, kernel, stride, before, after)


def _pad(call: Call) -> Image:
    image, mode = call.image(), call.get("mode", b"constant")
    require(mode != b"constant" or not call.number(2, 0), "its constant must be zero")
    if image.shape[0] > 1 or (len(image.shape) != 4 and not call.builder.layout_of(image)):
        each = np.zeros((len(image.shape), 2), int)
        each[call.constant(3, slice(None))] = call.constant(1).reshape(2, -1).T
        require(each.min() >= 0, "it crops a tensor that is not an image")
        return general.padded(
            call.builder, image, [(int(a), int(b)) for a, b in each], mode.decode()
        )
    (image, axes), amounts = call.planes(), np.zeros((2, 4), int)
    amounts[:, np.array(axes)[call.constant(3, slice(None))]] = call.constant(1).reshape(2, -1)
    require(not amounts[:, :2].any(), "it must pad only height and width")
    sides = amounts[:, 2:].ravel()
    if sides.min() < 0:
        image = call.builder.emit(Crop(*_sides(np.maximum(-sides, 0))), image)
    if sides.max() > 0:
        require(mode in FILLS, f"its mode is {mode.decode()}")
        image = call.builder.emit(Pad(*_sides(np.maximum(sides, 0)), FILLS[mode]), image)
    return replace(image, axes=axes)


READERS: dict[str, Reader] = {
    "Conv": _convolution,
    "ConvTranspose": _transposed,
    "MaxPool": lambda call: _pool("max", call),
    "AveragePool": lambda call: _pool("mean", call),
    "Pad": _pad,
}
