import numpy as np
import pytest

from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import CameraNoise, levels
from hetgan_edge.data.patches import Patches
from hetgan_edge.data.patterns import pattern
from tests.support import denoising, photo, save_image, with_noise


def likeness(noisy, clean):
    """Of each patch's noise to itself one pixel on."""
    noise = noisy - clean
    noise -= noise.mean((1, 2), keepdims=True)
    return (noise[:, 1:] * noise[:, :-1]).mean((1, 2, 3)) / np.square(noise).mean((1, 2, 3))


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_real_pairs_get_coarse_grain_in_its_share_and_stay_aligned(share, tmp_path):
    scene = photo(64, 64) // 2 + 64
    save_image(tmp_path / "clean/a.png", scene)
    save_image(tmp_path / "noisy/a.png", with_noise(scene, 8))
    patches = Patches(list_samples(tmp_path), 3, CameraNoise(coarse=share), 1, 0)
    noisy, clean = patches.batch(0, range(60), 32)
    assert (likeness(noisy, clean) > 0.15).mean() == pytest.approx(share, abs=0.15)
    assert noisy.shape == clean.shape == (60, 32, 32, 3) and (noisy - clean).std() < 12 / 255


def test_validation_gets_one_coarse_part_and_keeps_its_others():
    fine, noise = levels(CameraNoise()), CameraNoise(coarse=0.3)
    assert levels(noise) == [*fine, CameraNoise(coarse=1)]
    scene, likenesses = np.full((45, 52, 3), 120, np.uint8), []
    for level in fine[0], levels(noise)[-1]:
        rngs = map(np.random.default_rng, range(12))
        noisy, clean = zip(
            *(denoising(level).example(scene, level, r, np.uint8) for r in rngs), strict=True
        )
        assert noisy[0].shape == clean[0].shape == scene.shape and noisy[0].dtype == np.uint8
        likenesses.append(likeness(np.float32(noisy), np.float32(clean)).mean())
    assert likenesses[1] > likenesses[0] + 0.1


def test_patterns_are_as_dense_as_noise():
    rng = np.random.default_rng(0)
    images = np.stack([pattern(32, rng) for _ in range(40)])
    flips = (np.abs(np.diff(images, axis=2)) == 1).mean((1, 2, 3))
    assert images.min() >= 0 and images.max() <= 1.001 and (flips > 0.2).sum() >= 8
