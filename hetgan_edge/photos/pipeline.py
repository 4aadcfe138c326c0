"""A batch of photos: one is read and another written while a third is denoised."""

import math
import os
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.images.float_range import Window, find_window, not_finite
from hetgan_edge.images.photo import Photo
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.read import read_photo
from hetgan_edge.images.resizing import repeated, with_colour
from hetgan_edge.images.tiff_tags import no_data
from hetgan_edge.images.write import write_photo
from hetgan_edge.outputs import make_folder, require_writable
from hetgan_edge.photos.any_pixels import denoise_pixels, tone_for, with_its_alpha
from hetgan_edge.photos.batch import Job
from hetgan_edge.photos.hidden import either, filled, transparent
from hetgan_edge.photos.strength import Strength
from hetgan_edge.photos.tone import Tone
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser

# A larger photo has the memory to itself.
MOST_OVERLAPPED_PIXELS = 32_000_000


@dataclass(frozen=True)
class Outcome:
    """What became of one input. `message` is the error, or a note on what was done."""

    input: Path
    status: Literal["written", "skipped", "failed"]
    output: Path | None = None
    message: str | None = None


def run_jobs(
    jobs: Sequence[Job], denoiser: Denoiser, strength: Strength, overwrite: bool, progress: Progress
) -> Generator[Outcome, None, None]:
    """Each job's outcome, in order. A write that has begun ends even if the caller stops."""
    growth = denoiser.engine.signature.scale**2
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        # Their threads start now, because later there may be no memory for a stack.
        for pool in (reader, writer):
            pool.submit(int)
        reading: Future[Photo | Outcome] | None = None
        writing: Future[Outcome] | None = None
        for index, job in enumerate(jobs):

            def report(_: str, done: float, index: int = index) -> None:
                progress("Denoising", (index + done) / len(jobs))

            photo = reading.result() if reading else _read(job, overwrite)
            sizes = [math.prod(each.size) for each in jobs[index : index + 2]]
            overlap = len(sizes) == 2 and max(sizes) * growth <= MOST_OVERLAPPED_PIXELS
            reading = reader.submit(_read, jobs[index + 1], overwrite) if overlap else None
            if isinstance(photo, Photo):
                job, photo = _denoise(job, photo, denoiser, strength, report)
            if writing:
                yield writing.result()
            writing = writer.submit(_write, job, photo)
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


def _read(job: Job, overwrite: bool) -> Photo | Outcome:
    if os.path.exists(job.output) and not overwrite:
        message = f"{job.output}: exists; pass --overwrite to replace it"
        return Outcome(job.source, "skipped", job.output, message)
    try:
        require_writable(job.output.parent)
        return read_photo(job.source)
    except InputError as error:
        return Outcome(job.source, "failed", message=str(error))


def _denoise(
    job: Job, photo: Photo, denoiser: Denoiser, strength: Strength, progress: Progress
) -> tuple[Job, Photo | Outcome]:
    """The job comes back with anything more that the user should be told."""
    scale = denoiser.engine.signature.scale
    try:
        if denoiser.engine.signature.channels == 4:
            colour, alpha = with_its_alpha(denoiser, photo.colour, photo.alpha, progress)
            return job, with_colour(replace(photo, alpha=alpha), colour)
        empty = either(no_data(photo), not_finite(photo.colour))
        hidden = either(empty, transparent(photo.alpha))
        window = find_window(photo.colour, hidden) if photo.colour.dtype.kind == "f" else None
        colour, tone = denoise_visible(denoiser, photo.colour, hidden, strength, progress, window)
        if empty is not None and scale > 1:
            np.copyto(colour, repeated(photo.colour, scale), where=repeated(empty, scale))
        result = with_colour(photo, colour)
    except (InputError, MemoryError) as error:
        cause = error if isinstance(error, InputError) else "out of memory"
        message = f"{job.source}: cannot denoise it ({cause})"
        return job, Outcome(job.source, "failed", message=message)
    note = "; ".join(map(str, filter(None, (job.note, window != Window() and window, tone))))
    return replace(job, note=note), result


def _write(job: Job, photo: Photo | Outcome) -> Outcome:
    if isinstance(photo, Outcome):
        return photo
    try:
        for level in reversed(range(job.mirrored)):
            make_folder(job.output.parents[level], job.source.parents[level])
        lost = write_photo(photo, job.output, job.format, job.source)
    except InputError as error:
        return Outcome(job.source, "failed", message=str(error))
    remarks = filter(None, (job.note, lost and f"not carried over: {', '.join(lost)}"))
    message = "; ".join(map(str, remarks))
    return Outcome(
        job.source, "written", job.output, f"{job.source}: {message}" if message else None
    )
