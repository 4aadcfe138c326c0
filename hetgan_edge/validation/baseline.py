"""Saved scores, for a later run to be compared with, on any CPU."""

import json
import re
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path, PurePath
from typing import Literal, Self

import numpy as np

from hetgan_edge.data.noise import GaussianNoise, Noise
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.records import Record
from hetgan_edge.signature import TaskName
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Check, Limits, drop_checks
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Row

DEFAULT_LIMITS = Limits(psnr=0.02, ssim=0.001, vif=0.002, fsim=0.001)
# Other images would not give all four scores as nearly as this.
SAME_IMAGES = (0.005, 3e-4, 3e-4, 3e-4)


class Entry(Record):
    """One file's scores on one part. `task` and `noise` are the model's, over all its parts.

    `inputs_sha256` covers the images and what was done to them. In format 1 it covers the noisy
    pixels, of which CPUs round a few apart, and there is no task or noise.
    """

    file: str
    data: str
    inputs_sha256: str
    psnr: float
    ssim: float
    vif: float
    fsim: float
    task: TaskName | None = None
    noise: Noise | None = None

    @property
    def scores(self) -> Scores:
        return Scores(self.psnr, self.ssim, self.vif, self.fsim)


class Baseline(Record):
    format: Literal[1, 2] = 2
    entries: list[Entry]

    @classmethod
    def of(cls, evaluations: Sequence[Evaluation]) -> Self:
        return cls(
            entries=[
                Entry(
                    file=_as_text(row.file),
                    data=_as_text(part.data),
                    inputs_sha256=part.inputs_sha256,
                    **vars(row.scores),
                    task=part.task.name,
                    noise=run.task.noise,
                )
                for run in evaluations
                for part in run.parts
                for row in part.rows
            ]
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with blaming(path, "not a readable baseline"):
            return cls.parse({"format": 1} | json.loads(path.read_bytes()), path)

    def measured_as(self, model: str, folder: PurePath) -> tuple[TaskName | None, Noise | None]:
        """The task and noise of a model's entries, so that no new trial finds it others."""
        for entry in sorted(self.entries, key=lambda entry: -entry.file.count("/")):
            parent, _, name = entry.file.rpartition("/")
            inside = _as_text(f"/{folder.as_posix()}").endswith(f"/{parent}" * bool(parent))
            if inside and name.startswith(f"{_as_text(model)}."):
                return entry.task, entry.noise if self.format > 1 else _noise_named(entry.data)
        return None, None

    def checks(
        self, evaluations: Sequence[Evaluation], limits: Limits, source: object, notes: list[str]
    ) -> list[Check]:
        """Each file against its own entries, on its worst part. Other limits are the defaults."""
        limits = DEFAULT_LIMITS.model_copy(update=limits.model_dump(exclude_none=True))
        checks: list[Check] = []
        claimed: dict[str, Row] = {}
        # Any part that matches shows that the images are the same, so all share their proof.
        digests = {part.pixels_sha256 for run in evaluations for part in run.parts}
        proven = any(entry.inputs_sha256 in digests for entry in self.entries)
        for run in evaluations:
            for index, row in enumerate(run.rows):
                name = self._name_of(row, source)
                if claimed.setdefault(name, row).path != row.path:
                    raise InputError(
                        f"{source}: its scores for {name} could be those of {claimed[name].file} "
                        f"or of {row.file}; name one of them, or save a baseline of both"
                    )
                entries = self._entries_of(name, source)
                saved = [self._match(entries, part, index, proven) for part in run.parts]
                if saved[0] is None:
                    raise self._other_images(entries, run.parts[0], source)
                drops = [
                    (entry.scores - part.rows[index].scores, part.condition)
                    for entry, part in zip(saved, run.parts, strict=True)
                    if entry
                ]
                if len(drops) < len(run.parts):
                    notes.append(
                        f"The baseline holds {len(drops)} of {row.file}'s {len(run.parts)} parts. "
                        "Save a new one to guard the rest."
                    )
                checks += drop_checks(row.file, limits, drops, "the baseline")
        return [check for check in checks if not check.is_off]

    def _match(
        self, entries: list[Entry], part: Evaluation, index: int, proven: bool
    ) -> Entry | None:
        digest = part.inputs_sha256 if self.format > 1 else part.pixels_sha256
        if exact := next((entry for entry in entries if entry.inputs_sha256 == digest), None):
            return exact
        for entry in entries if self.format == 1 else ():
            gaps = np.abs(astuple(entry.scores - part.rows[index].scores))
            known = proven or (part.built_in and entry.data == part.data)
            if entry.data.endswith(f", {part.condition}") and (known or all(gaps <= SAME_IMAGES)):
                return entry
        return None

    def _other_images(self, entries: list[Entry], part: Evaluation, source: object) -> InputError:
        line = f"{source}: was measured on other images or noise ({entries[0].data})"
        if self.format == 1 and entries[0].data == part.data:
            line += ", or on another CPU with another model; save a new one, which tells them apart"
        return InputError(line)

    def _name_of(self, row: Row, source: object) -> str:
        """The longest saved name that the file's path ends in."""
        path = _as_text(f"/{row.path.as_posix()}")
        names = [entry.file for entry in self.entries if path.endswith(f"/{entry.file}")]
        if not names:
            raise InputError(f"{source}: has no scores for {row.file}")
        return max(names, key=len)

    def _entries_of(self, name: str, source: object) -> list[Entry]:
        found: dict[str, Entry] = {}
        for entry in (entry for entry in self.entries if entry.file == name):
            if found.setdefault(entry.inputs_sha256, entry).scores != entry.scores:
                raise InputError(
                    f"{source}: holds the scores of two files named {name}, and not which is "
                    "which; save a new baseline"
                )
        return list(found.values())


def _noise_named(data: str) -> GaussianNoise | None:
    if not (found := re.search(r", Gaussian sigma ([\d.]+)(?: to ([\d.]+))?$", data)):
        return None
    return GaussianNoise(sigma=(float(found[1]), float(found[2])) if found[2] else float(found[1]))


def _as_text(name: str) -> str:
    """A file's name need not be UTF-8, which JSON is."""
    return name.encode(errors="backslashreplace").decode()
