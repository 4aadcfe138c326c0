"""Opening the models given to `validate`, in groups of files that come from one float model."""

from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from hetgan_edge.cards import Convention
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import GaussianNoise, Noise
from hetgan_edge.models.catalogue import is_bundled, locate
from hetgan_edge.operations.convention import try_conventions, with_convention
from hetgan_edge.operations.data_fit import needs_arrays, require_fit
from hetgan_edge.operations.options import (
    FOREIGN,
    Model,
    choose_noise,
    is_exported,
    setting_of,
)
from hetgan_edge.operations.sensitive_layers import sensitive_layers
from hetgan_edge.progress import Progress
from hetgan_edge.quant.settings import SETTINGS, Setting
from hetgan_edge.runtime.denoiser import load_denoiser
from hetgan_edge.validation.labels import with_distinct_labels
from hetgan_edge.validation.protocols import Protocol
from hetgan_edge.validation.report import SensitiveLayer
from hetgan_edge.validation.tally import Candidate


@dataclass
class Group:
    """The float file, if there is one, comes first, and the others are compared with it."""

    noise: Noise | None
    candidates: list[Candidate] = field(default_factory=list)
    layers: list[SensitiveLayer] = field(default_factory=list)


@dataclass(frozen=True)
class Opener:
    """With `every_setting`, a setting that does not apply to a model is left out, with a note."""

    settings: list[Setting] | None
    every_setting: bool
    protocol: Protocol
    asked: GaussianNoise | None
    calibration: list[Sample] | None
    progress: Progress
    notes: list[str]

    def groups(self, models: list[Model]) -> list[Group]:
        groups: dict[str, Group] = {}
        for index, model in enumerate(models):
            as_given = self.settings is None and is_exported(model)
            key, opened = self._file(model) if as_given else self._exported(model, self.settings)
            group = groups.setdefault(key, Group(opened.noise))
            group.noise = group.noise or opened.noise
            origin = _origin(model, index)
            group.candidates += [replace(each, origin=origin) for each in opened.candidates]
            group.candidates.sort(key=lambda candidate: candidate.setting != "fp32")
            group.layers = group.layers or opened.layers
        for group in groups.values():
            self._follow_the_cards_convention(group)
        _adopt_foreign_files(groups)
        labelled = iter(with_distinct_labels([c for g in groups.values() for c in g.candidates]))
        return [
            replace(group, candidates=[next(labelled) for _ in group.candidates])
            for group in groups.values()
        ]

    def misread(self, group: Group, noise: Noise) -> list[str]:
        """A line for each of another tool's files that does not map plain pixels to the same."""
        lines = []
        for candidate in group.candidates:
            engine = candidate.denoiser.engine
            if engine.card is None and engine.signature.kind != "arrays":
                convention = try_conventions(candidate.denoiser, noise, self.calibration)
                if convention != Convention():
                    lines.append(
                        f"{candidate.denoiser.name} {convention}, but was scored as a model from "
                        "RGB to RGB, 0 to 1; `convert` folds that into its files"
                    )
        return lines

    def _file(self, model: Model) -> tuple[str, Group]:
        assert isinstance(model, str | Path)
        denoiser = load_denoiser(model)
        card = denoiser.engine.card
        name = card.name if card else Path(model).stem
        candidate = Candidate(name, setting_of(denoiser.engine), denoiser)
        key = card.source_sha256 if card else denoiser.sha256
        return key, Group(card.noise if card else None, [candidate])

    def _exported(
        self, model: Model, settings: list[Setting] | None, known: Convention | None = None
    ) -> tuple[str, Group]:
        from hetgan_edge.operations.exporter import FORMATS, Exporter, NothingToQuantizeError
        from hetgan_edge.operations.source import open_source

        self.progress("Reading the model", 0.0)
        source = open_source(model)
        require_fit(source.graph.signature, source.name, self.calibration)
        quantizes = any(setting.weights == "int8" for setting in settings or ())
        if source.graph.signature.kind == "arrays" and not self.calibration:
            if quantizes or (settings is None and self.protocol == "device"):
                raise needs_arrays(source.graph.signature, f"{source.name}, without --calib")
        noise = choose_noise(self.asked, source.noise, source.name, [], source.graph.signature)
        given = (
            {"value_range": known.range, "predicts": known.predicts, "bgr": known.bgr}
            if known and source.graph.signature.kind != "arrays"
            else {}
        )
        source, _ = with_convention(source, noise, self.calibration, self.notes, **given)
        exporter = Exporter(
            source, self.asked or source.noise or noise, self.calibration, progress=self.progress
        )
        group = Group(source.noise, [exporter(SETTINGS["fp32"]).candidate("tflite")])
        if settings is None and self.protocol == "device":
            if is_bundled(model) and not self.calibration:
                bundled = load_denoiser(str(model))
                group.candidates.append(Candidate(source.name, "int8-ptq", bundled))
            else:
                group.candidates.append(exporter(SETTINGS["int8-ptq"]).candidate("tflite"))
        for setting in sorted(settings or (), key=lambda setting: setting.name != "fp32"):
            try:
                export = exporter(setting)
            except NothingToQuantizeError as error:
                if not self.every_setting:
                    raise
                self.notes.append(f"Left out: {error}.")
                continue
            formats = FORMATS[setting.name == "fp32" :]
            group.candidates += [export.candidate(suffix) for suffix in formats]
            if export.graph.grids and not group.layers:
                group.layers = sensitive_layers(exporter)
        return source.sha256, group

    def _follow_the_cards_convention(self, group: Group) -> None:
        """A source is its files' reference only under the convention that was folded into them.

        One that is not a plain denoiser is always exported, as only its graph says how to tile it.
        """
        first, *others = group.candidates
        cards = [card for other in others if (card := other.denoiser.engine.card)]
        engine, known = first.denoiser.engine, cards[0].source_convention if cards else None
        other_kind = engine.signature.kind != "denoiser" and not engine.quantized
        if engine.card is None and (known or other_kind):
            known = known or (Convention() if cards else None)
            _, folded = self._exported(Path(first.denoiser.name), [], known)
            group.noise = group.noise or folded.noise
            group.candidates[0] = replace(folded.candidates[0], origin=first.origin)


def _origin(model: Model, index: int) -> PurePath:
    """A module has no folder, so its place among the models stands for one."""
    if isinstance(model, str | Path):
        return locate(model).absolute().parent
    return PurePath(str(index + 1))


def _adopt_foreign_files(groups: dict[str, Group]) -> None:
    """Another tool's quantized file names no source, so it goes with the only float model."""
    floats = [group for group in groups.values() if group.candidates[0].setting == "fp32"]
    if len(floats) != 1:
        return
    signature = floats[0].candidates[0].denoiser.engine.signature
    for key, group in list(groups.items()):
        first = group.candidates[0]
        if first.setting == FOREIGN and first.denoiser.engine.signature == signature:
            floats[0].candidates += groups.pop(key).candidates
