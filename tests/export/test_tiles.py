import json

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

import hetgan_edge
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.tiling import plan_axis
from hetgan_edge.targets.tiles import Tiling
from tests.support import Net, distance, export, photo, smoother, with_noise


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """Its exact halo is 6."""
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("deep") / "deep.onnx"
    path.write_bytes(export(nn.Sequential(*(smoother(3) for _ in range(6)))).SerializeToString())
    return path


def test_the_default_tile_computes_little_more_than_a_12_mp_photo():
    for halo in (8, 32, 64, 80):
        geometry = Geometry(8, halo)
        tile = Tiling(geometry).default()
        counts = [len(plan_axis(side, geometry, tile, fixed=True)) for side in (4000, 3000)]
        assert counts[0] * counts[1] * tile**2 <= 1.4 * 12e6 and tile <= 1136


def test_a_raw_models_tiles_each_hold_four_times_the_photo():
    plain, raw = (Tiling(Geometry(2, 0), task).count((500, 500)) for task in ("denoise", "raw"))
    assert (plain, raw) == (48, 12)


def test_a_tile_may_be_a_whole_frame(cli, model, clean, tmp_path):
    flags = "--setting", "int8-minmax", "--tile", "96x40", "--val", clean, "-o", tmp_path
    assert cli("convert", model, *flags)[0] == 0
    file = tmp_path / "tiny.int8-minmax.tflite"
    card = json.loads(file.with_suffix(".json").read_text())
    assert (card["tile"], card["tile_width"]) == (40, 96)

    frame = with_noise(photo(40, 96))
    run = Interpreter(str(file)).get_signature_runner()
    output = run(noisy=(frame ^ 0x80).view(np.int8)[None])["denoised"][0].view(np.uint8) ^ 0x80
    np.testing.assert_array_equal(output, hetgan_edge.denoise(frame, model=file))
    other = with_noise(photo(70, 50))
    outputs = (hetgan_edge.denoise(other, model=file.with_suffix(s)) for s in (".tflite", ".onnx"))
    assert distance(*outputs) <= 1
    assert hetgan_edge.inspect(file).input_size == (40, 96)
    assert {row.tile for row in hetgan_edge.benchmark(file, threads=1, runs=1)} == {(40, 96)}


@pytest.mark.parametrize("tile", ["96x", "wide", "96x12", "5000x64", "-8", "64x64x3"])
def test_a_tile_that_cannot_work_is_refused(deep, clean, tmp_path, tile):
    with pytest.raises(hetgan_edge.InputError, match="tile"):
        hetgan_edge.convert(deep, "fp32", tmp_path, val=clean, tile=tile)


def test_a_narrower_halo_is_used_and_its_cost_is_stated(deep, clean, tmp_path):
    result = hetgan_edge.convert(deep, "fp32", tmp_path, val=clean, halo=0)
    assert (result.card.halo, result.card.receptive_radius) == (0, 6)
    assert result.card.tiling_drop > 0
    assert any("sees past its halo" in note for note in result.report.notes)
    assert len(hetgan_edge.open_denoiser(result.files[0]).plan(32, 64, tile=32)) == 2

    exact = hetgan_edge.convert(deep, "fp32", tmp_path, val=clean, halo=6)
    assert exact.card.tiling_drop is None
    with pytest.raises(hetgan_edge.InputError, match="halo from 0 to 6"):
        hetgan_edge.convert(deep, "fp32", tmp_path, val=clean, halo=7)


def test_a_wasteful_halo_gives_way_to_a_measured_one_unless_pixels_would_change(tmp_path, clean):
    def far_sighted(gain):
        far = nn.Sequential(*(nn.Conv2d(3, 3, 3, 1, 60, 60, bias=False) for _ in range(4)))
        for layer in far:
            nn.init.constant_(layer.weight, gain)
        module = Net(lambda m, x: m.near(x) + m.far(x).relu(), near=smoother(), far=far)
        onnx.save(export(module), tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    options = {"output": tmp_path / "out", "task": "other", "val": clean}
    result = hetgan_edge.convert(far_sighted(1e-3), **options)
    assert (result.card.halo, result.card.receptive_radius) == (16, 240)
    assert "--halo exact" in " ".join(result.report.notes)
    assert hetgan_edge.convert(far_sighted(1e-3), halo="exact", **options).card.halo == 240
    assert hetgan_edge.convert(far_sighted(0.04), **options).card.halo == 240
