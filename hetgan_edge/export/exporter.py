"""One source model, as the files of any setting."""

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.cards import CARD_KEY, FileCard, Quality
from hetgan_edge.converters.writers.onnx.writer import write_onnx
from hetgan_edge.converters.writers.tflite.writer import write_tflite
from hetgan_edge.data.arrays import counted
from hetgan_edge.data.folders import Sample
from hetgan_edge.errors import InputError
from hetgan_edge.export.recognition import Subject, as_it_is, recognise
from hetgan_edge.export.seams import inexact_halo
from hetgan_edge.export.source import open_source
from hetgan_edge.export.tile import choose_tile
from hetgan_edge.graph.geometry import macs_per_pixel, measure_geometry
from hetgan_edge.graph.ir import Conv, Graph
from hetgan_edge.graph.lowering.phases import in_phases, quicker_in_phases
from hetgan_edge.options import Model
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.quantizer import Quantizer
from hetgan_edge.quant.settings import SETTINGS, Setting
from hetgan_edge.runtime.denoiser import open_bytes
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.validation.tally import Candidate, Row

FORMATS = ("tflite", "onnx")


class NothingToQuantizeError(InputError):
    """An int8 setting would leave this model in float."""


@dataclass(frozen=True)
class Export:
    """One setting's graph and card, from which its three files follow."""

    graph: Graph
    card: FileCard
    calibration: Calibration
    keep_transposed: bool = False

    @property
    def tflite_graph(self) -> Graph:
        return self.graph if self.keep_transposed else in_phases(self.graph, quicker_in_phases)

    def file_name(self, suffix: str) -> str:
        return f"{self.card.name}.{self.card.precision}.{suffix}"

    def contents(self, suffix: str) -> bytes:
        if suffix == "json":
            return (self.card.model_dump_json(indent=2) + "\n").encode()
        metadata = {CARD_KEY: self.card.model_dump_json()}
        half = SETTINGS[self.card.setting].weights == "float16"
        named, tile = self.card.target is not None, self.card.tile_size
        if suffix == "onnx":
            return write_onnx(self.graph, metadata, half, named)
        return write_tflite(self.tflite_graph, tile, metadata, half, named)

    def files(self, folder: Path) -> dict[Path, bytes]:
        return {
            folder / self.file_name(suffix): self.contents(suffix) for suffix in (*FORMATS, "json")
        }

    def candidate(self, suffix: str, threads: int | None = None) -> Candidate:
        denoiser = open_bytes(self.contents(suffix), self.file_name(suffix), threads)
        return Candidate(self.card.name, self.card.setting, denoiser)

    def measured(self, rows: list[Row], data: str, has_clean: bool) -> "Export":
        """With its two files' scores on its card. Only the files' metadata changes."""
        quality = {}
        for suffix, row in zip(FORMATS, rows, strict=True):
            scores = {name: round(value, 4) for name, value in vars(row.scores).items()}
            quality[suffix] = Quality(**scores, psnr_drop=_drop(row, has_clean))
        return replace(
            self, card=self.card.model_copy(update={"quality": quality, "validated_on": data})
        )


def _drop(row: Row, has_clean: bool) -> float | None:
    return round(row.drop.psnr if row.drop else 0, 4) if has_clean else None


