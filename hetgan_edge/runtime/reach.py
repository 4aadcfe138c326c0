"""Which pixels each value of a model file depends on, followed along one axis of the image.

This knows no file format. `onnx_reach` and `tflite_reach` say what each operator does in its terms.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
# For each value of a tensor, minus the first pixel that it depends on and the last, so that a
# union is a maximum. The shape is (2, *the tensor's), with 1 wherever nothing varies.
Bounds = NDArray[np.int32]

LONGEST_PERIOD = 512


class NotLocalError(Exception):
    """Why tiles would not give the whole image's result."""


class MisfitError(NotLocalError):
    """The same, for a reason that another size of image may cure."""


@dataclass(frozen=True)
class Tensor:
    """It has `bounds` if it depends on pixel values. Otherwise it is a constant, and `from_size`
    says whether that was computed from the image's size."""

    shape: Shape
    bounds: Bounds | None = None
    value: Any = None
    from_size: bool = False


@dataclass(frozen=True)
class Node:
    """One use of an operator. `shape` is that of its first output."""

    inputs: Sequence[Tensor | None]
    shape: Shape
    options: Any

    @property
    def image(self) -> Tensor:
        """The first input, for an operator whose others must be constants."""
        first, *rest = self.inputs
        if not first or any(other and other.bounds is not None for other in rest):
            raise NotLocalError("takes its parameters from the image")
        return first

    def tensor(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def constant(self, index: int, default: Any = None) -> Any:
        tensor = self.tensor(index)
        return tensor.value if tensor else default


@dataclass
class Follower:
    """Follows an axis of `length` pixels, and gathers what tiling along it must respect.

    `constants` are those that tiles of every size must share. `reads_size` says that the file
    pads or crops by an amount that it computes.
    """

    length: int
    stride: int = 1
    constants: list[bytes] = field(default_factory=list)
    reads_size: bool = False

    def crosses(self, bounds: Bounds, axis: int) -> bool:
        """Whether this axis of a tensor runs across the image."""
        return bool(np.ptp(bounds[1], axis).max() * 2 >= self.length)

    def period(self, bounds: Bounds, axis: int) -> tuple[int, int] | None:
        """After how many values the bounds repeat, and how many pixels further on."""
        line = np.moveaxis(bounds, axis + 1, 1)[:, : 4 * LONGEST_PERIOD]
        line = line.reshape(2, line.shape[1], -1).max(2)
        for values in range(1, min(line.shape[1] // 2, LONGEST_PERIOD) + 1):
            moved = line[:, values:] - line[:, :-values]
            if (pixels := int(moved[1, 0])) > 0 and (moved == [[-pixels], [pixels]]).all():
                self.stride = math.lcm(self.stride, pixels)
                return values, pixels
        return None

    def mixed(self, bounds: Bounds, axes: Iterable[int]) -> Bounds:
        """Each value depends on all those along `axes`."""
        axes = [axis % (bounds.ndim - 1) for axis in axes]
        if any(self.crosses(bounds, axis) for axis in axes):
            raise NotLocalError("works across the whole image")
        return np.asarray(bounds.max(tuple(axis + 1 for axis in axes), keepdims=True))

    def joined(self, tensors: Iterable[Tensor | None], rank: int, axes: Shape = ()) -> Bounds:
        """Each value depends on those at its place in `tensors`, and all along `axes`."""
        given = [tensor for tensor in tensors if tensor]
        union = np.full((2,) + (1,) * rank, -(2**30), np.int32)
        for bounds in (tensor.bounds for tensor in given if tensor.bounds is not None):
            raised = bounds.reshape(2, *[1] * (rank + 1 - bounds.ndim), *bounds.shape[1:])
            union = np.maximum(union, self.mixed(raised, axes))
        for tensor in given:
            if tensor.bounds is None and tensor.value is not None:
                value = compact(np.asarray(tensor.value), 0)
                varied = [axis - value.ndim for axis, n in enumerate(value.shape) if n > 1]
                if any(self.crosses(union, axis % rank) for axis in varied):
                    raise NotLocalError("treats each place in the image differently")
                self.constants.append(value.tobytes())
        return union

    def reshaped(self, bounds: Bounds, before: Shape, after: Shape) -> Bounds:
        result = compact(np.broadcast_to(bounds, (2, *before)).reshape(2, *after), 1)
        for axis in range(len(after)):
            if self.crosses(result, axis):
                self.period(result, axis)
        return result

    def sampled(self, bounds: Bounds, axis: int, first: Any, last: Any) -> Bounds:
        """Value `i` along `axis` depends on those from `first[i]` to `last[i]`.

        Those beyond the tensor's ends are padding. They count as pixels outside the image.
        """
        if (count := bounds.shape[axis + 1]) == 1:
            return bounds
        if not (period := self.period(bounds, axis)) or len(first) < 2:
            raise MisfitError("works across the whole image")
        line = np.moveaxis(bounds, axis + 1, -1)
        step = np.array([-period[1], period[1]], np.int32).reshape(2, *[1] * (line.ndim - 1))

        def at(indices: Any) -> Bounds:
            turns, phases = np.divmod(np.asarray(indices, np.int32), period[0])
            return np.asarray(line[..., phases] + turns * step, np.int32)

        union = at(first)
        for offset in range(1, int((last - first).max()) + 1):
            union = np.maximum(union, at(np.minimum(first + offset, last)))
        # After a crop, padding can lie inside the image, and the edge's effect with it.
        union[0] += max(1 - at([-1])[0].min(), 0) * (first.min() < 0)
        union[1] += max(self.length - at([count])[1].min(), 0) * (last.max() >= count)
        result = np.moveaxis(union, -1, axis + 1)
        self.period(result, axis)
        return result

    def window(
        self, bounds: Bounds, axis: int, count: int, before: int, span: int = 1, stride: int = 1
    ) -> Bounds:
        """`count` windows, of which the first starts `before` values ahead of the tensor."""
        first = np.arange(count) * stride - before
        return self.sampled(bounds, axis, first, first + span - 1)

    def spread(
        self, bounds: Bounds, axis: int, count: int, before: int, span: int, stride: int
    ) -> Bounds:
        """The transpose of `window`."""
        last = (np.arange(count) + before) // stride
        first = -((span - 1 - before - np.arange(count)) // stride)
        return self.sampled(bounds, axis, np.minimum(first, last), last)

    def resized(self, bounds: Bounds, axis: int, where: Any, taps: int) -> Bounds:
        """Interpolation over `taps` values around each of the positions `where`."""
        short, long = sorted((bounds.shape[axis + 1], len(where)))
        if long % short:
            raise MisfitError("resizes by a factor that is not whole")
        first = np.floor(where).astype(int) - (taps - 1) // 2
        return self.sampled(bounds, axis, first, first + taps - 1)

    def cut(self, node: Node, starts: Sequence[int], steps: Sequence[int], shape: Shape) -> Bounds:
        """Slicing, or padding where `starts` are negative. The result has `shape`."""
        bounds = bounds_of(node.image)
        computed = any(tensor and tensor.from_size for tensor in node.inputs[1:])
        for axis, (start, step, count) in enumerate(zip(starts, steps, shape, strict=True)):
            changed = (start, step, count) != (0, 1, node.image.shape[axis])
            if self.crosses(bounds, axis):
                if step < 0:
                    raise NotLocalError("flips the image")
                # What changes nothing at this size is there for other sizes.
                self.reads_size |= computed and (changed or shape == node.image.shape)
                self.constants.append(b"%d %d" % (start, node.image.shape[axis] - count * step))
                bounds = self.window(bounds, axis, count, -start, 1, step) if changed else bounds
            elif changed:
                bounds = self.mixed(bounds, [axis])
        return bounds


Rule = Callable[[Follower, Node], Bounds]


def bounds_of(tensor: Tensor) -> Bounds:
    assert tensor.bounds is not None
    return tensor.bounds


def compact(values: NDArray[Any], first_axis: int) -> NDArray[Any]:
    """`values` with one entry along each axis where all are the same."""
    for axis in range(first_axis, values.ndim):
        if values.shape[axis] > 1 and (values == (one := values.take([0], axis))).all():
            values = one
    return values
