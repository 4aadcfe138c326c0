"""Bayer RAW models, whose files keep more than 8 bits."""

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F

import hetgan_edge
from hetgan_edge.data import bayer
from hetgan_edge.data.noise import SensorNoise
from hetgan_edge.export.source import open_source
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.signature import Signature
from tests.support import Net, distance, execute, export, exporter_for, photo, save_image, smoother

CLEAN = bayer.sensor_planes(photo(48, 72)) / 4
NOISY = SensorNoise(shot=(0.016, 0.016)).add(CLEAN, np.random.default_rng(0))
RAMP = np.linspace(0.1, 0.104, 32, dtype=np.float32)[:, None, None] * np.ones((32, 4), "f4")


def saved(path, function, **layers):
    onnx.save(export(Net(function, **layers), (1, 4, 24, 32)), path)
    return path


def light_smoother(m, x):
    """Like PMRID, it scales its input up and its result down."""
    return (x * 256 + 0.1 * m.a.last(m.a.first(x * 256).relu())) / 256


@pytest.fixture(scope="module")
def converted(tmp_path_factory, clean):
    folder = tmp_path_factory.mktemp("raw")
    source = saved(folder / "raw.onnx", light_smoother, a=smoother(4))
    settings = "fp32", "int8-ptq"
    return source, *(hetgan_edge.convert(source, name, folder, val=clean) for name in settings)


def test_planes_are_red_green_green_blue_in_linear_light():
    block = np.arange(12, dtype=np.float32).reshape(2, 2, 3) / 12
    wanted = [block[0, 0, 0], block[0, 1, 1], block[1, 0, 1], block[1, 1, 2]]
    np.testing.assert_allclose(bayer.sensor_planes(block)[0, 0], np.power(wanted, 2.2), rtol=1e-5)


def test_sensor_noise_has_the_variance_of_shot_and_read_noise():
    flat = np.full((200, 200, 2), (0, 0.1), np.float32)
    noisy = SensorNoise(shot=(0.002, 0.002), read=3).add(flat, np.random.default_rng(0))
    np.testing.assert_allclose(noisy.var((0, 1)), [0.006**2, 0.006**2 + 0.0002], rtol=0.03)


def test_files_equal_the_source_and_name_the_noise_that_was_found(converted):
    source, floats, integers = converted
    expected = hetgan_edge.open_denoiser(source)(NOISY)
    for path in floats.files[:2]:
        assert distance(hetgan_edge.open_denoiser(path)(NOISY, tile=16), expected) < 1e-6
    assert integers.passed and integers.card.noise.shot[1] == 0.016
    assert integers.card.signature == Signature.of(4) and integers.card.onnx_type == "float32"


def test_int8_files_convolve_integers_and_keep_steps_finer_than_8_bits(converted):
    for path in converted[2].files[:2]:
        denoiser = hetgan_edge.open_denoiser(path)
        assert denoiser.engine.integer_activations and not denoiser.engine.operators().fallbacks
        assert len(np.unique(denoiser(RAMP)[2:-2, 16, 0])) == 28
        assert np.array_equal(denoiser(NOISY, tile=16), denoiser(NOISY))


@pytest.mark.parametrize(("gain", "top"), [(1, 1), (1, 0.2), (256, 1)])
def test_a_clamp_after_the_last_sum_costs_no_depth(gain, top, tmp_path):
    def forward(m, x):
        x = x * gain
        return (x + 0.1 * m.a.last(m.a.first(x).relu())).clamp(0, top * gain) / gain

    graph = open_source(saved(tmp_path / "raw.onnx", forward, a=smoother(4))).graph
    integers = exporter_for(graph)(SETTINGS["int8-minmax"]).graph
    assert len(np.unique(execute(integers, RAMP)[2:-2, 16, 0])) == 28
    assert sum(node.integer for node in integers.nodes) == 2


