"""A float pass that makes one convolution of linear branches, as RepVGG and ECB do to deploy.

Requires a float graph. Ensures the same function, at the borders too, in no more multiplications.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from hetgan_edge.graph.ir import UNCLAMPED, Arithmetic, Array, Conv, Graph, Node, channel_map
from hetgan_edge.graph.ops.windows import trailing_padding

SIGNS = {Arithmetic("add"): 1.0, Arithmetic("sub"): -1.0}
# Beside a skip's weight of one, a branch with smaller weights than this would lose over three bits.
LEAST_BESIDE_A_SKIP = 1 / 8


@dataclass(frozen=True)
class _Branch:
    """What `nodes` together make of one tensor. With none, it is that tensor itself."""

    op: Conv
    nodes: tuple[Node, ...] = ()

    @property
    def saving(self) -> float:
        """In multiplications for each of its output's pixels."""
        apart = sum(node.op.weight.size for node in self.nodes if isinstance(node.op, Conv))
        return apart - self.op.weight.size


def merge_branches(graph: Graph) -> Graph:
    nodes: dict[str, Node] = {}
    uses = Counter([*graph.outputs.values(), *(x for node in graph.nodes for x in node.inputs)])

    def leading_to(name: str) -> dict[str, _Branch]:
        """By the tensor that each starts from."""
        itself = {name: _Branch(channel_map(np.ones(graph.shapes[name].channels)))}
        alone = name in nodes and uses[name] == 1 and nodes[name].clamp == UNCLAMPED
        return itself | (through(nodes[name]) if alone else {})

    def through(node: Node) -> dict[str, _Branch]:
        found: dict[str, _Branch] = {}
        if isinstance(node.op, Conv) and not node.op.transposed:
            for start, before in leading_to(node.inputs[0]).items():
                if op := _in_series(before.op, node.op) if before.nodes else node.op:
                    found[start] = _Branch(op, (*before.nodes, node))
        elif isinstance(node.op, Arithmetic) and node.op in SIGNS:
            lefts, rights = map(leading_to, node.inputs)
            for start in (start for start in lefts if start in rights):
                left, right = lefts[start], rights[start]
                if _may_join(left, right, start in graph.inputs):
                    if op := _in_parallel(left.op, right.op, SIGNS[node.op]):
                        found[start] = _Branch(op, (*left.nodes, *right.nodes, node))
        return found

    for node in graph.nodes:
        gains = [(start, x) for start, x in through(node).items() if x.nodes[1:] and x.saving >= 0]
        if gains:
            start, branch = max(gains, key=lambda each: (each[1].saving, len(each[1].nodes)))
            for merged in branch.nodes:
                nodes.pop(merged.output, None)
                uses.subtract(merged.inputs)
            uses[start] += 1
            layers = tuple(dict.fromkeys(name for each in branch.nodes for name in each.layers))
            node = replace(node, op=branch.op, inputs=(start,), layers=layers)
        nodes[node.output] = node
    return replace(graph, nodes=tuple(nodes.values()))


def _may_join(left: _Branch, right: _Branch, from_an_input: bool) -> bool:
    """A skip from the image stays, because int8 adds a residual to that exactly."""
    if left.nodes and right.nodes:
        return True
    peaks = np.abs((left if left.nodes else right).op.weight).max((1, 2, 3))
    return not from_an_input and bool(np.median(peaks) >= LEAST_BESIDE_A_SKIP)


def _kernels(first: Conv, second: Conv) -> tuple[Array, Array]:
    """Both as dense kernels, unless both are depthwise."""

    def kernel(op: Conv) -> Array:
        if op.depthwise and not (first.depthwise and second.depthwise):
            return op.weight * np.eye(len(op.weight), dtype=np.float32)[:, :, None, None]
        return op.weight

    return kernel(first), kernel(second)


def _in_series(first: Conv, second: Conv) -> Conv | None:
    padded = any(second.padding) or any(trailing_padding(second))
    if second.per_pixel:
        window = first
    elif first.per_pixel and not (padded and first.bias.any()):  # No bias would reach the padding.
        window = second
    elif (
        not padded and (first.stride, second.stride, *first.dilation, *second.dilation) == (1,) * 6
    ):
        window = replace(first, trailing=trailing_padding(first))
    else:
        return None
    depthwise, (inner, outer) = first.depthwise and second.depthwise, _kernels(first, second)
    (height, width), taps = inner.shape[2:], outer.shape[2:]
    shape = len(outer), inner.shape[1], height + taps[0] - 1, width + taps[1] - 1
    weight = np.zeros(shape, np.float32)
    for row, column in np.ndindex(taps):
        tap = outer[:, :, row, column]
        mixed = tap[:, :, None, None] * inner if depthwise else np.tensordot(tap, inner, 1)
        weight[:, :, row : row + height, column : column + width] += mixed
    sums = outer.sum((2, 3))
    bias = second.bias + (sums[:, 0] * first.bias if depthwise else sums @ first.bias)
    return replace(window, weight=weight, bias=bias, depthwise=depthwise)


def _in_parallel(left: Conv, right: Conv, sign: float) -> Conv | None:
    ops = left, right
    alike = left.stride == right.stride and len(left.weight) == len(right.weight)
    if not alike or any(op.dilation != (1, 1) for op in ops):
        return None
    before = np.maximum(left.padding, right.padding)
    span = before + np.max([np.subtract(op.span, op.padding) for op in ops], 0)
    trailing = None
    if left.trailing or right.trailing:
        growths = [np.add(op.padding, trailing_padding(op)) - op.span for op in ops]
        bottom, end = (span - before + growths[0]).tolist()
        if (growths[0] != growths[1]).any():
            return None
        trailing = bottom, end
    kernels = _kernels(left, right)
    weight = np.zeros((*kernels[0].shape[:2], *span), np.float32)
    for op, kernel, factor in zip(ops, kernels, (1, sign), strict=True):
        top, first = before - op.padding
        weight[:, :, top : top + op.span[0], first : first + op.span[1]] += factor * kernel
    return replace(
        left,
        weight=weight,
        bias=left.bias + np.float32(sign) * right.bias,
        padding=(int(before[0]), int(before[1])),
        trailing=trailing,
        depthwise=left.depthwise and right.depthwise,
    )
