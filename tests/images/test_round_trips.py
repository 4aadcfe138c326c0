"""Photos through `denoise`. At strength 0, anything that changes was lost on the way."""

import io
import sys

import numpy as np
import pi_heif
import pytest
import pyvips
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

import hetgan_edge
from hetgan_edge.images import colour, vips, write
from hetgan_edge.images.photo import Header, Metadata, Photo
from hetgan_edge.images.read import read_header, read_photo, read_size
from tests.support import distance, photo, save_image, small_onnx, with_noise

PIXELS = photo(40, 56)
ALPHA = np.random.default_rng(0).integers(0, 256, (40, 56, 1), np.uint8)
RAMP = np.linspace(2000, 63000, 32 * 128).reshape(32, 128, 1).astype(np.uint16) + np.uint16(
    [0, 500, 900]
)
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><note tiff:Orientation="1">kept</note></x:xmpmeta>'
P3 = colour.make_profile(colour.PRIMARIES[12], None, 3)
HEIC = pytest.param(
    "heic", marks=pytest.mark.skipif(not write.can_write("HEIF"), reason="needs the heic extra")
)
TAGGED = ["jpg", "png", "webp", "tif", "avif", HEIC]


@pytest.fixture
def through(model):
    denoiser = hetgan_edge.open_denoiser(model, threads=1)

    def run(path, suffix=None, strength=0.0):
        output = suffix and path.with_name(f"out-{path.stem}.{suffix}")
        (outcome,) = hetgan_edge.denoise_files(
            [path], output, model=denoiser, strength=strength
        ).outcomes
        return outcome

    return run


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.Make: "Maker"})
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.ISOSpeedRatings: 6400}
    tags[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    return tags.tobytes()


def assert_tags(path):
    with Image.open(path) as image:
        tags = image.getexif()
        assert tags[ExifTags.Base.Make] == "Maker"
        assert tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ISOSpeedRatings] == 6400
        assert tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"
        assert image.info["xmp"] == XMP


def shown(path):
    """As a viewer that honours orientation and profiles shows it."""
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        profile, turned = image.info.get("icc_profile"), ImageOps.exif_transpose(image)
    if profile:
        turned = ImageCms.profileToProfile(
            turned, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    return np.asarray(turned.convert("RGB"), float)


def deep(path, pixels, bits=16, **metadata):
    kind = {"png": "PNG", "tif": "TIFF", "avif": "AVIF", "heic": "HEIF"}[path.suffix[1:]]
    header = Header("TIFF", pixels.shape[:2], bits, True, False, Metadata(**metadata))
    write.write_photo(Photo(header, pixels), path, kind)
    return path


@pytest.mark.parametrize("suffix", [*TAGGED, "bmp"])
def test_each_format_comes_back_as_itself_and_denoised(tmp_path, through, suffix):
    noisy = through(save_image(tmp_path / "a.png", with_noise(PIXELS)), suffix).output
    output = hetgan_edge.denoise(noisy, threads=1)
    assert output.suffix == noisy.suffix
    assert Image.open(output).format == Image.open(noisy).format
    assert np.abs(shown(output) - PIXELS).mean() < 0.7 * np.abs(shown(noisy) - PIXELS).mean()


@pytest.mark.parametrize("suffix", ["png", "webp", "tif", "bmp", "avif", HEIC])
def test_lossless_pixels_and_alpha_stay_exact(tmp_path, through, suffix):
    pixels = np.dstack([with_noise(PIXELS), ALPHA])
    converted = through(save_image(tmp_path / "a.png", pixels), suffix).output
    np.testing.assert_array_equal(Image.open(converted), pixels)
    np.testing.assert_array_equal(
        np.asarray(Image.open(through(converted, strength=1).output))[..., 3:], ALPHA
    )


def test_jpeg_is_written_with_full_chroma(tmp_path, through):
    output = through(save_image(tmp_path / "a.jpg", PIXELS, progressive=True)).output
    assert [layer[1:3] for layer in Image.open(output).layer] == [(1, 1)] * 3


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("jpg", None),
        ("png", None),
        ("jpg", "bmp"),
        ("tif", None),
        ("avif", "png"),
        ("webp", "avif"),
    ],
)
def test_every_orientation_shows_the_same_way_up(tmp_path, through, orientation, source, target):
    path = save_image(tmp_path / f"a.{source}", PIXELS, exif=exif(orientation))
    assert read_size(path) == shown(path).shape[:2] == read_photo(path).colour.shape[:2]
    np.testing.assert_array_equal(read_photo(path).colour, shown(path))
    assert np.abs(shown(through(path, target).output) - shown(path)).mean() < 2


