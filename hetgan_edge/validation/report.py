"""The result of a validation, as a table, as JSON and as files."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hetgan_edge.validation.evaluate import Evaluation, Row


@dataclass(frozen=True)
class Report:
    """`evaluations` has each model's worst part, which holds the other parts.

    `sensitivity` is, by model and layer, the squared error that layer alone causes in int8.
    """

    evaluations: list[Evaluation]
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    sensitivity: dict[str, dict[str, float]] = field(default_factory=dict)
    target: dict[str, Any] | None = None  # what the compiler of `convert --target` found

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def rows(self) -> list[Row]:
        return [row for evaluation in self.evaluations for row in evaluation.rows]

    def as_json(self) -> dict[str, Any]:
        summary = {
            "format": 1,
            "passed": self.passed,
            "failures": self.failures,
            "notes": self.notes,
        }
        return summary | {
            "rows": _json_rows(self.evaluations),
            "parts": _json_rows([part for run in self.evaluations for part in run.parts]),
            "sensitivity": self.sensitivity,
            "target": self.target,
        }

    def files(self, folder: Path) -> dict[Path, bytes]:
        from hetgan_edge.validation.report_page import render_page

        page = render_page(self.evaluations, self.failures, self.notes, self.sensitivity)
        return {
            folder / "report.html": page.encode(errors="replace"),
            folder / "report.json": json.dumps(self.as_json(), indent=2).encode(),
        }


def _json_rows(evaluations: list[Evaluation]) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in asdict(row).items() if key not in ("crops", "path")}
        | {"data": run.data, "protocol": run.protocol, "noisy": asdict(run.noisy)}
        | {"gated": run.gated}
        for run in evaluations
        for row in run.rows
    ]
