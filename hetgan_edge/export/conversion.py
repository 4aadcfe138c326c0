"""One model through `convert`: read, recognise, export, judge and write."""

from dataclasses import replace
from pathlib import Path

from hetgan_edge.cards import FileCard
from hetgan_edge.errors import InputError
from hetgan_edge.export.advice import advice, npu_notes
from hetgan_edge.export.attempts import Attempt, Judge, try_settings
from hetgan_edge.export.data import NO_REFERENCES, Data
from hetgan_edge.export.destination import Destination
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.prepared import Prepared
from hetgan_edge.export.recognition import Subject, recognise
from hetgan_edge.export.request import Request
from hetgan_edge.export.sensitive_layers import sensitive_layers
from hetgan_edge.export.source import Reading, open_source
from hetgan_edge.options import Model
from hetgan_edge.progress import Progress
from hetgan_edge.validation.report.record import Report


def convert_model(
    model: Model,
    how: Reading,
    request: Request,
    data: Data,
    destination: Destination,
    progress: Progress,
) -> tuple[Report, FileCard | None, list[Path]]:
    """The report, the card unless the gate failed, and the files that were written."""
    request = replace(request, trained=isinstance(model, Prepared))
    subject = _read(model, how, request, data, destination, progress)
    exporter = Exporter(
        subject,
        data.calibration,
        request.tile,
        request.halo,
        request.clean_targets,
        progress,
        request.keep_float,
        request.target,
        model if isinstance(model, Prepared) else None,
    )
    if request.halo == "exact" and exporter.geometry.global_reach:
        raise InputError(f"{subject.source.name}: looks at the whole image, so no halo is exact")
    judge = Judge.of(exporter, data.images, request, destination.folder, progress)
    last = try_settings(exporter, judge)
    report = _report(last, exporter, judge, data, destination)
    files = destination.write(last, report, subject.source)
    return report, None if last.failures else last.export.card, files


def _read(
    model: Model,
    how: Reading,
    request: Request,
    data: Data,
    destination: Destination,
    progress: Progress,
) -> Subject:
    """The model and its task, refused unless they suit the data and where the files are to go."""
    progress("Reading the model", 0.0)
    if isinstance(model, Prepared):
        model.check(request, bool(how.weights or how.arguments or how.pick))
        subject = model.origin.subject
        subject = replace(subject, source=destination.named(subject.source))
    else:
        source = destination.named(open_source(model, how))
        gates = {"gated": request.is_judged, "must_gain": request.must_gain}
        subject = recognise(source, request.declared, *data.sets, **gates)
    destination.check(subject.source, subject.task)
    data.require_fit(subject.task, subject.source.name, request.quantized and not request.trained)
    if request.declared.noise:
        data.refuse_sigma()
    return subject


def _report(
    last: Attempt, exporter: Exporter, judge: Judge, data: Data, destination: Destination
) -> Report:
    request, source, export, failed = (
        judge.request,
        exporter.source,
        last.export,
        bool(last.failures),
    )
    notes = [
        *source.notes,
        *exporter.subject.notes,
        *exporter.tiling_notes(),
        *data.notes(request, quantized=bool(export.card.calibrated_on) and not request.trained),
        *[NO_REFERENCES] * (not last.evaluation.parts[0].has_clean),
        *advice(exporter, last, judge),
        *last.on_target.notes(export, destination.folder, failed),
        *([] if failed or request.target else npu_notes(export)),
    ]
    return Report(
        [last.evaluation],
        last.verdict(),
        notes,
        last.failures + (destination.left_over(source) if failed else []),
        {source.name: sensitive_layers(exporter)}
        if export.graph.qparams and not request.trained
        else {},
        last.on_target.summary,
        last.checks,
    )
