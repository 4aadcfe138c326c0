"""The board install on an emulated Raspberry Pi 4 core. `board/check.sh` sets it up."""

import json
import os
import shlex
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import hetgan_edge
from tests.dngs import as_codes, read_codes, scene, shot, write_dng
from tests.support import photo, save_image, small_onnx, with_noise

INSTALL = Path(os.environ["HETGAN_EDGE_BOARD"])
TOOLS = Path(os.environ["HETGAN_EDGE_CACHE"])
# A new virtual environment also holds pip and setuptools.
EMPTY_ENVIRONMENT_MB = 30


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_image(tmp_path / "clean.png", photo(96, 128))
    save_image(tmp_path / "noisy.jpg", with_noise(photo(96, 128), 15), quality=95, subsampling=0)
    save_image(tmp_path / "deep.png", photo(32, 32)[..., 0].astype(np.uint16) * 257)
    small_onnx(tmp_path / "tiny.onnx")
    codes = as_codes(shot(scene(96, 128)))
    write_dng(tmp_path / "plain.dng", codes)
    write_dng(tmp_path / "packed.dng", codes, bitspersample=12)
    root = TOOLS / "board-arm64"
    qemu = [TOOLS / "board-qemu/usr/bin/qemu-aarch64", "-cpu", "cortex-a72", "-L", root]
    # This script is the emulated Python's `sys.executable`, so that it can start another.
    python = tmp_path / "python"
    words = [*qemu, "-0", python, root / "usr/bin/python3.11", "-S"]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    python.chmod(0o755)
    program = [python, INSTALL / "bin/hetgan-edge"]
    environment = {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": str(INSTALL)}

    def run(line, status=0):
        done = subprocess.run(
            [*program, *line.split()], env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_it_denoises_a_jpeg_as_this_machine_does(board):
    board("denoise noisy.jpg")
    hetgan_edge.denoise_files(["noisy.jpg"], "here.jpg")
    before, after = (hetgan_edge.score("clean.png", f"noisy{n}.jpg") for n in ("", ".denoised"))
    assert after.psnr > before.psnr + 3
    assert hetgan_edge.score("here.jpg", "noisy.denoised.jpg").psnr > 45


def test_it_denoises_a_dng_as_this_machine_does(board):
    board("denoise plain.dng")
    hetgan_edge.denoise_files(["plain.dng"], "here.dng")
    before, there, here = (
        read_codes(f"{n}.dng") * 1.0 for n in ("plain", "plain.denoised", "here")
    )
    assert np.abs(there - here).mean() < 0.1 * np.abs(before - here).mean()


def test_it_scores_inspects_and_times(board):
    here = asdict(hetgan_edge.score("clean.png", "noisy.jpg"))
    assert json.loads(board("score clean.png noisy.jpg --json")) == pytest.approx(here, abs=1e-5)
    assert "int8" in board("inspect edge-photo")
    assert "edge-photo" in board("models")
    # A whole tile of a bundled model would take minutes under emulation.
    hetgan_edge.convert("tiny.onnx", "fp16", "out", tile=32)
    assert "aarch64" in board("bench out/tiny.fp16.tflite --runs 1 --threads 1")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("train edge-photo --data . -o run", "`pip install .`"),
        ("inspect tiny.onnx", "pip install onnx onnxruntime"),
        ("denoise deep.png", "pyvips[binary]"),
        ("denoise packed.dng", "pip install imagecodecs"),
    ],
)
def test_a_command_that_needs_more_says_what_to_install(board, line, advice):
    assert advice in board(line, status=2)


def test_it_is_small():
    megabytes = sum(path.lstat().st_blocks for path in INSTALL.rglob("*")) * 512 / 1e6
    print(f"{megabytes:.0f} MB")
    assert megabytes + EMPTY_ENVIRONMENT_MB < 300
