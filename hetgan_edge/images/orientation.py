"""The eight EXIF orientations, as views of an array."""

import re

from PIL import ExifTags, Image

from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.tiff_tags import whole_tags

# The direction of the rows and the columns, after a transpose for 5 to 8.
FLIPS = {
    1: (1, 1),
    2: (1, -1),
    3: (-1, -1),
    4: (-1, 1),
    5: (1, 1),
    6: (1, -1),
    7: (-1, -1),
    8: (-1, 1),
}


def upright(stored: Pixels, orientation: int) -> Pixels:
    down, across = FLIPS[orientation]
    return (stored.swapaxes(0, 1) if orientation > 4 else stored)[::down, ::across]


def unturned(pixels: Pixels, orientation: int) -> Pixels:
    """The inverse of `upright`."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def exif_without_turn(data: bytes | None) -> bytes | None:
    exif = Image.Exif()
    exif.load(data or b"")
    if exif.get(ExifTags.Base.Orientation, 1) == 1:
        return data
    exif.update(whole_tags(exif, set(exif)) | {ExifTags.Base.Orientation: 1})
    return exif.tobytes()


def xmp_without_turn(xmp: bytes | None) -> bytes | None:
    return xmp and re.sub(rb"""(tiff:Orientation(?:=["']|>))[2-8]""", rb"\g<1>1", xmp)
