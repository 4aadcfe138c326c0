"""Layers that are kept in float, 16-bit activations, and the advice that points to them."""

import re
import shlex

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from hetgan_edge import InputError
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph import ir
from hetgan_edge.quant import context, fine_tuning, passes, qat
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.tasks.calibration import Calibration
from tests.random_models import around, conv, seq
from tests.support import Net, export, exporter_for, smoother


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(context, "PATCH_SIDE", 24)
    monkeypatch.setattr(fine_tuning, "STEPS", 1)
    monkeypatch.setattr(qat, "STEPS", 1)


@pytest.mark.parametrize(
    ("layer", "floats"),
    [("head/head.0", [0]), ("/head", [0, 1]), ("/last/Conv", [2]), ("1:/head/head.1/Relu", [0])],
)
def test_a_layer_is_kept_in_float_by_any_of_its_names(layer, floats):
    layers = {"head": seq(conv(3), nn.ReLU(), conv()), "last": conv(8, 3)}
    graph = read_onnx(export(Net(lambda m, x: x + m.last(m.head(x)), **layers)), "m")
    files = exporter_for(graph).keeping_float([layer])(SETTINGS["int8-ptq"])
    convs = [node for node in files.graph.nodes if isinstance(node.op, ir.Conv)]
    assert [index for index, node in enumerate(convs) if node.op.weight_scale is None] == floats
    assert files.card.tflite_type == "int8"
    slow = files.candidate("onnx").denoiser.engine.operators().fallbacks
    assert sum(slow.values()) == len(floats)


def test_an_unknown_layer_is_refused_with_the_nearest_names():
    with pytest.raises(InputError, match=r"no layer 'frist/Conv'.* are '/first/Conv'"):
        exporter_for(read_onnx(export(smoother()), "m")).keeping_float(["frist/Conv"])


def test_a_missed_budget_names_remedies_that_then_meet_it(cli, clean, tmp_path):
    # The image passes through a tensor in which it is a small part of a large offset.
    lift, drop = (nn.Conv2d(3, 3, 3, padding=1, padding_mode="replicate") for _ in range(2))
    for layer, offset in ((lift, 20.0), (drop, -20.0)):
        nn.init.dirac_(layer.weight), nn.init.constant_(layer.bias, offset)
    lift.padding_mode = "zeros"
    network = Net(lambda m, x: m.drop(m.lift(m.body(x))), body=smoother(), lift=lift, drop=drop)
    onnx.save(export(network), model := tmp_path / "m.onnx")
    command = "convert", model, "-o", tmp_path, "--val", clean, "--sigma", 25, "--max-drop", 0.1

    status, output, _ = cli(*command, "--int8")
    found = re.findall(r"(--(?:setting|keep-float) [^.]*?) would meet it", " ".join(output.split()))
    assert status == 1 and "times as long as all-integer" in " ".join(output.split())
    wide, kept = map(shlex.split, found)
    assert wide == ["--setting", "int8-a16"] and cli(*command, *wide)[0] == 0
    assert "/lift/Conv" in " ".join(kept) and cli(*command, "--int8", *kept)[0] == 0


def test_the_passes_that_changed_the_graph_are_recorded():
    torch.manual_seed(0)
    quantizer = exporter_for(read_onnx(export(smoother()), "m")).quantizer
    assert quantizer.kept(SETTINGS["int8-ptq"]) == ["Choosing ranges", "Rounding weights"]


def test_a_few_wild_patches_do_not_set_the_ranges(monkeypatch):
    torch.manual_seed(0)
    # A white pixel drives a tensor a thousand times as far, where tanh has long been flat.
    first, last = conv(3, 4, k=1), conv(4, 3, k=1)
    first.weight.data = torch.eye(4, 3)[:, :, None, None]
    first.weight.data[:, 0] += torch.tensor([0, 0, 0, 1e5])[:, None, None]
    first.bias.data = torch.tensor([0, 0, 0, -0.99e5])
    mix = conv(4, 4, k=1)
    mix.weight.data = torch.eye(4)[:, :, None, None] - torch.eye(4)[3][None, :, None, None]
    mix.bias.data.zero_()
    graph = read_onnx(export(seq(first, nn.ReLU(), mix, nn.Tanh(), last)), "m")

    def patches(_, count, side, seed):
        noisy = np.random.default_rng(seed).integers(0, 240, (count, side, side, 3))
        noisy[0, 0, 0] = 255
        return ((noisy / 255).astype(np.float32),) * 2

    monkeypatch.setattr(Calibration, "patches", patches)
    quantizer = exporter_for(graph).quantizer
    tuned, plain = (quantizer(SETTINGS[name]) for name in ("int8-ptq", "int8-minmax"))
    error = quantizer.context.held_out.error
    assert len(quantizer.context.patches) == context.FITTED_PATCHES - 1
    assert error(tuned) < error(plain) / 20


def test_qat_trains_through_a_normalisation_and_leaves_it_float(monkeypatch):
    monkeypatch.setattr(qat, "STEPS", 3)
    torch.manual_seed(0)
    module = around([nn.InstanceNorm2d(8), nn.Tanh()])
    quantizer = exporter_for(read_onnx(export(module), "m")).quantizer
    start = quantizer(SETTINGS["int8-ptq"])
    (trained,) = passes.TRAINING.propose(quantizer.context, start)
    assert (trained.nodes[0].op.bias != start.nodes[0].op.bias).all()
    kept = [(a.op, b.op) for a, b in zip(start.nodes, trained.nodes, strict=True) if a.keep_float]
    assert kept and all(before is after for before, after in kept)
    error = quantizer.context.held_out.error
    assert error(trained) < 2 * error(start)
