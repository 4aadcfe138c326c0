"""Each operator in PyTorch, and the one simulator of a quantized graph. Tensors are NCHW."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar, assert_never

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops import general, lowered, pointwise, resampling, windows
from hetgan_edge.separable import depthwise

T = TypeVar("T")

# A node and its inputs, to its operator's output.
Operate = Callable[[ir.Node, list[Tensor]], Tensor]
# A tensor's name and values, to those that its integers stand for.
Rounding = Callable[[str, Tensor], Tensor]


def pad_for(op: ir.Conv | windows.MaxPool, x: Tensor, value: float = 0.0) -> Tensor:
    (top, left), (bottom, right) = op.padding, windows.trailing_padding(op)
    return (
        F.pad(x, (left, right, top, bottom), value=value) if top or left or bottom or right else x
    )


def convolve(op: ir.Conv, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`op`'s convolution with these weights."""
    if op.transposed:
        full = F.conv_transpose2d(x, weight.transpose(0, 1), bias, op.stride)
        return _cropped(full, op.padding, windows.trailing_padding(op))
    groups = len(weight) if op.depthwise else 1
    if op.padding != windows.trailing_padding(op):
        return F.conv2d(pad_for(op, x), weight, bias, op.stride, 0, op.dilation, groups)
    d = op.dilation[0]
    if op.depthwise and op.stride == 1 and op.dilation == op.padding == (d, d):
        if weight.shape[2:] == (3, 3):
            return depthwise(x, weight, bias, d)
    return F.conv2d(x, weight, bias, op.stride, op.padding, op.dilation, groups)


