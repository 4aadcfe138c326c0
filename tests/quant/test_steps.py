"""What each step of quantization contributes, and what it must not change."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

import hetgan_edge
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.export.source import open_source
from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.saturation import room
from hetgan_edge.quant import descent, fine_tuning, ptq, qat
from hetgan_edge.quant.duplicates import duplicate_channels
from hetgan_edge.quant.equalise import equalise
from hetgan_edge.quant.observe import observe
from hetgan_edge.quant.passes import SPLIT_CLIPPED
from hetgan_edge.quant.ranges import choose_qparams, fixed_qparams
from hetgan_edge.quant.residual import split_residual
from hetgan_edge.quant.settings import SETTINGS
from tests.random_models import conv, random_model, seq
from tests.support import Net, export, exporter_for, graph_of, save_image, smoother

PATCHES, UNSEEN = (
    torch.randint(256, (2, 8, 3, 24, 24), generator=torch.Generator().manual_seed(0)) / 255
)


@pytest.fixture(scope="module")
def lopsided():
    """Its channels' ranges differ a hundredfold."""
    torch.manual_seed(0)
    body, gains = seq(conv(3), nn.ReLU(), conv(), nn.ReLU(), conv(8, 3)), torch.logspace(-1, 1, 8)
    body[0].weight.data *= gains[:, None, None, None]
    body[0].bias.data *= gains
    body[2].weight.data /= gains[:, None, None]
    return read_onnx(export(Net(lambda m, x: x - 4 * m.body(x), body=body)), "lopsided")


def ranged(graph, observed):
    return ptq.with_integer_nodes(choose_qparams(graph, observed, 0), graph.shapes)


@pytest.mark.parametrize("seed", [1, 2, 4, 5, 7])
def test_equalisation_keeps_the_function(seed):
    graph = read_onnx(export(random_model(seed, blocks=6)[0], (1, 3, 24, 24)), "random")
    equalised, _ = equalise(graph, observe(graph, PATCHES))
    torch.testing.assert_close(
        execute.run(equalised, UNSEEN), execute.run(graph, UNSEEN), atol=1e-4, rtol=0
    )


def test_each_step_brings_the_output_closer_to_float(lopsided):
    held_out, observed = ptq.HeldOut.of(lopsided, UNSEEN), observe(lopsided, PATCHES)
    plain, equalised = ranged(lopsided, observed), ranged(*equalise(lopsided, observed))
    names = lopsided.shapes
    steps = (
        ptq.nearest_weights(plain, names),
        ptq.nearest_weights(equalised, names),
        ptq.fitted_weights(equalised, names, PATCHES),
    )
    first, second, third = map(held_out.error, steps)
    assert first > 3 * second > 3.3 * third


@pytest.mark.parametrize("setting", ["int8-per-tensor", "int8-minmax", "int8-ptq", "int8-qat"])
def test_dense_weights_cannot_saturate_a_cpu_without_vnni(lopsided, setting, monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 3)
    monkeypatch.setattr(qat, "STEPS", 10)
    monkeypatch.setattr(qat, "WEIGHT_RATE", 0.3)
    graph = exporter_for(lopsided)(SETTINGS[setting]).graph
    odd, *even = (n.op.integers().astype(int) for n in graph.nodes if isinstance(n.op, ir.Conv))
    assert np.abs(odd).max() == 64
    assert max(np.abs(kernel).max() for kernel in even) > 64
    assert all(np.abs(kernel[:, ::2] + kernel[:, 1::2]).max() <= 128 for kernel in even)


def test_the_room_for_a_pair_of_weights_holds_them_and_cannot_saturate():
    pairs = np.random.default_rng(0).integers(-127, 128, (2000, 2, 1, 1)).astype(np.float32)
    low, high = room(ir.Conv(pairs, np.zeros(2000)), pairs, paired=True)
    assert high.sum(1).max() == -low.sum(1).min() == 128
    assert high.max() == -low.min() == 127
    safe = np.abs(pairs.sum(1)).ravel() <= 128
    assert ((low <= pairs) & (pairs <= high))[safe].all()


def test_no_sum_falls_halfway_between_two_steps():
    same = ir.channel_map(np.ones(3))
    nodes = (
        ir.Node(same, ("image",), "copy"),
        ir.Node(ir.Arithmetic("add"), ("image", "copy"), "sum"),
        ir.Node(same, ("sum",), "out"),
    )
    graph, ramp = graph_of(nodes), torch.linspace(0, 1, 192).view(1, 3, 8, 8)
    qparams = ranged(graph, observe(graph, ramp)).qparams
    levels = np.arange(256)
    sums = levels[:, None] * qparams["image"].scale + levels * qparams["copy"].scale
    assert np.abs(sums / qparams["sum"].scale % 1 - 0.5).min() > 1e-4


