"""Float passes that merge nodes without changing the function.

Requires a float graph. Ensures that every node feeds the output, that scales, shifts and channel
shuffles are inside a neighbouring convolution where that is exact, even across a pixel shuffle, and
that clamps sit on their producers.
"""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph.ir import UNCLAMPED, Arithmetic, Array, Conv, Graph, Node
from hetgan_edge.graph.ops.pointwise import Clip
from hetgan_edge.graph.ops.resampling import DepthToSpace
from hetgan_edge.graph.ops.windows import channel_map, trailing_padding


def fold(graph: Graph) -> Graph:
    graph = graph.pruned()
    nodes: dict[str, Node] = {}
    for node in graph.nodes:
        while len(node.inputs) == 1 and node.inputs[0] in nodes:
            source = node.inputs[0]
            if earlier := _across_shuffle(graph, nodes, node):
                nodes[earlier.output] = earlier
                node = replace(nodes.pop(source), output=node.output)
                break
            merged = _merge(nodes[source], node) if len(graph.consumers[source]) == 1 else None
            if merged is None:
                break
            node = replace(merged, layers=nodes[source].layers + node.layers)
            del nodes[source]
        nodes[node.output] = node
    return replace(graph, nodes=tuple(nodes.values()))


def _across_shuffle(graph: Graph, nodes: dict[str, Node], node: Node) -> Node | None:
    """What feeds the pixel shuffle that `node` reads, with `node` merged into it."""
    shuffle = nodes[node.inputs[0]]
    if not isinstance(shuffle.op, DepthToSpace) or (before := nodes.get(shuffle.inputs[0])) is None:
        return None
    if any(len(graph.consumers[each.output]) > 1 for each in (before, shuffle)):
        return None
    if isinstance(op := node.op, Conv):
        if (matrix := _selection(op)) is None:
            return None
        phases = np.kron(np.eye(shuffle.op.block**2), matrix)
        op = channel_map(phases, np.tile(op.bias, shuffle.op.block**2))
    moved = replace(node, op=op, output=before.output)
    merged = _merge(before, moved) or _scaled_clamp(before, moved)
    return merged and replace(merged, layers=before.layers + node.layers)


def _merge(first: Node, second: Node) -> Node | None:
    if isinstance(second.op, Clip):
        # Every clamp holds zero, so two in a row are their overlap.
        both = max(first.clamp[0], second.clamp[0]), min(first.clamp[1], second.clamp[1])
        takes_clamp = isinstance(first.op, Conv | Arithmetic | Clip) and both[0] < both[1]
        return replace(first, output=second.output, clamp=both) if takes_clamp else None
    if first.clamp != UNCLAMPED or not (isinstance(first.op, Conv) and isinstance(second.op, Conv)):
        return None
    op = _into_first(first.op, second.op) or _into_second(first.op, second.op)
    return replace(second, op=op, inputs=first.inputs) if op else None


def _scaled_clamp(first: Node, second: Node) -> Node | None:
    """One positive factor on every channel passes through a clamp, and scales its limits.

    Elsewhere the next convolution takes the factor, which leaves a ReLU6 for runtimes to fuse.
    """
    if not (isinstance(conv := first.op, Conv) and isinstance(scale := second.op, Conv)):
        return None
    matrix = _selection(scale)
    if matrix is None or scale.bias.any() or second.clamp != UNCLAMPED:
        return None
    factors = matrix.sum(1)
    if factors[0] <= 0 or (factors != factors[0]).any() or not (op := _into_first(conv, scale)):
        return None
    low, high = (float(np.float32(limit) * factors[0]) for limit in first.clamp)
    return replace(first, op=op, output=second.output, clamp=(low, high))


def _selection(op: Conv) -> Array | None:
    """`op` as a matrix, if each output is a scaled and shifted copy of at most one input."""
    if not op.per_pixel:
        return None
    matrix = np.diag(op.weight.ravel()) if op.depthwise else op.weight[:, :, 0, 0]
    copies = np.count_nonzero(matrix, axis=1).max() <= 1
    return matrix if copies and matrix.shape[0] == matrix.shape[1] else None


def _into_first(first: Conv, second: Conv) -> Conv | None:
    matrix = _selection(second)
    if matrix is None or (first.depthwise and not second.depthwise):
        return None
    weight = np.tensordot(matrix, first.weight, 1)
    return replace(first, weight=weight, bias=matrix @ first.bias + second.bias)


def _into_second(first: Conv, second: Conv) -> Conv | None:
    matrix = _selection(first)
    if matrix is None or (second.depthwise and not first.depthwise):
        return None
    # The shift would not reach the zeros that `second` pads with.
    padded = second.transposed or any(second.padding) or any(trailing_padding(second))
    if padded and first.bias.any():
        return None
    taps = second.weight.sum((2, 3))
    if second.depthwise:
        weight, shift = second.weight * first.weight, taps[:, 0] * first.bias
    else:
        weight, shift = np.einsum("oihw,ij->ojhw", second.weight, matrix), taps @ first.bias
    return replace(second, weight=np.ascontiguousarray(weight), bias=second.bias + shift)
