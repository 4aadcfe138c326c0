"""The colour charts: whether a file keeps the float model's flat colours, anywhere in the cube."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import maximum_filter, minimum_filter

from hetgan_edge.data.noise import NO_NOISE, principal
from hetgan_edge.images.pixels import Pixels, to_float, with_channels
from hetgan_edge.images.resizing import repeated
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.tasks.task import Task

CELL = 24
ACROSS = 12
CUBE_STEPS = (0, 64, 128, 192, 255)
RAMPS = (
    ((0, 0, 0), (255, 255, 255)),
    ((255, 0, 0), (0, 255, 255)),
    ((0, 255, 0), (255, 0, 255)),
    ((0, 0, 255), (255, 255, 0)),
)
CLEARANCE = 5
TEXT = "Sphinx of black quartz, judge my vow: 0123456789 times"


def flat_colour_errors(
    reference: Denoiser, files: Sequence[Denoiser], task: Task
) -> list[tuple[float, str]]:
    """For each file, the most levels by which a cell's mean is off float's, and which cell.

    The chart is shown clean, and with the model's noise.
    """
    chart, flat, names = _chart()
    photo = repeated(with_channels(chart, task.photo_channels), task.photo_scale)
    sides = [each.engine.largest_side or len(chart) for each in (reference, *files)]
    piece = max(min(sides) // CELL, 1) * CELL
    worst = [(0.0, names[0])] * len(files)
    for noise in dict.fromkeys((NO_NOISE, principal(task.noise).ends()[-1])):
        given, _ = task.example(photo, noise, np.random.default_rng(0), np.uint8)
        wanted = _cell_means(_in_pieces(reference, given, piece), flat)
        for index, file in enumerate(files):
            errors = np.abs(_cell_means(_in_pieces(file, given, piece), flat) - wanted).max(1)
            worst[index] = max(worst[index], (float(errors.max()), names[errors.argmax()]))
    return worst


def _in_pieces(file: Denoiser, image: Pixels, side: int) -> Pixels:
    """Another tool's file may take no more than a fixed size."""
    rows = np.split(image, range(side, len(image), side))
    pieces = (np.split(row, range(side, row.shape[1], side), 1) for row in rows)
    return np.vstack([np.hstack([file(piece) for piece in row]) for row in pieces])


def _cell_means(output: Pixels, flat: Pixels) -> Pixels:
    """In levels, over each cell's flat part."""
    side = output.shape[1] // ACROSS
    weights = repeated(flat, side // CELL)
    sums, counts = (
        each.reshape(-1, side, ACROSS, side, each.shape[2]).sum((1, 3)).reshape(-1, each.shape[2])
        for each in (to_float(output).clip(0, 1) * weights, weights)
    )
    return 255 * sums / counts


@cache
def _chart() -> tuple[Pixels, Pixels, list[str]]:
    """The cube and a scale of greys, then gradients, then text; where that is flat; and what to
    call each cell."""
    cube = list(product(CUBE_STEPS, repeat=3))
    greys = np.geomspace(2, 250, ACROSS**2 - len(cube)).round().astype(int).tolist()
    colours = [*cube, *((grey,) * 3 for grey in greys)]
    rows = [repeated(np.reshape(colours, (ACROSS, ACROSS, 3)), CELL)]
    names = ["{},{},{}".format(*colour) for colour in colours]
    for start, end in RAMPS:
        rows.append(np.linspace(start, end, ACROSS * CELL).round()[None].repeat(CELL, 0))
        names += ["a gradient"] * ACROSS
    for paper, ink in ("white", "black"), ("black", "white"):
        line = Image.new("RGB", (ACROSS * CELL, CELL), paper)
        ImageDraw.Draw(line).text((2, 4), TEXT, ink, font_size=12)
        rows.append(np.asarray(line))
        names += [f"the paper of {ink} text"] * ACROSS
    chart = np.vstack(rows).astype(np.uint8)
    # A cell's middle is flat, and in a line of text so is whatever is clear of the letters.
    middle = np.abs(np.arange(CELL) - (CELL - 1) / 2) < CELL / 4
    flat = np.tile(middle[:, None] & middle, (len(chart) // CELL, ACROSS))
    text = chart[-2 * CELL :, :, 0]
    flat[-2 * CELL :] = maximum_filter(text, CLEARANCE) == minimum_filter(text, CLEARANCE)
    return chart, flat[..., None].astype(np.float32), names
