"""The `hetgan-edge` program. Commands import their work when run, which keeps `--help` quick."""

import io
import sys
import warnings
from importlib.util import find_spec
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from hetgan_edge.cli import (
    bench,
    convert,
    denoise,
    distill,
    inspect,
    models,
    score,
    train,
    validate,
)
from hetgan_edge.cli.printing import say_error
from hetgan_edge.errors import InputError, TrainingDivergedError


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Leaves out the hidden argument that takes the folders after `--data`."""
        return [piece for piece in super().collect_usage_pieces(ctx) if piece != "[]..."]


app = typer.Typer(
    help="Get image denoisers onto phones and small boards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    convert.convert,
    denoise.denoise,
    validate.validate,
    train.train,
    distill.distill,
    bench.bench,
    score.score,
    inspect.inspect,
    models.models,
):
    app.command(cls=_Command)(command)


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hetgan-edge {version('hetgan-edge')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_say_version, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say_error(f"warning: {message}")
    try:
        app(prog_name="hetgan-edge")
    except (InputError, TrainingDivergedError) as error:
        say_error(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if not package or find_spec(package):
            raise
        for_onnx = package in ("onnx", "onnxruntime")
        small = "`pip install onnx onnxruntime` to run .onnx files, or " if for_onnx else ""
        say_error(
            f"error: this needs {package}, which the board install leaves out; run {small}"
            "`pip install .` in a clone of hetgan-edge for every command"
        )
        sys.exit(2)
