"""`denoise`: photos on disk, PIL images and arrays."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, overload

import numpy as np
from PIL import Image

from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.errors import InputError
from hetgan_edge.export.opening import open_model
from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.resizing import alpha_for
from hetgan_edge.images.sources import ImageSource, carried_info, split_array, split_image
from hetgan_edge.options import Model
from hetgan_edge.photos.any_pixels import with_its_alpha
from hetgan_edge.photos.batch import DNG, plan_jobs
from hetgan_edge.photos.hidden import transparent
from hetgan_edge.photos.model import Models, for_photos
from hetgan_edge.photos.pipeline import Outcome, denoise_visible, run_jobs
from hetgan_edge.photos.strength import checked_strength
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser

InMemory = TypeVar("InMemory", Image.Image, Pixels)


@dataclass(frozen=True)
class DenoiseResult:
    """`passed_over` lists the folders' videos, and their images and RAW files of other formats."""

    outcomes: list[Outcome]
    passed_over: list[Path] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(outcome.status != "failed" for outcome in self.outcomes)


def open_denoiser(
    model: "Model | Denoiser" = DEFAULT_MODEL, threads: int | None = None
) -> Denoiser:
    """Load a model once, to pass to many `denoise` calls.

    A bundled name runs as its int8 file; a checkpoint or module is exported as float first.
    """
    return model if isinstance(model, Denoiser) else open_model(model, threads)


def denoise_files(
    inputs: Sequence[str | Path],
    output: str | Path | None = None,
    *,
    model: "Model | Denoiser" = DEFAULT_MODEL,
    strength: float = 1.0,
    chroma_strength: float | None = None,
    sigma: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_outcome: Callable[[Outcome], None] = lambda outcome: None,
) -> DenoiseResult:
    """Denoise photos and folders, into `output` or to `<name>.denoised.<type>` beside each.

    A mosaic in a DNG takes `edge-raw`, unless `model` is another RAW model.
    In a batch, a bad file is an outcome and the rest go on. A lone file raises `InputError`.
    """
    blend = checked_strength(strength, chroma_strength)
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(path) for path in inputs]
    lone = len(paths) == 1 and not os.path.isdir(paths[0])
    plan = plan_jobs(paths, output)
    jobs, failed = plan.jobs, plan.failed
    if len(paths) == 1 and paths[0] in failed:
        raise InputError(failed[paths[0]])
    models = Models(open_denoiser(model, threads), blend, sigma, threads)
    # A model that cannot do what is asked stops the batch before it begins.
    if any(job.format != DNG for job in jobs):
        _ = models.photo
    if models.is_raw:
        _ = models.mosaic
    outcomes = [Outcome(path, "failed", message=message) for path, message in failed.items()]
    for outcome in outcomes:
        on_outcome(outcome)
    with closing(run_jobs(jobs, models, blend, overwrite, progress)) as results:
        for outcome in results:
            if lone and outcome.status != "written":
                raise InputError(outcome.message)
            outcomes.append(outcome)
            on_outcome(outcome)
    return DenoiseResult(outcomes, plan.passed_over)


@overload
def denoise(
    image: str | Path,
    output: str | Path | None = None,
    *,
    model: "Model | Denoiser" = ...,
    strength: float = ...,
    chroma_strength: float | None = ...,
    sigma: float | None = ...,
    threads: int | None = ...,
    overwrite: bool = ...,
) -> Path: ...
@overload
def denoise(
    image: InMemory,
    *,
    model: "Model | Denoiser" = ...,
    strength: float = ...,
    chroma_strength: float | None = ...,
    sigma: float | None = ...,
    threads: int | None = ...,
) -> InMemory: ...
def denoise(
    image: ImageSource,
    output: str | Path | None = None,
    *,
    model: "Model | Denoiser" = DEFAULT_MODEL,
    strength: float = 1.0,
    chroma_strength: float | None = None,
    sigma: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> ImageSource:
    """Denoise one image and return the same kind: the written file's path, a PIL image or an array.

    Arrays keep their type and, but for an upscaler, their shape. Alpha passes through, and
    what it hides wholly has no effect on the rest.
    `strength` blends with the input.
    `chroma_strength` does so for colour alone, and follows `strength` unless it is given.
    `sigma`, in levels of 255, is for a model that takes a noise level.
    """
    if isinstance(image, str | Path):
        if os.path.isdir(image):
            raise InputError(f"{image}: is a folder; use denoise_files")
        (outcome,) = denoise_files(
            [image],
            output,
            model=model,
            strength=strength,
            chroma_strength=chroma_strength,
            sigma=sigma,
            threads=threads,
            overwrite=overwrite,
        ).outcomes
        assert outcome.output
        if outcome.message:
            warnings.warn(outcome.message, stacklevel=2)
        return outcome.output
    if output is not None:
        raise InputError(f"{output}: `output` goes with a path; pass a model as model=")
    blend = checked_strength(strength, chroma_strength)
    colour, alpha = split_image(image) if isinstance(image, Image.Image) else split_array(image)
    denoiser = for_photos(open_denoiser(model, threads), blend, sigma, threads)
    if denoiser.engine.signature.channels == 4:
        colour, alpha = with_its_alpha(denoiser, colour, alpha)
    else:
        colour, _ = denoise_visible(denoiser, colour, transparent(alpha), blend)
    alpha = alpha_for(colour, alpha)
    if not isinstance(image, Image.Image):
        planes = colour if alpha is None else np.dstack([colour, alpha])
        return planes.reshape(planes.shape[:2] + image.shape[2:]).astype(image.dtype, copy=False)
    result = (
        to_pillow(colour, alpha) if colour.dtype == np.uint8 else Image.fromarray(colour[..., 0])
    )
    result.info = carried_info(image, result.size)
    return result