def apply(op: ir.Op, inputs: Sequence[Tensor], image: Sequence[int]) -> Tensor:
    """`op`'s output, in a graph whose input has the height and width `image`."""
    x = inputs[0]
    n, c, h, w = x.shape
    match op:
        case windows.Conv():
            weight, bias = (torch.as_tensor(each, device=x.device) for each in (op.weight, op.bias))
            return convolve(op, x, weight, bias)
        case windows.MaxPool():
            return F.max_pool2d(pad_for(op, x, -math.inf), op.span, op.stride)
        case windows.Pad((top, left), (bottom, right), fill):
            value = {"zeros": 0.0, "lowest": -math.inf}.get(fill)
            return F.pad(
                x, (left, right, top, bottom), fill if value is None else "constant", value
            )
        case windows.Crop(before, after):
            return _cropped(x, before, after)
        case pointwise.Arithmetic(kind):
            return getattr(torch, kind)(x, inputs[1])
        case pointwise.Concat():
            return torch.cat(list(inputs), 1)
        case pointwise.Clip() | lowered.Convert():
            return x
        case pointwise.LeakyRelu(slope):
            return F.leaky_relu(x, slope)
        case pointwise.Activation(kind):
            return _activation(kind, x)
        case resampling.DepthToSpace(b):
            blocks = x.permute(0, 2, 3, 1).reshape(n, h, w, b, -1).transpose(2, 3)
            return blocks.reshape(n, h * b, w * b, -1).permute(0, 3, 1, 2)
        case resampling.SpaceToDepth(b):
            blocks = x.permute(0, 2, 3, 1).reshape(n, h // b, b, w // b, b * c).transpose(2, 3)
            return blocks.reshape(n, h // b, w // b, -1).permute(0, 3, 1, 2)
        case resampling.Enlarge() | resampling.Stretch():
            return _bilinear(x, op.size([(h, w)], (image[0], image[1])), op.coordinates)
        case resampling.Reduce(reduction):
            return getattr(x, reduction.replace("max", "amax"))(op.axes(channels_last=False), True)
        case pointwise.Softmax():
            return x.softmax(1)
        case general.Rearrange() | general.Gather() | general.MatMul() | general.Table():
            size = op.size(
                [(each.shape[2], each.shape[3]) for each in inputs], (image[0], image[1])
            )
            assert size
            stored = (each.permute(0, 2, 3, 1) for each in inputs)
            return _general(op, *stored).reshape(n, *size, -1).permute(0, 3, 1, 2)
        case lowered.Slice(axis, start, count):
            return x.narrow(axis % 3 + 1, start, count)
        case general.Join(axis):
            return torch.cat(list(inputs), axis + 1)
        case lowered.Reshape(b):
            return x.permute(0, 2, 3, 1).reshape(n, h * b, w, -1).permute(0, 3, 1, 2)
        case _:
            assert_never(op)


def _general(
    op: general.Rearrange | general.Gather | general.MatMul | general.Table,
    x: Tensor,
    *rest: Tensor,
) -> Tensor:
    """On NHWC tensors. The values are in order, whatever their shape."""
    match op:
        case general.Rearrange():
            x = x.reshape(len(x), *op.lengths)
            for axis, (start, count) in enumerate(zip(op.starts, op.counts, strict=True), 1):
                x = x if count < 0 else x.narrow(axis, start, count)
            return x.permute(0, *(axis + 1 for axis in op.order))
        case general.Gather():
            return x.reshape(len(x), -1, op.run)[:, torch.as_tensor(op.indices, device=x.device)]
        case general.MatMul():
            return (x.mT if op.transposed else x) @ rest[0]
        case general.Table():
            values = torch.as_tensor(op.values, device=x.device)
            return getattr(torch, op.kind)(x.reshape(len(x), *op.lengths), values)


def _cropped(x: Tensor, before: ir.Pair, after: ir.Pair) -> Tensor:
    return x[:, :, before[0] : x.shape[2] - after[0], before[1] : x.shape[3] - after[1]]


def _activation(kind: pointwise.ActivationKind, x: Tensor) -> Tensor:
    match kind:
        case "sigmoid" | "tanh" | "exp" | "log" | "sin" | "cos" | "sqrt" | "reciprocal":
            return getattr(torch, kind)(x)
        case "elu" | "mish":
            return getattr(F, kind)(x)
        case "gelu" | "gelu_tanh":
            return F.gelu(x, approximate="none" if kind == "gelu" else "tanh")
        case _:
            assert_never(kind)


def _bilinear(x: Tensor, size: ir.Pair, coordinates: resampling.Coordinates) -> Tensor:
    if coordinates != "asymmetric":
        return F.interpolate(x, size, mode="bilinear", align_corners=coordinates != "half_pixel")
    # Sample i of n lies at i / n of the way across: aligned corners, with one more on each side.
    wider, (height, width) = F.pad(x, (0, 1, 0, 1), "replicate"), size
    return _bilinear(wider, (height + 1, width + 1), "align_corners")[:, :, :height, :width]


def clamp(x: Tensor, limits: ir.Clamp) -> Tensor:
    return x if limits == ir.UNCLAMPED else x.clamp(*limits)


def fake_quantize(x: Tensor, params: ir.QParams) -> Tensor:
    """The nearest values on `params`. Gradients pass straight through the rounding."""
    x = x.clamp(*params.limits)
    x.data.div_(params.scale).round_().mul_(params.scale)
    return x


def feed(graph: ir.Graph, stacked: Tensor) -> dict[str, Tensor]:
    """Each of the graph's inputs, from data that holds their channels in turn."""
    parts = torch.split(stacked, [each.channels for each in graph.inputs.values()], 1)
    return {
        name: (part[:, :, :1, :1] if each.uniform else part).clone()
        for (name, each), part in zip(graph.inputs.items(), parts, strict=True)
    }


def twice(graph: ir.Graph, stacked: Tensor) -> dict[str, tuple[Tensor, Tensor]]:
    """The inputs for an exact and a rounded run that go side by side."""
    return {name: (x, x) for name, x in feed(graph, stacked).items()}


def walk(graph: ir.Graph, inputs: Mapping[str, T], step: Callable[[ir.Node, list[T]], T]) -> T:
    """Call `step` on each node in turn, keeping tensors only while they are needed."""
    live = dict(inputs)
    for node in graph.nodes:
        live[node.output] = step(node, [live[name] for name in node.inputs])
        for name in set(node.inputs):
            if graph.consumers[name][-1] is node:
                del live[name]
    return live[graph.output]


def fake_quantizer(graph: ir.Graph) -> Rounding:
    return lambda name, x: fake_quantize(x, graph.qparams[name])


def simulate_node(
    graph: ir.Graph, operate: Operate, rounded: Rounding, node: ir.Node, inputs: list[Tensor]
) -> Tensor:
    """`node`'s output, with rounding wherever a runtime would hold integers."""
    if node.integer:
        inputs = [
            rounded(name, x) if graph.is_float(name) else x
            for name, x in zip(node.inputs, inputs, strict=True)
        ]
    output = clamp(operate(node, inputs), node.clamp)
    if node.form.output and (fixed := graph.kernel_qparams(node)):
        output = fake_quantize(output, fixed)
    stored = node.integer or (node.output == graph.output and graph.integer)
    return rounded(node.output, output) if stored else output


def simulate(graph: ir.Graph, images: Tensor, operate: Operate, rounded: Rounding) -> Tensor:
    """The output on 8-bit `images`. Training passes its own weights and rounding."""
    return walk(graph, feed(graph, images), partial(simulate_node, graph, operate, rounded))


@torch.no_grad()
def run(graph: ir.Graph, images: Tensor) -> Tensor:
    """The graph's output on 8-bit `images`, with integer nodes rounding as the runtimes do."""

    def operate(node: ir.Node, inputs: list[Tensor]) -> Tensor:
        op = node.op
        if node.integer and isinstance(op, ir.Conv) and op.weight_scale is not None:
            scale = graph.qparams[node.inputs[0]].scale
            bias = op.bias_integers(scale) * op.weight_scale * scale
            op = replace(op, bias=bias.astype(np.float32))
        return apply(op, inputs, images.shape[2:])

    return simulate(graph, images, operate, fake_quantizer(graph))
