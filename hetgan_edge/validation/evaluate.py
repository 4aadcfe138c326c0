"""Scores model files in their real runtimes, each against its float reference."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hetgan_edge.data.examples import baseline
from hetgan_edge.data.noise import Noise
from hetgan_edge.errors import InputError
from hetgan_edge.progress import Progress, silent
from hetgan_edge.validation.crops import Window, levels, most_textured
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Case, Images, as_8_bit
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Candidate, Row, Tally
from hetgan_edge.validation.without_clean import against_float, likely_drop


@dataclass(frozen=True)
class Evaluation:
    """The files of one model on one set of images, and the scores of the noisy input.

    `condition` is the end of `data`, and tells it from the model's other `parts`. With a `scale`
    above 1, `noisy` scores the input as bicubic enlargement leaves it.
    """

    data: str
    condition: str
    protocol: str
    inputs_sha256: str
    noisy: Scores
    rows: list[Row]
    gated: bool = True
    parts: "tuple[Evaluation, ...]" = ()
    scale: int = 1
    has_clean: bool = True

    @property
    def baseline(self) -> str:
        """What `noisy` is the score of."""
        return "noisy input" if self.scale == 1 else "enlarged input"


def evaluate(
    candidates: Sequence[Candidate],
    images: Images,
    noise: Noise,
    progress: Progress = silent,
) -> Evaluation:
    """Score files of one model. If the first is `fp32`, the rest are compared with it."""
    for candidate in candidates:
        if images.protocol == "paper" and candidate.denoiser.engine.integer_activations:
            raise InputError(
                f"{candidate.denoiser.name}: is quantized, so it cannot be given the paper "
                "protocol's unclipped noise; use --protocol device"
            )
    signature = candidates[0].denoiser.engine.signature
    images = replace(images, signature=signature)
    tallies = [Tally(candidate, images.has_clean) for candidate in candidates]
    reference = tallies[0] if candidates[0].setting == "fp32" else None
    if not (reference or images.has_clean):
        raise InputError(
            f"{images.name}: with no 'clean' to score against, name the float model too"
        )
    noisy: list[Scores] = []
    digests, most_texture = [], -1.0
    for case in images.cases(signature.channels, noise):
        progress("Validating", min(len(noisy) / len(images.samples), 1))
        case = (
            case
            if images.has_clean
            else against_float(case, [each.denoiser for each in candidates])
        )
        noisy.append(case.reference.measure(baseline(signature, case.noisy)))
        digests.append(_digest(case))
        texture, window = most_textured(case.clean)
        textured, most_texture = (
            window if texture > most_texture else None,
            max(texture, most_texture),
        )
        _score(case, tallies, noisy[-1].psnr, textured)
    rows = [tally.row(reference) for tally in tallies]
    rows = rows if images.has_clean else [_estimated(row, Scores.mean(noisy).psnr) for row in rows]
    digest = hashlib.sha256(b"".join([images.protocol.encode(), *sorted(digests)])).hexdigest()
    return Evaluation(
        images.describe(noise),
        images.condition(noise),
        images.protocol,
        digest,
        Scores.mean(noisy),
        rows,
        scale=signature.scale,
        has_clean=images.has_clean,
    )


def _score(case: Case, tallies: list[Tally], noisy_psnr: float, textured: Window | None) -> None:
    """Run every file on `case`, holding at most three outputs."""
    first, *others = tallies
    output = first.run(case)
    reference = output if others and first.candidate.setting == "fp32" else None
    standard = noisy_psnr if reference is None else first.images[case.name].psnr
    if reference is None:
        first.compare(case, output, None, standard, textured)
    for previous, tally in pairwise(tallies):
        before = output
        output = tally.run(case)
        tally.compare(case, output, reference, standard, textured)
        if previous.candidate.setting == tally.candidate.setting:
            tally.agreements.append(psnr(before, output, as_levels=levels))


def _estimated(row: Row, baseline_psnr: float) -> Row:
    if not row.drop:
        return row
    drops = [likely_drop(scores.psnr, baseline_psnr) for scores in row.images.values()]
    return replace(row, drop=replace(row.drop, psnr=float(np.mean(drops))), worst_drop=max(drops))


def _digest(case: Case) -> bytes:
    digest = hashlib.sha256()
    for image in (case.clean, case.noisy):
        digest.update(np.ascontiguousarray(as_8_bit(image)).data)
    return digest.digest()
