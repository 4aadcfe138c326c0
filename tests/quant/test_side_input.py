"""Upscalers that carry the whole picture in their features."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.ops.resampling import DepthToSpace
from hetgan_edge.quant import fine_tuning, ptq, qat
from hetgan_edge.quant.observe import observe
from hetgan_edge.quant.ranges import choose_qparams, fixed_qparams
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.quant.side_input import with_side_input
from tests.random_models import conv, seq
from tests.support import Net, export, exporter_for, graph_of

PATCHES, UNSEEN = (
    torch.randint(256, (2, 8, 3, 24, 24), generator=torch.Generator().manual_seed(0)) / 255
)


def upscaler(block=1, activation=None, forward=lambda m, x: m.body(x), fill="zeros"):
    """Its features are the pixels of each `block`, in steps of several levels."""
    torch.manual_seed(0)
    values = 3 * block**2
    first = nn.Conv2d(3, 16, block, block)
    first.weight.data = torch.eye(16, values).view(16, 3, block, block)
    first.bias.data = torch.tensor([0.0] * 15 + [10.0])
    last = nn.Conv2d(16, 4 * values, 3, padding=1, padding_mode=fill)
    last.weight.data, last.bias.data = torch.rand_like(last.weight) / 5 / values, last.bias.data * 0
    last.weight.data[:, -1] = 0
    body = seq(first, activation or nn.ReLU(), last, nn.PixelShuffle(2 * block))
    return read_onnx(export(Net(forward, body=body), (1, 3, 24, 24)), "upscaler")


def ranged(graph):
    return ptq.with_integer_nodes(choose_qparams(graph, observe(graph, PATCHES), 0), graph.shapes)


@pytest.mark.parametrize("block", [1, 2])
@pytest.mark.parametrize("activation", [nn.ReLU(), nn.LeakyReLU(0.5)], ids=str)
def test_it_removes_the_error_that_the_image_explains_even_at_the_border(block, activation):
    graph = upscaler(block, activation)
    held_out, coarse = ptq.HeldOut.of(graph, UNSEEN), ranged(graph)
    helped = with_side_input(coarse, PATCHES)
    pixels_rounding = 1 / 12
    assert held_out.error(helped) - pixels_rounding < (held_out.error(coarse) - pixels_rounding) / 5
    assert (execute.run(helped, UNSEEN) - held_out.expected).abs().max() < 1 / 255


def test_the_copy_stays_exact_through_rounding_and_both_stages_of_qat(monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 20)
    monkeypatch.setattr(qat, "STEPS", 20)
    monkeypatch.setattr(qat, "WEIGHT_RATE", 0.3)
    graph = upscaler()
    batch = PATCHES, execute.run(graph, PATCHES).clamp(0, 1)
    tuned = fine_tuning.fine_tune(with_side_input(ranged(graph), PATCHES), lambda _: batch)
    rounded = ptq.fitted_weights(tuned, tuned.shapes, PATCHES, clipped=True)
    fixed = fixed_qparams(graph, observe(graph, PATCHES))
    trained = qat.train_quantized(rounded, fixed, lambda _: batch)
    (name,) = (node.output for node in trained.nodes if node.frozen)
    params, copy = trained.qparams[name], graph_of([trained.producers[name]])
    steps = execute.run(replace(copy, qparams=trained.qparams), UNSEEN) / params.scale
    assert torch.equal((steps[:, :3] + params.zero_point + 128).round(), (UNSEEN * 255).round())


def test_it_is_left_out_where_the_features_are_padded_to_another_size():
    assert with_side_input(ranged(upscaler(fill="reflect")), PATCHES) is None


@pytest.mark.parametrize("block", [1, 2])
def test_both_files_give_what_was_simulated(block):
    exporter = exporter_for(upscaler(block))
    written = exporter(SETTINGS["int8-minmax"])
    helped = with_side_input(ranged(exporter.source.graph), PATCHES)
    written = replace(written, graph=ptq.fitted_weights(helped, helped.shapes, PATCHES))
    expected = (execute.run(written.graph, UNSEEN[:1])[0].permute(1, 2, 0) * 255).round().numpy()
    image = (UNSEEN[0].permute(1, 2, 0) * 255).round().byte().numpy()
    for suffix in "tflite", "onnx":
        denoiser = written.candidate(suffix).denoiser
        assert np.abs(denoiser(image) - expected).mean() < 0.02
        assert not denoiser.engine.operators().fallbacks


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: m.body(x) / 2 + 0.1,
        lambda m, x: m.body(x)[:, [2, 1, 0]],
        lambda m, x: (m.body(x * 255)).clamp(0, 255) / 255,
    ],
    ids=["affine", "BGR", "clamped levels"],
)
def test_what_follows_the_last_shuffle_is_folded_into_the_convolution_before_it(forward):
    torch.manual_seed(0)
    model = Net(forward, body=seq(conv(3), nn.ReLU(), conv(8, 12), nn.PixelShuffle(2)))
    graph = read_onnx(export(model), "upscaler")
    assert [type(node.op) for node in graph.nodes] == [ir.Conv, ir.Conv, DepthToSpace]
    torch.testing.assert_close(execute.run(graph, UNSEEN), model(UNSEEN), atol=1e-5, rtol=0)
    assert ranged(graph).qparams[graph.nodes[1].output] == ir.PIXEL_QPARAMS
