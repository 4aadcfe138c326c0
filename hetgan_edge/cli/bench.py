from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    MODEL_HELP,
    JsonFlag,
    call,
)
from hetgan_edge.cli.printing import say, say_error, say_json, say_table

if TYPE_CHECKING:
    from hetgan_edge.bench.rows import BenchRow

# Heading, field and format. A column that no row fills is left out.
COLUMNS = (
    ("file", "file", "{}"),
    ("back end", "backend", "{}"),
    ("threads", "threads", "{}"),
    ("tile", "tile", "{0[1]}x{0[0]}"),
    ("load ms", "load_ms", "{:.0f}"),
    ("mean ms", "mean_ms", "{:.1f}"),
    ("median", "median_ms", "{:.1f}"),
    ("p90", "p90_ms", "{:.1f}"),
    ("ms/MP", "ms_per_megapixel", "{:.0f}"),
    ("12 MP s", "seconds_12mp", "{:.1f}"),
    ("vs float", "speedup", "{:.2f}x"),
    ("peak MB", "peak_memory_mb", "{:.0f}"),
    ("delegated", "delegated", "{:.0%}"),
    ("levels off", "difference", "{:.2g}"),
)


def bench(
    models: Annotated[list[str] | None, typer.Argument(help=MODEL_HELP)] = None,
    device: Annotated[str, typer.Option(help="host, adb[:SERIAL] or ssh:HOST.")] = "host",
    threads: Annotated[
        list[int] | None,
        typer.Option(help="May be repeated. [default: all cores; 1, 2 and 4 on adb]"),
    ] = None,
    runs: Annotated[int, typer.Option(help="Timed runs of one tile.")] = 10,
    tile: Annotated[
        str | None, typer.Option(metavar="N,N", help="Sides to compare. [default: the file's]")
    ] = None,
    layers: Annotated[
        bool, typer.Option("--layers", help="List each layer's share of the MACs and the time.")
    ] = False,
    binary: Annotated[
        Path | None, typer.Option(help="adb: benchmark_model or onnxruntime_perf_test.")
    ] = None,
    download: Annotated[
        bool, typer.Option("--download", help="adb: fetch Google's benchmark_model.")
    ] = False,
    gpu: Annotated[bool, typer.Option(help="adb: time the GPU too.")] = True,
    flag: Annotated[
        list[str] | None,
        typer.Option(help="adb: a flag for one more run, such as --flag=--use_npu=true."),
    ] = None,
    python: Annotated[str, typer.Option(help="ssh: the board's Python.")] = "python3",
    remote_dir: Annotated[
        str | None, typer.Option(help="Where the device's scratch folder goes.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(help="Seconds to wait for one answer from a device.")
    ] = 600,
    as_json: JsonFlag = False,
) -> None:
    """Time models, each beside its float form."""
    rows = call(hetgan_edge.benchmark, locals() | {"flags": flag}, "flag", logged=False)
    if as_json:
        say_json(rows)
    else:
        _say_rows(rows)
    for file, note in {row.file: row.note for row in rows if row.note}.items():
        say_error(f"note: {file} {note}")
    problems = [row for row in rows if row.problem]
    for row in problems:
        say_error(f"failed: {row.file} on {row.backend}: {row.problem}")
    if problems:
        raise typer.Exit(1)


def _say_rows(rows: list["BenchRow"]) -> None:
    first = next(row for row in rows if row.mean_ms is not None)
    say(f"{first.device}; CPU features: {' '.join(first.cpu_features) or 'not reported'}")
    columns = [
        [heading, *("-" if vars(row)[key] is None else form.format(vars(row)[key]) for row in rows)]
        for heading, key, form in COLUMNS
        if any(vars(row)[key] is not None for row in rows)
    ]
    say_table(list(zip(*columns, strict=True)), left=2)
    for row in (row for row in rows if row.layers):
        say(f"\n{row.file} at {row.tile[1]}x{row.tile[0]}, each layer alone on one thread:")
        cells = [
            (x.name, " ".join(x.operators), f"{x.macs:.1%}", f"{x.time:.1%}", f"{x.ms:.2f}")
            for x in row.layers or ()
        ]
        say_table([("layer", "operators", "MACs", "time", "ms"), *cells], left=2)
