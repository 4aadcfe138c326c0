"""An evaluation as tables of text, for the terminal and the report page alike."""

from hetgan_edge.validation.evaluate import Evaluation, Row
from hetgan_edge.validation.scores import Scores

Table = list[list[str]]


def label(row: Row) -> list[str]:
    return [row.setting, row.file.rpartition(".")[2].lower()]


def _scores(scores: Scores) -> list[str]:
    return [f"{scores.psnr:z.3f}", *(f"{v:z.4f}" for v in (scores.ssim, scores.vif, scores.fsim))]


def quality_table(evaluation: Evaluation) -> Table:
    """The heading row first."""
    return [
        ["setting", "file", "kB", "ms/MP", "PSNR", "SSIM", "VIF", "FSIM"],
        [evaluation.baseline, "", "", "", *_scores(evaluation.noisy)],
        *(
            [
                *label(row),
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
            *label(row),
            *_scores(row.drop),
            f"{row.psnr_against_float:.1f}",
            f"{max(row.colour_shift, key=abs):+z.2f}",
            f"{row.worst_image} ({row.worst_drop:z.3f})",
        ]
        for row in evaluation.rows
        if row.drop and row.colour_shift
    ]
    heading = [
        "setting",
        "file",
        "PSNR",
        "SSIM",
        "VIF",
        "FSIM",
        "dB to float",
        "colour shift",
        "worst image",
    ]
    return [heading, *rows] if rows else []


def parts_table(evaluation: Evaluation) -> Table:
    """Each file's PSNR, or its drop if it has one, part by part; empty if there is one part."""
    heading = [" ".join(label(row)) + " drop" * bool(row.drop) for row in evaluation.rows]
    rows = [
        [
            part.condition,
            "yes" if part.gated else "no",
            f"{part.noisy.psnr:.3f}",
            *(f"{row.drop.psnr if row.drop else row.psnr:z.3f}" for row in part.rows),
        ]
        for part in evaluation.parts
    ]
    return [["part", "gated", "input", *heading], *rows] if len(rows) > 1 else []
