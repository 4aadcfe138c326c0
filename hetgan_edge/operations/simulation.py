"""What Qualcomm's simulator loses against the CPU, for the quality gate.

The simulator takes about a second for a small crop, and a few crops say little about what a file
loses against float. So the CPU runs the same crops, and the difference between the two is added
to what the CPU lost on all the images.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetgan_edge.data.noise import Noise
from hetgan_edge.progress import Progress
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.targets.htp import HtpEngine, open_htp
from hetgan_edge.validation.evaluate import Evaluation, evaluate
from hetgan_edge.validation.parts import plan_parts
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
    noise: Noise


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

    def cases(self, channels: int, noise: Noise) -> Iterator[Case]:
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
    images = replace(validation.images, signature=cpu.denoiser.engine.signature)
    plan = [
        (scenes, noise) for scenes, noise, gated in plan_parts(images, validation.noise) if gated
    ]
    crops = [_crops(scenes, noise, first) for first, (scenes, noise) in enumerate(plan)]
    scored: list[list[list[Row]]] = [[] for _ in plan]
    name, data, started = cpu.denoiser.name, cpu.denoiser.data, time.monotonic()
    with open_htp(target) as htp:
        simulator = replace(cpu, denoiser=Denoiser(HtpEngine(data, name, htp), name, data))
        candidates = validation.reference, cpu, simulator
        for turn in zip(*crops, strict=True):
            spent = (time.monotonic() - started) / SECONDS
            if scored[0] and spent >= 1:
                break
            progress("Simulating the NPU", min(max(spent, len(scored[0]) / len(images.samples)), 1))
            for rows, crop, (_, noise) in zip(scored, turn, plan, strict=True):
                rows.append(evaluate(candidates, crop, noise).rows[1:])
    return list(map(_compared, (part for part in parts if part.gated), scored))


def _crops(images: Images, noise: Noise, first: int) -> Iterator[Images]:
    """The centre of each case. The parts start at different images, as few may be reached."""
    assert images.signature
    scale, first = images.signature.scale, first % len(images.samples)
    turned = replace(images, samples=[*images.samples[first:], *images.samples[:first]])
    for case in turned.cases(images.signature.channels, noise):
        top, left = (max(side - CROP_SIDE, 0) // 2 for side in case.noisy.shape[:2])
        noisy, clean = (
            image[top * n : (top + CROP_SIDE) * n, left * n : (left + CROP_SIDE) * n]
            for image, n in ((case.noisy, 1), (case.clean, scale))
        )
        yield _OneCase(**vars(images), case=Case(case.name, noisy, clean))


def _compared(part: Evaluation, pairs: list[list[Row]]) -> tuple[Simulated, Evaluation]:
    gain = Scores.mean([cpu.drop - npu.drop for cpu, npu in pairs if cpu.drop and npu.drop])
    loss = Scores.mean([cpu.scores - npu.scores for cpu, npu in pairs])
    row = part.rows[-1]
    assert row.drop
    name = f"{row.file} on the HTP simulator"
    row = replace(row, file=name, drop=row.drop - gain, **vars(row.scores - loss))
    agreement = float(np.mean([npu.agreement for _, npu in pairs if npu.agreement is not None]))
    return Simulated(part.condition, len(pairs), -gain.psnr, agreement), replace(part, rows=[row])
