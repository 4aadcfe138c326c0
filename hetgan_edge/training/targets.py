"""The check that what a run will take for clean is not plainly noisy."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hetgan_edge.data import mosaics
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise_floor import is_plainly_noisy
from hetgan_edge.errors import InputError
from hetgan_edge.images.find import is_dng
from hetgan_edge.images.read import read_pixels

MOST_CHECKED = 18
# A picture of sand can pass for noise, so one image does not condemn a folder.
REFUSED_SHARE = 1 / 3


def require_clean_targets(folder: Path, samples: Sequence[Sample]) -> None:
    checked = sorted(np.random.default_rng(0).permutation(len(samples))[:MOST_CHECKED])
    noisy = [samples[index] for index in checked if _has_noisy_target(samples[index])]
    if len(noisy) < max(REFUSED_SHARE * len(checked), min(len(checked), 2)):
        return
    advice = (
        "Each pair's halves seem to be swapped"
        if noisy[0].noisy
        else "Training needs clean photos, or noisy and clean pairs"
    )
    raise InputError(
        f"{folder}: {len(noisy)} of the {len(checked)} targets checked are plainly noisy, such as "
        f"{noisy[0].name}, so the model would learn to keep noise. {advice}; if the grain is "
        "texture, pass --allow-noisy"
    )


def _has_noisy_target(sample: Sample) -> bool:
    """A pair's target may be noisy if its input is too: two noisy shots still teach denoising."""
    return _is_noisy(sample.clean) and (sample.noisy is None or not _is_noisy(sample.noisy))


def _is_noisy(path: Path) -> bool:
    return (
        mosaics.is_plainly_noisy(path) if is_dng(path) else is_plainly_noisy(read_pixels(path, 3))
    )
