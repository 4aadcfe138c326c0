"""Opening the models given to `validate`, in groups of files that come from one float model."""

from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from hetgan_edge.export.data import Data
from hetgan_edge.models.catalogue import is_bundled, locate
from hetgan_edge.options import FOREIGN, Model, is_exported, setting_of
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.progress import Progress
from hetgan_edge.quant.settings import SETTINGS, Setting
from hetgan_edge.runtime.denoiser import Denoiser, load_denoiser
from hetgan_edge.tasks import readings
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.tasks.finding import Finding
from hetgan_edge.tasks.trial import find_task
from hetgan_edge.validation.baseline import Baseline
from hetgan_edge.validation.labels import with_distinct_labels
from hetgan_edge.validation.report.record import SensitiveLayer
from hetgan_edge.validation.tally import Candidate

if TYPE_CHECKING:
    from hetgan_edge.export.recognition import Subject
    from hetgan_edge.export.source import Source


@dataclass
class Group:
    """The float file, if there is one, comes first, and the others are compared with it.

    `misread` says that another tool's file does not map plain pixels to the same.
    """

    finding: Finding
    candidates: list[Candidate]
    layers: list[SensitiveLayer] = field(default_factory=list)
    misread: str | None = None


@dataclass
class _Members:
    """What the user named: files to score as they are, and sources to export."""

    files: list[Candidate] = field(default_factory=list)
    sources: list[tuple["Source", Model, PurePath]] = field(default_factory=list)

    @property
    def is_float(self) -> bool:
        return bool(self.sources) or self.files[0].setting == "fp32"

    @property
    def stacked(self) -> tuple[int, int, int]:
        if self.sources:
            return self.sources[0][0].graph.signature.stacked
        return self.files[0].denoiser.engine.signature.stacked


