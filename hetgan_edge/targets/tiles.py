"""What a static tile costs on a whole photo, and the tiles that are worth a compiler's time."""

import math

from hetgan_edge.cards import LARGEST_TILE, FileCard
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.tiling import plan_axis, round_up

# A phone's usual photo, of 12 megapixels.
PHOTO = 3000, 4000
SMALLEST, LARGEST = 128, 1280
# Each candidate is up to this many times as wide as the last.
RUNG = 1.4


def tiles_in_photo(card: FileCard, tile: int | None = None) -> int:
    """Of this side, or else of the card's size."""
    geometry, size = Geometry(card.stride, card.halo), (tile, tile) if tile else card.tile_size
    packed = 2 if card.task == "raw" else 1
    axes = zip(PHOTO, size, strict=True)
    return math.prod(len(plan_axis(n // packed, geometry, side, True)) for n, side in axes)


def candidate_tiles(card: FileCard) -> list[int]:
    """The card's tile, and on each rung of a ladder of sizes the one that computes least."""
    step, largest = math.lcm(card.stride, 8), min(max(LARGEST, 5 * card.halo), LARGEST_TILE)
    low, tiles = round_up(max(SMALLEST, 3 * card.halo), step), {card.tile}
    while low <= largest:
        high = round_up(math.ceil(low * RUNG), step)
        rung = range(low, min(high, largest + 1), step)
        tiles.add(min(rung, key=lambda tile: tiles_in_photo(card, tile) * tile**2))
        low = high
    return sorted(tiles)
