"""Trying settings in turn, until one's written files pass the gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.errors import InputError
from hetgan_edge.operations.exporter import FORMATS, Export
from hetgan_edge.operations.simulation import Validation
from hetgan_edge.operations.targeting import Outcome, try_on_target
from hetgan_edge.progress import Progress
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Limits, not_denoising
from hetgan_edge.validation.parts import evaluate_parts, worst_part
from hetgan_edge.validation.verdict import outcome as in_a_sentence


@dataclass(frozen=True)
class Attempt:
    """The last setting that was tried. `evaluation` also has the rows of those before it.

    `faults` say which files do not beat their input. If it is `hopeless`, float is among them.
    """

    export: Export
    files: dict[Path, bytes]
    evaluation: Evaluation
    on_target: Outcome
    failures: list[str]
    faults: list[str]
    hopeless: bool
    over_budget: bool

    def verdict(self, budget: float | None) -> str:
        export, count = self.export, len(self.evaluation.rows)
        setting = export.card.setting
        result = in_a_sentence(self.evaluation, range(count - len(FORMATS), count), budget)
        if not self.failures:
            return f"Wrote {export.file_name('tflite')} and .onnx, as {setting}. {result}"
        if self.on_target.refused:
            reason = "the target does not take all of it"
        elif self.over_budget and not self.hopeless:
            reason = f"{setting} loses too much"
        elif self.on_target.failures:
            reason = f"{setting} loses too much on the target's simulator"
        else:
            reason = "it does not improve its input"
        return f"No model was written, because {reason}. {result}"


def settings_to_try(precision: str, allow_mixed: bool) -> list[Setting]:
    if precision == "int8":
        names = ("int8-ptq", "int8-qat", "int8-mixed")[: 2 + allow_mixed]
        return [SETTINGS[name] for name in names]
    if allow_mixed:
        raise InputError("--allow-mixed goes with --int8")
    return [find_setting(precision)]


def try_settings(
    settings: Sequence[Setting],
    export_as: Callable[[Setting], Export],
    validation: Validation,
    limits: Limits,
    must_denoise: bool,
    folder: Path,
    progress: Progress,
) -> Attempt:
    def gate(parts: Sequence[Evaluation]) -> list[str]:
        return (not_denoising(parts) if must_denoise else []) + limits.failures(parts)

    tried: list[Evaluation] = []
    for setting in settings:
        export = export_as(setting)
        written = [export.candidate(suffix) for suffix in FORMATS]
        candidates = written if setting.name == "fp32" else [validation.reference, *written]
        parts = evaluate_parts(candidates, validation.images, validation.noise, progress)
        worst = worst_part(parts)
        export = export.measured(worst.rows[-len(FORMATS) :], worst.data)
        files = export.files(folder)
        tried = _with_attempt(tried, parts, {path.name: len(data) for path, data in files.items()})
        faults = not_denoising(parts)
        on_target = try_on_target(export, parts, gate, validation, progress)
        failures = gate(parts) + on_target.failures
        # No other setting can mend a float model that does not denoise.
        hopeless = must_denoise and len(faults) == len(candidates)
        if hopeless or on_target.refused or not failures:
            break
    over = bool(limits.failures(parts))
    return Attempt(export, files, worst_part(tried), on_target, failures, faults, hopeless, over)


def _with_attempt(
    earlier: list[Evaluation], parts: list[Evaluation], sizes: dict[str, int]
) -> list[Evaluation]:
    """Each part with the rows of `earlier` attempts, and then this one's at their final size."""
    joined, own = [], -len(FORMATS)
    for index, part in enumerate(parts):
        before = earlier[index].rows if earlier else part.rows[:own]
        written = [replace(row, size_bytes=sizes[row.file]) for row in part.rows[own:]]
        joined.append(replace(part, rows=before + written))
    return joined
