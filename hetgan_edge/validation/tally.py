"""One file's scores, gathered an image at a time into a row of the report."""

import time
from dataclasses import asdict, dataclass, field
from functools import partial
from math import prod
from pathlib import PurePath
from typing import Any

import numpy as np

from hetgan_edge.images.pixels import Pixels
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.validation.crops import Crops, differences, furthest_apart, in_levels
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import Case, Window
from hetgan_edge.validation.scores import Scores

# Every file's runtime keeps its tile's activations, so a large photo is given small tiles.
LARGE_PIXELS = 4_000_000
SMALL_TILE = 384

WORST_SHOWN = 2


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

    With no references there is no drop, and the scores are against the float model's output.
    `flat_colour_error` is the largest on the charts, in levels, and `flat_colour` is where it is.
    `colour_shift` is the mean difference in each channel, in levels. `agreement` is the PSNR
    between this file and the other format of the same setting. `worst_crops` are from the images
    on which it loses most against float or, if that was not run, gains least over its input.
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
    worst_against_float: float | None = None
    flat_colour_error: float | None = None
    flat_colour: str | None = None
    colour_shift: list[float] | None = None
    worst_image: str | None = None
    worst_drop: float | None = None
    agreement: float | None = None
    worst_crops: tuple[Crops, ...] = field(default=(), repr=False, compare=False)
    textured_crop: Crops | None = field(default=None, repr=False, compare=False)
    path: PurePath = field(default=PurePath(), repr=False, compare=False)

    @property
    def scores(self) -> Scores:
        return Scores(self.psnr, self.ssim, self.vif, self.fsim)


class Tally:
    def __init__(self, candidate: Candidate, has_clean: bool) -> None:
        self.candidate, self.has_clean = candidate, has_clean
        self.ms_per_megapixel = np.inf
        self.images: dict[str, Scores] = {}
        self.against_float: list[float] = []
        self.shifts: list[Pixels] = []
        self.agreements: list[float] = []
        self.worst: list[tuple[float, Crops]] = []
        self.textured: Crops | None = None

    def run(self, case: Case) -> Pixels:
        """Score the case, and give the output."""
        started = time.perf_counter()
        denoiser = self.candidate.denoiser
        output = denoiser(case.noisy, self._tile(case.noisy))[case.window]
        # A file of a fixed size takes as long for a smaller image.
        sides = zip(case.noisy.shape, denoiser.engine.size, strict=False)
        pixels = prod(max(side, fixed or 0) for side, fixed in sides)
        # The quickest image counts, since a runtime sets itself up on the first of each size.
        taken = (time.perf_counter() - started) * 1e9 / pixels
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

    def compare(
        self,
        case: Case,
        unaided: Pixels,
        output: Pixels,
        reference: Pixels | None,
        reference_psnr: float,
        textured: Window | None,
    ) -> None:
        """With no `reference`, `reference_psnr` is the input's. `textured` is a place to show."""
        if reference is not None:
            self.against_float.append(psnr(reference, output, as_levels=in_levels))
            shifts = [s.sum((0, 1), dtype=np.float64) for s in differences(reference, output)]
            self.shifts.append(np.sum(shifts, axis=0) / output[..., 0].size)
        clean = case.clean if self.has_clean else None
        crops = partial(Crops.of, case.name, clean, unaided, reference, output)
        drop = reference_psnr - self.images[case.name].psnr
        if len(self.worst) < WORST_SHOWN or drop > self.worst[-1][0]:
            window = furthest_apart(case.clean if reference is None else reference, output)
            ranked = sorted([*self.worst, (drop, crops(window))], key=lambda pair: -pair[0])
            self.worst = ranked[:WORST_SHOWN]
        self.textured = crops(textured) if textured else self.textured

    def row(self, reference: "Tally | None") -> Row:
        candidate, scores = self.candidate, Scores.mean(self.images.values())
        compared: dict[str, Any] = {}
        if reference and self.against_float:
            compared = {
                "psnr_against_float": float(np.mean(self.against_float)),
                "worst_against_float": min(self.against_float),
                "colour_shift": np.mean(self.shifts, axis=0).tolist(),
                "worst_image": self.worst[0][1].image,
            }
            if self.has_clean:
                drop = Scores.mean(reference.images.values()) - scores
                compared |= {"drop": drop, "worst_drop": self.worst[0][0]}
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
            worst_crops=tuple(crops for _, crops in self.worst),
            textured_crop=self.textured,
            path=candidate.path,
            **compared,
        )
