"""What a static tile costs on a whole photo, and the tiles that cost little."""

import math
import re
from dataclasses import dataclass

from hetgan_edge.cards import LARGEST_TILE, FileCard
from hetgan_edge.errors import InputError
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.graph.ir import Pair
from hetgan_edge.runtime.tiling import plan_axis, round_up
from hetgan_edge.signature import TaskName
from hetgan_edge.tasks.catalogue import TASKS

# Phones' usual photos, of 12 megapixels. Costs are stated for the first.
PHOTO = (3000, 4000)
USUAL_PHOTOS = (PHOTO, (3024, 4032))
# How many times a photo's pixels a default tile may compute.
MOST_COMPUTED = 1.4
# Past this, a narrower halo is worth more than tiles that join exactly.
WASTEFUL = 1.6
SMALLEST, LARGEST = 128, 1280

# Each candidate for a compiler is up to this many times as wide as the last.
RUNG = 1.4


def parse_tile(asked: int | str) -> Pair:
    """The height and width, from a side or `WIDTHxHEIGHT`."""
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX](\d{1,9}))?", str(asked))):
        raise InputError(f"--tile must be a side such as 512, or WIDTHxHEIGHT, not {asked!r}")
    height, width = int(sides[2] or sides[1]), int(sides[1])
    if not 0 < min(height, width) <= max(height, width) <= LARGEST_TILE:
        raise InputError(f"--tile must have sides from 1 to {LARGEST_TILE}, not {asked}")
    return height, width


@dataclass(frozen=True)
class Tiling:
    geometry: Geometry
    task: TaskName | None = None

    @classmethod
    def of(cls, card: FileCard) -> "Tiling":
        return cls(Geometry(card.stride, card.halo), card.task)

    def count(self, tile: Pair, photo: Pair = PHOTO) -> int:
        """How many tiles the photo takes."""
        packing, axes = TASKS[self.task].packing, zip(photo, tile, strict=True)
        return math.prod(len(plan_axis(n // packing, self.geometry, t, True)) for n, t in axes)

    def pixels(self, tile: Pair, photo: Pair = PHOTO) -> int:
        """In all those tiles. The last row and column overlap the others, so it is not steady."""
        return self.count(tile, photo) * math.prod(tile)

    def chosen(self, asked: int | str | None, model: str) -> Pair:
        """The height and width. `asked` is a side, or `WIDTHxHEIGHT`."""
        asked = self.default() if asked is None else asked
        height, width = parse_tile(asked)
        stride, halo = self.geometry.stride, self.geometry.halo
        if any(side % stride or not 2 * halo < side <= LARGEST_TILE for side in (height, width)):
            raise InputError(
                f"{model}: needs a tile from {2 * halo + stride} to {LARGEST_TILE} "
                f"that is a multiple of {stride}, not {asked}"
            )
        return height, width

    @property
    def is_wasteful(self) -> bool:
        """Whether even the default tile spends much of its time on halos."""
        return self._computed(self.default()) > WASTEFUL

    def _computed(self, side: int) -> float:
        shares = (self.pixels((side, side), each) / math.prod(each) for each in USUAL_PHOTOS)
        return max(shares) * TASKS[self.task].packing ** 2

    def default(self) -> int:
        """From about twelve halos up, the first side that wastes little of a usual photo."""
        halo, stride = self.geometry.halo, self.geometry.stride
        # The larger a tile, the nearer its statistics are to the whole photo's.
        least, step = 1024 if self.geometry.global_reach else 256, math.lcm(stride, 16)
        first = round_up(min(max(round_up(12 * halo, 128), least), max(4 * halo, 1024)), stride)
        sides = [first, *range(round_up(first + 1, step), LARGEST + 1, step)]
        return min(sides, key=lambda side: max(self._computed(side), MOST_COMPUTED))

    def candidates(self) -> list[int]:
        """On each rung of a ladder of sides, the one that computes least."""
        halo, step, sides = self.geometry.halo, math.lcm(self.geometry.stride, 8), []
        low, largest = round_up(max(SMALLEST, 3 * halo), step), max(LARGEST, 5 * halo)
        while rung := range(low, min(math.ceil(low * RUNG), min(largest, LARGEST_TILE) + 1), step):
            sides.append(min(rung, key=lambda side: self.pixels((side, side))))
            low = rung[-1] + step
        return sides
