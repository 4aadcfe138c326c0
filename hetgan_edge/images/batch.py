"""Which photo goes to which output, for `denoise`."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hetgan_edge.errors import InputError
from hetgan_edge.images.find import FORMATS, find_images
from hetgan_edge.images.read import read_header
from hetgan_edge.images.write import HEIC_EXTRA, can_write, nearest_format
from hetgan_edge.outputs import refuse_to_replace, require_writable

MARK = ".denoised"
SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}


@dataclass(frozen=True)
class Job:
    """Write `source` to `output` in `format`; `note` is something the user should be told."""

    source: Path
    output: Path
    format: str
    size: tuple[int, int]
    note: str | None = None


def plan_jobs(
    inputs: Sequence[Path], output: str | Path | None
) -> tuple[list[Job], dict[Path, str]]:
    """The jobs, and the message for each input that cannot be one. No two share an output."""
    target = None if output is None else Path(output)
    lone = len(inputs) == 1 and not inputs[0].is_dir()
    failed: dict[Path, str] = {}
    if target and not target.is_dir() and not str(output).endswith(("/", os.sep)):
        if target.suffix.lower() in FORMATS or (lone and target.suffix):
            return [_to_file(inputs, lone, target)], failed

    jobs: list[Job] = []
    taken: set[str] = set()
    sources = _sources(inputs, target, failed)
    for source, relative in sources.items():
        try:
            header = read_header(source)
        except InputError as error:
            failed[source] = str(error)
            continue
        kind, suffix, note = nearest_format(header), source.suffix, None
        if kind != header.format:
            reason = HEIC_EXTRA if header.format == "HEIF" else f"{header.format} is not written"
            suffix, note = SUFFIXES[kind], f"written as {kind}, because {reason}"
        folder, mark = (target / relative.parent, "") if target else (source.parent, MARK)
        names = (
            folder / f"{source.stem}{f'-{n}' if n > 1 else ''}{mark}{suffix}" for n in count(1)
        )
        jobs.append(
            Job(
                source,
                next(name for name in names if _key(name) not in taken),
                kind,
                header.size,
                note,
            )
        )
        taken.add(_key(jobs[-1].output))
    refuse_to_replace(sources, (job.output for job in jobs))
    if target and jobs:
        require_writable(target)
    return jobs, failed


def _key(path: Path) -> str:
    """Two paths with one key are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _to_file(inputs: Sequence[Path], lone: bool, target: Path) -> Job:
    kind = FORMATS.get(target.suffix.lower())
    if not lone:
        raise InputError(f"{target}: several photos need a folder for -o, not a file")
    if kind is None:
        raise InputError(f"{target}: {target.suffix} cannot be written; for a folder, end with /")
    if not can_write(kind):
        raise InputError(f"{target}: {HEIC_EXTRA}")
    size = read_header(inputs[0]).size
    refuse_to_replace(inputs, [target])
    require_writable(target.parent)
    return Job(inputs[0], target, kind, size)


def _sources(
    inputs: Sequence[Path], target: Path | None, failed: dict[Path, str]
) -> dict[Path, Path]:
    """Each photo once, with its place under the output folder. Earlier results are left out."""
    found: dict[Path, tuple[Path, Path]] = {}
    stems = {path.with_name(path.stem) for path in inputs if path.name}
    for given in inputs:
        if not given.is_dir():
            # A shell pattern such as *.jpg also matches the last run's results.
            original = given.with_name(given.stem.removesuffix(MARK) or given.stem)
            if not (given.stem.endswith(MARK) and original in stems):
                found.setdefault(Path(os.path.abspath(given)), (given, Path(given.name)))
            continue
        inside = target and given.resolve() in target.resolve().parents
        try:
            photos = [
                path
                for path in find_images(given)
                if not path.stem.endswith(MARK)
                and not (target and inside and target.resolve() in path.resolve().parents)
            ]
            if not photos:
                raise InputError(f"{given}: holds only earlier results")
        except InputError as error:
            failed[given] = str(error)
            continue
        prefix = Path(given.resolve().name if len(inputs) > 1 else "")
        for path in photos:
            found.setdefault(Path(os.path.abspath(path)), (path, prefix / path.relative_to(given)))
    return dict(found.values())
