"""Advice after a conversion: whether it met its budget, what would, and what NPUs may refuse."""

import math
from collections.abc import Iterator
from contextlib import suppress

from hetgan_edge.export.attempts import Attempt, Judge
from hetgan_edge.export.exporter import Exporter, NothingToQuantizeError
from hetgan_edge.export.files import Export
from hetgan_edge.export.request import Request
from hetgan_edge.export.sensitive_layers import sensitive_layers
from hetgan_edge.graph.ir import Conv, Graph
from hetgan_edge.quant.sensitivity import most_sensitive
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.validation.gate import AGREEMENT, BUDGET, Check, Gate
from hetgan_edge.validation.report.tables import keep_float_flags

# The layers to keep in float are those that cause this share of the error, up to this many.
ERROR_SHARE = 0.8
MOST_LAYERS = 4


def advice(exporter: Exporter, last: Attempt, judge: Judge) -> list[str]:
    """On the `last` setting that was tried."""
    request, tries_several = judge.request, len(judge.request.settings) > 1
    lines = [] if request.must_gain or judge.objection else last.shortfalls[:1]
    if last.must_gain and not last.float_gains:
        lines += [] if judge.objection else [exporter.subject.finding.ways_out]
    elif last.over_budget and not last.on_target.refused:
        may_mix = tries_several and not (request.allow_mixed or request.integer_only)
        hint = "more training" if request.trained else "--calib" + " or --allow-mixed" * may_mix
        lines.append(_missed(last, request.gate, hint))
        if tries_several and not (last.hopeless or request.integer_only):
            lines += _remedies(exporter, last, judge)
    elif tries_several and not last.failures:
        lines.append(_met(last))
    return lines


def _met(attempt: Attempt) -> str:
    graph = attempt.export.graph
    met = f"{attempt.export.card.setting} met the budget."
    if all(node.integer or node.keep_float for node in graph.nodes):
        return met
    floats = sum(not node.integer for node in graph.nodes)
    slower = attempt.slowdown(attempt)
    return (
        f"{met} {floats} of {len(graph.nodes)} layers stay float, "
        f"which NPUs may refuse; in LiteRT it takes {slower:.2f} times as long as all-integer."
    )


def _missed(attempt: Attempt, gate: Gate, hint: str) -> str:
    """What to try, and the limits under which the last setting would pass."""
    card = attempt.export.card
    cause = "No setting met the budget"
    if attempt.hopeless:
        cause, hint = "Its tiles miss the budget even in float", "a wider --halo"
    if attempt.hopeless and card.global_reach:
        hint = "whole frames, with --tile WIDTHxHEIGHT and --val images of that size"
    flags = _loosening([check for check in attempt.checks if not check.passed], attempt, gate)
    passing = f"As it is, {card.setting} would pass with {flags}."
    return f"{cause}, so no model was written. Try {hint}. {passing}"


def _loosening(broken: list[Check], attempt: Attempt, gate: Gate) -> str:
    """`--max-drop` loosens every rule, but says little where no drop is measured."""
    measured = any(check.rule == "psnr" for check in attempt.checks)
    by_agreement = gate.min_agreement is not None or not measured
    needs: dict[bool, float] = {}
    for check in broken:
        closeness = by_agreement and check.rule in ("agreement", "flat colours")
        needs[closeness] = max(needs.get(closeness, -math.inf), check.budget or 0.0)
    flags = [f"--max-drop {math.floor(100 * needs[False] + 1) / 100:g}"] if False in needs else []
    if True in needs:
        flags.append(
            f"--min-agreement {math.floor(AGREEMENT - 10 * math.log10(needs[True] / BUDGET))}"
        )
    return " ".join(flags)


def npu_notes(export: Export) -> list[str]:
    """What in these files an NPU may refuse."""
    graph, notes = export.graph, []
    if _transposed(export.legalised("tflite")) < _transposed(graph):
        notes.append("It uses depth-to-space for speed. If your NPU lacks that: --keep-transposed.")
    if kept := sum(node.keep_float for node in graph.nodes):
        notes.append(
            f"{kept} of {len(graph.nodes)} operators stay float (normalisations, attention, "
            "divisions, --keep-float layers and a last sum with RAW), which NPUs may refuse."
        )
    return notes


def _transposed(graph: Graph) -> int:
    return sum(isinstance(node.op, Conv) and node.op.transposed for node in graph.nodes)


def _remedies(exporter: Exporter, missed: Attempt, judge: Judge) -> Iterator[str]:
    """A line for each remedy that the target takes, from its written files."""
    for flags, export in _alternatives(exporter, judge.request).items():
        attempt = judge(judge.fitted(export))
        if attempt.on_target.refused:
            continue
        rows = attempt.written.values()
        drops = [row.drop.psnr for row in rows if row.drop]
        closeness = min(row.psnr_against_float or 0 for row in rows)
        cost = f"loses {max(drops):z.3f} dB" if drops else f"is {closeness:.1f} dB against float"
        slower = attempt.slowdown(missed)
        yield (
            f"{flags} {'would miss it too' if attempt.failures else 'would meet it'}: it {cost}, "
            f"and on this CPU in LiteRT takes {slower:.1f} times as long as all-integer."
        )


def _alternatives(exporter: Exporter, request: Request) -> dict[str, Export]:
    ranked = {layer.name: layer for layer in sensitive_layers(exporter)}
    sensitive = most_sensitive({name: layer.error for name, layer in ranked.items()}, ERROR_SHARE)
    worst = [layer for name, layer in ranked.items() if name in sensitive][:MOST_LAYERS]
    named = (name for layer in worst for name in layer.keep_float)
    layers = list(dict.fromkeys([*request.keep_float, *named]))
    wider = "fp16" if request.target and "int16" in request.target.lacks else "int8-a16"
    tried = {f"--setting {wider}": exporter(SETTINGS[wider])}
    with suppress(NothingToQuantizeError):
        if worst:
            tried[keep_float_flags(layers)] = exporter.keeping_float(layers)(SETTINGS["int8-ptq"])
    return tried