class Exporter:
    """`calibration` is empty for generated images. `tile` is the TFLite file's."""

    def __init__(
        self,
        subject: Subject,
        calibration: list[Sample] | None = None,
        tile: int | str | None = None,
        halo: int | None = None,
        clean_targets: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.subject, self.source = subject, (source := subject.source)
        self.exact = self.geometry = measure_geometry(source.graph)
        patches = Calibration(calibration or [], subject.task, clean_targets)
        self.tiling_drop: float | None = None
        if inexact := inexact_halo(source.graph, self.exact, patches, halo, source.name):
            self.geometry = replace(self.exact, receptive_radius=inexact[0])
            self.tiling_drop = inexact[1] and round(inexact[1], 4)
        self.exact = self.geometry if self.exact.global_reach else self.exact
        self.tile = choose_tile(tile, self.geometry, source.name)
        self.calibrated_on = counted(calibration) if calibration else "generated dead-leaves images"
        self.calibration = replace(patches, broad=True)
        self.quantizer = Quantizer(
            source.graph, self.calibration, source.path or source.name, progress
        )

    def tiling_notes(self) -> list[str]:
        if self.geometry == self.exact and not self.exact.global_reach:
            return []
        cause = "looks at the whole image" if self.exact.global_reach else "sees past its halo"
        return [
            f"{self.source.name} {cause}, so with a halo of {self.geometry.halo} its tiles cannot "
            "join exactly. The files are scored in their tiles, against float on whole images."
        ]

    def reference(self) -> Candidate:
        """The float file with the exact halo, which the others are compared with."""
        exporter = copy.copy(self)
        if self.geometry != self.exact:
            exporter.geometry, exporter.tiling_drop = self.exact, None
            exporter.tile = choose_tile(None, self.exact, self.source.name)
        return exporter(SETTINGS["fp32"]).candidate("tflite")

    def keeping_float(self, layers: Collection[str]) -> "Exporter":
        """A copy whose settings leave these layers in float."""
        exporter, context = copy.copy(self), self.quantizer.context
        exporter.quantizer = Quantizer(
            self.source.graph, context.calibration, context.source, context.progress, layers
        )
        return exporter

    def __call__(self, setting: Setting, precision: str | None = None) -> Export:
        graph = self.quantizer(setting)
        convs = [node.op for node in graph.nodes if isinstance(node.op, Conv)]
        kept = any(node.keep_float for node in graph.nodes)
        if setting.weights == "int8" and (kept or not graph.integer):
            if all(op.weight_scale is None for op in convs):
                layers = "depthwise-separable " * (setting.activations == "separable")
                raise NothingToQuantizeError(
                    f"{self.source.name}: has no {layers}layer for {setting.name} to quantize"
                )
        signature, (height, width) = self.source.graph.signature, self.tile
        finding, quantized = self.subject.finding, setting.weights == "int8"
        card = FileCard(
            name=self.source.name.encode(errors="backslashreplace").decode(),
            task=finding.task.name,
            recognised=finding.recognised,
            precision=precision or setting.name,
            setting=setting.name,
            channels=signature.channels,
            tflite_type="int8" if graph.integer else "float32",
            onnx_type="uint8" if graph.integer else "float32",
            tile=height,
            tile_width=None if width == height else width,
            stride=self.geometry.stride,
            halo=self.geometry.halo,
            receptive_radius=self.exact.receptive_radius,
            global_reach=self.geometry.global_reach,
            tiling_drop=self.tiling_drop,
            fill=graph.fill,
            macs_per_pixel=macs_per_pixel(self.source.graph),
            noise=self.subject.noise,
            source_sha256=self.source.sha256,
            source_convention=None if finding.preprocessing == PLAIN else finding.preprocessing,
            calibrated_on=self.calibrated_on if quantized else None,
            calibrated_range=self.calibration.narrowed_range if graph.qparams else None,
            signature=None if signature.is_plain else signature,
        )
        return Export(graph, card, self.calibration)


def export_float(model: Model, takes_level: bool = False) -> Export:
    """With `takes_level`, a channel beside the image's is known to be a noise level."""
    source = open_source(model)
    told = takes_level and source.graph.signature.has_extra_plane
    return Exporter(recognise(source, Declared("denoise" if told else None)))(SETTINGS["fp32"])


def export_float_and_int8(model: Model) -> list[Export]:
    """The quickest int8 setting: every all-integer one runs at the same speed."""
    exporter = Exporter(as_it_is(open_source(model)))
    return [exporter(SETTINGS[name]) for name in ("fp32", "int8-minmax")]
