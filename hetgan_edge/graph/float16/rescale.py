"""A pass that keeps a graph within float16, whose largest number is 65504.

Takes a float or a quantized graph. Ensures the same function and the same integers, since it
multiplies only by powers of two. The one exception is an epsilon that float16 would lose.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute
from hetgan_edge.graph.float16.peaks import BATCH, measure_peaks
from hetgan_edge.graph.float16.shifts import NORMAL_BITS, Excess, Shifts, choose_shifts
from hetgan_edge.graph.ir import Arithmetic, Conv, Graph, Node, Pair, channel_map, rewired
from hetgan_edge.graph.ops.pointwise import Activation

SMALLEST = np.float32(2.0**-24)

# The RMS error that rescaling may add by making small values too small: a tenth of a level.
UNDERFLOW = 0.1 / 255


@dataclass(frozen=True)
class Rescaled:
    """The worst excess of each node, in running order. If any is `left`, none is `mended`."""

    graph: Graph
    mended: list[Excess]
    left: list[Excess]


def values_within_half(
    graph: Graph, halved: Collection[str], patches: Tensor, tile: Pair
) -> Rescaled:
    """For a back end that computes the `halved` nodes in float16, on images like `patches`."""
    result = _rescaled(graph, choose_shifts(graph, halved, measure_peaks(graph, patches, tile)))
    if result.mended:
        before, after = (_underflow(g, halved, patches[:BATCH]) for g in (graph, result.graph))
        if after > before + UNDERFLOW:
            return Rescaled(graph, [], result.mended)
    return result


def weights_within_half(graph: Graph) -> Rescaled:
    """For a file that stores float16 weights, and computes in float32."""
    return _rescaled(graph, choose_shifts(graph, graph.producers, {}))


@torch.no_grad()
def _underflow(graph: Graph, halved: Collection[str], patches: Tensor) -> float:
    """The output's RMS error if nothing is rounded but the numbers that are small for float16."""

    def rounded(x: Tensor) -> Tensor:
        return torch.where(x.abs() < 2.0**-NORMAL_BITS, x.half().float(), x)

    def step(node: Node, pairs: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
        op, size = node.op, patches.shape[2:]
        exact, rough = execute.apply(op, [x for x, _ in pairs], size), [x for _, x in pairs]
        if node.output not in halved:
            output = execute.apply(op, rough, size)
        else:
            if isinstance(op, Conv):
                op = replace(op, weight=rounded(torch.tensor(op.weight)).numpy())
            output = rounded(execute.apply(op, list(map(rounded, rough)), size))
        return execute.clamp(exact, node.clamp), execute.clamp(output, node.clamp)

    exact, rough = execute.walk(graph, execute.twice(graph, patches), step)
    return float((rough - exact).nan_to_num(1.0).square().mean().sqrt())


def _rescaled(graph: Graph, shifts: Shifts) -> Rescaled:
    if shifts.left or not shifts.excesses:
        return Rescaled(graph, [], _worst(graph, shifts.left))
    return Rescaled(_shifted(graph, shifts), _worst(graph, shifts.excesses), [])


def _worst(graph: Graph, excesses: list[Excess]) -> list[Excess]:
    worst = {each.tensor: each for each in sorted(excesses, key=lambda each: each.value)}
    return [worst[name] for name in graph.shapes if name in worst]


def _shifted(graph: Graph, shifts: Shifts) -> Graph:
    gains = {name: 2.0**-shift for name, shift in shifts.own.items()}
    qparams = {name: replace(g, scale=g.scale * gains[name]) for name, g in graph.qparams.items()}
    nodes: dict[str, Node] = {}
    for node in graph.nodes:
        copies = {}
        for name in node.inputs:
            if (shift := shifts.read[node.output, name]) != shifts.own[name]:
                copies[name] = copy = f"{name}:shifted{shift}{'i' * node.integer}"
                factor = 2.0**-shift / gains[name]
                nodes.setdefault(copy, _multiplier(graph, node, name, copy, factor))
                if node.integer:
                    qparams[copy] = replace(qparams[name], scale=qparams[name].scale * factor)
        op, gain = node.op, gains[node.output]
        if isinstance(op, Conv):
            given = 2.0 ** -shifts.read[node.output, node.inputs[0]]
            op = _scaled(graph, node, op, gain / given, gain)
        node = replace(node, op=op, clamp=(node.clamp[0] * gain, node.clamp[1] * gain))
        nodes[node.output] = rewired([node], copies)[0]
    return replace(graph, nodes=tuple(nodes.values()), qparams=qparams)


def _multiplier(graph: Graph, reader: Node, source: str, output: str, factor: float) -> Node:
    """On integers it copies them, and only their scale changes."""
    factors = np.full(graph.shapes[source].channels, factor, np.float32)
    op = replace(channel_map(factors), weight_scale=factors if reader.integer else None)
    integer = reader.integer
    return Node(
        op, (source,), output, integer=integer, keep_float=not integer, layers=reader.layers
    )


def _scaled(graph: Graph, node: Node, op: Conv, factor: float, gain: float) -> Conv:
    """With its weights multiplied by `factor`, and its bias by `gain`."""
    bias = op.bias * np.float32(gain)
    if not node.integer and any(_divides_by(n, node.output) for n in graph.consumers[node.output]):
        # An epsilon that rounded to zero would turn a flat image into 0 / 0.
        bias = np.where(bias > 0, np.maximum(bias, np.minimum(op.bias, SMALLEST)), bias)
    scales = None if op.weight_scale is None else op.weight_scale * np.float32(factor)
    return replace(op, weight=op.weight * np.float32(factor), bias=bias, weight_scale=scales)


def _divides_by(node: Node, name: str) -> bool:
    """Or takes its root, as a normalisation does first."""
    divides = node.op in (Activation("sqrt"), Activation("reciprocal"), Arithmetic("div"))
    return divides and node.inputs[-1] == name
