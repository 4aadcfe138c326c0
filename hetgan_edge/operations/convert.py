"""`convert`: a float model to `.tflite` and `.onnx` files, with a measure of what that cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from hetgan_edge.cards import Convention, FileCard, Name, Prediction, Range
from hetgan_edge.data.arrays import Arrays, lacks_clean, open_samples
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.operations.android import assets_folder
from hetgan_edge.operations.attempts import settings_to_try, try_settings
from hetgan_edge.operations.convention import with_convention
from hetgan_edge.operations.data_fit import data_notes, needs_arrays, require_fit
from hetgan_edge.operations.destination import Destination
from hetgan_edge.operations.exporter import Export, Exporter
from hetgan_edge.operations.options import (
    Model,
    Sigma,
    check_budget,
    choose_noise,
    given_noise,
)
from hetgan_edge.operations.remedies import budget_note, npu_notes, remedies
from hetgan_edge.operations.sensitive_layers import sensitive_layers
from hetgan_edge.operations.simulation import Validation
from hetgan_edge.operations.source import open_source
from hetgan_edge.operations.target_export import adapted, for_apps
from hetgan_edge.operations.targeting import choose_target
from hetgan_edge.outputs import require_writable, write_files
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS, Setting
from hetgan_edge.validation.gate import Limits
from hetgan_edge.validation.parts import evaluate_parts
from hetgan_edge.validation.protocols import open_images
from hetgan_edge.validation.report import Report
from hetgan_edge.web.page import prepare_page

INT8_BUDGET = 0.1


@dataclass(frozen=True)
class ConvertResult:
    """If the gate failed, `card` is None and `files` holds only the report."""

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
    name: str | None = None,
    value_range: Range | None = None,
    predicts: Prediction | None = None,
    bgr: bool | None = None,
    calib: str | Path | None = None,
    val: str | Path | None = None,
    sigma: Sigma | None = None,
    max_drop: float | None = None,
    allow_mixed: bool = False,
    keep_float: Sequence[str] = (),
    allow_worse: bool = False,
    clean_targets: bool = False,
    target: str | None = None,
    tile: int | str | None = None,
    halo: int | None = None,
    keep_transposed: bool = False,
    android: str | Path | None = None,
    web: str | Path | None = None,
    progress: Progress = silent,
) -> ConvertResult:
    """Write `<name>.<precision>.tflite`, `.onnx`, `.json` and `.report.*` to `output`.

    `report.html` and `report.json` there are copies of the latest run's report.

    `precision` is a setting's name, or `int8`: PTQ, then QAT, then (if `allow_mixed`) mixed
    precision, stopping at the first that loses at most `max_drop` dB (0.1 unless given).
    Whichever of `value_range`, `predicts` and `bgr` is not given is found by trying the model.
    An int8 or gated model must beat its noisy input, unless `allow_worse`.
    The layers that `keep_float` names, and those inside them, are not quantized.
    With `clean_targets`, QAT learns from `calib`'s clean images instead of the float model.
    With `target`, the files are written for that back end, whose compiler must take them whole.
    `tile` is the static file's side, or `WIDTHxHEIGHT`. `halo` may narrow the tiles' overlap.
    With `keep_transposed`, an int8 TFLite file's transposed convolutions stay as they are.
    With `android`, the three files also go into that project's assets.
    With `web`, that folder gets a page that runs the model in a browser.
    """
    settings = settings_to_try(precision, allow_mixed)
    if clean_targets and not (calib and any(setting.trained for setting in settings)):
        raise InputError("--clean-targets needs --calib, and --int8 or --setting int8-qat")
    if keep_float and settings[0].weights != "int8":
        raise InputError("--keep-float goes with --int8 or an int8 setting")
    check_budget(max_drop)
    back_end = choose_target(target, settings[0])
    Convention.parse({"range": value_range or "0:1", "predicts": predicts or "image"}, "convert")
    if name is not None:
        with blaming("--name", "cannot be a file's name"):
            TypeAdapter(Name).validate_python(name)
    limits = Limits(psnr=INT8_BUDGET if max_drop is None and precision == "int8" else max_drop)
    folder, asked, images = Path(output), given_noise(sigma), open_images(val)
    calibration = None if calib is None else open_samples(Path(calib))
    if clean_targets and calibration and lacks_clean(calibration[0]):
        raise InputError(f"{calib}: --clean-targets needs 'clean' in the .npz files")
    if reused := val is None and bool(calibration and isinstance(calibration[0], Arrays)):
        images = open_images(calib)  # Sample photos need not resemble the user's arrays.
    require_writable(folder)
    assets = None if android is None else assets_folder(Path(android))
    page = None if web is None else prepare_page(Path(web))
    progress("Reading the model", 0.0)
    source = open_source(model)
    source = replace(source, name=name or source.name)
    destination = Destination(source, precision, [place for place in (folder, assets) if place])
    destination.check(page.paths if page else [])

    notes, signature = list(source.notes), source.graph.signature
    quantized, images = settings[0].weights == "int8", replace(images, signature=signature)
    require_fit(signature, source.name, calibration, None if images.built_in else images.samples)
    if signature.kind == "arrays" and quantized and not calibration:
        raise needs_arrays(signature, f"{source.name}, without --calib")
    if (assets or page) and signature.kind != "denoiser":
        raise InputError(
            f"{source.name}: maps {signature}, but the {'Android library' if assets else 'page'} "
            f"runs only a plain denoiser; leave {'--android' if assets else '--web'} out"
        )
    paired = images.paired and bool(calibration and all(s.noisy for s in calibration))
    if asked and paired:
        raise InputError(
            "--calib and --val hold pairs, which have their own noise; leave --sigma out"
        )
    noise = choose_noise(asked, source.noise, source.name, notes, signature, needed=not paired)
    source, convention = with_convention(
        source, noise, calibration, notes, value_range=value_range, predicts=predicts, bgr=bgr
    )
    noise = asked or source.noise or noise
    # The card of a model that takes a noise level says which levels it was made for.
    stated = noise if signature.kind == "noise level" and not paired else source.noise or asked
    source = replace(source, noise=stated)
    exporter = Exporter(source, noise, calibration, tile, progress, clean_targets, convention, halo)
    keep_float = [keep_float] if isinstance(keep_float, str) else keep_float
    exporter = exporter.keeping_float(keep_float) if keep_float else exporter
    notes += exporter.tiling_notes()
    notes += data_notes(images, quantized and calib is None, clean_targets, reused, bool(asked))

    def export_as(setting: Setting) -> Export:
        export = replace(exporter(setting, precision), keep_transposed=keep_transposed)
        patches = exporter.quantizer.context.calibration
        return adapted(export, back_end, tile is not None, progress, patches)

    must_denoise = (quantized or limits.any) and not allow_worse
    validation = Validation(exporter(SETTINGS["fp32"]).candidate("tflite"), images, noise)
    last = try_settings(settings, export_as, validation, limits, must_denoise, folder, progress)
    export, failed = last.export, bool(last.failures)
    notes += [] if must_denoise else last.faults[:1]
    if last.hopeless:
        notes.append(
            f"{source.name} does not denoise under any range, prediction or channel order that "
            "was tried, so no model was written. Check --sigma, or pass --allow-worse."
        )
    elif precision == "int8" and not last.on_target.refused:
        notes.append(budget_note(export, last.evaluation, limits, failed, allow_mixed))
        if last.over_budget:
            validate = partial(evaluate_parts, images=images, noise=noise, progress=progress)
            notes += remedies(exporter, keep_float, last.evaluation, limits, validate)
    notes += last.on_target.notes(export, folder, failed)

    files: dict[Path, bytes] = {}
    if not failed:
        files = last.files | {folder / name: data for name, data in last.on_target.files.items()}
        app = for_apps(export)
        files |= app.files(assets) if assets else {}
        files |= page.files(app.card, app.contents("onnx")) if page else {}
        notes += [] if back_end else npu_notes(export)
    report = Report(
        [last.evaluation],
        [last.verdict(limits.psnr)],
        notes,
        last.failures + (destination.left_over() if failed else []),
        {source.name: sensitive_layers(exporter)} if export.graph.grids else {},
        last.on_target.summary,
    )
    files |= report.files(folder / "report", folder / export.file_name("report"))
    write_files(files)
    return ConvertResult(report, None if failed else export.card, list(files))
