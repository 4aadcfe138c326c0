import numpy as np
import onnx
import pytest
from scipy.ndimage import uniform_filter

import hetgan_edge
from hetgan_edge.bench.float_ends import with_float_ends
from hetgan_edge.runtime.backends import refused_by_gpu_table
from hetgan_edge.runtime.denoiser import open_bytes
from tests.foreign_files import box_blur, hybrid, mirror_padded
from tests.support import Net, distance, export, photo, smoother, with_noise

NOISY = with_noise(photo(37, 50))


@pytest.mark.parametrize(
    ("dtype", "scale", "zero_point"),
    [(np.float32, None, 0), (np.uint8, 1 / 255, 0), (np.uint8, 1.0, 0), (np.int8, 1 / 200, -100)],
)
def test_other_tools_tflite_files_run_with_their_own_scale_and_no_seams(
    tmp_path, dtype, scale, zero_point
):
    output = hetgan_edge.denoise(
        NOISY, model=box_blur(tmp_path / "m.tflite", dtype, scale, zero_point)
    )
    assert distance(output, uniform_filter(NOISY * 1.0, (3, 3, 1), mode="constant")) < 1.7


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_static_onnx_file_is_tiled_without_seams(model, tmp_path, channels_last):
    module = (
        Net(lambda m, x: m.a(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), a=smoother())
        if channels_last
        else smoother()
    )
    onnx.save(
        export(module, (1, 12, 20, 3) if channels_last else (1, 3, 12, 20), dynamic=()),
        tmp_path / "m.onnx",
    )
    assert (
        distance(
            hetgan_edge.denoise(NOISY, model=tmp_path / "m.onnx"),
            hetgan_edge.denoise(NOISY, model=model),
        )
        <= 1
    )
    assert hetgan_edge.denoise(NOISY[:1, :1], model=tmp_path / "m.onnx").shape == (1, 1, 3)


def test_an_onnx_file_that_cannot_be_converted_still_runs(tmp_path):
    onnx.save(export(Net(lambda m, x: x.tanh())), tmp_path / "m.onnx")
    assert (
        distance(hetgan_edge.denoise(NOISY, model=tmp_path / "m.onnx"), np.tanh(NOISY / 255) * 255)
        <= 0.51
    )
    assert hetgan_edge.inspect(tmp_path / "m.onnx").receptive_field == 1


def test_a_file_opens_whose_convolution_runs_outside_xnnpack(tmp_path):
    denoiser = hetgan_edge.open_denoiser(hybrid(tmp_path / "m.tflite"))
    assert denoiser.engine.operators().fallbacks == {"CONV_2D": 1}
    assert distance(denoiser(NOISY), NOISY) <= 2


def test_inspect_names_what_leaves_the_fast_path(cli, tmp_path):
    status, output, _ = cli("inspect", mirror_padded(tmp_path / "m.tflite"))
    lines = {line.split("  ")[0]: line for line in output.splitlines()}
    assert status == 0
    assert "will not take MIRROR_PAD (from a real load)" in lines["XNNPACK"]
    assert "MIRROR_PAD" in lines["GPU"]
    assert lines["MACs a pixel"].endswith(" 27")


@pytest.mark.parametrize(("version", "refused"), [(3, []), (5, ["DEQUANTIZE version 5"])])
def test_the_gpu_table_heeds_versions(tmp_path, version, refused):
    file = hetgan_edge.open_denoiser(box_blur(tmp_path / "m.tflite", np.int8, 0.01)).engine.file
    (first,) = (op for op in file.graph.operators if file.name(op) == "DEQUANTIZE")
    file.model.operatorCodes[first.opcodeIndex].version = version
    assert refused_by_gpu_table(file, dynamic=False) == refused


def test_float_ends_change_no_pixel():
    original = hetgan_edge.open_denoiser("edge-tiny-25", 1)
    changed = open_bytes(with_float_ends(original.data, "m"), "m.tflite", 1)
    assert (changed.engine.input.dtype, changed.engine.output.dtype) == ("f4", "f4")
    np.testing.assert_array_equal(changed(NOISY), original(NOISY))


def test_a_tflite_file_of_absurd_size_is_refused(tmp_path):
    with pytest.raises(hetgan_edge.InputError, match="absurd size"):
        hetgan_edge.open_denoiser(box_blur(tmp_path / "m.tflite", side=2**20))
