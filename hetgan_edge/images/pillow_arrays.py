"""Between Pillow images and arrays, a strip at a time: whole-image copies would double the peak."""

import numpy as np
from PIL import Image

from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Pixels

STRIP_ROWS = 256
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def from_pillow(image: Image.Image, source: object) -> tuple[Pixels, Pixels | None]:
    """Colour, as in `Photo`, and alpha."""
    if image.mode in ("I", "F"):
        raise InputError(f"{source}: has 32-bit or signed samples; expected 8 to 16 unsigned bits")
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)[..., None], None
    grey = image.mode in ("1", "L", "LA", "La")
    if image.mode in ("P", "PA"):
        palette = np.reshape(image.getpalette() or (), (-1, 3))
        grey = bool((palette == palette[:, :1]).all())
    mode = (
        "CMYK" if image.mode == "CMYK" else MODES[(1 if grey else 3) + image.has_transparency_data]
    )
    planes = np.empty((image.height, image.width, len(mode)), np.uint8)
    for top in range(0, image.height, STRIP_ROWS):
        strip = image.crop((0, top, image.width, min(top + STRIP_ROWS, image.height)))
        planes[top : top + STRIP_ROWS] = np.atleast_3d(np.asarray(strip.convert(mode)))
    return (np.invert(planes, out=planes), None) if mode == "CMYK" else split_alpha(planes)


def split_alpha(planes: Pixels) -> tuple[Pixels, Pixels | None]:
    return (planes[..., :-1], planes[..., -1:]) if planes.shape[2] in (2, 4) else (planes, None)


def to_pillow(colour: Pixels, alpha: Pixels | None = None) -> Image.Image:
    """The inverse of `from_pillow`, for 8-bit pixels."""
    height, width, channels = colour.shape
    mode = "CMYK" if channels == 4 else MODES[channels + (alpha is not None)]
    image = Image.new(mode, (width, height))
    for top in range(0, height, STRIP_ROWS):
        strip = np.dstack(
            [part[top : top + STRIP_ROWS] for part in (colour, alpha) if part is not None]
        )
        data = (~strip if mode == "CMYK" else strip).tobytes()
        image.paste(Image.frombytes(mode, (width, len(strip)), data), (0, top))
    return image
