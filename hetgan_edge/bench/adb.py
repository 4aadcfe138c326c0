"""Timing on an Android device, with the runtimes' own benchmark programs."""

import shlex
import tempfile
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.bench.float_ends import with_float_ends
from hetgan_edge.bench.probe import FEATURES
from hetgan_edge.bench.remote import Remote, call
from hetgan_edge.bench.rows import Timed, Timing
from hetgan_edge.bench.tool_output import ran_on_cpu, read_figures
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.progress import Progress

OFFICIAL_BINARIES = {
    "arm64-v8a": "https://storage.googleapis.com/litert/binaries/latest/android_arm64/benchmark_model"
}
STATES = {
    "unauthorized": "is not authorised; unlock it and accept the USB debugging prompt",
    "offline": "is offline; reconnect it, or run `adb reconnect`",
    "no": "cannot be opened: no permissions; add a udev rule for it",
}


@dataclass(frozen=True)
class AdbOptions:
    """`binary` is the benchmark program; `flags` add one run, on an NPU delegate for example."""

    binary: Path | None = None
    download: bool = False
    gpu: bool = True
    flags: Sequence[str] = ()


def choose_device(listing: str, serial: str) -> str:
    """The serial to use, from the output of `adb devices`."""
    states = {
        line.split("\t")[0]: line.split("\t")[1].split()[0]
        for line in listing.splitlines()
        if "\t" in line
    }
    if serial and serial not in states:
        raise InputError(
            f"adb:{serial}: is not connected (connected: {', '.join(states) or 'none'})"
        )
    if not states:
        raise InputError("adb: no device; connect one and turn on USB debugging")
    if not serial and len(states) > 1:
        raise InputError(f"adb: several devices ({', '.join(states)}); choose with adb:SERIAL")
    serial = serial or next(iter(states))
    if states[serial] != "device":
        raise InputError(
            f"adb:{serial}: {STATES.get(states[serial], f'is in state {states[serial]}')}"
        )
    return serial


def time_over_adb(
    serial: str,
    subjects: Sequence[Timed],
    threads: Sequence[int],
    runs: int,
    options: AdbOptions,
    parent: str,
    timeout: float,
    progress: Progress,
) -> list[tuple[Timed, Timing]]:
    onnx = subjects[0].suffix == ".onnx"
    if any(subject.suffix != subjects[0].suffix for subject in subjects):
        raise InputError("adb: .tflite and .onnx files need different programs; time them apart")
    if options.binary is None and (onnx or not options.download):
        program = "onnxruntime_perf_test" if onnx else "benchmark_model, or pass --download"
        raise InputError(f"adb: give --binary with the device's build of {program}")
    if options.binary and not options.binary.is_file():
        raise InputError(f"{options.binary}: no such file")
    serial = choose_device(call(["adb", "devices"], "adb", timeout).output, serial)
    remote = Remote(f"adb:{serial}", ("adb", "-s", serial, "shell"), timeout)
    abi, blank = _identify(remote, serial)

    backends: list[tuple[str, int, Sequence[str]]] = [("cpu", count, ()) for count in threads]
    backends += [("gpu", max(threads), ["--use_gpu=true"])] if options.gpu and not onnx else []
    backends += [(shlex.join(options.flags), max(threads), options.flags)] if options.flags else []
    timings: list[tuple[Timed, Timing]] = []
    with tempfile.TemporaryDirectory() as local, remote.scratch(parent) as folder:
        binary = options.binary or _download(abi, Path(local, "download"))
        _push(remote, binary, f"{folder}/program")
        for library in binary.parent.glob("libonnxruntime*.so") if onnx else ():
            _push(remote, library, f"{folder}/{library.name}")
        remote.require(f"chmod 700 {shlex.quote(folder)}/program", "cannot prepare the program")
        for subject in subjects:
            model = Path(local, f"model{subject.suffix}")
            for backend, count, flags in backends:
                data = subject.denoiser.data
                if not onnx and {"--use_gpu=true", "--use_gpu=1"} & {*flags}:
                    data = with_float_ends(data, subject.denoiser.name)
                model.write_bytes(data)
                _push(remote, model, f"{folder}/{model.name}")
                progress(f"Timing on {serial}", len(timings) / (len(subjects) * len(backends)))
                arguments = (_perf_test if onnx else _benchmark_model)(subject, count, runs, flags)
                environment = ["env", "LD_LIBRARY_PATH=.", "ORT_DISABLE_TELEMETRY=1"]
                reply = remote.run_in(folder, [*environment, "./program", *arguments])
                text, timing = (
                    reply.output + reply.errors,
                    replace(blank, backend=backend, threads=count),
                )
                measured = read_figures(text, timing)
                failed = reply.status != 0 or measured.mean_ms is None
                if failed and not flags:
                    raise InputError(
                        f"{remote.name}: {binary.name} failed ({reply.cause}); "
                        f"is it built for {abi}?"
                    )
                if flags and (failed or ran_on_cpu(text)):
                    detail = f" ({reply.cause})" if failed else ""
                    measured = replace(
                        timing,
                        problem=f"the delegate fell back to the CPU, or could not start{detail}",
                    )
                timings.append((subject, measured))
    return timings


