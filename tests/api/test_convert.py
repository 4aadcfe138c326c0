import json
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

import hetgan_edge
from hetgan_edge.models.catalogue import bundled_int8
from hetgan_edge.quant import fine_tuning, qat
from tests.support import distance, export, photo, save_image, with_noise

NAMES = ["tiny.int8.tflite", "tiny.int8.onnx", "tiny.int8.json", "report.html", "report.json"]
NAMES += ["tiny.int8.report.html", "tiny.int8.report.json"]


@pytest.fixture(scope="module")
def converted(model, clean, tmp_path_factory):
    return hetgan_edge.convert(
        model, "int8", tmp_path_factory.mktemp("out"), val=clean, sigma=30, tile=64
    )


@pytest.fixture
def short_qat(monkeypatch):
    monkeypatch.setattr(qat, "STEPS", 3)
    monkeypatch.setattr(fine_tuning, "STEPS", 3)


def test_int8_writes_both_files_a_card_and_a_report(converted):
    assert [path.name for path in converted.files] == NAMES
    assert sorted(path.name for path in converted.files[0].parent.iterdir()) == sorted(NAMES)
    card = json.loads(converted.files[2].read_text())
    assert (card["format"], card["tile"], card["halo"], card["noise"]["sigma"]) == (1, 64, 1, 30)
    for path in converted.files[:2]:
        assert hetgan_edge.open_denoiser(path).engine.card.model_dump(mode="json") == card


def test_the_files_follow_the_contract_with_no_code_of_ours(converted):
    noisy = with_noise(photo(64, 64))
    interpreter = Interpreter(str(converted.files[0]))
    for end in (*interpreter.get_input_details(), *interpreter.get_output_details()):
        assert (end["dtype"], list(end["shape"])) == (np.int8, [1, 64, 64, 3])
        assert end["quantization"] == pytest.approx((1 / 255, -128))
    signed = interpreter.get_signature_runner()(noisy=(noisy ^ 0x80).view(np.int8)[None])[
        "denoised"
    ]
    (unsigned,) = onnxruntime.InferenceSession(converted.files[1]).run(None, {"noisy": noisy[None]})
    np.testing.assert_array_equal(
        signed[0].view(np.uint8) ^ 0x80, hetgan_edge.denoise(noisy, model=converted.files[0])
    )
    assert distance(unsigned, signed.view(np.uint8) ^ 0x80) <= 1


def test_transposed_convolutions_become_depth_to_space_unless_kept(cli, clean, tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(3, 8, 8, 8),
        nn.ConvTranspose2d(8, 8, 2, 2),
        nn.ReLU(),
        nn.ConvTranspose2d(8, 8, 4, 2, 1),  # Its phases would be 2.25 times the work.
        nn.ConvTranspose2d(8, 3, 4, 2, 1),
    )
    (source := tmp_path / "up.onnx").write_bytes(export(network).SerializeToString())
    outputs = []
    for flags, transposed in (((), 1), (("--keep-transposed",), 3)):
        common = "--setting", "int8-minmax", "--allow-worse", "--val", clean, "-o", tmp_path
        assert cli("convert", source, *common, *flags)[0] == 0
        denoiser = hetgan_edge.open_denoiser(tmp_path / "up.int8-minmax.tflite")
        counts = denoiser.engine.operators().counts
        assert counts["TRANSPOSE_CONV"] == transposed == 3 - counts.get("DEPTH_TO_SPACE", 0)
        outputs.append(denoiser(photo(40, 56)))
    assert outputs[0].std() > 1
    np.testing.assert_array_equal(*outputs)


def test_the_cards_quality_is_that_of_the_written_files(converted, model, clean):
    report = hetgan_edge.validate([*converted.files[:2], model], clean, sigma=30)
    assert [row.setting for row in report.rows] == ["fp32", "int8-ptq", "int8-ptq"]
    for row, quality in zip(report.rows[1:], converted.card.quality.values(), strict=True):
        assert (row.psnr, row.drop.psnr) == pytest.approx(
            (quality.psnr, quality.psnr_drop), abs=1e-3
        )
    assert [row.size_bytes for row in converted.report.rows[1:]] == [
        p.stat().st_size for p in converted.files[:2]
    ]


def test_the_same_inputs_give_the_same_bytes(converted, model, clean, tmp_path):
    again = hetgan_edge.convert(model, "int8", tmp_path, val=clean, sigma=30, tile=64)
    assert [path.read_bytes() for path in again.files[:3]] == [
        path.read_bytes() for path in converted.files[:3]
    ]


def test_with_no_data_it_says_what_it_used(cli, checkpoint, tmp_path):
    status, output, errors = cli("convert", checkpoint, "--int8", "--allow-worse", "-o", tmp_path)
    assert status == 0
    assert all(words in output for words in ("dead-leaves", "scikit-image", "int8-ptq met"))
    assert "Lost against float" not in output and "report.json" not in output
    assert output.splitlines()[-1].startswith("Next, time it: hetgan-edge bench ")
    assert "Rounding weights" in errors


