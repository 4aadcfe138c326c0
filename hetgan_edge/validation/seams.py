"""Images that cross a seam, for a file with no exact halo whose tile holds the others whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hetgan_edge.cards import FileCard
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.protocols import Case, Images

BREADTH = 256
LEAST_WINDOW = 32


@dataclass(frozen=True, kw_only=True)
class AcrossTiles(Images):
    """A strip of two whole tiles in each direction, with another scene at each end.

    So the tiles' statistics differ, as those of a photo's parts do. Only the scene at the seam is
    scored, in a window that has as much seam for its area as a large photo has.
    """

    card: FileCard

    def condition(self, task: Task) -> str:
        return f"{super().condition(task)}, across tiles"

    def cases(self, task: Task) -> Iterator[Case]:
        scenes = list(islice(super().cases(task), 6))
        for axis in 0, 1:
            chosen = [scenes[(3 * axis + place) % len(scenes)] for place in range(3)]
            yield self._strip(chosen, axis, task)

    def _strip(self, scenes: list[Case], axis: int, task: Task) -> Case:
        tile, halo, scale = self.card.tile_size[axis], self.card.halo, task.signature.scale
        seam, breadth = tile - halo, min(BREADTH, self.card.tile_size[1 - axis])
        half = min(max((tile - 2 * halo) // 4, LEAST_WINDOW // 2), seam)

        def spread(image: Pixels, length: int, factor: int = 1) -> Pixels:
            """Repeated or cut to this length, and to the strip's breadth."""
            image = image.take(np.arange(length * factor), axis, mode="wrap")
            return image.take(np.arange(breadth * factor), 1 - axis, mode="wrap")

        middle, before, after = scenes
        lengths = seam - half, 2 * half, seam - half
        parts = map(spread, (before.noisy, middle.noisy, after.noisy), lengths)
        noisy = np.concatenate(list(parts), axis)
        uniform = sum(each.channels for each in task.signature.inputs if each.uniform)
        if uniform:
            noisy[..., -uniform:] = middle.noisy[0, 0, -uniform:]
        window = slice((seam - half) * scale, (seam + half) * scale), slice(None)
        clean, sources = spread(middle.clean, 2 * half, scale), middle.sources
        name = f"{middle.name} ({('down', 'across')[axis]})"
        return Case(name, noisy, clean, (window[axis], window[1 - axis]), sources)
