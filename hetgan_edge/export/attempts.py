"""Trying settings in turn, until one's written files pass the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.export.compilation import Compilation, try_on_target
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.files import Export
from hetgan_edge.export.fitting import for_target
from hetgan_edge.export.request import Request
from hetgan_edge.export.simulation import Validation
from hetgan_edge.progress import Progress
from hetgan_edge.quant.settings import SETTINGS, Setting
from hetgan_edge.validation.conditions import evaluate_conditions, worst_condition
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Check, shortfalls
from hetgan_edge.validation.protocols import Images
from hetgan_edge.validation.report.verdict import gain, held_to, ungated_cost
from hetgan_edge.validation.tally import Row

# A pass that takes more than this share of the budget is narrow.
NARROW = 0.8


@dataclass(frozen=True)
class Attempt:
    """One setting's files, as they were judged. `evaluation` also has the rows of earlier ones.

    `written` has its own rows there, by format. `shortfalls` say which files do not beat their
    input, whether or not they `must_gain`.
    """

    export: Export
    files: dict[Path, bytes]
    evaluation: Evaluation
    written: dict[str, Row]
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

    def slowdown(self, all_integer: "Attempt") -> float:
        """Its time in LiteRT, over that of the first setting that `all_integer` tried."""
        first = next(row for row in all_integer.evaluation.rows if row.setting != "fp32")
        return self.written["tflite"].ms_per_megapixel / first.ms_per_megapixel

    def verdict(self) -> list[str]:
        export, setting = self.export, self.export.card.setting
        if not self.failures:
            passed = "Passed. " * bool(self.checks)
            endings = " and .".join([", .".join(export.suffixes[:-1]), export.suffixes[-1]])
            first = f"{passed}Wrote {export.file_name(endings)}, as {setting}."
        else:
            first = f"Failed. No model was written, because {self._reason()}."
        costs = held_to(self.checks) or ungated_cost(self.evaluation)
        return [f"{first} {gain(self.evaluation)}", *costs]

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
    """Makes a setting's files as `request` wants them, and scores them.

    `objection` is a reason why none of them gains.
    """

    validation: Validation
    request: Request
    objection: str | None
    folder: Path
    progress: Progress

    @classmethod
    def of(
        cls, exporter: Exporter, images: Images, request: Request, folder: Path, progress: Progress
    ) -> "Judge":
        subject = exporter.subject
        objection = subject.finding.objection(subject.source.name, images.paired)
        validation = Validation(exporter.reference(), images, subject.task)
        return cls(validation, request, objection, folder, progress)

    def fitted(self, export: Export) -> Export:
        request = self.request
        export = replace(export, keep_transposed=request.keep_transposed)
        if not request.target:
            return export
        return for_target(export, request.target, request.tile is not None, self.progress)

    def __call__(self, export: Export, earlier: Attempt | None = None) -> Attempt:
        validation, suffixes = self.validation, export.suffixes
        written = [export.candidate(suffix) for suffix in suffixes]
        is_reference = export.card.setting == "fp32" and export.card.exact_halo
        candidates = written if is_reference else [validation.reference, *written]
        parts = evaluate_conditions(candidates, validation.images, validation.task, self.progress)
        worst = worst_condition(parts, validation.task)
        rows = dict(zip(suffixes, worst.last_setting[-len(suffixes) :], strict=True))
        export = export.measured(rows, worst.data, worst.has_clean)
        files = export.files(self.folder)
        sizes = {
            path.name: sum(len(data) for part, data in files.items() if part.is_relative_to(path))
            for path in (self.folder / export.file_name(suffix) for suffix in suffixes)
        }
        short = shortfalls(parts)
        objections = [self.objection] if self.objection else []
        float_gains = 0 not in short and not objections
        return Attempt(
            export,
            files,
            worst_condition(
                _after(earlier.evaluation.parts if earlier else (), parts, sizes), worst.task
            ),
            rows,
            self.request.gate.checks(parts) if float_gains or not self.request.must_gain else [],
            [*dict.fromkeys(short.values()), *objections],
            self.request.must_gain,
            try_on_target(export, parts, self._failures, validation, self.progress),
            float_gains,
        )

    def _failures(self, parts: Sequence[Evaluation]) -> list[str]:
        request = self.request
        return [*shortfalls(parts).values()] * request.must_gain + request.gate.failures(parts)


def try_settings(exporter: Exporter, judge: Judge) -> Attempt:
    """The first that passes, or the last. Where float is in doubt, it is judged first.

    A narrow pass on the sample photos may not hold on others, so QAT is given a chance to widen it.
    """
    request, in_float = judge.request, exporter(SETTINGS["fp32"])

    def attempt_at(setting: Setting, earlier: Attempt | None) -> Attempt:
        return judge(judge.fitted(exporter(setting, request.precision)), earlier)

    seams = request.gate.any and not in_float.card.exact_halo
    if request.quantized and (seams or (judge.objection and request.must_gain)):
        if (attempt := judge(in_float)).hopeless:
            return attempt
    last = None
    for setting in request.settings:
        if last and not last.failures:
            if setting.trained and judge.validation.images.built_in and last.used > NARROW:
                trained = attempt_at(setting, last)
                return trained if not trained.failures and trained.used < last.used else last
            break
        last = attempt_at(setting, last)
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
        first = len(part.rows) - len(sizes)
        written = [replace(row, size_bytes=sizes[row.file]) for row in part.rows[first:]]
        before = earlier[index].rows if earlier else part.rows[:first]
        joined.append(replace(part, rows=before + written))
    return joined
