"""`report.html`: one file, with its pictures inside and no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.validation import tables
from hetgan_edge.validation.crops import Crops
from hetgan_edge.validation.evaluate import Evaluation

DIFFERENCE_GAIN = 16


def render_page(
    evaluations: Sequence[Evaluation],
    failures: Sequence[str],
    notes: Sequence[str],
    sensitivity: Mapping[str, Mapping[str, float]],
) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("report.html.jinja").render(
        evaluations=evaluations,
        failures=failures,
        notes=notes,
        sensitivity=sensitivity,
        tables=tables,
        plot=_plot,
        pictures=_pictures,
    )


def _address(file: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _picture(pixels: Pixels) -> str:
    to_pillow(pixels).save(file := io.BytesIO(), "PNG")
    return _address(file)


def _pictures(crops: Crops) -> dict[str, str]:
    difference = 128 + DIFFERENCE_GAIN * (crops.output.astype(int) - crops.reference)
    return {
        "noisy": _picture(crops.noisy),
        "float": _picture(crops.reference),
        "this file": _picture(crops.output),
        f"difference x{DIFFERENCE_GAIN}": _picture(difference.clip(0, 255).astype(np.uint8)),
    }


def _plot(evaluation: Evaluation) -> str:
    """Quality against time: a colour for each setting, a shape for each runtime."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    settings = list(dict.fromkeys(row.setting for row in evaluation.rows))
    for row in evaluation.rows:
        marker = "o" if row.runtime == "litert" else "s"
        name = ", ".join(tables.label(row)).replace("$", "")
        colour = f"C{settings.index(row.setting)}"
        axes.plot(row.ms_per_megapixel, row.psnr, marker, color=colour, label=name)
    slowest = max(row.ms_per_megapixel for row in evaluation.rows)
    axes.set(xlabel="ms a megapixel on this machine", ylabel="PSNR (dB)", xlim=(0, 1.08 * slowest))
    axes.ticklabel_format(useOffset=False)
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize=7.5, frameon=False)
    figure.savefig(file := io.BytesIO(), format="png", dpi=130)
    return _address(file)
