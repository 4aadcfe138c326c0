"""Models that change a photo's look, take alpha, or take a map."""

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from torch import nn

import hetgan_edge
from hetgan_edge.data.folders import list_samples
from tests.support import Net, distance, export, photo, save_image, smoother, with_noise

PHOTO = photo(40, 48)
RGBA = np.dstack([PHOTO, photo(40, 48, 5)[..., 0]])


def saved(path, function, channels=3, **layers):
    onnx.save(export(Net(function, **layers), (1, channels, 24, 32)), path)
    return path


def source_output(path, image):
    return hetgan_edge.open_denoiser(path)(image)


@pytest.fixture(scope="module")
def brightener(tmp_path_factory):
    tint = nn.Conv2d(3, 3, 1, bias=False)
    tint.weight.data = torch.diag(torch.tensor([1.0, 0.9, 0.8]))[..., None, None]
    path = tmp_path_factory.mktemp("other") / "bright.onnx"
    return saved(path, lambda m, x: x + m.tint(x - x * x), tint=tint)


def test_it_is_held_to_its_float_model_and_no_drop_is_given(brightener, clean, tmp_path):
    assert not hetgan_edge.convert(brightener, "int8", tmp_path, val=clean).passed
    result = hetgan_edge.convert(brightener, "int8", tmp_path, val=clean, task="other")
    assert result.passed and result.card.task == "other"
    assert {check.rule for check in result.report.checks} == {"flat colours", "agreement"}
    assert result.card.quality["onnx"].psnr_drop is result.report.rows[1].drop is None
    assert hetgan_edge.assert_quality([brightener, result.files[0]], clean).rows[1].drop is None
    with pytest.raises(AssertionError, match="against float's output"):
        hetgan_edge.assert_quality([brightener, result.files[0]], clean, min_agreement=70)


@pytest.mark.parametrize(
    "halves", [("low", "high"), ("Hazy", "Clear"), ("scene/blur", "scene/sharp")], ids=str
)
def test_its_pair_folders_are_read_as_pairs(halves, tmp_path):
    given, wanted = (save_image(tmp_path / half / "1.png", PHOTO) for half in halves)
    (pair,) = list_samples(tmp_path)
    assert (pair.noisy, pair.clean) == (given, wanted)


def test_those_words_mean_nothing_alone_or_in_a_files_name(tmp_path):
    for index, name in enumerate(["low/a.png", "tide_low.png", "tide_high.png"]):
        save_image(tmp_path / name, photo(24, 24, index))
    assert [sample.noisy for sample in list_samples(tmp_path)] == [None] * 3


def test_a_gain_on_the_users_pairs_needs_no_flag(brightener, tmp_path):
    for index in range(4):
        save_image(tmp_path / f"data/high/{index}.png", high := photo(48, 48, index))
        save_image(tmp_path / f"data/low/{index}.png", high // 2)
    result = hetgan_edge.convert(brightener, "int8", tmp_path, calib=tmp_path / "data")
    assert result.passed and result.card.task == "other" and "gains" in result.report.verdict[0]
    assert list(result.report.rows[0].images) == ["3.png"]


def test_denoise_neither_stretches_its_input_nor_keeps_a_grey_photo_grey(brightener, tmp_path):
    written = hetgan_edge.convert(brightener, output=tmp_path).files[0]
    dark = PHOTO * 0.1
    grey = np.repeat(PHOTO[..., :1], 3, 2)
    for model in brightener, written:
        deep = hetgan_edge.denoise(np.rint(dark * 257).astype(np.uint16), model=model)
        assert distance(deep / 257, source_output(brightener, np.float32(dark / 255)) * 255) < 0.1
        assert (
            distance(hetgan_edge.denoise(grey, model=model), source_output(brightener, grey)) <= 1
        )


def test_an_rgba_model_takes_and_gives_alpha_as_pixels(clean, tmp_path):
    source = saved(tmp_path / "m.onnx", lambda m, x: 1 - m.a(x), 4, a=smoother(4))
    result = hetgan_edge.convert(source, "int8", tmp_path, val=clean, task="other")
    assert result.passed and result.card.onnx_type == "uint8"
    written = hetgan_edge.denoise(save_image(tmp_path / "a.png", RGBA), model=result.files[0])
    assert distance(Image.open(written), source_output(source, RGBA)) <= 3


def masked(m, x):
    return x[:, :3] + (m.a(x[:, :3]) - x[:, :3]) * x[:, 3:]


def test_a_mask_is_not_taken_for_a_noise_level(clean, tmp_path):
    source = saved(tmp_path / "m.onnx", masked, 4, a=smoother())
    result = hetgan_edge.convert(source, output=tmp_path, val=clean)
    assert result.card.task == "other" and len(result.card.signature.inputs) == 1
    assert distance(source_output(result.files[0], RGBA), source_output(source, RGBA)) <= 1


@pytest.mark.parametrize("task", [None, "denoise"])
def test_a_plane_that_varies_in_the_users_arrays_stays_a_map(task, tmp_path):
    def told(m, x):
        return masked(m, torch.cat([x[:, :3], (6 * x[:, 3:]).clamp(0, 1)], 1))

    source = saved(tmp_path / "m.onnx", told, 4, a=smoother())
    noisy = np.dstack([with_noise(PHOTO, 30), RGBA[..., 3] // 4])
    np.savez(data := tmp_path / "a.npz", x=noisy, clean=PHOTO)
    result = hetgan_edge.convert(source, output=tmp_path, val=data, task=task)
    assert not any(each.uniform for each in result.card.signature.inputs)
    for path in result.files[:2]:
        assert distance(source_output(path, noisy), source_output(source, noisy)) <= 1


def test_an_upscaler_takes_pairs_of_two_sizes(tmp_path):
    source = saved(tmp_path / "m.onnx", lambda _, x: nn.functional.interpolate(x, scale_factor=2.0))
    for index in range(2):
        save_image(tmp_path / f"data/lr/{index}.png", small := photo(24, 24, index))
        save_image(tmp_path / f"data/hr/{index}.png", small.repeat(2, 0).repeat(2, 1))
    report = hetgan_edge.convert(source, output=tmp_path, val=tmp_path / "data").report
    assert report.rows[0].psnr == 100
    with pytest.raises(hetgan_edge.InputError, match="is 24x24, but"):
        list_samples(tmp_path / "data")
