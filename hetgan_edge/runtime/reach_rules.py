"""The reach of operators that ONNX and TFLite have in common."""

from collections.abc import Sequence

import numpy as np

from hetgan_edge.runtime.reach import Bounds, Follower, Node, Shape, bounds_of


def pointwise(follower: Follower, node: Node) -> Bounds:
    return follower.joined(node.inputs, len(node.shape))


def unchanged(follower: Follower, node: Node) -> Bounds:
    """A function of one value, whose other inputs are a setting for each channel."""
    return bounds_of(node.image)


def reshape(follower: Follower, node: Node) -> Bounds:
    return follower.reshaped(bounds_of(node.image), node.image.shape, node.shape)


def repeat(follower: Follower, node: Node) -> Bounds:
    """Broadcasting and tiling."""
    before = (1,) * (len(node.shape) - len(node.image.shape)) + node.image.shape
    grown = tuple(axis for axis, count in enumerate(node.shape) if count != before[axis])
    return follower.joined([node.image], len(node.shape), grown)


def transposed(bounds: Bounds, order: Sequence[int]) -> Bounds:
    return bounds.transpose(0, *(int(axis) % len(order) + 1 for axis in order))


def reduced(follower: Follower, node: Node, axes: Sequence[int]) -> Bounds:
    """Each value depends on all along `axes`, which the output keeps or drops."""
    bounds, rank = follower.mixed(bounds_of(node.image), axes), len(node.image.shape)
    if len(node.shape) == rank:
        return bounds
    return bounds.squeeze(tuple(int(axis) % rank + 1 for axis in axes))


def gathered(follower: Follower, node: Node, axis: int, indices: Shape) -> Bounds:
    bounds, axis = follower.mixed(bounds_of(node.image), [axis]), axis % len(node.image.shape) + 1
    return bounds.reshape(*bounds.shape[:axis], *[1] * len(indices), *bounds.shape[axis + 1 :])


def padded(follower: Follower, node: Node, before: Sequence[int]) -> Bounds:
    return follower.cut(node, [-int(n) for n in before], [1] * len(before), node.shape)


def sliced(follower: Follower, node: Node, slices: Sequence[slice]) -> Bounds:
    """The output may lack axes of which one entry is left."""
    kept = [range(count)[part] for count, part in zip(node.image.shape, slices, strict=True)]
    shape = tuple(map(len, kept))
    bounds = follower.cut(node, [each.start for each in kept], [each.step for each in kept], shape)
    return bounds if shape == node.shape else follower.reshaped(bounds, shape, node.shape)


def shuffled(follower: Follower, node: Node, channel_axis: int, sides: Shape) -> Bounds:
    """Depth to space, and space to depth."""
    bounds = follower.mixed(bounds_of(node.image), [channel_axis])
    for axis in sides:
        before, after = node.image.shape[axis], node.shape[axis]
        block = max(before, after) // min(before, after)
        move = follower.spread if after > before else follower.window
        bounds = move(bounds, axis, after, 0, block, block)
    return bounds


def sample_positions(before: int, after: int, half_pixel: bool) -> np.ndarray:
    """Where resizing takes each of `after` values from, among `before`."""
    offset = 0.5 * half_pixel
    return (np.arange(after) + offset) * before / after - offset


def same_padding(before: int, after: int, span: int, stride: int) -> int:
    """On both sides together, for `after` windows over `before` values."""
    return max((after - 1) * stride + span - before, 0)
