from pathlib import Path
from typing import Annotated, Literal

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    MODEL_HELP,
    AllowWorse,
    JsonFlag,
    MinAgreement,
    Sigma,
    Task,
    call,
)
from hetgan_edge.cli.printing import finish, say, say_json, say_report

Drop = Annotated[float | None, typer.Option(help="Likewise, for this metric.")]


def validate(
    models: Annotated[list[str], typer.Argument(help=MODEL_HELP)],
    data: Annotated[
        Path | None,
        typer.Option(
            help="Clean images, noisy and clean pairs, or .npz. [default: scikit-image's]"
        ),
    ] = None,
    task: Task = None,
    sigma: Sigma = None,
    protocol: Annotated[
        Literal["device", "paper"], typer.Option(help="8-bit noise and output, or unclipped float.")
    ] = "device",
    settings: Annotated[
        str | None, typer.Option(help="Export first in these settings: all, or A,B.")
    ] = None,
    calib: Annotated[
        Path | None, typer.Option(help="Images to calibrate --settings on. [default: generated]")
    ] = None,
    max_drop: Annotated[
        float | None, typer.Option(help="Fail if more dB of PSNR than this are lost.")
    ] = None,
    max_ssim_drop: Drop = None,
    max_vif_drop: Drop = None,
    max_fsim_drop: Drop = None,
    min_agreement: MinAgreement = None,
    allow_worse: AllowWorse = False,
    baseline: Annotated[
        Path | None,
        typer.Option(help="Measure the loss against this baseline.json, not against float."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for the report and a baseline.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score models on PSNR, SSIM, VIF and FSIM."""
    options = dict(locals())
    drops = {metric: options.pop(f"max_{metric}_drop") for metric in ("ssim", "vif", "fsim")}
    options["max_drop"] = {k: v for k, v in (drops | {"psnr": max_drop}).items() if v is not None}
    report = call(hetgan_edge.validate, options)
    if as_json:
        say_json(report.as_json())
    else:
        say_report(report)
        if output:
            say(f"Wrote {output / 'report.html'}")
    finish(report)
