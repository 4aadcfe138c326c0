"""What is measured of another tool's file, in place of a card."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hetgan_edge.errors import InputError
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.footprint import Footprint
from hetgan_edge.runtime.probe import Size
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.signature import LARGEST_SCALE

# The shape of the file's output for a height and width. It raises `InputError` if there is none.
OutputShape = Callable[[int, int], tuple[int, ...]]

# What a file's activations may take when a photo goes through it in one piece.
WHOLE_BYTES = 2_000_000_000

# A file of open size is tried at two small multiples of each of these, until one suits it.
UNITS = (8, 16, 32, 24, 64, 40, 96, 128, 256)

# Memory is measured at a size to which few files add padding of their own.
MEASURED_SIDE = 128


@dataclass(frozen=True)
class Measurement:
    """`obstacle` says why tiles would not give the whole image's result; `geometry` then has no
    radius. Whether the file runs at a size repeats every `period` pixels. `most_pixels` is the
    largest photo that may be run whole. The output's sides are `scale` times the input's.
    """

    geometry: Geometry
    obstacle: str | None
    period: int
    most_pixels: int
    macs_per_pixel: int
    values_per_pixel: float
    output_channels: int
    scale: int


def measure(
    size: Size,
    channels: int,
    output_shape: OutputShape,
    footprint: Callable[[int, int], Footprint],
    probe: Callable[[int], Geometry | str],
) -> Measurement:
    """`size` is what the file fixes of the height and width. `probe` is given a unit that suits."""
    unit, (output_channels, scale) = _unit(size, output_shape)
    runs = [footprint(*sides) for sides in _small_sizes(size, unit)]
    measured, squared = runs[-1], runs[-1].largest_squared(runs[0])
    if None in size and not squared:
        with suppress(InputError):
            measured = footprint(*(side or round_up(MEASURED_SIDE, unit) for side in size))
    most = WHOLE_BYTES / 4 / measured.most_alive * measured.pixels
    if squared:
        # Such a tensor is usually alive beside its softmax.
        most = min(most, math.sqrt(WHOLE_BYTES / 4 / (2 * squared)) * measured.pixels)
    found: Geometry | str = "its output is not the shape of its input"
    if (output_channels, scale) == (channels, 1):
        found = "it compares every pixel with every other" if squared else probe(unit)
    geometry = Geometry(unit, 0) if isinstance(found, str) else found
    return Measurement(
        geometry=geometry,
        obstacle=found if isinstance(found, str) else None,
        period=math.lcm(unit, geometry.stride),
        most_pixels=int(most) if None in size else measured.pixels,
        macs_per_pixel=round(measured.macs / measured.pixels),
        values_per_pixel=measured.widest,
        # An output that is no image gets the input's channels here, and fails its first run.
        output_channels=output_channels or channels,
        scale=scale or 1,
    )


def _small_sizes(size: Size, unit: int) -> list[tuple[int, int]]:
    return list(dict.fromkeys((size[0] or n * unit, size[1] or (n + 1) * unit) for n in (2, 3)))


def _unit(size: Size, output_shape: OutputShape) -> tuple[int, tuple[int, int]]:
    """The first at which the file gives an image, with its channels and scale, or else zeros."""
    failure, runs = None, []
    for unit in UNITS if None in size else (1,):
        try:
            shapes = {sides: output_shape(*sides) for sides in _small_sizes(size, unit)}
        except InputError as error:
            failure = error
            continue
        for scale in range(1, LARGEST_SCALE + 1):
            if all(made[:2] == (h * scale, w * scale) for (h, w), made in shapes.items()):
                return unit, (next(iter(shapes.values()))[2], scale)
        runs.append(unit)
    if runs:
        return runs[0], (0, 0)
    advice = "; it runs at no size that was tried, so one may be baked into it" * (None in size)
    raise InputError(f"{failure}{advice}") from failure
