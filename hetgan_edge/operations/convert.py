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
from hetgan_edge.operations.convention import with_convention
from hetgan_edge.operations.data_fit import data_notes, needs_arrays, require_fit
from hetgan_edge.operations.destination import Destination
from hetgan_edge.operations.exporter import FORMATS, Exporter
from hetgan_edge.operations.options import (
    Model,
    Sigma,
    check_budget,
    choose_noise,
    given_noise,
)
from hetgan_edge.operations.remedies import remedies, verdict
from hetgan_edge.operations.simulation import Validation
from hetgan_edge.operations.source import open_source
from hetgan_edge.operations.target_export import for_apps, for_target
from hetgan_edge.operations.targeting import choose_target, try_on_target
from hetgan_edge.outputs import require_writable, write_files
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import Limits, not_denoising
from hetgan_edge.validation.parts import evaluate_parts, worst_part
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
    tile: int | None = None,
    keep_transposed: bool = False,
    android: str | Path | None = None,
    web: str | Path | None = None,
    progress: Progress = silent,
) -> ConvertResult:
    """Write `<name>.<precision>.tflite`, `.onnx` and `.json`, and a report, to `output`.

    `precision` is a setting's name, or `int8`: PTQ, then QAT, then (if `allow_mixed`) mixed
    precision, stopping at the first that loses at most `max_drop` dB (0.1 unless given).
    Whichever of `value_range`, `predicts` and `bgr` is not given is found by trying the model.
    An int8 or gated model must beat its noisy input, unless `allow_worse`.
    The layers that `keep_float` names, and those inside them, are not quantized.
    With `clean_targets`, QAT learns from `calib`'s clean images instead of the float model.
    With `target`, the files are written for that back end, whose compiler must take them whole.
    With `keep_transposed`, an int8 TFLite file's transposed convolutions stay as they are.
    With `android`, the three files also go into that project's assets.
    With `web`, that folder gets a page that runs the model in a browser.
    """
    attempts = _attempts(precision, allow_mixed)
    if clean_targets and not (calib and any(setting.trained for setting in attempts)):
        raise InputError("--clean-targets needs --calib, and --int8 or --setting int8-qat")
    if keep_float and attempts[0].weights != "int8":
        raise InputError("--keep-float goes with --int8 or an int8 setting")
    check_budget(max_drop)
    back_end = choose_target(target, attempts[0])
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
    quantized, images = attempts[0].weights == "int8", replace(images, signature=signature)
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
    exporter = Exporter(source, noise, calibration, tile, progress, clean_targets, convention)
    keep_float = [keep_float] if isinstance(keep_float, str) else keep_float
    exporter = exporter.keeping_float(keep_float) if keep_float else exporter
    if exporter.tiling_drop is not None:
        notes.append(
            f"{source.name} looks at the whole image, so tiles cannot join exactly. With a halo of "
            f"{exporter.geometry.halo}, two small tiles lose {exporter.tiling_drop:z.3f} dB "
            "against one run. The scores here are for whole images."
        )
    notes += data_notes(images, quantized and calib is None, clean_targets, reused, bool(asked))

    must_denoise = (quantized or limits.any) and not allow_worse

    def gate(parts: Sequence[Evaluation]) -> list[str]:
        return (not_denoising(parts) if must_denoise else []) + limits.failures(parts)

    reference = exporter(SETTINGS["fp32"]).candidate("tflite")
    tried: list[Evaluation] = []
    for setting in attempts:
        export = replace(exporter(setting, precision), keep_transposed=keep_transposed)
        export = for_target(export, back_end, tile is not None, progress) if back_end else export
        written = [export.candidate(suffix) for suffix in FORMATS]
        candidates = written if setting.name == "fp32" else [reference, *written]
        parts = evaluate_parts(candidates, images, noise, progress)
        worst = worst_part(parts)
        export = export.measured(worst.rows[-2:], worst.data)
        files = export.files(folder)
        tried = _with_attempt(tried, parts, {path.name: len(data) for path, data in files.items()})
        faults = not_denoising(parts)
        outcome = try_on_target(export, parts, gate, Validation(reference, images, noise), progress)
        failures = gate(parts) + outcome.failures
        # No other setting can mend a float model that does not denoise.
        hopeless = must_denoise and len(faults) == len(candidates)
        if hopeless or outcome.refused or not failures:
            break

    evaluation = worst_part(tried)
    notes += [] if must_denoise else faults[:1]
    if hopeless:
        notes.append(
            f"{source.name} does not denoise under any range, prediction or channel order that "
            "was tried, so no model was written. Check --sigma, or pass --allow-worse."
        )
    elif precision == "int8" and not outcome.refused:
        notes.append(verdict(export, evaluation, limits, bool(failures), allow_mixed))
        if limits.failures(parts):
            validate = partial(evaluate_parts, images=images, noise=noise, progress=progress)
            notes += remedies(exporter, keep_float, evaluation, limits, validate)
    notes += outcome.notes(export, folder, bool(failures))
    if failures:
        files, failures = {}, failures + destination.left_over()
    else:
        files |= {folder / name: data for name, data in outcome.files.items()}
        app = for_apps(export)
        files |= app.files(assets) if assets else {}
        files |= page.files(app.card, app.contents("onnx")) if page else {}
        if not back_end and len(export.tflite_graph.nodes) > len(export.graph.nodes):
            notes.append(
                "It uses depth-to-space for speed. If your NPU lacks that: --keep-transposed."
            )
        graph = export.graph
        kept = sum(node.keep_float and node.output not in graph.inputs for node in graph.nodes)
        if kept and not back_end:
            notes.append(
                f"{kept} of {len(graph.nodes)} operators stay float (normalisations, divisions, "
                "--keep-float layers and a last sum with RAW), which NPUs may refuse."
            )
    layers = exporter.quantizer.sensitivities if export.graph.grids else {}
    sensitivity = {source.name: layers} if layers else {}
    report = Report([evaluation], notes, failures, sensitivity, outcome.summary)
    files |= report.files(folder)
    write_files(files)
    return ConvertResult(report, None if failures else export.card, list(files))


def _with_attempt(
    earlier: list[Evaluation], parts: list[Evaluation], sizes: dict[str, int]
) -> list[Evaluation]:
    """Each part with the rows of `earlier` attempts, and then this one's at their final size."""
    joined = []
    for index, part in enumerate(parts):
        before = earlier[index].rows if earlier else part.rows[:-2]
        written = [replace(row, size_bytes=sizes[row.file]) for row in part.rows[-2:]]
        joined.append(replace(part, rows=before + written))
    return joined


def _attempts(precision: str, allow_mixed: bool) -> list[Setting]:
    if precision == "int8":
        return [
            SETTINGS[name] for name in ("int8-ptq", "int8-qat", "int8-mixed")[: 2 + allow_mixed]
        ]
    if allow_mixed:
        raise InputError("--allow-mixed goes with --int8")
    return [find_setting(precision)]
