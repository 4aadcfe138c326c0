"""Core ML packages, loaded back through coremltools' checks and run by the interpreter."""

import json

import pytest
import torch

from hetgan_edge import InputError, convert
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.export.fitting import for_target
from hetgan_edge.progress import silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.targets.catalogue import CORE_ML
from tests import attention
from tests.converters.bounds import levels, pytorch
from tests.converters.single_layers import GLOBAL, LOCAL
from tests.random_models import BLOCKS, around
from tests.support import distance, execute, export, exporter_for, photo, smoother, with_noise

pytestmark = [
    pytest.mark.skipif(bool(CORE_ML.extra.absence), reason="coremltools is not installed"),
    pytest.mark.usefixtures("little_calibration"),
]

NOISY = with_noise(photo(48, 48))
IMAGE = NOISY.astype("f4") / 255
EVERYTHING = list((BLOCKS | LOCAL | GLOBAL).values())
MODULES = {
    f"layers from {first}": lambda first=first: around([make() for make in EVERYTHING[first:][:8]])
    for first in range(0, len(EVERYTHING), 8)
} | {
    "windows": lambda: attention.window_attention(8),
    "channels": lambda: attention.channel_attention(8),
}


def package(exported):
    return exported.with_card(target="coreml").candidate("mlpackage").denoiser


@pytest.mark.parametrize("name", MODULES)
def test_every_layer_gives_pytorchs_floats_and_the_simulators_error(name):
    torch.manual_seed(0)
    module = MODULES[name]().eval()
    exporter = exporter_for(read_onnx(export(module, (1, 3, 48, 48), ()), name), 48, halo=0)
    assert distance(package(exporter(SETTINGS["fp32"]))(IMAGE), pytorch(module, NOISY)) < 1e-4
    quantized = exporter(SETTINGS["int8-minmax"])
    # Float16 rounds some values the other way, so it is the error that must not grow.
    outputs = package(quantized)(NOISY), execute(quantized.graph, IMAGE) * 255
    own, simulated = (abs(each - levels(module, NOISY)).mean() for each in outputs)
    assert own < 1.05 * simulated and abs(outputs[0] - outputs[1]).mean() < simulated


def test_the_package_is_scored_written_whole_and_the_same_each_time(model, clean, tmp_path):
    results = [
        convert(model, "int8", tmp_path / name, sigma=25, val=clean, target="coreml", name="m")
        for name in "ab"
    ]
    quality, (first, second) = results[0].card.quality, (each.files[2] for each in results)
    assert results[0].passed and abs(quality["mlpackage"].psnr - quality["tflite"].psnr) < 0.02
    assert "was scored with" in " ".join(results[0].report.notes)
    manifest = json.loads((first / "Manifest.json").read_text())
    root = manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"]
    assert b'"halo":' in (first / "Data" / root).read_bytes()
    files = [path.relative_to(first) for path in first.rglob("*") if path.is_file()]
    assert len(files) == 3 and all(
        (first / x).read_bytes() == (second / x).read_bytes() for x in files
    )
    later = convert(model, "int8", tmp_path / "a", sigma=25, val=clean, name="m")
    assert f"{first} is from an earlier run." in later.report.notes


def test_int8_is_on_integers_and_float16_has_none():
    exporter = exporter_for(read_onnx(export(smoother()), "m"), 48)
    counts = [
        package(for_target(exporter(SETTINGS[name]), CORE_ML, True, silent))
        .engine.operators()
        .counts
        for name in ("int8-minmax", "fp16")
    ]
    assert counts[0]["constexpr_affine_dequantize"] == counts[0]["conv"] < counts[0]["quantize"]
    assert counts[1]["conv"] == counts[0]["conv"] and "quantize" not in counts[1]


def test_sixteen_bit_integers_are_refused(model, tmp_path):
    with pytest.raises(InputError, match="no 16-bit integers"):
        convert(model, "int8-a16", tmp_path, target="coreml")
