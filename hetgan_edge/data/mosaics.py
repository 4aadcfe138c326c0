"""DNGs as a RAW model's data."""

from pathlib import Path

import numpy as np

from hetgan_edge.data.raw_noise import stabiliser_for
from hetgan_edge.data.stabiliser import Transform
from hetgan_edge.errors import InputError
from hetgan_edge.images.dng.file import Dng, read_dng
from hetgan_edge.images.dng.planes import planes_of, stacked
from hetgan_edge.images.pixels import Floats

# A pair's means may differ by this share, or by this much of white.
MOST_EXPOSURE_ERROR, MOST_OFFSET = 0.1, 0.002
# A target with fewer sigmas of noise between black and white than this is plainly noisy.
LEAST_CLEAN_SPAN = 80


def read_mosaics(noisy: Path, clean: Path | None, stabilised: bool) -> tuple[Floats, Floats | None]:
    """Packed RGGB planes: linear, or as a model behind the stabilising transform sees them."""
    shot = _bayer(noisy)
    images = [stacked(planes := planes_of(shot))]
    if clean:
        if (partner := _bayer(clean)).red != shot.red:
            raise InputError(f"{clean}: its mosaic starts at another colour than {noisy}'s")
        images.append(stacked(planes_of(partner)))
        means = [float(image.mean()) for image in images]
        if abs(means[0] - means[1]) > MOST_EXPOSURE_ERROR * max(means) + MOST_OFFSET:
            raise InputError(f"{noisy}: is not as bright as {clean}; a pair needs one exposure")
    if stabilised:
        stabiliser, _ = stabiliser_for(shot, planes, Transform())
        images = [stabiliser.forward(image).clip(0, 1) for image in images]
    return images[0], images[1] if clean else None


def is_plainly_noisy(path: Path) -> bool:
    stabiliser, _ = stabiliser_for(dng := _bayer(path), planes_of(dng), Transform())
    return 2 / np.sqrt(stabiliser.shot + 4 * stabiliser.read) < LEAST_CLEAN_SPAN


def _bayer(path: Path) -> Dng:
    if (dng := read_dng(path)).red is None:
        raise InputError(f"{path}: is a linear DNG, and a RAW model needs mosaics")
    return dng
