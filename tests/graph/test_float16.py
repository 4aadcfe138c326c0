"""Back ends that compute in float16 get files that keep within it, or none."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import hetgan_edge
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.export.fitting import for_target
from hetgan_edge.graph import execute, ir
from hetgan_edge.graph.float16.rescale import values_within_half
from hetgan_edge.graph.ops.resampling import Reduce
from hetgan_edge.progress import silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.targets.catalogue import TARGETS
from tests.converters.conftest import little_calibration  # noqa: F401
from tests.support import Net, distance, export, exporter_for, photo, smoother, with_noise

pytestmark = pytest.mark.usefixtures("little_calibration")

NOISY = with_noise(photo(32, 32))
IMAGE = torch.from_numpy(NOISY / np.float32(255)).permute(2, 0, 1)[None]


def network(middle, gain, after=0.02, bias=True):
    torch.manual_seed(0)
    a, b = nn.Conv2d(3, 16, 3, padding=1, bias=bias), nn.Conv2d(16, 3, 3, padding=1)
    a.weight.data *= gain
    b.weight.data *= after
    return Net(lambda m, x: x + m.b(middle(m.a(x))), a=a, b=b)


def layer_norm(y):
    y = y - y.mean(1, keepdim=True)
    return y / ((y * y).mean(1, keepdim=True) + 1e-6).sqrt()


def graph_of(*arguments, **options):
    return read_onnx(export(network(*arguments, **options)), "large")


def aimed(usual, name="gpu"):
    return for_target(usual, TARGETS[name], True, silent)


def in_float16(graph, images, integers_too=True):
    """The output of a back end that holds even a mean's sum in float16."""

    def operate(node, inputs):
        op = node.op
        if node.integer and not integers_too:
            return execute.apply(op, inputs, images.shape[2:])
        if isinstance(op, ir.Conv):
            op = replace(op, weight=torch.tensor(op.weight).half().float().numpy())
        output = execute.apply(op, [x.half().float() for x in inputs], images.shape[2:])
        count = inputs[0].numel() / output.numel() if isinstance(op, Reduce) else 1
        return (output * count).half().float() / count

    return execute.simulate(graph, images, operate, execute.fake_quantizer(graph))


def levels_off(graph, exact, images=IMAGE, **options):
    error = in_float16(graph, images, **options) - execute.run(exact, images)
    return float(error.abs().nan_to_num(1.0).max()) * 255


LARGE = {
    "a layer norm": (layer_norm, 1500, 0.2),
    "a norm after a curve": (lambda y: layer_norm(F.elu(y)), 3000, 0.2),
    "a reciprocal root": (lambda y: y * ((y * y).mean(1, keepdim=True) + 1e-6).rsqrt(), 1500, 0.2),
    "an instance norm's sum": (nn.InstanceNorm2d(16), 100, 0.2),
    "a pooled sum": (lambda y: y * F.elu(y).mean((2, 3), keepdim=True), 300, 2e-5),
    "a stretch of ReLUs": (lambda y: F.max_pool2d(y.relu(), 3, 1, 1), 2e5, 3e-6),
    "a clamp": (lambda y: y.clamp(-9e4, 8e4), 2e5, 3e-6),
    "a gate": (lambda y: y * y.relu(), 1000, 1e-6),
}


@pytest.mark.parametrize("setting", ["fp32", "int8-minmax"])
@pytest.mark.parametrize("case", LARGE)
def test_what_would_overflow_is_rescaled_and_gives_the_same_pixels(case, setting):
    usual = exporter_for(graph_of(*LARGE[case]), tile=48)(SETTINGS[setting])
    fitted, integer = aimed(usual), setting != "fp32"
    assert fitted.rescalings and not fitted.overflows
    if not integer:
        assert levels_off(usual.graph, usual.graph) > 5
        assert levels_off(fitted.graph, usual.graph) < 0.5
    assert in_float16(fitted.graph, IMAGE).isfinite().all()
    assert aimed(replace(usual, graph=fitted.graph)).graph is fitted.graph
    assert distance(execute.run(fitted.graph, IMAGE), execute.run(usual.graph, IMAGE)) < 1e-6
    for suffix in ("tflite", "onnx"):
        pixels = [each.candidate(suffix).denoiser(NOISY) for each in (fitted, usual)]
        assert distance(*pixels) <= 1


