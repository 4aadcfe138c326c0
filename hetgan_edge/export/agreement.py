"""Checking a graph against the model that it was read from, at other sizes than it was read at."""

from collections.abc import Callable

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.graph.execute import run
from hetgan_edge.graph.geometry import measure_geometry, usable_size
from hetgan_edge.graph.ir import Graph, Pair
from hetgan_edge.graph.ops.windows import NUMPY_FILLS
from hetgan_edge.images.pixels import Floats
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.tensors import as_batch, as_images

# A quarter of a level: far above float rounding, far below any real difference.
TOLERANCE = 1e-3

# The model itself, on one (height, width, channels) image. It raises `InputError` if it cannot.
Original = Callable[[Floats], Floats]
Size = tuple[int | None, int | None]


def check(graph: Graph, original: Original, size: Size, source: object) -> tuple[str, ...]:
    """Refuse a graph that differs from the model, whose fixed sides are `size`. Gives notes."""
    round_size, awkward = _sizes(graph, size)
    if not agrees(graph, original, round_size, source):
        raise InputError(
            f"{source}: cannot be converted exactly; its result depends on the image's size"
        )
    if awkward == round_size or agrees_if_it_runs(graph, original, awkward, source):
        return ()
    return (
        f"The files equal {source} on images whose sides {measure_geometry(graph).stride} divides. "
        "They mirror any other image to such a size, where the model has a way of its own.",
    )


def agrees_at_any_size(graph: Graph, original: Original, source: object) -> bool:
    sizes = _sizes(graph, (None, None))
    return all(agrees_if_it_runs(graph, original, size, source) for size in sizes)


def agrees_if_it_runs(graph: Graph, original: Original, size: Pair, source: object) -> bool:
    try:
        return agrees(graph, original, size, source)
    except InputError:
        return True


def agrees(graph: Graph, original: Original, size: Pair, source: object) -> bool:
    image = probe_image(size, graph.signature.stacked[0])
    image = graph.signature.levelled(image) if len(graph.inputs) > 1 else image
    return gives(graph, image, original(image.copy()), source)


def probe_image(size: Pair, channels: int) -> Floats:
    """Every pixel differs, but only as in a grainy photo: white noise overflows some models."""
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[: size[0], : size[1]]
    phases = rng.uniform(0, 2 * np.pi, channels)
    shading = np.sin(rows[..., None] / 9 + phases) * np.cos(columns[..., None] / 13 - phases)
    return (0.5 + 0.3 * shading + rng.uniform(-0.12, 0.12, shading.shape)).astype(np.float32)


def run_at_any_size(graph: Graph, image: Floats) -> Floats:
    """As a tiler would run it on one (height, width, channels) image."""
    stride, size = measure_geometry(graph).stride, image.shape[:2]
    height, width = (round_up(side, stride) for side in size)
    if not graph.sizes((height, width)):
        height, width = usable_size(graph, (size[0], size[1]))
    amounts = (0, height - size[0]), (0, width - size[1]), (0, 0)
    output = as_images(run(graph, as_batch(np.pad(image, amounts, NUMPY_FILLS[graph.fill])[None])))[
        0
    ]
    return output[: size[0] * graph.signature.scale, : size[1] * graph.signature.scale]


def gives(graph: Graph, image: Floats, expected: Floats, source: object) -> bool:
    size, scale = image.shape[:2], graph.signature.scale
    lost = np.multiply(size, scale) - expected.shape[:2]
    if lost[0] != lost[1] or lost[0] < 0 or lost[0] % 2:
        raise InputError(f"{source}: turns {image.shape} into {expected.shape}, not an image")
    if not np.isfinite(expected).all():
        raise InputError(f"{source}: gives NaN or infinite pixels")
    # The graph extends the image by any border that the model loses.
    inside = tuple(slice(lost[0] // 2, lost[0] // 2 + side) for side in expected.shape[:2])
    error = np.abs(run_at_any_size(graph, image)[inside] - expected).max()
    return bool(error <= TOLERANCE * max(1, np.abs(expected).max()))


def _sizes(graph: Graph, size: Size) -> tuple[Pair, Pair]:
    """One size that the stride divides, and one of odd sides."""
    if graph.size:
        return graph.size, graph.size
    height, width = usable_size(graph, (64, 96))
    odd = height + 5 | 1, width + 3 | 1
    return (size[0] or height, size[1] or width), (size[0] or odd[0], size[1] or odd[1])
