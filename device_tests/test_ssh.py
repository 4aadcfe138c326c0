"""The real `ssh` against a real `sshd`. The board's Python has only tflite-runtime and NumPy."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from device_tests.support import serving, with_libraries, write_script

AWKWARD = "it's $(touch owned) a dir"


@pytest.fixture(scope="module")
def board(tools, tmp_path_factory):
    """Makes `board` a host of the `ssh` on PATH, as the user's own configuration would."""
    folder = tmp_path_factory.mktemp("ssh")
    environment = with_libraries(tools, PATH=f"{tools}/host/usr/bin:{os.environ['PATH']}")
    for name in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name],
            env=environment,
            check=True,
        )
    (folder / "known").write_text("[127.0.0.1]:2222 " + (folder / "host.pub").read_text())
    (folder / "config").write_text(
        f"Host board\nPort 2222\nHost *\nHostName 127.0.0.1\nBatchMode yes\n"
        f"IdentityFile {folder}/user\nUserKnownHostsFile {folder}/known\n"
    )
    real = shutil.which("ssh", path=environment["PATH"])
    libraries = shlex.quote(environment["LD_LIBRARY_PATH"])
    write_script(
        folder / "bin/ssh",
        f'#!/bin/sh\nLD_LIBRARY_PATH={libraries} exec {real} -F {folder}/config "$@"\n',
    )
    options = [
        "ListenAddress=127.0.0.1:2222",
        f"HostKey={folder}/host",
        f"AuthorizedKeysFile={folder}/user.pub",
    ]
    options += ["StrictModes=no", "PasswordAuthentication=no", "PidFile=none"]
    server = [
        tools / "host/usr/sbin/sshd",
        "-D",
        "-f",
        os.devnull,
        *(f"-o{option}" for option in options),
    ]
    with serving(server, 2222, environment), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
        yield


@pytest.fixture
def bench(cli, board, tmp_path):
    def run(model, python, *more, host="board"):
        parent = tmp_path / AWKWARD
        parent.mkdir(exist_ok=True)
        options = [
            "--python",
            python,
            "--remote-dir",
            parent,
            "--runs",
            2,
            "--threads",
            1,
            "--json",
        ]
        result = cli("bench", model, "--device", f"ssh:{host}", *options, *more)
        assert not list(parent.iterdir()), "the scratch folder is removed"
        return result

    return run


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_a_board_is_timed_beside_float_and_checked_against_the_host(bench, tools, files, suffix):
    python = tools / "tflite-runtime/bin/python" if suffix == "tflite" else sys.executable
    status, output, errors = bench(files[suffix], python)
    assert status == 0, errors
    rows = json.loads(output)
    assert [row["setting"] for row in rows] == ["fp32", "int8-ptq"]
    assert all(
        row["difference"] <= 1 and row["seconds_12mp"] > 12 * row["ms_per_megapixel"] / 1000
        for row in rows
    )


def test_a_wrong_output_fails(bench, exported, tmp_path):
    """This board runs another network than the one that it is sent."""
    swap = f"cp {exported('operators')['tflite']} model.tflite"
    python = write_script(tmp_path / "python", f'#!/bin/sh\n{swap}\nexec {sys.executable} "$@"\n')
    status, _, errors = bench(exported("hetgan")["tflite"], python)
    assert status == 1
    assert "levels from this machine's" in errors


def test_a_missing_runtime_is_named(bench, tools, exported):
    status, _, errors = bench(exported("dense")["onnx"], tools / "tflite-runtime/bin/python")
    assert status == 2
    assert "needs onnxruntime" in errors


def test_a_host_that_does_not_answer_is_named(bench, exported):
    status, _, errors = bench(exported("dense")["tflite"], "python3", host="closed-port")
    assert (status, errors.count("\n")) == (2, 1)
    assert "closed-port: ssh cannot connect" in errors
