"""What a graph means for tiling and for cost: stride, receptive radius, multiplications."""

import math
from dataclasses import dataclass

from hetgan_edge.graph.ir import Conv, Graph, Pair


@dataclass(frozen=True)
class Geometry:
    """`stride` divides every tile's size and position.

    No output pixel depends on anything more than `receptive_radius` pixels outside its own
    stride x stride block, unless the model has `global_reach`: then no halo is exact, and the
    radius covers only the paths that are local.
    """

    stride: int
    receptive_radius: int
    global_reach: bool = False

    @property
    def halo(self) -> int:
        """The margin of a tile that is not to be kept, in whole strides."""
        return -(-self.receptive_radius // self.stride) * self.stride


def measure_geometry(graph: Graph) -> Geometry:
    shapes, local = graph.shapes, _needed(graph, 0, 1)
    spacings = (
        max(round(shape.spacing), 1)
        for name, shape in shapes.items()
        if not shape.pooled and (name in local or not shape.ragged)
    )
    stride = math.lcm(graph.multiple, *spacings)
    # Padding makes a tensor larger than the image over its spacing, by the same at every size.
    side = stride * 4096
    sizes = graph.sizes((side, side))
    radius = 0.0
    for axis in (0, 1):
        for name, (first, last) in _needed(graph, axis, stride).items():
            spacing = shapes[name].spacing
            margin = sizes[name][axis] - round(side / spacing) if sizes else 0
            radius = max(radius, -first * spacing, (last + 1 - margin) * spacing - stride)
    # Spreading one value over the image reaches no further than that value did.
    spread = (node for node in graph.nodes if not shapes[node.inputs[0]].pooled)
    unbounded = any(node.op.reach(0, 0, 0) is None for node in spread)
    return Geometry(stride, math.ceil(radius), unbounded)


def _needed(graph: Graph, axis: int, block: int) -> dict[str, Pair]:
    """The first and last sample of each tensor that one block of the output needs.

    Tensors that reach the output only through a global operator are left out.
    """
    needed = {graph.output: (0, block * graph.signature.scale - 1)}
    for node in reversed(graph.nodes):
        span = node.op.reach(axis, *needed[node.output]) if node.output in needed else None
        for name in node.inputs:
            if span and not graph.shapes[name].pooled:
                known = needed.get(name, span)
                needed[name] = min(span[0], known[0]), max(span[1], known[1])
    return needed


def holds_at_any_size(graph: Graph) -> bool:
    """That its stride divides. Some models' layers fit together only at their export's size."""
    stride = measure_geometry(graph).stride
    return all(graph.sizes((n * stride, (n + 1) * stride)) for n in (4096, 4097))


def usable_size(graph: Graph, least: Pair) -> Pair:
    """Its only size, or else the smallest that has at least these sides."""
    return graph.size or (usable_side(graph, least[0]), usable_side(graph, least[1]))


def usable_side(graph: Graph, least: int) -> int:
    """The smallest square of at least this side at which the graph holds."""
    stride = measure_geometry(graph).stride
    sides = range(-(-least // stride) * stride, least + 4097 * stride, stride)
    return next(side for side in sides if graph.sizes((side, side)))


def macs_per_pixel(graph: Graph) -> int:
    """Multiply-accumulates in convolutions, for each pixel of the image."""
    total = 0.0
    for node in graph.nodes:
        if isinstance(node.op, Conv):
            applied_at = node.inputs[0] if node.op.transposed else node.output
            total += node.op.weight.size / graph.shapes[applied_at].spacing ** 2
    return round(total)
