"""`convert`: a float model to `.tflite` and `.onnx` files, with a measure of what that cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hetgan_edge.cards import FileCard
from hetgan_edge.converters.readers.outputs import Pick
from hetgan_edge.data.iterables import Dataset, as_files
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.export.request import ByChannel, Range, Request, declared_by
from hetgan_edge.models.catalogue import Arguments
from hetgan_edge.options import Halo, Model, Sigma, check_model, check_paths
from hetgan_edge.preprocessing import Prediction
from hetgan_edge.progress import Progress, silent
from hetgan_edge.signature import TaskName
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
    weights: str | Path | None = None,
    arg: Arguments = (),
    pick: Pick | None = None,
    name: str | None = None,
    task: TaskName | None = None,
    value_range: Range | None = None,
    output_range: Range | None = None,
    mean: ByChannel | None = None,
    std: ByChannel | None = None,
    ycbcr: bool | None = None,
    predicts: Prediction | None = None,
    bgr: bool | None = None,
    calib: Dataset | None = None,
    val: Dataset | None = None,
    sigma: Sigma | None = None,
    max_drop: float | None = None,
    min_agreement: float | None = None,
    allow_mixed: bool = False,
    keep_float: Sequence[str] = (),
    allow_worse: bool = False,
    clean_targets: bool = False,
    target: str | None = None,
    tile: int | str | None = None,
    halo: Halo = None,
    keep_transposed: bool = False,
    android: str | Path | None = None,
    web: str | Path | None = None,
    progress: Progress = silent,
) -> ConvertResult:
    """Write `<name>.<precision>.tflite`, `.onnx`, `.json` and `.report.*` to `output`.

    `report.html` and `report.json` there are copies of the latest run's report.

    `model` may be `net.py:Class`, built with the keywords in `arg` and given `weights`.
    `pick` names the picture among several outputs, or gives its place.
    `precision` is a setting's name, or `int8`: PTQ, then QAT, then (if `allow_mixed`) mixed
    precision, stopping at the first that passes the gate. That is set by `max_drop` (0.1 dB unless
    given) and `min_agreement`, the least PSNR against float's output.
    The `task`, `sigma` and preprocessing that are not given are found by trying the model.
    An int8 or gated model must beat its input, unless `allow_worse` or its `task` is `other`.
    The layers that `keep_float` names, and those inside them, are not quantized.
    With `clean_targets`, QAT learns from `calib`'s clean images instead of the float model.
    With `target`, the files are written for that back end, whose compiler must take them whole.
    `tile` is the static file's side, or `WIDTHxHEIGHT`. `halo` is the tiles' overlap, or `exact`.
    `calib` and `val` may be iterables of arrays. A `model` from `prepare_qat` keeps its integers.
    With `keep_transposed`, an int8 TFLite file's transposed convolutions stay as they are.
    With `android`, the files also go into that project's assets.
    With `web`, that folder gets a page that runs the model in a browser.
    """
    check_paths(weights=weights, output=output, android=android, web=web)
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
    check_model(model)
    # These load PyTorch, which a wrong argument need not wait for.
    from hetgan_edge.export.conversion import convert_model
    from hetgan_edge.export.data import open_data
    from hetgan_edge.export.destination import Destination
    from hetgan_edge.export.source import Reading

    destination = Destination.open(Path(output), precision, name, android, web)
    how = Reading.at(tile, weights, arg, pick)
    with as_files(calib, "calib") as calib_path, as_files(val, "val") as val_path:
        data = open_data(calib_path, val_path, sigma is not None, clean_targets)
        return ConvertResult(*convert_model(model, how, request, data, destination, progress))
