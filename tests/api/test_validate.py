import json
import shutil

import numpy as np
import onnx
import pytest

import hetgan_edge
from hetgan_edge import InputError
from hetgan_edge.quant import fine_tuning, qat
from hetgan_edge.quant.settings import SETTINGS
from tests.foreign_files import box_blur
from tests.support import Net, export, photo, save_image, smoother, with_noise


def test_the_protocols_differ_in_clipping(model, tmp_path):
    save_image(tmp_path / "black.png", np.zeros((200, 200, 3), np.uint8))
    paper, device = (
        hetgan_edge.validate(model, tmp_path, sigma=25, protocol=p).evaluations[0]
        for p in ("paper", "device")
    )
    # Clipping at black removes half of the noise's power.
    assert (paper.noisy.psnr, device.noisy.psnr) == pytest.approx((20.17, 23.18), abs=0.06)


def test_the_paper_protocol_refuses_int8(clean):
    path = hetgan_edge.open_denoiser().name
    with pytest.raises(InputError, match="use --protocol device"):
        hetgan_edge.validate(path, clean, protocol="paper")


def test_pairs_are_scored_on_their_own_noise(model, tmp_path):
    clean = save_image(tmp_path / "clean/a.png", photo(30, 30))
    noisy = save_image(tmp_path / "noisy/a.bmp", with_noise(photo(30, 30), 40))
    report = hetgan_edge.validate(model, tmp_path)
    assert report.rows[0].scores == hetgan_edge.score(
        clean, hetgan_edge.denoise(noisy, tmp_path / "out.png", model=model)
    )
    assert report.notes == []


def test_all_settings_are_scored_in_both_formats(cli, model, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(qat, "STEPS", 3)
    monkeypatch.setattr(fine_tuning, "STEPS", 3)
    status, output, _ = cli(
        "validate", model, "--data", clean, "--settings", "all", "-o", tmp_path, "--json"
    )
    rows = json.loads(output)["rows"]
    assert status == 0
    assert [(row["setting"], row["runtime"]) for row in rows] == [
        (s, r) for s in SETTINGS if s != "int8-dsc" for r in ("litert", "onnxruntime")
    ]
    assert any("for int8-dsc to quantize" in note for note in json.loads(output)["notes"])
    assert all(
        abs(row["drop"]["psnr"]) < 0.1 and row["psnr_against_float"] > 45 for row in rows[1:]
    )
    assert "Most sensitive layers" in (tmp_path / "report.html").read_text()


def test_another_tools_int8_file_is_compared_with_the_float_model_beside_it(model, clean, tmp_path):
    theirs = box_blur(tmp_path / "theirs.tflite", np.uint8, 1 / 255)
    report = hetgan_edge.validate([theirs, model], clean, max_drop=0.01)
    assert [row.setting for row in report.rows] == ["fp32", "as given"]
    assert report.rows[1].drop.psnr == pytest.approx(report.rows[0].psnr - report.rows[1].psnr)
    assert not report.passed


def test_a_gate_with_nothing_to_compare_is_refused(model, clean):
    with pytest.raises(InputError, match="needs a float model and a file made from it"):
        hetgan_edge.validate(model, clean, max_drop=0.1)


@pytest.mark.parametrize("metric", ["psnr", "ssim", "vif", "fsim"])
def test_a_baseline_catches_a_worse_model_in_each_metric(model, clean, tmp_path, metric):
    hetgan_edge.validate(model, clean, output=tmp_path)
    baseline = tmp_path / "baseline.json"
    assert hetgan_edge.assert_quality(model, clean, baseline=baseline, **{metric: 0}).passed
    onnx.save(export(Net(lambda m, x: 0.3 * m.a(x), a=smoother())), tmp_path / model.name)
    with pytest.raises(AssertionError, match=f"{metric.upper()} against the baseline"):
        hetgan_edge.assert_quality(
            tmp_path / model.name, clean, baseline=baseline, **{metric: 0.001}
        )


def test_a_baseline_holds_for_renamed_images_but_not_other_noise(model, clean, tmp_path):
    hetgan_edge.validate(model, clean, output=tmp_path)
    baseline, moved = tmp_path / "baseline.json", shutil.copytree(clean, tmp_path / "moved")
    saved = baseline.read_bytes()
    (moved / "0.png").rename(moved / "z.png")
    assert hetgan_edge.validate(model, moved, baseline=baseline, output=tmp_path).passed
    assert baseline.read_bytes() == saved
    with pytest.raises(InputError, match="other images or noise"):
        hetgan_edge.validate(model, clean, sigma=12, baseline=baseline)


def two_of_one_name(model, folder):
    good, poor = (folder / name / model.name for name in ("good", "poor"))
    good.parent.mkdir(), poor.parent.mkdir()
    onnx.save(export(Net(lambda m, x: 0.8 * x + 0.2 * m.a(x), a=smoother())), poor)
    return shutil.copy(model, good), poor


def test_files_of_one_name_have_their_own_baseline_entries(model, clean, tmp_path):
    good, poor = two_of_one_name(model, tmp_path)
    report = hetgan_edge.validate([poor, good], clean, output=tmp_path)
    assert [row.file for row in report.rows] == ["poor/tiny.onnx", "good/tiny.onnx"]
    baseline = tmp_path / "baseline.json"
    hetgan_edge.assert_quality([good, poor], clean, baseline=baseline)
    shutil.copy(poor, good)
    for models in [poor, good], good:
        with pytest.raises(AssertionError, match="PSNR against the baseline"):
            hetgan_edge.assert_quality(models, clean, baseline=baseline)


def test_a_baseline_that_cannot_tell_two_files_apart_is_refused(model, clean, tmp_path):
    good, poor = two_of_one_name(model, tmp_path)
    hetgan_edge.validate(poor, clean, sigma=25, output=tmp_path)
    baseline = tmp_path / "baseline.json"
    with pytest.raises(InputError, match="could be those of"):
        hetgan_edge.validate([poor, good], clean, baseline=baseline)
    (entry,) = json.loads(baseline.read_text())["entries"]
    baseline.write_text(json.dumps({"format": 2, "entries": [entry, entry | {"psnr": 40}]}))
    with pytest.raises(InputError, match="two files named tiny"):
        hetgan_edge.validate(good, clean, baseline=baseline)


def test_sigma_is_refused_on_pairs(model, tmp_path):
    for half in "clean", "noisy":
        save_image(tmp_path / half / "a.png", photo(30, 30))
    with pytest.raises(InputError, match="leave --sigma out"):
        hetgan_edge.validate(model, tmp_path, sigma=10)
    with pytest.raises(InputError, match="leave --sigma out"):
        hetgan_edge.convert(model, "int8", tmp_path, calib=tmp_path, val=tmp_path, sigma=10)
