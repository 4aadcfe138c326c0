"""What a pass means: the limits on what a file may lose, and the checks that hold it to them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hetgan_edge.records import Record
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.metrics.psnr import IDENTICAL
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Row

# In dB. A looser budget loosens the limits below with it, and a tighter one only the first.
BUDGET = 0.1
# How many times the mean's limit one image may lose, or be off float in squared error.
WORST_IMAGE = 5
FLAT_COLOUR_LEVELS = 4.0
AGREEMENT = 42.0

PERFECT = Scores(IDENTICAL, 1, 1, 1)

Rule = Literal["psnr", "ssim", "vif", "fsim", "worst image", "flat colours", "agreement"]


class Limits(Record):
    """The largest drop allowed in each metric; None allows any."""

    model_config = Record.model_config | {"allow_inf_nan": True}

    psnr: float | None = None
    ssim: float | None = None
    vif: float | None = None
    fsim: float | None = None

    @property
    def stated(self) -> dict[Rule, float]:
        return self.model_dump(exclude_none=True)  # type: ignore[return-value]


@dataclass(frozen=True)
class Check:
    """One file's worst `value` under one rule. `finding` gives it in words.

    `budget` is the `--max-drop` whose default limits would allow it, if there is one.
    """

    file: str
    rule: Rule
    value: float
    limit: float
    finding: str
    budget: float | None = None

    @property
    def passed(self) -> bool:
        return self.value >= self.limit if self.rule == "agreement" else self.value <= self.limit

    @property
    def is_off(self) -> bool:
        return self.limit == (-math.inf if self.rule == "agreement" else math.inf)

    @property
    def excess(self) -> float:
        """For telling the worse of two files."""
        gap = self.limit - self.value if self.rule == "agreement" else self.value - self.limit
        return math.inf if math.isnan(self.value) else gap

    def __str__(self) -> str:
        return f"{self.file} {self.finding}; the limit is {self.limit:.4g}"


def drop_checks(
    file: str, limits: Limits, drops: Sequence[tuple[Scores, str]], against: str
) -> Iterator[Check]:
    """For each limit, the worst of `drops`, which are named by their conditions."""
    for rule, limit in limits.stated.items():
        if losses := [(getattr(drop, rule), where) for drop, where in drops]:
            loss, where = max(losses, key=lambda each: (math.isnan(each[0]), each[0]))
            metric = "dB of PSNR" if rule == "psnr" else rule.upper()
            finding = f"loses {loss:z.4f} {metric} against {against} ({where})"
            yield Check(file, rule, loss, limit, finding, loss if rule == "psnr" else None)


@dataclass(frozen=True)
class Gate:
    """Holds files to their float model. A `min_agreement` that is given holds on all data."""

    limits: Limits = field(default_factory=Limits)
    min_agreement: float | None = None

    @property
    def any(self) -> bool:
        return bool(self.limits.stated) or self.min_agreement is not None

    def failures(self, parts: Sequence[Evaluation]) -> list[str]:
        return [str(check) for check in self.checks(parts) if not check.passed]

    def checks(self, parts: Sequence[Evaluation]) -> list[Check]:
        """For each row that was compared with float."""
        checks: list[Check] = []
        for index in range(len(parts[0].rows)):
            scored = [(part, part.rows[index]) for part in parts if part.gated]
            if scored[0][1].psnr_against_float is not None:
                file = f"{scored[0][1].file} ({scored[0][1].setting})"
                checks += self._drops(file, scored)
                if self.limits.psnr is not None or self.min_agreement is not None:
                    checks += self._closeness(file, scored)
        return [check for check in checks if not check.is_off]

    @property
    def _agreement(self) -> float:
        if self.min_agreement is not None:
            return self.min_agreement
        return AGREEMENT - 10 * math.log10(max((self.limits.psnr or 0) / BUDGET, 1))

    def _drops(self, file: str, scored: list[tuple[Evaluation, Row]]) -> Iterator[Check]:
        measured = [(row.drop, part.condition) for part, row in scored if row.drop]
        # With no references, the scores themselves are against float.
        unmeasured = [
            (PERFECT - row.scores, part.condition) for part, row in scored if not row.drop
        ]
        yield from drop_checks(file, Limits(psnr=self.limits.psnr), measured, "float")
        others = self.limits.model_copy(update={"psnr": None})
        yield from drop_checks(file, others, measured + unmeasured, "float")
        worst = [
            (row.worst_drop, f"{row.worst_image}, {part.condition}")
            for part, row in scored
            if row.worst_drop is not None
        ]
        if worst and self.limits.psnr is not None:
            (loss, where), limit = max(worst), WORST_IMAGE * self.limits.psnr
            finding = f"loses {loss:z.3f} dB on its worst image ({where})"
            yield Check(file, "worst image", loss, limit, finding, loss / WORST_IMAGE)

    def _closeness(self, file: str, scored: list[tuple[Evaluation, Row]]) -> Iterator[Check]:
        row = scored[0][1]
        if (error := row.flat_colour_error) is not None:
            looser = max(
                10 ** ((AGREEMENT - self._agreement) / 10), (self.limits.psnr or 0) / BUDGET
            )
            limit = FLAT_COLOUR_LEVELS * math.sqrt(max(looser, 1))
            finding = f"is {error:.1f} levels off float on the colour charts ({row.flat_colour})"
            budget = BUDGET * (error / FLAT_COLOUR_LEVELS) ** 2
            yield Check(file, "flat colours", error, limit, finding, budget)
        allowance, found = 10 * math.log10(WORST_IMAGE), []
        for part, row in scored:
            assert row.psnr_against_float is not None and row.worst_against_float is not None
            if self.min_agreement is not None or not _drop_shows_the_damage(part, row):
                worst = f"its worst image, {part.condition}"
                found += [(row.psnr_against_float, 0.0, part.condition)]
                found += [(row.worst_against_float, allowance, worst)]
        if found:
            value, slack, where = min(found, key=lambda each: each[0] + each[1])
            finding = f"has a PSNR of {value:.1f} dB against float's output ({where})"
            budget = BUDGET * 10 ** ((AGREEMENT - slack - value) / 10)
            yield Check(file, "agreement", value, self._agreement - slack, finding, budget)


def _drop_shows_the_damage(part: Evaluation, row: Row) -> bool:
    """An error that is unrelated to float's own adds to it, and so costs a known drop.

    If the drop is far less, the error is undoing what the model does, as blurring undoes an
    upscaler's sharpening. Nor does a drop show much of a model that does not restore its input.
    """
    if not row.drop or row.psnr_against_float is None or not part.task.has_references:
        return False
    own = row.psnr + row.drop.psnr
    unrelated = 10 * math.log10(1 + 10 ** ((own - row.psnr_against_float) / 10))
    return own > part.noisy.psnr and row.drop.psnr > unrelated / 2


def shortfalls(parts: Sequence[Evaluation], allowance: float = 0.0) -> dict[int, str]:
    """By row, a line for each file that does not beat its task's baseline over the gated parts."""
    task, lines = parts[0].task, {}
    judged = [
        part for part in parts if part.gated and part.has_clean and part.noisy.psnr < IDENTICAL
    ]
    if task.least_gain is None or not judged:
        return {}
    for index, row in enumerate(parts[0].rows):
        before, after = np.mean([(p.noisy.psnr, p.rows[index].psnr) for p in judged], axis=0)
        if not after - before >= task.least_gain - allowance:
            lines[index] = (
                f"{row.file} ({row.setting}) {task.shortfall}: it turns {before:.2f} dB into "
                f"{after:.2f} dB"
            )
    return lines
