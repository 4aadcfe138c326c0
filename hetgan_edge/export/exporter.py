"""One source model, as the files of any setting."""

import copy
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from hetgan_edge.cards import FileCard
from hetgan_edge.data.arrays import counted
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.stabiliser import Transform
from hetgan_edge.errors import InputError
from hetgan_edge.export.files import Export, card_types
from hetgan_edge.export.overflow import with_storable_weights
from hetgan_edge.export.prepared import Prepared
from hetgan_edge.export.recognition import Subject, as_it_is, recognise
from hetgan_edge.export.seams import inexact_halo
from hetgan_edge.export.source import open_source
from hetgan_edge.graph.geometry import macs_per_pixel, measure_geometry
from hetgan_edge.graph.ir import Conv
from hetgan_edge.options import Halo, Model
from hetgan_edge.preprocessing import PLAIN
from hetgan_edge.progress import Progress, silent
from hetgan_edge.quant.quantizer import Quantizer
from hetgan_edge.quant.settings import SETTINGS, Setting
from hetgan_edge.runtime.denoiser import Denoiser, open_bytes
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.targets.catalogue import Target
from hetgan_edge.targets.tiles import Tiling, parse_tile
from hetgan_edge.tasks.calibration import Calibration
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.tasks.raw import StabilisedRaw
from hetgan_edge.validation.tally import Candidate

# Every all-integer setting runs at about the same speed, and this one is the quickest to make.
QUICK_INT8 = "int8-minmax"

# A file with general tensors pads every smaller image to its tile.
GENERAL_TILE = 256


class NothingToQuantizeError(InputError):
    """An int8 setting would leave this model in float."""


class Exporter:
    """`calibration` is empty for generated images. `tile` is the TFLite file's.

    With `prepared`, its integers are the ones written.
    """

    def __init__(
        self,
        subject: Subject,
        calibration: list[Sample] | None = None,
        tile: int | str | None = None,
        halo: Halo = "exact",
        clean_targets: bool = False,
        progress: Progress = silent,
        keep_float: Collection[str] = (),
        target: Target | None = None,
        prepared: Prepared | None = None,
    ) -> None:
        self.subject, self.source = subject, (source := subject.source)
        self.exact = self.geometry = measure_geometry(source.graph)
        patches = Calibration(calibration or [], subject.task, clean_targets)
        self.tiling_drop: float | None = None
        if inexact := inexact_halo(source.graph, self.exact, patches, halo, source.name):
            self.geometry = replace(self.exact, receptive_radius=inexact[0])
            self.tiling_drop = inexact[1] and round(inexact[1], 4)
        self._measured = halo is None and not self.exact.global_reach
        self.exact = self.geometry if self.exact.global_reach else self.exact
        self.tile = Tiling(self.geometry, subject.task.name).chosen(
            self._general_tile(tile), source.name
        )
        self.calibrated_on = counted(calibration) if calibration else "generated dead-leaves images"
        self.calibration = replace(patches, broad=True)
        name = source.path or source.name
        self._quantizer = partial(
            Quantizer, source.graph, self.calibration, name, progress, target=target
        )
        self.quantizer, self.prepared = self._quantizer(keep_float), prepared
        self.calibrated_range = self.calibration.narrowed_range
        if prepared:
            self.calibrated_on = prepared.origin.calibrated_on
            self.calibrated_range = prepared.origin.calibrated_range

    def _general_tile(self, asked: int | str | None) -> int | str | None:
        graph, name = self.source.graph, self.source.name
        if graph.size:
            only = "{1}x{0}".format(*graph.size)
            if asked is not None and parse_tile(asked) != graph.size:
                raise InputError(f"{name}: holds only at {only}; export it at the tile's size")
            return only
        side = round_up(max(GENERAL_TILE, 4 * self.geometry.halo), self.geometry.stride)
        return side if graph.general and asked is None else asked

    def tiling_notes(self) -> list[str]:
        if (graph := self.source.graph).general:
            files = "files hold" if graph.size else "TFLite file holds"
            return [
                f"{self.source.name} has tensors that are not images, as attention does, so its "
                f"{files} only at {self.tile[1]}x{self.tile[0]}. Its tiles do not join exactly, "
                "and the files are scored against float in the same tiles."
            ]
        if self.geometry == self.exact and not self.exact.global_reach:
            return []
        if self._measured:
            return [
                f"{self.source.name}'s exact halo of {self.exact.halo} would waste time. With "
                f"{self.geometry.halo}, its float tiles were within a level of a whole run, so the "
                "files use that and are scored in their tiles. For the exact one: --halo exact"
            ]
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
            exporter.tile = Tiling(self.exact, self.subject.task.name).chosen(
                None, self.source.name
            )
        return exporter(SETTINGS["fp32"]).candidate("tflite")

    def keeping_float(self, layers: Collection[str]) -> "Exporter":
        """A copy whose settings leave these layers in float."""
        exporter = copy.copy(self)
        exporter.quantizer = self._quantizer(layers)
        return exporter

    def __call__(self, setting: Setting, precision: str | None = None) -> Export:
        graph = (
            self.prepared.trained()
            if self.prepared and setting.trained
            else self.quantizer(setting)
        )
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
            **card_types(graph, None),
            tile=height,
            tile_width=None if width == height else width,
            stride=self.geometry.stride,
            halo=self.geometry.halo,
            receptive_radius=self.exact.receptive_radius,
            global_reach=self.geometry.global_reach,
            tiling_drop=self.tiling_drop,
            static=graph.general,
            fill=graph.fill,
            macs_per_pixel=macs_per_pixel(self.source.graph),
            noise=self.subject.noise,
            source_sha256=self.source.sha256,
            source_convention=None if finding.preprocessing == PLAIN else finding.preprocessing,
            calibrated_on=self.calibrated_on if quantized else None,
            calibrated_range=self.calibrated_range if graph.qparams else None,
            signature=None if signature.is_plain else signature,
            transform=Transform() if isinstance(self.subject.task, StabilisedRaw) else None,
        )
        return with_storable_weights(Export(graph, card, self.calibration))


def in_float(model: Model, threads: int | None = None, takes_level: bool = False) -> Denoiser:
    """Its float file. With `takes_level`, a channel beside the image's is a noise level."""
    source = open_source(model)
    told = takes_level and source.graph.signature.has_extra_plane
    exporter = Exporter(recognise(source, Declared("denoise" if told else None)))
    return exporter(SETTINGS["fp32"]).candidate("tflite", threads).denoiser


def for_timing(model: Model, *settings: str, named: bool = False) -> list[Denoiser]:
    """Its files in these settings, on one thread, with no trial of what it is for."""
    exporter = Exporter(as_it_is(open_source(model)))
    exports = (exporter(SETTINGS[name]) for name in settings)
    return [open_bytes(x.contents("tflite", named), x.file_name("tflite"), 1) for x in exports]
