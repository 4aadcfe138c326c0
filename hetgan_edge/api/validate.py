"""`validate`: what models score on a set of images, and what each setting costs them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hetgan_edge.data.arrays import open_samples
from hetgan_edge.errors import InputError
from hetgan_edge.export.data import NO_REFERENCES, Data
from hetgan_edge.export.groups import Group, Opener
from hetgan_edge.export.request import declared_by
from hetgan_edge.options import Model, Sigma, as_list, check_decibels, check_paths
from hetgan_edge.outputs import require_writable, write_files
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.signature import TaskName
from hetgan_edge.tasks.catalogue import require_fit
from hetgan_edge.validation.baseline import Baseline
from hetgan_edge.validation.conditions import evaluate_conditions, worst_condition
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.gate import BUDGET, Check, Gate, Limits, shortfalls
from hetgan_edge.validation.protocols import Protocol, open_images
from hetgan_edge.validation.report.files import refuse_to_replace_others, report_files
from hetgan_edge.validation.report.record import Report
from hetgan_edge.validation.report.verdict import gain, held_to, ungated_cost

# In dB. A baseline accepts a model's level, so against one only a ruined model fails outright.
RUINED = 1.0


def validate(
    models: "Model | Sequence[Model]",
    data: str | Path | None = None,
    *,
    task: TaskName | None = None,
    sigma: Sigma | None = None,
    protocol: Protocol = "device",
    settings: str | Sequence[str] | None = None,
    calib: str | Path | None = None,
    max_drop: float | Mapping[str, float] | None = None,
    min_agreement: float | None = None,
    allow_worse: bool = False,
    baseline: str | Path | None = None,
    output: str | Path | None = None,
    progress: Progress = silent,
) -> Report:
    """Score each model on `data`, or on scikit-image's sample photos.

    `settings` (`all`, or names) exports each float model in those settings first. `max_drop` is
    in dB, or by metric; it limits the loss against `baseline` if one is given, else against
    float, where `min_agreement` is the least PSNR against float's output. With any of them, a
    model that does not beat its input fails, unless `allow_worse` or its `task` is `other`.
    `output` receives `report.html`, `report.json` and `baseline.json`.
    """
    check_paths(data=data, calib=calib, baseline=baseline, output=output)
    drops = dict(max_drop) if isinstance(max_drop, Mapping) else {"psnr": max_drop}
    check_decibels(max_drop=drops.get("psnr"), min_agreement=min_agreement)
    gate, chosen = (
        Gate(Limits.parse(drops, "--max-drop"), min_agreement),
        _settings(settings, protocol),
    )
    saved = None if baseline is None else Baseline.read(Path(baseline))
    asked, images = declared_by(task, sigma, {}), open_images(data, protocol)
    if asked.noise and images.paired:
        raise InputError(f"{data}: holds pairs, which have their own noise; leave --sigma out")
    calibration = None if calib is None else open_samples(Path(calib))
    if output is not None:
        require_writable(Path(output))
        refuse_to_replace_others(Path(output, "report"))

    notes = ["Validated on scikit-image's sample photos. Pass --data to use your own."] * (not data)
    gated = bool(saved or gate.any)
    groups = Opener(
        chosen,
        settings == "all",
        asked,
        saved,
        Data(calibration, images),
        gated,
        allow_worse,
        progress,
        notes,
    ).groups(as_list(models))
    against_float = Gate(min_agreement=min_agreement) if saved else gate
    if against_float.any:
        _require_comparisons(groups)

    evaluations, checks, faults = [], list[Check](), list[str]()
    for group in groups:
        finding, name = group.finding, group.candidates[0].model
        require_fit(finding.task, name, images.samples)
        parts = evaluate_conditions(group.candidates, images, finding.task, progress)
        evaluations.append(worst_condition(parts, finding.task))
        checks += against_float.checks(parts)
        faults += shortfalls(parts, RUINED if saved else 0).values()
        objection = finding.objection(name, images.paired) if gated and not saved else None
        faults += filter(None, (group.misread, objection))
    checks += saved.checks(evaluations, gate.limits, baseline, notes) if saved else []
    failures = [str(check) for check in checks if not check.passed]
    (failures if gated and not allow_worse else notes).extend(faults)
    notes += [NO_REFERENCES] * any(not run.parts[0].has_clean for run in evaluations)
    layers = {
        run.rows[0].model: group.layers
        for run, group in zip(evaluations, groups, strict=True)
        if group.layers
    }
    verdict = [f"{'Failed' if failures else 'Passed'} the quality gate."] * gated
    verdict += [line for run in evaluations for line in _verdict(run, checks)]
    report = Report(evaluations, verdict, notes, failures, layers, checks=checks)
    if output is not None:
        files, record = report_files(report, Path(output, "report")), Path(output, "baseline.json")
        if not (baseline and record.exists() and record.samefile(baseline)):
            files[record] = Baseline.of(evaluations).model_dump_json(indent=2).encode()
        write_files(files)
    return report


def _verdict(run: Evaluation, checks: list[Check]) -> list[str]:
    """On a model's last setting, and under each rule on the worst of all its files."""
    last = run.rows[-1]
    names = {name for row in run.rows for name in (row.file, f"{row.file} ({row.setting})")}
    held = held_to([check for check in checks if check.file in names])
    first = f"{last.model} was scored as {last.setting}. {gain(run)}"
    return [first, *(held or ungated_cost(run))]


def assert_quality(
    model: "Model | Sequence[Model]",
    data: str | Path | None = None,
    *,
    baseline: str | Path | None = None,
    task: TaskName | None = None,
    sigma: Sigma | None = None,
    min_agreement: float | None = None,
    allow_worse: bool = False,
    **max_drop: float,
) -> Report:
    """For pytest: fail if `model` loses more than these amounts of psnr, ssim, vif or fsim.

    The loss is against `baseline`, or else against the float model under `convert`'s gate. A
    limit that is not given keeps its default. A model that does not beat its input fails too,
    unless `allow_worse`. The verdict is printed, for `pytest -rP` to show.
    """
    __tracebackhide__ = True
    report = validate(
        model,
        data,
        task=task,
        sigma=sigma,
        baseline=baseline,
        max_drop=max_drop if baseline else {"psnr": BUDGET} | max_drop,
        min_agreement=min_agreement,
        allow_worse=allow_worse,
    )
    print(*report.verdict, sep="\n")
    if not report.passed:
        raise AssertionError("\n".join(report.failures))
    return report


def _settings(settings: str | Sequence[str] | None, protocol: Protocol) -> list[Setting] | None:
    if settings is None:
        return None
    if settings == "all":
        return [s for s in SETTINGS.values() if protocol == "device" or s.activations == "none"]
    names = [
        name.strip() for name in (settings.split(",") if isinstance(settings, str) else settings)
    ]
    return [find_setting("int8-ptq" if name == "int8" else name) for name in dict.fromkeys(names)]


def _require_comparisons(groups: list[Group]) -> None:
    floats = [group.candidates[0] for group in groups if group.candidates[0].setting == "fp32"]
    for first in (group.candidates[0] for group in groups if group.candidates[0] not in floats):
        if floats and first.denoiser.engine.card:
            raise InputError(
                f"{first.denoiser.name}: was made from other weights than "
                f"{floats[0].denoiser.name}; name its own source, or convert that one again"
            )
    for group in groups:
        first = group.candidates[0]
        if first not in floats or len(group.candidates) == 1:
            raise InputError(
                f"{first.denoiser.name}: --max-drop needs a float model and a file made from it; "
                "name both, or pass --settings or --baseline"
            )
