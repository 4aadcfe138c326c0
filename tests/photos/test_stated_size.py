import re
import struct

import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

import hetgan_edge
from hetgan_edge.images.read import read_header
from hetgan_edge.images.stated_size import exif_with_size
from hetgan_edge.images.write import can_write
from tests.support import photo, save_image

pytestmark = pytest.mark.filterwarnings("ignore:.*not carried over")

PIXELS = photo(24, 32)
XMP = (
    b'<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" tiff:ImageWidth="32" '
    b"tiff:ImageLength='24' GPano:FullPanoWidthPixels=\"100\"><e:PixelXDimension>32"
    b"</e:PixelXDimension><e:PixelYDimension>24</e:PixelYDimension></rdf:Description>"
)


def sized_exif(orientation=1):
    exif = Image.Exif()
    exif.update({256: 32, 257: 24, 274: orientation})
    exif[ExifTags.IFD.Exif] = {0xA002: 32, 0xA003: 24, 0x927C: b"maker note"}
    return exif.tobytes()


def require_size(data, xmp, size):
    exif = Image.Exif()
    exif.load(data)
    inner = exif.get_ifd(ExifTags.IFD.Exif)
    assert (inner[0xA002], inner[0xA003]) == size
    assert (exif.get(256, size[0]), exif.get(257, size[1])) == size
    assert tuple(map(int, re.findall(rb"""["'>](\d+)""", xmp))) == (*size, 200, *size)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_an_enlarged_file_states_its_new_size(upscaler, tmp_path, suffix, orientation):
    if suffix == "heic" and not can_write("HEIF"):
        pytest.skip("no HEIC encoder")
    source = save_image(tmp_path / "a.jpg", PIXELS, exif=sized_exif(orientation), xmp=XMP)
    result = hetgan_edge.denoise(source, tmp_path / f"b.{suffix}", model=upscaler)
    metadata = read_header(result).metadata
    turned = orientation == 6 and suffix != "jpg"
    require_size(metadata.exif, metadata.xmp, (48, 64) if turned else (64, 48))


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_an_enlarged_pil_image_and_imagemagicks_text_do_too(upscaler, tmp_path, suffix):
    exif, text = sized_exif(), PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n{len(exif)}\n{exif.hex()}")
    text.add_text("exif:PixelXDimension", "32")
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    options = {"pnginfo": text} if suffix == "png" else {"exif": exif, "xmp": XMP}
    source = save_image(tmp_path / f"a.{suffix}", PIXELS, **options)
    with (
        Image.open(source) as image,
        Image.open(hetgan_edge.denoise(source, model=upscaler)) as file,
    ):
        for info in (hetgan_edge.denoise(image, model=upscaler).info, file.info):
            require_size(info["exif"], info["xmp"], (64, 48))
            assert info.get("XML:com.adobe.xmp", info["xmp"].decode()) == info["xmp"].decode()
            assert not {"exif:PixelXDimension", "Raw profile type exif"} & info.keys()


def test_an_enlarged_tiff_restates_its_own_tags(upscaler, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, extratags=[(0xA002, "H", 1, 32, True)])
    with Image.open(hetgan_edge.denoise(tmp_path / "a.tif", model=upscaler)) as result:
        assert (result.tag_v2[0xA002], result.tag_v2[270]) == (64, '{"shape": [48, 64, 3]}')


def test_nothing_moves_in_exif_even_if_it_is_cut_short():
    exif = sized_exif()
    large = exif_with_size(exif, (70000, 48))
    assert large.index(b"maker note") == exif.index(b"maker note")
    assert large.count(struct.pack(">I", 70000)) == 2
    assert all(len(exif_with_size(exif[:end], (64, 48))) == end for end in range(len(exif)))
