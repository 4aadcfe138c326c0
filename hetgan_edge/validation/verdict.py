"""An evaluation in one sentence, with which a report opens."""

from collections.abc import Sequence

from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.metrics.psnr import IDENTICAL


def outcome(evaluation: Evaluation, indices: Sequence[int], budget: float | None) -> str:
    """What the worst of these rows gains over its input and loses against float, and on what.

    The gain is on the model's main noise, and the loss on the gated part where it is greatest.
    """
    main = evaluation.parts[0]
    before, after = main.noisy.psnr, min(main.rows[index].psnr for index in indices)
    if not main.has_clean:
        clauses = ["has no clean image to be scored against"]
    elif before >= IDENTICAL:
        clauses = [f"scores {after:.2f} dB"]
    else:
        change = f"gains {after - before:.2f} dB over"
        change = change if after >= before else f"falls {before - after:.2f} dB below"
        clauses = [f"{change} the {main.baseline} ({before:.2f} to {after:.2f} dB)"]
    losses = [
        (row.drop.psnr, part.condition)
        for part in evaluation.parts
        for row in (part.rows[index] for index in indices)
        if part.gated and row.drop and (row.setting != "fp32" or budget is not None)
    ]
    if losses:
        loss, condition = max(losses)
        cost = f"loses {'' if main.has_clean else 'an estimated '}{loss:z.3f} dB against float"
        cost += f" at worst ({condition})" * (condition != main.condition)
        if budget is not None:
            cost += f", {'within' if loss <= budget else 'over'} the budget of {budget:g} dB"
        clauses.append(cost)
    return f"On {main.data}, it {' and '.join(clauses)}."


def validation_verdict(
    evaluations: Sequence[Evaluation], budget: float | None, gated: bool, passed: bool
) -> list[str]:
    """Whether the gate passed, and a line for the last setting of each model."""
    lines = [f"The quality gate {'passed' if passed else 'failed'}."] * gated
    for run in evaluations:
        last = run.rows[-1]
        indices = [index for index, row in enumerate(run.rows) if row.setting == last.setting]
        lines.append(f"{last.model} was scored as {last.setting}. {outcome(run, indices, budget)}")
    return lines
