"""What Qualcomm's simulator loses against the CPU, for the quality gate.

The simulator takes about a second for a small crop, and a few crops say little about what a file
loses against float. So the CPU runs the same crops, and the difference between the two is added
to what the CPU lost on all the images.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetgan_edge.progress import Progress
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.targets.htp.simulator import HtpEngine, open_htp
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.conditions import plan_conditions
from hetgan_edge.validation.evaluate import Evaluation, evaluate
from hetgan_edge.validation.protocols import Case, Images
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Candidate, Row

SECONDS = 120
CROP_SIDE = 128


@dataclass(frozen=True)
class Validation:
    """What a conversion's files were scored on, and against."""

    reference: Candidate
    images: Images
    task: Task


@dataclass(frozen=True)
class Simulated:
    """Means over the crops of one part, in dB.

    `loss` is against the CPU's score, and `agreement` is the PSNR between the two outputs.
    """

    condition: str
    crops: int
    loss: float
    agreement: float


@dataclass(frozen=True, kw_only=True)
class _OneCase(Images):
    case: Case

    def cases(self, task: Task) -> Iterator[Case]:
        yield self.case


def simulate(
    cpu: Candidate,
    target: Target,
    parts: Sequence[Evaluation],
    validation: Validation,
    progress: Progress,
) -> list[tuple[Simulated, Evaluation]]:
    """The gated `parts`, whose last row is `cpu`'s, each with one row for the simulator instead.

    Every part gets one crop, however long that takes.
    """
    images = validation.images
    plan = [part for part in plan_conditions(images, validation.task) if part.gated]
    crops = [_crops(part.images, part.task, first) for first, part in enumerate(plan)]
    scored: list[list[list[Row]]] = [[] for _ in plan]
    name, data, started = cpu.denoiser.name, cpu.denoiser.data, time.monotonic()
    with open_htp(target) as htp:
        simulator = replace(cpu, denoiser=Denoiser(HtpEngine(data, name, htp), name, data))
        candidates = validation.reference, cpu, simulator
        for turn in zip(*crops, strict=False):
            spent = (time.monotonic() - started) / SECONDS
            if scored[0] and spent >= 1:
                break
            progress("Simulating the NPU", min(max(spent, len(scored[0]) / len(images.samples)), 1))
            for rows, crop, part in zip(scored, turn, plan, strict=True):
                rows.append(evaluate(candidates, crop, part.task).rows[1:])
    return list(map(_compared, (part for part in parts if part.gated), scored))


def _crops(images: Images, task: Task, first: int) -> Iterator[Images]:
    """The centre of each case. The parts start at different images, as few may be reached."""
    scale, first = task.signature.scale, first % len(images.samples)
    turned = replace(images, samples=[*images.samples[first:], *images.samples[:first]])
    for case in turned.cases(task):
        top, left = (max(side - CROP_SIDE, 0) // 2 for side in case.noisy.shape[:2])
        noisy, clean = (
            image[top * n : (top + CROP_SIDE) * n, left * n : (left + CROP_SIDE) * n]
            for image, n in ((case.noisy, 1), (case.clean, scale))
        )
        yield _OneCase(**vars(images), case=Case(case.name, noisy, clean))


def _compared(part: Evaluation, pairs: list[list[Row]]) -> tuple[Simulated, Evaluation]:
    loss = Scores.mean([cpu.scores - npu.scores for cpu, npu in pairs])
    row = part.rows[-1]
    assert row.psnr_against_float is not None and row.worst_against_float is not None
    further = np.mean([(a.psnr_against_float or 0) - (b.psnr_against_float or 0) for a, b in pairs])
    row = replace(
        row,
        file=f"{row.file} on the HTP simulator",
        drop=row.drop and row.drop + loss,
        worst_drop=None if row.worst_drop is None else row.worst_drop + loss.psnr,
        psnr_against_float=row.psnr_against_float - float(further),
        worst_against_float=row.worst_against_float - float(further),
        **vars(row.scores - loss),
    )
    agreement = float(np.mean([npu.agreement for _, npu in pairs if npu.agreement is not None]))
    return Simulated(part.condition, len(pairs), loss.psnr, agreement), replace(part, rows=[row])
