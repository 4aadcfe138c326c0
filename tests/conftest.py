import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from hetgan_edge.cli.app import main
from hetgan_edge.tasks.denoise import Denoise
from tests.support import photo, save_checkpoint, save_image, small_onnx

# The tests' tensors are too small for a second thread to help.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def data():
    """The public test sets, metric references and peer models."""
    if not os.environ.get("HETGAN_EDGE_DATA"):
        pytest.skip("HETGAN_EDGE_DATA does not name the folder of public data")
    return Path(os.environ["HETGAN_EDGE_DATA"])


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A float ONNX file of a tiny colour model that smooths."""
    return small_onnx(tmp_path_factory.mktemp("model") / "tiny.onnx")


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("checkpoint") / "little.safetensors")


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    for index in range(3):
        save_image(folder / f"{index}.png", photo(48, 56, seed=index))
    return folder


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs the program, and gives its exit status, output and error output."""

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["hetgan-edge", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capfd.readouterr()

    return run


@pytest.fixture
def noise_rounded_apart(monkeypatch):
    """As on another CPU, a few noisy values are one level off."""
    exact = Denoise.example

    def example(*arguments):
        noisy, clean = exact(*arguments)
        if noisy.dtype == np.uint8:
            noisy = noisy.copy()
            noisy.flat[7::25_000] ^= 1
        return noisy, clean

    monkeypatch.setattr(Denoise, "example", example)
