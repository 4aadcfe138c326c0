import numpy as np
import pytest
from PIL import Image

import hetgan_edge
from hetgan_edge.images.pixels import BT601
from hetgan_edge.photos.strength import Strength
from tests.support import distance, photo, save_image, with_noise

NOISY = with_noise(photo(24, 30) // 2 + 64, 10)


@pytest.mark.parametrize(("s", "c"), [(0, 128), (128, 0), (38, 128), (64, 64), (127, 1), (0, 0)])
def test_the_blend_is_the_documented_formula(s, c):
    levels = np.uint8([0, 1, 77, 128, 254, 255])
    noisy, denoised = np.random.default_rng(0).choice(levels, (2, 40, 40, 3))
    d = denoised.astype(int) - noisy
    y = (77 * d[..., :1] + 150 * d[..., 1:2] + 29 * d[..., 2:] + 128) >> 8
    expected = (noisy + ((c * d + (s - c) * y + 64) >> 7)).clip(0, 255)
    np.testing.assert_array_equal(Strength(s / 128, c / 128).blend(noisy, denoised), expected)


@pytest.mark.parametrize(("dtype", "step"), [(np.uint8, 1), (np.uint16, 257)])
def test_colour_noise_goes_while_grain_stays(model, dtype, step):
    image = NOISY.astype(dtype) * step
    full = hetgan_edge.denoise(image, model=model) / step
    result = hetgan_edge.denoise(image, model=model, strength=0, chroma_strength=1) / step
    assert distance(result @ BT601, NOISY @ BT601) < 1 < 5 < distance(full @ BT601, NOISY @ BT601)
    assert distance(np.diff(result), np.diff(full)) < 0.02


def test_grey_has_no_chroma(model):
    grey = NOISY[..., 0]
    result = hetgan_edge.denoise(grey, model=model, strength=0, chroma_strength=1)
    np.testing.assert_array_equal(result, grey)


def test_the_option_follows_strength_unless_it_is_given(cli, model, tmp_path):
    path, output = save_image(tmp_path / "a.png", NOISY), tmp_path / "b.png"
    command = "denoise", path, "-o", output, "--model", model, "--overwrite", "--strength", 0.25
    full = hetgan_edge.denoise(NOISY, model=model)
    for options, chroma in (((), 0.25), (("--chroma-strength", 1), 1)):
        assert cli(*command, *options)[0] == 0
        np.testing.assert_array_equal(Image.open(output), Strength(0.25, chroma).blend(NOISY, full))
    status, _, errors = cli(*command, "--chroma-strength", 1.5)
    assert (status, "--chroma-strength must be from 0 to 1" in errors) == (2, True)
