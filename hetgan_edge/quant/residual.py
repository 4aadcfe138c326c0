"""Adding a residual in whole levels when it spans more than the 256 that int8 holds.

For any r, round(r/2 - 1/4) + round(r/2 + 1/4) = round(r). So the last convolution runs twice, at
half strength, and both results are added to the image exactly.
"""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.quant.ranges import bounded

LEVEL = ir.PIXEL_GRID.scale
HALF = np.float32(0.5)


def split_residual(graph: ir.Graph) -> ir.Graph | None:
    """The all-integer `graph` in that form, or None if it does not end in a wide residual."""
    if len(graph.nodes) < 2:
        return None
    *body, conv, last = graph.nodes
    adds = last.op == ir.Arithmetic("add") and set(last.inputs) == {graph.image, conv.output}
    subtracts = last.op == ir.Arithmetic("sub") and last.inputs == (graph.image, conv.output)
    if not (isinstance(op := conv.op, ir.Conv) and (adds or subtracts)):
        return None
    if not (conv.integer and last.integer):
        return None
    if conv.clamp != ir.UNCLAMPED or bounded(last) or graph.grids[conv.output].scale <= LEVEL:
        return None
    assert op.weight_scale is not None
    image, grids = graph.image, dict(graph.grids)
    for half, total, shift in (
        (f"{conv.output}:low", f"{last.output}:half", -LEVEL / 4),
        (conv.output, last.output, LEVEL / 4),
    ):
        bias = op.bias * HALF + np.float32(shift)
        halved = replace(
            op, weight=op.weight * HALF, bias=bias, weight_scale=op.weight_scale * HALF
        )
        body += [
            replace(conv, op=halved, output=half),
            replace(last, inputs=(image, half), output=total),
        ]
        grids |= {half: ir.Grid(LEVEL, 0), total: ir.PIXEL_GRID}
        image = total
    return replace(graph, nodes=tuple(body), grids=grids)
