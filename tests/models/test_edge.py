import numpy as np
import pytest
import torch

from hetgan_edge.cards import DenseLayout, EdgeLayout, HetGANLayout
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph import ir
from hetgan_edge.graph.geometry import measure_geometry
from hetgan_edge.models.edge import Limit
from hetgan_edge.models.growth import can_grow, grow
from hetgan_edge.models.symmetry import TiedWeights, make_symmetric
from hetgan_edge.models.weights import build_network
from tests.support import execute, export, randomised


def small_edge(channels=3, block="plain"):
    torch.manual_seed(0)
    sizes = {"widths": (8, 16), "hidden": (16, 8), "blocks": (2, 1), "block": block}
    return randomised(build_network(EdgeLayout(family="edge", channels=channels, **sizes)))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("block", ["plain", "pointwise"])
def test_a_symmetric_network_turns_and_mirrors_with_its_input(channels, block):
    network, image = small_edge(channels, block), torch.rand(1, channels, 12, 20)
    moves = (lambda x: x.rot90(1, (2, 3)), lambda x: x.flip(2))
    assert not torch.allclose(network(moves[0](image)), moves[0](network(image)), atol=1e-3)
    make_symmetric(network)
    for move in moves:
        torch.testing.assert_close(network(move(image)), move(network(image)))


def test_a_free_weight_gets_the_gradient_of_all_its_copies():
    network, image = small_edge().double(), torch.rand(1, 3, 8, 8).double()
    ties = TiedWeights(network.parameters())
    ties.spread()
    (before := network(image).square().sum()).backward()
    ties.gather()
    directions = [torch.randn_like(free) * 1e-5 for free in ties.free]
    expected = sum((free.grad * d).sum() for free, d in zip(ties.free, directions, strict=True))
    for free, direction in zip(ties.free, directions, strict=True):
        free.detach().add_(direction)
    ties.spread()
    change = network(image).square().sum() - before
    assert change.item() == pytest.approx(expected.item(), rel=0.02)


def test_the_pointwise_block_shortens_the_reach():
    graphs = (read_onnx(export(small_edge(3, block)), "edge") for block in ("plain", "pointwise"))
    assert [measure_geometry(graph).receptive_radius for graph in graphs] == [21, 11]


def test_it_exports_as_convolutions_and_adds_with_every_inner_range_fixed():
    network, image = small_edge(), torch.rand(1, 3, 24, 32)
    graph = read_onnx(export(network), "edge")
    assert {type(node.op) for node in graph.nodes} == {ir.Conv, ir.Arithmetic}
    assert {node.clamp for node in graph.nodes[:-2]} == {(-1, 1), (0, 6)}
    expected = network(image)[0].permute(1, 2, 0).detach()
    np.testing.assert_allclose(
        execute(graph, image[0].permute(1, 2, 0).numpy()), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("start", "change"),
    [
        (HetGANLayout(family="hetgan", blocks=1, width=8), {"blocks": 3}),
        (DenseLayout(family="dense", blocks=2, separable=True), {"separable": False}),
        *(
            (
                EdgeLayout(
                    family="edge", block=block, widths=(8, 8), hidden=(8, 16), blocks=(2, 1)
                ),
                {"widths": (16, 24), "hidden": (24, 16), "blocks": (5, 2)},
            )
            for block in ("plain", "pointwise")
        ),
    ],
)
def test_a_grown_network_computes_the_same(start, change):
    target, network = start.model_copy(update=change), randomised(build_network(start))
    assert can_grow(start, target) and not can_grow(target, start)
    image = torch.rand(1, start.channels, 20, 20)
    grown = grow(network, start, target)
    assert grown.state_dict().keys() == build_network(target).state_dict().keys()
    torch.testing.assert_close(grown(image), network(image), atol=1e-5, rtol=0)


def test_a_rounding_offset_moves_a_whole_channel_of_a_patch_together():
    torch.manual_seed(0)
    limit = Limit()
    limit.rounding_noise, limit.rounding_offset = 0, 2
    steps = limit(torch.zeros(4, 8, 5, 5)) * 255 / 2
    assert steps.std((2, 3)).max() < 1e-6 and steps.std() > 0.4 and steps.abs().max() <= 1.001
    assert not limit.eval()(torch.zeros(1, 8, 5, 5)).any()
