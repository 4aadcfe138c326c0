import csv
import io
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

from hetgan_edge import InputError, score
from hetgan_edge.images.read import read_colour
from hetgan_edge.validation.metrics import fsim
from hetgan_edge.validation.metrics.fsim import fsim_against
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.metrics.ssim import ssim
from hetgan_edge.validation.metrics.vif import vif_against
from tests.support import photo, with_noise


def luma(pixels):
    return pixels @ [0.299, 0.587, 0.114] if pixels.shape[2] == 3 else pixels[..., 0] * 1.0


def rgb2gray(pixels):
    return np.rint(pixels @ [0.298936, 0.587043, 0.114021])


# The references' variants that are the same as ours: function, preparation, tolerance.
VARIANTS = {
    "ssim": (ssim, rgb2gray, 0.001),
    "vif_wavelet": (lambda a, b: vif_against(a)(b), rgb2gray, 0.001),
    "fsim": (lambda a, b: fsim_against(a)(b), luma, 0.001),
    "psnr": (psnr, np.float64, 0.005),  # published to two decimals
}


@pytest.mark.parametrize("metric", VARIANTS)
def test_metrics_match_their_authors_code(data, metric):
    function, prepare, tolerance = VARIANTS[metric]
    rows = csv.DictReader((data / "iqa/reference.csv").read_text().splitlines())
    same = [row for row in rows if row["metric"] == metric and "WITH auto" not in row["variant"]]
    assert len(same) >= 2
    for row in same:
        images = (prepare(read_colour(data / "iqa" / row[key])) for key in ("ref", "dist"))
        assert function(*images) == pytest.approx(float(row["value"]), abs=tolerance), row["dist"]


def test_psnr_of_a_known_error():
    assert score(np.zeros((4, 4), np.uint8), np.full((4, 4), 51, np.uint8)).psnr == pytest.approx(
        13.9794, abs=1e-4
    )


def test_identical_images_score_the_most_and_more_noise_scores_less():
    clean = photo(96, 80)
    same, some, more = (astuple(score(clean, with_noise(clean, sigma))) for sigma in (0, 5, 25))
    assert same == pytest.approx((100, 1, 1, 1))
    assert all(a > b > c for a, b, c in zip(same, some, more, strict=True))


@pytest.mark.parametrize("shape", [(1, 1), (2, 90, 3), (10, 10, 3), (73, 71)])
def test_tiny_and_flat_images_have_finite_scores(shape):
    flat = np.full(shape, 90, np.uint8)
    for first, second in ((flat, flat), (flat, with_noise(flat)), (with_noise(flat), flat * 0)):
        scores = score(first, second)
        assert 0 < scores.psnr <= 100
        assert all(-1 <= value <= 1.001 for value in astuple(scores)[1:])


def test_depth_does_not_change_a_score():
    clean = photo(40, 40)
    deep = score(clean.astype(np.uint16) * 257, with_noise(clean) / 255)
    assert astuple(deep) == pytest.approx(astuple(score(clean, with_noise(clean))), abs=1e-4)


def test_a_size_mismatch_is_named():
    with pytest.raises(InputError, match=r"is 8x6, but .* is 8x8"):
        score(photo(8, 8), photo(6, 8))


def test_what_cannot_be_scored_is_an_input_error(tmp_path):
    thin = np.zeros((1, 200_000), np.uint8)
    with pytest.raises(InputError, match="200000x1 is too long and thin"):
        score(thin, thin)
    Image.fromarray(np.full((8, 8), np.nan, np.float32)).save(path := tmp_path / "nan.tif")
    with pytest.raises(InputError, match=r"nan\.tif"):
        score(path, path)
    Image.fromarray(photo(40, 40)).save(file := io.BytesIO(), "PNG")
    with pytest.raises(InputError, match="cannot read"):
        score(Image.open(io.BytesIO(file.getvalue()[:200])), photo(40, 40))


def test_fsim_of_a_long_strip_in_pieces_is_close_to_the_whole(monkeypatch):
    clean = np.tile(luma(photo(64, 64)), 8)
    noisy = with_noise(clean, 10) * 1.0
    whole = fsim_against(clean)(noisy)
    monkeypatch.setattr(fsim, "MOST_PIXELS", clean.size // 3)
    assert fsim_against(clean)(noisy) == pytest.approx(whole, abs=0.005)


def test_scoring_allocates_under_32_bytes_for_each_further_pixel():
    peaks = []
    for side in (256, 768):
        clean = np.tile(photo(64, 64), (side // 64, side // 64, 1))
        tracemalloc.start()
        score(clean, clean[::-1])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 32 * (768**2 - 256**2)
