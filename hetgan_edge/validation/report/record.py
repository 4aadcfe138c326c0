"""The result of a validation, and its JSON."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Check
from hetgan_edge.validation.tally import Row


@dataclass(frozen=True)
class SensitiveLayer:
    """`error` is the output's squared error, in levels, when this layer alone is int8.

    `keep_float` has the names to give `--keep-float`, so that its output is not rounded.
    """

    name: str
    error: float
    keep_float: tuple[str, ...]


@dataclass(frozen=True)
class Report:
    """`evaluations` has each model's worst part, which holds the other parts.

    `layers` has, by model, the most sensitive layer first.
    """

    evaluations: list[Evaluation]
    verdict: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    layers: dict[str, list[SensitiveLayer]] = field(default_factory=dict)
    target: dict[str, Any] | None = None  # what the compiler of `convert --target` found
    checks: list[Check] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def rows(self) -> list[Row]:
        return [row for evaluation in self.evaluations for row in evaluation.rows]

    def as_json(self) -> dict[str, Any]:
        models = self.layers.items()
        return {
            "format": 1,
            "passed": self.passed,
            "verdict": " ".join(self.verdict),
            "failures": self.failures,
            "checks": [asdict(check) | {"passed": check.passed} for check in self.checks],
            "notes": self.notes,
            "rows": _json_rows(self.evaluations),
            "parts": _json_rows([part for run in self.evaluations for part in run.parts]),
            "sensitivity": {model: {x.name: x.error for x in layers} for model, layers in models},
            "keep_float": {model: {x.name: x.keep_float for x in ls} for model, ls in models},
            "target": self.target,
        }


def _json_rows(evaluations: list[Evaluation]) -> list[dict[str, Any]]:
    return [
        _without_pictures(row)
        | {"data": run.data, "protocol": run.protocol, "noisy": asdict(run.noisy)}
        | {"gated": run.gated, "task": run.task.name}
        for run in evaluations
        for row in run.rows
    ]


def _without_pictures(row: Row) -> dict[str, Any]:
    fields = asdict(replace(row, worst_crops=(), textured_crop=None))
    return {k: v for k, v in fields.items() if k not in ("worst_crops", "textured_crop", "path")}
