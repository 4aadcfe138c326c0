"""Bad input gets one line that names the file, exit status 2, and no output."""

import os
import pickle
import subprocess
import sys

import pytest
import safetensors.numpy

import hetgan_edge
from tests.support import photo, save_image

COMMANDS = {
    "convert": ["convert", "--int8", "-o", "out"],
    "validate": ["validate", "-o", "out"],
    "denoise": ["denoise", "good.png", "-o", "out", "--model"],
    "inspect": ["inspect"],
    "bench": ["bench"],
}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("out",)


@pytest.fixture
def folder(tmp_path, monkeypatch, model, checkpoint):
    monkeypatch.chdir(tmp_path)
    good = save_image(tmp_path / "good.png", photo(8, 8)).read_bytes()
    originals = {"onnx": model.read_bytes(), "safetensors": checkpoint.read_bytes()}
    for suffix, data in (originals | {"tflite": hetgan_edge.open_denoiser().data}).items():
        (tmp_path / f"cut.{suffix}").write_bytes(data[: len(data) // 2])
        (tmp_path / f"photo.{suffix}").write_bytes(good)
        (tmp_path / f"empty.{suffix}").touch()
    for name in ("pickle.pt", "pickle.safetensors"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    safetensors.numpy.save_file({"weight": photo(2, 2)}, tmp_path / "foreign.safetensors")
    (tmp_path / "nothing").mkdir()
    (tmp_path / "text.png").write_text("not an image")
    return tmp_path


def assert_refused(cli, folder, arguments, name):
    status, output, errors = cli(*arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1), errors
    assert name in errors
    assert not (folder / "out").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_models(cli, folder, command):
    damaged = [
        f"{kind}.{suffix}"
        for kind in ("cut", "photo", "empty")
        for suffix in ("onnx", "tflite", "safetensors")
    ]
    others = [
        "missing.onnx",
        "no-such-name",
        "good.png",
        "nothing",
        "pickle.pt",
        "pickle.safetensors",
        "foreign.safetensors",
    ]
    for name in damaged + others:
        assert_refused(cli, folder, [*COMMANDS[command], name], name)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("denoise missing.png -o out", "missing.png"),
        ("denoise text.png -o out", "text.png"),
        ("denoise nothing -o out", "nothing"),
        ("denoise good.png -o out.xyz", "out.xyz"),
        ("denoise good.png good.png -o out.png", "out.png"),
        ("denoise good.png -o good.png/out.png", "good.png"),
        ("denoise good.png --threads 0", "--threads"),
        ("score good.png text.png", "text.png"),
        ("score nothing good.png", "nothing"),
        ("convert --int8 --val nothing -o out", "nothing"),
        ("convert --int8 --calib missing -o out", "missing"),
        ("convert --int8 --calib . -o out", "text.png"),
        ("convert --int8 -o good.png/out", "good.png"),
        ("convert --int8 --fp16", "--fp16"),
        ("convert --setting int4", "int4"),
        ("convert --sigma -3", "--sigma"),
        ("convert --int8 --android nothing -o out", "nothing"),
        ("validate hetgan-mse-25 --data nothing", "nothing"),
        ("validate hetgan-mse-25 --baseline text.png", "text.png"),
        ("train hetgan-mse-25 --data nothing -o out", "nothing"),
        ("train good.png --data . -o out", "good.png"),
        ("bench --device phone", "phone"),
    ],
)
def test_bad_images_folders_and_options(cli, folder, line, name):
    assert_refused(cli, folder, line.split(), name)


def test_control_characters_in_a_name_do_not_reach_the_terminal(cli, folder):
    assert_refused(cli, folder, ["denoise", "a\n\x1b[2J.png"], r"a\n\x1b[2J.png")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hetgan_edge", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "convert" in done.stdout
    assert not {"numpy", "pydantic", "PIL"} & {
        line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
    }


def test_importing_the_package_turns_telemetry_off():
    script = "import hetgan_edge, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1\n"
    )
