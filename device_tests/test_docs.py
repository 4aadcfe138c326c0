"""The snippets of docs/devices.md, as they are printed."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hetgan_edge
from device_tests.support import write_script
from device_tests.test_adb import CLASSIC_ON_CPU, connect, environment, phone  # noqa: F401
from device_tests.test_ssh import board  # noqa: F401
from tests.support import photo, with_noise

PAGE = (Path(__file__).parents[1] / "docs/devices.md").read_text()


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def workspace(exported, tmp_path, monkeypatch):
    shutil.copytree(exported("hetgan")["json"].parent, tmp_path / "exported")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("index", "runtime"), [(0, "tflite-runtime"), (0, None), (1, None)])
def test_the_python_snippets_give_what_denoise_gives(tools, index, runtime):
    noisy = with_noise(photo(64, 71))
    np.save("pixels.npy", noisy)
    script = (
        snippets("python")[index]
        + "import numpy; numpy.save('pixels.npy', denoise(numpy.load('pixels.npy')))"
    )
    subprocess.run(
        [tools / runtime / "bin/python" if runtime else sys.executable, "-c", script], check=True
    )
    model = Path("exported", "hetgan-mse-25.int8." + ("tflite", "onnx")[index])
    agreement = hetgan_edge.score(
        np.load("pixels.npy"), hetgan_edge.denoise(noisy, model=model)
    ).psnr
    assert agreement > 50 if runtime else agreement == 100


@pytest.mark.usefixtures("phone", "board")
def test_the_commands_work(cli, tmp_path):
    write_script(tmp_path / "benchmark_model", CLASSIC_ON_CPU.replace("XNNPACK", "GPU"))
    here = {"ssh:board": ["--python", sys.executable], "adb": ["--remote-dir", tmp_path]}
    assert len(snippets("sh")) == 3
    for words in map(shlex.split, snippets("sh")):
        status, output, errors = cli(
            *words[1:], *(part for word in words for part in here.get(word, ()))
        )
        assert status == 0, errors
        assert "hetgan-mse-25.int8.tflite" in output
