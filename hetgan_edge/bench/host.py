"""Timing on this machine, each file in a process of its own so that its peak memory is its own."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hetgan_edge.bench.rows import Timed, Timing
from hetgan_edge.errors import InputError
from hetgan_edge.progress import Progress

PROBE = Path(__file__).with_name("probe.py")

# Files take turns, so that a change in the machine's load reaches them all.
ROUNDS = 2


def probe_arguments(subject: Timed, threads: int | None, runs: int) -> list[str]:
    return [
        "--runs",
        str(runs),
        "--tile",
        str(subject.side),
        *(["--threads", str(threads)] if threads else []),
    ]


def run_probe(subject: Timed, arguments: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, f"model{subject.suffix}")
        model.write_bytes(subject.denoiser.data)
        command = [sys.executable, "-P", str(PROBE), str(model), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise InputError(f"{subject.denoiser.name}: cannot be timed ({cause})")
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return result


def summarise(results: Sequence[dict[str, Any]]) -> Timing:
    """One timing from the probe's results for one file."""
    times, last = np.concatenate([result["times_ms"] for result in results]), results[-1]
    return Timing(
        last["device"],
        "cpu",
        last["threads"],
        last["cpu_features"],
        load_ms=min(result["load_ms"] for result in results),
        mean_ms=float(times.mean()),
        median_ms=float(np.median(times)),
        p90_ms=float(np.percentile(times, 90)),
        peak_memory_mb=last["peak_memory_mb"],
    )


def time_on_host(
    subjects: Sequence[Timed], threads: Sequence[int], runs: int, progress: Progress
) -> list[tuple[Timed, Timing]]:
    jobs = [(subject, count) for count in threads for subject in subjects]
    rounds = [len(part) for part in np.array_split(range(runs), min(ROUNDS, runs))]
    results: list[list[dict[str, Any]]] = [[] for _ in jobs]
    for turn, share in enumerate(rounds):
        for index, (subject, count) in enumerate(jobs):
            progress("Timing", (turn + index / len(jobs)) / len(rounds))
            results[index].append(run_probe(subject, probe_arguments(subject, count, share)))
    return [
        (
            subject,
            replace(summarise(found), delegated=subject.denoiser.engine.operators().delegated),
        )
        for (subject, _), found in zip(jobs, results, strict=True)
    ]
