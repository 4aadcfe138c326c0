from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    MODEL_HELP,
    JsonFlag,
    Threads,
    call,
)
from hetgan_edge.cli.printing import say, say_error, say_json
from hetgan_edge.defaults import DEFAULT_MODEL

if TYPE_CHECKING:
    from hetgan_edge.photos.pipeline import Outcome


def denoise(
    inputs: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="A file or a folder. [default: NAME.denoised.TYPE]"),
    ] = None,
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = DEFAULT_MODEL,
    strength: Annotated[float, typer.Option(help="From 0 (the input) to 1.")] = 1.0,
    chroma_strength: Annotated[
        float | None, typer.Option(help="The same for colour noise alone. [default: --strength]")
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(help="The noise level, of 255, for a model that takes one.")
    ] = None,
    threads: Threads = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace existing outputs.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Denoise photos."""
    options = dict(locals())
    from hetgan_edge.images.find import count_unread  # --help should not wait for Pillow.

    def tell(outcome: "Outcome") -> None:
        if outcome.status == "written" and not as_json:
            say(f"{outcome.input} -> {outcome.output}")
        if outcome.message:
            prefix = {"written": "note", "skipped": "skipped", "failed": "error"}[outcome.status]
            say_error(f"{prefix}: {outcome.message}")

    result = call(hetgan_edge.denoise_files, options | {"on_outcome": tell}, logged=False)
    if result.passed_over:
        say_error(f"note: passed over {count_unread(result.passed_over)}")
    if as_json:
        say_json(result.outcomes)
    if not result.passed:
        raise typer.Exit(1)
