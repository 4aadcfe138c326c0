"""What a model is for is declared or clearly found, and never guessed."""

import json

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import hetgan_edge
from hetgan_edge import InputError
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.tasks.readings import IMAGENET
from tests.support import Net, blind_to_brightness, distance, export, photo, with_noise

NOISY = with_noise(photo(40, 48))


def saved(path, module, channels=3):
    onnx.save(export(module, (1, channels, 24, 32)), path)
    return path


def mapping(matrix, shift):
    layer = nn.Conv2d(3, 3, 1)
    layer.weight.data = torch.tensor(matrix.copy(), dtype=torch.float32)[..., None, None]
    layer.bias.data = torch.tensor(shift.copy(), dtype=torch.float32)
    return layer


def working_in(given, wanted):
    """edge-tiny-25 between two maps from RGB, which are each a matrix and a shift."""
    back = np.linalg.inv(given[0])
    inner = hetgan_edge.load_network("edge-tiny-25")
    return nn.Sequential(mapping(back, -back @ given[1]), inner, mapping(*wanted))


def plain_result():
    return hetgan_edge.denoise(NOISY, model=hetgan_edge.load_network("edge-tiny-25"))


EYE, ZERO = np.eye(3), np.zeros(3)
MEAN, STD = (np.array(IMAGENET[key]) for key in ("mean", "std"))
NORMALISED = np.diag(1 / STD), -MEAN / STD
YCBCR = (
    np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]]),
    np.array([0, 0.5, 0.5]),
)
CAFFE = 255 * EYE[::-1], -np.array([104.0, 117, 123])


@pytest.mark.parametrize(
    ("given", "wanted", "found"),
    [
        (NORMALISED, NORMALISED, Preprocessing(**IMAGENET)),
        (NORMALISED, (EYE, ZERO), Preprocessing(**IMAGENET, output_range="0:1")),
        ((EYE, ZERO), (2 * EYE, ZERO - 1), Preprocessing(output_range="-1:1")),
        (YCBCR, YCBCR, Preprocessing(ycbcr=True)),
    ],
    ids=["imagenet", "imagenet in", "tanh out", "ycbcr"],
)
def test_usual_preprocessing_is_found_and_folded_in(given, wanted, found, clean, tmp_path):
    source = saved(tmp_path / "m.onnx", working_in(given, wanted))
    result = hetgan_edge.convert(source, output=tmp_path, val=clean, sigma=25)
    assert result.card.source_convention == found
    for path in result.files[:2]:
        assert distance(hetgan_edge.denoise(NOISY, model=path), plain_result()) <= 1


@pytest.mark.parametrize(
    ("given", "wanted", "flags"),
    [
        (CAFFE, CAFFE, ["--range=0:255", "--mean=123,117,104", "--bgr"]),
        ((219 * EYE, ZERO + 16), (4 * EYE, ZERO - 2), ["--range=16:235", "--output-range=-2:2"]),
        ((4 * EYE, ZERO - 1), (4 * EYE, ZERO - 1), ["--mean=0.25", "--std=0.25"]),
    ],
)
def test_any_other_is_declared(given, wanted, flags, cli, clean, tmp_path):
    source = saved(tmp_path / "m.onnx", working_in(given, wanted))
    assert cli("convert", source, *flags, "--sigma", 25, "--val", clean, "-o", tmp_path)[0] == 0
    assert distance(hetgan_edge.denoise(NOISY, model=tmp_path / "m.fp32.onnx"), plain_result()) <= 1


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"value_range": "1:0"}, "--range.*LOW:HIGH"),
        ({"output_range": "0:nan"}, "--output-range.*LOW:HIGH"),
        ({"mean": (1, 2)}, "--mean.*R,G,B"),
        ({"std": "1,0,1"}, "--std.*above 0"),
        ({"task": "sharpen"}, "not a task"),
        ({"task": "upscale"}, "its --task is denoise or other"),
        ({"calib": 7}, "calib must be a string or a path"),
        ({"min_agreement": "high"}, "--min-agreement"),
    ],
)
def test_what_cannot_be_meant_is_refused(option, cause, model, tmp_path):
    with pytest.raises(InputError, match=cause):
        hetgan_edge.convert(model, output=tmp_path, **option)


@pytest.mark.parametrize(("name", "sigma"), [("dense-v2-50", 50), ("edge-tiny-25", 25)])
def test_the_noise_is_measured_and_the_function_kept(name, sigma, clean, tmp_path):
    channels = 1 if "dense" in name else 3
    source = saved(tmp_path / "m.onnx", hetgan_edge.load_network(name), channels)
    card = hetgan_edge.convert(source, output=tmp_path, val=clean).card
    assert (card.task, card.noise.sigma, card.source_convention) == ("denoise", sigma, None)


def test_a_blind_model_gets_its_range(clean, tmp_path):
    source = saved(tmp_path / "m.onnx", hetgan_edge.load_network("edge-photo-tiny"))
    low, high = hetgan_edge.convert(source, output=tmp_path, val=clean).card.noise.sigma
    assert low <= 15 and high >= 35


def test_two_readings_that_fit_stop_a_gate_and_leave_a_float_export_unchanged(clean, tmp_path):
    source = saved(tmp_path / "m.onnx", blind_to_brightness())
    with pytest.raises(InputError, match=r"--sigma, or with --range=0:1 or --range=-1:1"):
        hetgan_edge.convert(source, "int8", tmp_path, val=clean)
    result = hetgan_edge.convert(source, output=tmp_path, val=clean)
    assert (result.card.source_convention, result.card.noise) == (None, None)
    assert any("--range=-1:1" in note for note in result.report.notes)
    decided = hetgan_edge.convert(source, output=tmp_path, val=clean, value_range="0:1").card
    assert decided.recognised and decided.noise.sigma == 25


def test_a_model_that_nothing_fits_is_other_and_fails_before_any_quantizing(clean, tmp_path):
    source = saved(tmp_path / "m.onnx", Net(lambda _, x: 0.4 * x + 0.5))
    card = json.loads(hetgan_edge.convert(source, output=tmp_path, val=clean).files[2].read_text())
    assert (card["task"], card["recognised"], card["source_convention"]) == ("other", False, None)
    for again in source, tmp_path / "m.fp32.onnx":
        done = set()
        report = hetgan_edge.convert(
            again, "int8", tmp_path, val=clean, progress=lambda activity, _, d=done: d.add(activity)
        ).report
        assert not report.passed and done == {"Reading the model", "Validating"}
        assert any("--task other" in note for note in report.notes)