def test_qualcomm_rescales_for_its_float_layers_only():
    integer, mixed = (
        exporter_for(graph_of(*LARGE[case]), tile=32)(SETTINGS["int8-minmax"])
        for case in ("a stretch of ReLUs", "a layer norm")
    )
    assert aimed(integer, "qualcomm").graph is integer.graph
    assert levels_off(mixed.graph, mixed.graph, integers_too=False) > 5
    assert levels_off(aimed(mixed, "qualcomm").graph, mixed.graph, integers_too=False) < 2.5


def test_nothing_changes_where_nothing_overflows():
    small, large = (exporter_for(graph_of(layer_norm, n))(SETTINGS["fp16"]) for n in (5, 1500))
    assert aimed(small).graph is small.graph and not aimed(small).rescalings
    assert aimed(large, "cpu").graph is large.graph


def test_a_mean_of_the_image_is_summed_over_the_files_tile():
    graph = graph_of(lambda y: y * y.mean((2, 3), keepdim=True), 1)
    small, large = (exporter_for(graph, tile)(SETTINGS["fp32"]) for tile in (48, 1024))
    assert not aimed(small).rescalings and "has a sum of" in aimed(large).rescalings[0]


def test_an_overflow_that_only_a_hard_edge_causes_is_found():
    graph = graph_of(layer_norm, 1500)
    dim = IMAGE / 1000
    assert levels_off(graph, graph, dim) < 0.5
    assert levels_off(values_within_half(graph, graph.producers, dim, (32, 32)).graph, graph) < 0.5


def test_an_epsilon_still_keeps_a_black_image_from_nan():
    usual = exporter_for(graph_of(layer_norm, 1500, bias=False))(SETTINGS["fp32"])
    assert levels_off(aimed(usual).graph, usual.graph, torch.zeros_like(IMAGE)) < 0.5


def test_a_range_that_float16_cannot_span_is_not_traded_for_underflow():
    graph = graph_of(lambda y: layer_norm((y * y) * (y * y)), 3000, 0.2, bias=False)
    result = values_within_half(graph, graph.producers, IMAGE / 100, (32, 32))
    assert result.left and result.graph is graph


def test_a_layer_that_cannot_be_rescaled_fails_by_name(cli, clean, tmp_path):
    model, output = tmp_path / "large.onnx", tmp_path / "out"
    onnx.save(export(network(lambda y: (y.exp() + 1).sqrt(), 12, 1e-5)), model)
    status, *printed = cli(
        "convert", model, "--target=gpu", "--tile=32", "--val", clean, "-o", output
    )
    said = " ".join(" ".join(printed).split())
    assert status == 1 and "layer /Exp has a value of" in said and "overflow" in said
    assert all(path.stem.endswith("report") for path in output.iterdir())


@pytest.mark.parametrize("target", [None, "cpu", "gpu"])
def test_an_fp16_file_holds_weights_that_were_too_large(clean, tmp_path, target):
    model = smoother()
    model.first.weight.data *= 1e6
    model.last.weight.data /= 1e6
    onnx.save(export(model), tmp_path / "m.onnx")
    result = hetgan_edge.convert(
        tmp_path / "m.onnx", "fp16", tmp_path, target=target, tile=32, val=clean, max_drop=0.01
    )
    assert result.passed


def test_weights_that_no_rescaling_fits_are_refused_by_name(clean, tmp_path):
    onnx.save(export(network(torch.tanh, 1e16)), tmp_path / "m.onnx")
    with pytest.raises(hetgan_edge.InputError, match=r"layer /a/Conv has a weight .* overflow"):
        hetgan_edge.convert(tmp_path / "m.onnx", "fp16", tmp_path, tile=32, val=clean)
