import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from onnx import TensorProto, helper
from torch import nn

from hetgan_edge import InputError
from hetgan_edge.converters.readers.onnx.file import load_onnx
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.export.source import open_source
from hetgan_edge.graph import ir
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.graph.ops.resampling import DepthToSpace
from tests.converters.single_layers import GLOBAL, LOCAL
from tests.random_models import BLOCKS, conv, norm, seq
from tests.support import Net, distance, execute, export, smoother

IMAGE = np.random.default_rng(0).random((24, 48, 3), np.float32)


def pytorch(module):
    with torch.no_grad():
        return module(torch.from_numpy(IMAGE).permute(2, 0, 1)[None])[0].permute(1, 2, 0)


def test_the_new_exporter_reads_for_every_operator():
    torch.manual_seed(0)
    branches = nn.ModuleList(block() for block in (BLOCKS | LOCAL | GLOBAL).values())
    module = Net(
        lambda m, x: m.last(sum(branch(m.first(x)) for branch in m.branches)),
        first=conv(3),
        branches=branches,
        last=conv(8, 3),
    ).train()
    graph = open_source(module).graph
    assert module.training, "the caller's module is left as it was"
    assert distance(execute(graph, IMAGE), pytorch(module.eval())) < 1e-4


def test_a_dynamic_file_from_the_new_exporter_reads():
    module = seq(nn.PixelUnshuffle(2), conv(12, 12), nn.PixelShuffle(2)).eval()
    shapes = ({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},)
    program = torch.onnx.export(module, (torch.zeros(1, 3, 16, 20),), dynamic_shapes=shapes)
    assert distance(execute(read_onnx(program.model_proto, "m"), IMAGE), pytorch(module)) < 1e-5


@pytest.mark.parametrize("dynamic", [(), (0, 1, 2)])
@pytest.mark.parametrize("opset", [9, 17])
def test_channels_last_files_read(dynamic, opset):
    inner, mean = conv(3, 3), torch.tensor([0.4, 0.5, 0.6])
    module = Net(lambda m, x: x + m.a((x - mean).permute(0, 3, 1, 2)).permute(0, 2, 3, 1), a=inner)
    graph = read_onnx(export(module, (1, 24, 32, 3), dynamic, opset), "m")
    expected = module(torch.from_numpy(IMAGE)[None])[0].detach()
    assert distance(execute(graph, IMAGE), expected) < 1e-5


def test_norms_scales_pads_and_shuffles_fold_away():
    body = seq(
        nn.ZeroPad2d(1), nn.Conv2d(3, 8, 3, 2), norm(), nn.ReLU(), conv(8, 12), nn.PixelShuffle(2)
    )
    graph = read_onnx(export(Net(lambda m, x: m.body(x * 255) + x, body=body)), "m")
    kinds = [type(node.op) for node in graph.nodes]
    assert kinds == [ir.Conv, ir.Conv, DepthToSpace, ir.Arithmetic]
    assert graph.nodes[0].clamp == ir.RELU


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: m.a(x).tan(), r"Tan \(node '/Tan'\): this operator is not supported"),
        (lambda m, x: F.conv2d(x, m.a.weight, padding=(0, 1)), "turns 192x384 pixels into 190x384"),
        (lambda m, x: F.conv2d(F.pad(x, [1] * 4, value=1), m.a.weight), "Pad .* must be zero"),
        (lambda m, x: m.a(x).erf(), "Erf .* not supported"),
        (lambda m, x: m.a(x).reshape(1, 3, 4, 6, 32).reshape(1, 3, 24, 32), "Reshape .* baked"),
        (lambda m, x: F.max_pool2d(m.a(x), 2), "turns 192x384 pixels into 96x192"),
        (lambda m, x: m.a(x) * float("nan"), "NaN"),
        (lambda m, x: (m.a(x), x + 1), "2 outputs"),
    ],
)
def test_what_cannot_be_converted_is_named(function, message):
    with pytest.raises(InputError, match=f"^theirs.onnx: .*{message}"):
        read_onnx(export(Net(function, a=conv(3, 3))), "theirs.onnx")


@pytest.mark.parametrize(
    "function", [lambda m, x: x - m.a(x).mean(3, True), lambda m, x: m.a(x.flip(3)).flip(3)]
)
def test_what_is_not_done_to_an_image_is_read_at_one_size(function):
    network = Net(function, a=conv(3, 3))
    graph = read_onnx(export(network), "m", IMAGE.shape[:2])
    assert graph.size and distance(execute(graph, IMAGE), pytorch(network)) < 1e-5


