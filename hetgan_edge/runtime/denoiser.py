"""A model file, loaded, as a function from an image of any size to the denoised image."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.graph.ops.windows import NUMPY_FILLS
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.models.catalogue import bundled_int8, is_bundled, locate
from hetgan_edge.progress import Progress, silent
from hetgan_edge.runtime.engine import Engine, InPlace
from hetgan_edge.runtime.foreign import WHOLE_BYTES
from hetgan_edge.runtime.tiling import Span, plan_axis, plan_free, round_up
from hetgan_edge.runtime.whole import whole_size
from hetgan_edge.signature import Fill, TaskName

# Larger tiles repeat less of their halos. A few activations of this size are alive at once.
ACTIVATION_BYTES = 28_000_000
ALIVE_AT_ONCE = 4
SMALLEST_TILE = 512
# Bytes a pixel to assume at least: XNNPACK's tables of pointers grow with any network's tile.
SLIMMEST = 28


@dataclass(frozen=True)
class Denoiser:
    """`name` is what to call the file in messages. Threads may share a `Denoiser`.

    A model with several inputs is given their channels stacked. With `sigma`, in levels of 255, one
    that takes a noise level is given the image alone. With `own_tiles`, a file is run in the tiles
    that its card gives an app. `task` is set once it is known.
    """

    engine: Engine
    name: str
    data: bytes = field(repr=False)
    sigma: float | None = None
    own_tiles: bool = False
    task: TaskName | None = None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def plan(self, height: int, width: int, tile: int | None = None) -> list[tuple[Span, Span]]:
        if whole := whole_size(self.engine, height, width):
            return [
                (
                    Span(slice(0, whole[0]), slice(0, height)),
                    Span(slice(0, whole[1]), slice(0, width)),
                )
            ]
        geometry, card = self.engine.geometry, self.engine.card
        if self.own_tiles and card and not any(self.engine.size):
            axes = zip((height, width), card.tile_size, strict=True)
            rows, columns = (plan_axis(n, geometry, side, n > side) for n, side in axes)
            return list(product(rows, columns))
        side = round_up(tile or max(SMALLEST_TILE, 4 * geometry.halo), geometry.stride)
        if tile is None and self.engine.size == (None, None):
            # No halo is exact for a model that sees everything, so its tiles are the largest.
            budget = WHOLE_BYTES / ALIVE_AT_ONCE if geometry.global_reach else ACTIVATION_BYTES
            roomy = budget / max(self.engine.bytes_per_pixel, SLIMMEST)
            return list(product(*plan_free(height, width, geometry, max(int(roomy), side * side))))
        if side <= 2 * geometry.halo:
            raise InputError(f"{self.name}: needs a tile of over {2 * geometry.halo} pixels")
        rows, columns = (
            plan_axis(length, geometry, fixed or side, fixed is not None)
            for length, fixed in zip((height, width), self.engine.size, strict=True)
        )
        return list(product(rows, columns))

    def __call__(
        self, image: Pixels, tile: int | None = None, progress: Progress = silent
    ) -> Pixels:
        """Denoise (height, width, the model's channels), giving the signature's shape, same type.

        The result does not depend on `tile`, unless the card has no exact halo.
        Float results are not clipped.
        """
        engine = self.engine
        masked = None not in (engine.input.pixel_mask, engine.output.pixel_mask)
        alone = len(engine.layout.inputs) == 1 and self.sigma is None
        if not (image.dtype == np.uint8 and masked and alone and isinstance(engine, InPlace)):
            return self.map_tiles(image, lambda pixels, _: self.run_tile(pixels), tile, progress)
        result = np.empty(engine.signature.output_shape(*image.shape[:2]), image.dtype)
        for pixels, _, row, column in self._tiles(image, tile, progress):
            engine.run_bytes(pixels, (row.inside, column.inside), result[row.keep, column.keep])
        return result

    def run_tile(self, pixels: Pixels) -> Pixels:
        tile = self.engine.input.encode(pixels)
        if self.sigma is not None:
            level = self.engine.input.encode(np.full((1, 1, 1), self.sigma / 255, np.float32))
            tile = np.dstack([tile, np.broadcast_to(level, (*tile.shape[:2], 1))])
        if tile.shape[2] != self.engine.channels:
            raise InputError(
                f"{self.name}: maps {self.engine.signature}, and was given {tile.shape[2]} channels"
            )
        output = self.engine.run_checked(tile)
        if output.dtype.kind == "f" and not np.isfinite(output).all():
            raise InputError(f"{self.name}: gives NaN or infinite pixels")
        return self.engine.output.decode(output, pixels.dtype)

    def map_tiles(
        self,
        image: Pixels,
        process: Callable[[Pixels, tuple[int, int]], Pixels],
        tile: int | None = None,
        progress: Progress = silent,
    ) -> Pixels:
        """Join the results of `process`, which gets each tile and its top left corner."""
        result, size = None, self.engine.signature.output_shape(*image.shape[:2])[:2]
        for pixels, corner, row, column in self._tiles(image, tile, progress):
            output = process(pixels, corner)
            if result is None:
                result = np.empty((*size, output.shape[2]), image.dtype)
            result[row.keep, column.keep] = output[row.inside, column.inside]
        assert result is not None
        return result

    def _tiles(
        self, image: Pixels, tile: int | None, progress: Progress
    ) -> Iterator[tuple[Pixels, tuple[int, int], Span, Span]]:
        """Each tile, its top left corner, and its rows and columns in the output."""
        plan, scale = self.plan(len(image), image.shape[1], tile), self.engine.signature.scale
        for index, (row, column) in enumerate(plan):
            pixels, corner = (
                cut(image, row, column, self.engine.fill),
                (row.read.start, column.read.start),
            )
            yield pixels, corner, row.scaled(scale), column.scaled(scale)
            progress("Denoising", (index + 1) / len(plan))


def cut(image: Pixels, row: Span, column: Span, fill: Fill = "symmetric") -> Pixels:
    """A tile of `image`, filled past its bottom and right edges."""
    rows, columns = row.read, column.read
    if rows.stop <= image.shape[0] and columns.stop <= image.shape[1]:
        return image[rows, columns]
    # The mirror can reach back beyond the tile's own start.
    top = max(min(rows.start, 2 * image.shape[0] - rows.stop - 1), 0)
    left = max(min(columns.start, 2 * image.shape[1] - columns.stop - 1), 0)
    part = image[top : rows.stop, left : columns.stop]
    missing = rows.stop - top - part.shape[0], columns.stop - left - part.shape[1]
    padded = np.pad(part, [(0, missing[0]), (0, missing[1]), (0, 0)], NUMPY_FILLS[fill])
    return padded[rows.start - top :, columns.start - left :]


def thread_count(threads: int | None) -> int:
    """`threads`, or every core that this process may use."""
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if not 1 <= threads <= 1024:
        raise InputError(f"--threads must be from 1 to 1024, not {threads}")
    return threads


def open_bytes(data: bytes, name: str, threads: int | None = None) -> Denoiser:
    """Load the contents of a file called `name`. Each runtime is imported only if needed."""
    if name.lower().endswith(".tflite"):
        from hetgan_edge.runtime.litert.engine import LiteRTEngine

        return Denoiser(LiteRTEngine(data, name, thread_count(threads)), name, data)
    if name.lower().endswith(".mlpackage"):
        from hetgan_edge.runtime.coreml.engine import CoreMLEngine

        return Denoiser(CoreMLEngine(data, name), name, data)
    import onnx

    from hetgan_edge.runtime.ort.engine import OrtEngine

    engine = OrtEngine(onnx.load_from_string(data), name, thread_count(threads))
    return Denoiser(engine, name, data)


def load_denoiser(model: str | Path = DEFAULT_MODEL, threads: int | None = None) -> Denoiser:
    """Load a `.tflite` or `.onnx` file, or a bundled model's int8 file."""
    path = bundled_int8(str(model)) if is_bundled(model) else locate(model)
    if path.suffix.lower() == ".safetensors":
        raise InputError(f"{path}: is a checkpoint; convert it first")
    if path.suffix.lower() == ".tflite":
        with blaming(path, "cannot read"):
            return open_bytes(path.read_bytes(), str(path), threads)
    from hetgan_edge.converters.readers.onnx.file import load_onnx
    from hetgan_edge.runtime.ort.engine import OrtEngine

    proto = load_onnx(path)
    return Denoiser(
        OrtEngine(proto, path, thread_count(threads)), str(path), proto.SerializeToString()
    )
