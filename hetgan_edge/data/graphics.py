"""Generated text and line art: fine detail that a photo model must not take for noise."""

import string
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

from hetgan_edge.images.pixels import Floats, to_float

# These ship inside Matplotlib's wheel.
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSans-Oblique",
    "DejaVuSansMono",
    "DejaVuSerif",
    "STIXGeneral",
    "STIXGeneralItalic",
    "cmss10",
)
CHARACTERS = list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits * 2)
CHARACTERS += list(".,:;()-+/%" + " " * 16)

Colour = tuple[int, int, int]


def graphic(side: int, rng: np.random.Generator) -> Floats:
    """An RGB image (side, side, 3), 0 to 1, like part of a screenshot, a chart or a page."""
    paper = _colour(rng)
    scale = int(rng.integers(1, 3))  # At twice the size, shapes end up anti-aliased.
    canvas = Image.new("RGB", (side * scale, side * scale), paper)
    for _ in range(rng.choice((0, 0, 3, 12))):
        _draw_shape(ImageDraw.Draw(canvas), side * scale, _ink(paper, rng), rng)
    canvas = canvas.reduce(scale)
    if rng.random() < 0.85:
        _draw_text(ImageDraw.Draw(canvas), side, paper, rng)
    image = to_float(np.asarray(canvas))
    if rng.random() < 0.25:  # As a camera would see it: soft, and unevenly lit.
        light = 1 - np.linspace(0, rng.uniform(0, 0.2), side, dtype=np.float32)[:, None, None]
        image = gaussian_filter(image, rng.uniform(0.4, 1.2), axes=(0, 1)) * light
    return image


def _colour(rng: np.random.Generator) -> Colour:
    """White or nearly, dark, grey, fully saturated, or anything."""
    choices = (
        np.full(3, 255),
        rng.integers(225, 256) - rng.integers(12, size=3),
        rng.integers(40) + rng.integers(8, size=3) * rng.integers(2),
        np.full(3, rng.integers(256)),
        rng.permutation(
            [0, rng.choice((0, 255, int(rng.integers(256)))), rng.choice((255, 255, 160))]
        ),
        rng.integers(256, size=3),
    )
    red, green, blue = map(int, choices[rng.integers(len(choices))])
    return red, green, blue


def _ink(paper: Colour, rng: np.random.Generator) -> Colour:
    """Any colour, and at times one that hardly differs from the paper."""
    contrast = rng.uniform(0.05, 0.4) if rng.random() < 0.3 else 1.0
    red, green, blue = (
        round(under + contrast * (over - under))
        for under, over in zip(paper, _colour(rng), strict=True)
    )
    return red, green, blue


def _draw_shape(
    draw: ImageDraw.ImageDraw, side: int, ink: Colour, rng: np.random.Generator
) -> None:
    points = rng.uniform(-0.3, 1.3, (3, 2)) * side
    box, width = np.sort(points[:2], axis=0).ravel().tolist(), int(rng.integers(1, 4))
    fill = ink if rng.random() < 0.4 else None
    match rng.integers(4):
        case 0:
            draw.rectangle(box, fill, ink, width)
        case 1:
            draw.ellipse(box, fill, ink, width)
        case 2:
            draw.line(points.ravel().tolist(), ink, width)
        case _:  # Hatching, or the lines of a grid.
            step = np.roll([rng.integers(3, 16), 0], rng.integers(2))
            ends = np.array([points[0], points[0] + step[::-1] * side])
            ends = ends if rng.random() < 0.5 else points[:2]
            for index in range(rng.integers(2, 12)):
                draw.line((ends + index * step).ravel().tolist(), ink, 1)


def _draw_text(
    draw: ImageDraw.ImageDraw, side: int, paper: Colour, rng: np.random.Generator
) -> None:
    size = round(np.exp(rng.uniform(np.log(8), np.log(26))))
    font, ink = _font(FONTS[rng.integers(len(FONTS))], size), _ink(paper, rng)
    draw.fontmode = "1" if rng.random() < 0.08 else "L"
    top, pitch = -rng.uniform(0, size), size * rng.uniform(1.1, 1.9)
    while top < side:
        ink = _ink(paper, rng) if rng.random() < 0.6 else ink
        line = "".join(rng.choice(CHARACTERS, int(rng.uniform(1, 3) * side / size) + 1))
        draw.text((rng.uniform(-size, size), top), line, ink, font)
        top += pitch


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    path = files("matplotlib") / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)
