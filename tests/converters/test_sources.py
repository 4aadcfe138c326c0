"""Each kind of file or module that can be converted, and those that are refused unread."""

import json
import pickle
import zipfile

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn

from hetgan_edge import InputError, convert, open_denoiser
from hetgan_edge.converters.readers.keras import file as keras_file
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.converters.readers.tflite.reader import read_tflite
from hetgan_edge.converters.writers.tflite.writer import write_tflite
from hetgan_edge.export.source import open_source
from hetgan_edge.models.catalogue import bundled_int8
from hetgan_edge.targets.catalogue import XNNPACK
from hetgan_edge.targets.legalise import legalise
from tests.converters.bounds import pytorch
from tests.converters.single_layers import GLOBAL, LOCAL
from tests.random_models import BLOCKS, around, conv, seq
from tests.support import Net, distance, execute, export, photo, smoother

PHOTO = photo(24, 48)
IMAGE = PHOTO.astype(np.float32) / 255
# Our writer spells these as joined rows or a pad of -3e38, which other tools do not.
OUR_OWN = {"reflect", "wide reflect", "replicate", "strided reflect", "bicubic", "maximum"}


def equals(graph, module, tolerance=1e-5):
    return distance(execute(graph, IMAGE), pytorch(module, PHOTO)) < tolerance


def test_every_layer_reads_back_from_tflite():
    torch.manual_seed(0)
    makers = [make for name, make in (BLOCKS | LOCAL | GLOBAL).items() if name not in OUR_OWN]
    for start in range(0, len(makers), 8):
        branches = nn.ModuleList(make() for make in makers[start : start + 8])
        module = around([Net(lambda m, x: sum(b(x) for b in m.all), all=branches)])
        data = write_tflite(
            legalise(read_onnx(export(module, (1, 3, 24, 36)), "m"), XNNPACK), (36, 60), {}
        )
        assert equals(read_tflite(data, "m"), module)


def test_a_tflite_file_with_float16_weights_is_a_source(tmp_path):
    graph = read_onnx(export(smoother()), "m")
    (path := tmp_path / "m.tflite").write_bytes(
        write_tflite(legalise(graph, XNNPACK), (20, 28), {}, half=True)
    )
    assert equals(open_source(path).graph, smoother(), 1e-3)


def test_a_float16_onnx_file_is_a_source(tmp_path):
    half = Net(lambda m, x: m.body(x.half()) * 0.5, body=smoother().half())
    model = export(half)
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(model, tmp_path / "m.onnx")
    assert equals(open_source(tmp_path / "m.onnx").graph, half, 1e-3)


def test_quantized_sources_are_sent_back_to_float(tmp_path):
    faked = Net(lambda m, x: torch.fake_quantize_per_tensor_affine(x, 0.01, 0, 0, 255) * 2)
    onnx.save(export(faked), tmp_path / "m.onnx")
    trained = seq(conv(3, 3), torch.ao.quantization.FakeQuantize())
    for model in (tmp_path / "m.onnx", trained, faked, bundled_int8("edge-tiny-25")):
        with pytest.raises(InputError, match="start from the float model"):
            open_source(model)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_both_forms_of_weight_norm_convert_and_are_left_as_they_were():
    old, new = nn.utils.weight_norm(conv(3)), nn.utils.parametrizations.weight_norm(conv(8, 3))
    old.weight_g.data *= 2
    module = seq(old, nn.ReLU(), new)
    names = list(module.state_dict())
    assert equals(open_source(module).graph, module)
    assert list(module.state_dict()) == names


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """It takes any size, by padding itself to a multiple of 8."""

    def forward(m, x):
        height, width = x.shape[2:]
        left, right = m.a(F.pad(x, (0, -width % 8, 0, -height % 8), "replicate")).chunk(2, 1)
        return x + m.b(left.clamp(0.0, float("inf")) * right)[..., :height, :width]

    module = Net(forward, a=conv(3), b=conv(4, 3)).eval()
    shapes = ({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},)
    exported = torch.export.export(module, (torch.zeros(1, 3, 20, 28),), dynamic_shapes=shapes)
    torch.export.save(exported, path := tmp_path_factory.mktemp("pt2") / "theirs.pt2")
    return module, path


