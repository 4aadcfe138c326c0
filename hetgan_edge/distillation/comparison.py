"""A student's int8 file against its teacher, in speed and on held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, GaussianNoise
from hetgan_edge.distillation.students import ms_per_megapixel
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import open_source
from hetgan_edge.images.pixels import centre_crop
from hetgan_edge.progress import Progress
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.validation.crops import in_levels
from hetgan_edge.validation.gate import AGREEMENT, BUDGET
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Images

CROP_SIDE = 512


@dataclass(frozen=True)
class AgainstTeacher:
    """Times are on one thread. With no references, only `agreement` is known: the student's PSNR
    against the teacher's output."""

    photos: int
    teacher_ms_per_megapixel: float
    student_ms_per_megapixel: float
    teacher_timed_as: str
    teacher_psnr: float | None
    student_psnr: float | None
    agreement: float
    shortfalls: list[str]

    @property
    def speedup(self) -> float:
        return self.teacher_ms_per_megapixel / self.student_ms_per_megapixel


def compare(
    weights: Path,
    teacher: Denoiser,
    timed: Denoiser,
    samples: Sequence[Sample],
    noise: GaussianNoise | None,
    speedup: float,
    progress: Progress,
) -> AgainstTeacher:
    """`timed` is the teacher in the form that would be shipped."""
    subject = as_it_is(open_source(weights), noise or NO_NOISE)
    own = None if noise else list(samples)  # Generated images cannot have the photos' noise.
    export = Exporter(subject, own, progress=progress)(SETTINGS["int8-ptq"])
    student, scores = export.candidate("tflite", threads=1).denoiser, list[list[float]]()
    side = min(CROP_SIDE, teacher.engine.largest_side or CROP_SIDE)
    for case in Images("held out", samples).cases(subject.task):
        noisy, clean = centre_crop(case.noisy, side), centre_crop(case.clean, side)
        progress("Comparing with the teacher", len(scores) / len(samples))
        theirs, ours = teacher(noisy), student(noisy)
        pairs = (clean, theirs), (clean, ours), (theirs, ours)
        scores.append([psnr(*pair, as_levels=in_levels) for pair in pairs])
    before, after, agreement = np.mean(scores, axis=0).tolist()
    slow, quick = ms_per_megapixel(timed), ms_per_megapixel(student)
    has_references = bool(noise or samples[0].noisy)
    faults = {
        f"it is {slow / quick:.1f} times as fast, not {speedup:g}": slow / quick < speedup,
        f"it scores {before - after:.2f} dB under its teacher": (
            has_references and before - after > BUDGET
        ),
        f"its PSNR against its teacher's output is under {AGREEMENT:g} dB": (
            not has_references and agreement < AGREEMENT
        ),
    }
    return AgainstTeacher(
        len(scores),
        slow,
        quick,
        "int8" if timed.engine.integer_activations else "float",
        before if has_references else None,
        after if has_references else None,
        agreement,
        [fault for fault, holds in faults.items() if holds],
    )
