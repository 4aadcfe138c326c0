"""The most saturated places in a set of photos, where a file that clips colours does worst."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.read import read_pixels

# In levels between neighbours. On a flatter crop, such as a clear sky, a drop in dB has no bound.
LEAST_TEXTURE = 3


def saturated_crops(photos: Iterable[Path], side: int, count: int) -> dict[str, Pixels]:
    """Each photo's square with the greatest mean of max - min over the channels; the best ones."""

    def means(values: Pixels) -> Pixels:
        """Of each square, by its top left corner."""
        filtered = uniform_filter(values.astype(np.float32), side, origin=-(side // 2))
        return filtered[: len(values) - side + 1, : values.shape[1] - side + 1]

    found = []
    for path in photos:
        photo = read_pixels(path, 3)
        slopes = np.abs(np.diff(photo.astype(int), axis=1, append=photo[:, -1:])).mean(2)
        chroma = means(np.ptp(photo, axis=2)) * (means(slopes) >= LEAST_TEXTURE)
        top, left = np.unravel_index(chroma.argmax(), chroma.shape)
        found.append((chroma.max(), path.stem, photo[top : top + side, left : left + side]))
    return {name: crop for _, name, crop in sorted(found, key=lambda each: -each[0])[:count]}
