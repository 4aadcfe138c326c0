"""The real `adb` against a real `adbd`.

Stand-ins replace the Android-only programs: `getprop`; `benchmark_model`, by
`benchmark_model.py`; and `onnxruntime_perf_test`, by a script that prints that program's lines.
"""

import functools
import http.server
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import hetgan_edge
from device_tests.support import serving, with_libraries, write_script
from hetgan_edge.bench import adb

GETPROP = """#!/bin/sh
case $1 in *abi) echo arm64-v8a;; *manufacturer) echo Test;; *product.model) echo Phone 1;;
  *release) echo 16;; esac
"""
BENCHMARK_MODEL = f"""#!/bin/sh
exec {sys.executable} {Path(__file__).with_name("benchmark_model.py")} "$@"
"""
CLASSIC_ON_CPU = """#!/bin/sh
echo "INFO: Explicitly applied XNNPACK delegate, and the model graph will be completely executed by the delegate."
echo "INFO: Inference timings in us: Init: 5, First inference: 9, Warmup (avg): 9, Inference (avg): 1.2e+06"
"""  # noqa: E501


@pytest.fixture(scope="module")
def environment(tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adb")
    write_script(folder / "bin/getprop", GETPROP)
    path = f"{folder}/bin:{tools}/host/usr/lib/android-sdk/platform-tools:{os.environ['PATH']}"
    # With no USB and no mDNS, the adb server can see only the daemons started here.
    settings = with_libraries(
        tools, PATH=path, HOME=str(folder), ADB_USB="0", ADB_MDNS="0", ADB_EMU="0"
    )
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        yield settings
        subprocess.run(["adb", "kill-server"], check=False)


@pytest.fixture
def connect(tools, environment):
    @contextmanager
    def phone(port):
        confined = environment | {"LD_PRELOAD": str(tools / "no_vsock.so"), "ADBD_PORT": str(port)}
        with serving(["adbd"], port, confined) as daemon:
            subprocess.run(["adb", "connect", f"127.0.0.1:{port}"], check=True)
            subprocess.run(
                ["adb", "-s", f"127.0.0.1:{port}", "wait-for-device"], check=True, timeout=20
            )
            yield daemon
            subprocess.run(["adb", "disconnect"], check=False)

    return phone


@pytest.fixture
def phone(connect):
    with connect(5601) as daemon:
        yield daemon


@pytest.fixture
def bench(cli, environment, tmp_path):
    def run(model, script, *more, device="adb"):
        parent = tmp_path / "it's $(touch owned) a dir"
        parent.mkdir(exist_ok=True)
        binary = ["--binary", write_script(tmp_path / "local; name", script)] if script else []
        options = [*binary, "--remote-dir", parent, "--runs", 2, "--threads", 1, "--json"]
        status, output, errors = cli("bench", model, "--device", device, *options, *more)
        assert not list(parent.iterdir()), "the scratch folder is removed"
        return status, output and json.loads(output), errors

    return run


@pytest.fixture
def model(exported):
    return exported("operators")["tflite"]


def test_each_family_is_timed_beside_float(bench, phone, files):
    status, rows, _ = bench(files["tflite"], BENCHMARK_MODEL, "--no-gpu")
    assert (status, [row["setting"] for row in rows]) == (0, ["fp32", "int8-ptq"])


def test_cpu_threads_and_the_gpu_are_timed(bench, phone, model, tools):
    vulkan = f"VK_ICD_FILENAMES={tools}/host/usr/share/vulkan/icd.d/lvp_icd.json"
    libraries = f"LD_LIBRARY_PATH={tools}/host/usr/lib/x86_64-linux-gnu"
    script = BENCHMARK_MODEL.replace("exec ", f"exec env {vulkan} {libraries} ")
    status, rows, errors = bench(model, script, "--threads", 2)
    assert status == 0, errors
    assert [(row["backend"], row["threads"]) for row in rows] == [
        ("cpu", 1),
        ("cpu", 2),
        ("gpu", 2),
    ] * 2
    assert all(row["seconds_12mp"] and row["load_ms"] and row["speedup"] for row in rows)
    assert rows[0]["device"] == "Test Phone 1 (arm64-v8a, Android 16)"


def test_the_stand_in_aborts_where_the_real_tool_does(model, tmp_path):
    flags = [f"--graph={model}", "--use_gpu=true", "--require_full_delegation=true"]
    done = subprocess.run([write_script(tmp_path / "tool", BENCHMARK_MODEL), *flags], cwd=tmp_path)
    assert done.returncode == -signal.SIGABRT


def test_only_the_gpu_is_given_float_ends(bench, phone, model, tmp_path):
    choose = 'case "$*" in *use_gpu*) to=gpu;; *) to=cpu;; esac'
    bench(model, f"{CLASSIC_ON_CPU}{choose}; cp model.tflite {tmp_path}/$to.tflite\n")
    assert (tmp_path / "cpu.tflite").read_bytes() == model.read_bytes()
    engine = hetgan_edge.open_denoiser(tmp_path / "gpu.tflite").engine
    assert (engine.input.dtype, engine.output.dtype, engine.integer_activations) == (
        "f4",
        "f4",
        True,
    )


def test_a_gpu_that_cannot_start_is_not_reported_as_timed(bench, phone, model):
    status, rows, errors = bench(
        model, BENCHMARK_MODEL.replace("exec ", "exec env VK_ICD_FILENAMES=/dev/null ")
    )
    assert (status, [row["ms_per_megapixel"] is None for row in rows]) == (1, [False, True] * 2)
    assert "on gpu: the delegate fell back" in errors


def test_flags_arrive_as_typed_and_a_silent_fallback_is_caught(bench, phone, model, tmp_path):
    flag, log = "--external_delegate_options=a:b;c:$(reboot) 'd'", tmp_path / "arguments"
    script = CLASSIC_ON_CPU + f'printf "%s\\n" "$@" > {shlex.quote(str(log))}\n'
    status, rows, errors = bench(model, script, "--no-gpu", f"--flag={flag}")
    assert log.read_text().splitlines()[-2:] == ["--require_full_delegation=true", flag]
    assert (status, rows[0]["mean_ms"], rows[1]["mean_ms"]) == (1, 1200, None)
    assert "fell back to the CPU" in errors


def test_onnx_files_are_timed_at_their_tile(bench, phone, exported):
    reply = "echo Average inference time cost total: 4.096 ms"
    script = f'#!/bin/sh\ncase "$*" in *"-f height:64 -f width:64 model.onnx") {reply};; esac\n'
    status, rows, _ = bench(exported("dense")["onnx"], script)
    assert (status, [row["ms_per_megapixel"] for row in rows]) == (0, [pytest.approx(1000)] * 2)


def test_the_official_binary_is_fetched_only_when_asked(bench, phone, model, tmp_path, monkeypatch):
    write_script(tmp_path / "site/benchmark_model", CLASSIC_ON_CPU)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        monkeypatch.setitem(
            adb.OFFICIAL_BINARIES,
            "arm64-v8a",
            f"http://127.0.0.1:{site.server_port}/benchmark_model",
        )
        refused, fetched = bench(model, None), bench(model, None, "--download", "--no-gpu")
        site.shutdown()
    assert (refused[0], fetched[0]) == (2, 0)
    assert "--binary" in refused[2] and "GET" not in refused[2]


def test_a_hang_is_named_and_its_process_ended(bench, phone, model, tmp_path):
    script = f"#!/bin/sh\ntrap '' HUP\necho $$ > {tmp_path}/pid\nexec sleep 300\n"
    status, _, errors = bench(model, script, "--timeout", 4)
    assert status == 2
    assert "hung" in errors
    time.sleep(0.5)
    state = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/stat")
    assert not state.exists() or state.read_text().split()[2] == "Z"


def test_a_binary_for_another_cpu_is_named(bench, phone, model):
    status, _, errors = bench(model, "\x7fELF not for this machine")
    assert status == 2
    assert "is it built for arm64-v8a?" in errors


def test_no_device_several_and_offline_each_have_their_message(bench, connect, model):
    assert "no device" in bench(model, CLASSIC_ON_CPU)[2]
    with connect(5601), connect(5602) as second:
        assert "several devices (127.0.0.1:5601, 127.0.0.1:5602)" in bench(model, CLASSIC_ON_CPU)[2]
        assert bench(model, CLASSIC_ON_CPU, "--no-gpu", device="adb:127.0.0.1:5602")[0] == 0
        second.send_signal(signal.SIGKILL)
        time.sleep(1)
        assert "is offline" in bench(model, CLASSIC_ON_CPU, device="adb:127.0.0.1:5602")[2]
