"""Which way an image goes into a model file."""

from collections.abc import Sequence
from dataclasses import dataclass

from hetgan_edge.errors import InputError

LARGEST_SIDE = 16384


@dataclass(frozen=True)
class ImageLayout:
    """`size` is (height, width), with None where the file takes any."""

    channels: int
    channels_first: bool
    size: tuple[int | None, int | None]


def image_layout(
    inputs: int, outputs: int, shape: Sequence[int | None], source: object
) -> ImageLayout:
    """The layout of a file with this many inputs and outputs, whose first input has `shape`."""
    if (inputs, outputs) != (1, 1):
        raise InputError(
            f"{source}: has {inputs} inputs and {outputs} outputs; "
            "a denoiser takes one image and gives one"
        )
    if len(shape) != 4 or shape[0] not in (1, None) or not {shape[1], shape[3]} & {1, 3}:
        raise InputError(
            f"{source}: its input has shape {shape}, not one NCHW or NHWC image of 1 or 3 channels"
        )
    if any(side and side > LARGEST_SIDE for side in shape):
        raise InputError(f"{source}: its input has the absurd size {shape}")
    first = shape[3] not in (1, 3)
    channels, height, width = shape[1:] if first else (shape[3], *shape[1:3])
    assert channels is not None
    return ImageLayout(channels, first, (height, width))
