"""An evaluation in a few lines, with which a report opens."""

from collections.abc import Sequence

from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Check
from hetgan_edge.validation.metrics.psnr import IDENTICAL


def gain(evaluation: Evaluation) -> str:
    """What the last setting gains at worst over its input on the model's main part, and on what."""
    main = evaluation.parts[0]
    before, after = main.noisy.psnr, min(row.psnr for row in main.last_setting)
    if not main.has_clean:
        data = main.data.removesuffix(f", {main.condition}")
        return f"On {data}, there are no references, so it is compared with the float model."
    if before >= IDENTICAL:
        return f"On {main.data}, it scores {after:.2f} dB."
    change = f"gains {after - before:.2f} dB over"
    change = change if after >= before else f"falls {before - after:.2f} dB below"
    baseline = main.task.baseline_name
    return f"On {main.data}, it {change} the {baseline} ({before:.2f} to {after:.2f} dB)."


def held_to(checks: Sequence[Check]) -> list[str]:
    """A line for each rule, on the file that does worst under it."""
    lines = []
    for rule in dict.fromkeys(check.rule for check in checks):
        check = max((each for each in checks if each.rule == rule), key=lambda each: each.excess)
        side = "within" if check.passed else "under" if rule == "agreement" else "over"
        lines.append(f"It {check.finding}, {side} the limit of {check.limit:.4g}.")
    return lines


def ungated_cost(evaluation: Evaluation) -> list[str]:
    """What the last setting loses against float, where nothing holds it to a limit."""
    compared = [r for r in evaluation.last_setting if r.psnr_against_float and r.setting != "fp32"]
    if drops := [row.drop.psnr for row in compared if row.drop]:
        return [f"It loses {max(drops):z.3f} dB against float ({evaluation.condition})."]
    closeness = [row.psnr_against_float or 0 for row in compared]
    return [f"Its PSNR against float's output is {min(closeness):.1f} dB."] if closeness else []
