"""Taking out of XMP what it says of parts that no output carries, so that no viewer seeks them."""

import re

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
        binding = rb"""\sxmlns:([\w.-]+)\s*=\s*["']%s["']""" % re.escape(namespace)
        for prefix in set(re.findall(binding, xmp)) or {usual}:
            xmp = _without(xmp, re.escape(prefix) + b":" + names)
            if not re.search(rb"[<\s]%s:" % re.escape(prefix), xmp):
                xmp = _without(xmp, b"xmlns:" + re.escape(prefix))
    return xmp


def without_extension(xmp: bytes) -> bytes:
    """Without the pointer to a JPEG's extended XMP."""
    return _without(xmp, rb"[\w.-]+:HasExtendedXMP")


def _without(xmp: bytes, name: bytes) -> bytes:
    """A property is written as an element or as an attribute."""
    element = rb"<(%s)(?=[\s/>])[^<>]*?(?:/>|>.*?(?:</\1\s*>|\Z))" % name
    return re.sub(rb"\s" + name + _VALUE, b"", re.sub(element, b"", xmp, flags=re.DOTALL))
