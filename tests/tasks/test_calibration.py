from itertools import product

import numpy as np
import pytest

from hetgan_edge.data.arrays import open_samples
from hetgan_edge.data.noise import NO_NOISE, GaussianNoise
from hetgan_edge.tasks.calibration import Calibration
from tests.support import denoising, save_image


def test_a_range_of_noise_is_calibrated_at_both_ends_on_dim_scenes():
    noisy, clean = Calibration([], denoising(GaussianNoise(sigma=(2, 60)))).patches(64, 32, seed=0)
    dim = clean.mean((1, 2, 3)) < 0.4
    # Clipping at black spares the upper tail, whose 84th percentile is sigma.
    sigmas = 255 * np.quantile(noisy - clean, 0.84, axis=(1, 2, 3))[dim]
    assert (sigmas < 15).sum() >= 6 and (sigmas > 55).sum() >= 6


def test_a_range_of_noise_is_also_calibrated_on_light_noise_and_dim_scenes():
    def deviations(noise):
        noisy, clean = Calibration([], denoising(noise)).patches(24, 32, seed=0)
        return (noisy - clean).std((1, 2, 3)) * 255, clean.max((1, 2, 3))

    sigmas, brightest = deviations(GaussianNoise(sigma=(5, 50)))
    assert sigmas.max() > 25 and (sigmas < 8).sum() >= 6
    assert ((sigmas < 16) & (brightest <= 0.8)).sum() >= 6
    assert deviations(GaussianNoise(sigma=25))[0].min() > 12


@pytest.mark.parametrize("data", ["none", "few", "many", "pairs", "arrays"])
def test_every_corner_of_the_colour_cube_is_covered_whatever_the_user_gives(data, tmp_path):
    grey = np.full((40, 40, 3), 100, np.uint8)
    for folder in "photos", "pairs/noisy", "pairs/clean":
        save_image(tmp_path / folder / "a.png", grey)
    np.savez(tmp_path / "a.npz", noisy=grey)
    photos = open_samples(tmp_path / "photos")
    samples = {"none": [], "few": photos, "many": photos * 40}.get(data)
    if samples is None:
        samples = open_samples(tmp_path / {"pairs": "pairs", "arrays": "a.npz"}[data])
    given, _ = Calibration(samples, denoising(NO_NOISE), broad=True).patches(32, 64, seed=0)
    for corner in product((0, 1), repeat=3):
        assert np.abs(given - corner).max(3).min() <= 2 / 255, corner
    assert np.allclose(given[0] * 255, 100) == (data != "none")
