import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import hetgan_edge
from tests.support import distance, photo, save_image, with_noise

NOISY = with_noise(photo(24, 30))


@pytest.fixture(scope="module")
def denoise():
    denoiser = hetgan_edge.open_denoiser(threads=1)
    return lambda image, **options: hetgan_edge.denoise(image, model=denoiser, **options)


@pytest.mark.parametrize(
    ("dtype", "white"), [("uint16", 65535), (">u2", 65535), ("float32", 1), ("float64", 1)]
)
def test_every_type_of_array_gives_the_same_picture(denoise, dtype, white):
    image = (NOISY * (white / 255)).astype(dtype)
    result = denoise(image)
    assert result.dtype == image.dtype
    assert distance(result * (255 / white), denoise(NOISY)) < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (5, 7, 1), (1, 9, 3), (6, 2, 4)])
def test_arrays_keep_their_shape_and_are_not_modified(denoise, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    image.flags.writeable = False
    result = denoise(image)
    assert result.shape == shape
    np.testing.assert_array_equal(np.atleast_3d(result)[..., 3:], np.atleast_3d(image)[..., 3:])


def test_a_view_gives_what_its_copy_gives(denoise):
    view = NOISY[::-1, ::2].swapaxes(0, 1)
    np.testing.assert_array_equal(denoise(view), denoise(view.copy()))


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "I;16"])
def test_pil_images_keep_their_mode_and_metadata(denoise, mode):
    image = Image.fromarray(NOISY).convert(mode)
    image.info["icc_profile"] = b"profile"
    result = denoise(image)
    assert (result.mode, result.size, result.info) == (mode, image.size, image.info)


def test_a_path_gives_the_path_of_the_same_pixels(denoise, tmp_path):
    result = denoise(save_image(tmp_path / "a.png", NOISY))
    assert result == tmp_path / "a.denoised.png"
    np.testing.assert_array_equal(Image.open(result), denoise(NOISY))


def test_strength_blends_with_the_input(denoise):
    assert distance(denoise(NOISY, strength=0.25), 0.75 * NOISY + 0.25 * denoise(NOISY)) < 0.51
    with pytest.raises(hetgan_edge.InputError, match="from 0 to 1"):
        denoise(NOISY, strength=float("nan"))


@pytest.mark.parametrize(
    "array",
    [
        NOISY.transpose(2, 0, 1),
        NOISY[None],
        NOISY[..., :2],
        NOISY[:0],
        NOISY * 1.0,
        NOISY / 127.5 - 1,
        NOISY.astype(int),
        NOISY * np.nan,
    ],
)
def test_an_ambiguous_array_is_told_what_is_expected(denoise, array):
    with pytest.raises(hetgan_edge.InputError, match=r"expected \(height, width\)"):
        denoise(array)


def test_a_bundled_model_runs_without_torch_and_quietly(tmp_path):
    path = save_image(tmp_path / "a.png", NOISY)
    command = [sys.executable, "-X", "importtime", "-m", "hetgan_edge", "denoise", path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert all(line.startswith("import time:") for line in lines)
    assert not {"torch", "onnxruntime", "scipy"} & {
        line.rpartition("|")[2].strip() for line in lines
    }
    assert (tmp_path / "a.denoised.png").exists()


def test_every_public_name_loads():
    assert all(callable(getattr(hetgan_edge, name)) for name in hetgan_edge.__all__)
