"""`convert`: a float model to `.tflite` and `.onnx` files, with a measure of what that cost."""

from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.cards import FileCard
from hetgan_edge.data.folders import list_samples
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.errors import InputError
from hetgan_edge.operations.android import assets_folder
from hetgan_edge.operations.exporter import FORMATS, Export, Exporter
from hetgan_edge.operations.options import Model, check_budget, choose_noise, given_noise
from hetgan_edge.operations.source import open_source
from hetgan_edge.outputs import refuse_to_replace, require_writable, write_files
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.validation.evaluate import Row, evaluate
from hetgan_edge.validation.gate import Limits
from hetgan_edge.validation.protocols import open_images
from hetgan_edge.validation.report import Report

INT8_BUDGET = 0.1


@dataclass(frozen=True)
class ConvertResult:
    """If the budget was missed, `card` is None and `files` holds only the report."""

    report: Report
    card: FileCard | None
    files: list[Path]

    @property
    def passed(self) -> bool:
        return self.report.passed


def convert(
    model: Model = DEFAULT_MODEL,
    precision: str = "fp32",
    output: str | Path = "exported",
    *,
    calib: str | Path | None = None,
    val: str | Path | None = None,
    sigma: float | None = None,
    max_drop: float | None = None,
    allow_mixed: bool = False,
    clean_targets: bool = False,
    tile: int | None = None,
    keep_transposed: bool = False,
    android: str | Path | None = None,
    progress: Progress = silent,
) -> ConvertResult:
    """Write `<name>.<precision>.tflite`, `.onnx` and `.json`, and a report, to `output`.

    `precision` is a setting's name, or `int8`: PTQ, then QAT, then (if `allow_mixed`) mixed
    precision, stopping at the first that loses at most `max_drop` dB (0.1 unless given).
    With `clean_targets`, QAT learns from `calib`'s clean images instead of the float model.
    With `keep_transposed`, an int8 TFLite file's transposed convolutions stay as they are.
    With `android`, the three files also go into that project's assets.
    """
    attempts = _attempts(precision, allow_mixed)
    if clean_targets and not (calib and any(setting.trained for setting in attempts)):
        raise InputError("--clean-targets needs --calib, and --int8 or --setting int8-qat")
    check_budget(max_drop)
    limits = Limits(psnr=INT8_BUDGET if max_drop is None and precision == "int8" else max_drop)
    folder, asked, images = Path(output), given_noise(sigma), open_images(val)
    calibration = None if calib is None else list_samples(Path(calib))
    require_writable(folder)
    assets = None if android is None else assets_folder(Path(android))
    progress("Reading the model", 0.0)
    source = open_source(model)
    names = (f"{source.name}.{precision}.{suffix}" for suffix in FORMATS)
    targets = [place / name for name in names for place in (folder, assets) if place]
    refuse_to_replace([source.path] if source.path else [], targets)

    notes: list[str] = []
    paired = images.paired and bool(calibration and calibration[0].noisy)
    noise = choose_noise(asked, source.noise, source.name, notes, needed=not paired)
    exporter = Exporter(
        replace(source, noise=source.noise or asked),
        noise,
        calibration,
        tile,
        progress,
        clean_targets,
    )
    quantized = attempts[0].weights == "int8"
    if quantized and calib is None:
        notes.append("Calibrated on generated dead-leaves images. Pass --calib to use your own.")
    if clean_targets:
        notes.append("QAT on clean targets also fine-tunes, which can hide what int8 costs.")
    if val is None:
        notes.append("Validated on scikit-image's sample photos. Pass --val to use your own.")

    reference = exporter(SETTINGS["fp32"]).candidate("tflite")
    rows: list[Row] = []
    for setting in attempts:
        export = replace(exporter(setting, precision), keep_transposed=keep_transposed)
        written = [export.candidate(suffix) for suffix in FORMATS]
        candidates = written if setting.name == "fp32" else [reference, *written]
        evaluation = evaluate(candidates, images, noise, progress)
        export = export.measured(evaluation.rows[-2:], evaluation.data)
        files = export.files(folder)
        rows[:1] = evaluation.rows[:-2]
        for row in evaluation.rows[-2:]:
            rows.append(replace(row, size_bytes=len(files[folder / row.file])))
        if not (failures := limits.failures(rows[-2:])):
            break

    if precision == "int8":
        notes.append(_verdict(export, rows, limits, failed=bool(failures), allow_mixed=allow_mixed))
    if len(export.tflite_graph.nodes) > len(export.graph.nodes):
        notes.append("It uses depth-to-space for speed. If your NPU lacks that: --keep-transposed.")
    layers = exporter.quantizer.sensitivities if export.graph.grids else {}
    report = Report(
        [replace(evaluation, rows=rows)], notes, failures, {source.name: layers} if layers else {}
    )
    files |= export.files(assets) if assets else {}
    files = ({} if failures else files) | report.files(folder)
    write_files(files)
    return ConvertResult(report, None if failures else export.card, list(files))


def _attempts(precision: str, allow_mixed: bool) -> list[Setting]:
    if precision == "int8":
        return [
            SETTINGS[name] for name in ("int8-ptq", "int8-qat", "int8-mixed")[: 2 + allow_mixed]
        ]
    if allow_mixed:
        raise InputError("--allow-mixed goes with --int8")
    return [find_setting(precision)]


def _verdict(
    export: Export, rows: list[Row], limits: Limits, failed: bool, allow_mixed: bool
) -> str:
    budget = f"the budget of {limits.psnr:g} dB"
    if failed:
        advice = "a larger --max-drop" if allow_mixed else "--allow-mixed, or a larger --max-drop"
        return f"No setting met {budget}, so no model was written. Try --calib, {advice}."
    verdict = f"{export.card.setting} met {budget}."
    if export.graph.integer:
        return verdict
    floats = sum(not node.integer for node in export.graph.nodes)
    slower = rows[-2].ms_per_megapixel / rows[1].ms_per_megapixel
    return (
        f"{verdict} {floats} of {len(export.graph.nodes)} layers stay float, "
        f"which NPUs may refuse; in LiteRT it takes {slower:.2f} times as long as all-integer."
    )
