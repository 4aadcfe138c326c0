"""Other tools' ONNX files give their whole-image result, or are refused."""

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import hetgan_edge
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime import foreign
from hetgan_edge.runtime.denoiser import open_bytes
from tests.random_models import BLOCKS, C, conv, nearest, seq
from tests.support import Net, distance, export


def resized(mode, **options):
    return seq(nn.AvgPool2d(2), conv(), nn.Upsample(scale_factor=2, mode=mode, **options))


def layer_norm(m, x):
    return m.norm(x.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(x.shape)


def haar(m, x):
    bands = [x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)]
    return F.pixel_shuffle(m.a(torch.cat(bands, 1)), 2)


def padded_inside(multiple, lead=0):
    def forward(m, x):
        h, w = x.shape[2:]
        top = -h % multiple // 2 * lead
        y = m.a(F.pad(x, (0, -w % multiple, top, -h % multiple - top), "replicate"))
        return y[..., top : top + h, :w]

    return Net(forward, a=BLOCKS["strided"]())


def attention(m, x):
    tokens = x.flatten(2)
    return (tokens @ (tokens.transpose(1, 2) @ tokens).softmax(1)).reshape(x.shape)


# Each with its stride and receptive radius, counting a 3x3 convolution on either side.
LOCAL = {
    "reflection": (lambda: conv(k=5, padding_mode="reflect"), 1, 4),
    "one-sided padding": (
        lambda: seq(nn.ReplicationPad2d((4, 0, 0, 0)), nn.Conv2d(C, C, (1, 5))),
        1,
        6,
    ),
    "padding afterwards": (lambda: seq(nn.Conv2d(C, C, 3), nn.ZeroPad2d(1)), 1, 3),
    "blanked edge": (lambda: Net(lambda m, x: F.pad(x[..., 2:, :], (0, 0, 2, 0))), 1, 3),
    "a tap past the first scene": (lambda: conv(d=400), 1, 402),
    "an operator with no name here": (lambda: Net(lambda m, x: x.cumsum(1).atan()), 1, 2),
    "far reach": (lambda: conv(d=70), 1, 72),
    "activations": (lambda: seq(nn.GELU(), nn.Hardswish(), nn.Softmax(1), nn.ELU()), 1, 2),
    "layer norm": (lambda: Net(layer_norm, norm=nn.LayerNorm(C)), 1, 2),
    "channel split": (lambda: Net(lambda m, x: m.a(torch.mul(*x.chunk(2, 1))), a=conv(4)), 1, 3),
    "bilinear": (lambda: resized("bilinear"), 2, 5),
    "bicubic": (lambda: resized("bicubic"), 2, 7),
    "wavelet": (lambda: Net(haar, a=conv(4 * C, 4 * C)), 2, 5),
    "stride 64": (
        lambda: Net(lambda m, x: x + m.a(x), a=seq(nn.MaxPool2d(64), nn.Upsample(scale_factor=64))),
        64,
        65,
    ),
    "stride 5": (lambda: seq(nn.Conv2d(C, C, 5, 5), nn.ConvTranspose2d(C, C, 5, 5)), 5, 6),
    "enlarging first": (lambda: seq(nearest(), conv(), nn.MaxPool2d(2)), 1, 3),
    "padding inside": (lambda: padded_inside(16), 16, 4),
}
GLOBAL = {
    "GlobalAveragePool": lambda: Net(lambda m, x: x * F.adaptive_avg_pool2d(x, 1)),
    "ReduceMax": lambda: Net(lambda m, x: x - x.amax(3, True)),
    "InstanceNormalization": lambda: nn.GroupNorm(2, C),
    "Resize": lambda: resized("bilinear", align_corners=True),
    "circular padding": lambda: conv(padding_mode="circular"),
    "CumSum": lambda: Net(lambda m, x: x.cumsum(2) / 50),
    "flip": lambda: Net(lambda m, x: x + x.flip(2)),
    "a ramp": lambda: Net(lambda m, x: x + torch.arange(x.shape[3]) / 99),
    "a factor from the size": lambda: Net(lambda m, x: x * 50 / x.shape[2]),
    "a faint mean": lambda: Net(lambda m, x: x + x.mean((2, 3), True) / 1000),
    "MatMul": lambda: Net(attention),
}


def opened(block, side=320, dynamic=(2, 3)):
    torch.manual_seed(0)
    module = seq(conv(3), block(), conv(C, 3))
    data = export(module, (1, 3, side, side), dynamic).SerializeToString()
    return module, open_bytes(data, "m.onnx", 1)


def off(module, denoiser, height, width, tile=None):
    image = np.random.default_rng(0).random((height, width, 3), np.float32)
    image *= np.linspace(0.1, 1, width, dtype=np.float32)[:, None]
    with torch.no_grad():
        whole = module(torch.from_numpy(image).permute(2, 0, 1)[None])[0].permute(1, 2, 0)
    return distance(denoiser(image, tile), whole)


