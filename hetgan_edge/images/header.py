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
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images import segments, tiff_tags, xmp
from hetgan_edge.images.orientation import FLIPS
from hetgan_edge.images.photo import Header, Metadata
from hetgan_edge.images.raw import refuse_raw, tiff_samples

MOST_PIXELS = 300_000_000
READABLE = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF")

# Pillow has no mode for 16-bit grey with alpha, nor for most floats. It need only open such a TIFF,
# since libvips decodes it.
DEEP_LAYOUTS: dict[Any, tuple[str, str]] = {
    (order, photometric, kinds, 1, (bits,) * len(mode), extra): (mode, mode)
    for order in (b"II", b"MM")
    for kind, bits in ((1, 16), (tiff_tags.FLOAT_SAMPLES, 16), (tiff_tags.FLOAT_SAMPLES, 32))
    for photometric, colour in ((1, "L"), (2, "RGB"))
    for extra in ((), (1,), (2,))
    for mode in [colour + "A" * len(extra)]
    for kinds in ((kind,), (kind,) * len(mode))
    if kind != 1 or (mode, extra) == ("LA", (2,))
}

# They are the whole process's, so two threads must not save and restore them in turn.
_PILLOW_SETTINGS = threading.RLock()

pi_heif.register_heif_opener()


@contextmanager
def open_photo(path: Path) -> Iterator[tuple[Image.Image, Header]]:
    """The undecoded image and its header. Any failure inside the block is blamed on the file."""
    with blaming(path, "cannot read the image"), path.open("rb") as file, _our_settings():
        refuse_raw(path, file)
        try:
            image = Image.open(file, formats=READABLE)
        except UnidentifiedImageError as error:
            cause = tiff_samples(file) or "not an image in a supported format, or damaged"
            raise InputError(f"{path}: {cause}") from error
        if image.width * image.height > MOST_PIXELS:
            raise InputError(
                f"{path}: is {image.width}x{image.height}, over the limit of "
                f"{MOST_PIXELS // 10**6} megapixels"
            )
        yield image, _header(image, file)


@contextmanager
def _our_settings() -> Iterator[None]:
    """Pillow's own limit would refuse a 200 MP photo; its warnings are about odd metadata."""
    with _PILLOW_SETTINGS, warnings.catch_warnings(action="ignore"):
        saved, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        modes = TiffImagePlugin.OPEN_INFO
        TiffImagePlugin.OPEN_INFO = modes | DEEP_LAYOUTS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, TiffImagePlugin.OPEN_INFO = saved, modes


def _header(image: Image.Image, file: IO[bytes]) -> Header:
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    info: dict[Any, Any] = image.info
    bits, lossless = 8, kind != "JPEG"
    left_behind: list[str] = []
    metadata = Metadata(icc=info.get("icc_profile") or None, dpi=info.get("dpi"))
    if kind == "PNG":
        chunks = segments.png_chunks(file)
        found = dict(chunks)
        kept, left_behind = segments.sort_chunks(chunks)
        bits = max(found[b"IHDR"][8], 8)
        info["exif"] = segments.png_exif(chunks) or info.get("exif", b"")
        info["xmp"] = segments.png_text(chunks, segments.PNG_XMP)
        metadata = replace(
            metadata,
            cicp=(found[b"cICP"][0], found[b"cICP"][1]) if b"cICP" in found else None,
            gamma=None if "srgb" in info else info.get("gamma"),
            chromaticity=None if "srgb" in info else info.get("chromaticity"),
            png_chunks=kept,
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
            left_behind.append(xmp.GAIN_MAP)
        if container.get("depth_images") or any("gainmap" not in name for name in auxiliary):
            left_behind.append(xmp.DEPTH)
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        bits = tiff_tags.depth(image.tag_v2)
        tags, left_behind = tiff_tags.sort_tags(image.tag_v2)
        dpi = None if "resolution" in info else metadata.dpi
        metadata = replace(metadata, dpi=dpi, tiff_tags=tags)
    elif kind == "JPEG":
        copied, left_behind = segments.sort_segments(getattr(image, "applist", ()))
        metadata = replace(metadata, jpeg_segments=copied)
    elif info.get("comment"):
        left_behind.append("comments")

    if not _is_readable(info.get("exif") or b""):
        info["exif"] = b""
        left_behind.append("damaged EXIF")
    # The PNG plug-in's own `getexif` would decode the pixels.
    exif = Image.Image.getexif(image)
    turn = exif.get(ExifTags.Base.Orientation, 1)
    packet = info.get("xmp") or b""
    packet = packet.encode() if isinstance(packet, str) else packet
    left_behind += xmp.declared_parts(packet)
    if "extended XMP" in left_behind:
        packet = xmp.without_extension(packet)
    metadata = replace(
        metadata,
        orientation=turn if turn in FLIPS else 1,
        exif=tiff_tags.as_exif(exif) if kind == "TIFF" else _prefixed(info.get("exif"), exif),
        xmp=xmp.without_parts(packet) or None,
    )
    if kind != "JPEG" and getattr(image, "n_frames", 1) > 1:
        left_behind.append("further frames or pages")
    if "mp" in info:
        left_behind = [part for part in left_behind if part != xmp.GAIN_MAP]
        left_behind.append("the gain map or further frames")
    # Pillow reports a TIFF's size already turned.
    turned = metadata.orientation > 4 and kind != "TIFF"
    size = (image.width, image.height) if turned else (image.height, image.width)
    return Header(
        kind,
        size,
        bits,
        lossless,
        image.has_transparency_data,
        metadata,
        tuple(dict.fromkeys(left_behind)),
    )


def _prefixed(raw: bytes | None, parsed: Image.Exif) -> bytes | None:
    """The file's own bytes where it has them, as rewriting would break maker notes."""
    if not raw:
        return parsed.tobytes() if len(parsed) > (ExifTags.Base.Orientation in parsed) else None
    return b"Exif\0\0" + raw.removeprefix(b"Exif\0\0")


def _is_readable(exif: bytes) -> bool:
    try:
        Image.Exif().load(exif)
    except (SyntaxError, ValueError, OverflowError, struct.error):
        return False
    return True
