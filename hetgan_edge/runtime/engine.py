"""What the tiler needs from a runtime, and how a file's numbers stand for pixels."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from hetgan_edge.cards import FileCard
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.images.pixels import Pixels, from_float, to_float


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


class Engine(Protocol):
    """One loaded file. `size` is (height, width), with None where any will do."""

    runtime: str
    card: FileCard | None
    channels: int
    size: tuple[int | None, int | None]
    free_dimensions: tuple[str, ...]  # the names, if any, of the sides that are None
    input: Encoding
    output: Encoding
    quantized: bool  # whether any activation is an integer
    geometry: Geometry
    macs_per_pixel: int | None
    bytes_per_pixel: float | None  # of the largest activation, for each pixel of the image

    def run(self, tile: Pixels) -> Pixels:
        """(height, width, channels) in the `input` encoding to the same in `output`."""

    def operators(self) -> Operators: ...


@runtime_checkable
class InPlace(Protocol):
    """An engine whose tensors can be written and read where they are."""

    def run_bytes(self, tile: Pixels, inside: tuple[slice, slice], result: Pixels) -> None:
        """Put `inside` of the 8-bit `tile`'s output in `result`. Both encodings must have masks."""
