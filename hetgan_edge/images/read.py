"""The one reader behind `denoise`, `score`, `train`, `--calib` and `--val`."""

from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image

from hetgan_edge.errors import InputError
from hetgan_edge.images import vips
from hetgan_edge.images.colour import in_srgb
from hetgan_edge.images.dng.file import active_size
from hetgan_edge.images.find import is_dng
from hetgan_edge.images.float_range import as_16_bits, find_window
from hetgan_edge.images.header import open_photo
from hetgan_edge.images.orientation import upright
from hetgan_edge.images.photo import Header, Photo
from hetgan_edge.images.pillow_arrays import from_pillow, split_alpha
from hetgan_edge.images.pixels import Pixels, with_channels


def read_header(path: Path) -> Header:
    with open_photo(path) as (_, header):
        return header


def read_size(path: Path) -> tuple[int, int]:
    """The upright (height, width), or a DNG's as it is stored, without decoding."""
    if is_dng(path):
        return active_size(path)
    return read_header(path).size


def read_photo(path: Path) -> Photo:
    """The first frame, upright and at its full depth."""
    with open_photo(path) as (image, header):
        turn = header.metadata.orientation
        if header.bits > 8 and image.mode != "I":
            colour, alpha = split_alpha(_deep_planes(path, image, header))
            # libheif turns the pixels itself.
            turn = turn if header.format in ("PNG", "TIFF") else 1
        else:
            colour, alpha = from_pillow(image, path)
            turn = 1 if header.format == "TIFF" else turn
    return Photo(header, upright(colour, turn), None if alpha is None else upright(alpha, turn))


def _deep_planes(path: Path, image: Image.Image, header: Header) -> Pixels:
    if image.mode in ("CMYK", "LAB"):
        raise InputError(f"{path}: 16-bit {image.mode} is not supported; save it as RGB")
    if header.format == "HEIF":
        planes = np.atleast_3d(np.array(pi_heif.open_heif(path, convert_hdr_to_8bit=False)))
    else:
        planes = vips.decode(path.read_bytes())
    if header.bits < 16:
        # Both libraries shift values up; repeating the top bits makes white 65535.
        planes = planes | planes >> header.bits
    return planes[..., :1] if image.mode == "L" else planes


def read_colour(path: Path) -> Pixels:
    """Grey or RGB pixels, without alpha, as uint8 or uint16."""
    photo = read_photo(path)
    if photo.colour.dtype.kind == "f":
        if not np.isfinite(photo.colour).all():
            raise InputError(f"{path}: has pixels that are not finite numbers")
        if find_window(photo.colour).span > 1:
            raise InputError(f"{path}: most of its float values lie outside 0 to 1; scale them")
        return as_16_bits(photo.colour)
    return in_srgb(photo).colour if photo.colour.shape[2] == 4 else photo.colour


def read_pixels(path: Path, channels: int) -> Pixels:
    return with_channels(read_colour(path), channels)
