"""Padding as TFLite's fast back ends have it. Requires explicit conversions."""

from dataclasses import replace
from typing import Literal

from hetgan_edge.graph import ir
from hetgan_edge.graph.lowering.rewrite import Rewrite, rewritten
from hetgan_edge.graph.ops.general import Join
from hetgan_edge.graph.ops.lowered import Slice
from hetgan_edge.graph.ops.windows import MaxPool, Pad, trailing_padding

SIDES: tuple[Literal[1, 2], ...] = (1, 2)


def pads_as_same(op: ir.Conv | MaxPool) -> bool:
    """Whether it pads as TFLite's SAME does."""
    same = tuple(max(span - op.stride, 0) // 2 for span in op.span)
    return op.padding == same and op.trailing is None


def with_explicit_padding(graph: ir.Graph) -> ir.Graph:
    """Every window pads as SAME does, or not at all."""

    def restate(new: Rewrite, node: ir.Node) -> ir.Node:
        op = node.op
        if not (isinstance(op, MaxPool) or (isinstance(op, ir.Conv) and not op.transposed)):
            return node
        if pads_as_same(op) or not any(op.padding + trailing_padding(op)):
            return node
        params = graph.qparams.get(node.inputs[0])
        below_zero = isinstance(op, MaxPool) and not (params and params.zero_point == -128)
        pad = Pad(op.padding, trailing_padding(op), "lowest" if below_zero else "zeros")
        padded = new.add(node, pad, params, *node.inputs)
        return replace(node, op=replace(op, padding=(0, 0), trailing=(0, 0)), inputs=(padded,))

    return rewritten(graph, restate)


def without_mirrored_padding(graph: ir.Graph, most_joined: int) -> ir.Graph:
    """Copies of rows, and then of columns, are joined to the image, so many tensors at a time."""

    def restate(new: Rewrite, node: ir.Node) -> ir.Node:
        if not (isinstance(op := node.op, Pad) and op.fill in ("reflect", "replicate")):
            return node
        (image,), params, a_side = node.inputs, graph.qparams.get(node.output), most_joined // 2
        for axis, before, after in zip(SIDES, op.before, op.after, strict=True):
            whole = image
            for done in range(0, max(before, after), a_side):
                parts = [image]
                for distance in range(done + 1, done + a_side + 1):
                    place = distance * (op.fill == "reflect")
                    if distance <= before:
                        parts.insert(0, new.add(node, Slice(axis, place, 1), params, whole))
                    if distance <= after:
                        parts.append(new.add(node, Slice(axis, ~place, 1), params, whole))
                image = new.add(node, Join(axis), params, *parts)
        return replace(new.nodes.pop(), output=node.output)

    return rewritten(graph, restate)
