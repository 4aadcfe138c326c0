"""Measuring the stride and halo of a file by running it, which needs no table of operators.

Along each axis, one half of a scene is replaced by a glaring pattern: how far the output changes
in the other half is the receptive radius. The stride is then the least shift at which a tile's
output joins that of the whole scene.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.images.pixels import Floats
from hetgan_edge.runtime.tiling import round_up

Size = tuple[int | None, int | None]
Run = Callable[[Floats], Floats]

# A free side gets the first of these that is over twice the radius. Usual strides divide both.
LENGTHS = (768, 2304)
LARGEST_STRIDE = 256
# This many times white, so that float32 still shows the faintest influence.
GLARE = 1e4
# Of the output's range: a fortieth of a level.
TOLERANCE = 1e-4
# The sides of a scene's blocks, which a network's coarse levels need as much as its fine ones.
BLOCKS = (1, 3, 11, 37)


def probe(run: Run, size: Size, channels: int, unit: int) -> Geometry | str:
    """The geometry, or why tiles would not join. Free sides of `size` take multiples of `unit`."""
    try:
        strips = [_long_enough(run, axis, size, channels, unit) for axis in (0, 1)]
    except _GlobalError as error:
        return str(error)
    except InputError:
        return "it does not run at every size"
    lengths = [strip.length for strip in strips]
    for stride in range(1, min(min(lengths) // 3, LARGEST_STRIDE) + 1):
        if not any(length % stride for length in lengths):
            if (radius := _radius(strips, stride)) is not None:
                return Geometry(stride, radius)
    return "what it computes depends on the image's size, or on the place in it"


class _GlobalError(Exception):
    pass


def _long_enough(run: Run, axis: int, size: Size, channels: int, unit: int) -> "_Strip":
    def along(image: Floats) -> Floats:
        return run(image.swapaxes(0, axis)).swapaxes(0, axis)

    fixed, breadth = size[axis], size[1 - axis] or 2 * unit
    for length in [fixed] if fixed else (round_up(each, unit) for each in LENGTHS):
        strip = _Strip(along, (length, breadth, channels), fixed is not None)
        if strip.rough_radius is not None:
            return strip
    raise _GlobalError(f"it sees across {'half of its tile' if fixed else 'the whole image'}")


def _radius(strips: list["_Strip"], stride: int) -> int | None:
    """None unless tiles join at this stride."""
    radii = []
    for strip in strips:
        if (seam := strip.seam(stride)) is None or (radius := strip.radius(stride)) is None:
            return None
        radii += [seam, radius]
    fits = all(strip.length > 2 * round_up(max(radii), stride) for strip in strips)
    return max(radii) if fits else None


@dataclass(frozen=True)
class _Strip:
    """A scene of `shape`, whose first axis is the one that is measured."""

    run: Run
    shape: tuple[int, int, int]
    fixed: bool

    @property
    def length(self) -> int:
        return self.shape[0]

    @cached_property
    def _scene(self) -> Floats:
        """It goes on past `length`, for a fixed tile to be moved into."""
        rng, (_, breadth, channels) = np.random.default_rng(0), self.shape
        rows, columns = np.ogrid[: self.length + LARGEST_STRIDE, :breadth]
        values = rng.random((len(BLOCKS), len(rows), breadth, channels), np.float32)
        layers = [each[rows // n, columns // n] for each, n in zip(values, BLOCKS, strict=True)]
        return np.mean(layers, 0)

    @cached_property
    def _whole(self) -> Floats:
        return self.run(self._scene[: self.length])

    @cached_property
    def rough_radius(self) -> int | None:
        """Before the stride is known. None if the far edge feels the other half."""
        return self._felt_from(self.length // 2)

    def radius(self, stride: int) -> int | None:
        cut = self.length // 2 // stride * stride
        return self.rough_radius if cut == self.length // 2 else self._felt_from(cut)

    def _felt_from(self, cut: int) -> int | None:
        depths, halves = [], (np.arange(cut)[::-1], np.arange(cut, self.length))
        for kept, replaced in halves, halves[::-1]:
            image = self._scene[: self.length].copy()
            image[replaced] = GLARE * (image[replaced] > 0.45)
            changed = (self.run(image)[kept] != self._whole[kept]).any((1, 2))
            if not changed.size or changed[-1]:
                return None
            depths.append(int(np.flatnonzero(changed).max(initial=-1)) + 1)
        return max(depths)

    def seam(self, shift: int) -> int | None:
        """How far from a cut the tiles that are `shift` apart differ. None if they do all over."""
        count = self.length - shift
        from_start, from_end = np.arange(count), np.arange(count)[::-1]
        # A tile's start and end, and each shared pixel's distance from a cut.
        tiles = [(shift, self.length, from_start), (0, count, from_end)]
        if self.fixed:
            tiles = [(shift, self.length + shift, np.minimum(from_start, from_end))]
        widths = []
        for start, stop, distances in tiles:
            try:
                output = self.run(self._scene[start:stop])[:count]
            except InputError:
                return None
            errors = np.abs(output - self._whole[start : start + count]).max((1, 2))
            width = int(distances[~(errors <= TOLERANCE * np.ptp(self._whole))].max(initial=-1)) + 1
            if width > min(max((self.rough_radius or 0) + shift, count // 4), distances.max()):
                return None
            widths.append(width)
        return max(widths)
