"""Folding a source's preprocessing into its graph, so that the files take and give plain pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.pointwise import Clip
from hetgan_edge.graph.passes.borders import skip_copies
from hetgan_edge.graph.passes.fold import fold
from hetgan_edge.preprocessing import Preprocessing

Matrix = NDArray[Any]
SIGNS = {ir.Arithmetic("add"): 1, ir.Arithmetic("sub"): -1}


def wrap(graph: ir.Graph, preprocessing: Preprocessing) -> ir.Graph:
    """The float `graph`, which needs `preprocessing`, as one from RGB to RGB, 0 to 1."""
    (image, *levels), channels = graph.inputs, graph.signature.output_channels
    fed, gain = f"{image}:fed", preprocessing.gain
    feed = _map(*preprocessing.to_input(graph.signature.channels))
    nodes = [ir.Node(feed, (image,), fed)]
    renamed = {image: fed}
    for level in levels if gain != 1 else ():  # A sigma is in the pixels' units.
        renamed[level] = f"{level}:fed"
        nodes.append(ir.Node(_map(np.eye(1) * gain, 0), (level,), renamed[level]))
    nodes += ir.rewired(graph.nodes, renamed)
    back, shift = preprocessing.from_output(channels)
    terms = {graph.output: back} | ({image: np.eye(channels)} if preprocessing.is_residual else {})

    # Each rounding of a whole image costs int8 far more than one of a residual. So the sums and
    # scalings at the end are multiplied out, which leaves the image itself and one other term.
    for node in reversed(nodes):
        if node.output in terms and node.output != image and node.clamp == ir.UNCLAMPED:
            if linear := _as_linear(node, graph, fed):
                (matrices, bias), outer = linear, terms.pop(node.output)
                shift = shift + outer @ bias
                for name, matrix in zip(node.inputs, matrices, strict=True):
                    terms[name] = terms.get(name, 0) + outer @ matrix

    total = None
    for name, matrix in sorted(terms.items(), key=lambda term: term[0] != image):
        if np.allclose(matrix, 0, atol=1e-7):
            continue
        if name != image or not _is_identity(matrix):
            nodes.append(ir.Node(_map(matrix, shift), (name,), f"{name}:pixels"))
            name, shift = nodes[-1].output, np.zeros_like(shift)
        if total:
            nodes.append(ir.Node(ir.Arithmetic("add"), (total, name), f"{name}:sum"))
        total = nodes[-1].output if total else name
    if total in (None, image):  # Nothing but the image, or a constant, is left.
        scale = np.ones(channels) * (total is not None)
        nodes.append(ir.Node(ir.channel_map(scale, shift), (image,), f"{image}:pixels"))
    wrapped = fold(graph.ending_in(nodes))
    # Beside a deep model's float ends, a map that changes nothing would stay as a float layer.
    copies = {node.output: Clip() for node in wrapped.nodes if graph.deep and _copies(node.op)}
    return skip_copies(wrapped.with_ops(copies)) if copies else wrapped


def _is_identity(matrix: Matrix) -> bool:
    return len(matrix) == matrix.shape[1] and np.allclose(matrix, np.eye(len(matrix)), atol=1e-6)


def _copies(op: ir.Op) -> bool:
    if not (isinstance(op, ir.Conv) and op.per_pixel and op.depthwise):
        return False
    return bool((op.weight == 1).all()) and not op.bias.any()


def _map(matrix: Matrix, shift: Matrix | float) -> ir.Conv:
    diagonal = np.diagonal(matrix)
    scales = len(matrix) == matrix.shape[1] and np.allclose(matrix, np.diag(diagonal), 0, 1e-7)
    return ir.channel_map(diagonal if scales else matrix, shift)


def _as_linear(node: ir.Node, graph: ir.Graph, fed: str) -> tuple[list[Matrix], Matrix] | None:
    """A matrix for each input and a bias, if the node only mixes images' channels in place."""
    image, op = graph.shapes[graph.image], node.op
    if any(name != fed and graph.shapes.get(name) != image for name in node.inputs):
        return None
    identity = np.eye(image.channels)
    if isinstance(op, ir.Arithmetic) and op in SIGNS:
        return [identity, SIGNS[op] * identity], np.zeros(image.channels)
    if isinstance(op, ir.Conv) and op.per_pixel:
        return [identity * op.weight.ravel() if op.depthwise else op.weight[:, :, 0, 0]], op.bias
    return None
