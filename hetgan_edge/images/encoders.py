"""One function a format, from a photo that the format can hold to the file's bytes."""

import io
import struct
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin
from PIL import TiffImagePlugin as tiff  # noqa: N813

from hetgan_edge.images import vips
from hetgan_edge.images.colour import SRGB, make_profile
from hetgan_edge.images.photo import Photo
from hetgan_edge.images.pillow_arrays import to_pillow
from hetgan_edge.images.pixels import Pixels
from hetgan_edge.images.segments import PNG_XMP
from hetgan_edge.images.tiff_tags import FLOAT_SAMPLES, RESOLUTION, whole_tags

QUALITY = 95
PNG_HEADER = 33
TIFF_STRIP_ROWS = 64
# Three times as quick as zlib's default, for files a few per cent larger.
DEFLATE_LEVEL = 3
# The quickest preset, with the two tools back on that save most bytes for their time.
QUICK_X265 = {"preset": "ultrafast", "x265:rdoq-level": "2", "x265:signhide": "1"}


def _save(image: Image.Image, kind: str, photo: Photo, **options: Any) -> bytes:
    metadata, file = photo.header.metadata, io.BytesIO()
    known = {
        "icc_profile": metadata.icc,
        "exif": metadata.exif,
        "xmp": metadata.xmp,
        "dpi": metadata.dpi,
    }
    image.save(file, kind, **{name: value for name, value in known.items() if value}, **options)
    return file.getvalue()


def jpeg(photo: Photo) -> bytes:
    extra = photo.header.metadata.jpeg_segments
    return _save(
        to_pillow(photo.colour), "JPEG", photo, quality=QUALITY, subsampling=0, extra=extra
    )


def webp(photo: Photo) -> bytes:
    """Always lossless, because lossy WebP halves the chroma."""
    image = to_pillow(photo.colour, photo.alpha)
    return _save(image, "WEBP", photo, lossless=True, exact=True, method=1, quality=0)


def png(photo: Photo) -> bytes:
    metadata, middle = photo.header.metadata, io.BytesIO()
    chunks = list(metadata.png_chunks)
    if photo.header.format != "PNG" and metadata.cicp:
        chunks.append((b"cICP", bytes([*metadata.cicp, 0, 1])))
    if metadata.xmp:
        chunks.append((b"iTXt", PNG_XMP + b"\0\0\0\0\0" + metadata.xmp))
    # Pillow would pass over the chunks that it does not know, and double the resolution's.
    for name, data in chunks:
        PngImagePlugin.putchunk(middle, name, data)
    if b"pHYs" in dict(chunks):
        photo = replace(photo, header=replace(photo.header, metadata=replace(metadata, dpi=None)))
    if photo.colour.dtype == np.uint8:
        pixels = _save(
            to_pillow(photo.colour, photo.alpha), "PNG", photo, compress_level=DEFLATE_LEVEL
        )
        return pixels[:PNG_HEADER] + middle.getvalue() + pixels[PNG_HEADER:]
    # Pillow cannot write 16-bit colour, nor libvips its chunks: they move over from one pixel.
    carrier = _save(Image.new("L", (1, 1)), "PNG", photo)
    pixels = vips.encode(
        photo.planes, ".png", bitdepth=16, filter="paeth", compression=DEFLATE_LEVEL
    )
    middle.write(carrier[PNG_HEADER : carrier.rindex(b"IDAT") - 4])
    return pixels[:PNG_HEADER] + middle.getvalue() + pixels[pixels.index(b"IDAT", PNG_HEADER) - 4 :]


def bmp(photo: Photo) -> bytes:
    if photo.alpha is None:
        return _save(to_pillow(photo.colour), "BMP", photo)
    # Viewers honour alpha only under a version 4 header, which Pillow does not write.
    height, width = photo.colour.shape[:2]
    rows = to_pillow(photo.colour, photo.alpha).convert("RGBA").tobytes("raw", "BGRA", 0, -1)
    masks = 0xFF0000, 0xFF00, 0xFF, 0xFF000000
    info = struct.pack(
        "<IiiHHII16x4I4s48x", 108, width, height, 1, 32, 3, len(rows), *masks, b"BGRs"
    )
    return struct.pack("<2sI4xI", b"BM", 122 + len(rows), 122) + info + rows


def tagged_tiff(photo: Photo) -> bytes:
    """EXIF is a TIFF directory, so with the pixels' tags added it is the file's own.

    Neither Pillow nor libvips writes both EXIF and 16-bit colour.
    """
    metadata, planes = photo.header.metadata, photo.planes
    (height, width, samples), channels = planes.shape, photo.colour.shape[2]
    floats, strips = planes.dtype.kind == "f", _strips(planes, inverted=channels == 4)
    sizes = [len(strip) for strip in strips]
    exif, tags = Image.Exif(), tiff.ImageFileDirectory_v2(prefix=b"II")
    exif.load(metadata.exif or b"")
    stale = {513, 514, 529, 530, 531, 532}  # a JPEG's thumbnail and YCbCr layout
    tags.update(whole_tags(exif, set(exif) - stale))
    for tag in metadata.tiff_tags:
        tags.tagtype[tag.number] = tag.type
        tags[tag.number] = tag.value
    values = {
        tiff.IMAGEWIDTH: width,
        tiff.IMAGELENGTH: height,
        tiff.BITSPERSAMPLE: (8 * planes.itemsize,) * samples,
        tiff.SAMPLESPERPIXEL: samples,
        tiff.PHOTOMETRIC_INTERPRETATION: {1: 1, 3: 2, 4: 5}[channels],
        tiff.PLANAR_CONFIGURATION: 1,
        tiff.COMPRESSION: 8,
        tiff.PREDICTOR: None if floats else 2,
        tiff.SAMPLEFORMAT: (FLOAT_SAMPLES,) * samples if floats else None,
        tiff.ROWSPERSTRIP: TIFF_STRIP_ROWS,
        tiff.STRIPOFFSETS: tuple(np.cumsum([0, *sizes[:-1]]).tolist()),
        tiff.STRIPBYTECOUNTS: tuple(sizes),
        tiff.EXTRASAMPLES: None if photo.alpha is None else 2,
        tiff.ICCPROFILE: metadata.icc,
        tiff.XMP: metadata.xmp,
    }
    if metadata.dpi and not RESOLUTION & {tag.number for tag in metadata.tiff_tags}:
        across, down = metadata.dpi
        values |= {tiff.X_RESOLUTION: across, tiff.Y_RESOLUTION: down, tiff.RESOLUTION_UNIT: 2}
    tags.update({tag: value for tag, value in values.items() if value})
    return b"".join([b"II*\0\x08\0\0\0", tags.tobytes(8), *strips])