def test_a_turned_sixteen_bit_tiff_is_read_upright(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RAMP, extratags=[(274, "H", 1, 6)])
    np.testing.assert_array_equal(read_photo(tmp_path / "a.tif").colour, np.rot90(RAMP, -1))


@pytest.mark.parametrize("suffix", TAGGED)
def test_exif_xmp_and_profile_survive_conversion_and_a_second_pass(tmp_path, through, suffix):
    path = save_image(tmp_path / "a.jpg", PIXELS, exif=exif(), xmp=XMP, icc_profile=P3)
    output = through(through(path, suffix).output).output
    assert_tags(output)
    assert Image.open(output).info["icc_profile"] == P3


def test_the_profile_that_we_make_describes_display_p3():
    red = ImageCms.ImageCmsProfile(io.BytesIO(P3)).profile.red_colorant[0]
    assert red == pytest.approx((0.5151, 0.2412, -0.0011), abs=5e-4)


def test_a_format_without_profiles_gets_converted_colours(tmp_path, through):
    path = save_image(tmp_path / "a.png", PIXELS, icc_profile=P3)
    assert (
        distance(shown(through(path, "bmp").output), shown(path))
        == 0
        < distance(shown(path), PIXELS)
    )


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_png_gamma_is_kept_or_becomes_a_profile(tmp_path, through, suffix):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    path = save_image(tmp_path / "a.png", np.full((8, 8), 128, np.uint8), pnginfo=chunks)
    output = through(path, suffix).output
    if suffix == "png":
        assert Image.open(output).info["gamma"] == 1
    else:
        assert distance(shown(output), 188) <= 1  # half the light, in sRGB


@pytest.mark.parametrize(
    ("suffix", "bits"),
    [("png", 16), ("tif", 16), ("avif", 10), pytest.param("heic", 10, marks=HEIC.marks)],
)
def test_deep_files_keep_their_depth_and_tags_through_int8(tmp_path, suffix, bits):
    path = deep(tmp_path / f"a.{suffix}", RAMP, bits, exif=exif(), xmp=XMP, icc=P3)
    assert distance(read_photo(path).colour, RAMP) <= 65535 / 2**bits / 2 + 1
    output = hetgan_edge.denoise(path, threads=1)
    result = read_photo(output)
    assert (result.header.bits, result.header.metadata.icc) == (bits, P3)
    assert len(np.unique(result.colour[..., 0])) > 700
    assert_tags(output)


def test_without_libvips_a_deep_file_says_what_to_install(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", RAMP)
    monkeypatch.setitem(sys.modules, "pyvips", None)
    with pytest.raises(hetgan_edge.InputError, match=r"a\.tif: .*pip install .pyvips"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bit_files_agree_with_another_decoder(tmp_path, through, channels):
    planes = np.dstack([RAMP[..., :channels], RAMP[::-1, :, :1]])
    tifffile.imwrite(
        tmp_path / "a.tif",
        planes.astype(">u2"),
        byteorder=">",
        photometric="rgb" if channels == 3 else "minisblack",
        extrasamples=["unassalpha"],
    )
    png = through(tmp_path / "a.tif", "png").output
    np.testing.assert_array_equal(vips.decode(png.read_bytes()), planes)
    np.testing.assert_array_equal(tifffile.imread(through(png, "tif").output), planes)


@pytest.mark.parametrize("lossless", [True, False])
def test_hdr_colour_codes_are_kept_and_never_dropped(tmp_path, through, lossless):
    header = Header(
        "AVIF", RAMP.shape[:2], 10, lossless, False, Metadata(cicp=(9, 16), exif=exif(), xmp=XMP)
    )
    write.write_photo(Photo(header, RAMP), tmp_path / "a.avif", "AVIF")
    output = through(tmp_path / "a.avif").output
    codes = pi_heif.open_heif(output).info["nclx_profile"]
    assert (codes["color_primaries"], codes["transfer_characteristics"]) == (9, 16)
    assert distance(Image.open(output), RAMP / 257) < 2.5
    assert_tags(output)
    assert read_header(through(output, "png").output).metadata.cicp == (9, 16)
    with pytest.raises(hetgan_edge.InputError, match="HDR"):
        through(output, "jpg")


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "avif"])
def test_grey_stays_grey_through_a_colour_model(tmp_path, through, suffix):
    output = through(
        save_image(tmp_path / f"a.{suffix}", with_noise(PIXELS[..., 1])), strength=1
    ).output
    assert Image.open(output).mode == "L"


