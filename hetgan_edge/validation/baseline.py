"""Saved scores, for a later run to be compared with."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.records import Record
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Limits
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Row

DEFAULT_LIMITS = Limits(psnr=0.02, ssim=0.001, vif=0.002, fsim=0.001)


class Entry(Record):
    """One file's scores. `inputs_sha256` covers the noisy and clean pixels that gave them."""

    file: str
    data: str
    inputs_sha256: str
    psnr: float
    ssim: float
    vif: float
    fsim: float


class Baseline(Record):
    format: Literal[1] = 1
    entries: list[Entry]

    @classmethod
    def of(cls, evaluations: Sequence[Evaluation]) -> Self:
        return cls(
            entries=[
                Entry(
                    file=row.file,
                    data=part.data,
                    inputs_sha256=part.inputs_sha256,
                    **vars(row.scores),
                )
                for run in evaluations
                for part in run.parts
                for row in part.rows
            ]
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with blaming(path, "not a readable baseline"):
            return cls.parse(json.loads(path.read_bytes()), path)

    def regressions(
        self, evaluations: Sequence[Evaluation], limits: Limits, source: object, notes: list[str]
    ) -> list[str]:
        """A line for each limit that a file breaks, on any part, against its own entries."""
        failures: list[str] = []
        claimed: dict[str, Row] = {}
        for run in evaluations:
            for index, row in enumerate(run.rows):
                name = self._name_of(row, source)
                if claimed.setdefault(name, row).path != row.path:
                    raise InputError(
                        f"{source}: its scores for {name} could be those of {claimed[name].file} "
                        f"or of {row.file}; name one of them, or save a baseline of both"
                    )
                saved = self._scores_of(name, source)
                drops = [
                    (saved[part.inputs_sha256] - part.rows[index].scores, part.condition)
                    for part in run.parts
                    if part.inputs_sha256 in saved
                ]
                if run.parts[0].inputs_sha256 not in saved:
                    data = next(entry.data for entry in self.entries if entry.file == name)
                    raise InputError(f"{source}: was measured on other images or noise ({data})")
                if len(drops) < len(run.parts):
                    notes.append(
                        f"The baseline holds {len(drops)} of {row.file}'s {len(run.parts)} parts. "
                        "Save a new one to guard the rest."
                    )
                chosen = limits if limits.any else DEFAULT_LIMITS
                failures += chosen.exceeded(row.file, drops, "the baseline")
        return failures

    def _name_of(self, row: Row, source: object) -> str:
        """The longest saved name that the file's path ends in."""
        path = f"/{row.path.as_posix()}"
        names = [entry.file for entry in self.entries if path.endswith(f"/{entry.file}")]
        if not names:
            raise InputError(f"{source}: has no scores for {row.file}")
        return max(names, key=len)

    def _scores_of(self, name: str, source: object) -> dict[str, Scores]:
        """By the digest of their inputs."""
        found: dict[str, Scores] = {}
        for entry in (entry for entry in self.entries if entry.file == name):
            scores = Scores(entry.psnr, entry.ssim, entry.vif, entry.fsim)
            if found.setdefault(entry.inputs_sha256, scores) != scores:
                raise InputError(
                    f"{source}: holds the scores of two files named {name}, and not which is "
                    "which; save a new baseline"
                )
        return found