def test_a_10_bit_mosaic_scores_as_its_planes_do(converted, tmp_path):
    noisy, clean = (np.rint(planes * 959 + 64).astype(np.uint16) for planes in (NOISY, CLEAN))
    mosaics = [p.reshape(24, 36, 2, 2).swapaxes(1, 2).reshape(48, 72) for p in (noisy, clean)]
    np.savez(tmp_path / "mosaic.npz", raw=mosaics[0], clean=mosaics[1], black=64, white=1023)
    noisy, clean = ((planes.astype("f4") - 64) / 959 for planes in (noisy, clean))
    np.savez(tmp_path / "planes.npz", x=noisy.transpose(2, 0, 1)[None], clean=clean)
    report = hetgan_edge.validate([converted[0], converted[2].files[0]], tmp_path)
    output = hetgan_edge.open_denoiser(converted[0])(noisy).clip(0, 1)
    expected = -10 * np.log10(np.mean((output - clean) ** 2))
    assert [s.psnr for s in report.rows[0].images.values()] == pytest.approx(
        [expected] * 2, abs=1e-3
    )


@pytest.mark.parametrize("order", ["PyTorch's", "TensorFlow's", None])
def test_twelve_channels_become_a_photo_only_in_an_order_that_gives_one(order, clean, tmp_path):
    colours = {"PyTorch's": np.repeat([0, 1, 3], 4), "TensorFlow's": np.tile([0, 1, 3], 4)}
    mix = torch.nn.Conv2d(4, 12, 1, bias=False)
    mix.weight.data = torch.eye(4)[colours.get(order, [2] * 12), :, None, None]
    source = saved(tmp_path / "sid.onnx", lambda m, x: m.mix(x.clamp(min=0).sqrt()), mix=mix)
    result = hetgan_edge.convert(source, output=tmp_path, val=clean)
    expected = hetgan_edge.open_denoiser(source)(NOISY)
    if order:
        expected = np.sqrt(NOISY.clip(0))[..., [0, 1, 3]].repeat(2, 0).repeat(2, 1)
    assert distance(hetgan_edge.open_denoiser(result.files[0])(NOISY), expected) < 1e-5
    assert any((order or "the files keep them") in note for note in result.report.notes)


def test_a_model_to_rgb_is_quantized_against_a_plain_development(clean, tmp_path):
    def develop(_, x):
        return F.interpolate(x[:, [0, 1, 3]], scale_factor=2.0, mode="bilinear")

    source = saved(tmp_path / "linear.onnx", develop)
    report = hetgan_edge.convert(source, "int8-minmax", tmp_path, val=clean).report
    assert not report.passed and report.evaluations[0].noisy.psnr > report.rows[0].psnr + 5
    assert abs(report.rows[1].drop.psnr) < 0.05


def test_inspect_takes_it_and_denoise_refuses_it(cli, converted, tmp_path):
    model = converted[2].files[0]
    assert "noisy (4 channels) to 4 channels at the same size" in cli("inspect", model)[1]
    status, _, errors = cli(
        "denoise", save_image(tmp_path / "a.png", photo(8, 8)), "--model", model
    )
    assert status == 2 and "not a photo to a photo" in errors


@pytest.mark.parametrize(("gain", "shift", "sign"), [(256, 0, 1), (2, -1, -1), (255, -110, 1)])
def test_a_scale_that_the_model_undoes_leaves_one_sum_from_the_input(gain, shift, sign, tmp_path):
    def forward(m, x):
        y = x * gain + shift
        residual = m.a.last(m.a.first(y).relu())
        return ((residual + y if sign > 0 else y - residual) - shift) / gain

    module = Net(forward, a=smoother(4))
    onnx.save(export(module, (1, 4, 24, 32)), tmp_path / "raw.onnx")
    graph = open_source(tmp_path / "raw.onnx").graph
    assert graph.image in graph.nodes[-1].inputs and len(graph.nodes) == 3 + bool(shift)
    with torch.no_grad():
        expected = module(torch.from_numpy(NOISY).permute(2, 0, 1)[None])[0].permute(1, 2, 0)
    assert distance(execute(graph, NOISY), expected) < 1e-5
