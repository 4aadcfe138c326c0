"""Advice after a conversion: whether it met its budget, what would, and what NPUs may refuse."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from hetgan_edge.operations.exporter import FORMATS, Export, Exporter, NothingToQuantizeError
from hetgan_edge.operations.sensitive_layers import sensitive_layers
from hetgan_edge.quant.sensitivity import most_sensitive
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Limits
from hetgan_edge.validation.parts import worst_part
from hetgan_edge.validation.tables import keep_float_flags
from hetgan_edge.validation.tally import Candidate

# The layers to keep in float are those that cause this share of the error, up to this many.
ERROR_SHARE = 0.8
MOST_LAYERS = 4


def budget_note(
    export: Export, evaluation: Evaluation, limits: Limits, failed: bool, allow_mixed: bool
) -> str:
    budget = f"the budget of {limits.psnr:g} dB"
    if failed:
        advice = "a larger --max-drop" if allow_mixed else "--allow-mixed, or a larger --max-drop"
        return f"No setting met {budget}, so no model was written. Try --calib, {advice}."
    rows = evaluation.rows
    loss = max(row.drop.psnr for row in rows[-2:] if row.drop)
    worst = f"it loses {loss:z.3f} dB at worst ({evaluation.condition})"
    met = f"{export.card.setting} met {budget}: {worst}."
    if all(node.integer or node.keep_float for node in export.graph.nodes):
        return met
    floats = sum(not node.integer for node in export.graph.nodes)
    slower = rows[-2].ms_per_megapixel / rows[1].ms_per_megapixel
    return (
        f"{met} {floats} of {len(export.graph.nodes)} layers stay float, "
        f"which NPUs may refuse; in LiteRT it takes {slower:.2f} times as long as all-integer."
    )


def npu_notes(export: Export) -> list[str]:
    """What in these files an NPU may refuse."""
    graph, notes = export.graph, []
    if len(export.tflite_graph.nodes) > len(graph.nodes):
        notes.append("It uses depth-to-space for speed. If your NPU lacks that: --keep-transposed.")
    if kept := sum(node.keep_float and node.output not in graph.inputs for node in graph.nodes):
        notes.append(
            f"{kept} of {len(graph.nodes)} operators stay float (normalisations, divisions, "
            "--keep-float layers and a last sum with RAW), which NPUs may refuse."
        )
    return notes


def remedies(
    exporter: Exporter,
    kept: Collection[str],
    missed: Evaluation,
    limits: Limits,
    validate: Callable[[Sequence[Candidate]], list[Evaluation]],
) -> list[str]:
    """A line for each remedy, from its written files. `missed` has the all-integer rows."""
    ranked = {layer.name: layer for layer in sensitive_layers(exporter)}
    sensitive = most_sensitive({name: layer.error for name, layer in ranked.items()}, ERROR_SHARE)
    worst = [layer for name, layer in ranked.items() if name in sensitive][:MOST_LAYERS]
    layers = list(dict.fromkeys([*kept, *(name for layer in worst for name in layer.keep_float)]))
    tried = {"--setting int8-a16": exporter(SETTINGS["int8-a16"])}
    with suppress(NothingToQuantizeError):
        if worst:
            tried[keep_float_flags(layers)] = exporter.keeping_float(layers)(SETTINGS["int8-ptq"])

    reference, lines = exporter(SETTINGS["fp32"]).candidate("tflite"), []
    for flags, export in tried.items():
        parts = validate([reference, *(export.candidate(suffix) for suffix in FORMATS)])
        rows = worst_part(parts).rows[1:]
        loss = max(row.drop.psnr for row in rows if row.drop)
        outcome = "would miss it too" if limits.failures(parts) else "would meet it"
        slower = rows[0].ms_per_megapixel / missed.rows[1].ms_per_megapixel
        lines.append(
            f"{flags} {outcome}: it loses {loss:z.3f} dB, and on this CPU in LiteRT takes "
            f"{slower:.1f} times as long as all-integer."
        )
    return lines
