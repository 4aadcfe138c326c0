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
                    data=run.data,
                    inputs_sha256=run.inputs_sha256,
                    **vars(row.scores),
                )
                for run in evaluations
                for row in run.rows
            ]
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        with blaming(path, "not a readable baseline"):
            return cls.parse(json.loads(path.read_bytes()), path)

    def regressions(
        self, evaluations: Sequence[Evaluation], limits: Limits, source: object
    ) -> list[str]:
        """A line for each limit that a file breaks against the entry of its name."""
        failures: list[str] = []
        for run in evaluations:
            for row in run.rows:
                entry = next((entry for entry in self.entries if entry.file == row.file), None)
                if entry is None:
                    raise InputError(f"{source}: has no scores for {row.file}")
                if entry.inputs_sha256 != run.inputs_sha256:
                    raise InputError(
                        f"{source}: was measured on other images or noise ({entry.data})"
                    )
                drop = Scores(entry.psnr, entry.ssim, entry.vif, entry.fsim) - row.scores
                failures += (limits if limits.any else DEFAULT_LIMITS).exceeded(
                    row.file, drop, "the baseline"
                )
        return failures
