import os
from pathlib import Path
from typing import Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.printing import JsonFlag, say, say_json, showing_progress


def train(
    recipe: Annotated[str, typer.Argument(help="A bundled recipe's name, or a TOML file.")],
    data: Annotated[
        list[Path],
        typer.Option(help="Clean photos, or noisy/ and clean/. More folders may follow."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder.")],
    more_data: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Fit the whole schedule into this time.")
    ] = None,
    init: Annotated[
        str | None, typer.Option(help="Fine-tune this bundled model or checkpoint.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the folder's last checkpoint.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train or fine-tune a denoiser."""
    with showing_progress() as progress:
        folders = [*data, *(more_data or ())]
        result = hetgan_edge.train(
            recipe, folders, output, minutes=minutes, init=init, resume=resume, progress=progress
        )
    if os.environ.get("RANK", "0") != "0":
        return
    if as_json:
        say_json(result)
    elif record := result.card.training:
        say(
            f"{record.steps} steps in {record.minutes} minutes; "
            f"held-out PSNR {record.validation_psnr} dB"
        )
        say(f"Wrote {result.weights}")
