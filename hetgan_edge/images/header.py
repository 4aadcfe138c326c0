"""Opening a photo: Pillow says what it is, and its header gives size, depth and metadata."""

import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pi_heif
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images.orientation import FLIPS
from hetgan_edge.images.photo import Header, Metadata

MOST_PIXELS = 300_000_000
READABLE = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF")

# Chunks that stay true when pixel values and colour type change.
PNG_CHUNKS_KEPT = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI", b"tEXt", b"zTXt", b"iTXt"}
JPEG_SEGMENTS_KEPT = {
    "APP1": (0xE1, b"http://ns.adobe.com/xmp/"),
    "APP13": (0xED, b""),
    "COM": (0xFE, b""),
}
# The tags of a TIFF's first directory that describe the photo rather than how it is stored.
TIFF_TAGS_KEPT = {
    269,
    270,
    271,
    272,
    305,
    306,
    315,
    316,
    18246,
    18249,
    33432,
    33723,
    *range(40091, 40096),
}

# They are the whole process's, so two threads must not save and restore them in turn.
_PILLOW_SETTINGS = threading.RLock()

pi_heif.register_heif_opener()


@contextmanager
def open_photo(path: Path) -> Iterator[tuple[Image.Image, Header]]:
    """The undecoded image and its header. Any failure inside the block is blamed on the file."""
    with blaming(path, "cannot read the image"), path.open("rb") as file, _our_size_limit():
        try:
            image = Image.open(file, formats=READABLE)
        except UnidentifiedImageError as error:
            raise InputError(f"{path}: not an image in a supported format, or damaged") from error
        if image.width * image.height > MOST_PIXELS:
            raise InputError(
                f"{path}: is {image.width}x{image.height}, over the limit of "
                f"{MOST_PIXELS // 10**6} megapixels"
            )
        yield image, _header(image, file)


@contextmanager
def _our_size_limit() -> Iterator[None]:
    """Pillow's own limit would refuse a 200 MP photo; its warnings are about odd metadata."""
    with _PILLOW_SETTINGS, warnings.catch_warnings(action="ignore"):
        saved, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = saved


def _header(image: Image.Image, file: IO[bytes]) -> Header:
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    info: dict[Any, Any] = image.info
    bits, lossless, left_behind = 8, kind != "JPEG", []
    metadata = Metadata(icc=info.get("icc_profile") or None, dpi=info.get("dpi"))
    if kind == "PNG":
        chunks = _png_chunks(file)
        found = dict(chunks)
        bits = max(found[b"IHDR"][8], 8)
        if b"eXIf" in found:
            info["exif"] = b"Exif\0\0" + found[b"eXIf"]
        metadata = replace(
            metadata,
            cicp=(found[b"cICP"][0], found[b"cICP"][1]) if b"cICP" in found else None,
            gamma=None if "srgb" in info else info.get("gamma"),
            chromaticity=None if "srgb" in info else info.get("chromaticity"),
            png_chunks=tuple(chunk for chunk in chunks if chunk[0] in PNG_CHUNKS_KEPT),
        )
    elif kind in ("HEIF", "AVIF"):
        file.seek(0)
        container = pi_heif.open_heif(data := file.read()).info
        bits, nclx = container["bit_depth"], container.get("nclx_profile", {})
        lossless = nclx.get("matrix_coefficients") == 0
        cicp = nclx.get("color_primaries", 2), nclx.get("transfer_characteristics", 2)
        if cicp[0] > 2 or cicp[1] not in (1, 2, 6, 13):
            metadata = replace(metadata, cicp=cicp)
        auxiliary = list(container.get("aux", {}))
        brands = data[: int.from_bytes(data[:4])]
        if b"tmap" in brands or any("gainmap" in name for name in auxiliary):
            left_behind.append("the gain map")
        if container.get("depth_images") or any("gainmap" not in name for name in auxiliary):
            left_behind.append("depth maps and mattes")
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        bits = 16 if max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))) > 8 else 8
        metadata = replace(metadata, dpi=None if "resolution" in info else metadata.dpi)
    elif kind == "JPEG":
        metadata = replace(metadata, jpeg_segments=_jpeg_segments(getattr(image, "applist", ())))
        if "mp" in info:
            left_behind.append("the gain map or further frames")

    # The PNG plug-in's own `getexif` would decode the pixels.
    exif = Image.Image.getexif(image)
    turn = exif.get(ExifTags.Base.Orientation, 1)
    xmp = info.get("xmp") or None
    metadata = replace(
        metadata,
        orientation=turn if turn in FLIPS else 1,
        exif=_tiff_exif(exif) if kind == "TIFF" else _prefixed(info.get("exif"), exif),
        xmp=xmp.encode() if isinstance(xmp, str) else xmp,
    )
    if kind != "JPEG" and getattr(image, "n_frames", 1) > 1:
        left_behind.append("further frames or pages")
    if any(mark in (metadata.xmp or b"") for mark in (b'MotionPhoto="1"', b'MicroVideo="1"')):
        left_behind.append("the motion video")
    # Pillow reports a TIFF's size already turned.
    turned = metadata.orientation > 4 and kind != "TIFF"
    size = (image.width, image.height) if turned else (image.height, image.width)
    return Header(
        kind, size, bits, lossless, image.has_transparency_data, metadata, tuple(left_behind)
    )


def _prefixed(raw: bytes | None, parsed: Image.Exif) -> bytes | None:
    """The file's own bytes where it has them, as rewriting would break maker notes."""
    if not raw:
        return parsed.tobytes() if len(parsed) > (ExifTags.Base.Orientation in parsed) else None
    return b"Exif\0\0" + raw.removeprefix(b"Exif\0\0")


def _tiff_exif(directory: Image.Exif) -> bytes | None:
    exif = Image.Exif()
    exif.update({tag: directory[tag] for tag in TIFF_TAGS_KEPT & set(directory)})
    exif.update(
        {
            tag: directory.get_ifd(tag)
            for tag in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)
            if tag in directory
        }
    )
    return exif.tobytes() if exif else None


def _png_chunks(file: IO[bytes]) -> list[tuple[bytes, bytes]]:
    """Every chunk but the pixels. Pillow skips some, and finds the later ones only by decoding."""
    file.seek(8)
    stream, chunks = PngImagePlugin.ChunkStream(file), []
    while (chunk := stream.read())[0] != b"IEND":
        name, start, length = chunk
        if name not in (b"IDAT", b"fdAT"):
            chunks.append((name, file.read(length)))
        file.seek(start + length + 4)
    return chunks


def _jpeg_segments(segments: Any) -> bytes:
    """Extended XMP, IPTC and comments, which Pillow's writer has no argument for."""
    kept = b""
    for name, data in segments:
        if name in JPEG_SEGMENTS_KEPT and data.startswith(JPEG_SEGMENTS_KEPT[name][1]):
            kept += struct.pack(">BBH", 0xFF, JPEG_SEGMENTS_KEPT[name][0], len(data) + 2) + data
    return kept
