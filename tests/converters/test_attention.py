"""General tensors: each kind of attention in the written files, as float and as int8."""

import numpy as np
import onnx
import pytest
import torch

from hetgan_edge import InputError, convert, open_denoiser
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.converters.readers.regrouping import regrouping
from hetgan_edge.export.source import Reading, open_source
from hetgan_edge.graph.execute import apply
from hetgan_edge.graph.ir import Conv, Shape
from hetgan_edge.graph.ops.general import Gather, Rearrange
from hetgan_edge.quant.settings import SETTINGS
from tests import attention
from tests.converters.bounds import as_simulated, levels, near_float, pytorch
from tests.support import Net, distance, execute, export, exporter_for, photo, with_noise

NOISY = with_noise(photo(48, 48))
IMAGE = NOISY.astype(np.float32) / 255
KINDS = ("channel_attention", "window_attention", "branch_attention")


def saved(kind, folder):
    torch.manual_seed(0)
    module = getattr(attention, kind)(8).eval()
    free = () if kind == "window_attention" else (2, 3)
    onnx.save(export(module, (1, 3, 48, 48), free), folder / "m.onnx")
    return module, folder / "m.onnx"


@pytest.mark.parametrize("kind", KINDS)
def test_attention_converts_with_every_dense_layer_on_integers(kind, tmp_path, little_calibration):
    module, path = saved(kind, tmp_path)
    graph = open_source(path).graph
    exporter = exporter_for(graph, None if graph.size else 48)
    assert bool(graph.size) == (kind == "window_attention")
    exact, quantized = exporter(SETTINGS["fp32"]), exporter(SETTINGS["int8-ptq"])
    dense = [
        n for n in quantized.graph.nodes if isinstance(n.op, Conv) and n.op.weight.shape[1] > 1
    ]
    assert len(dense) >= 5 and all(node.integer for node in dense)
    simulated = execute(quantized.graph, IMAGE) * 255
    for suffix in ("tflite", "onnx"):
        assert distance(exact.candidate(suffix, 1).denoiser(IMAGE), pytorch(module, NOISY)) < 1e-4
        output = quantized.candidate(suffix, 1).denoiser(NOISY)
        assert as_simulated(output, simulated) and near_float(output, levels(module, NOISY))


def test_a_file_of_one_size_says_so_and_still_denoises_any_photo(tmp_path, clean):
    _, path = saved("window_attention", tmp_path)
    result = convert(path, "fp32", tmp_path / "out", task="other", val=clean)
    assert (result.card.static, result.card.tile_size) == (True, (48, 48))
    assert "files hold only at 48x48" in " ".join(result.report.notes)
    for size in (9, 11), (70, 101):
        first, second = (open_denoiser(file, 1)(photo(*size)) for file in result.files[:2])
        assert first.shape == (*size, 3) and distance(first, second) <= 1
    with pytest.raises(InputError, match="holds only at 48x48"):
        convert(path, "fp32", tmp_path / "out", task="other", tile=64)


def test_a_module_with_windows_is_read_at_the_tile_that_is_asked_for():
    module = attention.window_attention(8).eval()
    graph = open_source(module, Reading.at("48x48")).graph
    assert graph.size == (48, 48) and distance(execute(graph, IMAGE), pytorch(module, NOISY)) < 1e-4


@pytest.mark.parametrize("kind", ["channel_attention", "branch_attention"])
def test_attention_is_read_from_a_pt2_file(kind, tmp_path):
    module = getattr(attention, kind)(8).eval()
    program = torch.export.export(module, (torch.zeros(1, 3, 48, 48),))
    torch.export.save(program, tmp_path / "m.pt2")
    graph = open_source(tmp_path / "m.pt2").graph
    assert distance(execute(graph, IMAGE), pytorch(module, NOISY)) < 1e-4


def test_a_layer_norm_that_keras_wrote_as_a_batch_norm_is_read(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 13]>
    keras (float[1, 48, 48, 3] x) => (float[1, 48, 48, 3] y)
    <int64[4] rows = {1, 2304, 3, 1}, int64[4] image = {1, 48, 48, 3}, int64[1] count = {2304},
     float three = {3}> {
        ones = ConstantOfShape<value = float[1] {1}>(count)
        zeros = ConstantOfShape<value = float[1] {0}>(count)
        pixels = Reshape(x, rows)
        means = ReduceMean<axes = [0, 2, 3]>(pixels)
        centred = Sub(pixels, means)
        squares = ReduceSumSquare<axes = [0, 2, 3], keepdims = 0>(centred)
        variance = Div(squares, three)
        mean = Reshape(means, count)
        normalised = BatchNormalization<epsilon = 0.01>(pixels, ones, zeros, mean, variance)
        y = Reshape(normalised, image)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    expected = (IMAGE - IMAGE.mean(2, keepdims=True)) / np.sqrt(IMAGE.var(2, keepdims=True) + 0.01)
    assert distance(execute(open_source(tmp_path / "m.onnx").graph, IMAGE), expected) < 1e-4


def test_a_level_that_is_spread_over_a_strided_layers_output_holds_at_any_size():
    def forward(m, x):
        half = m.down(x)
        level = x.mean((1, 2, 3), True).expand(-1, -1, *half.shape[2:])
        return torch.nn.functional.pixel_shuffle(m.mix(torch.cat([half, level], 1)), 2)

    network = Net(forward, down=torch.nn.Conv2d(3, 4, 2, 2), mix=torch.nn.Conv2d(5, 12, 1))
    assert not read_onnx(export(network), "m").general


def test_any_view_of_a_tensor_becomes_one_operator_that_gives_it():
    rng, kinds = np.random.default_rng(0), set()
    values = torch.arange(4.0 * 6 * 8).reshape(1, 4, 6, 8)
    for _ in range(200):
        view = np.arange(4 * 6 * 8).reshape(rng.permutation([2, 2, 3, 2, 8]))
        view = view.transpose(rng.permutation(5))[rng.integers(2) :]
        view = np.roll(view, rng.integers(2), rng.integers(5)).reshape(
            len(view), -1, view.shape[-1]
        )
        ends = 8, Shape(view.shape[2], 1.0, True), view.shape[:2]
        op = regrouping(view.ravel(), values.numel(), ends, ())
        kinds.add(type(op))
        result = apply(op, [values.permute(0, 3, 1, 2)], (4, 6))
        np.testing.assert_array_equal(result[0].permute(1, 2, 0), view)
    assert kinds == {Rearrange, Gather}
