"""Models whose output is larger than their input, through every command."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import hetgan_edge
from hetgan_edge.data.folders import list_samples
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.signature import Signature
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tasks.upscale import Upscale
from tests.support import Net, distance, export, photo, save_image

SMALL = photo(37, 50)


def upscaler(path, scale=2, channels=3, white=1.0, mode="bicubic"):
    """Its ReLU ruins pixels of another range than 0 to `white`."""

    def forward(_, x):
        return (
            F.interpolate((x - 0.02 * white).relu(), scale_factor=scale, mode=mode) + 0.02 * white
        )

    onnx.save(export(Net(forward), (1, channels, 24, 32)), path)
    return path


@pytest.fixture(scope="module")
def converted(tmp_path_factory, clean):
    folder = tmp_path_factory.mktemp("upscaler")
    source = upscaler(folder / "up.onnx", 3)
    results = [hetgan_edge.convert(source, p, folder, val=clean) for p in ("fp32", "int8")]
    return source, *results


def test_float_files_equal_the_source_and_tiles_join_exactly(converted):
    source, floats, integers = converted
    expected = hetgan_edge.open_denoiser(source)(SMALL)
    assert expected.shape == (111, 150, 3)
    for path in floats.files[:2]:
        assert distance(hetgan_edge.open_denoiser(path)(SMALL, tile=16), expected) <= 1
    for path in integers.files[:2]:
        denoiser = hetgan_edge.open_denoiser(path)
        assert np.array_equal(denoiser(SMALL, tile=16), denoiser(SMALL))
        assert distance(denoiser(SMALL), expected) <= 3


def test_the_baseline_is_bicubic_enlargement_of_shrunk_photos(converted):
    evaluation, scores = converted[2].report.evaluations[0], []
    for index in range(3):
        large = Image.fromarray(photo(48, 56, seed=index)[:, :54])
        again = large.resize((18, 16), Image.BICUBIC).resize(large.size, Image.BICUBIC)
        scores.append(hetgan_edge.score(large, again).psnr)
    assert evaluation.noisy.psnr == pytest.approx(np.mean(scores), abs=0.03)
    assert converted[2].passed and evaluation.condition == "shrunk 3 times, no noise"


def test_calibration_covers_more_than_the_users_few_photos(tmp_path):
    save_image(tmp_path / "grey.png", np.full((32, 32, 3), 100, np.uint8))
    signature = Signature.of(3, 3, 2)
    calibration = Calibration(list_samples(tmp_path), Upscale(signature), broad=True)
    given, wanted = calibration.patches(8, 16, seed=0)
    assert (given.shape, wanted.shape) == ((8, 16, 16, 3), (8, 32, 32, 3))
    own = [index for index, patch in enumerate(given) if np.allclose(patch * 255, 100)]
    flat = [index for index, patch in enumerate(given) if not np.ptp(patch, (0, 1)).any()]
    assert (own, flat) == ([0, 4], [0, 1, 4, 5, 6])
    many = replace(calibration, samples=list(calibration.samples) * 32).patches(8, 16, seed=0)[0]
    assert sum(np.allclose(patch * 255, 100) for patch in many) == 6


def test_only_a_card_of_another_kind_has_a_signature(converted, model, clean, tmp_path):
    assert json.loads(converted[2].files[2].read_text())["signature"]["scale"] == 3
    plain = hetgan_edge.convert(model, output=tmp_path, val=clean)
    assert "signature" not in json.loads(plain.files[2].read_text())


def test_the_gate_allows_a_little_under_bicubic_but_not_a_ruin(clean, tmp_path):
    soft = upscaler(tmp_path / "soft.onnx", 3, mode="bilinear")
    result = hetgan_edge.convert(soft, "int8-minmax", tmp_path, val=clean)
    evaluation = result.report.evaluations[0]
    assert result.passed and evaluation.rows[0].psnr < evaluation.noisy.psnr
    ruin = Net(lambda _, x: F.interpolate(0.5 * x + 0.4, scale_factor=2.0))
    onnx.save(export(ruin), tmp_path / "ruin.onnx")
    report = hetgan_edge.convert(tmp_path / "ruin.onnx", "int8-minmax", tmp_path, val=clean).report
    assert "far below plain enlargement" in report.failures[0]


def test_a_range_of_0_to_255_is_found_by_convert_and_by_denoise(clean, tmp_path):
    source = upscaler(tmp_path / "levels.onnx", white=255.0)
    result = hetgan_edge.convert(source, output=tmp_path, val=clean)
    assert result.card.source_convention == Preprocessing(range="0:255")
    expected = hetgan_edge.open_denoiser(upscaler(tmp_path / "plain.onnx"))(SMALL)
    for model in source, result.files[0]:
        assert distance(hetgan_edge.denoise(SMALL, model=model), expected) <= 1


def test_denoise_enlarges_alpha_grey_and_deep_photos(converted, tmp_path):
    model = hetgan_edge.open_denoiser(converted[2].files[0])
    rgba = save_image(tmp_path / "a.png", np.dstack([SMALL, SMALL[..., 0]]))
    written = np.asarray(Image.open(hetgan_edge.denoise(rgba, model=model)))
    assert np.array_equal(written[..., :3], model(SMALL))
    assert np.array_equal(written[..., 3:], bicubic(SMALL[..., :1], 111, 150))
    grey = hetgan_edge.denoise(SMALL[..., 1] * np.uint16(257), model=model)
    exact = hetgan_edge.open_denoiser(converted[0])(SMALL)
    assert grey.dtype == np.uint16 and distance(grey / 257, exact[..., 1]) <= 3


def test_a_grey_module_enlarges_each_channel():
    module = Net(lambda m, x: F.interpolate(m.a(x), scale_factor=2.0), a=torch.nn.Conv2d(1, 1, 1))
    module.a.weight.data[:], module.a.bias.data[:] = 1, 0
    assert np.array_equal(hetgan_edge.denoise(SMALL, model=module), SMALL.repeat(2, 0).repeat(2, 1))


def test_validate_inspect_and_bench_take_the_files_and_their_source(converted, clean):
    source, _, integers = converted
    report = hetgan_edge.assert_quality([source, integers.files[0]], clean)
    assert report.rows[1].psnr == pytest.approx(integers.report.rows[1].psnr)
    assert hetgan_edge.inspect(source).obstacle and hetgan_edge.inspect(integers.files[1]).halo == 2
    rows = hetgan_edge.benchmark(integers.files[0], threads=1, runs=1)
    assert [row.setting for row in rows] == ["fp32", "int8-ptq"] and rows[1].speedup


def test_what_does_not_apply_to_an_upscaler_is_refused(cli, converted, tmp_path):
    source, image = converted[0], save_image(tmp_path / "pairs" / "clean" / "a.png", SMALL)
    save_image(tmp_path / "pairs" / "noisy" / "a.png", SMALL)
    convert = "convert", source, "-o", tmp_path / "out"
    for arguments, cause in (
        ((*convert, "--predicts", "noise"), "--predicts does not apply"),
        ((*convert, "--val", tmp_path / "pairs"), "give it clean photos"),
        (("denoise", image, "--model", source, "--strength", 0.5), "no strength"),
    ):
        status, _, errors = cli(*arguments)
        assert status == 2 and cause in errors
    assert not (tmp_path / "out").exists()
