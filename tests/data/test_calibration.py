import numpy as np

from hetgan_edge.data.calibration import Calibration
from hetgan_edge.data.noise import GaussianNoise


def test_a_range_of_noise_is_calibrated_at_both_ends_on_dim_scenes():
    noisy, clean = Calibration([], 3, GaussianNoise(sigma=(2, 60))).patches(64, 32, seed=0)
    dim = clean.mean((1, 2, 3)) < 0.4
    # Clipping at black spares the upper tail, whose 84th percentile is sigma.
    sigmas = 255 * np.quantile(noisy - clean, 0.84, axis=(1, 2, 3))[dim]
    assert (sigmas < 15).sum() >= 6 and (sigmas > 55).sum() >= 6


def test_a_range_of_noise_is_also_calibrated_on_light_noise_and_dim_scenes():
    def deviations(noise):
        noisy, clean = Calibration([], 3, noise).patches(24, 32, seed=0)
        return ((noisy - clean).std((1, 2, 3)) * 255).reshape(-1, 4).T, clean[3::4].max()

    (usual, light, _, dim), brightest = deviations(GaussianNoise(sigma=(5, 50)))
    assert usual.max() > 25 and light.max() < 8 and dim.max() < 16 and brightest <= 0.8
    assert deviations(GaussianNoise(sigma=25))[0].min() > 12
