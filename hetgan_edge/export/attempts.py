"""Trying settings in turn, until one's written files pass the gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.export.compilation import Compilation, try_on_target
from hetgan_edge.export.exporter import FORMATS, Export
from hetgan_edge.export.simulation import Validation
from hetgan_edge.progress import Progress
from hetgan_edge.quant.settings import Setting
from hetgan_edge.validation.conditions import evaluate_conditions, worst_condition
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Check, Gate, shortfalls
from hetgan_edge.validation.report.verdict import gain, held_to, ungated_cost

# The rows of the files that were written last.
WRITTEN = slice(-len(FORMATS), None)
# A pass that takes more than this share of the budget is narrow.
NARROW = 0.8


@dataclass(frozen=True)
class Attempt:
    """One setting's files, as they were judged. `evaluation` also has the rows of earlier ones.

    `shortfalls` say which files do not beat their input, whether or not they `must_gain`.
    """

    export: Export
    files: dict[Path, bytes]
    evaluation: Evaluation
    checks: list[Check]
    shortfalls: list[str]
    must_gain: bool
    on_target: Compilation
    float_gains: bool

    @property
    def over_budget(self) -> bool:
        return not all(check.passed for check in self.checks)

    @property
    def used(self) -> float:
        """The share of the budget that its mean drop takes."""
        drops = (check for check in self.checks if check.rule == "psnr" and check.limit > 0)
        return max((check.value / check.limit for check in drops), default=0.0)

    @property
    def failures(self) -> list[str]:
        broken = [str(check) for check in self.checks if not check.passed]
        return self.shortfalls * self.must_gain + broken + self.on_target.failures

    @property
    def hopeless(self) -> bool:
        """No setting can mend a float model that does not gain, or whose tiles lose too much."""
        in_float = self.export.card.setting == "fp32" and self.over_budget
        return in_float or (self.must_gain and not self.float_gains)

    def verdict(self) -> list[str]:
        export, setting = self.export, self.export.card.setting
        if not self.failures:
            passed = "Passed. " * bool(self.checks)
            first = f"{passed}Wrote {export.file_name('tflite')} and .onnx, as {setting}."
        else:
            first = f"Failed. No model was written, because {self._reason()}."
        costs = held_to(self.checks) or ungated_cost(self.evaluation, WRITTEN)
        return [f"{first} {gain(self.evaluation, WRITTEN)}", *costs]

    def _reason(self) -> str:
        setting = self.export.card.setting
        if self.on_target.refused:
            return "the target does not take all of it as it is"
        if self.must_gain and not self.float_gains:
            return "it does not improve its input"
        if self.over_budget:
            return (
                "its tiles lose too much, even in float"
                if self.hopeless
                else f"{setting} loses too much"
            )
        if self.on_target.failures:
            return f"{setting} loses too much on the target's simulator"
        return f"as {setting} it does not improve its input"


@dataclass(frozen=True)
class Judge:
    """Scores a setting's written files. `objection` is a reason why none of them gains."""

    validation: Validation
    gate: Gate
    must_gain: bool
    objection: str | None
    folder: Path
    progress: Progress

    def __call__(self, export: Export, earlier: Attempt | None = None) -> Attempt:
        validation, written = self.validation, [export.candidate(each) for each in FORMATS]
        is_reference = export.card.setting == "fp32" and export.card.exact_halo
        candidates = written if is_reference else [validation.reference, *written]
        parts = evaluate_conditions(candidates, validation.images, validation.task, self.progress)
        worst = worst_condition(parts, validation.task)
        export = export.measured(worst.rows[WRITTEN], worst.data, worst.has_clean)
        files = export.files(self.folder)
        sizes = {path.name: len(data) for path, data in files.items()}
        short = shortfalls(parts)
        objections = [self.objection] if self.objection else []
        float_gains = 0 not in short and not objections
        return Attempt(
            export,
            files,
            worst_condition(
                _after(earlier.evaluation.parts if earlier else (), parts, sizes), worst.task
            ),
            self.gate.checks(parts, WRITTEN) if float_gains or not self.must_gain else [],
            [*dict.fromkeys(short.values()), *objections],
            self.must_gain,
            try_on_target(export, parts, self._failures, validation, self.progress),
            float_gains,
        )

    def _failures(self, parts: Sequence[Evaluation]) -> list[str]:
        return [*shortfalls(parts).values()] * self.must_gain + self.gate.failures(parts)


def try_settings(
    settings: Sequence[Setting],
    export_as: Callable[[Setting], Export],
    in_float: Export,
    judge: Judge,
) -> Attempt:
    """The first that passes, or the last. Where float is in doubt, it is judged first.

    A narrow pass on the sample photos may not hold on others, so QAT is given a chance to widen it.
    """
    seams = judge.gate.any and not in_float.card.exact_halo
    if settings[0].weights == "int8" and (seams or (judge.objection and judge.must_gain)):
        if (attempt := judge(in_float)).hopeless:
            return attempt
    last = None
    for setting in settings:
        if last and not last.failures:
            if setting.trained and judge.validation.images.built_in and last.used > NARROW:
                trained = judge(export_as(setting), last)
                return trained if not trained.failures and trained.used < last.used else last
            break
        last = judge(export_as(setting), last)
        if last.hopeless or last.on_target.refused:
            break
    assert last
    return last


def _after(
    earlier: Sequence[Evaluation], parts: list[Evaluation], sizes: dict[str, int]
) -> list[Evaluation]:
    """Each part with the rows of `earlier` attempts, and then this one's at their final size."""
    joined = []
    for index, part in enumerate(parts):
        before = earlier[index].rows if earlier else part.rows[: WRITTEN.start]
        written = [replace(row, size_bytes=sizes[row.file]) for row in part.rows[WRITTEN]]
        joined.append(replace(part, rows=before + written))
    return joined
