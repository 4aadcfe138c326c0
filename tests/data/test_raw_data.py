"""The stabilising transform, noise that is measured, and DNGs as data."""

import numpy as np
import pytest

from hetgan_edge import InputError, convert, train, validate
from hetgan_edge.data.raw_noise import stabiliser_for
from hetgan_edge.data.stabiliser import Stabiliser, Transform
from hetgan_edge.images.dng.file import read_dng
from hetgan_edge.images.dng.planes import planes_of
from tests.dngs import as_codes, scene, shot, write_dng
from tests.support import photo, save_image

RECIPE = """
[model]
family = "edge"
channels = 4
widths = [8]
hidden = [8]
blocks = [1]
[noise]
kind = "sensor"
flawed = 0.5
[[stages]]
steps = 40
patch = 32
"""


@pytest.mark.parametrize(("gain", "read"), [(1e-3, 3e-6), (1e-4, 1e-5), (4e-3, 1e-4)])
def test_noise_has_one_strength_after_the_transform_which_can_be_undone(gain, read):
    stabiliser = Stabiliser(gain, read, 0.8)
    for level in 0.01, 0.1, 0.7:
        noisy = shot(np.full(20_000, level), gain, read).astype(np.float32)
        shown = stabiliser.forward(noisy)
        assert shown.std() * stabiliser.span == pytest.approx(1, abs=0.06)
        np.testing.assert_allclose(stabiliser.back(shown), noisy, atol=1e-6)
    assert stabiliser.forward(np.float32([0.8]))[0] == pytest.approx(1)


@pytest.mark.parametrize(("gain", "read"), [(1e-3, 3e-6), (5e-3, 2e-4)])
def test_noise_is_measured_from_the_pixels(gain, read, tmp_path):
    codes = as_codes(shot(scene(384, 512), gain, read))
    dng = read_dng(write_dng(tmp_path / "a.dng", codes, profile=None))
    found, stated = stabiliser_for(dng, planes_of(dng), Transform())
    for level in 0.02, 0.2:
        assert found.shot * level + found.read == pytest.approx(gain * level + read, rel=0.3)
    assert not stated


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dngs")
    for seed in range(3):
        light = scene(128, 128, seed)
        write_dng(folder / "noisy" / f"{seed}.dng", as_codes(shot(light)))
        write_dng(folder / "clean" / f"{seed}.dng", as_codes(light), profile=(2e-5, 0))
    return folder


def test_pairs_of_dngs_are_scored_and_lone_ones_are_held_to_float(pairs, tmp_path):
    report = validate("edge-raw", pairs, output=tmp_path)
    exact, int8 = (row.scores.psnr for row in report.rows)
    assert report.passed and exact > 40 and int8 > exact - 0.3
    lone = convert("edge-raw", "int8-minmax", tmp_path, calib=pairs / "noisy", val=pairs / "noisy")
    assert lone.card.calibrated_on == "3 DNGs" and not lone.report.evaluations[0].parts[0].has_clean
    assert (lone.card.tflite_type, lone.card.transform) == ("int8", Transform())
    with pytest.raises(InputError, match="is RAW, but the model maps"):
        validate("edge-photo", pairs, output=tmp_path)


def test_a_raw_model_learns_from_photos_and_dngs(pairs, tmp_path):
    (recipe := tmp_path / "raw.toml").write_text(RECIPE)
    save_image(tmp_path / "photos" / "a.png", photo(96, 96))
    result = train(recipe, [pairs, pairs / "clean", tmp_path / "photos"], tmp_path / "run")
    more = train(recipe, pairs, tmp_path / "more", init=result.weights)
    assert more.card.training.validation_psnr > more.psnr_before
    with pytest.raises(InputError, match="plainly noisy"):
        train(recipe, pairs / "noisy", tmp_path / "noisy")
    with pytest.raises(InputError, match="is RAW, which only"):
        train("edge-25", pairs, tmp_path / "photo")


def test_a_pair_must_have_one_exposure(tmp_path):
    write_dng(tmp_path / "noisy" / "a.dng", as_codes(shot(scene() / 4)))
    write_dng(tmp_path / "clean" / "a.dng", as_codes(scene()))
    with pytest.raises(InputError, match="needs one exposure"):
        validate("edge-raw", tmp_path, output=tmp_path / "report")
