"""`bench`: how fast files run, here or on a device, each beside its float form."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hetgan_edge.bench.adb import AdbOptions, time_over_adb
from hetgan_edge.bench.host import time_on_host
from hetgan_edge.bench.layers import layer_costs
from hetgan_edge.bench.rows import BenchRow, Timed, make_rows
from hetgan_edge.bench.ssh import time_over_ssh
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.export.opening import is_runnable, open_model
from hetgan_edge.models.catalogue import is_bundled
from hetgan_edge.options import Model, as_list, setting_of
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.denoiser import Denoiser, open_bytes, thread_count
from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.runtime.litert.tile import with_tile
from hetgan_edge.targets.tiles import Tiling, parse_tile

PHONE_THREADS = (1, 2, 4)


def benchmark(
    models: "Model | Sequence[Model]" = DEFAULT_MODEL,
    device: str = "host",
    *,
    threads: int | Sequence[int] | None = None,
    runs: int = 10,
    tile: int | str | Sequence[int] | None = None,
    layers: bool = False,
    binary: str | Path | None = None,
    download: bool = False,
    gpu: bool = True,
    flags: Sequence[str] = (),
    python: str = "python3",
    remote_dir: str | None = None,
    timeout: float = 600,
    progress: Progress = silent,
) -> list[BenchRow]:
    """Time one tile of each model on `host`, `adb[:SERIAL]` or `ssh:HOST`.

    `tile` has sides to compare, in place of each file's own. With `layers`, each int8 row lists
    its layers' costs on the host.
    `binary`, `download`, `gpu` and `flags` are for adb, and `python` for ssh.
    """
    kind, _, address = device.partition(":")
    if kind not in ("adb", "ssh") and device != "host":
        raise InputError(f"{device!r} is not a device; expected host, adb[:SERIAL] or ssh:HOST")
    if kind != "adb" and (binary or download or flags):
        raise InputError("--binary, --download and --flag go with --device adb")
    if runs < 1 or not 0 < timeout < 1e6:
        raise InputError("--runs and --timeout must be above 0")
    if layers and kind != "host":
        raise InputError("--layers times layers on the host; leave --device out")
    sides = _sides(tile)
    counts = [thread_count(n) for n in ([threads] if isinstance(threads, int) else threads or ())]
    progress("Reading the models", 0.0)
    given = [subject for model in as_list(models) for subject in _subjects(model, layers)]
    subjects = _with_floats(given)
    subjects = [_at(subject, side) for side in sides for subject in subjects] or subjects
    if kind == "adb":
        options = AdbOptions(Path(binary) if binary else None, download, gpu, flags)
        parent = remote_dir or "/data/local/tmp"
        timings = time_over_adb(
            address, subjects, counts or PHONE_THREADS, runs, options, parent, timeout, progress
        )
    elif kind == "ssh":
        timings = time_over_ssh(
            address,
            subjects,
            counts or [None],
            runs,
            python,
            remote_dir or "/tmp",
            timeout,
            progress,
        )
    else:
        timings = time_on_host(subjects, counts or [thread_count(None)], runs, progress)
    rows = make_rows(timings)
    for place, (subject, _) in enumerate(timings[: len(subjects)]):
        if layers and subject.setting != "fp32":
            file = TFLiteFile(subject.denoiser.data, subject.denoiser.name)
            rows[place] = replace(rows[place], layers=layer_costs(file, runs, progress))
    return rows


def _sides(tile: int | str | Sequence[int] | None) -> list[int]:
    listed = tile.split(",") if isinstance(tile, str) else [tile] if isinstance(tile, int) else tile
    sizes = [parse_tile(str(each).strip()) for each in listed or ()]
    if any(height != width for height, width in sizes):
        raise InputError("--tile takes the sides of squares, as in 256,512,1024")
    return [side for side, _ in sizes]


def _at(subject: Timed, side: int) -> Timed:
    """The same weights in another tile."""
    denoiser, engine = subject.denoiser, subject.denoiser.engine
    if any(engine.size):
        raise InputError(f"{denoiser.name}: holds at only one size; leave --tile out")
    Tiling(engine.geometry).chosen(side, denoiser.name)
    if not (engine.card and subject.suffix == ".tflite"):
        return replace(subject, asked=side)
    data = with_tile(TFLiteFile(denoiser.data, denoiser.name), engine.card.tile, side, side)
    card = engine.card.model_copy(update={"tile": side, "tile_width": None})
    data = TFLiteFile(data, denoiser.name).with_card(card)
    return replace(subject, denoiser=open_bytes(data, denoiser.name, 1), asked=side)


def _subject(denoiser: Denoiser) -> Timed:
    card = denoiser.engine.card
    family = f"{card.source_sha256} {card.tile}" if card else denoiser.sha256
    return Timed(denoiser, setting_of(denoiser.engine), family)


def _subjects(model: Model, layers: bool) -> list[Timed]:
    """For its layers' names, a float model of any kind is quantized here."""
    if is_runnable(model):
        subject = _subject(open_model(model))
        if not layers:
            return [subject]
        if subject.denoiser.engine.quantized and not is_bundled(model):
            if subject.suffix != ".tflite":
                raise InputError(f"{model}: --layers needs its .tflite file, or the float model")
            return [subject]
    from hetgan_edge.export.exporter import QUICK_INT8, for_timing

    return list(map(_subject, for_timing(model, "fp32", QUICK_INT8, named=layers)))


def _with_floats(subjects: list[Timed]) -> list[Timed]:
    have = {(subject.family, subject.suffix) for subject in subjects if subject.setting == "fp32"}
    complete = []
    for subject in subjects:
        if (subject.family, subject.suffix) not in have:
            have.add((subject.family, subject.suffix))
            try:
                complete.append(replace(subject, denoiser=_dequantized(subject), setting="fp32"))
            except InputError as error:
                subject = replace(subject, note=f"has no float form to compare with: {error}")
        complete.append(subject)
    return complete


def _dequantized(subject: Timed) -> Denoiser:
    denoiser, card = subject.denoiser, subject.denoiser.engine.card
    name = f"{card.name if card else Path(denoiser.name).stem}.fp32{subject.suffix}"
    with blaming(name, "cannot be made"):
        return open_bytes(denoiser.engine.dequantized(), name)
