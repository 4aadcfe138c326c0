"""The int8 files on other CPUs, a GPU back end and older runtimes, against this machine."""

import json
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import onnx
import pytest

import hetgan_edge
from device_tests.support import probe
from hetgan_edge.graph import ir, saturation
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.backends import VERSIONS_IN_2_14
from hetgan_edge.validation.metrics.psnr import psnr
from tests.support import distance, exporter_for, graph_of, photo, with_noise

ON_GPU = """
import sys, numpy as np
from pathlib import Path
from hetgan_edge.runtime.litert.gpu import compile_for_gpu
def run_on_gpu(model, tile):
    (noisy,), (denoised,) = model.create_input_buffers(0), model.create_output_buffers(0)
    noisy.write(tile[None])
    model.run_by_index(0, [noisy], [denoised])
    output = denoised.read(tile.size, tile.dtype.type).reshape(tile.shape)
    return output
model = compile_for_gpu(Path(sys.argv[1]).read_bytes())
assert model.is_fully_accelerated()
np.save(sys.argv[2], [run_on_gpu(model, tile) for tile in np.load(sys.argv[2])])
"""
IN_TENSORFLOW = """
import sys, numpy as np, tensorflow as tf
run = tf.lite.Interpreter(sys.argv[1]).get_signature_runner()
np.save(sys.argv[2], [run(noisy=tile[None])["denoised"][0] for tile in np.load(sys.argv[2])])
"""
REGISTERED = """
import json, sys
from tflite_runtime.interpreter import Interpreter
def known(data):
    try:
        Interpreter(model_content=bytes.fromhex(data))
    except ValueError as error:
        return "Didn't find op" not in str(error)
    return True
print(json.dumps({op: list(map(known, files)) for op, files in json.load(sys.stdin).items()}))
"""