@dataclass(frozen=True)
class Opener:
    """With `every_setting`, a setting that does not apply to a model is left out, with a note."""

    settings: list[Setting] | None
    every_setting: bool
    asked: Declared
    saved: Baseline | None
    data: Data
    gated: bool
    allow_worse: bool
    progress: Progress
    notes: list[str]

    def groups(self, models: list[Model]) -> list[Group]:
        named: dict[object, _Members] = {}

        def members(sha256: str, name: str, origin: PurePath) -> _Members:
            measured = self.saved and self.saved.measured_as(name, origin)
            return named.setdefault((sha256, measured), _Members())

        for index, model in enumerate(models):
            origin = _origin(model, index)
            if self.settings is None and is_exported(model):
                denoiser = load_denoiser(model)
                card = denoiser.engine.card
                name = card.name if card else Path(model).stem
                files = members(card.source_sha256 if card else denoiser.sha256, name, origin).files
                files.append(Candidate(name, setting_of(denoiser.engine), denoiser, origin))
                files.sort(key=lambda candidate: candidate.setting != "fp32")
            else:
                source = self._source(model)
                members(source.sha256, source.name, origin).sources.append((source, model, origin))
        _adopt_foreign_files(named)
        groups = [self._group(members) for members in named.values()]
        labelled = iter(with_distinct_labels([c for group in groups for c in group.candidates]))
        return [replace(g, candidates=[next(labelled) for _ in g.candidates]) for g in groups]

    def _source(self, model: Model) -> "Source":
        from hetgan_edge.export.source import open_source

        self.progress("Reading the model", 0.0)
        return open_source(model)

    @property
    def _must_gain(self) -> bool:
        """A model that is not recognised is scored as what it looks like, unless that is waived."""
        return not (self.gated and self.allow_worse and not self.saved)

    def _declared(self, name: str, origin: PurePath, own: Declared) -> Declared:
        task, noise = self.saved.measured_as(name, origin) if self.saved else (None, None)
        return own.overruled_by(Declared(task, noise)).overruled_by(self.asked)

    def _group(self, members: _Members) -> Group:
        files, sources = members.files, members.sources
        cards = [card for file in files if (card := file.denoiser.engine.card)]
        own = Declared.of(cards[0]) if cards else Declared()
        folded = (cards[0].source_convention or PLAIN) if cards else PLAIN
        settings = self.settings
        if not sources and _is_only_a_source(files[0].denoiser, folded != PLAIN, bool(cards)):
            first, *files = files
            sources, settings = [(self._source(first.denoiser.name), Path(), first.origin)], []
        if not sources:
            return self._as_given(files, own)
        own = replace(own, preprocessing=dict(folded)) if own.fully else own
        groups = [self._exported(*source, own, settings) for source in sources]
        candidates = [each for group in groups for each in group.candidates] + files
        candidates.sort(key=lambda candidate: candidate.setting != "fp32")
        return replace(groups[0], candidates=candidates)

    def _as_given(self, files: list[Candidate], own: Declared) -> Group:
        first, name = files[0].denoiser, files[0].model
        declared = self._declared(name, files[0].origin, own)
        finding = find_task(readings.Model.of(first), name, declared, *self.data.sets)
        finding = finding.settled(name, self.gated and not self.saved, self._must_gain)
        self.notes.extend(finding.notes(name))
        if finding.preprocessing == PLAIN:
            return Group(finding, files)
        misread = (
            f"{first.name} {finding.preprocessing}, but was scored as a model from RGB to RGB, "
            "0 to 1; `convert` folds that into its files"
        )
        return Group(finding, files, misread=misread)

    def _exported(
        self,
        source: "Source",
        model: Model,
        origin: PurePath,
        own: Declared,
        settings: list[Setting] | None,
    ) -> Group:
        from hetgan_edge.export.recognition import recognise

        declared = self._declared(source.name, origin, own.overruled_by(source.declared))
        gated = self.gated and not self.saved
        subject = recognise(
            source, declared, *self.data.sets, gated=gated, must_gain=self._must_gain
        )
        self.notes.extend(subject.notes)
        group = self._in_settings(subject, model, settings)
        return replace(group, candidates=[replace(c, origin=origin) for c in group.candidates])

    def _in_settings(
        self, subject: "Subject", model: Model, settings: list[Setting] | None
    ) -> Group:
        from hetgan_edge.export.exporter import Exporter, NothingToQuantizeError
        from hetgan_edge.export.sensitive_layers import sensitive_layers
        from hetgan_edge.targets.formats import FORMATS

        name, task = subject.source.name, subject.task
        by_default = settings is None and self.data.images.protocol == "device"
        quantizes = by_default or any(setting.weights == "int8" for setting in settings or ())
        self.data.require_fit(task, name, quantizes)
        exporter = Exporter(subject, self.data.calibration, progress=self.progress)
        group = Group(subject.finding, [exporter.reference()])
        if by_default and is_bundled(model) and not self.data.calibration:
            bundled = load_denoiser(str(model))
            group.candidates.append(Candidate(name, setting_of(bundled.engine), bundled))
        elif by_default:
            group.candidates.append(exporter(SETTINGS["int8-ptq"]).candidate("tflite"))
        for setting in sorted(settings or (), key=lambda setting: setting.name != "fp32"):
            try:
                export = exporter(setting)
            except NothingToQuantizeError as error:
                if not self.every_setting:
                    raise
                self.notes.append(f"Left out: {error}.")
                continue
            formats = [
                x for x in FORMATS if (setting.name, x) != ("fp32", "tflite")
            ]  # The reference.
            group.candidates += [export.candidate(suffix) for suffix in formats]
            if export.graph.qparams and not group.layers:
                group.layers = sensitive_layers(exporter)
        return group


def _is_only_a_source(first: Denoiser, folded: bool, converted: bool) -> bool:
    """Another tool's float file is its files' reference only with what was folded into them.

    One that is not plain is always exported, as only its graph says how to tile it. So is one of a
    fixed size that has been `converted`, since it would pad images that its files do not.
    """
    engine = first.engine
    if engine.card or engine.quantized:
        return False
    return folded or not engine.signature.is_plain or (converted and any(engine.size))


def _origin(model: Model, index: int) -> PurePath:
    """A module has no folder, so its place among the models stands for one."""
    if isinstance(model, str | Path):
        return locate(model).absolute().parent
    return PurePath(str(index + 1))


def _adopt_foreign_files(named: dict[object, _Members]) -> None:
    """Another tool's quantized file names no source, so it goes with the only float model."""
    floats = [members for members in named.values() if members.is_float]
    for key, members in list(named.items()) if len(floats) == 1 else ():
        foreign = not members.is_float and members.files[0].setting == FOREIGN
        if foreign and members.stacked == floats[0].stacked:
            floats[0].files += named.pop(key).files
