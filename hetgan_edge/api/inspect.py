"""`inspect`: what is in a model file, and which back ends will take it."""

from dataclasses import dataclass
from pathlib import Path

from hetgan_edge.cards import FileCard, WeightsCard
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.export.opening import open_model
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.options import Model, is_exported
from hetgan_edge.runtime.backends import Verdict, verdicts
from hetgan_edge.signature import Signature
from hetgan_edge.targets.check import npu_verdicts


@dataclass(frozen=True)
class Inspection:
    """For ONNX, `operators` are those of the graph as ONNX Runtime optimises it.

    `geometry_source` says where stride, halo and receptive field come from: the `card`, or
    `measured` by running the file. They are None for a file that cannot be tiled: `obstacle` says
    why, and `most_pixels` is the largest photo that it takes in one piece.
    """

    file: str
    size_bytes: int
    channels: int
    signature: Signature
    input_type: str
    input_size: tuple[int | None, int | None]
    operators: dict[str, int]
    partitions: int | None
    macs_per_pixel: int
    stride: int | None
    halo: int | None
    receptive_field: int | None
    geometry_source: str
    global_reach: bool
    obstacle: str | None
    most_pixels: int | None
    backends: list[Verdict]
    npus: list[Verdict]
    card: FileCard | None
    weights: WeightsCard | None


def inspect(model: Model = DEFAULT_MODEL) -> Inspection:
    """Describe the file that `denoise` would run for `model`."""
    denoiser = open_model(model)
    engine, weights = denoiser.engine, None
    if isinstance(model, str | Path) and not is_exported(model):
        weights = read_weights_card(locate(model))
    operators, card = engine.operators(), engine.card
    geometry = None if engine.obstacle else engine.geometry
    static = engine.runtime == "litert" or not engine.free_dimensions
    return Inspection(
        file=Path(denoiser.name).name,
        size_bytes=len(denoiser.data),
        channels=engine.signature.channels,
        signature=engine.signature,
        input_type=engine.input.dtype.name,
        input_size=card.tile_size if card and static else engine.size,
        operators=operators.counts,
        partitions=operators.partitions,
        macs_per_pixel=engine.macs_per_pixel,
        stride=geometry.stride if geometry else None,
        halo=geometry.halo if geometry else None,
        receptive_field=2 * (card or geometry).receptive_radius + geometry.stride
        if geometry
        else None,
        geometry_source="card" if card else "measured",
        global_reach=engine.geometry.global_reach,
        obstacle=engine.obstacle,
        most_pixels=engine.measurement.most_pixels
        if engine.measurement and engine.obstacle
        else None,
        backends=verdicts(engine),
        npus=npu_verdicts(denoiser),
        card=card,
        weights=weights,
    )