def through(python, script, files, tmp_path, environment=None):
    """Clean tiles, and what the script and this machine make of them with noise."""
    card = json.loads(files["json"].read_text())
    side, channels = card["tile"], card["channels"]
    clean = np.stack([photo(side, side, seed)[..., :channels] for seed in range(4)])
    noisy = with_noise(clean)
    np.save(tmp_path / "tiles.npy", (noisy ^ 0x80).view(np.int8))
    subprocess.run(
        [python, "-c", script, files["tflite"], tmp_path / "tiles.npy"], env=environment, check=True
    )
    denoiser = hetgan_edge.open_denoiser(files["tflite"], threads=1)
    return (
        clean * 1.0,
        np.load(tmp_path / "tiles.npy").view(np.uint8) ^ 0x80,
        np.stack([denoiser(tile) for tile in noisy]),
    )


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a76", "neoverse-n2"])
def test_arm_kernels_give_what_x86_gives(tools, files, suffix, cpu):
    root = tools / "arm64"
    emulated = [
        tools / "host/usr/bin/qemu-aarch64",
        "-cpu",
        cpu,
        "-L",
        root,
        root / "usr/bin/python3.11",
    ]
    environment = {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": str(tools / "arm64-wheels")}
    result, output = probe(emulated, files[suffix], environment)
    assert "aarch64" in result["device"]
    assert ("asimddp" in result["cpu_features"], "i8mm" in result["cpu_features"]) == (
        cpu != "cortex-a53",
        cpu == "neoverse-n2",
    )
    ours = probe([sys.executable], files[suffix])[1]
    print("levels from x86:", levels := distance(output, ours))
    # ONNX Runtime's ARM and x86 kernels can round apart. 58 dB costs under 0.01 dB at sigma 25.
    assert levels <= 1 or (suffix == "onnx" and psnr(output, ours) > 58)


def test_onnx_runtime_gives_the_same_on_x86_without_vnni(tools, exported):
    model = exported("edge")["onnx"]
    haswell = [tools / "host/usr/bin/qemu-x86_64", "-cpu", "Haswell", sys.executable]
    output = probe(haswell, model)[1]
    assert psnr(output, probe([sys.executable], model)[1]) > 58


@pytest.mark.parametrize("pair_limit", [saturation.PAIR_LIMIT, 254])
def test_the_limit_on_pairs_of_weights_is_what_prevents_saturation(
    tools, tmp_path, monkeypatch, pair_limit
):
    """Bright activations meet large weights, in ONNX Runtime's direct and im2col kernels."""
    safe = pair_limit == saturation.PAIR_LIMIT
    monkeypatch.setattr(saturation, "PAIR_LIMIT", pair_limit)
    rng, nodes = np.random.default_rng(0), []
    for index, (inputs, outputs) in enumerate(pairwise((3, 16, 16, 6, 5, 3))):
        weight = rng.normal(size=(outputs, inputs, 3, 3)).clip(-1.5, 1.5)
        weight = (weight - weight.mean((1, 2, 3), keepdims=True)) / (6 * inputs**0.5)
        op = ir.Conv(weight.astype("f4"), np.full(outputs, 0.7, "f4"), padding=(1, 1))
        nodes.append(ir.Node(op, (str(index),), str(index + 1)))
    files = exporter_for(graph_of(nodes), tile=64)(SETTINGS["int8-minmax"])
    for suffix in ("onnx", "tflite"):
        (tmp_path / f"m.{suffix}").write_bytes(files.contents(suffix))
    haswell = [tools / "host/usr/bin/qemu-x86_64", "-cpu", "Haswell", sys.executable]
    output = probe(haswell, tmp_path / "m.onnx")[1]
    assert (distance(output, probe([sys.executable], tmp_path / "m.tflite")[1] + 128) <= 2) == safe


def test_the_gpu_takes_the_whole_graph_and_scores_like_the_cpu(files, tmp_path, vulkan):
    clean, gpu, cpu = through(sys.executable, ON_GPU, files, tmp_path, vulkan)
    print("dB from the CPU:", gap := psnr(clean, gpu) - psnr(clean, cpu))
    assert abs(gap) <= 0.05
    assert psnr(cpu * 1.0, gpu) > 45


def test_inspect_says_which_answers_come_from_a_real_load(files, vulkan, monkeypatch):
    for name, value in vulkan.items():
        monkeypatch.setenv(name, value)
    answers = [(v.whole, v.source) for v in hetgan_edge.inspect(files["tflite"]).backends]
    assert answers == [(True, "real load"), (True, "real load"), (True, "table")]
    monkeypatch.setenv("VK_ICD_FILENAMES", os.devnull)
    assert hetgan_edge.inspect(files["tflite"]).backends[1].source == "table"


def test_inspect_names_what_the_gpu_refuses(vulkan, monkeypatch, tmp_path):
    from tests.foreign_files import mirror_padded

    for name, value in vulkan.items():
        monkeypatch.setenv(name, value)
    gpu = hetgan_edge.inspect(mirror_padded(tmp_path / "theirs.tflite")).backends[1]
    assert (gpu.whole, gpu.refused, gpu.source) == (False, ["MIRROR_PAD"], "real load")


def test_tensorflows_interpreter_agrees(tools, files, tmp_path):
    _, theirs, ours = through(tools / "tensorflow/bin/python", IN_TENSORFLOW, files, tmp_path)
    assert distance(theirs, ours) <= 1


def test_tflite_runtime_2_14_agrees(tools, files):
    result, output = probe([tools / "tflite-runtime/bin/python"], files["tflite"])
    assert result["runtime"] == "tflite_runtime 2.14.0"
    print(
        "dB of agreement:", agreement := psnr(output, probe([sys.executable], files["tflite"])[1])
    )
    assert agreement > 50


def test_the_table_for_2_14_is_what_it_registers(tools):
    from hetgan_edge.converters.writers.tflite.builder import TFLiteBuilder

    def file(name, version):
        builder = TFLiteBuilder()
        first, second = (builder.tensor([1], np.float32) for _ in range(2))
        return builder.finish(
            {"noisy": first}, {"denoised": builder.operator(name, version, [first], second)}, {}
        ).hex()

    cases = {name: [file(name, v) for v in range(1, 13)] for name in VERSIONS_IN_2_14}
    reply = subprocess.check_output(
        [tools / "tflite-runtime/bin/python", "-c", REGISTERED], input=json.dumps(cases), text=True
    )
    assert {name: sum(known) for name, known in json.loads(reply).items()} == VERSIONS_IN_2_14


def test_onnx_files_pass_the_full_checker(files):
    onnx.checker.check_model(files["onnx"], full_check=True)
