"""A pass holds on the worst image, on any colour, in an app's tiles, and on another CPU."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
import torch.nn.functional as F
from torch import nn

import hetgan_edge
from hetgan_edge import InputError
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.quant import fine_tuning, qat
from hetgan_edge.runtime.denoiser import open_bytes
from hetgan_edge.tasks.upscale import Upscale
from hetgan_edge.validation.conditions import evaluate_conditions
from hetgan_edge.validation.gate import Gate, Limits
from hetgan_edge.validation.protocols import open_images
from hetgan_edge.validation.tally import Candidate
from tests.foreign_files import box_blur
from tests.support import Net, denoising, export, photo, save_image, smoother


def broken_rules(reference, other, folder, task=None, budget=0.1):
    """Of one function of a smoother and an image, against another."""
    candidates = [
        Candidate(
            "m", setting, open_bytes(export(Net(f, a=smoother())).SerializeToString(), "m.onnx")
        )
        for setting, f in (("fp32", reference), ("int8", other))
    ]
    task = task(candidates[0].denoiser.engine.signature) if task else denoising(GaussianNoise())
    parts = evaluate_conditions(candidates, open_images(folder), task)
    return {check.rule for check in Gate(Limits(psnr=budget)).checks(parts) if not check.passed}


def mild_photos(folder, count):
    for index in range(count):
        save_image(folder / f"{index}.png", photo(32, 32, index) // 4 + 96)
    return folder


def smooth(m, x):
    return m.a(x)


def test_saturated_colours_fail_though_no_test_photo_has_them(tmp_path):
    def washed(m, x):
        return m.a(x).clamp(0.05, 0.95)

    assert broken_rules(smooth, washed, mild_photos(tmp_path, 2)) == {"flat colours"}
    assert broken_rules(smooth, washed, tmp_path, budget=2) == set()


def test_one_ruined_image_fails_though_the_mean_is_within_the_budget(tmp_path):
    def noisier_in_the_dark(m, x):
        darkness = (5 - 20 * F.avg_pool2d(x, 5, 1, 2).amax(1, True)).clamp(0, 1)
        return m.a(x) + 0.12 * darkness * (x - m.a(x))

    save_image(mild_photos(tmp_path, 19) / "dark.png", np.full((32, 32, 3), 40, np.uint8))
    assert broken_rules(smooth, noisier_in_the_dark, tmp_path) == {"worst image"}


def test_a_gain_from_losing_the_sharpening_is_no_pass(clean):
    def plain(_, x):
        return F.interpolate(x, scale_factor=2.0, mode="bicubic")

    def sharpened(m, x):
        return plain(m, x + 1.5 * (x - m.a(x)))

    assert broken_rules(sharpened, plain, clean, Upscale) - {"flat colours"} == {"agreement"}


@pytest.mark.parametrize("tile", [16, 64], ids=["in the images", "past the images"])
def test_seams_fail_without_any_quantizing(model, clean, tmp_path, tile):
    common = {"val": clean, "sigma": 30, "tile": tile}
    report = hetgan_edge.convert(model, "int8", tmp_path, halo=0, **common).report
    assert "its tiles lose too much, even in float" in report.verdict[0]
    assert ("across tiles" in report.failures[0]) == (tile == 64)
    assert hetgan_edge.convert(model, "fp32", tmp_path, max_drop=0.001, **common).passed
    written = hetgan_edge.convert(model, "fp16", tmp_path, halo=0, **common).files[0]
    assert not hetgan_edge.validate([model, written], clean, max_drop=0.1).passed


def test_a_card_that_an_older_app_would_misread_is_in_format_2(model, clean, tmp_path):
    cards = (
        hetgan_edge.convert(model, output=tmp_path, val=clean, sigma=25, tile=tile)
        .files[2]
        .read_text()
        for tile in (64, "64x48")
    )
    assert [json.loads(card)["format"] for card in cards] == [1, 2]


def test_arrays_with_no_references_are_also_gated_on_photos(model, tmp_path):
    noise = np.random.default_rng(0).normal(0, 20, (4, 48, 48, 3))
    np.savez(data := tmp_path / "a.npz", noisy=np.uint8(noise + 128))
    (run,) = hetgan_edge.convert(model, "int8-minmax", tmp_path, calib=data).report.evaluations
    own, *photos = run.parts
    assert own.rows[1].drop is None and len(own.rows[1].images) == 1
    assert len(photos) > 1 and all(part.gated and part.rows[1].drop for part in photos)


def test_a_miss_names_the_budget_that_would_pass(cli, model, clean, tmp_path):
    common = "convert", model, "--setting", "int8-per-tensor", "--sigma", 25, "--val", clean
    status, output, _ = cli(*common, "--min-agreement", 80, "-o", tmp_path)
    flag = output.partition("would pass with ")[2].partition(".\n")[0].split()
    assert status == 1 and cli(*common, *flag, "-o", tmp_path)[0] == 0


def test_advice_suits_the_target(model, clean, tmp_path, monkeypatch):
    pytest.importorskip("ethosu")
    for stage in qat, fine_tuning:
        monkeypatch.setattr(stage, "STEPS", 3)
    options = {"val": clean, "sigma": 25, "target": "ethos-u65", "tile": 64, "max_drop": -1}
    notes = " ".join(hetgan_edge.convert(model, "int8", tmp_path, **options).report.notes)
    assert "No setting met" in notes and not any(x in notes for x in ("a16", "mixed", "keep-float"))


def test_a_baseline_holds_on_another_cpu_and_says_so(model, clean, tmp_path, request):
    hetgan_edge.validate(model, clean, output=tmp_path)
    request.getfixturevalue("noise_rounded_apart")
    report = hetgan_edge.validate(model, clean, baseline=tmp_path / "baseline.json")
    assert report.verdict[0].startswith("Passed") and len(report.checks) == 4
    assert "FSIM against the baseline" in report.verdict[-1]
    with pytest.raises(InputError, match="other images"):
        other = mild_photos(tmp_path / clean.name, 3)
        hetgan_edge.validate(model, other, baseline=tmp_path / "baseline.json")


def test_one_limit_leaves_the_others_at_their_defaults(model, clean, tmp_path):
    hetgan_edge.validate(model, clean, output=tmp_path)
    onnx.save(export(Net(lambda m, x: (x + m.a(x)) / 2, a=smoother())), tmp_path / model.name)
    with pytest.raises(AssertionError, match="SSIM against the baseline"):
        hetgan_edge.assert_quality(
            tmp_path / model.name, clean, baseline=tmp_path / "baseline.json", psnr=20
        )


@pytest.mark.parametrize("name", ["report.html", "report.json"])
def test_another_programs_report_is_left_alone(model, clean, tmp_path, name):
    (tmp_path / name).write_text('{"title": "<title>Quarterly</title>"}')
    with pytest.raises(InputError, match="not a report of ours"):
        hetgan_edge.convert(model, output=tmp_path, val=clean)
    with pytest.raises(InputError, match="not a report of ours"):
        hetgan_edge.validate(model, clean, output=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("stem", ["m" * 240, "é" * 120, os.fsdecode(b"caf\xe9")], ids=len)
def test_an_awkward_name_needs_another_only_to_convert(model, clean, tmp_path, stem):
    source = shutil.copy(model, tmp_path / f"{stem}.onnx")
    with pytest.raises(InputError, match="pass --name"):
        hetgan_edge.convert(source, output=tmp_path, val=clean)
    assert hetgan_edge.convert(source, output=tmp_path, val=clean, sigma=25, name="m").passed
    hetgan_edge.validate(source, clean, sigma=25, settings="fp16", output=tmp_path)
    baseline = tmp_path / "baseline.json"
    assert hetgan_edge.validate(source, clean, settings="fp16", baseline=baseline).passed


def test_two_foreign_files_have_their_own_labels(cli, model, clean, tmp_path):
    files = [
        box_blur(tmp_path / f"{n}.tflite", np.uint8, scale)
        for n, scale in (("a", 1 / 255), ("b", 1.0))
    ]
    output = cli("validate", model, *files, "--data", clean, "--sigma", 25)[1]
    assert "as given     a.tflite" in output and "as given     b.tflite" in output


def test_a_file_from_other_weights_is_called_that(model, clean, tmp_path):
    onnx.save(export(nn.Sequential(smoother(), smoother())), deep := tmp_path / "deep.onnx")
    written = hetgan_edge.convert(deep, "fp16", tmp_path, val=clean, sigma=25).files[0]
    with pytest.raises(InputError, match="was made from other weights than"):
        hetgan_edge.validate([model, written], clean, max_drop=0.1)


@pytest.mark.parametrize("share", [0, 0.001])
def test_a_fixed_size_file_is_still_a_reference_whatever_it_sees(clean, tmp_path, share):
    module = Net(lambda m, x: m.a(x) + share * x.mean((2, 3), True), a=smoother())
    for name in "a", "b":
        onnx.save(export(module, (1, 3, 64, 64), dynamic=()), tmp_path / f"{name}.onnx")
    common = {"sigma": 25, "max_drop": 0.1}
    written = hetgan_edge.convert(
        tmp_path / "a.onnx", "fp16", tmp_path, val=clean, tile=96, **common
    )
    report = hetgan_edge.validate([tmp_path / "a.onnx", written.files[0]], clean, **common)
    assert report.passed and "across tiles" in report.evaluations[0].parts[-1].condition
    twice = hetgan_edge.validate([tmp_path / "a.onnx", tmp_path / "b.onnx"], clean, **common)
    assert twice.rows[1].flat_colour_error == 0


def test_no_limit_is_no_check_and_the_report_stays_json(model, clean, tmp_path):
    hetgan_edge.convert(model, "fp16", tmp_path, val=clean, sigma=25, max_drop=float("inf"))
    assert json.loads((tmp_path / "report.json").read_text())["checks"] == []
