"""Every operator, through the reader, quantization, both writers and the tiler."""

import copy
import os
from functools import cache
from itertools import product

import numpy as np
import onnx
import pytest

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.quant.settings import SETTINGS
from tests.converters.bounds import as_simulated, levels, near_float, pytorch
from tests.random_models import BLOCKS, block_names, random_model
from tests.support import distance, execute, export, exporter_for, photo, with_noise

SEEDS = range(int(os.environ.get("HETGAN_EDGE_GRAPHS", len(BLOCKS) // 2)))
FORMATS = ("tflite", "onnx")


pytestmark = pytest.mark.usefixtures("little_calibration")


@cache
def prepared(seed):
    module, channels = random_model(seed)
    graph = read_onnx(export(module, (1, channels, 24, 36)), "random")
    return module, exporter_for(graph), with_noise(photo(36, 48, seed)[..., :channels])


def separable(seed):
    return bool({"separable", "thirds", "average"} & set(block_names(seed)))


def denoiser(seed, setting, suffix):
    return prepared(seed)[1](SETTINGS[setting]).candidate(suffix, threads=1).denoiser


@pytest.mark.parametrize("seed", SEEDS)
def test_float_files_equal_pytorch(seed):
    module, _, noisy = prepared(seed)
    image, expected = noisy.astype(np.float32) / 255, pytorch(module, noisy)
    for suffix in FORMATS:
        assert distance(denoiser(seed, "fp32", suffix)(image), expected) < 1e-5
        assert distance(denoiser(seed, "fp16", suffix)(image), expected) < 2e-3


@pytest.mark.parametrize("seed", SEEDS)
def test_int8_files_agree_and_stay_near_float(seed):
    module, exporter, noisy = prepared(seed)
    simulated = execute(exporter(SETTINGS["int8-ptq"]).graph, noisy.astype(np.float32) / 255) * 255
    for suffix in FORMATS:
        output = denoiser(seed, "int8-ptq", suffix)(noisy)
        assert as_simulated(output, simulated)
        assert near_float(output, levels(module, noisy))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_constant_network_or_a_wrong_border_would_miss_those_bounds(seed):
    module, _, noisy = prepared(seed)
    constant, replicating = copy.deepcopy(module), copy.deepcopy(module)
    constant.body.register_forward_hook(lambda _, __, y: y.mean((2, 3), True).expand_as(y))
    replicating.body[-1].padding_mode = "replicate"
    for faulty in (constant, replicating):
        assert not near_float(levels(faulty, noisy), levels(module, noisy))
        assert not as_simulated(levels(faulty, noisy), levels(module, noisy))


@pytest.mark.parametrize("seed", SEEDS)
def test_int8_files_stay_on_the_fast_path(seed):
    tflite, ort = (denoiser(seed, "int8-ptq", suffix) for suffix in FORMATS)
    assert set(tflite.engine.operators().fallbacks) <= {"PADV2"}
    assert ort.engine.operators().fallbacks == {}
    onnx.checker.check_model(ort.data, full_check=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_tiles_join_into_the_whole_image_result(seed):
    geometry = prepared(seed)[1].geometry
    tile = 2 * geometry.halo + 6 * geometry.stride
    channels = prepared(seed)[2].shape[2]
    image = np.random.default_rng(seed).integers(
        0, 256, (2 * tile + 1, tile + 4, channels), np.uint8
    )
    for suffix in FORMATS:
        model = denoiser(seed, "int8-ptq", suffix)
        assert len(model.plan(*image.shape[:2], tile)) >= 4
        np.testing.assert_array_equal(model(image, tile), model(image, 1000))


@pytest.mark.parametrize(
    ("seed", "setting"),
    [
        *product(SEEDS[::3], ["int8-per-tensor", "int8-weights", "int8-mixed"]),
        *((seed, "int8-dsc") for seed in SEEDS if separable(seed)),
    ],
)
def test_other_settings_run_as_simulated(seed, setting):
    _, exporter, noisy = prepared(seed)
    graph = exporter(SETTINGS[setting]).graph
    simulated = execute(graph, noisy.astype(np.float32) / 255).clip(0, 1) * 255
    for suffix in FORMATS:
        assert as_simulated(denoiser(seed, setting, suffix)(noisy), np.rint(simulated))