@pytest.mark.parametrize("form", ["grey", "equal channels"])
def test_a_colour_model_for_gaussian_noise_really_denoises_grey(form):
    clean = photo(64, 64, seed=3)[..., 1]
    noisy, model = with_noise(clean), hetgan_edge.open_denoiser("hetgan-mse-25", threads=1)
    result = np.atleast_3d(
        hetgan_edge.denoise(noisy if form == "grey" else np.dstack([noisy] * 3), model=model)
    )
    assert (result == result[..., :1]).all()
    naive = model(np.dstack([noisy] * 3)).mean(2)
    assert np.std(result[..., 0] - clean.astype(float)) < 0.85 * np.std(naive - clean)


def test_a_grey_model_keeps_a_photos_colour(tmp_path, model):
    noisy, grey = with_noise(PIXELS), small_onnx(tmp_path / "grey.onnx", channels=1)
    assert (
        distance(hetgan_edge.denoise(noisy, model=grey), hetgan_edge.denoise(noisy, model=model))
        <= 1
    )


def test_palettes_and_their_transparency_are_expanded(tmp_path, through):
    image = Image.fromarray(PIXELS).quantize(16)
    image.save(tmp_path / "a.png", transparency=3)
    expected = Image.open(tmp_path / "a.png").convert("RGBA")
    np.testing.assert_array_equal(Image.open(through(tmp_path / "a.png").output), expected)


@pytest.mark.parametrize(("suffix", "mode"), [("jpg", "CMYK"), ("tif", "CMYK"), ("png", "RGB")])
def test_cmyk_stays_cmyk_where_it_can(tmp_path, through, suffix, mode):
    Image.frombytes("CMYK", (56, 40), np.dstack([PIXELS, PIXELS[..., :1] // 3]).tobytes()).save(
        tmp_path / "a.jpg"
    )
    output = through(tmp_path / "a.jpg", suffix).output
    assert Image.open(output).mode == mode
    assert np.abs(shown(output) - shown(tmp_path / "a.jpg")).mean() < 1.5


@pytest.mark.parametrize(
    ("suffix", "kind"), [("tif", "TIFF"), ("webp", "WEBP"), ("png", "PNG"), ("jpg", "MPO")]
)
def test_further_frames_are_named(tmp_path, through, suffix, kind):
    more = [Image.fromarray(PIXELS[::-1])]
    path = save_image(
        tmp_path / f"a.{suffix}", PIXELS, format=kind, save_all=True, append_images=more
    )
    assert "further frames" in through(path).message


def test_what_a_chosen_format_cannot_hold_is_named(tmp_path, through):
    planes = pyvips.Image.new_from_array(np.dstack([RAMP, RAMP[..., :1]]), interpretation="rgb16")
    planes.pngsave(str(tmp_path / "a.png"), bitdepth=16)
    assert through(tmp_path / "a.png", "jpg").message.endswith(
        "not carried over: transparency, depth beyond 8 bits"
    )


def test_without_the_encoder_heic_is_written_as_jpeg_and_the_user_told(
    data, tmp_path, through, monkeypatch
):
    monkeypatch.setattr(write, "find_spec", lambda name: None)
    header = read_header(data / "photos/heic/iphone_13_pro_max.HEIC")
    assert (write.nearest_format(header), header.left_behind) == ("JPEG", ("the gain map",))
    path = tmp_path / "deep.heif"
    path.write_bytes((data / "photos/heic/RGB_10__128x128.heif").read_bytes())
    outcome = through(path)
    assert outcome.output.name == "deep.heif.denoised.png"
    assert "written as PNG" in outcome.message
    assert distance(read_photo(outcome.output).colour, read_photo(path).colour) == 0


def test_public_sample_files_look_the_same_afterwards(data, tmp_path, through):
    small = [path for path in sorted(data.glob("photos/*/*")) if path.stat().st_size < 150_000]
    assert len(small) > 30
    for original in small:
        path = tmp_path / original.name
        path.write_bytes(original.read_bytes())
        before, after = read_photo(path), read_photo(through(path).output)
        assert after.colour.dtype == before.colour.dtype, path.name
        error = (
            np.abs(after.planes - before.planes.astype(float)).mean()
            / np.iinfo(before.colour.dtype).max
        )
        assert error <= (0 if before.header.lossless else 0.006), path.name
        for name in ("icc", "xmp", "gamma", "chromaticity"):
            assert getattr(after.header.metadata, name) == getattr(before.header.metadata, name), (
                path.name
            )
