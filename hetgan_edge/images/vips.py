"""libvips, for what Pillow would cut to 8 bits. It is loaded only when such a file turns up."""

import logging
from typing import Any

import numpy as np

from hetgan_edge.images.photo import Metadata
from hetgan_edge.images.pixels import Pixels


def _library() -> Any:
    try:
        import pyvips
    except ModuleNotFoundError as error:
        # Callers put the file's name in front.
        raise ImportError('it needs libvips: pip install "pyvips[binary]"') from error

    logging.getLogger("pyvips").setLevel(logging.ERROR)
    return pyvips


def decode(data: bytes) -> Pixels:
    image = _library().Image.new_from_buffer(data, "", access="sequential", fail_on="error")
    return np.atleast_3d(image.numpy())


def encode(planes: Pixels, suffix: str, metadata: Metadata | None = None, **options: Any) -> bytes:
    pyvips, deep, grey = _library(), planes.dtype == np.uint16, planes.shape[2] < 3
    kind = ("grey16" if grey else "rgb16") if deep else ("b-w" if grey else "srgb")
    image = pyvips.Image.new_from_array(np.ascontiguousarray(planes), interpretation=kind).copy()
    blobs = (
        {"icc-profile-data": metadata.icc, "exif-data": metadata.exif, "xmp-data": metadata.xmp}
        if metadata
        else {}
    )
    for name, blob in blobs.items():
        if blob:
            image.set_type(pyvips.GValue.blob_type, name, blob)
    data: bytes = image.write_to_buffer(suffix, keep="all" if metadata else "none", **options)
    return data
