"""A decoded photo, with everything that must survive the way back to a file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hetgan_edge.images.pixels import Pixels

# H.273 colour primaries and transfer characteristics.
Cicp = tuple[int, int]
HDR_TRANSFERS = (16, 18)


@dataclass(frozen=True)
class TiffTag:
    number: int
    type: int
    value: Any


@dataclass(frozen=True)
class Metadata:
    """`orientation` is the EXIF turn that was applied to make the pixels upright."""

    orientation: int = 1
    exif: bytes | None = None
    xmp: bytes | None = None
    icc: bytes | None = None
    cicp: Cicp | None = None
    gamma: float | None = None
    chromaticity: tuple[float, ...] | None = None
    dpi: tuple[float, float] | None = None
    # Whole PNG chunks, JPEG segments or TIFF tags, which only a file of the same format can take.
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()
    jpeg_segments: bytes = b""
    tiff_tags: tuple[TiffTag, ...] = ()

    @property
    def hdr(self) -> bool:
        return self.cicp is not None and self.cicp[1] in HDR_TRANSFERS


@dataclass(frozen=True)
class Header:
    """What is known before decoding. `size` is the upright (height, width).

    `left_behind` names the parts of the file that no output can carry.
    """

    format: str
    size: tuple[int, int]
    bits: int
    lossless: bool
    has_alpha: bool
    metadata: Metadata
    left_behind: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright pixels, uint8, full-range uint16, or float with white at 1 and no bounds.

    `colour` has 1 or 3 channels, or 4 for CMYK, which is inverted so that more is brighter.
    """

    header: Header
    colour: Pixels
    alpha: Pixels | None = None

    @property
    def planes(self) -> Pixels:
        return self.colour if self.alpha is None else np.dstack([self.colour, self.alpha])
