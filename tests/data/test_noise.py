import numpy as np
import pytest

from hetgan_edge import InputError
from hetgan_edge.data import camera
from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import CameraNoise, GaussianNoise, MixedNoise, draw, levels, principal
from hetgan_edge.data.patches import Patches
from tests.support import photo, save_image


def sensor(level, shot, seed=0):
    flat = np.full((96, 96, 3), level, np.float32)
    return camera.draw_sensor((96, 96), shot, np.random.default_rng(seed))(flat, slice(None), None)


def neighbours(noise):
    return (noise[:, 1:] * noise[:, :-1]).mean() / noise.var()


@pytest.mark.parametrize("seed", range(5))
def test_sensor_noise_is_shot_noise_spread_by_demosaicing(seed):
    noise = sensor(0.5, 1e-4, seed)
    assert sensor(0.5, 4e-4, seed).std() / noise.std() == pytest.approx(2, rel=0.05)
    assert abs(noise.mean()) < 0.1 * noise.std()
    assert 0.3 < neighbours(noise) < 0.8
    assert noise[..., 1].std() < noise[..., ::2].std()
    assert np.abs(sensor(0.5, 1e-14, seed)).max() < 1e-5


def test_in_camera_smoothing_leaves_weaker_and_coarser_colour_noise():
    noise, flat = sensor(0.5, 1e-3), np.full((96, 96, 3), 0.5, np.float32)
    left = camera.draw_smoothing(np.random.default_rng(0))(noise, flat)
    before, after = (image[..., 0] - image[..., 2] for image in (noise, left))
    assert after.std() < 0.7 * before.std()
    assert neighbours(after) > neighbours(before) + 0.15


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 7, 1), (33, 20, 3), (20, 33, 1)])
def test_camera_noise_is_seeded_and_gives_what_a_file_holds(shape):
    for seed in range(12):
        clean = np.random.default_rng(seed).integers(2, size=shape).astype(np.float32)
        noisy, again = (CameraNoise().add(clean, np.random.default_rng(seed)) for _ in range(2))
        assert (noisy.shape, noisy.dtype) == (shape, np.float32)
        np.testing.assert_array_equal(noisy, again)
        np.testing.assert_allclose(noisy * 255, np.rint(noisy * 255).clip(0, 255), atol=1e-4)


@pytest.mark.parametrize("processed", [0, 1])
def test_only_a_processed_photos_target_keeps_the_tones_that_noise_shifted(processed):
    noise, dark = CameraNoise(shot=(0.02, 0.02), processed=processed), np.full((64, 64, 3), 0.03)
    shifts, errors = [], []
    for seed in range(8):
        noisy, target = noise.training_pair(dark.astype(np.float32), np.random.default_rng(seed))
        same = noise.add(dark.astype(np.float32), np.random.default_rng(seed))
        np.testing.assert_array_equal(noisy, same)
        shifts.append(abs((noisy - dark).mean()))
        errors.append(abs((noisy - target).mean()))
    assert np.mean(shifts) > 3 / 255
    assert np.mean(errors) < np.mean(shifts) / 3 if processed else np.allclose(errors, shifts)


def test_a_mix_draws_by_share_and_is_mainly_for_its_first_part():
    parts = [{"share": 3, "noise": {"kind": "camera"}}, {"share": 1, "noise": {"sigma": 0}}]
    mix, rng = MixedNoise.parse({"parts": parts}, "mix"), np.random.default_rng(0)
    assert principal(mix) == CameraNoise()
    assert 200 < sum(draw(mix, rng) == GaussianNoise(sigma=0) for _ in range(1000)) < 300
    with pytest.raises(InputError, match="kind is gaussian, camera or mixed"):
        MixedNoise.parse({"parts": [{"share": 1, "noise": {"kind": "film"}}]}, "mix")


@pytest.mark.parametrize("noise", [CameraNoise(), GaussianNoise(sigma=(5, 50))], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_noise_added_in_strips_is_that_of_the_whole_image(monkeypatch, noise, seed):
    whole = noise.add(photo(90, 40), np.random.default_rng(seed))
    monkeypatch.setattr("hetgan_edge.data.noise.STRIP_PIXELS", 7 * 40)
    np.testing.assert_array_equal(noise.add(photo(90, 40), np.random.default_rng(seed)), whole)


def test_levels_span_every_part_of_a_mix():
    noises = [{"kind": "camera", "shot": [0.001, 0.01]}, {"sigma": [50, 0]}, {"sigma": 0}]
    mix = MixedNoise.parse({"parts": [{"share": 1, "noise": noise} for noise in noises]}, "mix")
    assert [str(level).rpartition(" ")[2] for level in levels(mix)] == [
        *("noise", "0.001", "0.01"),
        *("5", "50", "0"),
    ]
    assert levels(GaussianNoise()) == [GaussianNoise()]


def test_pairs_and_grey_patches_come_in_their_shares(tmp_path):
    for index in range(9):
        save_image(tmp_path / "photos" / f"{index}.png", photo(24, 24, seed=index))
    for half, colour in (("noisy", (9, 0, 0)), ("clean", (0, 0, 0))):
        save_image(tmp_path / "pairs" / half / "a.png", np.full((24, 24, 3), colour, np.uint8))
    samples = [*list_samples(tmp_path / "photos"), *list_samples(tmp_path / "pairs")]
    patches = Patches(samples, 3, CameraNoise(), 1, 0, grey_share=0.25, pair_share=0.5)
    noisy, clean = patches.batch(0, range(200), 16)
    assert 80 < (clean.max((1, 2, 3)) == 0).sum() < 120
    assert 30 < (noisy == noisy[..., :1]).all((1, 2, 3)).sum() < 70
