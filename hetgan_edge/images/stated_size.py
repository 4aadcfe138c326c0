"""Keeping the size that a photo's metadata states true, once its pixels are enlarged or turned.

Sizes are the (width, height) of the pixels as they are stored.
"""

import re
import struct
from contextlib import suppress
from dataclasses import replace

from PIL import ExifTags, TiffTags

from hetgan_edge.images import segments
from hetgan_edge.images.photo import Metadata, TiffTag
from hetgan_edge.images.xmp import with_numbers

Size = tuple[int, int]

EXIF_PREFIX = b"Exif\0\0"
# ImageWidth and ImageLength, PixelXDimension and PixelYDimension, and those of the related image.
SIDES = {256: 0, 257: 1, 0xA002: 0, 0xA003: 1, 0x1001: 0, 0x1002: 1}
# A namespace, its usual prefix, and its properties for width and height.
XMP_SIDES = (
    (b"http://ns.adobe.com/tiff/1.0/", b"tiff", (b"ImageWidth", b"Image(?:Length|Height)")),
    (b"http://ns.adobe.com/exif/1.0/", b"exif", (b"PixelXDimension", b"PixelYDimension")),
)
PANORAMA = b"http://ns.google.com/photos/1.0/panorama/", b"GPano", rb"\w+Pixels"
# The description that tifffile writes.
TIFFFILE_SHAPE = re.compile(r'\{"shape": \[\d+, \d+')
# ImageMagick's copies of EXIF in a PNG's text. EXIF itself is written to a chunk of its own.
PNG_COPIES = (
    segments.PNG_RAW_EXIF,
    *(b"exif:Pixel%sDimension" % axis for axis in (b"X", b"Y")),
    *(b"exif:%s" % name for name in (b"ImageWidth", b"ImageLength")),
    *(b"exif:%s" % name for name in (b"ExifImageWidth", b"ExifImageLength")),
)


def restated(metadata: Metadata, size: Size, scale: int = 1) -> Metadata:
    return replace(
        metadata,
        exif=metadata.exif and exif_with_size(metadata.exif, size),
        xmp=metadata.xmp and xmp_with_size(metadata.xmp, size, scale),
        png_chunks=tuple(
            (name, data)
            for name, data in metadata.png_chunks
            if name not in segments.PNG_TEXTS or data.partition(b"\0")[0] not in PNG_COPIES
        ),
        tiff_tags=tuple(_tag_with_size(tag, size) for tag in metadata.tiff_tags),
    )


def _tag_with_size(tag: TiffTag, size: Size) -> TiffTag:
    if tag.number in SIDES:
        return replace(tag, type=TiffTags.LONG, value=size[SIDES[tag.number]])
    if isinstance(tag.value, str) and (shape := TIFFFILE_SHAPE.match(tag.value)):
        return replace(tag, value=f'{{"shape": [{size[1]}, {size[0]}{tag.value[shape.end() :]}')
    return tag


def exif_with_size(exif: bytes, size: Size) -> bytes:
    """Changed in place, since maker notes and the thumbnail break if anything moves."""
    start = len(EXIF_PREFIX) * exif.startswith(EXIF_PREFIX)
    data = bytearray(exif[start:])
    if not (order := {b"II*\0": "<", b"MM\0*": ">"}.get(bytes(data[:4]))):
        return exif

    def restate(pointer: int, inner: tuple[int, ...]) -> None:
        with suppress(struct.error):  # A directory may be cut short.
            (directory,) = struct.unpack_from(order + "I", data, pointer)
            (count,) = struct.unpack_from(order + "H", data, directory)
            for entry in range(directory + 2, directory + 2 + 12 * count, 12):
                (tag,) = struct.unpack_from(order + "H10x", data, entry)
                if tag in SIDES:
                    value = TiffTags.LONG, 1, size[SIDES[tag]]
                    struct.pack_into(order + "HII", data, entry + 2, *value)
                elif tag in inner[:1]:
                    restate(entry + 8, inner[1:])
                    inner = ()

    restate(4, (ExifTags.IFD.Exif, ExifTags.IFD.Interop))
    return exif[:start] + bytes(data)


def xmp_with_size(xmp: bytes, size: Size, scale: int) -> bytes:
    for namespace, usual, (width, height) in XMP_SIDES:
        xmp = with_numbers(xmp, namespace, usual, width, lambda _: size[0])
        xmp = with_numbers(xmp, namespace, usual, height, lambda _: size[1])
    return with_numbers(xmp, *PANORAMA, lambda pixels: pixels * scale)
