"""ONNX's resizing and pixel shuffles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hetgan_edge.converters.readers import layers
from hetgan_edge.converters.readers.layers import Constant
from hetgan_edge.converters.readers.onnx.call import Call, Reader
from hetgan_edge.converters.readers.views import Image, pick, repeat_pixels, require
from hetgan_edge.graph import ir
from hetgan_edge.graph.ops.resampling import Coordinates, DepthToSpace, Enlarge, SpaceToDepth

LARGEST_FACTOR = 32

ROUNDINGS: dict[bytes, Callable[[Constant], Constant]] = {
    b"floor": np.floor,
    b"ceil": np.ceil,
    b"round_prefer_floor": lambda places: np.ceil(places - 0.5),
    b"round_prefer_ceil": lambda places: np.floor(places + 0.5),
}

COORDINATES: dict[bytes, Coordinates] = {
    b"half_pixel": "half_pixel",
    b"pytorch_half_pixel": "half_pixel",
    b"half_pixel_symmetric": "half_pixel",
    b"asymmetric": "asymmetric",
    b"align_corners": "align_corners",
}


def _resize(call: Call) -> Image:
    image, axes = call.planes()
    named = np.array(axes)[call.get("axes", slice(None))]
    shape, scales = np.array(image.nchw, float), call.constant(2, np.empty(0))
    shape[named] = shape[named] * scales if scales.size else call.constant(3)
    whole = np.allclose(shape, shape.round(), rtol=0, atol=1e-3) and shape.min() >= 1
    require(whole and tuple(shape[:2]) == image.nchw[:2], "it must give whole rows and columns")
    size = round(shape[2]), round(shape[3])
    if size != image.size:
        image = _resized(call, image, size, by_factor=bool(scales.size))
    return replace(image, axes=axes)


def _resized(call: Call, image: Image, size: ir.Pair, by_factor: bool) -> Image:
    builder, mode = call.builder, call.get("mode", b"nearest")
    shape = builder.shapes[image.tensor]
    if shape.pooled:
        return builder.stretch(image, size, "half_pixel")
    name = call.get("coordinate_transformation_mode", b"half_pixel")
    up, down = _factor(size, image.size), _factor(image.size, size)
    require(not call.get("antialias"), "it is antialiased")
    if mode == b"nearest":
        return _nearest(call, image, size, name)
    require(name in COORDINATES, f"its coordinates are {name.decode()}")
    coordinates = COORDINATES[name]
    if mode == b"cubic":
        plain = coordinates == "half_pixel" and not call.get("exclude_outside")
        require(0 < up <= 8 and plain, "bicubic resizing must enlarge by 2 to 8, corners unaligned")
        return layers.bicubic(builder, image, up, call.get("cubic_coeff_a", -0.75))
    if down and coordinates == "half_pixel":
        # Each sample falls on one pixel, or halfway between two.
        taps = 1.0 * (np.abs(np.arange(down) - (down - 1) / 2) < 1)
        kernel = np.outer(taps, taps) / taps.sum() ** 2
        return layers.filtered(builder, image, kernel, down, (0, 0), (0, 0))
    # A size that is asked for may be a whole multiple of the input's only by chance.
    spacing = _factor(builder.size, size)
    if up and (by_factor or not spacing or shape.spacing == spacing * up):
        return builder.emit(Enlarge(up, coordinates), image)
    return builder.stretch(image, size, coordinates)


def _nearest(call: Call, image: Image, size: ir.Pair, coordinates: bytes) -> Image:
    rounding = ROUNDINGS[call.get("nearest_mode", b"round_prefer_floor")]
    taken = []
    for before, after in zip(image.size, size, strict=True):
        steps, ratio = np.arange(after), before / after
        places = {
            b"asymmetric": steps * ratio,
            b"align_corners": steps * (before - 1) / max(after - 1, 1),
            b"tf_half_pixel_for_nn": (steps + 0.5) * ratio,
        }.get(coordinates, (steps + 0.5) * ratio - 0.5)
        taken.append(rounding(places).clip(0, before - 1).astype(int))
    require(coordinates != b"tf_crop_and_resize", "it crops as it resizes")
    up, down = _factor(size, image.size), _factor(image.size, size)
    if up and all((each == np.arange(len(each)) // up).all() for each in taken):
        return call.builder.emit(repeat_pixels(image.channels, up), image)
    first = taken[0][0]
    if down and all((each == first + down * np.arange(len(each))).all() for each in taken):
        tap = np.eye(first + 1)[-1]
        return layers.filtered(call.builder, image, np.outer(tap, tap), down, (0, 0), (0, 0))
    return call.builder.plain(
        replace(image, view=image.positions()[..., taken[0][:, None], taken[1]])
    )


def _factor(large: ir.Pair, small: ir.Pair) -> int:
    """How many times `small` goes into `large` on both sides, or 0."""
    factor = large[0] // small[0]
    whole = (small[0] * factor, small[1] * factor) == large
    return factor if whole and factor <= LARGEST_FACTOR else 0


def _depth_to_space(call: Call) -> Image:
    image, block = call.builder.plain(call.image()), call.get("blocksize")
    require(block > 0 and image.channels % block**2 == 0, "its block does not divide its channels")
    order = np.arange(image.channels)
    if call.get("mode") == b"CRD":
        order = order.reshape(-1, block**2).T.ravel()
    return call.builder.chain([*pick(order, image.channels), DepthToSpace(block)], image)


def _space_to_depth(call: Call) -> Image:
    block = call.get("blocksize")
    require(block > 0, "its block must be positive")
    image = call.builder.emit(SpaceToDepth(block), call.image())
    if call.get("mode") != b"CRD":
        return image
    order = np.arange(image.channels).reshape(block**2, -1).T.ravel()
    return call.builder.chain(pick(order, image.channels), image)


READERS: dict[str, Reader] = {
    "Resize": _resize,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
}
