"""How the page gives a `.tflite` file another tile, which LiteRT.js cannot do.

The file's shapes are 32-bit numbers, and most models' follow the tile's sides in a straight line.
"""

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.cards import FileCard
from hetgan_edge.runtime.litert.file import TFLiteFile
from hetgan_edge.runtime.litert.tile import with_tile

# In strides, more than the tile's sides. A layer that rounds a size shows at one of these.
CHECKED = ((2, 3), (5, 7), (-1, -1), (31, 16))


def size_changes(data: bytes, card: FileCard) -> list[list[int]] | None:
    """For each number that follows the tile: its index, and what a stride more of height and of
    width adds to it. None if the file holds only at its own tile."""
    if card.static:
        return None
    file, (height, width) = TFLiteFile(data, card.name), card.tile_size

    def change(down: int, across: int) -> NDArray[np.int32]:
        sides = height + down * card.stride, width + across * card.stride
        files = with_tile(file, card.tile, *sides), data
        resized, own = (np.frombuffer(each, "<i4", len(data) // 4) for each in files)
        return resized - own

    taller, wider = change(1, 0), change(0, 1)
    if any((change(a, b) != a * taller + b * wider).any() for a, b in CHECKED):
        return None
    places = np.flatnonzero(taller | wider)
    return np.stack([places, taller[places], wider[places]], 1).tolist()
