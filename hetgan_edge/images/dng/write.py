"""A DNG with other sensor values.

Everything else stays at its offset, since makers' notes point into the file and cannot be moved.
"""

import io
import struct
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile, TiffPage

from hetgan_edge.images.dng.file import (
    COLUMN_FIELDS,
    LOSSLESS_JPEG,
    ROW_FIELDS,
    UNCOMPRESSED,
    Dng,
)
from hetgan_edge.images.dng.planes import NOISE_PROFILE

LONG = 4
# Two digests and an identifier of the old values, what was said of their noise, and their storage.
OUTDATED = {50972, 51111, 50781, NOISE_PROFILE, 50935, ROW_FIELDS, COLUMN_FIELDS, 317}
OUTDATED |= {52553, 52554, 52555}


def serialise(dng: Dng, threads: int) -> memoryview:
    """Compressed values become lossless JPEG, which every developer reads."""
    page = dng.page
    plain = page.compression == UNCOMPRESSED
    height, width = dng.codes.shape[:2]
    # Developers take lossless JPEG in tiles or in one strip.
    down = page.tilelength or (min(page.rowsperstrip, height) if plain else height)
    across = page.tilewidth or width
    corners = product(range(0, height, down), range(0, width, across))
    blocks = (dng.codes[top : top + down, left : left + across] for top, left in corners)
    file = io.BytesIO(dng.data)
    with ThreadPoolExecutor(threads) as pool:
        segments = list(pool.map(partial(_encoded, page), blocks))
    offsets = _place(file, page, segments)
    kind = "Tile" if page.is_tiled else "Strip"
    changes = {f"{kind}Offsets": offsets, f"{kind}ByteCounts": [len(x) for x in segments]}
    changes |= {} if plain or page.is_tiled else {"RowsPerStrip": [height]}
    file.seek(0)
    with TiffFile(file) as tiff:
        tiff.filehandle.seek(page.offset)
        main = TiffPage(tiff, index=0)
        if not plain:
            main.tags["Compression"].overwrite(LOSSLESS_JPEG)
        for name, values in changes.items():
            if (tag := main.tags.get(name)) and np.ravel(tag.value).tolist() != values:
                tag.overwrite(values, dtype=LONG)
        for offset in {tiff.pages.first.offset, page.offset}:
            _remove_tags(file, tiff, offset, OUTDATED)
    return file.getbuffer()


def _encoded(page: TiffPage, block: NDArray[np.uint16]) -> bytes:
    bits = page.bitspersample
    if page.is_tiled:
        missing = page.tilelength - len(block), page.tilewidth - block.shape[1], 0
        block = np.pad(block, [(0, count) for count in missing])
    if page.compression == UNCOMPRESSED and bits % 8 == 0:
        return block.astype(f"{page.parent.byteorder}u{bits // 8}", copy=False).tobytes()
    import imagecodecs

    block = np.ascontiguousarray(block, np.uint8 if bits <= 8 else np.uint16)
    if page.compression == UNCOMPRESSED:
        return bytes(imagecodecs.packints_encode(block, bits, runlen=block[0].size))
    # As two components, each value is predicted from its own colour. LibRaw misreads those in a
    # tile of half the image's width.
    if block.shape[2] == 1 and block.shape[1] % 2 == 0 and 2 * block.shape[1] != page.imagewidth:
        block = block.reshape(len(block), -1, 2)
    space = "RGB" if block.shape[2] == 3 else None
    return bytes(
        imagecodecs.jpeg8_encode(
            block,
            lossless=True,
            predictor=1,
            bitspersample=bits,
            colorspace=space,
            outcolorspace=space,
        )
    )


def _place(file: io.BytesIO, page: TiffPage, segments: Sequence[bytes]) -> list[int]:
    """Write each where the old ones lay, as far as they fit, and give their offsets."""
    old = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if [len(each) for each in segments] == list(page.databytecounts):
        for (start, _), segment in zip(old, segments, strict=True):
            file.seek(start)
            file.write(segment)
        return list(page.dataoffsets)
    gaps: list[list[int]] = []
    for start, count in sorted(old):
        file.seek(start)
        file.write(bytes(count))
        if gaps and start <= gaps[-1][1] + 1:  # A segment may be padded to an even length.
            gaps[-1][1] = start + count
        else:
            gaps.append([start, start + count])
    if gaps[-1][1] >= file.seek(0, io.SEEK_END) - 1:
        file.truncate(gaps.pop()[0])
    offsets = []
    for segment in segments:
        gap = next((gap for gap in gaps if gap[1] - gap[0] >= len(segment)), None)
        offsets.append(file.seek(gap[0]) if gap else file.seek(0, io.SEEK_END))
        file.write(segment)
        if gap:
            gap[0] += len(segment)
    return offsets


def _remove_tags(file: io.BytesIO, tiff: TiffFile, offset: int, codes: Collection[int]) -> None:
    """The directory at `offset` shrinks where it is."""
    form = tiff.tiff
    file.seek(offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    entries, following = [file.read(form.tagsize) for _ in range(count)], file.read(form.offsetsize)
    kept = [x for x in entries if struct.unpack_from(f"{form.byteorder}H", x)[0] not in codes]
    file.seek(offset)
    file.write(struct.pack(form.tagnoformat, len(kept)) + b"".join(kept) + following)
    file.write(bytes((count - len(kept)) * form.tagsize))
