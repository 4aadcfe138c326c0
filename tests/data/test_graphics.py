import numpy as np

from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.graphics import graphic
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


def test_graphics_come_in_their_share_and_most_get_no_noise(tmp_path):
    save_image(tmp_path / "grey.png", np.full((24, 24, 3), 100, np.uint8))
    patches = Patches(list_samples(tmp_path), 3, GaussianNoise(), 1, 0, graphics_share=0.5)
    noisy, clean = patches.batch(0, range(100), 16)
    drawn = (np.rint(clean * 255) != 100).any((1, 2, 3))
    untouched = (noisy == clean).all((1, 2, 3))
    assert 35 < drawn.sum() < 65 and 20 < untouched.sum() == (untouched & drawn).sum() < 40