def test_duplicated_channels_round_finer_and_only_where_they_cost_little():
    def network(depth):
        torch.manual_seed(0)
        first, last = conv(3, 8, k=1), conv(8, 3, k=1)
        first.weight.data, first.bias.data = torch.eye(8, 3)[:, :, None, None], torch.zeros(8)
        last.weight.data, last.bias.data = 0.99 * torch.eye(3, 8)[:, :, None, None], torch.zeros(3)
        first.bias.data[-1] = 6  # An idle channel makes the others' steps six levels wide.
        busy = [conv(3, 256), conv(256, 3)] * depth
        for layer in busy:
            nn.init.zeros_(layer.weight), nn.init.zeros_(layer.bias)
        layers = {"busy": seq(nn.Identity(), *busy), "head": seq(first, nn.ReLU(), last)}
        graph = read_onnx(export(Net(lambda m, x: m.head(x + m.busy(x)), **layers)), "twins")
        return graph, observe(graph, PATCHES)

    graph, observed = network(1)
    held_out, coarse = ptq.HeldOut.of(graph, UNSEEN), ranged(graph, observed)
    duplicated = duplicate_channels(coarse, observed)
    assert held_out.error(duplicated) < held_out.error(coarse) / 10
    graph, observed = network(0)
    assert duplicate_channels(ranged(graph, observed), observed) is None


def test_fine_tuning_rounds_better_and_takes_smaller_steps_at_a_lower_rate(lopsided, monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 80)
    monkeypatch.setattr(descent, "MOST_TIMES_THE_STEPS", 1)
    held_out, start = ptq.HeldOut.of(lopsided, UNSEEN), ranged(lopsided, observe(lopsided, PATCHES))
    batch = PATCHES, execute.run(lopsided, PATCHES).clamp(0, 1)
    bold, timid = (fine_tuning.fine_tune(start, lambda _: batch, share) for share in (1, 0.01))
    assert held_out.error(bold) < 0.8 * held_out.error(start)
    far, near = (held_out.error(ptq.with_integer_nodes(each, ())) for each in (bold, timid))
    assert far > 2 * near


def test_qat_improves_on_its_start_and_its_numbers_reach_both_files(lopsided, monkeypatch):
    monkeypatch.setattr(qat, "STEPS", 80)
    monkeypatch.setattr(descent, "MOST_TIMES_THE_STEPS", 1)
    held_out, observed = ptq.HeldOut.of(lopsided, UNSEEN), observe(lopsided, PATCHES)
    start = ptq.nearest_weights(ranged(*equalise(lopsided, observed)), lopsided.shapes)
    batch = PATCHES, execute.run(lopsided, PATCHES).clamp(0, 1)
    trained, again = (
        qat.train_quantized(start, fixed_qparams(lopsided, observed), lambda _: batch)
        for _ in range(2)
    )
    assert held_out.error(trained) == held_out.error(again) < 0.9 * held_out.error(start)
    assert trained.qparams != start.qparams
    assert trained.qparams[trained.output] == ir.PIXEL_QPARAMS

    files = replace(exporter_for(lopsided)(SETTINGS["int8-minmax"]), graph=trained)
    interpreter = Interpreter(model_content=files.contents("tflite"))
    details = interpreter.get_tensor_details()
    stored = [
        onnx.numpy_helper.to_array(t)
        for t in onnx.load_from_string(files.contents("onnx")).graph.initializer
    ]
    for node in trained.nodes[:-1]:
        integers, scale = node.op.integers(), trained.qparams[node.output].scale
        (kernel,) = (
            t
            for t in details
            if np.array_equal(t["quantization_parameters"]["scales"], node.op.weight_scale)
        )
        np.testing.assert_array_equal(
            interpreter.get_tensor(kernel["index"]), integers.transpose(0, 2, 3, 1)
        )
        assert any(tensor["quantization"][0] == scale for tensor in details)
        assert all(
            any(np.array_equal(array, value) for array in stored)
            for value in (integers, node.op.weight_scale, scale)
        )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_residual_beyond_256_levels_is_still_added_in_whole_levels(sign):
    layer = conv(3, 3, k=1)
    layer.weight.data, layer.bias.data = (
        -0.7 * torch.eye(3)[:, :, None, None],
        torch.full((3,), 0.35),
    )
    for parameter in layer.parameters():
        parameter.data *= 2 * sign
    network = Net(lambda m, x: x + m.a(x) if sign > 0 else x - m.a(x), a=layer)
    graph = read_onnx(export(network), "wide")
    coarse = ptq.nearest_weights(ranged(graph, observe(graph, PATCHES)), graph.shapes)
    files = exporter_for(graph)(SETTINGS["int8-ptq"])
    assert len(split_residual(coarse).nodes) == len(files.graph.nodes) == 4
    noisy = np.arange(768).reshape(16, 16, 3).astype(np.uint8)
    exact = noisy + 1.4 * (127.5 - noisy)
    for suffix in ("tflite", "onnx"):
        assert np.abs(files.candidate(suffix).denoiser(noisy) - exact).max() < 0.52
    rough = replace(files, graph=coarse).candidate("tflite").denoiser(noisy)
    assert np.abs(rough - exact).max() > 0.9


