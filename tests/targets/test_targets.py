"""`convert --target`, as far as it needs no NPU compiler. The device suite has the rest."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import nn

import hetgan_edge
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.data.noise import SensorNoise
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.fitting import android_files, for_target
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import open_source
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.progress import silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.targets import catalogue
from hetgan_edge.targets.catalogue import TARGETS
from hetgan_edge.targets.legalise import legalise
from hetgan_edge.targets.tiles import Tiling
from tests.converters.conftest import little_calibration  # noqa: F401
from tests.random_models import C, around, conv, seq
from tests.support import Net, distance, execute, export, exporter_for, photo, smoother, with_noise

NOISY = with_noise(photo(42, 54))


@pytest.fixture(scope="module")
def shuffling():
    torch.manual_seed(0)
    blocks = [
        seq(nn.PixelUnshuffle(block), conv(block**2 * C, block**2 * C, 1), nn.PixelShuffle(block))
        for block in (2, 3)
    ]
    graph = read_onnx(export(around(blocks), (1, 3, 24, 36)), "shuffling")
    return exporter_for(graph, tile=48)(SETTINGS["int8-minmax"])


def aimed(export, name):
    return for_target(export, TARGETS[name], True, silent)


@pytest.mark.parametrize("name", TARGETS)
def test_a_targets_file_gives_the_usual_pixels_at_any_size(shuffling, name):
    suffix = TARGETS[name].suffix
    expected = shuffling.candidate(suffix).denoiser(NOISY)
    assert expected.std() > 20
    assert np.array_equal(aimed(shuffling, name).candidate(suffix).denoiser(NOISY), expected)


def test_ethos_files_have_no_shuffles_and_stay_in_xnnpack(shuffling):
    shuffles = {"DEPTH_TO_SPACE", "SPACE_TO_DEPTH"}
    assert shuffles <= shuffling.candidate("tflite").denoiser.engine.operators().counts.keys()
    found = aimed(shuffling, "ethos-u65").candidate("tflite").denoiser.engine.operators()
    assert not shuffles & found.counts.keys() and not found.fallbacks


@pytest.mark.parametrize("name", TARGETS)
def test_a_legalised_graph_computes_the_same(shuffling, name):
    image = NOISY[:36, :48].astype(np.float32) / 255
    legal = legalise(shuffling.graph, TARGETS[name])
    assert np.array_equal(execute(legal, image), execute(shuffling.graph, image))


@pytest.mark.usefixtures("little_calibration")
def test_ethos_weights_use_all_eight_bits_and_its_onnx_file_still_cannot_saturate(model):
    subject = as_it_is(open_source(model))
    usual, free = (
        Exporter(subject, target=target)(SETTINGS["int8-minmax"])
        for target in (None, TARGETS["ethos-u65"])
    )
    assert [np.abs(x.graph.nodes[0].op.integers()).max() for x in (usual, free)] == [64, 127]
    for exported, unsigned in (usual, False), (free, True):
        stored = onnx.load_from_string(exported.contents("onnx")).graph.initializer
        kernel = next(tensor for tensor in stored if len(tensor.dims) == 4)
        assert (kernel.data_type == onnx.TensorProto.UINT8) == unsigned
    assert distance(*(free.candidate(x).denoiser(NOISY) for x in ("tflite", "onnx"))) <= 1


def test_qualcomms_file_is_static_but_an_apps_is_not(shuffling):
    def sides(export):
        graph = onnx.load_from_string(export.contents("onnx")).graph
        ends = (end.type.tensor_type.shape.dim for end in (*graph.input, *graph.output))
        return [[dim.dim_value for dim in dims] for dims in ends]

    static = aimed(shuffling, "qualcomm")
    assert sides(static) == [[1, 48, 48, 3]] * 2
    assert shuffling.contents("onnx") in android_files(static, Path("nowhere")).values()


@pytest.mark.usefixtures("little_calibration")
def test_the_gpus_file_is_integer_between_float_ends(cli, model, clean, tmp_path):
    options = "--setting=int8-minmax", "--target=gpu", "--tile=32", "--val", clean, "--json"
    status, output, _ = cli("convert", model, "-o", tmp_path, *options)
    result, path = json.loads(output), tmp_path / "tiny.int8-minmax.tflite"
    assert status == 0 and result["target"]["whole"]
    assert (result["card"]["target"], result["card"]["tflite_type"]) == ("gpu", "float32")
    engine = hetgan_edge.open_denoiser(path).engine
    assert engine.input.dtype == engine.output.dtype == np.float32 and engine.integer_activations
    weights = (bytes(b.data) for b in engine.file.model.buffers if b.data is not None)
    assert all(engine.file.data.rfind(data) % 16 == 0 for data in weights if len(data) > 100)


@pytest.mark.usefixtures("little_calibration")
def test_a_file_that_is_not_taken_whole_fails_and_names_its_layers(model, clean, tmp_path):
    result = hetgan_edge.convert(model, "int8-weights", tmp_path, target="gpu", val=clean)
    if result.report.target["source"] != "table":
        pytest.skip("this machine's own GPU answered")
    (failure,) = result.report.failures
    assert "GPU will not take DEQUANTIZE version 5 in" in failure and "/last/Conv" in failure
    assert all(path.stem.endswith("report") for path in tmp_path.iterdir())
    page = (tmp_path / "report.html").read_text()
    assert "the target does not take all of it" in page and "<th>will not take</th>" in page


@pytest.mark.parametrize(("name", "extra"), [("qualcomm", "qualcomm"), ("ethos-u85", "ethos")])
def test_a_missing_compiler_gets_its_install_line_first(cli, monkeypatch, tmp_path, name, extra):
    monkeypatch.setattr(catalogue, "find_spec", lambda _: None)
    status, _, errors = cli("convert", "absent.onnx", "--int8", "--target", name, "-o", tmp_path)
    assert status == 2 and f'pip install ".[{extra}]" in a clone' in errors
    assert ("macOS" in errors and "glibc 2.35" in errors) == (extra == "qualcomm")
    assert f"\n{extra} = [" in (Path(__file__).parents[2] / "pyproject.toml").read_text()


def test_inspect_says_why_an_npu_was_not_checked(cli, monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda _: None)
    lines = {line.split("  ")[0]: line for line in cli("inspect", "hetgan-25")[1].splitlines()}
    assert 'pip install ".[ethos]"' in lines["Ethos-U65-256"]
    assert "not checked: its compiler takes .onnx files" in lines["Qualcomm HTP v75"]


def test_an_unknown_target_and_float_for_ethos_are_refused(monkeypatch, model, tmp_path):
    monkeypatch.setattr(catalogue, "find_spec", lambda _: True)
    with pytest.raises(hetgan_edge.InputError, match="choose from cpu, gpu, qualcomm"):
        hetgan_edge.convert(model, "int8", tmp_path, target="tpu")
    with pytest.raises(hetgan_edge.InputError, match="runs only integers"):
        hetgan_edge.convert(model, "fp16", tmp_path, target="ethos-u65")


@pytest.mark.parametrize(("stride", "halo"), [(1, 26), (8, 80), (6, 204)])
def test_candidate_tiles_are_valid_and_include_a_thrifty_one(stride, halo):
    tiling = Tiling(Geometry(stride, halo))
    tiles = tiling.candidates()
    assert all(tile % stride == 0 and tile > 2 * halo for tile in tiles)
    every = range(tiles[1], 1281, 24)
    computed = [min(tiling.pixels((t, t)) for t in ts) for ts in (tiles, every)]
    assert computed[0] <= computed[1]


@pytest.mark.usefixtures("little_calibration")
@pytest.mark.parametrize("clamp", [(None, 9), (0.0, 0.2)])
def test_a_raw_model_for_ethos_has_16_bit_ends_and_no_floats(tmp_path, clamp):
    network = Net(
        lambda m, x: (x + 0.1 * m.a.last(m.a.first(x).relu())).clamp(*clamp), a=smoother(4)
    )
    onnx.save(export(network, (1, 4, 24, 32)), tmp_path / "raw.onnx")
    source = open_source(tmp_path / "raw.onnx")
    usual = Exporter(as_it_is(source, SensorNoise(shot=(0.004, 0.004))), tile=32)(
        SETTINGS["int8-minmax"]
    )
    fitted = aimed(usual, "ethos-u85")
    denoiser = fitted.candidate("tflite").denoiser
    assert fitted.card.tflite_type == denoiser.engine.input.dtype.name == "int16"
    assert schema.TensorType.FLOAT32 not in {t.type for t in denoiser.engine.file.graph.tensors}
    planes = np.random.default_rng(0).uniform(-0.01, 0.3, (20, 24, 4)).astype(np.float32)
    error = np.abs(denoiser(planes) - usual.candidate("tflite").denoiser(planes))
    # A few inputs round to the neighbouring 8-bit step. The rest differ by 16-bit rounding.
    step = max(params.scale for params in usual.graph.qparams.values())
    assert error.max() <= 2 * step + 2**-14 and np.median(error) < 2**-14
