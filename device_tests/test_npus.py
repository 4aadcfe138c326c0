"""Qualcomm's and Arm's own compilers, and Qualcomm's simulator."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import hetgan_edge
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.data.noise import NO_NOISE, GaussianNoise, SensorNoise
from hetgan_edge.export import simulation
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.fitting import for_target
from hetgan_edge.export.recognition import as_it_is, recognise
from hetgan_edge.export.source import open_source
from hetgan_edge.progress import silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.targets.catalogue import TARGETS
from hetgan_edge.targets.check import check
from hetgan_edge.targets.htp.simulator import HtpEngine, HtpError, open_htp
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.tasks.denoise import USUAL_LEVELS
from hetgan_edge.validation.evaluate import evaluate
from hetgan_edge.validation.protocols import open_images
from tests.converters.conftest import little_calibration  # noqa: F401
from tests.random_models import BLOCKS, around, conv, seq
from tests.support import export, exporter_for

ETHOS = ("ethos-u65", "ethos-u85")


def refused_by(name, exported):
    target = TARGETS[name]
    denoiser = for_target(exported, target, True, silent).candidate(target.suffix, 1).denoiser
    verdict = check(denoiser, target).verdict
    assert verdict.source == "compiler" and verdict.whole == (not verdict.refused)
    return verdict.refused


def simulator_loss(exported, noise, side=96):
    """In dB against the CPU, for the default file. The simulator has no CPU to fall back on.

    The two round differently, which moves one crop's PSNR by 0.02 dB either way. So six are scored.
    """
    cpu, images = exported.candidate("onnx", 1), open_images(None)
    name, contents = cpu.denoiser.name, cpu.denoiser.data
    with open_htp(TARGETS["qualcomm"]) as htp:
        npu = replace(cpu, denoiser=Denoiser(HtpEngine(contents, name, htp), name, contents))
        crops = replace(images, crop=side)
        ours, theirs = evaluate(
            [cpu, npu], crops, replace(exported.calibration.task, noise=noise)
        ).rows
    print("dB lost:", ours.psnr - theirs.psnr, "dB apart:", theirs.agreement)
    assert theirs.agreement > 40
    return ours.psnr - theirs.psnr


@pytest.mark.parametrize("name", ["qualcomm", *ETHOS])
def test_each_family_compiles_whole(int8_export, name):
    assert refused_by(name, int8_export) == []


def test_the_raw_model_compiles_whole():
    subject = recognise(open_source("edge-raw"), Declared())
    exported = Exporter(subject, tile=128)(SETTINGS["int8-minmax"])
    assert [refused_by(name, exported) for name in ("qualcomm", *ETHOS)] == [[]] * 3


def test_each_familys_default_file_scores_on_the_simulator_as_on_the_cpu(int8_export):
    assert abs(simulator_loss(int8_export, int8_export.card.noise or GaussianNoise())) <= 0.02


@pytest.mark.parametrize("file", ["xlsr_x3.onnx", "ffdnet_two_inputs.onnx"])
def test_published_models_compile_whole_and_score_as_on_the_cpu(data, file):
    source = open_source(data / "zoo" / file)
    noise = USUAL_LEVELS if source.graph.signature.takes_level else NO_NOISE
    exported = Exporter(as_it_is(source, noise))(SETTINGS["int8-minmax"])
    assert [refused_by(name, exported) for name in ("qualcomm", *ETHOS)] == [[]] * 3
    assert abs(simulator_loss(exported, noise)) <= 0.02


def test_a_published_raw_model_compiles_whole_and_scores_as_on_the_cpu(data):
    source, noise = open_source(data / "zoo/pmrid.onnx"), SensorNoise(shot=(0.004, 0.004))
    exported = Exporter(as_it_is(source, noise), tile=1008)(SETTINGS["int8-ptq"])
    assert [refused_by(name, exported) for name in ("qualcomm", *ETHOS)] == [[]] * 3
    assert abs(simulator_loss(exported, noise, side=192)) <= 0.02


@pytest.mark.usefixtures("little_calibration")
def test_16_bit_clamps_and_shuffles_run_on_the_simulator_as_on_the_cpu():
    torch.manual_seed(0)
    network = around([BLOCKS[name]() for name in ("concat", "clip", "relu6", "strided")])
    exported = exporter_for(read_onnx(export(network), "wide"), tile=64)(SETTINGS["int8-a16"])
    assert refused_by("qualcomm", exported) == []
    assert abs(simulator_loss(exported, GaussianNoise(), side=48)) <= 0.02


def test_inspect_asks_each_compiler(exported):
    files = exported("edge")
    qualcomm, *ethos = hetgan_edge.inspect(files["onnx"]).npus
    assert [verdict.whole for verdict in (qualcomm, *ethos)] == [True, None, None]
    for verdict in hetgan_edge.inspect(files["tflite"]).npus[1:]:
        assert verdict.whole is False and verdict.refused[0].startswith("DEPTH_TO_SPACE in ")


@pytest.mark.usefixtures("little_calibration")
class TestConvert:
    @pytest.fixture
    def convert(self, cli, model, clean, tmp_path):
        def run(*options, source=model):
            status, output, _ = cli(
                "convert", source, "--val", clean, "-o", tmp_path, "--json", *options
            )
            return status, json.loads(output)

        return run

    @pytest.mark.parametrize("setting", ["int8-minmax", "fp16"])
    def test_qualcomm_gets_a_static_file_and_simulated_scores(self, convert, tmp_path, setting):
        status, result = convert("--setting", setting, "--target=qualcomm", "--tile=64")
        assert status == 0 and result["target"]["whole"]
        (noisy,) = onnx.load(tmp_path / f"tiny.{setting}.onnx").graph.input
        assert [dim.dim_value for dim in noisy.type.tensor_type.shape.dim] == [1, 64, 64, 3]
        parts = result["target"]["simulator"]
        assert parts and all(part["crops"] == 3 and abs(part["loss"]) <= 0.02 for part in parts)

    def test_the_gate_counts_what_the_simulator_loses(self, convert, monkeypatch, tmp_path):
        run = HtpEngine.run
        monkeypatch.setattr(HtpEngine, "run", lambda *given: run(*given) & np.uint8(0xF0))
        monkeypatch.setattr(simulation, "SECONDS", 1e-6)
        status, result = convert("--setting=int8-minmax", "--target=qualcomm", "--max-drop=0.2")
        assert status == 1 and all("on the HTP simulator" in line for line in result["failures"])
        assert "dB against float's output" in result["failures"][-1]
        assert result["target"]["simulator"][0]["crops"] == 1
        assert not list(tmp_path.glob("tiny*.onnx"))

    def test_ethos_gets_velas_file_and_the_tile_that_its_estimate_favours(self, convert, tmp_path):
        status, result = convert("--setting=int8-minmax", "--target=ethos-u85")
        chosen, compiled = result["target"], tmp_path / "tiny.int8-minmax_vela.tflite"
        assert status == 0 and chosen["tile"] == result["card"]["tile"] and chosen["sram_bytes"]
        (command,) = (note.partition(": vela ")[2] for note in result["notes"] if "flags" in note)
        again = [sys.executable, "-m", "ethosu.vela", *command.split()]
        subprocess.run(again, cwd=tmp_path, check=True, capture_output=True)
        assert (tmp_path / "output" / compiled.name).read_bytes() == compiled.read_bytes()
        for tile in (32, 1024):
            _, other = convert("--setting=int8-minmax", "--target=ethos-u85", "--tile", tile)
            assert other["target"]["tile"] == tile
            seconds = other["target"]["estimated_seconds_12mp"]
            assert chosen["estimated_seconds_12mp"] <= 1.05 * seconds
        notes = convert("--setting=int8-minmax")[1]["notes"]
        assert f"{compiled} is from an earlier run." in notes

    @pytest.mark.parametrize(("name", "operator"), [("qualcomm", "Erf"), ("ethos-u65", "MEAN")])
    def test_a_refusal_names_the_layer_and_writes_no_model(self, convert, tmp_path, name, operator):
        torch.manual_seed(0)
        layer = nn.GELU() if name == "qualcomm" else nn.InstanceNorm2d(8)
        onnx.save(export(around([seq(conv(), layer)])), source := tmp_path / "odd.onnx")
        options = "--setting=int8-minmax", "--allow-worse", "--tile=128", "--target", name
        status, result = convert(*options, source=source)
        (line,) = (line for line in result["failures"] if f"will not take {operator} in " in line)
        assert (
            status == 1 and "/body/body.1/" in line and not list(tmp_path.glob("odd.int8*.tflite"))
        )

    def test_the_gpus_file_loads_whole_on_a_gpu(self, convert, vulkan, monkeypatch):
        for name, value in vulkan.items():
            monkeypatch.setenv(name, value)
        status, result = convert("--setting=int8-minmax", "--target=gpu", "--tile=64")
        assert (status, result["target"]["source"]) == (0, "real load")


def test_the_end_of_qualcomms_process_is_an_error(model):
    with open_htp(TARGETS["qualcomm"]) as htp:
        htp.worker.kill()
        with pytest.raises(HtpError, match="stopped with status -9"):
            htp.ask("left_on_cpu", onnx.load(model))
