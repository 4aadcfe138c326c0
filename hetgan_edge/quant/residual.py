"""Adding a residual in whole levels when it spans more than the 256 that int8 holds.

For any r, round(r/2 - 1/4) + round(r/2 + 1/4) = round(r). So the last convolution runs twice, at
half strength, and both results are added to the image exactly.
"""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.quant.observe import Observed
from hetgan_edge.quant.ranges import bounded

LEVEL = ir.PIXEL_QPARAMS.scale
HALF = np.float32(0.5)

# What a residual's grid cuts off stays in the image as a speck, which is visible from this size.
SPECK = 16 * LEVEL


def clips_residual(graph: ir.Graph, observed: dict[str, Observed]) -> bool:
    """Whether the residual that `graph` ends in was seen to go well past its grid."""
    conv = _residual(graph)
    if not conv or conv.output not in observed:
        return False
    seen, (low, high) = observed[conv.output], graph.qparams[conv.output].limits
    return bool(max(low - seen.low.min(), seen.high.max() - high) > SPECK)


def has_coarse_residual(graph: ir.Graph) -> bool:
    conv = _residual(graph)
    return conv is not None and graph.qparams[conv.output].scale > LEVEL


def _residual(graph: ir.Graph) -> ir.Node | None:
    """The convolution whose output the last node adds to the image, or subtracts, on integers."""
    if len(graph.nodes) < 2 or not graph.integer:
        return None
    conv, last = graph.nodes[-2:]
    adds = last.op == ir.Arithmetic("add") and set(last.inputs) == {graph.image, conv.output}
    subtracts = last.op == ir.Arithmetic("sub") and last.inputs == (graph.image, conv.output)
    plain = isinstance(conv.op, ir.Conv) and conv.clamp == ir.UNCLAMPED and not bounded(last)
    return conv if plain and (adds or subtracts) and conv.integer and last.integer else None


def split_residual(graph: ir.Graph) -> ir.Graph:
    """`graph` in that form. It must have a coarse residual, or one that it clips."""
    *body, conv, last = graph.nodes
    op = conv.op
    assert isinstance(op, ir.Conv) and op.weight_scale is not None
    image, qparams = graph.image, dict(graph.qparams)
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
        qparams |= {half: ir.QParams(LEVEL, 0), total: ir.PIXEL_QPARAMS}
        image = total
    return replace(graph, nodes=tuple(body), qparams=qparams)
