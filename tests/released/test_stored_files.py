"""Each folder holds files as that release wrote them. They must go on working."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import hetgan_edge
from tests.support import save_image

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
    assert any("holds 1 of old.fp32.tflite's 10 parts" in note for note in report.notes)
