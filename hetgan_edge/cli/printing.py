"""Results go to standard output; progress, remarks and errors to standard error."""

import dataclasses
import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from hetgan_edge.progress import Progress

if TYPE_CHECKING:
    from hetgan_edge.validation.report.record import Report

# In a log, an activity gets a line when it starts and then this often.
LOG_SECONDS = 30


def plain(text: object) -> str:
    """On one line, with nothing that a terminal would take as a command."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(text: object = "") -> None:
    print(plain(text))


def say_error(text: object) -> None:
    print(plain(text), file=sys.stderr)


def say_json(value: Any) -> None:
    def convert(item: Any) -> Any:
        if dataclasses.is_dataclass(item):
            return vars(item)
        return item.model_dump(mode="json") if hasattr(item, "model_dump") else str(item)

    print(json.dumps(value, default=convert, indent=2))


def say_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are flush left. Cells are never cut to fit the terminal."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            c.ljust(w) if i < left else c.rjust(w)
            for i, (c, w) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(padded).rstrip())


def say_report(report: "Report", verbose: bool = True) -> None:
    from hetgan_edge.validation.report.tables import cost_table, parts_table, quality_table

    for evaluation in report.evaluations:
        say(f"{evaluation.rows[0].model} on {evaluation.data} ({evaluation.protocol} protocol)")
        say_table(quality_table(evaluation), left=2)
        for title, table in ("Lost against float", cost_table), ("PSNR by condition", parts_table):
            if verbose and (rows := table(evaluation)):
                say()
                say(title)
                say_table(rows, left=2)
        say()
    for line in *report.notes, *report.verdict:
        say(line)


def finish(report: "Report") -> None:
    """Exit with status 1 if a quality gate failed."""
    for failure in report.failures:
        say_error(f"failed: {failure}")
    if not report.passed:
        raise typer.Exit(1)


@contextmanager
def showing_progress(logged: bool = True) -> Iterator[Progress]:
    """A bar on a terminal; elsewhere, if `logged`, a line now and then.

    A log leaves out reading the model, so that a bad one gives just its error.
    """
    if sys.stderr.isatty():
        import rich.progress
        from rich.console import Console

        columns = rich.progress.Progress.get_default_columns()[1:]
        label = rich.progress.TextColumn("{task.description}", markup=False)
        console, live = Console(stderr=True), sys.stdout.isatty()
        with rich.progress.Progress(
            label, *columns, console=console, transient=True, redirect_stdout=live
        ) as bar:
            task = bar.add_task("Starting")
            yield lambda activity, done: bar.update(
                task, description=plain(activity), completed=100 * done
            )
        return
    last = ("", 0.0)

    def log(activity: str, done: float) -> None:
        nonlocal last
        topic = activity.partition(":")[0]
        if (
            logged
            and not topic.startswith("Reading")
            and (topic != last[0] or time.monotonic() > last[1])
        ):
            last = topic, time.monotonic() + LOG_SECONDS
            say_error(f"{activity} ({done:.0%})" if done >= 0.005 else activity)

    yield log
