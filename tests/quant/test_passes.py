"""Which of a pass's proposals is kept, and that a diverged one never is."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph import ir
from hetgan_edge.progress import silent
from hetgan_edge.quant import fine_tuning, passes, ptq, qat, range_search
from hetgan_edge.quant.settings import SETTINGS
from tests.converters.conftest import little_calibration  # noqa: F401
from tests.random_models import conv
from tests.support import Net, export, exporter_for, smoother

pytestmark = pytest.mark.usefixtures("little_calibration")
PTQ, QAT = SETTINGS["int8-ptq"], SETTINGS["int8-qat"]


@pytest.fixture
def quantizer(monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 25)
    monkeypatch.setattr(qat, "STEPS", 10)
    return exporter_for(read_onnx(export(smoother()), "smoother")).quantizer


def ruined(graph, value=np.nan):
    node = next(node for node in graph.nodes if isinstance(node.op, ir.Conv))
    return graph.with_ops({node.output: replace(node.op, bias=np.full_like(node.op.bias, value))})


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_diverged_proposal_never_wins(quantizer, value):
    context = quantizer.context
    good, bad = context.ranged, ruined(context.ranged, value)
    assert context.held_out.error(bad) == ptq.DIVERGED
    assert passes.Pass("", lambda *_: [bad], 1.0)(context, good) is good
    assert passes.Pass("", lambda *_: [bad, good])(context, good) is good


def test_diverged_ranges_are_not_chosen(quantizer, monkeypatch):
    def candidates(*arguments):
        found = ptq.range_candidates(*arguments)
        return [ruined(found[0]), *found]

    monkeypatch.setattr(range_search, "range_candidates", candidates)
    assert quantizer.context.held_out.error(quantizer.context.ranged) < 1


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
def test_a_diverged_fine_tuning_is_dropped_before_it_is_rounded(quantizer, monkeypatch, value):
    monkeypatch.setattr(passes, "fine_tune", lambda graph, *_: ruined(graph, value))
    assert "Fine-tuning" not in quantizer.kept(QAT)


def test_a_timid_fine_tuning_replaces_a_bold_one_that_diverged(quantizer, monkeypatch):
    def fine_tune(graph, _, rate_scale, __):
        return ruined(graph) if rate_scale == 1 else graph

    monkeypatch.setattr(passes, "fine_tune", fine_tune)
    (proposal,) = passes.FINE_TUNING.propose(quantizer.context, quantizer.context.ranged)
    assert quantizer.context.held_out.error(proposal) < 1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("rate", [1e4, 1e38])
def test_qat_that_really_diverges_leaves_ptqs_graph(quantizer, monkeypatch, rate):
    for module, name in (fine_tuning, "GAIN_RATE"), (qat, "SCALE_RATE"), (qat, "BIAS_RATE"):
        monkeypatch.setattr(module, name, rate)
    assert quantizer.kept(QAT) == quantizer.kept(PTQ)


def test_a_nan_batch_does_not_reach_the_weights(quantizer):
    noisy, expected = quantizer.context.batches(0)
    start = quantizer.run((passes.RANGES, passes.ROUNDING))
    trained = qat.train_quantized(start, {}, lambda step: (noisy, expected + [0, np.nan][step > 2]))
    assert quantizer.context.held_out.error(trained) < 1


@pytest.mark.parametrize(("share", "split"), [(0.85, True), (0.95, False)])
def test_a_coarse_residual_is_split_only_if_that_is_worthwhile(share, split):
    layer = conv(3, 3, k=1)
    layer.weight.data = -1.4 * torch.eye(3)[:, :, None, None]
    layer.bias.data.fill_(0.7)
    graph = read_onnx(export(Net(lambda m, x: x + m.a(x), a=layer)), "wide")
    coarse = exporter_for(graph)(SETTINGS["int8-minmax"]).graph
    held_out = SimpleNamespace(error=lambda graph: 1.0 if graph is coarse else share)
    context = SimpleNamespace(held_out=held_out, progress=silent)
    result = passes.SPLIT_COARSE(context, coarse)
    assert (result is not coarse) == split
    assert passes.SPLIT_COARSE(context, result) is result
