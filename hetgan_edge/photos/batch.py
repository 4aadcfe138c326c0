"""Which photo goes to which output, for `denoise`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hetgan_edge.errors import InputError
from hetgan_edge.images.find import FORMATS, is_dng, list_files, no_images, unread_kind
from hetgan_edge.images.read import read_header, read_size
from hetgan_edge.images.write import HEIC_EXTRA, can_write, nearest_format
from hetgan_edge.outputs import refuse_to_replace, require_writable
from hetgan_edge.photos.naming import Claim, choose_names, short

MARK = ".denoised"
DNG = "DNG"
SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}


@dataclass(frozen=True)
class Job:
    """Write `source` to `output` in `format`; `note` is something the user should be told.

    The nearest `mirrored` folders above `output` stand for those above `source`.
    """

    source: Path
    output: Path
    format: str
    size: tuple[int, int]
    note: str | None = None
    mirrored: int = 0


@dataclass(frozen=True)
class Plan:
    """`failed` has the message for each input that cannot be a job."""

    jobs: list[Job] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)
    passed_over: list[Path] = field(default_factory=list)


def plan_jobs(inputs: Sequence[Path], output: str | Path | None) -> Plan:
    """No two jobs share an output."""
    target = None if output is None else Path(output)
    lone = len(inputs) == 1 and not os.path.isdir(inputs[0])
    if target and not os.path.isdir(target) and not str(output).endswith(("/", os.sep)):
        if target.suffix.lower() in (*FORMATS, ".dng") or (lone and target.suffix):
            return Plan([_to_file(inputs, lone, target)])

    plan = Plan()
    jobs: dict[Claim, Job] = {}
    sources = _sources(inputs, target, plan)
    for source, (relative, depth) in sources.items():
        try:
            kind, size, suffix, note = _written_as(source)
        except InputError as error:
            plan.failed[source] = str(error)
            continue
        folder, mark = (target / relative.parent, "") if target else (source.parent, MARK)
        claim = Claim(source, folder, source.name if note else source.stem, mark + suffix)
        jobs[claim] = Job(source, claim.name, kind, size, note, depth)
    names = choose_names(list(jobs))
    plan.jobs.extend(replace(job, output=names[claim]) for claim, job in jobs.items())
    refuse_to_replace(sources, names.values())
    if target and jobs:
        require_writable(target)
    return plan


def _written_as(source: Path) -> tuple[str, tuple[int, int], str, str | None]:
    """The format, the photo's size, the suffix, and a note if those are not the source's own."""
    if is_dng(source):
        return DNG, read_size(source), source.suffix, None
    header = read_header(source)
    if (kind := nearest_format(header)) == header.format:
        return kind, header.size, source.suffix, None
    reason = HEIC_EXTRA if header.format == "HEIF" else f"{header.format} is not written"
    return kind, header.size, SUFFIXES[kind], f"written as {kind}, because {reason}"


def _to_file(inputs: Sequence[Path], lone: bool, target: Path) -> Job:
    kind = DNG if is_dng(target) else FORMATS.get(target.suffix.lower())
    if not lone:
        raise InputError(f"{target}: several photos need a folder for -o, not a file")
    if is_dng(inputs[0]) != is_dng(target):
        raise InputError(f"{target}: a DNG is written only as a DNG, and only from one")
    if kind is None:
        raise InputError(f"{target}: {target.suffix} cannot be written; for a folder, end with /")
    if kind != DNG and not can_write(kind):
        raise InputError(f"{target}: {HEIC_EXTRA}")
    size = read_size(inputs[0])
    refuse_to_replace(inputs, [target])
    require_writable(target.parent)
    return Job(inputs[0], target, kind, size)


def _sources(
    inputs: Sequence[Path], target: Path | None, plan: Plan
) -> dict[Path, tuple[Path, int]]:
    """Each photo once, with its place under the output folder and its depth in the input one."""
    found: dict[str, tuple[Path, tuple[Path, int]]] = {}
    stems = {
        (path.parent, stem)
        for path in inputs
        for name in (path.stem, path.name)
        for stem in (name, short(name))
    }
    for given in inputs:
        if os.path.isdir(given):
            prefix = Path(given.resolve().name if len(inputs) > 1 else "")
            for path in _photos_in(given, target, plan):
                place = path.relative_to(given)
                found.setdefault(os.path.abspath(path), (path, (prefix / place, len(place.parts))))
            continue
        # A shell pattern such as *.jpg also matches the last run's results.
        stem = given.stem.removesuffix(MARK)
        originals = {
            (given.parent, each) for each in (stem, re.sub(r"(-\d+|~[0-9a-f]{8})$", "", stem))
        }
        if not (given.stem.endswith(MARK) and originals & stems):
            found.setdefault(os.path.abspath(given), (given, (Path(given.name), 0)))
    return dict(found.values())


def _photos_in(folder: Path, target: Path | None, plan: Plan) -> list[Path]:
    """Earlier results are left out. What cannot be read is added to `plan`."""
    failures = len(plan.failed)
    files = list_files(folder, lambda path, error: plan.failed.update({path: str(error)}))
    images = [path for path in files if path.suffix.lower() in (*FORMATS, ".gif", ".dng")]
    results = Path(os.path.realpath(target)) if target else None
    inside = results and folder.resolve() in results.parents
    photos = [
        path
        for path in images
        if not path.stem.endswith(MARK)
        and not (inside and results in Path(os.path.realpath(path)).parents)
    ]
    if not photos and len(plan.failed) == failures:
        only_results = f"{folder}: holds only earlier results"
        plan.failed[folder] = only_results if images else str(no_images(folder, files))
    plan.passed_over.extend(path for path in files if unread_kind(path))
    return photos
