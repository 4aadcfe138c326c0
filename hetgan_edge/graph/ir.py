"""`Graph`: a small, immutable description of a convolutional image-to-image network.

Every tensor's size follows from the image's, so a graph has no height or width of its own.
Arrays are never modified in place.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hetgan_edge.graph.ops.general import General
from hetgan_edge.graph.ops.lowered import Lowered
from hetgan_edge.graph.ops.pointwise import Arithmetic, Pointwise
from hetgan_edge.graph.ops.resampling import Resampling
from hetgan_edge.graph.ops.rules import Array, Clamp, IntegerForm, Pair, QParams, Shape
from hetgan_edge.graph.ops.windows import Conv, Window, channel_map
from hetgan_edge.signature import Fill, Input, Signature

# What most passes need. The other operators are imported from their families in `graph.ops`.
__all__ = [
    "MOST_VALUES", "PIXEL_QPARAMS", "RELU", "UNCLAMPED", "WIDE_PIXEL_QPARAMS", "WIDE_UNIT_QPARAMS",
    "Arithmetic", "Array", "Clamp", "Conv", "Graph", "Node", "Op", "Pair", "QParams", "Shape",
    "channel_map", "rewired",
]  # fmt: skip

Op = Window | Pointwise | Resampling | General | Lowered

# What the files call a lone input, and their output.
NOISY, DENOISED = "noisy", "denoised"

# Far beyond any tensor of an on-device denoiser, and too few to exhaust memory.
MOST_VALUES = 1 << 28

UNCLAMPED: Clamp = (-math.inf, math.inf)
RELU: Clamp = (0.0, math.inf)

PIXEL_QPARAMS = QParams(float(np.float32(1 / 255)), -128)
# Types of 16 bits are symmetric, as TFLite requires. The first holds 8-bit pixels exactly.
WIDE_PIXEL_QPARAMS = QParams(PIXEL_QPARAMS.scale / 128, 0, 16)
WIDE_UNIT_QPARAMS = QParams(2.0**-15, 0, 16)


@dataclass(frozen=True, eq=False)
class Node:
    """An operator and then `clamp`. An `integer` node reads and writes integer tensors.

    Quantization leaves a `keep_float` node as it is. `layers` are the user's names for the layers
    that it was made from. A `frozen` node is exact on its grid, so QAT changes neither.
    """

    op: Op
    inputs: tuple[str, ...]
    output: str
    clamp: Clamp = UNCLAMPED
    integer: bool = False
    keep_float: bool = False
    layers: tuple[str, ...] = ()
    frozen: bool = False

    @cached_property
    def form(self) -> IntegerForm:
        """What it requires of its tensors' quantization parameters: nothing, if it stays float."""
        return (None if self.keep_float else self.op.integer_form()) or IntegerForm()


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in running order. Images are 0 to 1.

    `inputs` are by their tensors' names, the image first. `outputs` has the tensor for each name
    that a file gives. If `deep`, both are floats in every setting.

    `qparams` has an entry for each tensor that an integer node touches. With `pair_limit`, integer
    weights keep to `graph.saturation`. Whoever runs the graph pads the image's bottom and right
    with `fill`, to a size that its stride and `multiple` divide. General tensors may make
    it hold at only one `size`.
    """

    inputs: Mapping[str, Input]
    nodes: tuple[Node, ...]
    outputs: Mapping[str, str]
    deep: bool = False
    qparams: Mapping[str, QParams] = field(default_factory=dict)
    pair_limit: bool = True
    multiple: int = 1
    fill: Fill = "symmetric"
    size: Pair | None = None

    @property
    def image(self) -> str:
        return next(iter(self.inputs))

    @property
    def output(self) -> str:
        return self.outputs[DENOISED]

    @property
    def last(self) -> Node:
        """The node that gives `output`."""
        return self.producers[self.output]

    @cached_property
    def signature(self) -> Signature:
        output = self.shapes[self.output]
        scale = max(round(1 / output.spacing), 1)
        inputs = tuple(self.inputs.values())
        return Signature(
            inputs=inputs, output_channels=output.channels, scale=scale, deep=self.deep
        )

    @property
    def integer(self) -> bool:
        """Whether the input and output are pixels: every node that may be is on 8 bits."""
        kinds = {node.integer for node in self.nodes if not node.keep_float}
        return not self.deep and kinds == {True} and self.qparams[self.image].bits == 8

    @property
    def general(self) -> bool:
        """Whether it has tensors that are not images."""
        return any(isinstance(node.op, General) for node in self.nodes)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        shapes = {name: input_shape(each) for name, each in self.inputs.items()}
        for node in self.nodes:
            shapes[node.output] = node.op.shape([shapes[name] for name in node.inputs])
        return shapes

    @cached_property
    def producers(self) -> dict[str, Node]:
        return {node.output: node for node in self.nodes}

    @cached_property
    def consumers(self) -> dict[str, list[Node]]:
        consumers: dict[str, list[Node]] = {name: [] for name in self.shapes}
        for node in self.nodes:
            for name in node.inputs:
                consumers[name].append(node)
        return consumers

    def is_float(self, name: str) -> bool:
        """Whether the tensor may hold any value, so that an integer reader has to round it."""
        return self.deep if name in self.inputs else not self.producers[name].integer

    def kernel_qparams(self, node: Node) -> QParams | None:
        """The grid on which the node's kernel gives its output, or None if that is float."""
        if not node.integer:
            return None
        params, fixed = self.qparams[node.output], node.form.output
        return params if fixed is None else fixed if params.bits == 8 else WIDE_UNIT_QPARAMS

    def sizes(self, image: Pair) -> dict[str, Pair] | None:
        """Each tensor's height and width, or None if the graph does not hold at this size."""
        if self.size not in (None, image):
            return None
        sizes = {name: (1, 1) if each.uniform else image for name, each in self.inputs.items()}
        for node in self.nodes:
            size = node.op.size([sizes[name] for name in node.inputs], image)
            if size is None or min(size) < 1:
                return None
            sizes[node.output] = size
        scale = self.signature.scale
        return sizes if sizes[self.output] == (image[0] * scale, image[1] * scale) else None

    def with_ops(self, ops: Mapping[str, Op]) -> "Graph":
        """A copy in which the nodes that give these tensors have new operators."""
        nodes = (replace(node, op=ops.get(node.output, node.op)) for node in self.nodes)
        return replace(self, nodes=tuple(nodes))

    def ending_in(self, nodes: Iterable[Node]) -> "Graph":
        """A copy with these nodes, of which the last gives the output."""
        nodes = tuple(nodes)
        return replace(self, nodes=nodes, outputs={DENOISED: nodes[-1].output})

    def pruned(self) -> "Graph":
        """Without the nodes that do not feed the output."""
        needed, kept = set(self.outputs.values()), []
        for node in reversed(self.nodes):
            if node.output in needed:
                needed.update(node.inputs)
                kept.append(node)
        return replace(self, nodes=tuple(reversed(kept)))


def input_shape(given: Input) -> Shape:
    return Shape(given.channels, math.inf if given.uniform else 1.0)


def rewired(nodes: Iterable[Node], names: Mapping[str, str]) -> list[Node]:
    """`nodes`, reading each tensor that is a key of `names` from its value."""
    return [replace(n, inputs=tuple(names.get(name, name) for name in n.inputs)) for n in nodes]
