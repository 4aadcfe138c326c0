import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    AllowWorse,
    ClassArguments,
    JsonFlag,
    MinAgreement,
    Sigma,
    Task,
    call,
)
from hetgan_edge.cli.printing import finish, say, say_json, say_report
from hetgan_edge.defaults import DEFAULT_MODEL

if TYPE_CHECKING:
    from hetgan_edge.cards import FileCard


def convert(
    model: Annotated[
        str,
        typer.Argument(
            help="A bundled name, a checkpoint, net.py:Class, or ONNX, TFLite, .pt2 or Keras."
        ),
    ] = DEFAULT_MODEL,
    int8: Annotated[
        bool, typer.Option("--int8", help="All-integer: PTQ, then QAT if needed.")
    ] = False,
    fp16: Annotated[bool, typer.Option("--fp16", help="Float16 weights.")] = False,
    setting: Annotated[
        str | None, typer.Option(help="One named setting, such as int8-qat.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")] = Path(
        "exported"
    ),
    weights: Annotated[
        Path | None, typer.Option(help="A .pth or .safetensors file for net.py:Class.")
    ] = None,
    arg: ClassArguments = None,
    pick: Annotated[
        str | None,
        typer.Option(metavar="OUTPUT", help="The picture among several outputs, by name or place."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What to call the files. [default: the model's name]")
    ] = None,
    task: Task = None,
    value_range: Annotated[
        str | None,
        typer.Option(
            "--range",
            metavar="LOW:HIGH",
            help="The model's black and white. [default: found by trying]",
        ),
    ] = None,
    output_range: Annotated[
        str | None,
        typer.Option(
            metavar="LOW:HIGH",
            help="The same for its output, if that differs. [default: found by trying]",
        ),
    ] = None,
    mean: Annotated[
        str | None,
        typer.Option(metavar="R,G,B", help="Subtracted from pixels, in --range's units."),
    ] = None,
    std: Annotated[
        str | None, typer.Option(metavar="R,G,B", help="What they are then divided by.")
    ] = None,
    ycbcr: Annotated[
        bool | None,
        typer.Option(
            "--ycbcr/--no-ycbcr",
            help="Whether it works in JPEG's YCbCr. [default: found by trying]",
        ),
    ] = None,
    predicts: Annotated[
        Literal["image", "noise", "correction"] | None,
        typer.Option(help="Noise is subtracted, a correction added. [default: found by trying]"),
    ] = None,
    bgr: Annotated[
        bool | None,
        typer.Option("--bgr/--rgb", help="The model's channel order. [default: found by trying]"),
    ] = None,
    calib: Annotated[
        Path | None, typer.Option(help="Images or .npz to calibrate on. [default: generated]")
    ] = None,
    val: Annotated[
        Path | None, typer.Option(help="Images or .npz to validate on. [default: scikit-image's]")
    ] = None,
    sigma: Sigma = None,
    max_drop: Annotated[
        float | None,
        typer.Option(help="The PSNR that may be lost, in dB. [default: 0.1 with --int8]"),
    ] = None,
    min_agreement: MinAgreement = None,
    allow_mixed: Annotated[
        bool,
        typer.Option("--allow-mixed", help="Let sensitive layers stay float to meet --max-drop."),
    ] = False,
    keep_float: Annotated[
        list[str] | None,
        typer.Option(metavar="LAYER", help="Do not quantize this layer. May be repeated."),
    ] = None,
    allow_worse: AllowWorse = False,
    clean_targets: Annotated[
        bool,
        typer.Option(
            "--clean-targets", help="QAT learns --calib's clean images, not float's output."
        ),
    ] = False,
    target: Annotated[
        Literal["cpu", "gpu", "coreml", "qualcomm", "ethos-u65", "ethos-u85"] | None,
        typer.Option(help="Write for this back end, and fail unless it takes the whole file."),
    ] = None,
    tile: Annotated[
        str | None,
        typer.Option(metavar="N|WxH", help="The static file's size. [default: by the halo]"),
    ] = None,
    halo: Annotated[
        str | None,
        typer.Option(
            metavar="N|exact", help="The tiles' overlap. [default: exact, unless wasteful]"
        ),
    ] = None,
    keep_transposed: Annotated[
        bool,
        typer.Option(
            "--keep-transposed", help="Slower on a CPU, but for NPUs that lack depth-to-space."
        ),
    ] = False,
    android: Annotated[
        Path | None, typer.Option(help="Also put the model into this Android project's assets.")
    ] = None,
    web: Annotated[
        Path | None, typer.Option(help="Also write a page here that runs the model in a browser.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Also print the report's other tables, and each file.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write .tflite and .onnx files, and measure what they cost."""
    options = dict(locals())
    chosen = ["int8"] * int8 + ["fp16"] * fp16 + ([] if setting is None else [setting])
    if len(chosen) > 1:
        raise hetgan_edge.InputError("choose one of --int8, --fp16 and --setting")
    options["precision"] = chosen[0] if chosen else None
    options["halo"] = int(halo) if halo and halo.removeprefix("-").isdecimal() else halo
    result = call(hetgan_edge.convert, options, "int8", "fp16", "setting", "verbose")
    if as_json:
        say_json(result.report.as_json() | {"card": result.card, "files": result.files})
    else:
        say_report(result.report, verbose)
        for path in result.files if verbose else ():
            if path.parent != web or path.name == "index.html" or web == output:
                say(f"Wrote {path}")
        say(f"The report is {output / 'report.html'}.")
        if result.card:
            say(_next_step(result.card, output, android, web))
    finish(result.report)


def _next_step(card: "FileCard", output: Path, android: Path | None, web: Path | None) -> str:
    name = f"{card.name}.{card.precision}"
    if web:
        return f"Next, serve the page: python3 -m http.server --directory {shlex.quote(str(web))}"
    if android:
        return f"Next, give the name {name} to a Denoiser in {android}."
    return f"Next, time it: hetgan-edge bench {shlex.quote(str(output / f'{name}.tflite'))}"
