"""Models that are told the noise level, which stays an input of the written files."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from torch import nn

import hetgan_edge
from hetgan_edge.bench.float_ends import with_float_ends
from hetgan_edge.export.recognition import recognise
from hetgan_edge.export.source import open_source
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.tasks.declared import Declared
from tests.support import (
    Net,
    distance,
    execute,
    export,
    export_several,
    photo,
    save_image,
    smoother,
    with_noise,
)

NOISY = with_noise(photo(37, 50))
IMAGE = (1, 3, 24, 32)


class Told(nn.Module):
    """Smooths in proportion to sigma. With `white`, both inputs run up to that."""

    def __init__(self, white=1.0):
        super().__init__()
        self.smooth, self.white = smoother(), white

    def forward(self, x, sigma):
        strength = (sigma * (6 / self.white)).clamp(0, 1)
        return x + (self.smooth(x) - x) * strength


class SigmaFirst(Told):
    def forward(self, sigma, x):
        return super().forward(x, sigma)


def as_plane():
    return Net(lambda m, x: m.told(x[:, :3], x[:, 3:]), told=Told())


def expected(sigma):
    with torch.no_grad():
        image = torch.from_numpy(NOISY / np.float32(255)).permute(2, 0, 1)[None]
        return Told()(image, torch.tensor(sigma / 255))[0].permute(1, 2, 0).clamp(0, 1) * 255


def mean_error(output, sigma):
    return np.abs(np.asarray(output) - expected(sigma).numpy()).mean()


@pytest.fixture(scope="module")
def converted(tmp_path_factory, clean):
    folder = tmp_path_factory.mktemp("level")
    source = export_several(Told(), folder / "told.onnx", x=IMAGE, level=(1, 1, 1, 1))
    options = {"val": clean, "sigma": "20:40"}
    return source, *(hetgan_edge.convert(source, p, folder, **options) for p in ("fp32", "int8"))


def test_one_file_serves_every_level(converted):
    source, floats, integers = converted
    assert mean_error(expected(10), 40) > 5
    for sigma in 10, 40:
        for path in source, *floats.files[:2], *integers.files[:2]:
            output = hetgan_edge.denoise(NOISY, model=path, sigma=sigma)
            assert mean_error(output, sigma) < (0.7 if "int8" in path.name else 0.26)


def test_an_app_gives_sigma_as_it_gives_a_pixel(converted):
    tflite, onnx_file = converted[2].files[:2]
    ours = hetgan_edge.denoise(NOISY, model=onnx_file, sigma=30)
    fed = {"noisy": NOISY[None], "sigma": np.full((1, 1, 1, 1), 30, np.uint8)}
    assert np.array_equal(onnxruntime.InferenceSession(onnx_file).run(None, fed)[0][0], ours)
    for data, dtype in (
        (tflite.read_bytes(), np.int8),
        (with_float_ends(tflite.read_bytes(), ""), "f4"),
    ):
        inputs = Interpreter(model_content=data).get_signature_runner().get_input_details()
        assert inputs["sigma"]["shape"].tolist() == [1, 1, 1, 1]
        assert [np.dtype(each["dtype"]) for each in inputs.values()] == [np.dtype(dtype)] * 2


def test_both_ends_of_the_range_are_gated_and_tiles_are_exact(converted):
    result = converted[2]
    conditions = [part.condition for part in result.report.evaluations[0].parts if part.gated]
    assert conditions == [f"Gaussian sigma {levels}" for levels in ("20 to 40", "20", "40")]
    assert result.passed and result.card.noise.sigma == (20, 40) and not result.card.global_reach
    denoiser, stacked = (
        hetgan_edge.open_denoiser(result.files[0]),
        np.dstack([NOISY, NOISY[..., :1]]),
    )
    stacked[..., 3] = 30
    assert np.array_equal(denoiser(stacked, tile=16), denoiser(stacked))


@pytest.mark.parametrize("form", ["plane", "module", "first", "no rank", "tflite"])
def test_every_way_of_passing_the_level_reads_alike(form, converted, tmp_path):
    path = tmp_path / "model.onnx"
    if form == "plane":
        onnx.save(export(as_plane(), (1, 4, 24, 32)), path)
    elif form == "first":
        export_several(SigmaFirst(), path, sigma=(1,), x=IMAGE)
    elif form == "no rank":
        export_several(Told(), path, x=IMAGE, sigma=())
    source = open_source({"module": Told(), "tflite": converted[1].files[0]}.get(form, path))
    graph = recognise(source, Declared()).source.graph
    assert graph.signature == converted[1].card.signature
    stacked = np.dstack([NOISY, np.full((37, 50), 30)]).astype(np.float32) / 255
    assert distance(execute(graph, stacked).clip(0, 1) * 255, expected(30)) < 0.01


def test_a_level_in_the_pixels_own_range_is_folded_in(clean, tmp_path):
    source = export_several(Told(255.0), tmp_path / "levels.onnx", x=IMAGE, sigma=(1, 1))
    result = hetgan_edge.convert(source, output=tmp_path, val=clean)
    assert result.card.source_convention == Preprocessing(range="0:255")
    assert any("sigma 15 to 50 was used" in note for note in result.report.notes)
    assert (
        distance(hetgan_edge.denoise(NOISY, model=result.files[0], sigma=30), expected(30)) < 0.51
    )


def test_a_pairs_level_is_measured(converted, tmp_path):
    save_image(tmp_path / "clean" / "a.png", flat := np.full((48, 48, 3), 128, np.uint8))
    save_image(tmp_path / "noisy" / "a.png", noisy := with_noise(flat, 20))
    told = hetgan_edge.denoise(noisy, model=converted[2].files[0], sigma=20)
    row = hetgan_edge.validate(converted[2].files[0], tmp_path).rows[0]
    assert row.psnr == pytest.approx(hetgan_edge.score(flat, told).psnr)


def test_the_commands_take_the_files_and_their_source(cli, converted, clean, tmp_path):
    source, files = converted[0], converted[2].files
    assert (
        cli("validate", source, files[0], "--data", clean, "--sigma", "20:40", "--max-drop", 0.1)[0]
        == 0
    )
    assert hetgan_edge.inspect(source).macs_per_pixel == 3 * 6 * 9 + 6 * 3
    assert hetgan_edge.inspect(files[0]).halo == 1
    assert all(row.speedup for row in hetgan_edge.benchmark(files[:2], threads=1, runs=1))
    image = save_image(tmp_path / "a.png", NOISY)
    assert cli("denoise", image, "--model", files[0], "--sigma", 30)[0] == 0
    assert mean_error(Image.open(tmp_path / "a.denoised.png"), 30) < 0.7


def test_a_level_is_never_guessed_or_ignored(cli, converted, model, tmp_path):
    denoise, told = ("denoise", save_image(tmp_path / "a.png", NOISY)), converted[2].files[0]
    for arguments, cause in (
        ((*denoise, "--model", told), "pass --sigma"),
        ((*denoise, "--model", told, "--sigma", 41), "calibrated up to sigma 40"),
        ((*denoise, "--model", told, "--sigma", "nan"), "from 0 to 255"),
        ((*denoise, "--model", model, "--sigma", 25), "takes no noise level"),
        (("validate", told, "--sigma", "5:10:15"), "--sigma"),
    ):
        status, _, errors = cli(*arguments)
        assert status == 2 and cause in errors
