from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph.geometry import macs_per_pixel, measure_geometry
from hetgan_edge.models.dense import DenseNetwork
from hetgan_edge.models.hetgan import GRADIENT_GAIN, GradientStem, HetGAN
from hetgan_edge.models.rounding_noise import random_bytes, roughened
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.separable import depthwise
from tests.support import distance, execute, export, exporter_for, photo, randomised, with_noise


def kernel_weights(network):
    return sum(layer.weight.numel() for layer in network.modules() if isinstance(layer, nn.Conv2d))


@pytest.mark.parametrize(("blocks", "weights"), [(3, 116_640), (5, 197_280)])
def test_hetgan_has_the_papers_weights(blocks, weights):
    assert kernel_weights(HetGAN(blocks=blocks)) == weights


@pytest.mark.parametrize(("separable", "total"), [(False, 382_080), (True, 133_248)])
def test_the_dense_network_has_the_papers_parameters(separable, total):
    values = DenseNetwork(separable=separable).state_dict().values()
    assert sum(value.numel() for value in values if value.is_floating_point()) == total
    assert kernel_weights(DenseNetwork()) == 379_008


def test_the_stem_is_gradients_then_a_pointwise_convolution():
    stem, image = GradientStem(3, 5), torch.rand(1, 3, 6, 7)
    padded = F.pad(image, [1] * 4)
    neighbours = [
        padded[:, :, y : y + 6, x : x + 7] for y in range(3) for x in range(3) if (y, x) != (1, 1)
    ]
    gradients = (torch.stack(neighbours, 2) - image[:, :, None]).flatten(1, 2)
    torch.testing.assert_close(
        stem(image), stem.depthwise(stem.pointwise(gradients * GRADIENT_GAIN))
    )


@pytest.mark.parametrize(("signed", "span"), [(True, 6), (False, 2)])
def test_rounding_noise_follows_each_channels_range(signed, span):
    torch.manual_seed(0)
    gains = torch.tensor([1.0, 100.0])
    x = torch.linspace(-3, 2, 4096).view(1, 1, 64, 64) * gains[:, None, None]
    errors = (roughened(x, 2, signed) - x).std((0, 2, 3))
    torch.testing.assert_close(errors, 2 * gains * span / 255 / 12**0.5, rtol=0.03, atol=0)
    with torch.no_grad():
        assert torch.equal(roughened(x, 2, signed), x)


@pytest.mark.parametrize("dilation", [2, 3])
def test_the_quick_depthwise_form_has_the_same_values_and_gradients(dilation):
    inputs = [
        torch.randn(shape, requires_grad=True) for shape in ((2, 4, 12, 18), (4, 1, 3, 3), (4,))
    ]
    ours, plain = depthwise(*inputs, dilation), F.conv2d(*inputs, 1, dilation, dilation, 4)
    seed = torch.randn_like(plain)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, inputs, seed) for y in (ours, plain)), atol=1e-4, rtol=1e-4
    )


def test_hetgans_cost_and_reach():
    graph = read_onnx(export(HetGAN()), "hetgan")
    # The folded first layer has 27 taps where the paper's has 24.
    assert (macs_per_pixel(graph), measure_geometry(graph).halo) == (116_640 + 3 * 96, 26)


@pytest.mark.parametrize(("channels", "separable"), [(1, True), (3, False)])
def test_the_dense_network_converts_to_int8(channels, separable):
    torch.manual_seed(0)
    network = randomised(DenseNetwork(channels, blocks=1, separable=separable))
    graph = read_onnx(export(network, (1, channels, 24, 32)), "dense")
    noisy = with_noise(photo(24, 24)[..., :channels])
    exact = execute(graph, noisy / np.float32(255)).clip(0, 1) * 255
    denoiser = exporter_for(graph)(SETTINGS["int8-minmax"]).candidate("tflite").denoiser
    assert distance(denoiser(noisy), exact) < 3 < distance(noisy, exact)
    assert denoiser.engine.operators().fallbacks == {}


def test_random_bytes_for_apples_gpu_are_drawn_on_the_cpu():
    before = torch.manual_seed(0).get_state()
    on_mps = SimpleNamespace(shape=(2, 12, 16, 16), is_mps=True, device="meta")
    drawn = random_bytes(on_mps)
    assert drawn.is_meta and drawn.shape == on_mps.shape
    assert not torch.equal(torch.get_rng_state(), before)
