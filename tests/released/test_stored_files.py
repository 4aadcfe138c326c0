"""Each folder holds files as that release wrote them. They must go on working."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hetgan_edge
from hetgan_edge.validation.baseline import Baseline
from hetgan_edge.validation.gate import Limits
from tests.support import photo, save_image

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.name)


@pytest.fixture
def ramps(tmp_path):
    """The images that the files were trained and scored on."""
    for index in range(2):
        pixels = np.arange(32 * 32 * 3).reshape(32, 32, 3) // (13 + index)
        save_image(tmp_path / "ramps" / f"{index}.png", pixels.astype(np.uint8))
    return tmp_path / "ramps"


@each_release
def test_a_run_resumes_and_its_weights_fine_tune(stored, ramps, tmp_path):
    run = shutil.copytree(stored, tmp_path / "run")
    assert hetgan_edge.train(run / "old.toml", ramps, run, resume=True).card.training.steps == 16
    tuned = hetgan_edge.train(run / "old.toml", ramps, tmp_path, init=stored / "old.safetensors")
    assert tuned.card.training.before.steps == 12


@each_release
def test_exported_files_still_meet_their_baseline(stored, ramps):
    files = sorted(stored.glob("old.int8-minmax.*"))
    files = [file for file in files if file.suffix != ".json"]
    report = hetgan_edge.assert_quality(files, ramps, baseline=stored / "baseline.json")
    assert {row.runtime for row in report.rows} == {"litert", "onnxruntime"}


def test_an_edge_checkpoint_scores_as_it_did_on_the_default_photos():
    stored = Path(__file__).with_name("0.3.0")
    report = hetgan_edge.validate(
        stored / "old.safetensors",
        settings="fp32",
        baseline=stored / "float-baseline.json",
        max_drop=1e-4,
    )
    assert report.passed
    assert any("holds 1 of old.fp32.tflite's 11 parts" in note for note in report.notes)


LATEST = Path(__file__).with_name("0.4.0")


def test_a_baseline_from_either_kind_of_cpu_holds_every_part():
    runs = hetgan_edge.validate(LATEST / "old.safetensors", settings="fp32").evaluations
    for name in "float-baseline.json", "float-baseline-avx512.json":
        checks = Baseline.read(LATEST / name).checks(runs, Limits(psnr=1e-3), name, notes := [])
        assert all(check.passed for check in checks) and "holds 10 of" in notes[0]


@each_release
def test_a_baseline_holds_where_the_noise_rounds_apart_but_not_on_other_images(
    stored, ramps, noise_rounded_apart
):
    file, baseline = stored / "old.int8-minmax.tflite", stored / "baseline.json"
    assert hetgan_edge.validate(file, ramps, baseline=baseline, allow_worse=True).passed
    for index in range(2):
        save_image(ramps / f"{index}.png", photo(32, 32, index))
    with pytest.raises(hetgan_edge.InputError, match="other images"):
        hetgan_edge.validate(file, ramps, baseline=baseline)


@pytest.mark.parametrize(
    ("name", "options", "scale"),
    [("upscaler", {}, 2), ("noise-level", {"sigma": 25}, 1), ("convention", {}, 1)],
)
def test_files_of_every_signature_still_run_and_validate(name, options, scale, ramps):
    file = LATEST / f"{name}.int8-minmax.tflite"
    assert hetgan_edge.denoise(photo(9, 11), model=file, **options).shape == (
        9 * scale,
        11 * scale,
        3,
    )
    assert hetgan_edge.validate(file, ramps).rows[0].psnr > 15
    stored = json.loads(file.with_suffix(".json").read_text())
    assert (
        hetgan_edge.inspect(file).card.quality["tflite"].psnr == stored["quality"]["tflite"]["psnr"]
    )


def test_a_raw_file_is_still_deep_and_converts_again(ramps, tmp_path):
    result = hetgan_edge.convert(LATEST / "raw.fp32.tflite", "fp16", tmp_path, val=ramps)
    assert result.card.task == "raw" and result.card.signature.deep
