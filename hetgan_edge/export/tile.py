"""The size of a static file's tile: the user's, or one that wastes little of a usual photo."""

import math
import re

from hetgan_edge.cards import LARGEST_TILE
from hetgan_edge.errors import InputError
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.tiling import plan_axis, round_up

# Phones' usual 12 MP photos, and how many times their pixels a default tile may compute.
USUAL_PHOTOS = ((3000, 4000), (3024, 4032))
MOST_COMPUTED = 1.4
LARGEST_DEFAULT_TILE = 1280


def choose_tile(asked: int | str | None, geometry: Geometry, model: str) -> tuple[int, int]:
    """The height and width. `asked` is a side, or `WIDTHxHEIGHT`."""
    asked = default_tile(geometry) if asked is None else asked
    if not (sides := re.fullmatch(r"(-?\d{1,9})(?:[xX](\d{1,9}))?", str(asked))):
        raise InputError(f"--tile must be a side such as 512, or WIDTHxHEIGHT, not {asked!r}")
    width, height = int(sides[1]), int(sides[2] or sides[1])
    stride, halo = geometry.stride, geometry.halo
    if any(side % stride or not 2 * halo < side <= LARGEST_TILE for side in (height, width)):
        raise InputError(
            f"{model}: needs a tile from {2 * halo + stride} to {LARGEST_TILE} "
            f"that is a multiple of {stride}, not {asked}"
        )
    return height, width


def default_tile(geometry: Geometry) -> int:
    """From about twelve halos up, the first tile that wastes little of a usual photo.

    A static file's last row and column of tiles overlap the others, so the waste is not steady.
    """

    def computed(tile: int) -> float:
        return max(
            math.prod(len(plan_axis(side, geometry, tile, True)) * tile / side for side in photo)
            for photo in USUAL_PHOTOS
        )

    halo, step = geometry.halo, math.lcm(geometry.stride, 16)
    # The larger a tile, the nearer its statistics are to the whole photo's.
    least = 1024 if geometry.global_reach else 256
    first = round_up(
        min(max(round_up(12 * halo, 128), least), max(4 * halo, 1024)), geometry.stride
    )
    tiles = [first, *range(round_up(first + 1, step), LARGEST_DEFAULT_TILE + 1, step)]
    return min(tiles, key=lambda tile: max(computed(tile), MOST_COMPUTED))