def test_a_pt2_file_is_a_source(program):
    source = open_source(program[1])
    assert (source.name, source.graph.multiple, source.graph.fill) == ("theirs", 8, "replicate")
    assert equals(source.graph, program[0])


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        ("weights_config.json", '"use_pickle": false', '"use_pickle": true', "a.weight is pickled"),
        ("model.json", "aten.conv2d.default", "aten.from_file.default", "nodes 'a', 'b'"),
        ("model.json", "_operator.mod", "_operator.call", "_operator.call .* not supported"),
        ("model.json", "aten.mul.Tensor", "aten.mul.__init__", "not supported"),
    ],
)
def test_a_pt2_file_runs_no_code(program, tmp_path, member, old, new, message):
    with zipfile.ZipFile(program[1]) as good, zipfile.ZipFile(tmp_path / "m.pt2", "w") as bad:
        for name in good.namelist():
            data = good.read(name)
            if name.endswith(member):
                data = json.dumps(json.loads(data)).replace(old, new)
            elif name.endswith(".pt") or (name.endswith("weight_0") and "pickle" in old):
                data = pickle.dumps(Trap(tmp_path / "ran"))
            bad.writestr(name, data)
    with pytest.raises(InputError, match=message):
        open_source(tmp_path / "m.pt2")
    assert not (tmp_path / "ran").exists()


def test_bare_weights_ask_for_their_class_and_run_no_code(tmp_path):
    weights = conv().state_dict()
    torch.save(weights, tmp_path / "m.pth")
    safetensors.torch.save_file(weights, tmp_path / "m.safetensors")
    for model in (tmp_path / "m.pth", tmp_path / "m.safetensors"):
        with pytest.raises(InputError, match=r"convert net.py:Net --weights"):
            open_source(model)
    with pytest.raises(InputError, match="load it into its module"):
        open_source(weights)
    (tmp_path / "bare.pth").write_bytes(pickle.dumps(Trap(tmp_path / "ran"), protocol=2))
    torch.save({"params": weights, "extra": Trap(tmp_path / "ran")}, tmp_path / "m.pth")
    for model in (tmp_path / "bare.pth", tmp_path / "m.pth"):
        with pytest.raises(InputError, match="could run code"):
            open_source(model)
    assert not (tmp_path / "ran").exists()


def test_a_keras_file_names_the_extra_and_is_only_for_convert(tmp_path, monkeypatch):
    monkeypatch.setattr(keras_file, "find_spec", lambda _: None)
    (path := tmp_path / "m.keras").touch()
    with pytest.raises(InputError, match=r"pip install \"\.\[tensorflow\]\""):
        open_source(path)
    with pytest.raises(InputError, match="convert it first"):
        open_denoiser(path)


def test_a_model_with_its_own_way_at_odd_sizes_says_so(tmp_path):
    def forward(m, x):
        return x + F.interpolate(m.a(x), x.shape[2:], mode="bilinear")

    onnx.save(export(Net(forward, a=conv(3, 3, stride=2))), tmp_path / "own.onnx")
    onnx.save(export(smoother()), tmp_path / "plain.onnx")
    assert "sides 2 divides" in open_source(tmp_path / "own.onnx").notes[0]
    assert open_source(tmp_path / "plain.onnx").notes == ()


def test_a_model_of_too_many_weights_is_refused_unread(tmp_path):
    with (tmp_path / "m.onnx").open("wb") as file:
        file.truncate(404_000_000)
    for model in (tmp_path / "m.onnx", nn.Linear(10_000, 10_100, device="meta")):
        with pytest.raises(InputError, match="101 million weights, and at most 100 million"):
            open_source(model)


def test_a_model_that_pools_and_pads_gives_its_own_result_through_denoise(clean, tmp_path):
    def forward(m, x):
        height, width = x.shape[2:]
        features = m.a(F.pad(x, (0, -width % 16, 0, -height % 16)))
        return x + m.b(features * features.mean((2, 3), True))[..., :height, :width]

    module = Net(forward, a=conv(3), b=conv(8, 3))
    onnx.save(export(module), tmp_path / "m.onnx")
    result = convert(tmp_path / "m.onnx", "fp32", tmp_path, val=clean, sigma=25)
    card = result.card
    assert (card.global_reach, card.fill, card.stride, card.halo) == (True, "zeros", 16, 16)
    assert abs(card.tiling_drop) > 0 and "cannot join exactly" in " ".join(result.report.notes)
    wide = photo(21, 700)
    for file in result.files[:2]:
        # A quarter of a level, since each runtime adds up a mean in its own order.
        output = open_denoiser(file, 1)(wide.astype("f4") / 255)
        assert distance(output, pytorch(module, wide)) < 1e-3
