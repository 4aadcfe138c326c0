"""`convert`: a float model to `.tflite` and `.onnx` files, with a measure of what that cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.cards import FileCard
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.errors import InputError
from hetgan_edge.export.advice import met_note, missed_note, npu_notes, remedies
from hetgan_edge.export.attempts import Attempt, Judge, try_settings
from hetgan_edge.export.data import NO_REFERENCES, Data, open_data
from hetgan_edge.export.destination import Destination
from hetgan_edge.export.exporter import Export, Exporter
from hetgan_edge.export.fitting import for_target
from hetgan_edge.export.recognition import Subject, recognise
from hetgan_edge.export.request import ByChannel, Range, Request, declared_by
from hetgan_edge.export.sensitive_layers import sensitive_layers
from hetgan_edge.export.simulation import Validation
from hetgan_edge.export.source import open_source
from hetgan_edge.options import Model, Sigma, check_paths
from hetgan_edge.outputs import write_files
from hetgan_edge.preprocessing import Prediction
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.signature import TaskName
from hetgan_edge.tasks.catalogue import needs_arrays, require_fit
from hetgan_edge.validation.report.record import Report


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
    task: TaskName | None = None,
    value_range: Range | None = None,
    output_range: Range | None = None,
    mean: ByChannel | None = None,
    std: ByChannel | None = None,
    ycbcr: bool | None = None,
    predicts: Prediction | None = None,
    bgr: bool | None = None,
    calib: str | Path | None = None,
    val: str | Path | None = None,
    sigma: Sigma | None = None,
    max_drop: float | None = None,
    min_agreement: float | None = None,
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
    precision, stopping at the first that passes the gate. That is set by `max_drop` (0.1 dB unless
    given) and `min_agreement`, the least PSNR against float's output.
    The `task`, `sigma` and preprocessing that are not given are found by trying the model.
    An int8 or gated model must beat its input, unless `allow_worse` or its `task` is `other`.
    The layers that `keep_float` names, and those inside them, are not quantized.
    With `clean_targets`, QAT learns from `calib`'s clean images instead of the float model.
    With `target`, the files are written for that back end, whose compiler must take them whole.
    `tile` is the static file's side, or `WIDTHxHEIGHT`. `halo` may narrow the tiles' overlap.
    With `keep_transposed`, an int8 TFLite file's transposed convolutions stay as they are.
    With `android`, the three files also go into that project's assets.
    With `web`, that folder gets a page that runs the model in a browser.
    """
    check_paths(output=output, calib=calib, val=val, android=android, web=web)
    preprocessing = {"range": value_range, "output_range": output_range, "mean": mean, "std": std}
    preprocessing |= {"ycbcr": ycbcr, "bgr": bgr, "predicts": predicts}
    request = Request(
        precision=precision,
        declared=declared_by(task, sigma, preprocessing),
        max_drop=max_drop,
        min_agreement=min_agreement,
        allow_mixed=allow_mixed,
        allow_worse=allow_worse,
        keep_float=[keep_float] if isinstance(keep_float, str) else keep_float,
        clean_targets=clean_targets,
        has_calib=calib is not None,
        target_name=target,
        tile=tile,
        halo=halo,
        keep_transposed=keep_transposed,
    )
    destination = Destination.open(Path(output), precision, name, android, web)
    data = open_data(calib, val, sigma is not None, clean_targets)

    progress("Reading the model", 0.0)
    source = destination.named(open_source(model))
    subject = recognise(
        source, request.declared, *data.sets, gated=request.is_judged, must_gain=request.must_gain
    )
    destination.check(subject.source)
    _require_fit(subject, data, request)

    exporter = Exporter(subject, data.calibration, tile, halo, clean_targets, progress)
    exporter = exporter.keeping_float(request.keep_float) if keep_float else exporter
    last, advice = _attempt(exporter, data, request, destination.folder, progress)

    failed, export = bool(last.failures), last.export
    notes = [*source.notes, *subject.notes]
    notes += exporter.tiling_notes()
    notes += data.notes(bool(export.card.calibrated_on), clean_targets, sigma is not None)
    notes += [NO_REFERENCES] * (not last.evaluation.parts[0].has_clean) + advice
    notes += last.on_target.notes(export, destination.folder, failed)
    notes += [] if failed or request.target else npu_notes(export)
    report = Report(
        [last.evaluation],
        last.verdict(),
        notes,
        last.failures + (destination.left_over(source) if failed else []),
        {source.name: sensitive_layers(exporter)} if export.graph.qparams else {},
        last.on_target.summary,
        last.checks,
    )
    files = {} if failed else destination.model_files(export, last.files, last.on_target.files)
    files |= report.files(*destination.report_stems(source))
    write_files(files)
    return ConvertResult(report, None if failed else export.card, list(files))


def _require_fit(subject: Subject, data: Data, request: Request) -> None:
    task, name = subject.task, subject.source.name
    require_fit(task, name, *data.sets)
    if request.quantized and not (task.takes_photos or data.calibration):
        raise needs_arrays(task.signature, f"{name}, without --calib")
    paired = data.images.paired and data.calibration and data.calibration[0].noisy
    if request.declared.noise and paired and not data.divided:
        raise InputError(
            "--calib and --val hold pairs, which have their own noise; leave --sigma out"
        )


def _attempt(
    exporter: Exporter, data: Data, request: Request, folder: Path, progress: Progress
) -> tuple[Attempt, list[str]]:
    """The last setting that was tried, and advice on it."""

    def adapt(export: Export) -> Export:
        export = replace(export, keep_transposed=request.keep_transposed)
        return for_target(export, request.target, request.tile is not None, progress)

    subject, precision = exporter.subject, request.precision
    validation = Validation(exporter.reference(), data.images, subject.task)
    objection = subject.finding.objection(subject.source.name, data.images.paired)
    judge = Judge(validation, request.gate, request.must_gain, objection, folder, progress)
    in_float = exporter(SETTINGS["fp32"])
    last = try_settings(request.settings, lambda s: adapt(exporter(s, precision)), in_float, judge)

    advice = [] if request.must_gain or objection else last.shortfalls[:1]
    if last.must_gain and not last.float_gains:
        advice += [] if objection else [subject.finding.ways_out]
    elif last.over_budget and not last.on_target.refused:
        may_mix = precision == "int8" and not (request.allow_mixed or request.integer_only)
        advice.append(missed_note(last, request.gate, may_mix))
        if precision == "int8" and not last.hopeless:
            advice += remedies(exporter, request.keep_float, last, adapt, judge, request.target)
    elif precision == "int8" and not last.failures:
        advice.append(met_note(last))
    return last, advice
