"""Each tag is kept or named, and no output declares a part that it lacks."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

import hetgan_edge
from hetgan_edge.images import vips
from hetgan_edge.images.read import read_photo
from hetgan_edge.images.segments import EXTENDED_XMP, jpeg_segment, png_chunks
from tests.support import photo, save_image

PIXELS = photo(16, 20)
TAGS = [
    (285, "s", 0, "page"),
    (315, "s", 0, "José 山田".encode()),
    (33550, "d", 3, (0.1, 0.1, 0.0)),
    (33922, "d", 6, (0, 0, 0, 440720.25, 3751320.5, 0)),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32611)),
    (34737, "s", 0, "WGS 84|"),
    (65001, "I", 2, (1, 2)),
    (65002, "f", 1, 0.5),
    (65003, 7, 3, b"\0\1\2"),
]
PACKET = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/"{} xmp:Rating="5">{}'
    "</rdf:Description></rdf:RDF></x:xmpmeta>"
)
ADOBE = '="http://ns.adobe.com/hdr-gain-map/1.0/"'
CONTAINER = (
    ' xmlns:GContainer="http://ns.google.com/photos/1.0/container/"'
    ' xmlns:Item="http://ns.google.com/photos/1.0/container/item/"',
    '<GContainer:Directory><rdf:Seq><rdf:li rdf:parseType="Resource">'
    '<GContainer:Item Item:Semantic="GainMap" Item:Length="9"/>'
    "</rdf:li></rdf:Seq></GContainer:Directory>",
)
DECLARATIONS = [
    (f' xmlns:hdrgm{ADOBE} hdrgm:Version="1.0"', ""),
    (f" xmlns:g{ADOBE} g:Version = '1.0'", "<g:Gamma><rdf:Seq/></g:Gamma><g:OffsetSDR/>"),
    (
        ' xmlns:a="http://ns.apple.com/HDRGainMap/1.0/"',
        "<a:HDRGainMapVersion>1</a:HDRGainMapVersion>",
    ),
    CONTAINER,
]


@pytest.fixture(scope="module")
def through(model):
    denoiser = hetgan_edge.open_denoiser(model, threads=1)

    def run(path, suffix):
        output = path.with_name(f"out.{suffix}")
        (outcome,) = hetgan_edge.denoise_files([path], output, model=denoiser).outcomes
        return output, (outcome.message or "").partition("not carried over: ")[2]

    return run


def tags_of(path):
    with tifffile.TiffFile(path) as file:
        return {tag.code: (tag.dtype, tag.value) for tag in file.pages[0].tags}


def png_with(path, *chunks, pixels=PIXELS, last=False):
    data = vips.encode(pixels, ".png", bitdepth=8 * pixels.itemsize)
    added, at = io.BytesIO(), -12 if last else 33
    for name, body in chunks:
        PngImagePlugin.putchunk(added, name, body)
    path.write_bytes(data[:at] + added.getvalue() + data[at:])
    return path


@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "tile": (16, 16)}, {"bigtiff": True}])
def test_a_tiff_keeps_its_tags_with_their_types(tmp_path, through, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PIXELS, extratags=TAGS, resolution=(7, 7), resolutionunit=1, **options)
    output, lost = through(path, "tif")
    before, after = tags_of(path), tags_of(output)
    kept = [282, 296, *(tag[0] for tag in TAGS)]
    assert ([after[code] for code in kept], lost) == ([before[code] for code in kept], "")


def test_tags_that_another_format_cannot_hold_are_named(tmp_path, through):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, extratags=TAGS[:-2])
    output, lost = through(tmp_path / "a.tif", "png")
    assert lost == "TIFF tag 285 (PageName), GeoTIFF tags, TIFF tag 65001"
    assert "José 山田".encode() in Image.open(output).info["exif"]


def test_tags_that_would_be_untrue_of_the_result_are_named(tmp_path, through):
    tags = [*TAGS, (274, "H", 1, 6), (37724, 7, 6, b"layers")]
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, extratags=tags)
    output, lost = through(tmp_path / "a.tif", "tif")
    assert (lost, {33922, 37724} & set(tags_of(output))) == (
        "GeoTIFF tags, Photoshop layers",
        set(),
    )


def test_a_maps_empty_pixels_stay_empty(tmp_path, through):
    pixels = PIXELS // 2 + 100
    pixels[:, :5] = 0
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, "0")])
    result = tifffile.imread(through(tmp_path / "a.tif", "tif")[0])
    assert (result[:, :5].any(), (result != pixels).any()) == (False, True)


def test_png_chunks_are_kept_or_named(tmp_path, through):
    kept = [(b"oFFs", bytes(9)), (b"cLLI", bytes(8)), (b"bKGD", bytes(6)), (b"miNe", b"private")]
    path = png_with(tmp_path / "a.png", *kept, (b"sBIT", b"\5\6\5"))
    output, lost = through(path, "png")
    assert (png_chunks(io.BytesIO(output.read_bytes()))[1:5], lost) == (kept, "the sBIT chunk")
    assert all(
        name.decode() in through(path, suffix)[1]
        for (name, _), suffix in zip(kept, ["jpg", "tif", "webp", "bmp"], strict=True)
    )


def test_jpeg_segments_that_are_left_behind_are_named(tmp_path, through):
    extra = jpeg_segment(0xE2, b"urn:iso:std:iso:ts:21496:-1\0\0\0\0\0") + jpeg_segment(
        0xE5, b"own"
    )
    output, lost = through(save_image(tmp_path / "a.jpg", PIXELS, extra=extra), "jpg")
    assert (lost, b"21496" in output.read_bytes()) == ("the gain map, the APP5 segment", False)


@pytest.mark.parametrize("declaration", DECLARATIONS)
@pytest.mark.parametrize(("source", "target"), [("jpg", "jpg"), ("jpg", "tif"), ("png", "png")])
def test_no_output_declares_the_gain_map_that_it_lacks(
    tmp_path, through, declaration, source, target
):
    xmp, path = PACKET.format(*declaration).encode(), tmp_path / f"a.{source}"
    ElementTree.fromstring(xmp)
    if source == "png":
        png_with(path, (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp), last=True)
    else:
        save_image(path, PIXELS, xmp=xmp)
    output, lost = through(path, target)
    assert (Image.open(output).info["xmp"], lost) == (
        PACKET.format("", "").encode(),
        "the gain map",
    )
    assert output.read_bytes().count(b"<x:xmpmeta") == 1


def test_a_multi_picture_index_and_extended_xmp_declare_nothing_either(tmp_path, through):
    extended = PACKET.format(*CONTAINER).encode()
    piece = EXTENDED_XMP + b"0" * 32 + len(extended).to_bytes(4) + bytes(4) + extended
    path = save_image(
        tmp_path / "a.jpg",
        PIXELS,
        xmp=PACKET.format(f' xmpNote:HasExtendedXMP="{"0" * 32}"', "").encode(),
        format="MPO",
        save_all=True,
        append_images=[Image.fromarray(PIXELS[::2, ::2, 0])],
    )
    data = path.read_bytes()
    path.write_bytes(data[:2] + jpeg_segment(0xE1, piece) + data[2:])
    output, lost = through(path, "jpg")
    assert lost == "extended XMP, the gain map or further frames"
    assert not any(mark in output.read_bytes() for mark in (b"MPF\0", b"GainMap", b"Extended"))


def test_a_motion_photo_no_longer_points_at_its_video(tmp_path, through):
    camera = ' xmlns:C="http://ns.google.com/photos/1.0/camera/" C:BurstID="7"'
    xmp = PACKET.format(camera + ' C:MicroVideoOffset="9"', "<C:MotionPhoto>1</C:MotionPhoto>")
    output, lost = through(save_image(tmp_path / "a.jpg", PIXELS, xmp=xmp.encode()), "jpg")
    assert Image.open(output).info["xmp"] == PACKET.format(camera, "").encode()
    assert lost == "the motion video"


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS * np.uint16(257)])
@pytest.mark.parametrize("stray", [b"\n\0", b"\xff\xfejunk", b"abc"])
def test_stray_bytes_after_a_raw_exif_profile_cost_nothing(tmp_path, through, stray, pixels):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "Maker"})
    data = exif.tobytes()
    text = b"Raw profile type exif\0\nexif\n%8d\n%s" % (len(data), data.hex("\n", -36).encode())
    path = png_with(tmp_path / "a.png", (b"tEXt", text + stray), pixels=pixels)
    np.testing.assert_array_equal(read_photo(path).colour, np.rot90(pixels, -1))
    assert Image.open(through(path, "png")[0]).getexif() == exif


@pytest.mark.parametrize("source", ["png", "jpg", "webp"])
def test_damaged_exif_is_named_and_the_photo_done(tmp_path, through, source):
    path = save_image(tmp_path / f"a.{source}", PIXELS, exif=b"Exif\0\0not a directory")
    assert through(path, "tif")[1] == "damaged EXIF"
