"""`prepare_qat`: a float model as an int8 module, for the user's own training loop."""

from collections.abc import Sequence

from hetgan_edge.data.arrays import open_samples
from hetgan_edge.data.iterables import Dataset, as_files
from hetgan_edge.errors import InputError
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.prepared import Origin, Prepared
from hetgan_edge.export.recognition import recognise
from hetgan_edge.export.request import declared_by
from hetgan_edge.export.source import Reading, open_source
from hetgan_edge.options import Model, Sigma
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.signature import TaskName
from hetgan_edge.targets.catalogue import find_target
from hetgan_edge.tasks.catalogue import needs_arrays, require_fit


def prepare_qat(
    model: Model,
    calib: Dataset | None = None,
    *,
    task: TaskName | None = None,
    sigma: Sigma | None = None,
    keep_float: Sequence[str] = (),
    target: str | None = None,
    tile: int | str | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Quantize `model` as `int8-ptq` does, and give a module that rounds as its files would.

    `model` is left as it is, and must map images from 0 to 1 to the same. The keywords are
    `convert`'s. `tile` matters only for a model that holds at one size: train on patches of it.
    """
    declared, aim = declared_by(task, sigma, {}), None if target is None else find_target(target)
    with as_files(calib, "calib") as path:
        samples = open_samples(path) if path else None
        progress("Reading the model", 0.0)
        source = open_source(model, Reading.at(tile))
        subject = recognise(source, declared, samples, gated=True)
        if (found := subject.finding.preprocessing) != PLAIN:
            raise InputError(
                f"{source.name} {found}; wrap it in a module that maps images from 0 to 1 to the "
                "same, so that your loop and the files give it the same values"
            )
        require_fit(subject.task, source.name, samples)
        if not (subject.task.takes_photos or samples):
            raise needs_arrays(subject.task.signature, f"{source.name}, without calib")
        layers = [keep_float] if isinstance(keep_float, str) else keep_float
        exporter = Exporter(subject, samples, progress=progress, keep_float=layers, target=aim)
        start = exporter(SETTINGS["int8-ptq"])
    origin = Origin(subject, exporter.calibrated_on, start.card.calibrated_range)
    return Prepared(start.graph, origin)
