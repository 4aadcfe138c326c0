"""The options that several commands have, and handing a command's options to its function."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from hetgan_edge.cli.printing import showing_progress

T = TypeVar("T")

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Sigma = Annotated[
    str | None,
    typer.Option(
        metavar="S|LOW:HIGH",
        help="Gaussian noise, in levels of 255. [default: the model's, or measured]",
    ),
]
AllowWorse = Annotated[
    bool, typer.Option("--allow-worse", help="Pass a model that does not beat its input.")
]
Task = Annotated[
    Literal["denoise", "upscale", "raw", "other"] | None,
    typer.Option(help="What the model is for. [default: found by trying]"),
]
MinAgreement = Annotated[
    float | None,
    typer.Option(
        metavar="DB",
        help="The least PSNR against float's output. [default: 42, where a drop shows too little]",
    ),
]
ClassArguments = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="An argument for net.py:Class. May be repeated."),
]
Threads = Annotated[int | None, typer.Option(help="[default: all cores]")]

MODEL_HELP = "A bundled name, a checkpoint, or an .onnx or .tflite file."

RunFolder = Annotated[Path, typer.Option("--output", "-o", help="The run's folder.")]
MoreData = Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the folder's last checkpoint.")]
AllowNoisy = Annotated[
    bool, typer.Option("--allow-noisy", help="Take photos as clean even if they look noisy.")
]
Workers = Annotated[
    int | None, typer.Option(help="Processes that make patches. [default: spare cores]")
]


def call(
    function: Callable[..., T], options: Mapping[str, Any], *own: str, logged: bool = True
) -> T:
    """Each option is the keyword of the same name, but for `--json` and the command's `own`.

    One that was not given is left to the function's default.
    """
    kept = {k: v for k, v in options.items() if k not in ("as_json", *own) and v is not None}
    with showing_progress(logged) as progress:
        return function(**kept, progress=progress)
