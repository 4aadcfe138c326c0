"""`validate`: what models score on a set of images, and what each setting costs them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hetgan_edge.data.folders import Sample, list_samples
from hetgan_edge.data.noise import GaussianNoise, Noise
from hetgan_edge.errors import InputError
from hetgan_edge.models.catalogue import is_bundled
from hetgan_edge.operations.options import (
    FOREIGN,
    Model,
    as_list,
    check_budget,
    choose_noise,
    given_noise,
    is_exported,
    setting_of,
)
from hetgan_edge.outputs import require_writable, write_files
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS, Setting, find_setting
from hetgan_edge.runtime.denoiser import load_denoiser
from hetgan_edge.validation.baseline import Baseline
from hetgan_edge.validation.evaluate import Candidate, evaluate
from hetgan_edge.validation.gate import Limits
from hetgan_edge.validation.protocols import Protocol, open_images
from hetgan_edge.validation.report import Report


@dataclass
class _Group:
    """Files that come from one float model, and so can be compared with it."""

    noise: Noise | None
    candidates: list[Candidate] = field(default_factory=list)
    sensitivities: dict[str, float] = field(default_factory=dict)


def validate(
    models: "Model | Sequence[Model]",
    data: str | Path | None = None,
    *,
    sigma: float | None = None,
    protocol: Protocol = "device",
    settings: str | Sequence[str] | None = None,
    calib: str | Path | None = None,
    max_drop: float | Mapping[str, float] | None = None,
    baseline: str | Path | None = None,
    output: str | Path | None = None,
    progress: Progress = silent,
) -> Report:
    """Score each model on `data`, or on scikit-image's sample photos.

    `settings` (`all`, or names) exports each float model in those settings first. `max_drop` is
    in dB, or by metric; it limits the loss against `baseline` if one is given, else against
    float. `output` receives `report.html`, `report.json` and `baseline.json`.
    """
    drops = dict(max_drop) if isinstance(max_drop, Mapping) else {"psnr": max_drop}
    check_budget(drops.get("psnr"))
    limits, chosen = Limits.parse(drops, "--max-drop"), _settings(settings, protocol)
    saved = None if baseline is None else Baseline.read(Path(baseline))
    asked, images = given_noise(sigma), open_images(data, protocol)
    calibration = None if calib is None else list_samples(Path(calib))
    if output is not None:
        require_writable(Path(output))

    groups: dict[str, _Group] = {}
    for model in as_list(models):
        for key, part in _open(model, chosen, protocol, asked, calibration, progress):
            group = groups.setdefault(key, _Group(part.noise))
            group.candidates = sorted(
                group.candidates + part.candidates, key=lambda c: c.setting != "fp32"
            )
            group.sensitivities |= part.sensitivities
    _adopt_foreign_files(groups)
    if limits.any and not saved:
        _require_comparisons(list(groups.values()))

    notes = (
        [] if data else ["Validated on scikit-image's sample photos. Pass --data to use your own."]
    )
    evaluations = []
    layers: dict[str, dict[str, float]] = {}
    for group in groups.values():
        name = group.candidates[0].model
        noise = choose_noise(asked, group.noise, name, notes, needed=not images.paired)
        evaluations.append(evaluate(group.candidates, images, noise, progress))
        layers |= {name: group.sensitivities} if group.sensitivities else {}
    rows = [row for evaluation in evaluations for row in evaluation.rows]
    failures = saved.regressions(evaluations, limits, baseline) if saved else limits.failures(rows)
    report = Report(evaluations, notes, failures, layers)
    if output is not None:
        files, record = report.files(Path(output)), Path(output, "baseline.json")
        if not (baseline and record.exists() and record.samefile(baseline)):
            files[record] = Baseline.of(evaluations).model_dump_json(indent=2).encode()
        write_files(files)
    return report


def assert_quality(
    model: "Model | Sequence[Model]",
    data: str | Path | None = None,
    *,
    baseline: str | Path | None = None,
    sigma: float | None = None,
    **max_drop: float,
) -> Report:
    """For pytest: fail if `model` loses more than these amounts of psnr, ssim, vif or fsim.

    The loss is against `baseline`, or else against the float model.
    """
    __tracebackhide__ = True
    limits = max_drop or (None if baseline else 0.1)
    report = validate(model, data, sigma=sigma, baseline=baseline, max_drop=limits)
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


def _open(
    model: Model,
    settings: list[Setting] | None,
    protocol: Protocol,
    asked: GaussianNoise | None,
    calibration: list[Sample] | None,
    progress: Progress,
) -> Iterator[tuple[str, _Group]]:
    if settings is None and is_exported(model):
        assert isinstance(model, str | Path)
        denoiser = load_denoiser(model)
        card = denoiser.engine.card
        name = card.name if card else Path(model).stem
        candidate = Candidate(name, setting_of(denoiser.engine), denoiser)
        yield (
            card.source_sha256 if card else denoiser.sha256,
            _Group(card.noise if card else None, [candidate]),
        )
        return

    from hetgan_edge.operations.exporter import FORMATS, Exporter
    from hetgan_edge.operations.source import open_source

    progress("Reading the model", 0.0)
    source = open_source(model)
    exporter = Exporter(
        source, asked or source.noise or GaussianNoise(), calibration, progress=progress
    )
    group = _Group(source.noise, [exporter(SETTINGS["fp32"]).candidate("tflite")])
    if settings is None and protocol == "device":
        if is_bundled(model) and not calibration:
            group.candidates.append(Candidate(source.name, "int8-ptq", load_denoiser(str(model))))
        else:
            group.candidates.append(exporter(SETTINGS["int8-ptq"]).candidate("tflite"))
    for setting in sorted(settings or (), key=lambda setting: setting.name != "fp32"):
        export = exporter(setting)
        group.candidates += [
            export.candidate(suffix) for suffix in FORMATS[setting.name == "fp32" :]
        ]
        if export.graph.grids:
            group.sensitivities = exporter.quantizer.sensitivities
    yield source.sha256, group


def _adopt_foreign_files(groups: dict[str, _Group]) -> None:
    """Another tool's quantized file names no source, so it goes with the only float model."""
    floats = [group for group in groups.values() if group.candidates[0].setting == "fp32"]
    if len(floats) != 1:
        return
    channels = floats[0].candidates[0].denoiser.engine.channels
    for key, group in list(groups.items()):
        first = group.candidates[0]
        if first.setting == FOREIGN and first.denoiser.engine.channels == channels:
            floats[0].candidates += groups.pop(key).candidates


def _require_comparisons(groups: list[_Group]) -> None:
    for group in groups:
        first = group.candidates[0]
        if first.setting != "fp32" or len(group.candidates) == 1:
            raise InputError(
                f"{first.denoiser.name}: --max-drop needs a float model and a file made from it; "
                "name both, or pass --settings or --baseline"
            )
