"""Float passes on padding and cropping. Each keeps the function at the size that was traced."""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.graph.ops.pointwise import Clip
from hetgan_edge.graph.ops.windows import Crop, MaxPool, Pad, trailing_padding

LARGEST_MULTIPLE = 256


def with_lost_border(graph: ir.Graph, size: ir.Pair, made: ir.Pair) -> ir.Graph:
    """If the output, of size `made`, lacks an equal border all round, extend the image first."""
    scale = graph.signature.scale
    lost = [(side * scale - n) / (2 * scale) for side, n in zip(size, made, strict=True)]
    if lost[0] != lost[1] or not lost[0].is_integer() or not 0 < lost[0] < min(size) / 4:
        return graph
    border = (int(lost[0]),) * 2
    images = {name: f"{name}:extended" for name, each in graph.inputs.items() if not each.uniform}
    # Reflection would not do for an image smaller than the border.
    pads = (ir.Node(Pad(border, border, "replicate"), (old,), new) for old, new in images.items())
    return replace(graph, nodes=(*pads, *ir.rewired(graph.nodes, images)))


def hoist_outer_padding(graph: ir.Graph, size: ir.Pair) -> ir.Graph:
    """If the model pads its image to a multiple and crops the result, leave both to the tiler.

    The amounts that were traced are right only for an image of `size`.
    """
    for node in () if graph.general else graph.nodes:
        pad = node.op
        if isinstance(pad, Pad) and pad.before == (0, 0) and graph.shapes[node.output].spacing == 1:
            padded = size[0] + pad.after[0], size[1] + pad.after[1]
            inner = _without(graph, node.output, pad.after)
            stride = measure_geometry(inner).stride
            # One size may not tell the multiple; of those that fit, models take a power of two.
            for multiple in sorted(range(stride, LARGEST_MULTIPLE + 1, stride), key=int.bit_count):
                if pad.after == (-size[0] % multiple, -size[1] % multiple) and inner.sizes(padded):
                    assert pad.fill != "lowest"
                    return replace(inner, multiple=multiple, fill=pad.fill)
    return graph


def _without(graph: ir.Graph, padded: str, amounts: ir.Pair) -> ir.Graph:
    """`graph` without that pad and the crops that undo it."""
    ops: dict[str, ir.Op] = {padded: Clip()}
    for node in graph.nodes:
        if isinstance(node.op, Crop) and node.op.before == (0, 0):
            spacing, (rows, columns) = graph.shapes[node.output].spacing, node.op.after
            if np.allclose((rows * spacing, columns * spacing), amounts):
                ops[node.output] = Clip()
    return skip_copies(graph.with_ops(ops))


def skip_copies(graph: ir.Graph) -> ir.Graph:
    """Without the nodes that give their input as it is."""
    same: dict[str, str] = {}
    nodes = []
    for node in graph.nodes:
        node = replace(node, inputs=tuple(same.get(name, name) for name in node.inputs))
        if node.op == Clip() and node.clamp == ir.UNCLAMPED:
            same[node.output] = node.inputs[0]
        else:
            nodes.append(node)
    names, output = [node.output for node in nodes], same.get(graph.output, graph.output)
    if output not in names:
        return graph
    return graph.ending_in(nodes[: names.index(output) + 1])


def merge_borders(graph: ir.Graph) -> ir.Graph:
    """Zero padding into the convolution after it, and a crop into a transposed one before it."""
    nodes: dict[str, ir.Node] = {}
    for node in graph.nodes:
        while len(node.inputs) == 1 and (first := nodes.get(node.inputs[0])):
            alone = len(graph.consumers[first.output]) == 1
            if (op := _merged(first.op, node.op, alone)) is None:
                break
            node = replace(node, op=op, inputs=first.inputs)
        nodes[node.output] = node
    return replace(graph, nodes=tuple(nodes.values())).pruned()


def _merged(first: ir.Op, second: ir.Op, alone: bool) -> ir.Op | None:
    match first, second:
        case Pad(before, after, "zeros"), ir.Conv(transposed=False) as conv:
            return _widened(conv, before, after)
        case ir.Conv(transposed=True) as conv, Crop(before, after) if alone:
            return _widened(conv, before, after)
    return None


def _widened(op: ir.Conv, before: ir.Pair, after: ir.Pair) -> ir.Conv:
    (top, left), (bottom, right) = op.padding, trailing_padding(op)
    padding, trailing = (top + before[0], left + before[1]), (bottom + after[0], right + after[1])
    return replace(op, padding=padding, trailing=trailing)


def settle_windows(graph: ir.Graph, size: ir.Pair) -> ir.Graph:
    """Drop `trailing` from each window that divides its input's size exactly by its stride."""
    sizes, ops, shapes = graph.sizes(size), {}, {name: graph.shapes[name] for name in graph.inputs}
    assert sizes is not None
    for node in graph.nodes:
        op, inputs = node.op, [shapes[name] for name in node.inputs]
        if isinstance(op, MaxPool) or (isinstance(op, ir.Conv) and not op.transposed):
            plain, before = replace(op, trailing=None), sizes[node.inputs[0]]
            divided = tuple(side / op.stride for side in before)
            by_chance = inputs[0].ragged and op.stride > 1
            if sizes[node.output] == divided == plain.size([before], size) and not by_chance:
                op = ops[node.output] = plain
        shapes[node.output] = op.shape(inputs)
    return graph.with_ops(ops)


def centre_transposed(graph: ir.Graph) -> ir.Graph:
    """Make each transposed convolution multiply the size exactly, and crop both sides alike.

    That is the only form that TFLite has.
    """
    nodes = []
    for node in graph.nodes:
        op = node.op
        if not (isinstance(op, ir.Conv) and op.transposed):
            nodes.append(node)
            continue
        span, before = np.array(op.span), np.array(op.padding)
        excess = span - op.stride - before - trailing_padding(op)
        added = np.maximum(-(-excess // op.stride), 0)
        if added.any():
            nodes.append(
                ir.Node(Pad((0, 0), _pair(added), "zeros"), node.inputs, f"{node.output}:in")
            )
            node = replace(node, inputs=(nodes[-1].output,))
        lopsided = span - op.stride - 2 * before
        lead, trail = np.maximum(lopsided, 0), np.maximum(-lopsided, 0)
        weight = np.pad(op.weight, [(0, 0), (0, 0), *zip(lead, trail, strict=True)])
        node = replace(
            node, op=replace(op, weight=weight, padding=_pair(before + lead), trailing=None)
        )
        if (spare := added * op.stride - excess).any():
            nodes.append(replace(node, output=f"{node.output}:whole"))
            node = ir.Node(Crop((0, 0), _pair(spare)), (nodes[-1].output,), node.output)
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def _pair(values: np.typing.NDArray[np.integer]) -> ir.Pair:
    return int(values[0]), int(values[1])
