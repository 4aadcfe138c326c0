import os
from pathlib import Path
from typing import Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    AllowNoisy,
    ClassArguments,
    JsonFlag,
    MoreData,
    Resume,
    RunFolder,
    Workers,
    call,
)
from hetgan_edge.cli.printing import say, say_json


def train(
    recipe: Annotated[str, typer.Argument(help="A bundled recipe's name, or a TOML file.")],
    data: Annotated[
        list[Path],
        typer.Option(help="Clean photos, or noisy and clean pairs. More folders may follow."),
    ],
    output: RunFolder,
    more_data: MoreData = None,
    network: Annotated[
        str | None,
        typer.Option(metavar="net.py:Class", help="Train your own network, not the recipe's."),
    ] = None,
    arg: ClassArguments = None,
    minutes: Annotated[
        float | None, typer.Option(help="Fit the whole schedule into this time.")
    ] = None,
    init: Annotated[
        str | None, typer.Option(help="Fine-tune this bundled model or checkpoint.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="The checkpoint that stages with a teacher share learn from.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(help="The model's name. [default: the recipe's, never a bundled model's]"),
    ] = None,
    resume: Resume = False,
    allow_noisy: AllowNoisy = False,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Train or fine-tune a denoiser."""
    data += more_data or ()
    result = call(hetgan_edge.train, locals(), "more_data")
    if os.environ.get("RANK", "0") != "0":
        return
    if as_json:
        say_json(result)
    elif record := result.card.training:
        score = f"{record.validation_psnr} dB"
        if result.psnr_before is not None:
            score = f"{result.psnr_before} dB before, {score} after"
        say(f"{record.steps} steps in {record.minutes} minutes; held-out PSNR {score}")
        if result.got_worse:
            say(
                "Fine-tuning made the model worse on the held-out images. Keep the starting "
                "weights, or try a longer run, a lower rate or more data."
            )
        say(f"Wrote {result.weights}")
