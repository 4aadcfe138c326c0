import unicodedata

import numpy as np
import pytest

from hetgan_edge import InputError
from hetgan_edge.data import patches
from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import GaussianNoise
from tests.support import photo, save_image

PIXELS = photo(20, 24)


def test_pairs_match_whatever_the_extension_case_or_accent_form(tmp_path):
    save_image(tmp_path / "Clean" / "sub" / "café.png", PIXELS)
    noisy = save_image(
        tmp_path / "noisy" / "sub" / unicodedata.normalize("NFD", "Café.JPG"), PIXELS
    )
    assert [sample.noisy for sample in list_samples(tmp_path)] == [noisy]


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("noisy/b.png", PIXELS, "b.png: has no partner"),
        ("clean/b.png", PIXELS, "b.png: has no partner"),
        ("noisy/a.png", PIXELS[:9], "a.png: is 24x9, but .* is 24x20"),
        ("noisy/a.jpg", PIXELS, "has the same name as a.jpg"),
    ],
)
def test_a_pair_that_does_not_fit_is_named(tmp_path, name, pixels, message):
    for half in ("clean", "noisy"):
        save_image(tmp_path / half / "a.png", PIXELS)
    save_image(tmp_path / name, pixels)
    with pytest.raises(InputError, match=message):
        list_samples(tmp_path)


def test_pairs_are_cropped_and_turned_together_even_if_tiny(tmp_path):
    for name, pixels in (("a", PIXELS), ("b", PIXELS[:1, :3])):
        save_image(tmp_path / "clean" / f"{name}.png", pixels)
        save_image(tmp_path / "noisy" / f"{name}.png", 255 - pixels)
    noisy, clean = patches.Patches(list_samples(tmp_path), 3, GaussianNoise(), 0, 0).batch(
        0, range(16), 12
    )
    np.testing.assert_allclose(noisy + clean, np.ones((16, 12, 12, 3)), atol=1e-6)


def test_memory_is_bounded_and_every_image_gets_its_turn(tmp_path, monkeypatch):
    for index in range(10):
        save_image(tmp_path / f"{index}.png", np.full((20, 20), index, np.uint8))
    monkeypatch.setattr(patches, "POOL_PIXELS", 3 * 400)
    source, seen = patches.Patches(list_samples(tmp_path), 1, GaussianNoise(), 0, 0), set()
    for step in range(0, 30 * patches.ROUND_STEPS, patches.ROUND_STEPS):
        seen |= set(source.batch(step, range(8), 8)[1].ravel())
        assert len(source._decoded) <= 3
    assert len(seen) == 10


def test_a_sigma_range_and_the_clipped_share_are_followed(tmp_path):
    save_image(tmp_path / "grey.png", np.full((32, 32), 128, np.uint8))
    noise = GaussianNoise(sigma=(5, 30))
    noisy, _ = patches.Patches(list_samples(tmp_path), 1, noise, 0.25, 0).batch(0, range(200), 32)
    sigmas = noisy.std((1, 2, 3)) * 255
    rounded = np.abs(noisy * 255 - np.rint(noisy * 255)).max((1, 2, 3)) < 1e-3
    assert (sigmas.min(), sigmas.max()) == pytest.approx((5, 30), abs=1.5)
    assert rounded.mean() == pytest.approx(0.25, abs=0.08)
