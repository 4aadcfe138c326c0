"""`report.html`: one file, with its pictures inside and no script."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.validation.crops import Crops
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.report import plot, tables
from hetgan_edge.validation.report.record import Report

DIFFERENCE_GAIN = 16


@dataclass(frozen=True)
class Exhibit:
    """One crop in all its versions. `pictures` has each one's caption and address."""

    title: str
    detail: str
    width: int
    pictures: dict[str, str]


def render_page(report: Report) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    compared = plot.comparisons(report.evaluations)
    return environment.get_template("page.html.jinja").render(
        report=report,
        tables=tables,
        plots={data: _address(plot.as_png(plot.draw(rows))) for data, rows in compared.items()},
        exhibits=_exhibits,
    )


def _exhibits(run: Evaluation) -> dict[str, list[Exhibit]]:
    """By file, the last setting first. Of a setting's two formats, only the worse is shown."""
    shown = {}
    settings = [*dict.fromkeys(row.setting for row in reversed(run.rows))]
    for setting in [name for name in settings if name != "fp32"] or settings:
        rows = [row for row in run.rows if row.setting == setting and row.worst_crops]
        row = min(rows, key=lambda row: row.psnr)
        main = run.parts[0] if run.parts else run
        textured = main.rows[[each is row for each in run.rows].index(True)].textured_crop
        titles = zip(("Worst case", "Next worst"), row.worst_crops, strict=False)
        cases = [(title, crops, run) for title, crops in titles]
        cases += [("Most texture", textured, main)] if textured else []
        shown[f"{row.file} ({setting})"] = [_exhibit(*case, setting) for case in cases]
    return shown


def _exhibit(title: str, crops: Crops, part: Evaluation, setting: str) -> Exhibit:
    versions = {
        "clean": crops.clean,
        part.task.baseline_name.removesuffix(" input"): crops.noisy,
        "float": crops.reference,
        setting: crops.output,
    }
    if crops.reference is not None:
        difference = 128 + DIFFERENCE_GAIN * (crops.output.astype(int) - crops.reference)
        versions[f"difference x{DIFFERENCE_GAIN}"] = difference.clip(0, 255).astype(np.uint8)
    pictures = {name: _picture(pixels) for name, pixels in versions.items() if pixels is not None}
    return Exhibit(title, f"{crops.image}, {part.condition}", crops.output.shape[1], pictures)


def _picture(pixels: Pixels) -> str:
    to_pillow(pixels).save(file := io.BytesIO(), "PNG")
    return _address(file.getvalue())


def _address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
