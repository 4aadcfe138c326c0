"""Scores model files in their real runtimes, each against its float reference."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.progress import Progress, silent
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.crops import in_levels, most_textured
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Case, Images, Window, as_8_bit
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Candidate, Row, Tally


@dataclass(frozen=True)
class Evaluation:
    """The files of one model on one set of images. `noisy` scores the task's baseline.

    `condition` is the end of `data`, and tells it from the model's other `parts`.
    `inputs_sha256` covers the images and what was done to them, and is the same on any CPU.
    `pixels_sha256` covers the pixels that came of that. `sizes` are those of the inputs.
    """

    data: str
    condition: str
    protocol: str
    inputs_sha256: str
    pixels_sha256: str
    task: Task
    noisy: Scores
    rows: list[Row]
    sizes: set[tuple[int, ...]]
    has_clean: bool
    built_in: bool
    gated: bool = True
    parts: "tuple[Evaluation, ...]" = ()

    @property
    def last_setting(self) -> list[Row]:
        """The rows at the end that are of one setting."""
        return [*takewhile(lambda row: row.setting == self.rows[-1].setting, self.rows[::-1])][::-1]


def evaluate(
    candidates: Sequence[Candidate], images: Images, task: Task, progress: Progress = silent
) -> Evaluation:
    """Score files of one model. If the first is `fp32`, the rest are compared with it."""
    for candidate in candidates:
        if images.protocol == "paper" and candidate.denoiser.engine.integer_activations:
            raise InputError(
                f"{candidate.denoiser.name}: is quantized, so it cannot be given the paper "
                "protocol's unclipped noise; use --protocol device"
            )
    has_clean = images.has_clean(task)
    tallies = [Tally(candidate, has_clean) for candidate in candidates]
    reference = tallies[0] if candidates[0].setting == "fp32" else None
    if not (reference or has_clean):
        raise InputError(
            f"{images.name}: with no references to score against, name the float model too"
        )
    noisy: list[Scores] = []
    sources, pixels, sizes, most_texture = [], [], set(), -1.0
    for case in images.cases(task):
        progress("Validating", min(len(noisy) / len(images.samples), 1))
        case = case if has_clean else _against_float(case, candidates)
        unaided = task.baseline(case.noisy)[case.window]
        noisy.append(case.reference.measure(unaided))
        sources.append(_digest(case.sources))
        pixels.append(_digest((case.clean, case.noisy)))
        sizes.add(case.noisy.shape[:2])
        texture, window = most_textured(case.clean)
        _score(case, unaided, tallies, noisy[-1].psnr, window if texture > most_texture else None)
        most_texture = max(texture, most_texture)
    condition, protocol = images.condition(task), images.protocol.encode()
    made = condition + ("" if images.paired else task.noise.model_dump_json(exclude_defaults=True))
    return Evaluation(
        f"{images.name}, {condition}",
        condition,
        images.protocol,
        hashlib.sha256(b"".join([protocol, made.encode(), *sorted(sources)])).hexdigest(),
        hashlib.sha256(b"".join([protocol, *sorted(pixels)])).hexdigest(),
        task,
        Scores.mean(noisy),
        [tally.row(reference) for tally in tallies],
        sizes,
        has_clean,
        images.built_in,
    )


def _against_float(case: Case, candidates: Sequence[Candidate]) -> Case:
    """`case`, with the first candidate's output for its clean image."""
    files = [candidate.denoiser for candidate in candidates]
    output = files[0](case.noisy)[case.window]
    image = output.clip(0, 1) if output.dtype.kind == "f" else output
    # Scores are of clipped images, which would hide every error in such an output.
    if any(file.engine.quantized for file in files) and np.mean(image != output) > 0.5:
        raise InputError(f"{files[0].name}: its output for {case.name} is mostly outside 0 to 1")
    return replace(case, clean=image)


def _score(
    case: Case, unaided: Pixels, tallies: list[Tally], noisy_psnr: float, textured: Window | None
) -> None:
    """Run every file on `case`, holding at most three outputs."""
    first, *others = tallies
    output = first.run(case)
    reference = output if others and first.candidate.setting == "fp32" else None
    standard = noisy_psnr if reference is None else first.images[case.name].psnr
    if reference is None:
        first.compare(case, unaided, output, None, standard, textured)
    for previous, tally in pairwise(tallies):
        before = output
        output = tally.run(case)
        tally.compare(case, unaided, output, reference, standard, textured)
        if previous.candidate.setting == tally.candidate.setting:
            tally.agreements.append(psnr(before, output, as_levels=in_levels))


def _digest(images: Iterable[Pixels]) -> bytes:
    digest = hashlib.sha256()
    for image in images:
        digest.update(np.ascontiguousarray(as_8_bit(image)).data)
    return digest.digest()
