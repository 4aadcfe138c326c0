"""A side input: the last convolution also reads an exact copy of the image.

A network with no skip from its input, as most upscalers are, carries the whole picture in its
features, so their rounding and clipping reach the output at full strength. Much of what they hold
follows linearly from the image, which int8 holds exactly. Refitted to both, the convolution takes
that part from the image, as a Wiener filter with side information would.

Requires qparams and float weights.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.ops.pointwise import Concat
from hetgan_edge.quant.ptq import with_integer_nodes
from hetgan_edge.quant.regression import corrected, refit

# Rounding errors have about a ten-thousandth of the features' variance, so the ridge is below that.
DAMPING = 1e-5
SAMPLES = 24576

# XNNPACK's kernels read channels in blocks of this many.
CHANNEL_BLOCK = 8


@torch.no_grad()
def with_side_input(graph: ir.Graph, patches: Tensor) -> ir.Graph | None:
    """None if no convolution reads features of the image's size, or of half of it."""
    readers = [(node, op) for node in graph.nodes if (op := _dense_reader(graph, node))]
    if not readers or not graph.integer:
        return None
    last, op = readers[-1]
    (features,), size = last.inputs, (patches.shape[2], patches.shape[3])
    params = graph.qparams[features]
    copy = _copy(graph.shapes[graph.image].channels, int(graph.shapes[features].spacing), params)
    image, both = f"{last.output}:side input", f"{last.output}:features"
    index = graph.nodes.index(last)
    before = (
        *graph.nodes[:index],
        ir.Node(copy, (graph.image,), image, integer=True, frozen=True),
        ir.Node(Concat(), (features, image), both, integer=True),
    )
    graph = replace(graph, qparams={**graph.qparams, image: params, both: params})

    def reading_both(conv: ir.Conv) -> ir.Graph:
        node = replace(last, op=conv, inputs=(both,))
        return replace(graph, nodes=(*before, node, *graph.nodes[index + 1 :]))

    wide = replace(op, weight=np.pad(op.weight, [(0, 0), (0, len(copy.weight)), (0, 0), (0, 0)]))
    if reading_both(wide).sizes(size) is None:
        return None
    head = graph.ending_in(before)
    rough = execute.run(head, patches)
    target = execute.apply(wide, [execute.run(with_integer_nodes(head, ()), patches)], size)
    wide, _ = refit(wide, rough, target, DAMPING, SAMPLES)
    return reading_both(corrected(wide, rough, target, size)[0])


def _dense_reader(graph: ir.Graph, node: ir.Node) -> ir.Conv | None:
    source = graph.producers.get(node.inputs[0])
    if not (isinstance(node.op, ir.Conv) and node.integer and source and source.integer):
        return None
    shape = graph.shapes[source.output]
    return node.op if shape.spacing in (1, 2) and not (node.op.depthwise or shape.ragged) else None


def _copy(channels: int, block: int, params: ir.QParams) -> ir.Conv:
    """Gives each block's pixels on `params`, a level to a step, and then a constant.

    The constant turns to zero in the padding, so the reader can undo the pixels' offset there too.
    Spare channels repeat pixels, which makes their weights smaller.
    """
    values, (low, high) = channels * block**2, params.limits
    count = (values // CHANNEL_BLOCK + 1) * CHANNEL_BLOCK
    weight = np.eye(values, dtype=np.float32)[np.arange(count) % values] * np.float32(high - low)
    bias = np.full(count, low, np.float32)
    weight[-1], bias[-1] = 0, max(low, high, key=abs)
    return ir.Conv(weight.reshape(count, channels, block, block), bias, stride=block)
