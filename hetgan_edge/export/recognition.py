"""Finding a source's task, and giving its graph the inputs and preprocessing that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import GaussianNoise, Noise
from hetgan_edge.export.agreement import run_at_any_size
from hetgan_edge.export.raw_shuffle import with_shuffle
from hetgan_edge.export.source import Source
from hetgan_edge.graph.ir import Graph
from hetgan_edge.graph.passes.inputs import with_file_inputs
from hetgan_edge.graph.passes.wrap import wrap
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.tasks.declared import AS_IT_IS, Declared
from hetgan_edge.tasks.finding import Finding
from hetgan_edge.tasks.readings import Model
from hetgan_edge.tasks.task import Task
from hetgan_edge.tasks.trial import find_task


@dataclass(frozen=True)
class Subject:
    """A source whose graph takes and gives plain pixels, with what is known of it."""

    source: Source
    finding: Finding
    notes: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        return self.finding.task

    @property
    def noise(self) -> Noise | None:
        """What its card says that it is for. With a noise level, that is what it was made for."""
        own = None if self.task.signature.has_extra_plane else self.source.declared.noise
        return own or self.finding.noise_for_card


def recognise(
    source: Source,
    asked: Declared,
    *sets: Sequence[Sample] | None,
    gated: bool = False,
    must_gain: bool = False,
) -> Subject:
    """What the user has `asked` for overrules what the source says of itself."""
    name, declared = source.name, source.declared.overruled_by(asked)
    finding = find_task(_model(source.graph), name, declared, *sets).settled(name, gated, must_gain)
    graph = with_file_inputs(source.graph, finding.task.signature)
    if finding.preprocessing != PLAIN or finding.task.keeps_depth:
        graph = wrap(graph, finding.preprocessing)
    notes = []
    if finding.preprocessing != PLAIN:
        notes.append(
            f"{name} {finding.preprocessing}. That is folded into the files, which take and give "
            f"plain images. To declare it, or another way: {finding.preprocessing.flags}"
        )
    if finding.task.may_need_a_shuffle:
        graph, note = with_shuffle(graph, name)
        notes.append(note)
        if graph.signature.scale > 1:
            plain = replace(declared, preprocessing=AS_IT_IS, signature=None)
            again = find_task(_model(graph), name, plain, *sets).settled(name, gated, must_gain)
            finding = replace(again, preprocessing=finding.preprocessing)
    notes += finding.notes(name)
    return Subject(replace(source, graph=graph), finding, tuple(notes))


def as_it_is(source: Source, noise: Noise | None = None) -> Subject:
    """With the task that its shape suggests and no trial, for when only its speed matters."""
    noise = noise or source.declared.noise or GaussianNoise()
    return recognise(source, Declared(noise=noise, preprocessing=AS_IT_IS))


def _model(graph: Graph) -> Model:
    largest_side = min(graph.size) if graph.size else None
    return Model(lambda image: run_at_any_size(graph, image), graph.signature, largest_side)
