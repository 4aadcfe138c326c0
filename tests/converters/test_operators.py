"""Each layer alone, in float and int8, on the written files, at another size than it was read."""

import numpy as np
import onnx
import pytest
import torch

from hetgan_edge.converters.onnx_reader import read_onnx
from hetgan_edge.quant.settings import SETTINGS
from tests.converters.bounds import as_simulated, levels, near_float, pytorch
from tests.converters.single_layers import GLOBAL, LOCAL
from tests.random_models import around
from tests.support import distance, execute, export, exporter_for, photo, with_noise

LAYERS = LOCAL | GLOBAL
NOISY = with_noise(photo(38, 54))
IMAGE = NOISY.astype(np.float32) / 255


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_alone(name, little_calibration):
    torch.manual_seed(0)
    module = around([LAYERS[name]()])
    exporter = exporter_for(read_onnx(export(module), name), tile=64)
    assert exporter.geometry.global_reach == (name in GLOBAL)
    exact, quantized = exporter(SETTINGS["fp32"]), exporter(SETTINGS["int8-ptq"])
    assert quantized.graph.integer
    simulated = execute(quantized.graph, IMAGE) * 255
    for suffix in ("tflite", "onnx"):
        assert distance(exact.candidate(suffix, 1).denoiser(IMAGE), pytorch(module, NOISY)) < 1e-5
        denoiser = quantized.candidate(suffix, 1).denoiser
        output = denoiser(NOISY)
        assert as_simulated(output, simulated)
        assert near_float(output, levels(module, NOISY))
        # XNNPACK has no int8 GELU.
        slow = {"GELU"} if suffix == "tflite" and name.startswith("gelu") else set()
        assert set(denoiser.engine.operators().fallbacks) == slow
        if name in LOCAL:
            tile = 2 * exporter.geometry.halo + 16
            assert len(denoiser.plan(*NOISY.shape[:2], tile)) >= 4
            np.testing.assert_array_equal(denoiser(NOISY, tile), output)
    onnx.checker.check_model(denoiser.data, full_check=True)
