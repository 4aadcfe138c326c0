"""The ways of choosing ranges beyond min-max and equalisation."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.data.arrays import open_samples
from hetgan_edge.data.folders import list_samples
from hetgan_edge.data.noise import NO_NOISE
from hetgan_edge.graph import execute
from hetgan_edge.progress import silent
from hetgan_edge.quant import ptq
from hetgan_edge.quant.exact_sums import with_exact_sums
from hetgan_edge.quant.gates import with_free_gates, without_flat_tails
from hetgan_edge.quant.observe import observe
from hetgan_edge.quant.quantizer import Quantizer
from hetgan_edge.quant.range_search import CalibrationSet, search_ranges
from hetgan_edge.quant.ranges import choose_qparams, fixed_qparams
from hetgan_edge.tasks.calibration import Calibration
from tests.random_models import conv, seq
from tests.support import Net, denoising, export, save_image

PATCHES, UNSEEN = (
    torch.randint(256, (2, 8, 3, 24, 24), generator=torch.Generator().manual_seed(0)) / 255
)


def network(activation, gain=1.0, shift=0.0):
    """Its first channel has this gain, and then this shift."""
    torch.manual_seed(0)
    body = seq(conv(3), activation, conv(8, 3))
    body[0].weight.data *= 4
    body[0].weight.data[0] *= gain
    body[0].bias.data[0] += shift
    body[2].weight.data[:, 0] /= gain
    return read_onnx(export(Net(lambda m, x: x + m.body(x) / 4, body=body)), "network")


def searched(graph, clean=None, few=False, unseen=UNSEEN):
    held_out, observed = ptq.HeldOut.of(graph, unseen), observe(graph, PATCHES)
    best = search_ranges(graph, CalibrationSet(PATCHES, clean, observed), held_out, few, silent)[1]
    plain = ptq.range_candidates(ptq.with_integer_nodes(graph, graph.shapes), observed)
    assert held_out.error(ptq.with_integer_nodes(best, ())) < 1e-4, "the function is the same"
    return best, held_out.error(best) / min(map(held_out.error, plain))


@pytest.mark.parametrize("activation", [nn.Sigmoid(), nn.Tanh(), nn.SiLU(), nn.GELU()], ids=str)
def test_a_curves_flat_tail_takes_none_of_the_range(activation):
    best, ratio = searched(network(activation, shift=-200))
    assert ratio < 0.3 and best.qparams[best.nodes[0].output].limits[0] > -9


def test_a_tail_that_another_layer_reads_is_kept():
    torch.manual_seed(0)
    first = conv(3, 3)
    first.bias.data[0] = -50
    graph = read_onnx(export(Net(lambda m, x: (y := m.a(x)).sigmoid() + y, a=first)), "both")
    name, observed = graph.nodes[0].output, observe(graph, PATCHES)
    assert without_flat_tails(graph, observed)[name].low[0] == observed[name].low[0] < -49


def test_silu_gets_a_scale_of_its_own_only_where_that_pays():
    lopsided, even = network(nn.SiLU(), gain=200), network(nn.SiLU())
    best, ratio = searched(lopsided)
    assert ratio < 0.2 and len(best.nodes) == len(lopsided.nodes) + 1
    assert len(searched(even)[0].nodes) == len(even.nodes)
    assert with_free_gates(network(nn.ReLU())) is None


def test_few_images_get_headroom_where_it_costs_next_to_nothing():
    torch.manual_seed(0)
    body = seq(conv(3), nn.ReLU(), conv(), nn.ReLU(), conv(8, 3))
    graph = read_onnx(export(Net(lambda m, x: x + m.body(x), body=body)), "deep")

    def scale(clean, few):
        return searched(graph, clean, few, PATCHES)[0].qparams[graph.nodes[1].output].scale

    far, exact = torch.zeros_like(PATCHES), execute.run(graph, PATCHES).clamp(0, 1)
    np.testing.assert_allclose(scale(far, True) / scale(far, False), 1.3, rtol=1e-5)
    assert scale(exact, True) == scale(exact, False)


@pytest.mark.parametrize("limit", [np.inf, 1.0])
def test_a_stream_on_one_scale_sums_without_rounding(limit):
    def forward(m, x):
        stream = m.head(x).clamp(-limit, limit)
        for block in m.blocks:
            stream = (stream + block(stream).clamp(-limit, limit)).clamp(-limit, limit)
        return m.tail(stream)

    torch.manual_seed(0)
    head, blocks = conv(3), nn.ModuleList(conv() for _ in range(3))
    head.weight.data *= 4
    blocks[0].weight.data *= 0.3
    graph = read_onnx(export(Net(forward, head=head, blocks=blocks, tail=conv(8, 3))), "stream")
    observed = observe(graph, PATCHES)
    apart = ptq.with_integer_nodes(choose_qparams(graph, observed, 0), graph.shapes)
    exact = with_exact_sums(apart, fixed_qparams(graph, observed))
    qparams = [exact.qparams[node.output] for node in exact.nodes[:-1]]
    assert len({params.scale for params in qparams}) == 1
    assert all(np.abs(params.limits).max() < limit + params.scale for params in qparams)
    assert with_exact_sums(exact, fixed_qparams(graph, observed)) is None


def test_qat_is_judged_on_images_that_it_did_not_train_on(tmp_path):
    for level in range(8):
        save_image(tmp_path / f"{level}.png", np.full((64, 64, 3), level, np.uint8))
    calibration = Calibration(list_samples(tmp_path), denoising(NO_NOISE))
    context = Quantizer(network(nn.ReLU()), calibration, "test").context
    trained_on = torch.cat([context.batches(step)[0] for step in range(12)])
    seen, unseen = (
        set((x * 255).round().unique().tolist())
        for x in (trained_on, context.held_out_targets.patches)
    )
    assert (seen, unseen) == ({0, 1, 2, 4, 5, 6}, {3, 7})


def test_a_batch_of_arrays_counts_as_its_examples_and_is_split_among_them(tmp_path):
    def calibration(count):
        levels = np.arange(count, dtype=np.float32)[:, None, None, None] / 255
        np.savez(tmp_path / "batch.npz", noisy=levels * np.ones((1, 8, 8, 3), np.float32))
        return Calibration(open_samples(tmp_path / "batch.npz"), denoising(NO_NOISE))

    assert not calibration(32).few
    eight = calibration(8)
    assert eight.few
    seen, unseen = (set((c.patches(40, 8, 0)[0] * 255).round().ravel()) for c in eight.split())
    assert (seen, unseen) == ({0, 1, 2, 4, 5, 6}, {3, 7})


def test_a_quarter_of_patches_that_swing_far_do_not_set_the_ranges():
    first, last = conv(3, 3, 1), conv(3, 3, 1)
    first.weight.data[:], first.bias.data[:] = torch.eye(3)[..., None, None], 0
    last.weight.data[:], last.bias.data[:] = torch.eye(3)[..., None, None], 0

    def forward(m, x):
        return x * 0.5 + m.last(m.first(x) + 300 * (x - 0.6).relu()).clamp(max=0.3) * 0.5

    graph = read_onnx(export(Net(forward, first=first, last=last)), "swinging")
    gains = torch.tensor([0.25, 0.25, 0.25, 1]).repeat(2)[:, None, None, None]
    patches, unseen = ((each * gains * 255).round() / 255 for each in (PATCHES, UNSEEN))
    everything = CalibrationSet(patches, None, observe(graph, patches))
    held_out = replace(ptq.HeldOut.of(graph, unseen), has_outliers=True)
    chosen, best = search_ranges(graph, everything, held_out, False, silent)
    assert len(chosen.patches) == 6 and held_out.error(best) < 1
