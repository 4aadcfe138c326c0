"""Models with any other inputs, and `.npz` data for every kind."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

import hetgan_edge
from hetgan_edge.data.arrays import open_samples
from hetgan_edge.errors import InputError
from hetgan_edge.signature import Signature
from hetgan_edge.validation import protocols
from tests.support import distance, export_several, photo, smoother, with_noise

SHAPES = {"gains": (1, 2), "frame": (1, 3, 24, 32), "change": (1, 3, 24, 32)}


class Merge(nn.Module):
    """Averages two frames, of which the second comes as a change from -50 to 50."""

    def __init__(self):
        super().__init__()
        self.smooth = smoother()

    def forward(self, gains, frame, change):
        mean = frame + change * gains[:, 1:, None, None] / 100
        return mean + 0.1 * (self.smooth(mean) - mean)


def arrays(seed):
    clean = photo(40, 56, seed)
    first, second = (with_noise(clean, 25, seed + n) / np.float32(255) for n in (0, 50))
    return {"frame": first, "change": 50 * (second - first), "gains": [7, 1], "clean": clean}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    export_several(Merge(), folder / "merge.onnx", **SHAPES)
    (folder / "data").mkdir()
    for seed in range(3):
        np.savez(folder / "data" / f"{seed}.npz", **arrays(seed))
    return folder


@pytest.fixture(scope="module")
def integers(folder):
    return hetgan_edge.convert(folder / "merge.onnx", "int8", folder, calib=folder / "data")


def outputs_of(path, given):
    """The source's, and that of a written file when an app feeds it by name."""
    fed = {
        name: np.float32(given[name]).reshape(1, *np.atleast_3d(given[name]).shape)
        for name in SHAPES
    }
    fed["gains"] = fed["gains"].reshape(1, 1, 1, 2)
    frame, change = (
        torch.from_numpy(fed[name]).permute(0, 3, 1, 2) for name in ("frame", "change")
    )
    with torch.no_grad():
        expected = Merge()(torch.from_numpy(fed["gains"][0, 0]), frame, change).permute(0, 2, 3, 1)
    return expected.numpy(), onnxruntime.InferenceSession(path).run(None, fed)[0]


def test_float_files_need_no_data_and_keep_the_inputs_names(folder, monkeypatch, tmp_path):
    monkeypatch.setattr(protocols, "SAMPLE_SIDE", 48)
    result = hetgan_edge.convert(folder / "merge.onnx", output=tmp_path)
    assert distance(*outputs_of(result.files[1], arrays(9))) < 1e-5
    again = hetgan_edge.convert(result.files[0], "fp16", tmp_path, val=folder / "data")
    assert [each.name for each in again.card.signature.inputs] == ["frame", "change", "gains"]


def test_int8_takes_each_inputs_range_from_the_data(integers, folder):
    expected, output = outputs_of(integers.files[1], arrays(9))
    assert integers.passed and np.abs(output - expected).mean() < 1.5 / 255
    evaluation = integers.report.evaluations[0]
    assert (
        evaluation.rows[0].psnr > evaluation.noisy.psnr + 2.5 and evaluation.rows[2].agreement > 50
    )
    assert any("a quarter of --calib" in note for note in integers.report.notes)
    report = hetgan_edge.assert_quality([folder / "merge.onnx", integers.files[0]], folder / "data")
    assert list(evaluation.rows[1].images) == ["2.npz"]
    assert report.rows[1].images["2.npz"].psnr == pytest.approx(evaluation.rows[1].psnr)
    low, high = integers.card.calibrated_range["change"]
    assert -50 < low < -15 and 15 < high < 50 and integers.card.calibrated_on == "2 .npz files"


def test_without_clean_images_no_drop_is_given(integers, folder, tmp_path):
    np.savez(data := tmp_path / "a.npz", **{name: arrays(0)[name] for name in SHAPES})
    row = hetgan_edge.validate([folder / "merge.onnx", integers.files[0]], data).rows[1]
    assert row.drop is None and row.psnr_against_float == pytest.approx(row.psnr)
    with pytest.raises(InputError, match="name the float model too"):
        hetgan_edge.validate(integers.files[0], data)


def test_photos_do_not_stand_in_for_such_inputs(folder, integers, clean, tmp_path):
    with pytest.raises(InputError, match=r"without --calib.*'frame', 'change', 'gains'"):
        hetgan_edge.convert(folder / "merge.onnx", "int8", tmp_path)
    with pytest.raises(InputError, match="cannot be made from photos"):
        hetgan_edge.validate(integers.files[0], clean)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"change": None}, "the model takes"),
        ({"change": np.zeros((40, 55, 3))}, "differ in size"),
        ({"change": np.zeros((40, 56, 2))}, "image of 3 channels"),
        ({"change": np.full((40, 56, 3), np.nan)}, "not finite"),
        ({"change": np.array([print])}, "allow_pickle"),
        ({"frame": np.zeros((40, 56, 3), np.uint16)}, "needs 'white'"),
        ({"gains": [1, 2, 3]}, "not a usable"),
        ({"clean": np.zeros((20, 28, 3))}, "but the output is"),
        ({"clean": np.full((40, 56, 3), 200.0)}, "white is 1"),
    ],
)
def test_a_file_that_does_not_fit_is_named(change, cause, integers, tmp_path):
    kept = {key: value for key, value in (arrays(0) | change).items() if value is not None}
    np.savez(tmp_path / "bad.npz", **kept)
    with pytest.raises(InputError, match=f"bad.npz: .*{cause}"):
        hetgan_edge.validate(integers.files[0], tmp_path)


def test_layouts_batches_and_ways_to_give_a_level_read_alike(tmp_path):
    image, signature = photo(8, 10), Signature.with_level(3)
    expected = np.dstack([image, np.full((8, 10), 25)]) / 255
    np.savez(tmp_path / "a.npz", noisy=image, sigma=25)
    np.savez(
        tmp_path / "b.npz", level=[25 / 255] * 2, x=np.stack([image.transpose(2, 0, 1) / 255] * 2)
    )
    np.savez_compressed(tmp_path / "c.npz", x=expected)
    read = [given for sample in open_samples(tmp_path) for given, _ in sample.examples(signature)]
    np.testing.assert_allclose(read, [expected] * 4, atol=1e-6)


def test_a_plain_denoiser_takes_arrays_as_it_takes_pairs(model, tmp_path):
    noisy, clean = with_noise(photo(70, 70)), photo(70, 70)
    np.savez(data := tmp_path / "pair.npz", noisy=noisy, clean=clean)
    result = hetgan_edge.convert(model, "int8-minmax", tmp_path, calib=data, allow_worse=True)
    noisy, clean = noisy[52:], clean[52:]  # The rows that calibration did not see.
    output = hetgan_edge.denoise(noisy, model=result.files[0])
    assert result.report.rows[1].psnr == pytest.approx(
        hetgan_edge.score(clean, output).psnr, abs=1e-3
    )