def _identify(remote: Remote, serial: str) -> tuple[str, Timing]:
    """The device's ABI, and a timing that holds only its identity."""
    names = "product.cpu.abi product.manufacturer product.model soc.model build.version.release"
    line = f'for name in {names}; do echo "$(getprop ro.$name)"; done; cat /proc/cpuinfo; true'
    abi, maker, model, chip, release, *cpuinfo = remote.require(line, "has no shell").splitlines()
    details = ", ".join(filter(None, (chip, abi, release and f"Android {release}")))
    flags = set(" ".join(cpuinfo).split())
    features = [feature for feature in FEATURES.split() if feature in flags]
    return abi, Timing(f"{f'{maker} {model}'.strip() or serial} ({details})", "cpu", 1, features)


def _download(abi: str, path: Path) -> Path:
    if abi not in OFFICIAL_BINARIES:
        raise InputError(f"adb: there is no official benchmark_model for {abi}; pass --binary")
    address = OFFICIAL_BINARIES[abi]
    with blaming(address, "cannot download"), urllib.request.urlopen(address, timeout=60) as reply:
        path.write_bytes(reply.read())
    return path


def _push(remote: Remote, local: Path, target: str) -> None:
    reply = call(
        [*remote.prefix[:-1], "push", str(local.resolve()), target], remote.name, remote.timeout
    )
    if reply.status:
        raise InputError(f"{remote.name}: cannot copy {local.name} ({reply.cause})")


def _benchmark_model(subject: Timed, threads: int, runs: int, flags: Sequence[str]) -> list[str]:
    if subject.denoiser.engine.card is None and None in subject.denoiser.engine.size:
        raise InputError(
            f"{subject.denoiser.name}: has no static size, which a phone's delegates need"
        )
    common = ["--graph=model.tflite", f"--num_threads={threads}", f"--num_runs={runs}"]
    # LiteRT 2's tool aborts on full delegation with its CPU on; the classic one ignores `use_cpu`.
    strict = ["--use_cpu=false", "--require_full_delegation=true"] if flags else []
    return [*common, "--report_peak_memory_footprint=true", *strict, *flags]


def _perf_test(subject: Timed, threads: int, runs: int, flags: Sequence[str]) -> list[str]:
    sizes = [
        part
        for name in subject.denoiser.engine.free_dimensions
        for part in ("-f", f"{name}:{subject.side}")
    ]
    strict = ["-C", "session.disable_cpu_ep_fallback|1"] if flags else []
    return [
        "-I",
        "-m",
        "times",
        "-r",
        str(runs),
        "-x",
        str(threads),
        *sizes,
        *strict,
        *flags,
        "model.onnx",
    ]
