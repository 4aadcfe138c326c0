"""What each step of quantization contributes, and what it must not change."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

from hetgan_edge.converters.onnx_reader import read_onnx
from hetgan_edge.graph import execute, ir
from hetgan_edge.quant import ptq, qat
from hetgan_edge.quant.equalise import equalise
from hetgan_edge.quant.observe import observe
from hetgan_edge.quant.ranges import choose_grids, fixed_grids
from hetgan_edge.quant.settings import SETTINGS
from tests.random_models import conv, random_model, seq
from tests.support import Net, export, exporter_for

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
    return ptq.with_integer_nodes(choose_grids(graph, observed, 0), graph.shapes)


@pytest.mark.parametrize("seed", [1, 2, 4, 5, 7])
def test_equalisation_keeps_the_function(seed):
    graph = read_onnx(export(random_model(seed, blocks=6)[0], (1, 3, 24, 24)), "random")
    equalised, _ = equalise(graph, observe(graph, PATCHES))
    torch.testing.assert_close(
        execute.run(equalised, UNSEEN), execute.run(graph, UNSEEN), atol=1e-4, rtol=0
    )


def test_each_step_brings_the_output_closer_to_float(lopsided):
    judge, observed = ptq.Judge.of(lopsided, UNSEEN), observe(lopsided, PATCHES)
    plain, equalised = ranged(lopsided, observed), ranged(*equalise(lopsided, observed))
    names = lopsided.shapes
    steps = (
        ptq.nearest_weights(plain, names),
        ptq.nearest_weights(equalised, names),
        ptq.fitted_weights(equalised, names, PATCHES),
    )
    first, second, third = map(judge.error, steps)
    assert first > 3 * second > 3.3 * third


def test_dense_weights_cannot_saturate_a_cpu_without_vnni(lopsided):
    graph = exporter_for(lopsided)(SETTINGS["int8-ptq"]).graph
    assert {int(np.abs(node.op.integers()).max()) for node in graph.nodes[:-1]} == {64}


def test_qat_improves_on_its_start_and_its_numbers_reach_both_files(lopsided, monkeypatch):
    monkeypatch.setattr(qat, "STEPS", 80)
    judge, observed = ptq.Judge.of(lopsided, UNSEEN), observe(lopsided, PATCHES)
    start = ptq.nearest_weights(ranged(*equalise(lopsided, observed)), lopsided.shapes)
    trained, again = (
        qat.train_quantized(start, lopsided, fixed_grids(lopsided, observed), lambda _: PATCHES)
        for _ in range(2)
    )
    assert judge.error(trained) == judge.error(again) < 0.9 * judge.error(start)
    assert trained.grids != start.grids
    assert trained.grids[trained.output] == ir.PIXEL_GRID

    files = replace(exporter_for(lopsided)(SETTINGS["int8-minmax"]), graph=trained)
    interpreter = Interpreter(model_content=files.contents("tflite"))
    details = interpreter.get_tensor_details()
    stored = [
        onnx.numpy_helper.to_array(t)
        for t in onnx.load_from_string(files.contents("onnx")).graph.initializer
    ]
    for node in trained.nodes[:-1]:
        integers, scale = node.op.integers(), trained.grids[node.output].scale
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
