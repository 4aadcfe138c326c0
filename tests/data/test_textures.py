import numpy as np
import pytest

from hetgan_edge.data.textures import with_texture


def shadings(clean, count=60):
    return np.stack([with_texture(clean, np.random.default_rng(s)) - clean for s in range(count)])


def test_textures_run_from_faint_to_strong_and_none_is_white_noise():
    shading = shadings(np.full((64, 64, 1), 0.5, np.float32))[..., 0]
    depths = shading.std((1, 2)) / 0.5
    assert 0.01 < depths.min() < 0.02 and 0.12 < depths.max() < 0.21
    assert np.abs(shading.mean((1, 2))).max() < 0.005
    power = np.sort(np.abs(np.fft.fft2(shading)).reshape(len(shading), -1) ** 2)
    strongest = power[:, -64 * 64 // 5 :].sum(1) / power.sum(1)
    assert strongest.min() > 0.57 and np.median(strongest) > 0.9  # White noise has 0.52.


def test_some_textures_have_a_direction_and_some_have_none():
    shading = shadings(np.full((64, 64, 1), 0.5, np.float32))[..., 0]
    slopes = np.stack(np.gradient(shading, axis=(1, 2)), 1).reshape(len(shading), 2, -1)
    weak, strong = np.linalg.eigvalsh(slopes @ slopes.transpose(0, 2, 1)).T
    assert (strong > 8 * weak).sum() > 5 and (strong < 2 * weak).sum() > 15


def test_a_texture_shades_all_colours_together_and_can_end_with_its_object():
    clean = np.full((48, 48, 3), (0.5, 0.2, 0.1), np.float32)
    clean[:, 24:] = 0.1, 0.3, 0.5
    shading = shadings(clean)
    assert (shading[..., 0] * shading[..., 2] >= 0).all()
    depths = np.sort([half.std((1, 2, 3)) for half in (shading[:, :, :20], shading[:, :, 28:])], 0)
    assert 20 < (depths[0] < depths[1] / 100).sum() < 50


@pytest.mark.parametrize("level", [0, 1])
def test_the_smallest_patch_of_black_or_white_stays_in_range(level):
    textured = level + shadings(np.full((8, 8, 3), level, np.float32))
    assert ((textured >= 0) & (textured <= 1)).all()