@pytest.mark.parametrize("name", LOCAL)
def test_the_geometry_is_measured_and_tiles_join_exactly(name):
    block, stride, radius = LOCAL[name]
    module, denoiser = opened(block, 4 * stride if stride > 4 else 16)
    geometry = denoiser.engine.geometry
    assert (geometry.stride, geometry.halo) == (stride, Geometry(stride, radius).halo)
    tile = 2 * geometry.halo + stride * -(-8 // stride)
    assert len(denoiser.plan(tile + stride, tile + 2 * stride, tile)) >= 4
    assert off(module, denoiser, tile + stride, tile + 2 * stride, tile) < 1e-5


@pytest.mark.parametrize("cause", GLOBAL)
def test_a_file_that_cannot_be_tiled_runs_whole(cause):
    module, denoiser = opened(GLOBAL[cause], 8)
    assert denoiser.engine.obstacle
    assert off(module, denoiser, 30, 46, tile=16) < 1e-4


@pytest.mark.parametrize(
    "block",
    [
        LOCAL["reflection"][0],
        lambda: padded_inside(16),
        lambda: padded_inside(4, lead=1),
        lambda: Net(
            lambda m, x: x + F.interpolate(F.max_pool2d(x, 2), x.shape[2:], mode="bilinear")
        ),
    ],
)
def test_a_size_that_the_file_takes_is_not_padded(block):
    module, denoiser = opened(block, 16)
    assert off(module, denoiser, 53, 75, tile=48) < 1e-5


def test_a_size_that_the_file_does_not_take_is_mirrored_to_the_next_that_it_does():
    _, denoiser = opened(lambda: seq(BLOCKS["shuffles"](), GLOBAL["GlobalAveragePool"]()), 8)
    image = np.random.default_rng(0).random((21, 35, 3), np.float32)
    whole = denoiser.engine.run(np.pad(image, ((0, 1), (0, 1), (0, 0)), "symmetric"))
    np.testing.assert_array_equal(denoiser(image), whole[:21, :35])
    assert opened(LOCAL["reflection"][0], 8)[1](image[:1, :1]).shape == (1, 1, 3)


@pytest.mark.parametrize(
    ("cause", "least", "most"), [("ReduceMax", 30e6, 32e6), ("MatMul", 1e4, 2e4)]
)
def test_a_photo_too_large_to_run_whole_is_refused(cause, least, most):
    _, denoiser = opened(GLOBAL[cause], 8)
    assert least < denoiser.engine.measurement.most_pixels < most
    with pytest.raises(hetgan_edge.InputError, match=r"cannot be tiled.* at most .* not 8000x6000"):
        denoiser.plan(6000, 8000)


def test_a_local_file_is_tiled_at_any_size_that_is_too_large_to_run_whole(monkeypatch):
    monkeypatch.setattr(foreign, "WHOLE_BYTES", 1000)
    _, denoiser = opened(lambda: padded_inside(16), 16)
    image = np.random.default_rng(0).random((53, 75, 3), np.float32)
    whole = denoiser.engine.run(np.pad(image, ((0, 11), (0, 5), (0, 0)), "symmetric"))
    assert len(denoiser.plan(53, 75, 48)) > 1
    assert distance(denoiser(image, 48), whole[:53, :75]) < 1e-5


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (lambda: conv(d=6), "across half of its tile"),
        (GLOBAL["GlobalAveragePool"], "across half of its tile"),
        (lambda: Net(lambda m, x: x * F.avg_pool2d(x, 16)), "across half of its tile"),
    ],
)
def test_a_static_file_that_cannot_be_tiled_takes_only_what_fits(cli, tmp_path, block, cause):
    module, denoiser = opened(block, 16, dynamic=())
    assert off(module, denoiser, 16, 16) < 1e-5
    with pytest.raises(hetgan_edge.InputError, match=f"{cause}.*17x16 photo does not fit"):
        denoiser(np.zeros((16, 17, 3), np.uint8))
    (tmp_path / "m.onnx").write_bytes(denoiser.data)
    status, output, _ = cli("inspect", tmp_path / "m.onnx")
    assert status == 0 and cause in next(line for line in output.splitlines() if "tiling" in line)


def test_a_size_that_is_baked_into_a_dynamic_file_is_named():
    _, denoiser = opened(lambda: Net(lambda m, x: x.reshape(1, C, 400).reshape(x.shape)), 20)
    with pytest.raises(hetgan_edge.InputError, match=r"Reshape.*baked into it"):
        denoiser(np.zeros((30, 30, 3), np.uint8))


def batch_statistics(m, x):
    centred = x - x.mean((0, 2, 3), True)
    return centred / (centred * centred).mean((0, 2, 3), True).sqrt()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("opset", [13, 17])
@pytest.mark.parametrize(
    ("layer", "part"),
    [
        (nn.BatchNorm2d(3), "BatchNormalization"),
        (nn.Dropout(), "Dropout"),
        (Net(lambda m, x: x + torch.randn_like(x)), "RandomNormalLike"),
        (Net(batch_statistics), "batch normalisation"),
    ],
)
def test_an_export_in_training_mode_is_refused(tmp_path, layer, part, opset):
    path, options = tmp_path / "m.onnx", {"dynamo": False, "opset_version": opset}
    training = torch.onnx.TrainingMode.TRAINING
    torch.onnx.export(layer, (torch.rand(1, 3, 8, 8),), path, training=training, **options)
    with pytest.raises(hetgan_edge.InputError, match=f"training mode, as its {part} shows"):
        hetgan_edge.open_denoiser(path)


def test_batch_normalisation_and_dropout_for_inference_are_tiled(tmp_path):
    model = export(seq(nn.BatchNorm2d(3), nn.ReLU()))
    model.graph.node[-1].op_type = "Dropout"
    onnx.save(model, tmp_path / "m.onnx")
    assert hetgan_edge.inspect(tmp_path / "m.onnx").receptive_field == 1
