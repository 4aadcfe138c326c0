"""Telling noise from texture in one image, with no clean one to compare it with.

Noise reaches the flattest parts of a picture. It also has colour, or else it weakens quickly as
the picture is shrunk, while texture is nearly grey and as strong at one scale as at the next.
"""

import numpy as np

from hetgan_edge.images.pixels import Pixels, centre_crop, to_float, with_channels

CROP_SIDE = 768
SCALES = 3
BLOCK = 8
FLATTEST_SHARE = 0.1
OPPONENT_AXES = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]).T / np.sqrt([3, 2, 6])

# In levels of 255 along those axes. Clean photos seldom have a chroma floor over 1.5.
PLAIN_CHROMA = 2.5
PLAIN_LUMA = 5.0
# White noise halves from each scale to the next. Sand and gravel come close at the coarser step.
NOISE_DECAY = (1.4, 1.7)


def is_plainly_noisy(pixels: Pixels) -> bool:
    luma, chroma = _floors(pixels).T
    # Small coloured objects raise the coarse floors, but leave the finest one low.
    coloured = chroma.max() > PLAIN_CHROMA and luma[0] > max(0.4 * luma[-1], PLAIN_CHROMA)
    decaying = (luma[:-1] > np.maximum(PLAIN_LUMA, NOISE_DECAY * luma[1:])).any()
    return min(pixels.shape[:2]) >= BLOCK << 1 and bool(coloured or decaying)


def differ_in_noise(first: Pixels, second: Pixels) -> bool:
    lower, higher = sorted(_floors(pixels).sum() for pixels in (first, second))
    return bool(higher > 1.25 * lower + 1)


def same_scene(first: Pixels, second: Pixels) -> bool:
    """Whether two images of one size agree once their noise is averaged away."""
    side = min(max(min(first.shape[:2]) // 4, 1), 2 * BLOCK)
    one, other = (_blocks(_opponent(image), side).mean(2)[..., 0] for image in (first, second))
    # Each is measured from its own mean, since the two exposures of a pair can differ.
    return bool((one - other).std() <= max(0.4 * max(one.std(), other.std()), 4))


def _floors(pixels: Pixels) -> Pixels:
    """The deviation of luma and of chroma detail in the flattest blocks, at each scale."""
    image, floors = _opponent(pixels), np.zeros((SCALES, 2))
    for scale in range(min(SCALES, min(image.shape[:2]).bit_length() - 1)):
        corners = _blocks(image, 2)
        image, diagonal = corners.mean(2), corners.swapaxes(2, 3) @ [0.5, -0.5, -0.5, 0.5]
        side = min(BLOCK, *image.shape[:2])
        # The median ignores edges; the factor makes it a Gaussian's deviation.
        deviation = np.median(np.abs(_blocks(diagonal, side)), 2) / 0.6745
        brightness = _blocks(image, side).mean(2)[..., 0] / np.sqrt(3)
        unclipped = deviation[(brightness > 8) & (brightness < 245)]
        if len(unclipped):
            planes = unclipped[:, 0], unclipped[:, 1:].mean(1)
            floors[scale] = np.quantile(planes, FLATTEST_SHARE, axis=1)
    return floors


def _opponent(pixels: Pixels) -> Pixels:
    return to_float(with_channels(centre_crop(pixels, CROP_SIDE), 3)) * 255 @ OPPONENT_AXES


def _blocks(image: Pixels, side: int) -> Pixels:
    """(rows, columns, side * side, channels), without the blocks that an edge would cut."""
    rows, columns = image.shape[0] // side, image.shape[1] // side
    whole = image[: rows * side, : columns * side].reshape(rows, side, columns, side, -1)
    return whole.swapaxes(1, 2).reshape(rows, columns, side * side, -1)
