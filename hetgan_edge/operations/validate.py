"""`validate`: what models score on a set of images, and what each setting costs them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hetgan_edge.data.arrays import lacks_clean, open_samples
from hetgan_edge.errors import InputError
from hetgan_edge.operations.data_fit import NO_CLEAN, require_fit
from hetgan_edge.operations.groups import Group, Opener
from hetgan_edge.operations.options import (
    Model,
    Sigma,
    as_list,
    check_budget,
    choose_noise,
    given_noise,
)
from hetgan_edge.outputs import require_writable, write_files
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.validation.baseline import Baseline
from hetgan_edge.validation.gate import LEAST_GAIN, Limits, not_denoising
from hetgan_edge.validation.parts import evaluate_parts, worst_part
from hetgan_edge.validation.protocols import Protocol, open_images
from hetgan_edge.validation.report import Report
from hetgan_edge.validation.verdict import validation_verdict

# In dB. A baseline accepts a model's level, so against one only a ruined model fails outright.
RUINED = -1.0


def validate(
    models: "Model | Sequence[Model]",
    data: str | Path | None = None,
    *,
    sigma: Sigma | None = None,
    protocol: Protocol = "device",
    settings: str | Sequence[str] | None = None,
    calib: str | Path | None = None,
    max_drop: float | Mapping[str, float] | None = None,
    allow_worse: bool = False,
    baseline: str | Path | None = None,
    output: str | Path | None = None,
    progress: Progress = silent,
) -> Report:
    """Score each model on `data`, or on scikit-image's sample photos.

    `settings` (`all`, or names) exports each float model in those settings first. `max_drop` is
    in dB, or by metric; it limits the loss against `baseline` if one is given, else against
    float. With either, a model that does not beat its noisy input fails, unless `allow_worse`.
    `output` receives `report.html`, `report.json` and `baseline.json`.
    """
    drops = dict(max_drop) if isinstance(max_drop, Mapping) else {"psnr": max_drop}
    check_budget(drops.get("psnr"))
    limits, chosen = Limits.parse(drops, "--max-drop"), _settings(settings, protocol)
    saved = None if baseline is None else Baseline.read(Path(baseline))
    asked, images = given_noise(sigma), open_images(data, protocol)
    if asked and images.paired:
        raise InputError(f"{data}: holds pairs, which have their own noise; leave --sigma out")
    calibration = None if calib is None else open_samples(Path(calib))
    if output is not None:
        require_writable(Path(output))

    notes = (
        [] if data else ["Validated on scikit-image's sample photos. Pass --data to use your own."]
    )
    notes += [NO_CLEAN] * lacks_clean(images.samples[0])
    opener = Opener(chosen, settings == "all", protocol, asked, calibration, progress, notes)
    groups = opener.groups(as_list(models))
    if limits.any and not saved:
        _require_comparisons(groups)

    evaluations, faults = [], []
    for group in groups:
        name, signature = group.candidates[0].model, group.candidates[0].denoiser.engine.signature
        require_fit(signature, name, images.samples)
        noise = choose_noise(asked, group.noise, name, notes, signature, needed=not images.paired)
        parts = evaluate_parts(group.candidates, images, noise, progress)
        evaluations.append(worst_part(parts))
        faults += not_denoising(parts, RUINED if saved else LEAST_GAIN)
        faults += opener.misread(group, noise)
    if saved:
        failures = saved.regressions(evaluations, limits, baseline, notes)
    else:
        failures = [line for run in evaluations for line in limits.failures(run.parts)]
    gated = (saved or limits.any) and not allow_worse
    (failures if gated else notes).extend(faults)
    layers = {
        run.rows[0].model: group.layers
        for run, group in zip(evaluations, groups, strict=True)
        if group.layers
    }
    budget = None if saved else limits.psnr
    verdict = validation_verdict(evaluations, budget, bool(saved or limits.any), not failures)
    report = Report(evaluations, verdict, notes, failures, layers)
    if output is not None:
        files, record = report.files(Path(output, "report")), Path(output, "baseline.json")
        if not (baseline and record.exists() and record.samefile(baseline)):
            files[record] = Baseline.of(evaluations).model_dump_json(indent=2).encode()
        write_files(files)
    return report


def assert_quality(
    model: "Model | Sequence[Model]",
    data: str | Path | None = None,
    *,
    baseline: str | Path | None = None,
    sigma: Sigma | None = None,
    allow_worse: bool = False,
    **max_drop: float,
) -> Report:
    """For pytest: fail if `model` loses more than these amounts of psnr, ssim, vif or fsim.

    The loss is against `baseline`, or else against the float model. A model that does not beat
    its noisy input fails too, unless `allow_worse`.
    """
    __tracebackhide__ = True
    limits = max_drop or (None if baseline else 0.1)
    report = validate(
        model, data, sigma=sigma, baseline=baseline, max_drop=limits, allow_worse=allow_worse
    )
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
    for group in groups:
        first = group.candidates[0]
        if first.setting != "fp32" or len(group.candidates) == 1:
            raise InputError(
                f"{first.denoiser.name}: --max-drop needs a float model and a file made from it; "
                "name both, or pass --settings or --baseline"
            )
