"""Dark and linear deep photos. Each is held to what the same model does for an ordinary one."""

import numpy as np
import pytest
import tifffile

import hetgan_edge
from hetgan_edge.photos.tone import find_tone
from tests.support import photo

CLEAN = photo(96, 96, seed=1) / 255
NOISY = (CLEAN + np.random.default_rng(0).normal(0, 10 / 255, CLEAN.shape)).clip(0, 1)


def deep(image, peak=65535):
    return np.rint(image * peak).astype(np.uint16)


def psnr(image, clean=CLEAN):
    return -10 * np.log10(np.mean((image - clean) ** 2))


@pytest.fixture(scope="module")
def denoise():
    denoiser = hetgan_edge.open_denoiser(threads=1)
    return lambda image, **options: hetgan_edge.denoise(image, model=denoiser, **options)


@pytest.fixture(scope="module")
def ordinary(denoise):
    score = psnr(denoise(deep(NOISY)) / 65535)
    assert score > psnr(NOISY) + 3
    return score


@pytest.mark.parametrize(
    ("peak", "black", "gamma"),
    [(1023, 0, 1), (4095, 0, 1), (16383, 0, 1), (700, 2048, 1), (1311, 0, 2.2), (8000, 512, 2.2)],
)
def test_a_dark_photo_gains_what_an_ordinary_one_does(denoise, ordinary, peak, black, gamma):
    result = denoise(deep(NOISY**gamma, peak) + black)
    assert psnr(((result - float(black)) / peak).clip(0) ** (1 / gamma)) > ordinary - 0.7


def test_linear_light_that_fills_its_range_is_encoded():
    dim = CLEAN * np.linspace(0.1, 1, 96)[:, None]
    linear = (dim + np.random.default_rng(0).normal(0, 6 / 255, dim.shape)).clip(0, 1) ** 2.2
    tone = find_tone(deep(linear), None, 0.1)
    assert (tone.gamma, tone.span > 0.5) == (2.2, True)


def test_dark_floats_and_grey_are_brought_into_range_too(denoise, ordinary):
    assert psnr(denoise(NOISY / 50) * 50) > ordinary - 0.7
    grey, clean = NOISY[..., 1], CLEAN[..., 1]
    usual = psnr(denoise(deep(grey)) / 65535, clean)
    assert psnr(denoise(deep(grey, 1023)) / 1023, clean) > usual - 0.7


def test_hot_pixels_a_lamp_and_what_is_transparent_do_not_hide_the_darkness(denoise, ordinary):
    pixels = np.pad(deep(NOISY, 1023), [(0, 32), (0, 0), (0, 1)], constant_values=65535)
    pixels[96:, :, 3] = 0
    pixels[3::12, 5::12, :3] = pixels[40:44, 40:44, :3] = 60000
    result = denoise(pixels)
    dark = pixels[:96, :, 0] < 60000
    assert psnr(result[:96, :, :3][dark] / 1023, CLEAN[dark]) > (ordinary + psnr(NOISY)) / 2
    np.testing.assert_array_equal(result[..., 3], pixels[..., 3])
    assert result[40:44, 40:44, :3].min() > 58000


def test_nothing_but_the_models_change_reaches_the_photo(denoise):
    pixels = deep(NOISY**2.2, 1311)
    np.testing.assert_array_equal(denoise(pixels, strength=0), pixels)


@pytest.mark.parametrize(
    "pixels",
    [
        deep(NOISY),
        deep(NOISY, 40000),
        deep((CLEAN**6 + NOISY - CLEAN).clip(0, 1)),
        deep(NOISY, 40) * np.uint16(257),
        np.full((1, 1, 1), 0, np.uint16),
    ],
    ids=["bright", "dim", "low key", "eight bits widened", "black"],
)
def test_an_ordinary_deep_photo_is_left_as_it_is(pixels):
    assert find_tone(pixels, None, 15 / 255) is None


def test_noise_is_not_raised_past_what_the_model_is_for():
    grain = np.random.default_rng(0).normal(500, 100, (64, 64, 3)).astype(np.uint16)
    assert 100 / 65535 / find_tone(grain, None, 0.05).span == pytest.approx(0.05, rel=0.4)


def test_the_command_says_when_it_brought_a_photo_into_range(cli, model, tmp_path):
    tifffile.imwrite(tmp_path / "dark.tif", deep(NOISY, 1023))
    tifffile.imwrite(tmp_path / "usual.tif", deep(NOISY))
    status, _, errors = cli("denoise", tmp_path, "--model", model)
    assert (status, errors.count("\n")) == (0, 1)
    assert "dark.tif: brought into the model's range (brightened" in errors
