import numpy as np
import pytest
import tifffile

import hetgan_edge
from hetgan_edge import InputError
from hetgan_edge.images.read import read_colour, read_photo
from tests.support import photo

CLEAN = photo(40, 48) / 255 * 0.6 + 0.2
NOISY = CLEAN + np.random.default_rng(0).normal(0, 0.1, CLEAN.shape)


@pytest.fixture
def denoised(model, tmp_path):
    def run(pixels, output="b.tif", model=model, **options):
        kind = "rgb" if pixels.shape[2:] >= (3,) else "minisblack"
        tifffile.imwrite(tmp_path / "a.tif", pixels, photometric=kind, **options)
        (outcome,) = hetgan_edge.denoise_files(
            [tmp_path / "a.tif"], tmp_path / output, model=model, overwrite=True
        ).outcomes
        read = tifffile.imread if output == "b.tif" else lambda path: read_photo(path).planes
        return read(outcome.output), outcome.message

    return run


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_it_is_denoised_and_keeps_what_lies_beyond_white_and_black(
    denoised, dtype, channels, order
):
    colours, has_alpha = 1 if channels < 3 else 3, channels % 2 == 0
    pixels = np.dstack([NOISY[..., :colours], np.full((40, 48, int(has_alpha)), 0.5)]).astype(dtype)
    pixels[:8, :8, :colours], pixels[:8, -8:, :colours] = 4, -0.25
    extra = {"extrasamples": ["unassalpha"]} if has_alpha else {}
    result, message = denoised(pixels.squeeze(), byteorder=order, compression="zlib", **extra)
    result = np.atleast_3d(result)
    assert message is None and result.dtype == np.float32
    for corner in (np.s_[2:6, 2:6], np.s_[2:6, -6:-2], np.s_[..., colours:]):
        np.testing.assert_allclose(result[corner], pixels[corner], atol=0.01)
    before, after = (
        np.std(x[10:, :, :colours] - CLEAN[10:, :, :colours]) for x in (pixels, result)
    )
    assert after < 0.8 * before


@pytest.mark.parametrize("empty", [np.nan, np.inf, -9999])
def test_pixels_without_a_value_stay_so_and_do_not_spread(denoised, upscaler, empty):
    pixels, tags = np.full((40, 48, 3), 0.5, np.float32), [(42113, "s", 0, "-9999", True)]
    pixels[10:20, 10:20] = empty
    np.testing.assert_allclose(
        denoised(pixels, extratags=tags)[0][2:-2, 2:-2], pixels[2:-2, 2:-2], atol=1e-4
    )
    large = denoised(pixels, model=upscaler, extratags=tags)[0]
    np.testing.assert_allclose(large[4:-4:2, 4:-4:2], pixels[2:-2, 2:-2], atol=1e-4)


def test_an_upscaler_keeps_a_highlight(denoised, upscaler):
    pixels = np.float32(CLEAN)
    pixels[10:20, 10:20] = 50
    result, _ = denoised(pixels, model=upscaler)
    assert result.min() >= 0 and result[30, 30] == pytest.approx([50] * 3, abs=0.01)


def test_levels_of_255_are_denoised_but_not_taken_as_data(denoised, tmp_path):
    result, message = denoised(np.float32(NOISY * 255))
    assert np.std(result / 255 - CLEAN) < 0.08 and "its values from" in message
    with pytest.raises(InputError, match="outside 0 to 1"):
        read_colour(tmp_path / "a.tif")


@pytest.mark.parametrize(("output", "white"), [("b.png", 65535), ("b.bmp", 255)])
def test_another_format_says_what_it_clips(denoised, tmp_path, output, white):
    pixels = np.float32(NOISY)
    pixels[:8, :8], pixels[-1, -1] = 4, np.nan
    result, message = denoised(pixels, output)
    assert (result[2:6, 2:6] == white).all() and "above white" in message and "depth" in message
    with pytest.raises(InputError, match="not finite"):
        read_colour(tmp_path / "a.tif")
    denoised(np.nan_to_num(pixels), output)
    assert (read_colour(tmp_path / "a.tif")[:8, :8] == 65535).all()


@pytest.mark.parametrize("dtype", [np.int16, np.uint32, np.float64])
def test_other_sound_samples_are_named_and_not_called_damaged(denoised, dtype):
    with pytest.raises(InputError, match=r"3 (signed 16|unsigned 32|float 64)-bit samples"):
        denoised(photo(16, 16).astype(dtype))