def _strips(planes: Pixels, inverted: bool) -> list[bytes]:
    """Looking only for runs is quicker by far, and is done if the middle strip is no larger so."""

    def deflated(strategy: int, top: int) -> bytes:
        rows = planes[top : top + TIFF_STRIP_ROWS]
        rows = ~rows if inverted else rows
        if rows.dtype.kind != "f":  # Floats have a predictor of their own, which many readers lack.
            rows = np.diff(rows, axis=1, prepend=np.zeros_like(rows[:, :1]))
        stream = zlib.compressobj(DEFLATE_LEVEL, strategy=strategy)
        return stream.compress(rows.astype(rows.dtype.newbyteorder("<")).tobytes()) + stream.flush()

    strategies = zlib.Z_RLE, zlib.Z_DEFAULT_STRATEGY
    best = min(strategies, key=lambda each: len(deflated(each, len(planes) // 2)))
    return [deflated(best, top) for top in range(0, len(planes), TIFF_STRIP_ROWS)]


def _exact(photo: Photo) -> bool:
    """AV1 and HEVC would code alpha as lossily as colour."""
    return photo.header.lossless or photo.alpha is not None


def _top_bits(photo: Photo, bits: int) -> Pixels:
    """Both encoders drop the low bits of 16-bit samples, so round first."""
    planes = photo.planes
    if bits == 8:
        return np.ascontiguousarray(planes)
    levels = np.rint(planes * np.float32((2**bits - 1) / 65535)).astype(np.uint16)
    return np.ascontiguousarray(levels << (16 - bits))


def avif(photo: Photo) -> bytes:
    metadata, bits, grey = (
        photo.header.metadata,
        min(photo.header.bits, 12),
        photo.colour.shape[2] == 1,
    )
    if bits == 8 and not metadata.hdr and ((grey and photo.alpha is None) or not _exact(photo)):
        quality = 100 if _exact(photo) else QUALITY
        chroma = "4:0:0" if grey else "4:4:4"
        return _save(
            to_pillow(photo.colour), "AVIF", photo, quality=quality, subsampling=chroma, speed=8
        )
    options = {"Q": QUALITY, "lossless": _exact(photo), "subsample_mode": "off", "effort": 1}
    if not metadata.hdr or metadata.cicp is None:
        return vips.encode(_top_bits(photo, bits), ".avif", metadata, bitdepth=bits, **options)
    # libvips cannot write H.273 codes. It is given a profile, whose box then becomes theirs; the
    # spare bytes go last in the property list, so that no index or offset moves.
    stand_in = make_profile(SRGB, None, photo.colour.shape[2])
    data = vips.encode(
        _top_bits(photo, bits), ".avif", replace(metadata, icc=stand_in), bitdepth=bits, **options
    )
    start, properties = data.index(stand_in) - 12, data.index(b"ipco") - 4
    end = properties + int.from_bytes(data[properties : properties + 4])
    box = struct.pack(">I8s3HB", 19, b"colrnclx", *metadata.cicp, 0 if _exact(photo) else 6, 0x80)
    spare = 12 + len(stand_in) - len(box)
    free = struct.pack(">I4s", spare, b"free").ljust(spare, b"\0")
    return data[:start] + box + data[start + 12 + len(stand_in) : end] + free + data[end:]


def heif(photo: Photo) -> bytes:
    import pillow_heif

    metadata, bits, file = photo.header.metadata, min(photo.header.bits, 12), io.BytesIO()
    planes = _top_bits(photo, bits)
    mode = ("L", "LA", "RGB", "RGBA")[planes.shape[2] - 1] + (";16" if bits > 8 else "")
    primaries, transfer = metadata.cicp or (1, 13)
    pillow_heif.encode(
        mode,
        planes.shape[1::-1],
        planes.tobytes(),
        file,
        quality=-1 if _exact(photo) else QUALITY,
        chroma=444,
        enc_params={} if _exact(photo) else dict(QUICK_X265),
        bit_depth=bits,
        exif=metadata.exif,
        xmp=metadata.xmp,
        icc_profile=metadata.icc,
        save_nclx_profile=True,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=0 if _exact(photo) and planes.shape[2] > 2 else 6,
        full_range_flag=1,
        tile_size=0 if max(planes.shape) <= 4096 else 1024,
    )
    return file.getvalue()
