"""Where a file's output differs from float's, for the report's pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hetgan_edge.images.pixels import Pixels, to_float
from hetgan_edge.validation.protocols import as_8_bit

CROP_SIDE = 96


@dataclass(frozen=True, eq=False)
class Crops:
    """Where a file is furthest from float in its worst image, as 8-bit pixels."""

    noisy: Pixels
    reference: Pixels
    output: Pixels


def differences(reference: Pixels, output: Pixels) -> Iterator[Pixels]:
    """In levels, half a crop's rows at a time, so that a large photo is never held as floats."""
    for top in range(0, len(output), CROP_SIDE // 2):
        rows = slice(top, top + CROP_SIDE // 2)
        yield levels(output[rows]) - levels(reference[rows])


def levels(pixels: Pixels) -> Pixels:
    return to_float(pixels) * 255


def worst_crops(noisy: Pixels, reference: Pixels, output: Pixels) -> Crops:
    half = CROP_SIDE // 2
    columns = np.array([np.square(s).sum((0, 2)) for s in differences(reference, output)])
    error = np.add.reduceat(columns, np.arange(0, output.shape[1], half), 1)
    cell = np.unravel_index(error.argmax(), error.shape)
    top, left = (
        max(min(int(index) * half - half // 2, side - CROP_SIDE), 0)
        for index, side in zip(cell, noisy.shape, strict=False)
    )
    window = np.s_[top : top + CROP_SIDE, left : left + CROP_SIDE]
    shown = {1: [0], 2: [0], 4: [0, 1, 3]}.get(output.shape[2], [0, 1, 2])
    return Crops(*(as_8_bit(image[window][..., shown]) for image in (noisy, reference, output)))
