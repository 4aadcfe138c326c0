"""Runs a `Graph` in PyTorch. Tensors are (N, C, H, W)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, assert_never

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetgan_edge.graph import ir
from hetgan_edge.models.separable import depthwise

ARITHMETIC: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
}

T = TypeVar("T")


def pad_for(op: ir.Conv | ir.MaxPool, x: Tensor, value: float = 0.0) -> Tensor:
    (top, left), (bottom, right) = op.padding, ir.trailing_padding(op)
    return (
        F.pad(x, (left, right, top, bottom), value=value) if top or left or bottom or right else x
    )


def convolve(op: ir.Conv, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`op`'s convolution with these weights."""
    if op.transposed:
        (top, left), (height, width) = op.padding, x.shape[2:]
        full = F.conv_transpose2d(x, weight.transpose(0, 1), bias, op.stride)
        return full[:, :, top : top + height * op.stride, left : left + width * op.stride]
    groups = len(weight) if op.depthwise else 1
    if op.padding != ir.trailing_padding(op):
        return F.conv2d(pad_for(op, x), weight, bias, op.stride, 0, op.dilation, groups)
    d = op.dilation[0]
    if op.depthwise and op.stride == 1 and op.dilation == op.padding == (d, d):
        if weight.shape[2:] == (3, 3):
            return depthwise(x, weight, bias, d)
    return F.conv2d(x, weight, bias, op.stride, op.padding, op.dilation, groups)


def apply(op: ir.Op, inputs: Sequence[Tensor]) -> Tensor:
    x = inputs[0]
    n, c, h, w = x.shape
    match op:
        case ir.Conv():
            return convolve(op, x, torch.from_numpy(op.weight), torch.from_numpy(op.bias))
        case ir.MaxPool():
            return F.max_pool2d(pad_for(op, x, -math.inf), op.span, op.stride)
        case ir.Arithmetic(kind):
            return ARITHMETIC[kind](x, inputs[1])
        case ir.Concat():
            return torch.cat(list(inputs), 1)
        case ir.Clip():
            return x
        case ir.LeakyRelu(slope):
            return F.leaky_relu(x, slope)
        case ir.Sigmoid():
            return x.sigmoid()
        case ir.DepthToSpace(b):
            blocks = x.permute(0, 2, 3, 1).reshape(n, h, w, b, -1).transpose(2, 3)
            return blocks.reshape(n, h * b, w * b, -1).permute(0, 3, 1, 2)
        case ir.SpaceToDepth(b):
            blocks = x.permute(0, 2, 3, 1).reshape(n, h // b, b, w // b, b * c).transpose(2, 3)
            return blocks.reshape(n, h // b, w // b, -1).permute(0, 3, 1, 2)
        case _:
            assert_never(op)


def clamp(x: Tensor, limits: ir.Clamp) -> Tensor:
    return x if limits == ir.UNCLAMPED else x.clamp(*limits)


def snap(x: Tensor, grid: ir.Grid) -> Tensor:
    """The nearest values on `grid`."""
    return x.clamp(*grid.limits).div_(grid.scale).round_().mul_(grid.scale)


def float_step(node: ir.Node, inputs: list[Tensor]) -> Tensor:
    return clamp(apply(node.op, inputs), node.clamp)


def walk(graph: ir.Graph, images: T, step: Callable[[ir.Node, list[T]], T]) -> T:
    """Call `step` on each node in turn, keeping tensors only while they are needed."""
    live = {graph.input: images}
    for node in graph.nodes:
        live[node.output] = step(node, [live[name] for name in node.inputs])
        for name in set(node.inputs):
            if graph.consumers[name][-1] is node:
                del live[name]
    return live[graph.output]


def as_node_sees(graph: ir.Graph, node: ir.Node, inputs: list[Tensor]) -> list[Tensor]:
    """`inputs`, rounded where an integer node reads a float node's output."""
    rounded = {graph.input, *(other.output for other in graph.nodes if other.integer)}
    return [
        snap(x, graph.grids[name]) if node.integer and name not in rounded else x
        for name, x in zip(node.inputs, inputs, strict=True)
    ]


def as_node_gives(graph: ir.Graph, node: ir.Node, output: Tensor) -> Tensor:
    """An operator's `output`, clamped and, for an integer node, rounded."""
    output = clamp(output, node.clamp)
    if node.integer and isinstance(node.op, ir.Sigmoid):
        output = snap(output, ir.SIGMOID_GRID)
    return snap(output, graph.grids[node.output]) if node.integer else output


def as_stored(graph: ir.Graph, node: ir.Node) -> ir.Op:
    """The node's operator, with an integer convolution's bias in whole steps."""
    op = node.op
    if not (node.integer and isinstance(op, ir.Conv)) or op.weight_scale is None:
        return op
    scale = graph.grids[node.inputs[0]].scale
    return replace(op, bias=(op.bias_integers(scale) * op.weight_scale * scale).astype(np.float32))


@torch.no_grad()
def run(graph: ir.Graph, images: Tensor) -> Tensor:
    """The graph's output on 8-bit `images`, with integer nodes rounding as the runtimes do."""

    def step(node: ir.Node, inputs: list[Tensor]) -> Tensor:
        output = apply(as_stored(graph, node), as_node_sees(graph, node, inputs))
        return as_node_gives(graph, node, output)

    return walk(graph, images, step)
