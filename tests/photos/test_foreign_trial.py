"""A file that reads or gives pixels in another way is refused before it ruins a photo."""

import pytest
import torch
from torch import nn

import hetgan_edge
from hetgan_edge.runtime.denoiser import open_bytes
from tests.support import Net, blind_to_brightness, export, photo, save_image, smoother

PREPROCESSINGS = {
    "--predicts=noise": lambda m, x: x - m.body(x),
    "--predicts=correction": lambda m, x: m.body(x) - x,
    "--range=0:255": lambda m, x: 255 * m.body(x / 255),
    "--range=0:255 --predicts=noise": lambda m, x: x - 255 * m.body(x / 255),
}


def opened(module, channels=3, **options):
    data = export(module, (1, channels, 32, 32), **options).SerializeToString()
    return open_bytes(data, "m.onnx", 1)


def tried(denoiser):
    hetgan_edge.denoise(photo(8, 8), model=denoiser)


@pytest.fixture(scope="module")
def trained():
    return hetgan_edge.load_network("edge-tiny-25")


@pytest.mark.parametrize("flags", PREPROCESSINGS)
def test_another_convention_is_named_with_the_flags_that_fold_it(trained, flags):
    with pytest.raises(hetgan_edge.InputError, match=f"^m.onnx: .*convert {flags}`"):
        tried(opened(Net(PREPROCESSINGS[flags], body=trained)))


def test_a_model_for_minus_1_to_1_is_named_if_it_knows_its_black():
    body = hetgan_edge.load_network("dense-v2-25")
    with pytest.raises(hetgan_edge.InputError, match=r"^m.onnx: .*convert --range=-1:1`"):
        tried(opened(Net(lambda m, x: 2 * m.body(x / 2 + 0.5) - 1, body=body), 1))


def test_a_static_file_that_takes_only_a_small_image_is_tried_too():
    module = Net(lambda m, x: x - m.body(x) + x.mean((2, 3), True) / 999, body=smoother(1))
    denoiser = opened(module, 1, dynamic=())
    assert denoiser.engine.obstacle
    with pytest.raises(hetgan_edge.InputError, match="predicts the noise"):
        tried(denoiser)


def test_denoise_writes_nothing_with_such_a_file_and_inspect_still_reads_it(cli, tmp_path):
    path, source = tmp_path / "m.onnx", save_image(tmp_path / "a.png", photo(16, 16))
    path.write_bytes(opened(Net(PREPROCESSINGS["--predicts=noise"], body=smoother())).data)
    status, _, errors = cli("denoise", source, "--model", path)
    assert (status, {*tmp_path.iterdir()}) == (2, {path, source})
    assert "predicts the noise" in errors and cli("inspect", path)[0] == 0
    with pytest.raises(hetgan_edge.InputError, match="predicts the noise"):
        hetgan_edge.denoise(photo(16, 16), model=path)


def test_denoisers_and_untrained_networks_are_let_through(trained):
    torch.manual_seed(0)
    body = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 3, padding=1))
    rooted = Net(lambda m, x: m.body(x.sqrt()).square(), body=smoother())
    dimmed = Net(lambda m, x: 0.98 * m.body(x), body=smoother())
    residual = Net(PREPROCESSINGS["--predicts=noise"], body=body)
    for module in (trained, smoother(), dimmed, rooted, body, residual):
        tried(opened(module))


def test_a_file_that_fits_two_ranges_is_run_as_it_is_with_a_warning():
    with pytest.warns(UserWarning, match="--range=-1:1"):
        tried(opened(blind_to_brightness()))
