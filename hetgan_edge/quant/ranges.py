"""Choosing each tensor's grid, within what XNNPACK accepts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import DepthToSpace
from hetgan_edge.quant.observe import Observed

Span = tuple[float, float]

SMALLEST_SCALE = 1e-12

# A 16-bit range is this many times the largest value that calibration saw.
HEADROOM = 4

# Equalised scales are in simple ratios, so many sums would fall exactly halfway between two steps,
# where ONNX Runtime's ARM and x86 kernels round apart. So would every pixel of an image
# brought to -1 to 1, and a ReLU's output joined to a signed one. Each range is widened by this.
TIE_BREAK = 1.001
# A grid is widened until its kernel's multiplier is whole, if that takes under 3%.
LEAST_MULTIPLIER = 32
SUMS = (ir.Arithmetic("add"), ir.Arithmetic("sub"))


def qparams_for(low: float, high: float) -> ir.QParams:
    """The grid that spans `low` <= 0 <= `high` and holds zero exactly."""
    scale = float(np.float32(max((high - low) / 255, SMALLEST_SCALE)))
    return ir.QParams(scale, min(round(-low / scale), 255) - 128)


def bounded(node: ir.Node) -> bool:
    """Whether the node's clamp has to come from its grid.

    Only ReLU can be fused, and GPU back ends refuse even that on a transposed convolution.
    """
    fuses = not (isinstance(node.op, ir.Conv) and node.op.transposed)
    return node.clamp != ir.UNCLAMPED and not (node.clamp == ir.RELU and fuses)


def fixed_qparams(graph: ir.Graph, observed: dict[str, Observed]) -> dict[str, ir.QParams]:
    """The qparams that are not free to choose."""
    fixed = {node.output: node.form.output for node in graph.nodes if node.form.output}
    if graph.deep:
        return fixed
    fixed |= dict.fromkeys((*graph.inputs, graph.output), ir.PIXEL_QPARAMS)
    last = graph.last
    if isinstance(last.op, DepthToSpace) and (node := graph.producers.get(last.inputs[0])):
        # An upscaler's last convolution gives the pixels themselves, which are then only moved.
        if node.clamp[1] >= 1 and graph.consumers[node.output] == [last]:
            fixed.setdefault(node.output, ir.PIXEL_QPARAMS)
    if last.op in SUMS and graph.image in last.inputs:
        # A residual in whole levels makes the final add exact: one rounding instead of two.
        for node in graph.nodes:
            if node.output in last.inputs and node.output not in fixed and not bounded(node):
                seen = observed[node.output]
                low, high = float(seen.low.min()), float(seen.high.max())
                if high - low <= 1 and len(graph.consumers[node.output]) == 1:
                    zero_point = round(-(low + high) / 2 * 255 - 0.5)
                    fixed[node.output] = replace(ir.PIXEL_QPARAMS, zero_point=min(zero_point, 127))
    return fixed


def qparams_owners(graph: ir.Graph, fixed: dict[str, ir.QParams]) -> dict[str, str]:
    """For each tensor, the one whose grid it shares.

    Operators that only move values need one grid on both sides. Where sharing would cost range,
    the sides keep their own and the writer converts between them.
    """
    owners = {name: name for name in graph.shapes}
    settled = {*fixed, *(node.output for node in graph.nodes if bounded(node))}
    positive = set(() if graph.deep else graph.inputs)
    for node in graph.nodes:
        moves = node.form.moves
        if node.clamp[0] >= 0 or (moves and positive.issuperset(node.inputs)):
            positive.add(node.output)
        if moves and len(node.inputs) == 1 and node.inputs[0] in settled:
            if node.output not in settled:
                owners[node.output] = owners[node.inputs[0]]
                settled.add(node.output)
    for node in reversed(graph.nodes):
        owner = owners[node.output]
        for name in node.inputs if node.form.moves else ():
            alike = (name in positive) == (owner in positive) and owner not in fixed
            if name not in settled and (alike or len(graph.consumers[name]) == 1):
                owners[name] = owner
                settled.add(name)
    return owners


def choose_qparams(graph: ir.Graph, observed: dict[str, Observed], clip: float) -> ir.Graph:
    """`graph` with a grid for every tensor.

    `clip` runs from 0, which spans every value seen, to 1, which has the least squared error.
    """
    fixed = fixed_qparams(graph, observed)
    ends = spans(observed, qparams_owners(graph, fixed))
    for owner, (low, high) in ends.items():
        if clip and owner not in fixed:
            share = _best_share(observed[owner], low, high) ** clip
            ends[owner] = low * share, high * share
    return qparams_spanning(graph, ends, fixed)


def spans(observed: dict[str, Observed], owners: dict[str, str]) -> dict[str, Span]:
    """For each owner, the least and greatest value of the tensors that share its grid."""
    ends: dict[str, Span] = {}
    for name, owner in owners.items():
        low, high = ends.get(owner, (0.0, 0.0))
        seen = observed[name]
        ends[owner] = min(low, float(seen.low.min())), max(high, float(seen.high.max()))
    return ends


def qparams_spanning(
    graph: ir.Graph, ends: dict[str, Span], fixed: dict[str, ir.QParams]
) -> ir.Graph:
    """`graph` with a grid between each owner's `ends`, unless it has a `fixed` one."""
    owners = qparams_owners(graph, fixed)
    tied = {n.output for n in graph.nodes if _meets_ties(graph, n, owners) and not bounded(n)}
    qparams = {
        owner: qparams_for(*(end * (TIE_BREAK if owner in tied else 1) for end in span))
        for owner, span in ends.items()
    }
    return with_qparams(graph, qparams | fixed, owners, set(fixed))


