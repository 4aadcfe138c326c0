"""What the page saves, against the command line."""

import io

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageCms

import hetgan_edge
from hetgan_edge.cards import FileCard
from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.images.colour import PRIMARIES, make_profile
from hetgan_edge.images.orientation import unturned
from hetgan_edge.images.pixels import pad_to
from hetgan_edge.outputs import write_files
from hetgan_edge.web.page import prepare_page
from tests.expected_outputs import FILLS, OTHER_KINDS, write_expected
from tests.support import distance, save_image, with_noise

LEVELS = 2
NOISY = with_noise(skimage.data.astronaut()[20:171, 130:333], sigma=15)


def command_line(source, folder, mode="RGB"):
    """The same file's result as a PNG, which is upright and adds no loss."""
    output = source.with_name("expected.png")
    hetgan_edge.denoise(source, output, model=folder / "model.tflite", overwrite=True)
    return np.asarray(Image.open(output).convert(mode))


def in_srgb(path):
    image = Image.open(path)
    profile = io.BytesIO(image.info["icc_profile"])
    return ImageCms.profileToProfile(image.convert("RGB"), profile, ImageCms.createProfile("sRGB"))


@pytest.mark.parametrize("model", ["strided", "wide", "grey", *FILLS, *OTHER_KINDS])
def test_the_shared_cases_at_every_size_and_strength(visit, site, model):
    write_expected(site / "cases", [model])
    cases = site / "cases" / model
    card = FileCard.model_validate_json((cases / "model.json").read_bytes())
    write_files(prepare_page(site / model).files(card, (cases / "model.page").read_bytes()))
    visitor = visit(site / model)
    lines = [line.split() for line in (cases / "cases.txt").read_text().splitlines()]
    lines = [line[1:] for line in lines if line[0] == "tflite"]
    assert len(lines) >= 5
    opened = None
    for strength, chroma, noisy, expected, sigma in lines:
        if sigma != "0" and not opened:
            visitor.page.fill("#sigma", sigma)
        if noisy != opened:
            visitor.denoise((cases / (opened := noisy)).with_suffix(".png"))
        for slider, value in (("#strength", strength), ("#chroma", chroma)):
            if visitor.page.is_visible(slider):
                visitor.page.fill(slider, str(round(100 * float(value))))
        assert distance(visitor.result(), Image.open(cases / expected)) == 0, expected


def test_twelve_megapixels(visit, converted, tmp_path):
    clean = Image.fromarray(skimage.data.coffee()).resize((4000, 3000))
    noise = pad_to(with_noise(np.full((500, 500, 3), 128, np.uint8)), 3000, 4000)
    noisy = (np.asarray(clean, np.int16) + noise - 128).clip(0, 255).astype(np.uint8)
    source = save_image(tmp_path / "twelve.jpg", noisy, quality=95)
    visitor = visit(folder := converted("edge-tiny-25"), "phone")
    visitor.denoise(source)
    assert "Zoomed in" in visitor.finish() and visitor.page.inner_text("#zoom-level") == "100%"
    result = visitor.result()
    assert distance(result, command_line(source, folder)) <= LEVELS
    assert hetgan_edge.score(result, np.asarray(clean)).psnr > 30
    visitor.screenshot("twelve-megapixels")


@pytest.mark.parametrize(("screen", "turns"), [("phone", (6, 3, 5, 2)), ("desktop", (8, 7, 4))])
def test_a_rotated_photo_comes_out_upright(visit, converted, tmp_path, screen, turns):
    visitor = visit(folder := converted(DEFAULT_MODEL, "int8-ptq"), screen)
    for orientation in turns:
        exif = Image.Exif()
        exif[274] = orientation
        source = save_image(tmp_path / "turned.jpg", unturned(NOISY, orientation), exif=exif)
        visitor.denoise(source)
        result = visitor.result()
        assert result.shape == NOISY.shape
        assert distance(result, command_line(source, folder)) <= LEVELS


def test_a_webp_comes_out_upright(visit, converted, tmp_path):
    visitor = visit(folder := converted("edge-tiny-25"))
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[274] = orientation
        stored = unturned(NOISY, orientation)
        visitor.denoise(source := save_image(tmp_path / "a.webp", stored, exif=exif, lossless=True))
        assert distance(visitor.result(), command_line(source, folder)) <= LEVELS


def test_a_cut_outs_visible_pixels_are_the_command_lines(visit, converted, tmp_path):
    y, x = np.indices(NOISY.shape[:2])
    inside = (np.hypot(y - 70, x - 90) < 55) | ((x > 170) & (y % 40 < 9))
    source = save_image(tmp_path / "cut.png", np.dstack([NOISY, np.uint8(255) * inside]))
    visitor = visit(folder := converted("edge-tiny-25"))
    visitor.denoise(source)
    visitor.screenshot("cut-out")
    assert distance(visitor.result()[inside], command_line(source, folder)[inside]) == 0
    assert visitor.page.is_visible("#no-jpeg")


def test_a_gpu_that_agrees_with_the_cpu_is_used(visit, converted, tmp_path):
    flags = "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--use-angle=swiftshader"
    visitor = visit(folder := converted("edge-tiny-25"), flags=flags)
    visitor.denoise(source := save_image(tmp_path / "noisy.png", NOISY))
    assert "on the GPU" in visitor.finish()
    assert hetgan_edge.score(visitor.result(), command_line(source, folder)).psnr > 42


def test_a_float_file(visit, converted, tmp_path):
    visitor = visit(folder := converted("edge-tiny-25", "fp32"))
    visitor.denoise(source := save_image(tmp_path / "noisy.png", NOISY))
    assert distance(visitor.result(), command_line(source, folder)) <= 1


def test_display_p3_keeps_its_numbers_and_its_colours(visit, converted, tmp_path):
    profile = make_profile(PRIMARIES[12], None, 3)
    source = save_image(tmp_path / "p3.jpg", NOISY, icc_profile=profile)
    visitor = visit(folder := converted(DEFAULT_MODEL))
    visitor.denoise(source)
    assert distance(visitor.result(), command_line(source, folder)) <= LEVELS
    expected = np.asarray(in_srgb(tmp_path / "expected.png"), float)
    for kind in ("png", "jpeg"):
        assert np.abs((in_srgb(visitor.save(kind)) - expected).mean((0, 1))).max() < 0.5


def test_another_colour_space_keeps_its_colours(visit, converted, tmp_path):
    profile = make_profile(PRIMARIES[9], None, 3)
    source = save_image(tmp_path / "wide.png", NOISY // 2 + 64, icc_profile=profile)
    visitor = visit(converted(DEFAULT_MODEL))
    visitor.denoise(source)
    visitor.page.fill("#strength", "0")
    assert distance(in_srgb(visitor.save()), in_srgb(source)) <= 3


def test_grey_stays_grey_and_alpha_passes_through(visit, converted, tmp_path):
    visitor = visit(folder := converted(DEFAULT_MODEL))
    visitor.denoise(source := save_image(tmp_path / "grey.png", NOISY[..., 1]))
    result = visitor.result()
    assert distance(result, result[..., :1]) == 0
    assert distance(result, command_line(source, folder)) <= LEVELS

    alpha = np.broadcast_to(np.arange(NOISY.shape[1], dtype=np.uint8), NOISY.shape[:2])
    visitor.denoise(save_image(tmp_path / "alpha.png", np.dstack([NOISY, alpha])))
    assert distance(visitor.result("RGBA")[..., 3], alpha) == 0
    assert visitor.page.is_disabled("#save-jpeg")
