"""A batch of photos: one is read and another written while a third is denoised."""

import math
import os
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from hetgan_edge.defaults import DEFAULT_MODEL, RAW_MODEL
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.dng.file import Dng, read_dng
from hetgan_edge.images.float_range import Window, find_window, not_finite
from hetgan_edge.images.photo import Photo
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.read import read_photo
from hetgan_edge.images.resizing import repeated, with_colour
from hetgan_edge.images.tiff_tags import no_data
from hetgan_edge.images.write import write_photo
from hetgan_edge.models.catalogue import bundled_int8
from hetgan_edge.outputs import make_folder, require_writable, write_files
from hetgan_edge.photos.any_pixels import denoise_pixels, tone_for, with_its_alpha
from hetgan_edge.photos.batch import DNG, Job
from hetgan_edge.photos.hidden import either, filled, transparent
from hetgan_edge.photos.model import Models
from hetgan_edge.photos.mosaic import denoise_linear, denoise_mosaic
from hetgan_edge.photos.strength import Strength
from hetgan_edge.photos.tone import Tone
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser, thread_count

# A larger photo has the memory to itself.
MOST_OVERLAPPED_PIXELS = 32_000_000


@dataclass(frozen=True)
class Outcome:
    """What became of one input. `message` is the error, or a note on what was done."""

    input: Path
    status: Literal["written", "skipped", "failed"]
    output: Path | None = None
    message: str | None = None


Read = Photo | Dng | Outcome


def run_jobs(
    jobs: Sequence[Job], models: Models, strength: Strength, overwrite: bool, progress: Progress
) -> Generator[Outcome, None, None]:
    """Each job's outcome, in order. A write that has begun ends even if the caller stops."""
    growth = models.asked.engine.signature.scale**2
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        # Their threads start now, because later there may be no memory for a stack.
        for pool in (reader, writer):
            pool.submit(int)
        reading: Future[Read] | None = None
        writing: Future[Outcome] | None = None
        for index, job in enumerate(jobs):

            def report(_: str, done: float, index: int = index) -> None:
                progress("Denoising", (index + done) / len(jobs))

            photo = reading.result() if reading else _read(job, overwrite)
            sizes = [math.prod(each.size) for each in jobs[index : index + 2]]
            overlap = len(sizes) == 2 and max(sizes) * growth <= MOST_OVERLAPPED_PIXELS
            reading = reader.submit(_read, jobs[index + 1], overwrite) if overlap else None
            if not isinstance(photo, Outcome):
                job, photo = _denoise(job, photo, models, strength, report)
            if writing:
                yield writing.result()
            writing = writer.submit(_write, job, photo, thread_count(models.threads))
            del photo
            if not overlap:
                yield writing.result()
                writing = None


def denoise_visible(
    denoiser: Denoiser,
    colour: Pixels,
    hidden: Pixels | None,
    strength: Strength,
    progress: Progress = silent,
    window: Window | None = None,
) -> tuple[Pixels, Tone | None]:
    """`hidden` pixels have no effect on the others, and at the same size come back as they were.

    With a `window`, the float values beyond it are kept. The curve that was used is returned too.
    """
    whole = colour if hidden is None else filled(colour, hidden)
    shown = window.inside(whole) if window else whole
    tone = tone_for(denoiser, shown, None if hidden is None else ~hidden)
    result = denoise_pixels(denoiser, shown, strength, progress, tone)
    del shown
    result = window.restored(result, whole) if window else result
    if hidden is not None and result.shape == colour.shape:
        np.copyto(result, colour, where=hidden)
    return result, tone


def _read(job: Job, overwrite: bool) -> Read:
    if os.path.exists(job.output) and not overwrite:
        message = f"{job.output}: exists; pass --overwrite to replace it"
        return Outcome(job.source, "skipped", job.output, message)
    try:
        require_writable(job.output.parent)
        return read_dng(job.source) if job.format == DNG else read_photo(job.source)
    except InputError as error:
        return Outcome(job.source, "failed", message=str(error))


def _denoise(
    job: Job, photo: Photo | Dng, models: Models, strength: Strength, progress: Progress
) -> tuple[Job, Read]:
    """The job comes back with anything more that the user should be told."""
    result: Read = photo
    try:
        if isinstance(photo, Dng):
            notes = _denoise_dng(photo, models, strength, progress)
        else:
            result, notes = _denoise_photo(photo, models.photo, strength, progress)
    except (InputError, MemoryError) as error:
        cause = str(error) if isinstance(error, InputError) else "out of memory"
        message = f"{job.source}: cannot denoise it ({cause.removeprefix(f'{job.source}: ')})"
        return job, Outcome(job.source, "failed", message=message)
    return replace(job, note="; ".join(map(str, filter(None, (job.note, *notes))))), result


def _denoise_photo(
    photo: Photo, denoiser: Denoiser, strength: Strength, progress: Progress
) -> tuple[Photo, list[object]]:
    scale = denoiser.engine.signature.scale
    if denoiser.engine.signature.channels == 4:
        colour, alpha = with_its_alpha(denoiser, photo.colour, photo.alpha, progress)
        return with_colour(replace(photo, alpha=alpha), colour), []
    empty = either(no_data(photo), not_finite(photo.colour))
    hidden = either(empty, transparent(photo.alpha))
    window = find_window(photo.colour, hidden) if photo.colour.dtype.kind == "f" else None
    colour, tone = denoise_visible(denoiser, photo.colour, hidden, strength, progress, window)
    if empty is not None and scale > 1:
        np.copyto(colour, repeated(photo.colour, scale), where=repeated(empty, scale))
    return with_colour(photo, colour), [window != Window() and window, tone]


def _denoise_dng(dng: Dng, models: Models, strength: Strength, progress: Progress) -> list[object]:
    is_mosaic = dng.red is not None
    if is_mosaic and strength.chroma != strength.luma:
        raise InputError("a mosaic has no chroma yet; leave --chroma-strength out")
    other = is_mosaic != models.is_raw and models.asked.name != str(bundled_int8(DEFAULT_MODEL))
    used = f"denoised with {RAW_MODEL if is_mosaic else DEFAULT_MODEL}, as --model cannot take it"
    if is_mosaic:
        return [other and used, denoise_mosaic(models.mosaic, dng, strength.luma, progress)]
    denoise_linear(models.linear, dng, strength, progress)
    return [other and used]


def _write(job: Job, photo: Read, threads: int) -> Outcome:
    if isinstance(photo, Outcome):
        return photo
    try:
        for level in reversed(range(job.mirrored)):
            make_folder(job.output.parents[level], job.source.parents[level])
        lost = []
        if isinstance(photo, Dng):
            from hetgan_edge.images.dng.write import serialise

            with blaming(job.output, "cannot write"):
                write_files({job.output: serialise(photo, threads)}, job.source)
        else:
            lost = write_photo(photo, job.output, job.format, job.source)
    except InputError as error:
        return Outcome(job.source, "failed", message=str(error))
    remarks = filter(None, (job.note, lost and f"not carried over: {', '.join(lost)}"))
    message = "; ".join(map(str, remarks))
    return Outcome(
        job.source, "written", job.output, f"{job.source}: {message}" if message else None
    )
