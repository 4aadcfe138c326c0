"""Images handed to the Python API: paths, PIL images and NumPy arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.pillow_arrays import from_pillow, split_alpha
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.read import read_colour
from hetgan_edge.images.segments import PNG_RAW_EXIF, PNG_XMP, png_exif
from hetgan_edge.images.stated_size import PNG_COPIES, Size, exif_with_size, xmp_with_size
from hetgan_edge.images.xmp import without_parts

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


def carried_info(image: Image.Image, size: Size) -> dict[Any, Any]:
    """What of `image.info` is true of a result of this (width, height)."""
    stale = {"transparency", "mp", "mpoffset"}
    info, scale = dict(image.info), size[0] // image.width
    if scale > 1:
        stale |= {keyword.decode() for keyword in PNG_COPIES}
        text = PNG_RAW_EXIF + b"\0" + str(info.get(PNG_RAW_EXIF.decode(), "")).encode()
        exif = info.get("exif") or png_exif([(b"tEXt", text)])
        if exif and isinstance(exif, bytes):
            info["exif"] = exif_with_size(exif, size)
    for key in ("xmp", PNG_XMP.decode()):
        if isinstance(given := info.get(key), str | bytes):
            xmp = without_parts(given.encode() if isinstance(given, str) else given)
            xmp = xmp_with_size(xmp, size, scale) if scale > 1 else xmp
            info[key] = xmp.decode() if isinstance(given, str) else xmp
    return {key: value for key, value in info.items() if key not in stale}


def colour_of(image: ImageSource) -> Pixels:
    """Upright grey or RGB pixels."""
    if isinstance(image, str | Path):
        return read_colour(Path(image))
    if isinstance(image, Image.Image):
        turned = ImageOps.exif_transpose(image)
        return split_image(turned.convert("RGB") if image.mode == "CMYK" else turned)[0]
    return split_array(image)[0]
