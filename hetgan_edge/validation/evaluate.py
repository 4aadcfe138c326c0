"""Scores model files in their real runtimes, each against its float reference."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np

from hetgan_edge.data.examples import baseline
from hetgan_edge.data.noise import Noise
from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.validation.crops import Crops, differences, levels, worst_crops
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Case, Images, as_8_bit
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.without_clean import against_float, likely_drop

# Every file's runtime keeps its tile's activations, so a large photo is given small tiles.
LARGE_PIXELS = 4_000_000
SMALL_TILE = 384


@dataclass(frozen=True, eq=False)
class Candidate:
    """`origin` is the folder that the model came from, of which tables show only `folder`."""

    model: str
    setting: str
    denoiser: Denoiser
    origin: PurePath = field(default_factory=PurePath)
    folder: PurePath = field(default_factory=PurePath)

    @property
    def path(self) -> PurePath:
        return self.origin / PurePath(self.denoiser.name).name


@dataclass(frozen=True)
class Row:
    """One file's mean scores. The fields from `drop` on compare it with float, if that was run.

    `colour_shift` is the mean difference in each channel, in levels. `agreement` is the PSNR
    between this file and the other format of the same setting.
    """

    model: str
    setting: str
    file: str
    runtime: str
    size_bytes: int
    ms_per_megapixel: float
    psnr: float
    ssim: float
    vif: float
    fsim: float
    images: dict[str, Scores] = field(repr=False)
    drop: Scores | None = None
    psnr_against_float: float | None = None
    colour_shift: list[float] | None = None
    worst_image: str | None = None
    worst_drop: float | None = None
    agreement: float | None = None
    crops: Crops | None = field(default=None, repr=False, compare=False)
    path: PurePath = field(default=PurePath(), repr=False, compare=False)

    @property
    def scores(self) -> Scores:
        return Scores(self.psnr, self.ssim, self.vif, self.fsim)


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

    @property
    def baseline(self) -> str:
        """What `noisy` is the score of."""
        return "noisy input" if self.scale == 1 else "enlarged input"


class _Tally:
    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.ms_per_megapixel = np.inf
        self.images: dict[str, Scores] = {}
        self.against_float: list[float] = []
        self.shifts: list[Pixels] = []
        self.agreements: list[float] = []
        self.worst: tuple[float, str, Crops] | None = None

    def run(self, case: Case) -> Pixels:
        """Score the case, and give the output."""
        started = time.perf_counter()
        output = self.candidate.denoiser(case.noisy, self._tile(case.noisy))
        # The quickest image counts, since a runtime sets itself up on the first of each size.
        taken = (time.perf_counter() - started) * 1e9 / case.noisy[..., 0].size
        self.ms_per_megapixel = min(self.ms_per_megapixel, taken)
        if output.dtype.kind == "f":
            output.clip(0, 1, out=output)
        self.images[case.name] = case.reference.measure(output)
        return output

    def _tile(self, image: Pixels) -> int | None:
        geometry = self.candidate.denoiser.engine.geometry
        if image[..., 0].size < LARGE_PIXELS or geometry.global_reach:
            return None
        return max(SMALL_TILE, 6 * geometry.halo)

    def compare(self, case: Case, output: Pixels, reference: Pixels, reference_psnr: float) -> None:
        self.against_float.append(psnr(reference, output, as_levels=levels))
        shifts = [strip.sum((0, 1), dtype=np.float64) for strip in differences(reference, output)]
        self.shifts.append(np.sum(shifts, axis=0) / output[..., 0].size)
        drop = reference_psnr - self.images[case.name].psnr
        if self.worst is None or drop > self.worst[0]:
            unaided = baseline(self.candidate.denoiser.engine.signature, case.noisy)
            self.worst = drop, case.name, worst_crops(unaided, reference, output)

    def row(self, reference: "_Tally | None") -> Row:
        candidate, scores = self.candidate, Scores.mean(self.images.values())
        compared: dict[str, Any] = {}
        if reference and self.worst:
            compared = {
                "drop": Scores.mean(reference.images.values()) - scores,
                "psnr_against_float": float(np.mean(self.against_float)),
                "colour_shift": np.mean(self.shifts, axis=0).tolist(),
                "worst_drop": self.worst[0],
                "worst_image": self.worst[1],
                "crops": self.worst[2],
            }
        return Row(
            (candidate.folder / candidate.model).as_posix(),
            candidate.setting,
            (candidate.folder / candidate.path.name).as_posix(),
            candidate.denoiser.engine.runtime,
            len(candidate.denoiser.data),
            self.ms_per_megapixel,
            **asdict(scores),
            images=self.images,
            agreement=float(np.mean(self.agreements)) if self.agreements else None,
            path=candidate.path,
            **compared,
        )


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
    tallies = [_Tally(candidate) for candidate in candidates]
    reference = tallies[0] if candidates[0].setting == "fp32" else None
    if not (reference or images.has_clean):
        raise InputError(
            f"{images.name}: with no 'clean' to score against, name the float model too"
        )
    noisy: list[Scores] = []
    digests = []
    for case in images.cases(signature.channels, noise):
        progress("Validating", min(len(noisy) / len(images.samples), 1))
        case = (
            case
            if images.has_clean
            else against_float(case, [each.denoiser for each in candidates])
        )
        noisy.append(case.reference.measure(baseline(signature, case.noisy)))
        digests.append(_digest(case))
        outputs = [tallies[0].run(case)]
        for previous, tally in pairwise(tallies):
            outputs[1:] = [outputs[-1], tally.run(case)]
            if reference:
                tally.compare(case, outputs[-1], outputs[0], reference.images[case.name].psnr)
            if previous.candidate.setting == tally.candidate.setting:
                tally.agreements.append(psnr(*outputs[1:], as_levels=levels))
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
    )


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