def test_verbose_adds_the_other_tables_and_every_file(cli, model, clean, tmp_path):
    _, output, _ = cli("convert", model, "--fp16", "--val", clean, "--verbose", "-o", tmp_path)
    assert "Lost against float" in output and f"Wrote {tmp_path / 'report.json'}" in output


@pytest.mark.parametrize(
    ("flags", "precision"),
    [((), "fp32"), (("--fp16",), "fp16"), (("--setting", "int8-weights"), "int8-weights")],
)
def test_files_with_float_activations_take_float_pixels(
    cli, model, clean, tmp_path, flags, precision
):
    status, output, _ = cli(
        "convert", model, *flags, "--val", clean, "--calib", clean, "-o", tmp_path, "--json"
    )
    card = json.loads(output)["card"]
    assert (status, card["precision"], card["tflite_type"]) == (0, precision, "float32")
    engine = hetgan_edge.open_denoiser(tmp_path / f"tiny.{precision}.tflite").engine
    assert (engine.input.dtype, engine.operators().partitions, engine.operators().fallbacks) == (
        "float32",
        1,
        {},
    )


@pytest.mark.parametrize(("flags", "last"), [((), "int8-qat"), (("--allow-mixed",), "int8-mixed")])
def test_a_missed_budget_leaves_the_report_and_no_model(
    cli, model, clean, tmp_path, short_qat, flags, last
):
    status, _, errors = cli(
        "convert", model, "--int8", "--max-drop", "-1", *flags, "--val", clean, "-o", tmp_path
    )
    assert (status, sorted(path.name for path in tmp_path.iterdir())) == (1, NAMES[3:])
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["passed"], report["rows"][1]["setting"], report["rows"][-1]["setting"]) == (
        False,
        "int8-ptq",
        last,
    )
    assert "the limit is -1" in errors


def test_names_in_the_report_stay_text(model, tmp_path):
    save_image(tmp_path / "val" / "<img src=x onerror=alert(1)>$a_$.png", photo(24, 24))
    source = shutil.copy(model, tmp_path / "<script>$x^$.onnx")
    page = (
        hetgan_edge.convert(source, "int8-minmax", tmp_path, val=tmp_path / "val")
        .files[3]
        .read_text()
    )
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page and "<script" not in page


def test_the_source_file_is_never_replaced(model, clean, tmp_path):
    exported = hetgan_edge.convert(model, "fp32", tmp_path, val=clean).files[1]
    with pytest.raises(hetgan_edge.InputError, match="is an input"):
        hetgan_edge.convert(exported, "fp32", tmp_path, val=clean)


def test_android_assets_get_the_model_and_its_card(model, clean, tmp_path):
    main = tmp_path / "project/app/src/main"
    main.mkdir(parents=True)
    (main / "AndroidManifest.xml").touch()
    hetgan_edge.convert(model, "int8", tmp_path / "out", val=clean, android=tmp_path / "project")
    for name in NAMES[:3]:
        assert (main / "assets" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


def test_a_failed_gate_names_the_earlier_files_and_keeps_them(cli, model, clean, tmp_path):
    common = "convert", model, "--setting", "int8-minmax", "--val", clean, "-o", tmp_path
    assert cli(*common)[0] == 0
    earlier = {path: path.read_bytes() for path in tmp_path.glob("tiny.int8-minmax.*")}
    earlier = {path: data for path, data in earlier.items() if ".report." not in path.name}
    status, _, errors = cli(*common, "--max-drop", "-1")
    assert status == 1 and "an earlier run left" in errors and len(earlier) == 3
    assert all(str(path) in errors and path.read_bytes() == earlier[path] for path in earlier)
    assert "an earlier run left" in (tmp_path / "report.html").read_text()


def test_a_namesake_does_not_replace_a_bundled_models_files(model, clean, tmp_path):
    shutil.copy(bundled_int8("edge-photo").with_suffix(".json"), tmp_path)
    source = shutil.copy(model, tmp_path / "edge-photo.onnx")
    with pytest.raises(hetgan_edge.InputError, match="pass --name"):
        hetgan_edge.convert(source, "int8", tmp_path, val=clean)
    result = hetgan_edge.convert(source, "int8", tmp_path, val=clean, name="mine")
    assert (result.files[0].name, result.card.name) == ("mine.int8.tflite", "mine")
    with pytest.raises(hetgan_edge.InputError, match="--name"):
        hetgan_edge.convert(source, "int8", tmp_path, val=clean, name="../mine")


def test_int8_dsc_needs_a_separable_layer(model, clean, tmp_path):
    with pytest.raises(hetgan_edge.InputError, match="no depthwise-separable layer"):
        hetgan_edge.convert(model, "int8-dsc", tmp_path, val=clean)
    assert not list(tmp_path.iterdir())
