"""Other tools' quantized files are known as such, and have a float form to be timed beside."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnxruntime import quantization
from torch import nn

import hetgan_edge
from hetgan_edge.runtime.denoiser import open_bytes
from hetgan_edge.runtime.ort.dequantized import dequantized
from tests.foreign_files import box_blur, hybrid
from tests.support import Net, distance, export

IMAGE = np.random.default_rng(0).random((24, 32, 3), np.float32)


class OneImage(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"x": IMAGE.transpose(2, 0, 1)[None]}]

    def get_next(self):
        return self.left.pop() if self.left else None


def by_onnx_runtime(folder, form):
    """Its quantizer's file of a network with operators that `convert` does not take."""
    layers = {"a": nn.Conv2d(3, 4, 3, padding=1, bias=False), "b": nn.Conv2d(4, 3, 1, bias=False)}
    module = Net(lambda m, x: x + m.b(m.a(x).sin().sigmoid()), **layers)
    source, path = folder / "float.onnx", folder / f"{form}.onnx"
    onnx.save(export(module), source)
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
    else:
        quantization.quantize_static(source, path, OneImage(), quantization.QuantFormat[form])
    return source, path


def with_weights(path, element, restore):
    """Float activations, and weights of this type that `restore` makes float."""
    scale = ["scale"] if restore == "DequantizeLinear" else []
    options = {} if scale else {"to": TensorProto.FLOAT}
    nodes = [
        helper.make_node(restore, ["stored", *scale], ["kernel"], **options),
        helper.make_node("Conv", ["x", "kernel"], ["y"]),
    ]
    ends = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 3, "h", "w"])] for n in "xy"]
    weights = [
        helper.make_tensor("stored", element, [3, 3, 1, 1], np.eye(3, dtype=int).ravel().tolist()),
        helper.make_tensor("scale", TensorProto.FLOAT, [], [1]),
    ]
    graph, opsets = helper.make_graph(nodes, "g", *ends, weights), [helper.make_opsetid("", 21)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


@pytest.mark.parametrize(
    ("element", "restore"),
    [
        ("FLOAT", "Cast"),
        ("FLOAT16", "Cast"),
        ("INT8", "Cast"),
        ("INT8", "DequantizeLinear"),
        ("INT4", "DequantizeLinear"),
    ],
)
def test_narrow_onnx_weights_are_not_plain_float(tmp_path, element, restore):
    path = with_weights(tmp_path / "m.onnx", getattr(TensorProto, element), restore)
    denoiser = hetgan_edge.open_denoiser(path)
    engine, floats = denoiser.engine, open_bytes(denoiser.engine.dequantized(), "floats.onnx")
    assert (engine.quantized, engine.integer_activations) == (element != "FLOAT", False)
    assert not floats.engine.quantized
    assert distance(floats(IMAGE), IMAGE) == 0


def test_narrow_tflite_weights_are_not_plain_float(tmp_path):
    files = box_blur(tmp_path / "a.tflite"), hybrid(tmp_path / "b.tflite")
    engines = [hetgan_edge.open_denoiser(file).engine for file in files]
    assert [(each.quantized, each.integer_activations) for each in engines] == [
        (False, False),
        (True, False),
    ]


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_the_float_form_does_the_same_work(tmp_path, form):
    source, path = by_onnx_runtime(tmp_path, form)
    floats = open_bytes(dequantized(onnx.load(path)), "floats.onnx")
    assert hetgan_edge.open_denoiser(path).engine.integer_activations
    assert not floats.engine.quantized
    assert floats.engine.macs_per_pixel == hetgan_edge.inspect(path).macs_per_pixel == 120
    if form != "dynamic":
        assert distance(floats(IMAGE), hetgan_edge.open_denoiser(source)(IMAGE)) < 0.01


def test_bench_times_a_file_with_operators_that_convert_lacks(cli, tmp_path):
    _, path = by_onnx_runtime(tmp_path, "dynamic")
    status, output, _ = cli("bench", path, "--runs", 1, "--threads", 1, "--json")
    plain, quantized = json.loads(output)
    assert (status, plain["setting"], quantized["setting"]) == (0, "fp32", "as given")
    assert quantized["speedup"] == pytest.approx(plain["median_ms"] / quantized["median_ms"])
    # Its ranges come from the whole image, so it has no tiles.
    assert plain["seconds_12mp"] > 0 and quantized["seconds_12mp"] is None


def test_a_file_with_no_float_form_is_timed_alone_with_a_note(cli, tmp_path):
    path = with_weights(tmp_path / "m.onnx", TensorProto.INT8, "Cast")
    model = onnx.load(path)
    model.graph.node.insert(0, helper.make_node("BitwiseNot", ["stored"], ["flipped"]))
    model.graph.node[1].input[0] = "flipped"
    onnx.save(model, path)
    status, output, errors = cli("bench", path, "--runs", 1, "--threads", 1)
    assert (status, output.count("m.onnx"), "vs float" in output) == (0, 1, False)
    assert "m.onnx has no float form" in errors
