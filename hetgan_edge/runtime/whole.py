"""When another tool's file must see a photo in one piece, and at what size."""

from contextlib import suppress

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.runtime.engine import Engine
from hetgan_edge.runtime.foreign import WHOLE_BYTES
from hetgan_edge.runtime.tiling import round_up


def whole_size(engine: Engine, height: int, width: int) -> tuple[int, int] | None:
    """The size to pad the photo to, or None if it is to be tiled.

    A file that can be tiled is still run whole where it has its own way with a size that its
    stride does not divide, so that the last rows and columns are its own too.
    """
    if not (measurement := engine.measurement):
        return None
    size = _least_padded(engine, height, width, measurement.period)
    inside = height <= size[0] and width <= size[1]
    roomy = size[0] * size[1] <= measurement.most_pixels
    if not measurement.obstacle:
        tiled = _padded(engine, height, width, measurement.geometry.stride)
        return size if inside and roomy and size != tiled else None
    refusal = f"{engine.source}: cannot be tiled, because {measurement.obstacle}, "
    if not inside:
        fixed = "x".join(str(side or "any") for side in engine.size[::-1])
        raise InputError(
            f"{refusal}and a {width}x{height} photo does not fit its fixed size of {fixed}; "
            "export it with a dynamic height and width"
        )
    if not roomy:
        raise InputError(
            f"{refusal}and in one piece it takes at most {measurement.most_pixels / 1e6:.3g} "
            f"megapixels ({WHOLE_BYTES / 1e9:g} GB of activations), not {width}x{height}"
        )
    return size


def _padded(engine: Engine, height: int, width: int, step: int) -> tuple[int, int]:
    rows, columns = engine.size
    return rows or round_up(height, step), columns or round_up(width, step)


def _least_padded(engine: Engine, height: int, width: int, period: int) -> tuple[int, int]:
    """The photo's size, rounded up to the least step at which the file runs.

    Each is tried on a small image that leaves the same remainders.
    """
    steps = [step for step in range(1, period + 1) if period % step == 0]
    steps += [2 * period, 4 * period]
    sizes = dict.fromkeys(_padded(engine, height, width, step) for step in steps)
    for size in sizes if None in engine.size else ():
        small = [
            fixed or min(side, 2 * period + side % period)
            for side, fixed in zip(size, engine.size, strict=True)
        ]
        with suppress(InputError):
            engine.run_checked(np.zeros((*small, engine.channels), engine.input.dtype))
            return size
    return _padded(engine, height, width, period)
