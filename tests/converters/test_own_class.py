"""A user's class and checkpoint, modules with odd calls, and the choice among outputs."""

import gc
import os
import sys

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn

from hetgan_edge import InputError
from hetgan_edge.converters.readers.torch import exporters
from hetgan_edge.converters.readers.torch.weights import build_module
from hetgan_edge.export.source import Reading, open_source
from tests.converters.bounds import pytorch
from tests.random_models import conv
from tests.support import Net, distance, execute, export, photo, smoother

PHOTO = photo(24, 48)
IMAGE = PHOTO.astype(np.float32) / 255
SOURCE = """
from torch import nn

class Mine(nn.Sequential):
    def __init__(self, width, act="ReLU", bias=True):
        super().__init__(
            nn.Conv2d(3, width, 3, padding=1, bias=bias), getattr(nn, act)(), nn.Conv2d(width, 3, 1)
        )
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    return f"{tmp_path / 'net.py'}:Mine"


def test_a_class_and_its_weights_convert_from_the_command_line(mine, cli, clean, tmp_path):
    module = build_module(mine, {"width": 4, "act": "ELU", "bias": False}, None)
    torch.save({"params": module.state_dict(), "epoch": 3}, tmp_path / "best.pth")
    flags = "--arg", "width=4", "--arg", "act=ELU", "--arg", "bias=false", "--task", "other"
    status, _, errors = cli(
        "convert", mine, "--weights", tmp_path / "best.pth", *flags, "--val", clean, "-o", tmp_path
    )
    assert status == 0, errors
    graph = open_source(tmp_path / "best.fp32.onnx").graph
    assert distance(execute(graph, IMAGE), pytorch(module, PHOTO)) < 1e-5


def test_the_usual_wrappers_are_taken_off_and_an_average_comes_first(mine, tmp_path):
    state, stale = (build_module(mine, ["width=4"], None).state_dict() for _ in range(2))
    prefixed = {f"module.{key}": value for key, value in state.items()}
    safetensors.torch.save_file(prefixed, tmp_path / "0.safetensors")
    wrapped = [state, {"state_dict": prefixed}, {"params": stale, "params_ema": state}]
    for index, checkpoint in enumerate(wrapped, 1):
        torch.save(checkpoint, tmp_path / f"{index}.pth")
    for path in tmp_path.glob("[0-9].*"):
        torch.testing.assert_close(build_module(mine, ["width=4"], path).state_dict(), state)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Mine", ["width=5"], r"other shapes for 0.weight.*check --arg"),
        ("Mine", ["width=4", "bias=False"], r"the network has no 0.bias"),
        ("Mine", [], r"--arg KEY=VALUE.*'width'"),
        ("Mine", ["width"], "must be KEY=VALUE"),
        ("Yours", [], "defines no Yours, only Mine"),
    ],
)
def test_weights_or_arguments_that_do_not_fit_are_named(mine, tmp_path, name, arguments, message):
    torch.save(build_module(mine, ["width=4"], None).state_dict(), tmp_path / "m.pth")
    with pytest.raises(InputError, match=message):
        open_source(mine.replace(":Mine", f":{name}"), Reading(tmp_path / "m.pth", arguments))


def test_a_published_checkpoint_converts_by_itself(tmp_path):
    from spandrel.architectures.Compact import Compact

    module = Compact(num_feat=8, num_conv=1, upscale=2).eval()
    torch.save({"params": module.state_dict()}, tmp_path / "theirs.pth")
    source = open_source(tmp_path / "theirs.pth")
    assert (source.name, source.declared.task) == ("theirs", "upscale")
    assert distance(execute(source.graph, IMAGE), pytorch(module, PHOTO)) < 1e-5


def test_one_of_several_pictures_must_be_picked(tmp_path):
    module = Net(
        lambda m, x: {"map": m.a(x), "size": x.mean(), "clean": m.b(x)}, a=conv(3, 3), b=smoother()
    )
    with pytest.raises(InputError, match=r"3 outputs.*--pick.*'map'.*'clean'"):
        open_source(module)
    onnx.save(
        export(Net(lambda m, x: (m.a(x), m.b(x)), a=module.a, b=module.b)), tmp_path / "m.onnx"
    )
    for model, pick in (module, "clean"), (tmp_path / "m.onnx", "1"):
        graph = open_source(model, Reading(pick=pick)).graph
        assert distance(execute(graph, IMAGE), pytorch(module.b, PHOTO)) < 1e-5


def test_a_module_may_take_a_noise_map():
    class Told(nn.Module):
        def __init__(self):
            super().__init__()
            self.a = conv(4, 3)

        def forward(self, x, noise_map):
            return x - self.a(torch.cat([x, noise_map], 1)), x.mean()

    graph = open_source(module := Told()).graph
    stacked = torch.rand(1, 4, 24, 48)
    expected = module(stacked[:, :3], stacked[:, 3:])[0][0].permute(1, 2, 0).detach()
    assert distance(execute(graph, stacked[0].permute(1, 2, 0).numpy()), expected) < 1e-5


def test_an_output_that_loses_a_border_is_made_whole(tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 3, 3))
    onnx.save(export(module), tmp_path / "m.onnx")
    output = execute(open_source(tmp_path / "m.onnx").graph, IMAGE)
    assert (
        output.shape == IMAGE.shape and distance(output[2:-2, 2:-2], pytorch(module, PHOTO)) < 1e-5
    )


def assigned(m, x):
    x = x * 2
    x[:, :2] = m.a(x[:, :2])
    return x


TAIL = {
    "slice assignment": lambda: Net(assigned, a=conv(2, 2)),
    "gamma": lambda: Net(lambda m, x: (x + 0.01) ** 2.2),
    "softplus": lambda: Net(lambda m, x: F.softplus(m.a(x) * 100) / 100, a=conv(3, 3)),
    "a kernel of kernels": lambda: Net(
        lambda m, x: F.conv2d(x, F.conv2d(m.a.weight, m.b.weight), padding=1),
        a=conv(5, 3),
        b=nn.Conv2d(5, 3, 1),
    ),
    "a mean of each row": lambda: Net(lambda m, x: x * x.mean(3, True)),
}


@pytest.mark.parametrize("name", TAIL)
def test_rarer_layers_convert(name, tmp_path):
    onnx.save(export(module := TAIL[name](), (1, 3, 24, 48), ()), tmp_path / "m.onnx")
    graph = open_source(tmp_path / "m.onnx").graph
    assert distance(execute(graph, IMAGE), pytorch(module, PHOTO)) < 1e-4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux exports in a process of its own")
def test_a_crash_in_an_exporter_is_an_error(monkeypatch):
    exporters._warm_up()
    monkeypatch.setattr(torch.onnx, "export", lambda *_, **__: os._exit(139))
    with pytest.raises(InputError, match="its exporter crashed"):
        open_source(smoother())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux exports in a process of its own")
def test_the_exporters_process_never_frees_what_it_inherited(monkeypatch, tmp_path):
    class Session:
        def __del__(self):
            (tmp_path / str(os.getpid())).touch()

    def collect(*_):
        gc.collect()
        return "stopped"

    exporters._warm_up()
    monkeypatch.setattr(exporters, "_export", collect)
    garbage = Session()
    garbage.itself = garbage
    del garbage
    assert exporters._in_a_fork(smoother(), (), True) == "stopped"
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == [str(os.getpid())]
