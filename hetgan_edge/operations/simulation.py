"""What Qualcomm's simulator loses against the CPU, for the quality gate.

The simulator takes about a second for a small crop, and a few crops say little about what a file
loses against float. So the CPU runs the same crops, and the difference between the two is added
to what the CPU lost on all the images.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetgan_edge.data.noise import Noise
from hetgan_edge.progress import Progress
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.targets.htp import HtpEngine, open_htp
from hetgan_edge.validation.evaluate import Candidate, Evaluation, Row, evaluate
from hetgan_edge.validation.parts import plan_parts
from hetgan_edge.validation.protocols import Images
from hetgan_edge.validation.scores import Scores

SECONDS = 120
CROP_SIDE = 128


@dataclass(frozen=True)
class Simulated:
    """Mean PSNRs on the crops of one part. `agreement` is the PSNR between the two outputs."""

    condition: str
    crops: int
    cpu_psnr: float
    simulator_psnr: float
    agreement: float


def simulate(
    cpu: Candidate,
    target: Target,
    parts: Sequence[Evaluation],
    images: Images,
    noise: Noise,
    progress: Progress,
) -> tuple[list[Simulated], list[Evaluation]]:
    """The gated `parts`, whose last row is `cpu`'s, with one row for the simulator instead."""
    gated = [part for part in parts if part.gated]
    plan = [(scenes, level) for scenes, level, judged in plan_parts(images, noise) if judged]
    pairs: list[list[list[Row]]] = [[] for _ in plan]
    name, data, started = cpu.denoiser.name, cpu.denoiser.data, time.monotonic()
    with open_htp(target) as htp:
        simulator = replace(cpu, denoiser=Denoiser(HtpEngine(data, name, htp), name, data))
        count = len(images.samples)
        for turn, index in np.ndindex(count, len(plan)):
            spent = (time.monotonic() - started) / SECONDS
            if turn and spent >= 1:
                break
            progress("Simulating the NPU", min(max(spent, turn / count), 1))
            scenes, level = plan[index]
            sample = scenes.samples[(turn + index) % count]
            crop = replace(scenes, samples=[sample], crop=CROP_SIDE)
            pairs[index].append(evaluate([cpu, simulator], crop, level).rows)
    results = [_compared(part, rows) for part, rows in zip(gated, pairs, strict=True)]
    return [summary for summary, _ in results], [part for _, part in results]


def _compared(part: Evaluation, pairs: list[list[Row]]) -> tuple[Simulated, Evaluation]:
    cpu, simulator = (Scores.mean([pair[side].scores for pair in pairs]) for side in (0, 1))
    agreement = float(np.mean([pair[1].agreement or 0 for pair in pairs]))
    row = part.rows[-1]
    row = replace(
        row,
        file=f"{row.file} on the HTP simulator",
        drop=row.drop - (simulator - cpu) if row.drop else None,
        **vars(row.scores - (cpu - simulator)),
    )
    summary = Simulated(part.condition, len(pairs), cpu.psnr, simulator.psnr, agreement)
    return summary, replace(part, rows=[row])
