"""Each layer alone, in float and int8, on the written files, at another size than it was read."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.quant.settings import SETTINGS
from tests.converters.bounds import as_simulated, levels, near_float, pytorch, within
from tests.converters.single_layers import GLOBAL, LOCAL
from tests.random_models import BLOCKS, around
from tests.support import Net, distance, execute, export, exporter_for, photo, with_noise

LAYERS = LOCAL | GLOBAL
EVERYTHING = list((BLOCKS | LAYERS).values())
NOISY = with_noise(photo(38, 54))
IMAGE = NOISY.astype(np.float32) / 255


def partitions(denoiser, height, width):
    nodes = denoiser.engine._load(height, width)._get_ops_details()
    return [len(node["inputs"]) for node in nodes if node["op_name"] == "DELEGATE"]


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
        if suffix == "tflite":
            # With another tile too, as much runs in XNNPACK.
            assert partitions(denoiser, 38, 54) == partitions(denoiser, 64, 64)
        if name in LOCAL:
            tile = 2 * exporter.geometry.halo + 16
            assert len(denoiser.plan(*NOISY.shape[:2], tile)) >= 4
            np.testing.assert_array_equal(denoiser(NOISY, tile), output)
    onnx.checker.check_model(denoiser.data, full_check=True)


@pytest.mark.parametrize("first", range(0, len(EVERYTHING), 11))
def test_every_layer_on_16_bits(first, little_calibration):
    torch.manual_seed(0)
    branches = nn.ModuleList(make() for make in EVERYTHING[first : first + 11])
    module = around([Net(lambda m, x: sum(b(x) for b in m.all), all=branches)], ending=first % 4)
    files = exporter_for(read_onnx(export(module, (1, 3, 24, 36)), "m"), 60)(SETTINGS["int8-a16"])
    noisy = NOISY[:36, :48]
    simulated = execute(files.graph, IMAGE[:36, :48]) * 255
    assert within(simulated.clip(0, 255), levels(module, noisy), mean=0.15, line=0.3)
    for form, suffix in (
        (files, "tflite"),
        (replace(files, keep_transposed=True), "tflite"),
        (files, "onnx"),
    ):
        denoiser = form.candidate(suffix, 1).denoiser
        assert within(denoiser(IMAGE[:36, :48]) * 255, simulated, mean=0.03, line=0.05)
    onnx.checker.check_model(denoiser.data, full_check=True)
    kinds = {tensor.data_type for tensor in onnx.load_from_string(denoiser.data).graph.initializer}
    assert {onnx.TensorProto.UINT16, onnx.TensorProto.INT8} <= kinds
