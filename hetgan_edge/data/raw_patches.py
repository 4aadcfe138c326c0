"""Training patches for a RAW model: packed Bayer planes, through the stabilising transform."""

import numpy as np

from hetgan_edge.data import bayer, camera
from hetgan_edge.data.arrays import Mosaics
from hetgan_edge.data.graphics import graphic
from hetgan_edge.data.noise import SensorNoise, draw
from hetgan_edge.data.patches import REGION_SIDE, NoisyAndClean, Patches, Region
from hetgan_edge.data.stabiliser import stabilised_pair
from hetgan_edge.data.textures import with_texture
from hetgan_edge.images.pixels import Floats, Pixels, pad_to
from hetgan_edge.signature import Signature

# A lens and a sensor are softer than a photo that has been shrunk.
MOST_ZOOM = 2.2
# Of the photo's white, as a share of the sensor's. Above 1, highlights are clipped.
EXPOSURES = (0.08, 1.6)


class RawPatches(Patches):
    """Photos are taken back to a random camera's sensor values. DNGs are used as they are.

    Of flips and turns, only a transposition keeps a mosaic's phase.
    """

    def _decode(self, region: Region) -> list[Pixels]:
        index, top, left = region
        if not isinstance(sample := self.samples[index], Mosaics):
            return super()._decode(region)
        ((noisy, clean),) = sample.examples(Signature.of(4).stored_as(deep=not sample.has_clean))
        rows, columns = (slice(start // 2, (start + REGION_SIDE) // 2) for start in (top, left))
        return [image[rows, columns].copy() for image in (clean, noisy) if image is not None]

    def _patch(self, images: list[Pixels], rng: np.random.Generator, side: int) -> NoisyAndClean:
        if images[0].shape[2] == 4:
            whole = pad_to(np.dstack(images), side, side)
            top, left = (rng.integers(length - side + 1) for length in whole.shape[:2])
            crop = whole[top : top + side, left : left + side]
            if rng.random() < 0.5:
                crop = crop.swapaxes(0, 1)[..., [0, 2, 1, 3, 4, 6, 5, 7][: crop.shape[2]]]
            if images[1:]:
                return crop[..., 4:], crop[..., :4]
            return self._shot(crop.clip(0), rng)
        span = round(2 * side / MOST_ZOOM ** max(rng.uniform(-0.5, 1), 0))
        (photo,) = self._crops(images, rng, span, 2 * side)
        if self.texture_share and rng.random() < self.texture_share:
            photo = with_texture(photo, rng)
        return self._shot(_sensor_values(photo, rng), rng)

    def _graphic(self, rng: np.random.Generator, side: int) -> NoisyAndClean:
        return self._shot(_sensor_values(camera.blur(graphic(2 * side, rng), 0.7), rng), rng)

    def _shot(self, light: Floats, rng: np.random.Generator) -> NoisyAndClean:
        noise = draw(self.noise, rng)
        assert isinstance(noise, SensorNoise)
        exposure = np.exp(rng.uniform(*np.log(EXPOSURES)))
        peak = min(exposure * rng.choice((1, 1, 1, 2, 8)), 1)
        return stabilised_pair(light * np.float32(exposure), noise, rng, peak)


def _sensor_values(photo: Floats, rng: np.random.Generator) -> Floats:
    """Undoes a tone curve, a colour matrix and a white balance, and samples RGGB."""
    shown = photo.clip(0, 1) * np.ones(3, np.float32)
    if rng.random() < 0.5:
        shown = 0.5 - np.sin(np.arcsin(1 - 2 * shown) / 3)
    linear = shown.clip(0) ** np.float32(rng.uniform(2.0, 2.5))
    sensor = linear @ np.linalg.inv(camera.draw_development(rng)).T
    return bayer.packed(sensor.clip(0))[..., bayer.SAMPLED]
