"""A PNG's chunks and a JPEG's segments: which are kept whole, and which are left behind."""

import re
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from PIL import PngImagePlugin

from hetgan_edge.images.xmp import GAIN_MAP, declared_parts, without_parts

Chunk = tuple[bytes, bytes]

PNG_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
PNG_COLOURS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
# Not marked as safe to copy, yet still true when pixel values and colour type change.
PNG_KEPT = (*PNG_COLOURS, b"mDCV", b"cLLI", b"tIME", b"sCAL", b"pCAL", b"sTER")
# Written afresh, or describing only how pixels and frames are stored.
PNG_REMADE = (b"IHDR", b"PLTE", b"tRNS", b"iCCP", b"eXIf", b"acTL", b"fcTL", b"iDOT")
PNG_XMP = b"XML:com.adobe.xmp"
PNG_RAW_EXIF = b"Raw profile type exif"
MOST_TEXT_BYTES = 2**26

JPEG_REMADE = (b"JFIF", b"Exif\0", b"ICC_PROFILE\0", b"Adobe", b"MPF\0")
JPEG_KEPT = {"APP13": 0xED, "COM": 0xFE}
JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
ISO_GAIN_MAP = b"urn:iso:std:iso:ts:21496"


def png_chunks(file: IO[bytes]) -> list[Chunk]:
    """Every chunk but the pixels. Pillow skips some, and finds the later ones only by decoding."""
    file.seek(8)
    stream, chunks = PngImagePlugin.ChunkStream(file), []
    while (chunk := stream.read())[0] != b"IEND":
        name, start, length = chunk
        if name not in (b"IDAT", b"fdAT"):
            chunks.append((name, file.read(length)))
        file.seek(start + length + 4)
    return chunks


def png_text(chunks: Sequence[Chunk], keyword: bytes) -> bytes:
    """The text under `keyword`, or nothing."""
    for name, data in chunks:
        if name in PNG_TEXTS and data.startswith(keyword + b"\0"):
            body = data[len(keyword) + 1 :]
            text = {b"tEXt": body, b"zTXt": body[1:]}.get(name, body[2:].split(b"\0", 2)[-1])
            if name == b"tEXt" or (name == b"iTXt" and body[:1] == b"\0"):
                return text
            with suppress(zlib.error):
                return zlib.decompressobj().decompress(text, MOST_TEXT_BYTES)
    return b""


def png_exif(chunks: Sequence[Chunk]) -> bytes:
    """From its own chunk, or from ImageMagick's text: a name, a length, and that much in hex."""
    text = png_text(chunks, PNG_RAW_EXIF)
    if profile := re.match(rb"\s*[^\n]*\n\s*(\d{1,9})\s([\s0-9a-fA-F]*)", text):
        digits = b"".join(profile[2].split())[: 2 * int(profile[1])]
        text = bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
    return dict(chunks).get(b"eXIf", text)


def sort_chunks(chunks: Sequence[Chunk]) -> tuple[tuple[Chunk, ...], list[str]]:
    """Those to copy into a PNG, and the names of those left behind."""
    found, kept, lost = dict(chunks), [], []
    depth, colour_type = found[b"IHDR"][8:10]
    same_type = depth >= 8 and colour_type != 3 and b"tRNS" not in found
    for name, data in chunks:
        if name in PNG_REMADE or (name in PNG_TEXTS and data.startswith(PNG_XMP + b"\0")):
            continue
        if name[3:].islower() or name in PNG_KEPT or (name == b"bKGD" and same_type):
            kept.append((name, data))
        else:
            lost.append(GAIN_MAP if name in (b"gmAP", b"gdAT") else chunk_name(name))
    return tuple(kept), lost


def chunk_name(name: bytes) -> str:
    return f"the {name.decode()} chunk"


def jpeg_segment(marker: int, data: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data


def sort_segments(segments: Sequence[tuple[str, bytes]]) -> tuple[bytes, list[str]]:
    """Extended XMP, IPTC and comments to copy into a JPEG, and the names of those left behind."""
    # Each piece of extended XMP starts with the whole's digest, its length and an offset.
    pieces = [data for _, data in segments if data.startswith(EXTENDED_XMP)]
    extended = b"".join(piece[len(EXTENDED_XMP) + 40 :] for piece in pieces)
    kept, lost = b"", []
    if without_parts(extended) == extended:
        kept = b"".join(jpeg_segment(0xE1, piece) for piece in pieces)
    else:
        lost += [*declared_parts(extended), "extended XMP"]
    if sum(data.startswith(JPEG_XMP) for _, data in segments) > 1:
        lost.append("further XMP packets")
    for name, data in segments:
        if name in JPEG_KEPT:
            kept += jpeg_segment(JPEG_KEPT[name], data)
        elif data.startswith(ISO_GAIN_MAP):
            lost.append(GAIN_MAP)
        elif not data.startswith((*JPEG_REMADE, JPEG_XMP, EXTENDED_XMP)):
            lost.append("content credentials" if b"c2pa" in data[:64] else f"the {name} segment")
    return kept, lost
