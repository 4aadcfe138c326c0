"""What a graph means for tiling and for cost: stride, receptive radius, multiplications."""

import math
from dataclasses import dataclass

from hetgan_edge.graph.ir import Conv, DepthToSpace, Graph, MaxPool, Op, SpaceToDepth


@dataclass(frozen=True)
class Geometry:
    """`stride` divides every tile's size and position.

    No output pixel depends on anything more than `receptive_radius` pixels outside its own
    stride x stride block, unless the model has `global_reach`: then no halo is exact, and the
    radius covers only the paths that are local. With `size`, the model holds at no other.
    """

    stride: int
    receptive_radius: int
    global_reach: bool = False
    size: tuple[int, int] | None = None

    @property
    def halo(self) -> int:
        """The margin of a tile that is not to be kept, in whole strides."""
        return -(-self.receptive_radius // self.stride) * self.stride


def measure_geometry(graph: Graph) -> Geometry:
    shapes = graph.shapes
    stride = math.lcm(*(max(round(shape.spacing), 1) for shape in shapes.values()))
    radius = 0.0
    for axis in (0, 1):
        # The first and last sample of each tensor that one block of the output needs.
        needed = {graph.output: (0, stride - 1)}
        for node in reversed(graph.nodes):
            first, last = _needs(node.op, axis, *needed[node.output])
            for name in node.inputs:
                known = needed.get(name, (first, last))
                needed[name] = min(first, known[0]), max(last, known[1])
        for name, (first, last) in needed.items():
            spacing = shapes[name].spacing
            radius = max(radius, -first * spacing, (last + 1) * spacing - stride)
    return Geometry(stride, math.ceil(radius))


def _needs(op: Op, axis: int, first: int, last: int) -> tuple[int, int]:
    match op:
        case Conv(transposed=True):
            reach = op.padding[axis] - op.span[axis] + 1
            return -(-(first + reach) // op.stride), (last + op.padding[axis]) // op.stride
        case Conv() | MaxPool():
            start = -op.padding[axis]
            return first * op.stride + start, last * op.stride + start + op.span[axis] - 1
        case DepthToSpace(block):
            return first // block, last // block
        case SpaceToDepth(block):
            return first * block, (last + 1) * block - 1
        case _:
            return first, last


def macs_per_pixel(graph: Graph) -> int:
    """Multiply-accumulates in convolutions, for each pixel of the image."""
    total = 0.0
    for node in graph.nodes:
        if isinstance(node.op, Conv):
            applied_at = node.inputs[0] if node.op.transposed else node.output
            total += node.op.weight.size / graph.shapes[applied_at].spacing ** 2
    return round(total)
