"""Writing a photo in a given format, and saying what that format could not hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.images import encoders, segments, tiff_tags
from hetgan_edge.images.colour import as_profile, in_srgb
from hetgan_edge.images.float_range import as_16_bits
from hetgan_edge.images.orientation import exif_without_turn, unturned, xmp_without_turn
from hetgan_edge.images.photo import Header, Metadata, Photo
from hetgan_edge.images.pixels import from_float, to_float
from hetgan_edge.images.stated_size import restated
from hetgan_edge.images.xmp import without_extension
from hetgan_edge.outputs import write_files

HEIC_EXTRA = 'writing HEIC needs the GPL encoder: pip install ".[heic]"'


@dataclass(frozen=True)
class Format:
    """What a format can hold. `turns` is whether its orientation is only an EXIF tag."""

    encode: Callable[[Photo], bytes]
    bits: int = 8
    alpha: bool = True
    grey: bool = True
    cmyk: bool = False
    hdr: bool = False
    turns: bool = False
    dpi: bool = True
    metadata_bytes: int = 2**31


WRITERS = {
    "JPEG": Format(encoders.jpeg, alpha=False, cmyk=True, turns=True, metadata_bytes=65500),
    "PNG": Format(encoders.png, bits=16, hdr=True, turns=True),
    "WEBP": Format(encoders.webp, grey=False, turns=True, dpi=False),
    "TIFF": Format(encoders.tagged_tiff, bits=32, cmyk=True),
    "AVIF": Format(encoders.avif, bits=12, hdr=True, dpi=False),
    "HEIF": Format(encoders.heif, bits=12, hdr=True, dpi=False),
    "BMP": Format(encoders.bmp, metadata_bytes=0),
}


def can_write(kind: str) -> bool:
    return kind in WRITERS and (kind != "HEIF" or find_spec("pillow_heif") is not None)


def nearest_format(header: Header) -> str:
    """The photo's own format or, if that cannot be written, one that holds as much."""
    if can_write(header.format):
        return header.format
    exact = header.lossless or header.has_alpha or header.bits > 8 or header.metadata.hdr
    return "PNG" if exact else "JPEG"


def write_photo(photo: Photo, path: Path, kind: str, like: Path | None = None) -> list[str]:
    """Write atomically, as privately as `like`, and name what was not carried over."""
    if photo.header.metadata.hdr and not WRITERS[kind].hdr:
        raise InputError(
            f"{path}: {kind} cannot describe this photo's HDR colours; use PNG or AVIF"
        )
    with blaming(path, f"cannot write it as {kind}"):
        photo, lost = _fit_pixels(photo, WRITERS[kind])
        photo, dropped = _fit_metadata(photo, kind)
        data = WRITERS[kind].encode(photo)
    write_files({path: data}, like)
    return list(dict.fromkeys([*photo.header.left_behind, *lost, *dropped]))


def _fit_pixels(photo: Photo, target: Format) -> tuple[Photo, list[str]]:
    lost = []
    if photo.colour.dtype.kind == "f" and photo.header.bits > target.bits:
        if not 0 <= photo.colour.min() <= photo.colour.max() <= 1:
            lost.append("values above white or below black")
        parts = (as_16_bits(part) for part in (photo.colour, photo.alpha) if part is not None)
        photo = Photo(photo.header, *parts)
    if photo.alpha is not None and not target.alpha:
        lost += ["transparency"] if photo.alpha.min() < np.iinfo(photo.alpha.dtype).max else []
        photo = replace(photo, alpha=None)
    if photo.header.bits > target.bits:
        lost.append(f"depth beyond {target.bits} bits")
    if photo.header.bits > 8 == target.bits:
        colour, *alpha = (
            from_float(to_float(p), np.uint8) for p in (photo.colour, photo.alpha) if p is not None
        )
        photo = Photo(replace(photo.header, bits=8), colour, *alpha)
    channels = photo.colour.shape[2]
    described = as_profile(photo.header.metadata, channels) is not None
    # A grey profile is not valid on the RGB that a format without grey stores.
    indescribable = described and (not target.metadata_bytes or (channels == 1 and not target.grey))
    return in_srgb(photo) if indescribable or (channels == 4 and not target.cmyk) else photo, lost


def _fit_metadata(photo: Photo, kind: str) -> tuple[Photo, list[str]]:
    target, metadata = WRITERS[kind], photo.header.metadata
    lost: list[str] = []
    if kind == photo.header.format and target.turns:
        # Stored as it came, the result shows like the input whether or not a viewer reads EXIF.
        colour, *alpha = (
            unturned(p, metadata.orientation) for p in (photo.colour, photo.alpha) if p is not None
        )
        return Photo(photo.header, colour, *alpha), lost
    if metadata.orientation > 4:
        metadata = restated(metadata, (photo.colour.shape[1], len(photo.colour)))
    metadata = replace(
        metadata,
        exif=exif_without_turn(metadata.exif),
        xmp=without_extension(xmp_without_turn(metadata.xmp) or b"") or None,
        icc=metadata.icc
        if metadata.hdr or kind == photo.header.format == "HEIF"
        else as_profile(metadata, photo.colour.shape[2]),
    )
    if len(metadata.exif or b"") > target.metadata_bytes:
        metadata, lost = replace(metadata, exif=None), [*lost, "EXIF"]
    if len(metadata.xmp or b"") > target.metadata_bytes:
        metadata, lost = replace(metadata, xmp=None), [*lost, "XMP"]
    if kind != photo.header.format:
        lost += _only_in_its_format(metadata, target)
    return replace(photo, header=replace(photo.header, metadata=metadata)), lost


def _only_in_its_format(metadata: Metadata, target: Format) -> list[str]:
    chunks = [name for name, _ in metadata.png_chunks if name not in segments.PNG_COLOURS]
    tags = {tag.number: tag.value for tag in metadata.tiff_tags}
    # Most files that have no resolution say 1.
    resolution_kept = (metadata.dpi and target.dpi) or tags.get(282, 1) == 1
    carried = tiff_tags.IN_EXIF | (tiff_tags.RESOLUTION if resolution_kept else set())
    texts = metadata.jpeg_segments or set(chunks) & set(segments.PNG_TEXTS)
    return [
        *(["comments, IPTC or extended XMP"] if texts else []),
        *(
            segments.chunk_name(name)
            for name in chunks
            if name not in segments.PNG_TEXTS and not (name == b"pHYs" and target.dpi)
        ),
        *tiff_tags.tag_names(tag for tag in tags if tag not in carried),
    ]
