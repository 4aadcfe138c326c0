"""How a file with no card may be run: in tiles whose geometry is worked out, or only whole."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.reach import Bounds, MisfitError, NotLocalError
from hetgan_edge.runtime.recording import Recording
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.signature import LARGEST_SCALE

Size = tuple[int | None, int | None]
Recorder = Callable[[int, int], Recording]

# What a file's activations may take when a photo goes through it in one piece.
WHOLE_BYTES = 2_000_000_000

# A file of open size is tried at two small multiples of each of these, until one suits it.
UNITS = (8, 16, 32, 24, 64, 40, 96, 128, 256)
# A file that runs, but cannot be tiled at any unit up to here, is given up.
LARGEST_RETRY = 64
# Memory is measured at a size to which few files add padding of their own.
MEASURED_SIDE = 128


@dataclass(frozen=True)
class Survey:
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


def survey(record: Recorder, size: Size, inputs: int = 1) -> Survey:
    """`record` runs the file at a height and width; `size` is what the file fixes of them."""
    unit, runs, outcome = _search(record, size, inputs)
    measured, squared = runs[-1], _largest_squared(runs)
    if isinstance(outcome, str) and None in size and not squared:
        with suppress(InputError):
            measured = record(*(side or round_up(MEASURED_SIDE, unit) for side in size))
    most = WHOLE_BYTES / 4 / measured.most_alive() * measured.pixels
    if squared:
        # Such a tensor is usually alive beside its softmax.
        most = min(most, math.sqrt(WHOLE_BYTES / 4 / (2 * squared)) * measured.pixels)
    if None not in size:
        most = measured.pixels
    output_channels, scale = _output(runs[-1])
    return Survey(
        geometry=Geometry(unit, 0) if isinstance(outcome, str) else outcome,
        obstacle=outcome if isinstance(outcome, str) else None,
        period=unit,
        most_pixels=int(most),
        macs_per_pixel=round(measured.macs / measured.pixels),
        values_per_pixel=measured.widest(),
        output_channels=output_channels,
        scale=scale,
    )


def _output(run: Recording) -> tuple[int, int]:
    """The output's channels and scale. One that is no image gets the input's, and fails a run."""
    given, made = run.shape(run.input), run.shape(run.output)
    depth = 1 if run.sides == (2, 3) else 3
    for scale in range(1, LARGEST_SCALE + 1) if len(made) == 4 and made[depth] else ():
        if all(made[axis] == given[axis] * scale for axis in run.sides):
            return made[depth], scale
    return given[depth], 1


def _search(
    record: Recorder, size: Size, inputs: int
) -> tuple[int, list[Recording], Geometry | str]:
    """The unit that suits the file, its runs at that unit, and their geometry or its obstacle."""
    misfit = resizing = failure = None
    for unit in UNITS if None in size else (1,):
        if misfit and unit > LARGEST_RETRY:
            break
        sizes = {(size[0] or n * unit, size[1] or (n + 1) * unit): None for n in (2, 3)}
        try:
            runs = [record(*each) for each in sizes]
        except InputError as error:
            failure = error
            continue
        if any(run.shape(run.output) != run.shape(run.input) for run in runs):
            resizing = resizing or (unit, runs, "its output is not the shape of its input")
            if _rescales(runs):
                break
            continue
        if inputs > 1:
            return unit, runs, "it has several inputs, which only `convert` follows"
        try:
            return unit, runs, _geometry(runs, size, unit)
        except MisfitError as error:
            misfit = misfit or (unit, runs, str(error))
        except NotLocalError as error:
            return unit, runs, str(error)
    if found := misfit or resizing:
        return found
    advice = "; it runs at no size that was tried, so one may be baked into it" * (None in size)
    raise InputError(f"{failure}{advice}") from failure


def _rescales(runs: list[Recording]) -> bool:
    """Whether the output is a fixed multiple of the input, which no other size would change."""
    ratios = {math.prod(run.shape(run.output)) / math.prod(run.shape(run.input)) for run in runs}
    return len(ratios) == 1 and not 0.5 < ratios.pop() < 2


def _geometry(runs: list[Recording], size: Size, unit: int) -> Geometry:
    followed = [[run.follow(axis) for axis in run.sides] for run in runs]
    followers = [follower for axes in followed for follower, _ in axes]
    # How such a file pads or crops is known only for multiples of the unit.
    reads_size = any(follower.reads_size for follower in followers)
    stride = math.lcm(*(follower.stride for follower in followers), unit if reads_size else 1)
    radii = [max(_radius(bounds, stride) for _, bounds in axes) for axes in followed]
    constants = [[follower.constants for follower, _ in axes] for axes in followed]
    if radii[0] != radii[-1] or constants[0] != constants[-1]:
        raise MisfitError("what it computes depends on the image's size")
    geometry = Geometry(stride, radii[0])
    for side in size:
        if (side or unit) % stride:
            raise MisfitError(f"its stride of {stride} does not divide its size")
        if side and side <= 2 * geometry.halo:
            raise NotLocalError(
                f"its tile of {side} pixels is too small for a halo of {geometry.halo} each side"
            )
    return geometry


def _radius(bounds: Bounds, stride: int) -> int:
    """How far any pixel reaches outside its own block of `stride` pixels."""
    starts = np.arange(bounds.shape[1]) // stride * stride
    return int(max((bounds[0] + starts).max(), (bounds[1] - starts - stride + 1).max(), 0))


def _largest_squared(runs: list[Recording]) -> int:
    """The values in the largest activation that grows as the pixels squared, as attention does."""
    small, large = runs[0].values(), runs[-1].values()
    growth = (runs[-1].pixels / runs[0].pixels) ** 1.5
    return max((n for name, n in large.items() if n > growth * small.get(name, n)), default=0)
