"""Equalisation: rescale channels so that all those of a tensor fill its one int8 range.

Requires a float graph. Ensures the same function: a convolution takes on each gain and those
that read the channel undo it.
"""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.rules import PINNED, Ids
from hetgan_edge.quant.observe import Observed

Values = TypeVar("Values", ir.Array, Tensor)

# A channel that is almost silent on the calibration images may not be on a photo.
GREATEST_GAIN = 16.0


@dataclass(frozen=True)
class Groups:
    """`ids` has each tensor's channels' groups. A group shares one gain, which is 1 if `pinned`."""

    ids: dict[str, Ids]
    count: int
    pinned: int


def equalise(
    graph: ir.Graph, observed: dict[str, Observed]
) -> tuple[ir.Graph, dict[str, Observed]]:
    """The equalised graph, and `observed` as it would be for that graph."""
    return with_gains(graph, observed, equalising_gains(graph, observed))


def with_gains(
    graph: ir.Graph, observed: dict[str, Observed], gains: dict[str, ir.Array]
) -> tuple[ir.Graph, dict[str, Observed]]:
    return rescale(graph, gains), {name: observed[name].scaled(gains[name]) for name in gains}


def equalising_gains(graph: ir.Graph, observed: dict[str, Observed]) -> dict[str, ir.Array]:
    groups = tied_groups(graph)
    peaks = np.zeros(groups.count, np.float32)
    for name, ids in groups.ids.items():
        np.maximum.at(peaks, ids, np.maximum(-observed[name].low, observed[name].high))
    # Every channel is brought to a peak of 1, which is also the image's own.
    floors = np.zeros_like(peaks)
    for ids in groups.ids.values():
        live = peaks[ids][peaks[ids] > 0]
        np.maximum.at(floors, ids, np.median(live) / GREATEST_GAIN if live.size else 1.0)
    gain_of_group: NDArray[Any] = 1 / np.maximum(np.maximum(peaks, floors), np.float32(1e-20))
    gain_of_group[groups.pinned] = 1
    return {name: gain_of_group[ids] for name, ids in groups.ids.items()}


def rescale(graph: ir.Graph, gains: dict[str, ir.Array]) -> ir.Graph:
    """`graph` with each tensor's channels multiplied by `gains`, which keep to `tied_groups`."""
    ops = {}
    for node in graph.nodes:
        if isinstance(op := node.op, ir.Conv):
            before, after = gains[node.inputs[0]], gains[node.output]
            weight = rescaled_kernel(op, op.weight, before, after)
            ops[node.output] = replace(op, weight=weight, bias=op.bias * after)
    return graph.with_ops(ops)


def rescaled_kernel(op: ir.Conv, weight: Values, before: Values, after: Values) -> Values:
    factors = (after / before)[:, None] if op.depthwise else after[:, None] / before
    return weight * factors[:, :, None, None]


def tied_groups(graph: ir.Graph) -> Groups:
    ids, count = {}, 1
    for name, shape in graph.shapes.items():
        ids[name], count = np.arange(count, count + shape.channels), count + shape.channels
    ties = [(ids[name], PINNED) for name in (*graph.inputs, graph.output)]
    for node in graph.nodes:
        ties += node.op.ties([ids[name] for name in node.inputs], ids[node.output])
        if node.clamp not in (ir.UNCLAMPED, ir.RELU):
            ties.append((ids[node.output], PINNED))
    left, right = np.concatenate([np.broadcast_arrays(*tie) for tie in ties], axis=1)
    links = coo_array((np.ones(len(left)), (left, right)), (count, count))
    found, labels = connected_components(links)
    return Groups({name: labels[channels] for name, channels in ids.items()}, found, labels[0])
