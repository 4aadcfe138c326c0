"""An int8 transposed convolution as an ordinary one and depth-to-space, with the same integers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.rewrite import Rewrite, rewritten
from hetgan_edge.graph.ops.resampling import DepthToSpace

# XNNPACK's widest kernels compute this many output channels at once, whether or not all are used.
KERNEL_WIDTH = 16


def in_phases(graph: ir.Graph, wanted: Callable[[ir.Conv], bool] = lambda _: True) -> ir.Graph:
    def restate(new: Rewrite, node: ir.Node) -> ir.Node:
        op = node.op
        if not (isinstance(op, ir.Conv) and op.transposed and node.integer and wanted(op)):
            return node
        phases = new.add(node, polyphase(op), graph.qparams[node.output], *node.inputs)
        new.nodes[-1] = replace(new.nodes[-1], clamp=node.clamp)
        return replace(node, op=DepthToSpace(op.stride), inputs=(phases,), clamp=ir.UNCLAMPED)

    return rewritten(graph, restate)


def quicker_in_phases(op: ir.Conv) -> bool:
    """XNNPACK runs a transposed convolution a pixel at a time, so phases win unless they add work.

    They add none if the kernel's places do not overlap, or if all fit where one would have gone.
    """
    return op.span == (op.stride,) * 2 or len(op.weight) * op.stride**2 <= KERNEL_WIDTH


def polyphase(op: ir.Conv) -> ir.Conv:
    """The convolution that, followed by depth-to-space, equals the transposed `op`."""
    weight, step, padding = op.weight, op.stride, []
    for axis, crop in zip((2, 3), op.padding, strict=True):
        size = weight.shape[axis]
        before, after = (size - 1 - crop) // step, (crop + step - 1) // step
        taps = np.arange(step)[:, None] + crop - step * np.arange(-before, after + 1)
        zero_tap = np.zeros_like(weight.take([0], axis))
        chosen = np.where((taps >= 0) & (taps < size), taps, size).ravel()
        weight = np.concatenate([weight, zero_tap], axis).take(chosen, axis)
        padding.append(before)
    outputs, inputs, height, width = weight.shape
    phases = weight.reshape(outputs, inputs, step, height // step, step, width // step)
    weight = phases.transpose(2, 4, 0, 1, 3, 5).reshape(-1, inputs, height // step, width // step)
    scale = None if op.weight_scale is None else np.tile(op.weight_scale, step**2)
    bias = np.tile(op.bias, step**2)
    return ir.Conv(weight, bias, padding=(padding[0], padding[1]), weight_scale=scale)
