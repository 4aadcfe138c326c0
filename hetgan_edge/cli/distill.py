from pathlib import Path
from typing import Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    MODEL_HELP,
    AllowNoisy,
    JsonFlag,
    MoreData,
    Resume,
    RunFolder,
    Workers,
    call,
)
from hetgan_edge.cli.printing import say, say_error, say_json, say_table


def distill(
    teacher: Annotated[str, typer.Argument(help=MODEL_HELP)],
    data: Annotated[
        list[Path],
        typer.Option(help="Noisy photos, pairs, or clean photos with --sigma. More may follow."),
    ],
    output: RunFolder,
    more_data: MoreData = None,
    sigma: Annotated[
        str | None,
        typer.Option(metavar="S|LOW:HIGH", help="Gaussian noise to add, in levels of 255."),
    ] = None,
    speedup: Annotated[
        float, typer.Option(help="How many times as fast as the teacher, as int8 files.")
    ] = 4.0,
    minutes: Annotated[float | None, typer.Option(help="Training time. [default: 10]")] = None,
    name: Annotated[
        str | None, typer.Option(help="The student's name. [default: the teacher's, with -fast]")
    ] = None,
    resume: Resume = False,
    allow_noisy: AllowNoisy = False,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a faster model to give what a slower one does."""
    data += more_data or ()
    result = call(hetgan_edge.distill, locals(), "more_data")
    found = result.comparison
    if as_json:
        say_json(vars(result) | {"passed": result.passed})
    else:
        rows = [
            (
                f"teacher, {found.teacher_timed_as}",
                found.teacher_ms_per_megapixel,
                found.teacher_psnr,
            ),
            ("student, int8", found.student_ms_per_megapixel, found.student_psnr),
        ]
        cells = [
            [who, f"{ms:.0f}", "" if psnr is None else f"{psnr:.2f}"] for who, ms, psnr in rows
        ]
        say_table([["", "ms/MP", "PSNR" * bool(found.student_psnr)], *cells])
        say(
            f"The student is {found.speedup:.1f} times as fast on one thread. On {found.photos} "
            f"held-out photos, its PSNR against the teacher's output is {found.agreement:.1f} dB."
        )
        for note in result.notes:
            say(note)
        say(f"Wrote {result.weights}; `hetgan-edge convert --int8` makes its files.")
    for shortfall in found.shortfalls:
        say_error(f"falls short: {shortfall}")
    if not result.passed:
        raise typer.Exit(1)
