"""What the tiler needs from a runtime, and how a file's numbers stand for pixels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from hetgan_edge.cards import FileCard
from hetgan_edge.errors import InputError
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.graph.layout import ImageLayout
from hetgan_edge.images.pixels import Floats, Pixels, from_float, to_float
from hetgan_edge.runtime.footprint import Footprint
from hetgan_edge.runtime.foreign import Measurement, measure
from hetgan_edge.runtime.probe import Size, probe
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.signature import Fill, Signature


@dataclass(frozen=True)
class Encoding:
    """A tensor of `dtype` stands for the brightness `scale * (value - zero_point)`, 0 to 1."""

    dtype: np.dtype[Any]
    scale: float = 1.0
    zero_point: int = 0

    @property
    def pixel_mask(self) -> int | None:
        """What to XOR with, if the tensor's bytes are 8-bit pixels."""
        exact = self.dtype.itemsize == 1 and abs(self.scale * 255 - 1) < 1e-6
        return -self.zero_point if exact and self.zero_point == np.iinfo(self.dtype).min else None

    def encode(self, pixels: Pixels) -> Pixels:
        if pixels.dtype == np.uint8 and (mask := self.pixel_mask) is not None:
            return (pixels ^ np.uint8(mask)).view(self.dtype)
        values = to_float(pixels)
        if self.dtype.kind == "f":
            return values.astype(self.dtype, copy=False)
        limits = np.iinfo(self.dtype)
        steps = np.rint(values / np.float32(self.scale)) + self.zero_point
        return np.clip(steps, limits.min, limits.max).astype(self.dtype)

    def decode(self, values: Pixels, dtype: np.dtype[Any]) -> Pixels:
        if dtype == np.uint8 and (mask := self.pixel_mask) is not None:
            return values.view(np.uint8) ^ np.uint8(mask)
        return from_float(
            (values.astype(np.float32) - self.zero_point) * np.float32(self.scale), dtype
        )


@dataclass(frozen=True)
class Operators:
    """A file's operators by name, and those of them that miss the runtime's fast path."""

    counts: dict[str, int]
    fallbacks: dict[str, int]
    partitions: int | None = None

    @property
    def delegated(self) -> float:
        return 1 - sum(self.fallbacks.values()) / max(sum(self.counts.values()), 1)


class Engine(ABC):
    """One loaded file, which threads may share. `size` is (height, width), with None where any
    will do."""

    runtime: str
    source: object  # what to call the file in messages
    card: FileCard | None
    layout: ImageLayout
    size: Size
    free_dimensions: tuple[str, ...] = ()  # the names, if any, of the sides that are None
    input: Encoding
    output: Encoding
    quantized: bool  # whether any weight or activation is narrower than float32
    integer_activations: bool

    @abstractmethod
    def run(self, tile: Pixels) -> Pixels:
        """(height, width, `channels`) in the `input` encoding to an image in `output`."""

    @property
    def channels(self) -> int:
        """Of all the inputs, which a tile holds stacked."""
        return self.layout.channels

    def run_checked(self, tile: Pixels) -> Pixels:
        """The same, refused unless the output has the signature's shape."""
        output = self.run(tile)
        self.require_shape(tile, output)
        return output

    def as_image(self, tile: Pixels, output: Pixels) -> Pixels:
        """A runtime's `output` for `tile`, as (height, width, channels)."""
        if output.ndim != 4 or len(output) != 1:
            raise InputError(f"{self.source}: turns {tile.shape} into {output.shape}, not an image")
        return output[0].transpose(1, 2, 0) if self.layout.channels_first else output[0]

    def require_shape(self, tile: Pixels, output: Pixels) -> None:
        if output.shape != self.signature.output_shape(*tile.shape[:2]):
            raise InputError(f"{self.source}: turns {tile.shape} into {output.shape}, not an image")

    @abstractmethod
    def footprint(self, height: int, width: int) -> Footprint:
        """Raises `InputError` if the file cannot run at this size."""

    @abstractmethod
    def dequantized(self) -> bytes:
        """The same operators on float32 tensors. Its timing is right; its pixels need not be."""

    @abstractmethod
    def for_probing(self) -> "Engine":
        """The file in float, where rounding would hide how far it sees."""

    @abstractmethod
    def operators(self) -> Operators: ...

    @cached_property
    def measurement(self) -> Measurement | None:
        """What is found out about a file that has no card to say it."""

        def output_shape(*sides: int) -> tuple[int, ...]:
            return self.run(np.zeros((*sides, self.channels), self.input.dtype)).shape

        if self.card:
            return None
        channels = self.layout.inputs[0].channels
        return measure(self.size, channels, output_shape, self.footprint, self._probe)

    def _probe(self, unit: int) -> Geometry | str:
        if self.layout.inputs[1:]:
            return "it has several inputs, which only `convert` follows"
        engine = self.for_probing()

        def run(image: Floats) -> Floats:
            output = engine.run(engine.input.encode(image))
            if output.shape != image.shape:
                raise InputError(f"{self.source}: does not run at this size")
            return engine.output.decode(output, image.dtype)

        with np.errstate(all="ignore"):
            return probe(run, self.size, self.channels, unit)

    @cached_property
    def signature(self) -> Signature:
        if self.card:
            return self.card.signature or Signature.of(self.card.channels)
        assert self.measurement
        inputs, channels, scale = (
            self.layout.inputs,
            self.measurement.output_channels,
            self.measurement.scale,
        )
        if len(inputs) == 1:  # Its name is of no use to anyone.
            return Signature.of(self.channels, channels, scale)
        return Signature(inputs=inputs, output_channels=channels, scale=scale)

    @property
    def obstacle(self) -> str | None:
        """Why the file cannot be tiled, if it cannot."""
        return self.measurement.obstacle if self.measurement else None

    @property
    def largest_side(self) -> int | None:
        """Of a square image, if the file has a fixed size and cannot be tiled."""
        return min(filter(None, self.size), default=None) if self.obstacle else None

    @property
    def geometry(self) -> Geometry:
        if card := self.card:
            return Geometry(card.stride, min(card.receptive_radius, card.halo), card.global_reach)
        assert self.measurement
        return self.measurement.geometry

    @property
    def fill(self) -> Fill:
        """How to pad an image's bottom and right edges."""
        return self.card.fill if self.card else "symmetric"

    @property
    def macs_per_pixel(self) -> int:
        known = self.card or self.measurement
        assert known
        return known.macs_per_pixel

    @cached_property
    def bytes_per_pixel(self) -> float:
        """Of the largest activation, for each pixel of the image."""
        if self.measurement:
            values = self.measurement.values_per_pixel
        else:
            side = round_up(64, self.geometry.stride)
            values = self.footprint(side, side).widest
        return values * self.input.dtype.itemsize


@runtime_checkable
class InPlace(Protocol):
    """An engine whose tensors can be written and read where they are."""

    def run_bytes(self, tile: Pixels, inside: tuple[slice, slice], result: Pixels) -> None:
        """Put `inside` of the 8-bit `tile`'s output in `result`. Both encodings must have masks."""


def one_encoding(encodings: list[Encoding], source: object) -> Encoding:
    if len(set(encodings)) > 1:
        raise InputError(f"{source}: its inputs differ in type or scale; convert its float source")
    return encodings[0]


def training_mode(source: object, part: str) -> InputError:
    return InputError(
        f"{source}: was exported in training mode, as its {part} shows; "
        "export it again for inference (in PyTorch, after model.eval())"
    )