def test_one_refusal_lists_every_layer_at_fault_by_its_own_name():
    def forward(m, x):
        x = m.soft(m.a(x).sign())
        return m.b(F.pad(x, [1] * 4, value=1)).cumsum(2).tan().sign()

    network = Net(forward, a=conv(3, 3), soft=nn.SELU(), b=nn.Conv2d(3, 3, 3))
    with pytest.raises(InputError) as refusal:
        read_onnx(export(network), "m")
    listed = ("Sign (nodes '/Sign', '/Sign_1')", "'/soft/Selu'", "Pad (", "CumSum (", "Tan (")
    assert all(part in str(refusal.value) for part in (*listed, "export it again"))
    assert "Conv" not in str(refusal.value)


def test_a_split_convolution_becomes_one_for_each_part():
    def forward(m, x):
        left, right = m.depthwise(m.first(x)).chunk(2, 1)
        return m.last(left * right)

    network = Net(forward, first=conv(3, 8), depthwise=conv(groups=8), last=conv(4, 3))
    graph = read_onnx(export(network), "m")
    assert [shape.channels for shape in graph.shapes.values()] == [3, 4, 4, 4, 4, 4, 3]
    assert distance(execute(graph, IMAGE), pytorch(network)) < 1e-5


@pytest.mark.parametrize(("mode", "fill"), [("reflect", "reflect"), ("constant", "zeros")])
@pytest.mark.parametrize("dynamic", [(), (2, 3)])
def test_padding_to_a_multiple_is_left_to_the_tiler(mode, fill, dynamic):
    def forward(m, x):
        height, width = x.shape[2:]
        padded = F.pad(x, (0, -width % 16, 0, -height % 16), mode)
        return x - m.body(padded)[..., :height, :width]

    body = seq(conv(3, stride=2), nn.ConvTranspose2d(8, 3, 2, 2))
    graph = read_onnx(export(Net(forward, body=body), (1, 3, 24, 40), dynamic), "m")
    assert (measure_geometry(graph).stride, graph.fill, len(graph.nodes)) == (16, fill, 3)


def test_a_graph_that_fits_only_one_size_says_so():
    network = Net(
        lambda m, x: m.b(m.a(x)), a=nn.Conv2d(3, 8, 3, 2), b=nn.ConvTranspose2d(8, 3, 3, 2)
    )
    with pytest.raises(InputError, match="fit together only at 25x33"):
        read_onnx(export(network, (1, 3, 25, 33), ()), "m")


def test_nan_weights_are_refused():
    module = smoother()
    module.first.weight.data[0, 0, 0, 0] = float("nan")
    with pytest.raises(InputError, match="NaN or infinite weights"):
        read_onnx(export(module), "m")


def test_a_model_whose_result_depends_on_the_size_is_refused(tmp_path):
    module = Net(lambda m, x: m.a(x) * (100 / torch._shape_as_tensor(x)[2]), a=conv(3, 3))
    onnx.save(export(module), tmp_path / "m.onnx")
    with pytest.raises(InputError, match="depends on the image's size"):
        open_source(tmp_path / "m.onnx")


def test_absurd_sizes_are_refused_before_anything_is_allocated(tmp_path):
    model = export(smoother())
    model.graph.initializer[0].dims[0] = 2**40
    onnx.save(model, tmp_path / "m.onnx")
    with pytest.raises(InputError, match="absurd size"):
        load_onnx(tmp_path / "m.onnx")

    model = export(smoother())
    model.graph.initializer.append(helper.make_tensor("big", TensorProto.INT64, [2], [2**20] * 2))
    model.graph.node.insert(0, helper.make_node("ConstantOfShape", ["big"], ["unused"]))
    with pytest.raises(InputError, match="would hold"):
        read_onnx(model, "m")


def test_external_data_must_lie_in_the_models_folder(tmp_path):
    path = tmp_path / "inner" / "m.onnx"
    path.parent.mkdir()
    onnx.save(export(smoother()), path, save_as_external_data=True, location="w", size_threshold=0)
    assert distance(execute(open_source(path).graph, IMAGE), pytorch(smoother())) < 1e-5

    (path.parent / "w").rename(tmp_path / "w")
    (path.parent / "link").symlink_to(tmp_path / "w")
    for location in ("../w", str(tmp_path / "w"), "link"):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match="not a readable ONNX model"):
            load_onnx(path)
