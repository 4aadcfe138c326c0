"""VIF, FSIM and SSIM against independent implementations, on images that the test makes."""

import numpy as np
import pytest
from skimage.metrics import structural_similarity

from hetgan_edge.validation.metrics.fsim import fsim_against
from hetgan_edge.validation.metrics.ssim import ssim
from hetgan_edge.validation.metrics.vif import vif_against


def planes(height, width, distortion):
    """Rings, a chequerboard and grain, then a distorted copy. `RandomState` never changes."""
    rng = np.random.RandomState(height)
    y, x = np.mgrid[:height, :width]
    rings = 40 * np.sin((x**2 + 2 * y**2) / (6 * width))
    clean = 100 + rings + 50 * ((x // 23 + y // 37) % 2) + rng.normal(0, 4, x.shape)
    distorted = {
        "noise": clean + rng.normal(0, 15, x.shape),
        "blur": sum(np.roll(clean, (i, j), (0, 1)) for i in (-1, 0, 1) for j in range(-2, 3)) / 15,
        "banding": clean // 32 * 32 + 16,
        "contrast": 0.6 * clean + 30,
    }[distortion]
    return [np.rint(plane).clip(0, 255) for plane in (clean, distorted)]


# VIF is from pyiqa 0.1.16's `VIF(channels=1)`, with its step from RGB to luma left out. FSIM is
# from piq 0.8.0's `fsim(chromatic=False)`. Both work in float32.
@pytest.mark.parametrize(
    ("height", "width", "distortion", "vif", "fsim"),
    [
        (96, 120, "noise", 0.407465, 0.850616),
        (131, 97, "blur", 0.519971, 0.918451),
        (200, 215, "banding", 0.541005, 0.851985),
        (80, 80, "contrast", 0.739606, 0.919763),
        (400, 420, "noise", 0.423501, 0.967424),
    ],
)
def test_metrics_match_independent_implementations(height, width, distortion, vif, fsim):
    clean, distorted = planes(height, width, distortion)
    assert vif_against(clean)(distorted) == pytest.approx(vif, abs=2e-5)
    assert fsim_against(clean)(distorted) == pytest.approx(fsim, abs=2e-5)
    theirs = structural_similarity(
        clean, distorted, data_range=255, gaussian_weights=True, use_sample_covariance=False
    )
    assert ssim(clean, distorted) == pytest.approx(theirs, abs=1e-9)