@pytest.mark.parametrize(("peak", "split"), [(0.52, False), (0.7, True)])
def test_a_residual_that_its_grid_clips_on_a_rare_pixel_is_split(peak, split):
    layer = conv(3, 3, k=1)
    layer.weight.data, layer.bias.data = -torch.eye(3)[:, :, None, None], torch.full((3,), 0.25)
    graph = read_onnx(export(Net(lambda m, x: x + m.a(x), a=layer)), "spike")
    patches = PATCHES / 2
    tight = ranged(graph, observe(graph, patches))
    tight = ptq.nearest_weights(tight, graph.shapes)
    patches[0, :, 0, 0] = 0.25 + peak
    result = SPLIT_CLIPPED(SimpleNamespace(observed=observe(graph, patches)), tight)
    assert len(result.nodes) == (4 if split else 2)
    assert 255 * (execute.run(result, patches) - 0.25).abs().max() < (1 if split else 16)


def test_a_clamp_from_either_exporter_lands_on_its_convolution():
    network = Net(lambda m, x: x + m.a(x).clamp(-0.25, 0.5), a=conv(3, 3))
    for graph in (open_source(network).graph, read_onnx(export(network), "clamped")):
        assert [node.clamp for node in graph.nodes] == [(-0.25, 0.5), ir.UNCLAMPED]


def test_clean_targets_pull_qat_towards_the_clean_images(tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 3)
    for half, level in (("noisy", 8), ("clean", 10)):
        save_image(tmp_path / "pairs" / half / "a.png", np.full((64, 64, 3), level, np.uint8))
    onnx.save(export(smoother()), model := tmp_path / "m.onnx")
    options = {"calib": tmp_path / "pairs", "val": tmp_path / "pairs", "allow_worse": True}
    plain, taught = (
        hetgan_edge.convert(model, "int8-qat", tmp_path, clean_targets=flag, **options).card
        for flag in (False, True)
    )
    assert taught.quality["tflite"].psnr > plain.quality["tflite"].psnr + 0.5
    with pytest.raises(hetgan_edge.InputError, match="needs --calib"):
        hetgan_edge.convert(model, "int8", tmp_path, clean_targets=True)


def test_qat_keeps_all_its_tensors_on_the_gpu(lopsided, monkeypatch):
    """PyTorch's meta device stands in: like CUDA, it refuses to mix with the CPU's tensors."""

    def fake_quantize(values, scale, zero_point, *_):
        assert values.device == scale.device == zero_point.device
        return values * scale

    monkeypatch.setattr(torch, "_fake_quantize_learnable_per_tensor_affine", fake_quantize)
    monkeypatch.setattr(descent, "training_device", lambda: torch.device("meta"))
    for module in fine_tuning, qat:
        monkeypatch.setattr(module, "STEPS", 2)
    observed, batch = observe(lopsided, PATCHES), (PATCHES, PATCHES)
    start = ptq.nearest_weights(ranged(lopsided, observed), lopsided.shapes)
    # It holds no values, so only fetching the result can fail.
    with pytest.raises(NotImplementedError, match="copy out of meta"):
        fine_tuning.fine_tune(start, lambda _: batch)
    with pytest.raises(NotImplementedError, match="copy out of meta"):
        qat.train_quantized(start, fixed_qparams(lopsided, observed), lambda _: batch)
