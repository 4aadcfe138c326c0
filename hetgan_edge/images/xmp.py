"""Editing XMP so that it speaks of no part that is gone, and of no size that has changed."""

import re
from collections.abc import Callable

GAIN_MAP, MOTION_VIDEO, DEPTH = "the gain map", "the motion video", "depth maps and mattes"

# A namespace, its usual prefix, and the properties in it that declare such a part.
DECLARATIONS = (
    (b"http://ns.adobe.com/hdr-gain-map/1.0/", b"hdrgm", rb"\w+"),
    (b"http://ns.apple.com/HDRGainMap/1.0/", b"HDRGainMap", rb"\w+"),
    (b"http://ns.apple.com/HDRToneMap/1.0/", b"HDRToneMap", rb"\w+"),
    (b"http://ns.apple.com/pixeldatainfo/1.0/", b"apdi", rb"\w+"),
    (b"http://ns.google.com/photos/1.0/container/", b"Container", rb"\w+"),
    (b"http://ns.google.com/photos/1.0/container/item/", b"Item", rb"\w+"),
    (b"http://ns.google.com/photos/dd/1.0/device/", b"Device", rb"\w+"),
    (b"http://ns.google.com/photos/1.0/camera/", b"GCamera", rb"(?:MotionPhoto|MicroVideo)\w*"),
)
SIGNS = {
    GAIN_MAP: rb"""hdr-gain-map/|/HDRGainMap/|Semantic(?:=["']|>)GainMap""",
    MOTION_VIDEO: rb""":(?:MotionPhoto|MicroVideo)(?:=["']|>)1|Semantic(?:=["']|>)MotionPhoto""",
    DEPTH: rb"""/dd/1\.0/depthmap|Semantic(?:=["']|>)Depth""",
}
_VALUE = rb"""\s*=\s*(?:"[^"]*"|'[^']*')"""


def declared_parts(xmp: bytes) -> list[str]:
    return [part for part, sign in SIGNS.items() if re.search(sign, xmp)]


def without_parts(xmp: bytes) -> bytes:
    """Every other byte stays as it was, which writing it out from a parsed tree would not give."""
    for namespace, usual, names in DECLARATIONS:
        for prefix in _prefixes(xmp, namespace, usual):
            xmp = _without(xmp, re.escape(prefix) + b":" + names)
            if not re.search(rb"[<\s]%s:" % re.escape(prefix), xmp):
                xmp = _without(xmp, b"xmlns:" + re.escape(prefix))
    return xmp


def without_extension(xmp: bytes) -> bytes:
    """Without the pointer to a JPEG's extended XMP."""
    return _without(xmp, rb"[\w.-]+:HasExtendedXMP")


def with_numbers(
    xmp: bytes, namespace: bytes, usual: bytes, names: bytes, change: Callable[[int], int]
) -> bytes:
    """With `change` applied to the whole numbers that these properties hold."""
    prefixes = b"|".join(map(re.escape, _prefixes(xmp, namespace, usual)))
    number = rb"""([<\s](?:%s):%s(?:\s*=\s*["']|(?:\s[^<>]*)?(?<!/)>)\s*)(\d{1,10})"""
    return re.sub(
        number % (prefixes, names), lambda found: b"%s%d" % (found[1], change(int(found[2]))), xmp
    )


def _prefixes(xmp: bytes, namespace: bytes, usual: bytes) -> set[bytes]:
    binding = rb"""\sxmlns:([\w.-]+)\s*=\s*["']%s["']""" % re.escape(namespace)
    return set(re.findall(binding, xmp)) or {usual}


def _without(xmp: bytes, name: bytes) -> bytes:
    """A property is written as an element or as an attribute."""
    element = rb"<(%s)(?=[\s/>])[^<>]*?(?:/>|>.*?(?:</\1\s*>|\Z))" % name
    return re.sub(rb"\s" + name + _VALUE, b"", re.sub(element, b"", xmp, flags=re.DOTALL))