def widened(graph: ir.Graph, fixed: dict[str, ir.QParams], factor: float) -> ir.Graph:
    """`graph` with wider qparams, but for those that a clamp or the input's own range bounds."""
    owners = qparams_owners(graph, fixed)
    bound = (n for n in graph.nodes if bounded(n) or graph.inputs.keys() & set(n.inputs))
    kept = {*fixed, *(owners[node.output] for node in bound)}
    qparams = {
        name: params if name in kept else replace(params, scale=params.scale * factor)
        for name, params in graph.qparams.items()
        if owners[name] == name
    }
    return with_qparams(graph, qparams, owners, kept)


def wide_qparams(graph: ir.Graph, observed: dict[str, Observed]) -> ir.Graph:
    """`graph` with a 16-bit grid for every tensor, which has room for values beyond those seen."""
    fixed = {node.output: ir.WIDE_UNIT_QPARAMS for node in graph.nodes if node.form.output}
    fixed |= dict.fromkeys(() if graph.deep else graph.inputs, ir.WIDE_PIXEL_QPARAMS)
    owners, qparams = qparams_owners(graph, fixed), dict(fixed)
    for name, owner in owners.items():
        peak = float(np.maximum(-observed[name].low, observed[name].high).max())
        scale = max(HEADROOM * peak / 2**15, SMALLEST_SCALE)
        if owner not in fixed and (owner not in qparams or qparams[owner].scale < scale):
            qparams[owner] = ir.QParams(scale, 0, 16)
    return with_qparams(graph, qparams, owners, set(fixed))


def _meets_ties(graph: ir.Graph, node: ir.Node, owners: dict[str, str]) -> bool:
    if node.form.moves and len(node.inputs) > 1:
        return any(owners[name] != owners[node.output] for name in node.inputs)
    if isinstance(op := node.op, ir.Conv):
        shifts = op.depthwise and op.per_pixel and bool(op.bias.any())
        return shifts and node.inputs == (graph.image,)
    return op in SUMS


def _best_share(seen: Observed, low: float, high: float) -> float:
    if high - low < 255 * SMALLEST_SCALE:
        return 1.0
    counts, edges = np.histogram(seen.sample[seen.sample != 0], 1024, (low, high))
    values, shares = (edges[1:] + edges[:-1]) / 2, np.linspace(0.3, 1, 36)[:, None]
    clipping = (values - values.clip(low * shares, high * shares)) ** 2
    rounding = ((high - low) * shares / 255) ** 2 / 12
    return float(shares[((clipping + rounding) @ counts).argmin(), 0]) if counts.any() else 1.0


def with_qparams(
    graph: ir.Graph, qparams: dict[str, ir.QParams], owners: dict[str, str], fixed: set[str]
) -> ir.Graph:
    """Give every tensor its owner's grid, widened until XNNPACK takes each ratio of scales.

    Only a dead or nearly dead tensor is ever widened much.
    """
    scales = {name: params.scale for name, params in qparams.items()}
    for _ in graph.nodes:
        before = dict(scales)
        for node in graph.nodes:
            output = owners[node.output]
            for names, factor, least, most in _ratio_limits(node):
                inputs = [owners[name] for name in names]
                product = factor * float(np.prod([scales[name] for name in inputs]))
                free = [name for name in inputs if name not in fixed]
                if product > most * scales[output] * 1.001 and output not in fixed:
                    scales[output] = product / most
                elif product < least * scales[output] / 1.001 and free:
                    scales[min(free, key=scales.__getitem__)] *= least * scales[output] / product
        if scales == before:
            break
    for node in graph.nodes:
        if (ratio := node.form.ratio) and ratio.whole_at and owners[node.output] not in fixed:
            multiplier = (
                ratio.whole_at * scales[owners[node.inputs[0]]] / scales[owners[node.output]]
            )
            if multiplier >= LEAST_MULTIPLIER:
                scales[owners[node.output]] *= multiplier / np.floor(multiplier + 1e-3)
    final = {
        name: replace(qparams[name], scale=float(np.float32(scales[name]))) for name in qparams
    }
    return replace(graph, qparams={name: final[owner] for name, owner in owners.items()})


def _ratio_limits(node: ir.Node) -> Iterator[tuple[tuple[str, ...], float, float, float]]:
    """Inputs, a factor on their scales' product, and that over the output scale's limits."""
    if ratio := node.form.ratio:
        for names in [node.inputs] if ratio.product else [(name,) for name in node.inputs]:
            yield names, ratio.factor, ratio.least, ratio.most
