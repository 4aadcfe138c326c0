"""A source's range, residual and channel order are found, folded in, and held to the gate."""

from functools import cache

import numpy as np
import onnx
import pytest
import torch

import hetgan_edge
from hetgan_edge.converters.readers.onnx.reader import read_onnx
from hetgan_edge.graph import ir
from hetgan_edge.graph.passes.wrap import wrap
from hetgan_edge.preprocessing import Preprocessing
from tests.support import Net, distance, execute, export, photo, smoother, with_noise

NOISY = with_noise(photo(40, 48))


@cache
def trained():
    return hetgan_edge.load_network("edge-tiny-25")


def saved(path, function, inner=None):
    onnx.save(export(Net(function, a=inner or trained())), path)
    return path


PREPROCESSINGS = {
    Preprocessing(predicts="noise"): lambda m, x: x - m.a(x),
    Preprocessing(predicts="correction"): lambda m, x: m.a(x) - x,
    Preprocessing(range="0:255"): lambda m, x: m.a(x / 255) * 255,
    Preprocessing(range="-1:1"): lambda m, x: m.a(x / 2 + 0.5) * 2 - 1,
    Preprocessing(range="0:255", predicts="noise"): lambda m, x: x - m.a(x / 255) * 255,
    Preprocessing(range="-1:1", predicts="noise"): lambda m, x: x - (m.a(x / 2 + 0.5) * 2 - 1),
}


@pytest.mark.parametrize("convention", PREPROCESSINGS, ids=str)
def test_the_convention_is_found_and_folded_into_both_files(convention, clean, tmp_path):
    source = saved(tmp_path / "theirs.onnx", PREPROCESSINGS[convention])
    result = hetgan_edge.convert(source, "fp32", tmp_path, val=clean, sigma=25)
    assert result.card.source_convention == convention
    assert any(f"theirs {convention}" in note for note in result.report.notes)
    with torch.no_grad():
        plain = trained()(torch.from_numpy(NOISY / np.float32(255)).permute(2, 0, 1)[None])
    expected = plain[0].permute(1, 2, 0).clamp(0, 1).numpy() * 255
    for path in result.files[:2]:
        assert distance(hetgan_edge.open_denoiser(path)(NOISY), expected) < 0.51


def test_a_plain_source_is_left_alone_and_flags_overrule_the_trial(cli, clean, tmp_path):
    source = saved(tmp_path / "plain.onnx", lambda m, x: m.a(x))
    assert hetgan_edge.convert(source, output=tmp_path, val=clean).card.source_convention is None
    assert cli("convert", source, "--bgr", "--val", clean, "-o", tmp_path)[0] == 0
    swapped = hetgan_edge.open_denoiser(source)(NOISY[..., ::-1].copy())[..., ::-1]
    assert distance(hetgan_edge.open_denoiser(tmp_path / "plain.fp32.onnx")(NOISY), swapped) <= 1


def test_bgr_is_found_where_it_matters(clean, tmp_path):
    # Only right for the sample photos' warm colours when red comes last.
    def forward(m, x):
        return x + (m.a(x) - x) * (m.warmth(x) + 0.5).clamp(0, 1)

    warmth = torch.nn.Conv2d(3, 1, 5, padding=2, bias=False)
    warmth.weight.data[:] = torch.tensor([-0.2, 0, 0.2])[:, None, None]
    onnx.save(export(Net(forward, a=smoother(), warmth=warmth)), source := tmp_path / "cv.onnx")
    card = hetgan_edge.convert(source, output=tmp_path, val=clean).card
    assert card.source_convention == Preprocessing(bgr=True)


@pytest.mark.parametrize("convention", PREPROCESSINGS, ids=str)
def test_folding_leaves_one_sum_with_the_image_for_int8_to_round(convention):
    graph = wrap(
        read_onnx(export(Net(PREPROCESSINGS[convention], a=smoother())), "test"), convention
    )
    sums = [node for node in graph.nodes if isinstance(node.op, ir.Arithmetic)]
    assert sums == [graph.nodes[-1]] and graph.image in sums[0].inputs
    image = NOISY / np.float32(255)
    plain = read_onnx(export(smoother()), "test")
    np.testing.assert_allclose(execute(graph, image), execute(plain, image), atol=1e-5)


def test_a_source_is_its_files_reference_under_their_convention(clean, tmp_path):
    source = saved(tmp_path / "theirs.onnx", PREPROCESSINGS[Preprocessing(range="-1:1")])
    result = hetgan_edge.convert(source, "fp16", tmp_path, val=clean, sigma=25)
    report = hetgan_edge.assert_quality([source, result.files[0]], clean, sigma=25)
    assert report.rows[0].psnr == pytest.approx(result.report.rows[0].psnr)
    hetgan_edge.validate(source, clean, output=tmp_path)
    with pytest.raises(AssertionError, match="takes pixels from -1 to 1"):
        hetgan_edge.assert_quality(source, clean, baseline=tmp_path / "baseline.json")


@pytest.mark.parametrize(
    "ruin", [lambda m, x: 0.4 * m.a(x) + 0.5, lambda m, x: x * 1.0 + 0 * m.a(x)]
)
def test_a_model_that_does_not_denoise_fails_every_gate(cli, ruin, clean, tmp_path):
    source, out = saved(tmp_path / "bad.onnx", ruin, smoother()), tmp_path / "out"
    for flags in ("--int8",), ("--setting", "int8-minmax"):
        status, output, errors = cli("convert", source, *flags, "--val", clean, "-o", out)
        assert status == 1 and "does not beat its noisy input" in errors
        assert "met the budget" not in output and "int8-qat" not in output
        assert all("report" in path.name for path in out.iterdir())
    files = hetgan_edge.convert(source, "int8-minmax", out, val=clean, allow_worse=True).files
    gate = "validate", source, files[0], "--data", clean, "--max-drop", 1
    assert (cli(*gate)[0], cli(*gate, "--allow-worse")[0]) == (1, 0)
    with pytest.raises(AssertionError, match="does not beat its noisy input"):
        hetgan_edge.assert_quality([source, files[0]], clean)

    faithful = hetgan_edge.convert(source, "fp32", out, val=clean)
    assert faithful.passed and any("does not beat" in note for note in faithful.report.notes)
    outputs = [hetgan_edge.open_denoiser(path)(NOISY) for path in (source, faithful.files[0])]
    assert distance(*outputs) <= 1
