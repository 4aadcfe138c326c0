"""An evaluation as tables of text, for the terminal and the report page alike."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.scores import Scores
from hetgan_edge.validation.tally import Row

Table = list[list[str]]


def label(row: Row, evaluation: Evaluation) -> list[str]:
    """Its setting and format, or its whole name if another file has those too."""
    rows = evaluation.rows
    alike = [
        each.file for each in rows if (each.setting, each.runtime) == (row.setting, row.runtime)
    ]
    name = row.file if len(set(alike)) > 1 else row.file.rpartition(".")[2].lower()
    # A float file with no exact halo is scored whole, as the reference, and then in its tiles.
    return [row.setting, name + ", whole" * (row is rows[0] and alike.count(row.file) > 1)]


def _scores(scores: Scores) -> list[str]:
    return [f"{scores.psnr:z.3f}", *(f"{v:z.4f}" for v in (scores.ssim, scores.vif, scores.fsim))]


def quality_table(evaluation: Evaluation) -> Table:
    """The heading row first."""
    return [
        ["setting", "file", "kB", "ms/MP", "PSNR", "SSIM", "VIF", "FSIM"],
        [evaluation.task.baseline_name, "", "", "", *_scores(evaluation.noisy)],
        *(
            [
                *label(row, evaluation),
                f"{row.size_bytes / 1000:.0f}",
                f"{row.ms_per_megapixel:.0f}",
                *_scores(row.scores),
            ]
            for row in evaluation.rows
        ),
    ]


def cost_table(evaluation: Evaluation) -> Table:
    """What each file loses against float; empty if there is nothing to compare."""
    rows = [
        [
            *label(row, evaluation),
            *(_scores(row.drop) if row.drop else ()),
            f"{row.psnr_against_float:.1f}",
            f"{max(row.colour_shift, key=abs):+z.2f}",
            "" if row.flat_colour_error is None else f"{row.flat_colour_error:.1f}",
            f"{row.worst_image} ({_cost(row.worst_drop, row.worst_against_float)})",
        ]
        for row in evaluation.rows
        if row.colour_shift
    ]
    drops = ["PSNR", "SSIM", "VIF", "FSIM"] * evaluation.has_clean
    heading = ["setting", "file", *drops, "PSNR vs float", "colour shift", "charts", "worst image"]
    return [heading, *rows] if rows else []


def _cost(drop: float | None, against_float: float | None) -> str:
    return f"{against_float:.1f} vs float" if drop is None else f"{drop:z.3f}"


def parts_table(evaluation: Evaluation) -> Table:
    """Each file's PSNR, or its drop if it has one, by condition; empty if there is only one."""

    def cell(row: Row, part: Evaluation) -> str:
        if row.psnr_against_float is None:
            return f"{row.psnr:.3f}" if part.has_clean else ""
        return _cost(row.drop.psnr if row.drop else None, row.psnr_against_float)

    heading = [" ".join(label(r, evaluation)) + " drop" * bool(r.drop) for r in evaluation.rows]
    rows = [
        [
            part.condition,
            "yes" if part.gated else "no",
            f"{part.noisy.psnr:.3f}",
            *(cell(row, part) for row in part.rows),
        ]
        for part in evaluation.parts
    ]
    return [["condition", "gated", "input", *heading], *rows] if len(rows) > 1 else []


def target_table(found: Mapping[str, Any]) -> Table:
    """What a target's compiler and simulator found, as pairs of a heading and its text."""
    source = found["note"] if found["source"] == "compiler" else f"a {found['source']}"
    rows = [
        ["back end", found["backend"]],
        ["file", f"{found['file']}, with a tile of {found['tile']}"],
        ["takes all of it", f"{'yes' if found['whole'] else 'no'}, by {source}"],
        *(["will not take", line] for line in found["refused"]),
    ]
    if seconds := found.get("estimated_seconds_12mp"):
        rows.append(["a 12 MP photo", f"{seconds:.1f} s by the compiler's estimate, not measured"])
    for part in found.get("simulator", ()):
        text = f"{-part['loss']:+z.3f} dB from the CPU's PSNR, on {part['crops']} of the crops"
        rows.append(["simulator", f"{text} ({part['condition']})"])
    return rows


def keep_float_flags(layers: Iterable[str]) -> str:
    return shlex.join(word for layer in layers for word in ("--keep-float", layer))
