"""Inputs that the tests make for themselves."""

import io
import warnings

import numpy as np
import onnx
import torch
from PIL import Image
from torch import nn

from hetgan_edge.cards import HetGANLayout, WeightsCard
from hetgan_edge.data.dead_leaves import dead_leaves
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import Source
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.ir import Graph
from hetgan_edge.models.weights import build_network, load_network, serialise_weights
from hetgan_edge.signature import Input, Signature
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.tasks.denoise import Denoise


def photo(height, width, seed=0):
    """8-bit RGB, with edges and flat areas."""
    scene = dead_leaves(max(height, width), np.random.default_rng(seed + 100))
    return np.rint(scene[:height, :width] * 255).astype(np.uint8)


def with_noise(pixels, sigma=25, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, pixels.shape)
    return np.rint(pixels + noise).clip(0, 255).astype(np.uint8)


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).max()


class Net(nn.Module):
    """A module from a function of itself and the image."""

    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, x):
        return self.function(self, x)


def export(module, shape=(1, 3, 24, 32), dynamic=(2, 3), opset=17):
    """With PyTorch's older exporter, which is the quick one."""
    axes = {"x": {axis: f"side{axis}" for axis in dynamic}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            (torch.zeros(shape),),
            file := io.BytesIO(),
            dynamo=False,
            input_names=["x"],
            dynamic_axes=axes,
            opset_version=opset,
        )
    return onnx.load_from_string(file.getvalue())


def smoother(channels=3):
    """Blends each pixel with its neighbours, through a ReLU on either side of zero."""
    first, last = (
        nn.Conv2d(channels, 2 * channels, 3, padding=1),
        nn.Conv2d(2 * channels, channels, 1),
    )
    detail = torch.full((3, 3), 0.08)
    detail[1, 1] = -0.64
    signs = torch.cat([torch.eye(channels), -torch.eye(channels)])
    first.weight.data, last.weight.data = (
        signs[:, :, None, None] * detail,
        signs.T[:, :, None, None],
    )
    first.bias.data.zero_(), last.bias.data.zero_()
    return Net(lambda m, x: x + m.last(m.first(x).relu()), first=first, last=last)


def blind_to_brightness():
    """A denoiser for sigma 25 that sees only differences, so that no range suits it best."""
    return load_network("hetgan-mse-25")


def small_onnx(path, channels=3):
    onnx.save(export(smoother(channels), (1, channels, 24, 32)), path)
    return path


def randomised(network):
    """With a live last layer and BatchNorm statistics, as training would leave it."""
    nn.init.normal_(network.last.weight, std=0.05)
    with torch.no_grad():
        for _ in range(12):
            network.train()(torch.rand(2, network.last.out_channels, 16, 16))
    return network.eval()


def save_checkpoint(path):
    torch.manual_seed(0)
    layout = HetGANLayout(family="hetgan", blocks=1, width=8)
    card = WeightsCard(name=path.stem, layout=layout, noise=GaussianNoise())
    path.write_bytes(serialise_weights(randomised(build_network(layout)), card))
    return path


def denoising(noise, channels=3):
    return Denoise(Signature.of(channels), noise)


def exporter_for(graph, tile=None, **options):
    return Exporter(as_it_is(Source("test", graph, Declared(), "0" * 64)), tile=tile, **options)


def graph_of(nodes):
    """Its input is the RGB image that the first node reads."""
    image = {nodes[0].inputs[0]: Input(name="noisy", channels=3)}
    return Graph(image, tuple(nodes), {"denoised": nodes[-1].output})


def execute(graph, image):
    """The graph's own output for a float (height, width, channels) image."""
    return run(graph, torch.from_numpy(image).permute(2, 0, 1)[None])[0].permute(1, 2, 0).numpy()


def export_several(module, path, **shapes):
    """A module with these inputs, of which those over 8 pixels high take any size."""
    images = (name for name, shape in shapes.items() if len(shape) == 4 and shape[2] > 8)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(map(torch.zeros, shapes.values())),
            path,
            dynamo=False,
            input_names=list(shapes),
            dynamic_axes={name: {2: "height", 3: "width"} for name in images},
            opset_version=17,
        )
    return path
