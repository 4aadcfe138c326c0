"""Builds a `Graph` while a reader traces a model at one size. It knows no file format."""

import math
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from hetgan_edge.converters.readers.regrouping import regrouping
from hetgan_edge.converters.readers.views import (
    NCHW,
    NHWC,
    Axes,
    Image,
    Positions,
    UnsupportedError,
    pick,
    recognise,
    require,
    to_nchw,
)
from hetgan_edge.graph import ir
from hetgan_edge.graph.layout import ImageLayout
from hetgan_edge.graph.ops.general import MatMul
from hetgan_edge.graph.ops.resampling import Coordinates, Stretch
from hetgan_edge.graph.passes.borders import with_lost_border
from hetgan_edge.graph.passes.simplify import simplify
from hetgan_edge.signature import Input

MOST_CHANNELS = 4096
WIDEST_SPACING = 1024

# The ways in which a rearranged value of each rank may hold an image, likeliest first.
LAYOUTS: dict[int, list[Axes]] = {
    4: [NCHW, NHWC],
    3: [(1, 2, 3), (2, 3, 1), (0, 1, 2)],
    2: [(0, 1)],
    1: [(1,)],
}


class Builder:
    """`label` is the user's name for the layer that is being read."""

    def __init__(self, layout: ImageLayout, size: ir.Pair) -> None:
        self.layout, self.size, self.label = layout, size, ""
        self.nodes: dict[str, ir.Node] = {}
        self._inputs = {f"input:{each.name}": each for each in layout.inputs}
        if len(self._inputs) == 1:  # Its own name is of no use to anyone.
            self._inputs = {"input": Input(name=ir.NOISY, channels=layout.channels)}
        self.shapes = {name: ir.input_shape(each) for name, each in self._inputs.items()}
        self._images = {
            name: Image(name, (1, each.channels, *((1, 1) if each.uniform else size)))
            for name, each in self._inputs.items()
        }
        # The tensors that are not images, and how many pixels each that is has.
        self.general, self.pixel_counts = set[str](), {size[0] * size[1]}
        self._spacings = {size: 1.0, (1, 1): math.inf}
        self._plain: WeakKeyDictionary[Image, dict[Axes, Image]] = WeakKeyDictionary()

    def emit(self, op: ir.Op, *inputs: Image, clamp: ir.Clamp = ir.UNCLAMPED) -> Image:
        """Apply `op` to values that are in NCHW order."""
        images = [x if x.view is None and x.axes == NCHW else self.plain(x) for x in inputs]
        if isinstance(op, ir.Conv):
            finite = np.isfinite(op.weight).all() and np.isfinite(op.bias).all()
            require(finite, "it has NaN or infinite weights")
        shape = op.shape([self.shapes[image.tensor] for image in images])
        size = op.size([image.size for image in images], self.size)
        if size is None or min(size) < 1:
            sizes = " and ".join("{}x{}".format(*image.size) for image in images)
            raise UnsupportedError(f"it does not fit its input of {sizes}")
        require(0 < shape.channels <= MOST_CHANNELS, f"it has {shape.channels} channels")
        require(shape.spacing >= 1 / 8, "it enlarges the image more than eight times")
        require(shape.pooled or shape.spacing <= WIDEST_SPACING, "it shrinks the image too far")
        name = f"{len(self.nodes)}:{self.label}"
        sources = tuple(image.tensor for image in images)
        self.nodes[name] = ir.Node(op, sources, name, clamp, layers=(self.label,))
        self.shapes[name], self._images[name] = shape, Image(name, (1, shape.channels, *size))
        if shape.ragged and (isinstance(op, MatMul) or self.general.intersection(sources)):
            self.general.add(name)
        elif not shape.pooled and (not shape.ragged or self._fills_the_image(shape, size)):
            self._spacings.setdefault(size, shape.spacing)
            self.pixel_counts.add(size[0] * size[1])
        return self._images[name]

    def _fills_the_image(self, shape: ir.Shape, size: ir.Pair) -> bool:
        """A strided layer counts as ragged until its padding has been settled."""
        return (size[0] * shape.spacing, size[1] * shape.spacing) == self.size

    def regrouped(self, image: Image, view: Positions, is_image: bool = False) -> Image:
        """The tensor that holds `view` of `image`, as (height, width, channels)."""
        base, (height, width, channels) = self._images[image.tensor], view.shape
        channel, pixel = np.divmod(view.ravel(), math.prod(base.size))
        places, total = pixel * base.channels + channel, math.prod(base.nchw)
        same = (height, width, channels) == (*base.size, base.channels)
        if same and (np.diff(places) == 1).all() and not (is_image and base.tensor in self.general):
            return base
        spacing = self._spacings.get((height, width))
        if is_image and not spacing and height * self.size[1] == width * self.size[0]:
            whole = max(height, self.size[0]) % min(height, self.size[0]) == 0
            spacing = self.size[0] / height if whole else None
        if spacing:
            ends = ir.Shape(channels, spacing), (1, 1) if math.isinf(spacing) else None
        else:
            spacing = math.sqrt(math.prod(self.size) / (height * width))
            spacing = 2.0 ** round(math.log2(spacing)) if is_image else spacing
            sides = height, -1 if width in self.pixel_counts else width
            ends = ir.Shape(channels, spacing, ragged=True), sides
        result = self.emit(
            regrouping(places, total, (base.channels, *ends), self.pixel_counts), base
        )
        self.general -= {result.tensor}
        self.general |= {result.tensor} if ends[0].ragged and not is_image else set()
        return result

    def inputs(self) -> dict[str, Image]:
        """The model's inputs by name, each with its dimensions in the model's own order."""
        images, layout = {}, self.layout
        for each, tensor in zip(layout.inputs, self._inputs, strict=True):
            image, axes = self._images[tensor], NCHW if layout.channels_first else NHWC
            if each.uniform:
                shape = layout.uniform_shapes[each.name]
                fitting: list[Axes] = [axes, NCHW, NHWC, (0, 1), (1,), ()]
                axes = next(order for order in fitting if replace(image, axes=order).shape == shape)
            images[each.name] = replace(image, axes=axes)
        return images

    def chain(self, ops: list[ir.Op], image: Image) -> Image:
        for op in ops:
            image = self.emit(op, image)
        return image

    def stretch(self, image: Image, size: ir.Pair, coordinates: Coordinates) -> Image:
        spacing = self.size[0] // size[0]
        fits = (size[0] * spacing, size[1] * spacing) == self.size
        require(fits, "it must resize by a whole factor, or to a whole fraction of the image")
        return self.emit(Stretch(spacing, coordinates), image)

    def unstretched(self, image: Image) -> Image:
        """The pooled tensor that `image` repeats, or else `image`."""
        node = self.nodes.get(image.tensor)
        if node and isinstance(node.op, Stretch) and self.shapes[node.inputs[0]].pooled:
            return self._images[node.inputs[0]]
        return image

    def plain(self, image: Image, axes: Axes = NCHW) -> Image:
        """`image`, whose dimensions are taken to be `axes`, as an NCHW tensor of its own."""
        if found := self.recognised(image, axes):
            return found
        view = to_nchw(image.positions(), axes)
        require(len(view) == 1, "it works on a batch of windows, not on one image")
        return self.regrouped(image, view[0].transpose(1, 2, 0), is_image=True)

    def recognised(self, image: Image, axes: Axes) -> Image | None:
        """The same, if that takes only a shuffle, split, crop or repeat of an image."""
        base = self._images[image.tensor]
        if image.view is None and image.axes == axes:
            return base
        known = self._plain.setdefault(image, {})
        if axes not in known and base.tensor not in self.general and len(image.shape) <= len(axes):
            view = to_nchw(image.positions(), axes)
            first = view[:, :, :1, :1]
            if self.shapes[base.tensor].pooled and view.size > first.size:
                size = view.shape[2], view.shape[3]
                if len(view) == 1 and (view == first).all() and size in self._spacings:
                    picked = self.chain(pick(first.ravel(), base.channels), base)
                    known[axes] = self.stretch(picked, size, "half_pixel")
            elif view.shape[1] <= MOST_CHANNELS and (ops := recognise(view, base.nchw)) is not None:
                known[axes] = self.chain(ops, base)
        return known.get(axes)

    def layout_of(self, image: Image) -> Axes | None:
        """How it holds an image, or None if it is a general tensor."""
        tried = [image.axes] if image.view is None else LAYOUTS.get(image.view.ndim, [])
        return next((axes for axes in tried if self.recognised(image, axes)), None)

    def planes(self, image: Image) -> tuple[Image, Axes]:
        """`image` as an NCHW tensor of its own, and the layout that it turned out to have."""
        if (axes := self.layout_of(image)) is None:
            require(len(image.shape) == 4, "its input is not an image")
            last = image.shape[1:3] in self._spacings and image.shape[2:] not in self._spacings
            axes = NHWC if last else NCHW
        return self.plain(image, axes), axes

    def finish(self, output: Image) -> ir.Graph:
        """The simplified graph that gives `output`."""
        output, axes = self.planes(output)
        require(axes in (NCHW, NHWC), "its output is not an image")
        require(output.tensor in self.nodes, "it returns its input")
        nodes = tuple(self.nodes.values())
        graph = ir.Graph(self._inputs, nodes, {ir.DENOISED: output.tensor}).pruned()
        for name, each in graph.inputs.items():
            require(graph.consumers[name], f"it never reads its input {each.name!r}")
        graph = with_lost_border(graph, self.size, output.size)
        reason = "it turns {}x{} pixels into {}x{}".format(*self.size, *output.size)
        require(graph.sizes(self.size), reason)
        return simplify(graph, self.size)
