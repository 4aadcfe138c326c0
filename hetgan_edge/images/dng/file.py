"""A DNG's main image: where it is, of what kind, and its stored values."""

from __future__ import annotations

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.header import MOST_PIXELS

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

MOSAIC, LINEAR = 32803, 34892
UNCOMPRESSED, LOSSLESS_JPEG = 1, 7
COMPRESSIONS = (UNCOMPRESSED, LOSSLESS_JPEG, 8, 52546)  # The others are deflate and JPEG XL.
OTHER_COMPRESSIONS = {9: "GoPro's VC-5 compression", 34892: "8-bit lossy JPEG compression"}
RATIONALS = (5, 10)
# At 90 MB, it is left out of the board install.
CODECS = "imagecodecs"

DNG_VERSION, CFA_SIZE, CFA_PATTERN, CFA_COLOURS, CFA_LAYOUT = 50706, 33421, 33422, 50710, 50711
ACTIVE_AREA, SUB_TILE_BLOCK, ROW_FIELDS, COLUMN_FIELDS = 50829, 50974, 50975, 52547
RGGB = np.array([[0, 1], [1, 2]])

DEVELOP = "develop it to a 16-bit TIFF, or save it as a linear DNG, and denoise that"
DAMAGED = "not a readable DNG"


@dataclass(frozen=True, eq=False)
class Dng:
    """`codes` are the values that `page` stores, as (height, width, samples), margins included.

    `red` is the row and column of the active area's first red pixel, or None for a linear DNG.
    """

    path: Path
    data: bytes
    page: TiffPage
    codes: NDArray[np.uint16]
    red: tuple[int, int] | None

    @property
    def active(self) -> NDArray[np.uint16]:
        """A view of the pixels that saw light."""
        return self.codes[_active_area(self.page)]

    def numbers(self, code: int, default: Any) -> NDArray[np.float64]:
        return numbers(self.page, code, default)


def numbers(page: TiffPage, code: int, default: Any) -> NDArray[np.float64]:
    """A tag's values, whatever their type, from the main image's directory or else the first."""
    tag = page.tags.get(code) or page.parent.pages.first.tags.get(code)
    if tag is None:
        return np.array(default, np.float64).ravel()
    # Read anew, since tifffile gives a long list of rationals as its first half.
    rational = tag.dtype in RATIONALS
    page.parent.filehandle.seek(tag.valueoffset)
    kind = page.parent.byteorder + tag.dataformat[-1]
    values = np.frombuffer(page.parent.filehandle.read(tag.valuebytecount), kind).astype(float)
    return values[::2] / np.where(values[1::2], values[1::2], np.inf) if rational else values


def active_size(path: Path) -> tuple[int, int]:
    """The active area's height and width, without decoding."""
    with reading(path), open_tiff(path) as file:
        page = _main_image(file, path)
        rows, columns = _active_area(page)
        _first_red(page, path)
        return rows.stop - rows.start, columns.stop - columns.start


def read_dng(path: Path) -> Dng:
    with reading(path):
        page = _main_image(open_tiff(io.BytesIO(data := path.read_bytes())), path)
        red, _ = _first_red(page, path), _active_area(page)
        if (page.compression != UNCOMPRESSED or page.bitspersample % 8) and not find_spec(CODECS):
            raise InputError(f"{path}: is packed or compressed, so it needs `pip install {CODECS}`")
        codes = np.atleast_3d(page.asarray()).astype(np.uint16, copy=False)
        for axis, tag in enumerate((ROW_FIELDS, COLUMN_FIELDS)):
            if (fields := int(numbers(page, tag, 1)[0])) > 1:
                stored = np.argsort(np.arange(codes.shape[axis]) % fields, stable=True)
                codes = codes.take(np.argsort(stored), axis)
    return Dng(path, data, page, codes, red)


def open_tiff(source: Path | io.BytesIO) -> TiffFile:
    from tifffile import TiffFile  # Other photos need not wait for it.

    return TiffFile(source)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """tifffile logs a tag that it cannot read, and goes on as if there were none."""
    faults: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        faults.extend([record.getMessage()] * (record.levelno >= logging.ERROR))
        return False

    (logger := logging.getLogger("tifffile")).addFilter(note)
    try:
        with blaming(path, DAMAGED):
            yield
            if faults:
                raise ValueError(faults[0])
    finally:
        logger.removeFilter(note)


def _main_image(file: TiffFile, path: Path) -> TiffPage:
    first = file.pages.first
    pages = (page.aspage() for page in (first, *(first.pages or ())))
    found = [p for p in pages if p.subfiletype == 0 and p.photometric in (MOSAIC, LINEAR)]
    if DNG_VERSION not in first.tags or not found:
        raise InputError(f"{path}: holds no sensor data, so it is not a DNG")
    page = found[0]
    if page.imagelength * page.imagewidth > MOST_PIXELS:
        raise InputError(f"{path}: has over {MOST_PIXELS // 10**6} megapixels")
    compression = OTHER_COMPRESSIONS.get(page.compression, f"compression {int(page.compression)}")
    unread = {
        compression: page.compression not in COMPRESSIONS,
        "floats or over 16 bits": page.sampleformat != 1 or page.bitspersample > 16,
        f"{page.samplesperpixel} colours": page.samplesperpixel not in (1, 3),
        "separate planes": page.samplesperpixel > 1 and page.planarconfig != 1,
        "tiles in blocks": (numbers(page, SUB_TILE_BLOCK, 1) != 1).any(),
    }
    for kind in (kind for kind, applies in unread.items() if applies):
        raise InputError(
            f"{path}: is a DNG with {kind}, which is not read; save it as a lossless 16-bit DNG, "
            "or develop it to a 16-bit TIFF"
        )
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    whole = all(
        start and count and start + count <= file.filehandle.size for start, count in segments
    )
    if len(segments) != math.prod(page.chunked) or not whole:
        raise InputError(f"{path}: {DAMAGED} (part of its image is missing)")
    return page


def _active_area(page: TiffPage) -> tuple[slice, slice]:
    height, width = page.imagelength, page.imagewidth
    top, left, bottom, right = map(int, numbers(page, ACTIVE_AREA, (0, 0, height, width)))
    if not (0 <= top < bottom - 1 < height and 0 <= left < right - 1 < width):
        raise ValueError("its active area is empty, or lies outside its image")
    return slice(top, bottom), slice(left, right)


def _first_red(page: TiffPage, path: Path) -> tuple[int, int] | None:
    if page.photometric == LINEAR:
        return None
    size = tuple(map(int, numbers(page, CFA_SIZE, (2, 2))))
    places = numbers(page, CFA_PATTERN, ()).astype(int).reshape(size)
    pattern = numbers(page, CFA_COLOURS, (0, 1, 2))[places]
    square = numbers(page, CFA_LAYOUT, 1)[0] == 1 and page.samplesperpixel == 1
    for row, column in np.ndindex(2, 2) if square and not (size[0] % 2 or size[1] % 2) else ():
        if (
            pattern == np.tile(np.roll(RGGB, (row, column), (0, 1)), np.floor_divide(size, 2))
        ).all():
            return row, column
    kind = {(6, 6): "an X-Trans", (4, 4): "a quad Bayer"}.get(size, "a non-Bayer")  # type: ignore[arg-type]
    raise InputError(f"{path}: has {kind} mosaic, and only Bayer's is denoised; {DEVELOP}")
