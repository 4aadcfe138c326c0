"""Quality against time, where there are models or settings to choose between."""

import io
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.tally import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In dB. On a shorter axis, differences that nobody could see would look large.
LEAST_SPAN = 1.0


def comparisons(evaluations: Sequence[Evaluation]) -> dict[str, list[Row]]:
    """By their data, the rows that share their inputs and offer a choice.

    Float and one setting are not a choice, and nor are the two formats.
    """
    shared = defaultdict[tuple[str, str], list[Row]](list)
    for run in evaluations:
        part = run if len(evaluations) == 1 else run.parts[0]
        shared[part.inputs_sha256, part.data] += part.rows
    return {
        data: rows
        for (_, data), rows in shared.items()
        if len({row.model for row in rows}) > 1 or len({row.setting for row in rows} - {"fp32"}) > 1
    }


def draw(rows: Sequence[Row]) -> "Figure":
    """A colour for each model and setting, and a shape for each runtime."""
    from matplotlib.figure import Figure  # Most reports have no plot.

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    several = len({row.model for row in rows}) > 1
    kinds = list(dict.fromkeys((row.model, row.setting) for row in rows))
    for row in rows:
        litert = row.runtime == "litert"
        name = f"{row.model} " * several + f"{row.setting}, {'tflite' if litert else 'onnx'}"
        colour = f"C{kinds.index((row.model, row.setting))}"
        marker = "o" if litert else "s"
        axes.plot(row.ms_per_megapixel, row.psnr, marker, color=colour, label=name.replace("$", ""))
    low, high = min(row.psnr for row in rows), max(row.psnr for row in rows)
    half = max(1.2 * (high - low), LEAST_SPAN) / 2
    axes.set(
        xlabel="ms a megapixel on this machine",
        xlim=(0, 1.08 * max(row.ms_per_megapixel for row in rows)),
        ylabel="PSNR (dB)",
        ylim=((low + high) / 2 - half, (low + high) / 2 + half),
    )
    axes.ticklabel_format(useOffset=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize=7.5, frameon=False)
    return figure


def as_png(figure: "Figure") -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", dpi=130)
    return file.getvalue()
