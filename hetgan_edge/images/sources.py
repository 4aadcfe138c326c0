"""Images handed to the Python API: paths, PIL images and NumPy arrays."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.pillow_arrays import from_pillow, split_alpha
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.read import read_colour

ImageSource = str | Path | Image.Image | Pixels

EXPECTED = (
    "expected (height, width) or (height, width, 1, 3 or 4 channels), "
    "as uint8, uint16, or float from 0 to 1"
)


def describe(image: ImageSource) -> str:
    return str(image) if isinstance(image, str | Path) else "the image"


def split_array(array: Pixels) -> tuple[Pixels, Pixels | None]:
    """Colour and alpha, each (height, width, channels)."""
    if not isinstance(array, np.ndarray):
        raise InputError(
            f"the image is a {type(array).__name__}; expected a path, PIL image or NumPy array"
        )
    usable = array.dtype.kind == "f" or array.dtype.name in ("uint8", "uint16")
    if (
        not usable
        or not array.size
        or array.ndim < 2
        or array.shape[2:] not in ((), (1,), (3,), (4,))
    ):
        raise InputError(f"the array is {array.dtype} of shape {array.shape}; {EXPECTED}")
    # Unclipped noise overshoots a little; levels of 255, or -1 to 1, overshoot a lot.
    if array.dtype.kind == "f" and not (array.min() >= -0.9 and array.max() <= 1.9):
        raise InputError(f"the array runs from {array.min():g} to {array.max():g}; {EXPECTED}")
    return split_alpha(np.atleast_3d(array))


def split_image(image: Image.Image) -> tuple[Pixels, Pixels | None]:
    with blaming(getattr(image, "filename", "") or "the image", "cannot read the image"):
        return (
            split_array(np.asarray(image)) if image.mode == "F" else from_pillow(image, "the image")
        )


def colour_of(image: ImageSource) -> Pixels:
    """Upright grey or RGB pixels."""
    if isinstance(image, str | Path):
        return read_colour(Path(image))
    if isinstance(image, Image.Image):
        turned = ImageOps.exif_transpose(image)
        return split_image(turned.convert("RGB") if image.mode == "CMYK" else turned)[0]
    return split_array(image)[0]
