"""Duplicated channels: more bits for those that the last convolution leans on most.

A plain network such as DnCNN carries the whole noise in a few channels of its last hidden tensor,
whose rounding is then most of the error. The mean of n copies, offset by an nth of a step each,
rounds n times as finely. Its weights shrink too, which makes their own steps finer.
"""

from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.geometry import macs_per_pixel
from hetgan_edge.quant.observe import Observed

# Whole blocks of XNNPACK's widest kernels: as many as the extra work allows.
COUNTS = (32, 16)
MOST_EXTRA_WORK = 0.03


def duplicate_channels(graph: ir.Graph, observed: dict[str, Observed]) -> ir.Graph | None:
    """`graph`, which has qparams and float weights, with copies; None if they would slow it."""
    allowed = (1 + MOST_EXTRA_WORK) * macs_per_pixel(graph)
    forms = (_with_duplicates(graph, observed, count) for count in COUNTS)
    return next((form for form in forms if form and macs_per_pixel(form) <= allowed), None)


def _with_duplicates(graph: ir.Graph, observed: dict[str, Observed], count: int) -> ir.Graph | None:
    convs = [(node, node.op) for node in graph.nodes if isinstance(node.op, ir.Conv)]
    if len(convs) < 2:
        return None
    (hidden, gives), (last, reads) = convs[-2:]
    if hidden.keep_float or last.keep_float or graph.shapes[last.output].pooled:
        return None
    if gives.depthwise or reads.depthwise or graph.consumers[hidden.output] != [last]:
        return None
    activity = (observed[hidden.output].sample != 0).mean(0)
    errors = np.square(reads.weight).sum((0, 2, 3)) * activity
    copies = np.ones(len(errors), int)
    for _ in range(count):
        copies[np.argmax(errors / copies**2 - errors / (copies + 1) ** 2)] += 1

    rows = np.repeat(np.arange(len(copies)), copies)
    offsets = np.concatenate([(np.arange(n) + 0.5) / n - 0.5 for n in copies])
    bias = gives.bias[rows] + (offsets * graph.qparams[hidden.output].scale).astype(np.float32)
    shared = (reads.weight / copies[:, None, None])[:, rows].astype(np.float32)
    return graph.with_ops(
        {
            hidden.output: replace(gives, weight=gives.weight[rows], bias=bias),
            last.output: replace(reads, weight=shared),
        }
    )
