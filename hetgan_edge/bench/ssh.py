"""Timing on a Linux board, through the user's own `ssh` and its configuration."""

import base64
import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hetgan_edge.bench.host import PROBE, probe_arguments, run_probe, summarise
from hetgan_edge.bench.remote import Remote
from hetgan_edge.bench.rows import Timed, Timing
from hetgan_edge.errors import InputError
from hetgan_edge.progress import Progress

# Runtimes round differently, by a fraction of a level; a broken kernel is off by far more.
LARGEST_DIFFERENCE = 2.0


def time_over_ssh(
    host: str,
    subjects: Sequence[Timed],
    threads: Sequence[int | None],
    runs: int,
    python: str,
    parent: str,
    timeout: float,
    progress: Progress,
) -> list[tuple[Timed, Timing]]:
    if not host or host.startswith("-"):
        raise InputError(f"ssh:{host}: expected ssh:HOST")
    remote = Remote(host, ("ssh", "-T", "--", host), timeout)
    remote.require("true", "ssh cannot connect")
    timings: list[tuple[Timed, Timing]] = []
    with remote.scratch(parent) as folder:
        remote.require(f"cat > {shlex.quote(folder)}/probe.py", "cannot copy", PROBE.read_bytes())
        for index, subject in enumerate(subjects):
            progress(f"Timing on {host}", index / len(subjects))
            model = f"model{subject.suffix}"
            remote.require(
                f"cat > {shlex.quote(folder)}/{model}", "cannot copy", subject.denoiser.data
            )
            for count in threads:
                arguments = [*probe_arguments(subject, count, runs), "--with-output"]
                reply = remote.run_in(folder, [python, "probe.py", model, *arguments])
                # Login scripts may print before or after.
                lines = [
                    line for line in reply.output.splitlines() if line.startswith('{"runtime"')
                ]
                if reply.status or not lines:
                    timing = Timing(host, "cpu", count or 0, problem=reply.cause)
                else:
                    timing = _checked(subject, json.loads(lines[-1]))
                timings.append((subject, timing))
    if not any(timing.mean_ms for _, timing in timings):
        raise InputError(f"{host}: {timings[0][1].problem}")
    return timings


def _checked(subject: Timed, result: dict[str, Any]) -> Timing:
    """The timing, with how far the device's output is from this machine's."""
    ours = run_probe(subject, [*probe_arguments(subject, None, 0), "--with-output"])
    here, there = (np.frombuffer(base64.b64decode(r["output"]), "<f4") for r in (ours, result))
    difference = float(np.nan_to_num(np.sqrt(np.square(here - there).mean()), nan=255, posinf=255))
    wrong = f"its output is {difference:.0f} levels from this machine's"
    problem = wrong if difference > LARGEST_DIFFERENCE else None
    return replace(summarise([result]), difference=difference, problem=problem)
