"""The crops that the report shows: where a file does worst, and where an image has most texture."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hetgan_edge.images.pixels import Pixels, to_float
from hetgan_edge.validation.protocols import Window, as_8_bit

CROP_SIDE = 128
CELL = CROP_SIDE // 2

# In levels. A steeper step counts no more, so that a field of detail outranks one strong edge.
STEEPEST = 12


@dataclass(frozen=True, eq=False)
class Crops:
    """One place in one image, as 8-bit pixels. `reference` is the float model's output."""

    image: str
    clean: Pixels | None
    noisy: Pixels
    reference: Pixels | None
    output: Pixels

    @classmethod
    def of(
        cls,
        image: str,
        clean: Pixels | None,
        noisy: Pixels,
        reference: Pixels | None,
        output: Pixels,
        window: Window,
    ) -> "Crops":
        def cut(pixels: Pixels) -> Pixels:
            """Of four planes of RAW, one green is left out."""
            shown = {1: [0], 2: [0], 4: [0, 1, 3]}.get(pixels.shape[2], [0, 1, 2])
            return as_8_bit(pixels[window][..., shown])

        return cls(
            image,
            None if clean is None else cut(clean),
            cut(noisy),
            None if reference is None else cut(reference),
            cut(output),
        )


def in_levels(pixels: Pixels) -> Pixels:
    return to_float(pixels) * 255


def _strips(pixels: Pixels) -> Iterator[Pixels]:
    """In levels, a cell's rows at a time, so that a large photo is never held as floats."""
    return (in_levels(pixels[top : top + CELL]) for top in range(0, len(pixels), CELL))


def differences(reference: Pixels, output: Pixels) -> Iterator[Pixels]:
    return (ours - theirs for ours, theirs in zip(_strips(output), _strips(reference), strict=True))


def furthest_apart(reference: Pixels, output: Pixels) -> Window:
    return _greatest(map(np.square, differences(reference, output)), output.shape)[1]


def most_textured(clean: Pixels) -> tuple[float, Window]:
    """How much texture the place has, and where it is."""
    steps = (np.abs(np.diff(strip, axis=1, append=strip[:, -1:])) for strip in _strips(clean))
    return _greatest((step.clip(max=STEEPEST) for step in steps), clean.shape)


def _greatest(strips: Iterable[Pixels], shape: tuple[int, ...]) -> tuple[float, Window]:
    """The greatest sum over a cell, and the crop round that cell."""
    columns = np.array([strip.sum((0, 2)) for strip in strips])
    sums = np.add.reduceat(columns, np.arange(0, shape[1], CELL), 1)
    top, left = (
        max(min(int(index) * CELL - CELL // 2, side - CROP_SIDE), 0)
        for index, side in zip(np.unravel_index(sums.argmax(), sums.shape), shape, strict=False)
    )
    return float(sums.max()), (slice(top, top + CROP_SIDE), slice(left, left + CROP_SIDE))
