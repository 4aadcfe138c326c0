"""What a static tile costs on a whole photo, and the tiles that are worth a compiler's time."""

import math

from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.tiling import plan_axis, round_up

# A phone's usual photo, of 12 megapixels.
PHOTO = 3000, 4000
SMALLEST, LARGEST = 128, 1280
# Each candidate is up to this many times as wide as the last.
RUNG = 1.4


def tiles_in_photo(geometry: Geometry, tile: int) -> int:
    return math.prod(len(plan_axis(side, geometry, tile, True)) for side in PHOTO)


def candidate_tiles(geometry: Geometry) -> list[int]:
    """On each rung of a ladder of sizes, the tile that computes the fewest pixels of the photo."""
    step = math.lcm(geometry.stride, 8)
    low, tiles = round_up(max(SMALLEST, 3 * geometry.halo), step), []
    while low <= LARGEST:
        high = round_up(math.ceil(low * RUNG), step)
        rung = range(low, min(high, LARGEST + 1), step)
        tiles.append(min(rung, key=lambda tile: tiles_in_photo(geometry, tile) * tile**2))
        low = high
    return tiles
