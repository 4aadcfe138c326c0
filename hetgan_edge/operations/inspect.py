"""`inspect`: what is in a model file, and which back ends will take it."""

from dataclasses import dataclass
from pathlib import Path

from hetgan_edge.cards import FileCard, WeightsCard
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.models.catalogue import locate, read_weights_card
from hetgan_edge.operations.denoise import open_denoiser
from hetgan_edge.operations.options import Model, is_exported
from hetgan_edge.runtime.backends import Verdict, verdicts


@dataclass(frozen=True)
class Inspection:
    """For ONNX, `operators` are those of the graph as ONNX Runtime optimises it.

    `geometry_source` says where stride, halo and receptive field come from: the `card`, an
    analysis of the `graph`, or `assumed` values for a graph that cannot be followed.
    """

    file: str
    size_bytes: int
    channels: int
    input_type: str
    input_size: tuple[int | None, int | None]
    operators: dict[str, int]
    partitions: int | None
    macs_per_pixel: int | None
    stride: int
    halo: int
    receptive_field: int
    geometry_source: str
    backends: list[Verdict]
    card: FileCard | None
    weights: WeightsCard | None


def inspect(model: Model = DEFAULT_MODEL) -> Inspection:
    """Describe the file that `denoise` would run for `model`."""
    denoiser = open_denoiser(model)
    engine, weights = denoiser.engine, None
    if isinstance(model, str | Path) and not is_exported(model):
        weights = read_weights_card(locate(model))
    operators, geometry, card = engine.operators(), engine.geometry, engine.card
    return Inspection(
        file=Path(denoiser.name).name,
        size_bytes=len(denoiser.data),
        channels=engine.channels,
        input_type=engine.input.dtype.name,
        input_size=(card.tile, card.tile) if card and engine.runtime == "litert" else engine.size,
        operators=operators.counts,
        partitions=operators.partitions,
        macs_per_pixel=engine.macs_per_pixel,
        stride=geometry.stride,
        halo=geometry.halo,
        receptive_field=2 * geometry.receptive_radius + geometry.stride,
        geometry_source="card" if card else "assumed" if engine.macs_per_pixel is None else "graph",
        backends=verdicts(engine),
        card=card,
        weights=weights,
    )
