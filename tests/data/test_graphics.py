import numpy as np
import pytest

from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.graphics import graphic, with_texture
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.data.patches import Patches
from tests.support import save_image


def test_graphics_hold_flat_paper_and_both_hard_and_pale_marks():
    rng = np.random.default_rng(0)
    images = np.stack([graphic(48, rng) for _ in range(40)])
    assert images.shape == (40, 48, 48, 3) and 0 <= images.min() < images.max() <= 1.001
    steps = np.abs(np.diff(images, axis=2)).max(3)
    sharpest = steps.max((1, 2))
    assert (steps < 1e-6).mean() > 0.5
    assert (sharpest > 0.6).sum() > 10 and ((sharpest > 0) & (sharpest < 0.2)).any()


@pytest.mark.parametrize("seed", range(5))
def test_a_texture_is_faint_and_unlike_white_noise(seed):
    shading = with_texture(np.full((64, 64, 1), 0.5, np.float32), np.random.default_rng(seed)) - 0.5
    assert 0.005 < shading.std() < 0.051
    power = np.sort(np.abs(np.fft.fft2(shading[..., 0])).ravel() ** 2)
    assert power[-len(power) // 5 :].sum() > 0.95 * power.sum()  # White noise has 0.52 there.


def test_graphics_come_in_their_share_and_most_get_no_noise(tmp_path):
    save_image(tmp_path / "grey.png", np.full((24, 24, 3), 100, np.uint8))
    patches = Patches(list_samples(tmp_path), 3, GaussianNoise(), 1, 0, graphics_share=0.5)
    noisy, clean = patches.batch(0, range(100), 16)
    drawn = (np.rint(clean * 255) != 100).any((1, 2, 3))
    untouched = (noisy == clean).all((1, 2, 3))
    assert 35 < drawn.sum() < 65 and 20 < untouched.sum() == (untouched & drawn).sum() < 40
