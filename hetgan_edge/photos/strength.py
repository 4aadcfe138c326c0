"""How much of a model's change is applied, to luma and to chroma."""

from dataclasses import dataclass

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import BT601, Floats, Pixels

# BT.601 in 256ths. They sum to 256, so a grey change has no chroma.
LUMA_WEIGHTS = np.array([77, 150, 29], np.int32)


@dataclass(frozen=True)
class Strength:
    """Each from 0, the input, to 1, the model's output. Only RGB pixels have chroma."""

    luma: float = 1.0
    chroma: float = 1.0

    def blend(self, noisy: Pixels, denoised: Pixels) -> Pixels:
        """Of 8-bit pixels, by the integer formula in docs/photos.md."""
        luma, chroma = round(self.luma * 128), round(self.chroma * 128)
        change = np.subtract(denoised, noisy, dtype=np.int16)
        if luma == chroma or noisy.shape[2] != 3:
            # These products fit 16 bits, and the result lies between the two images.
            change *= luma
            change += 64
            change >>= 7
            return noisy + change.astype(np.uint8)
        brightness = (change @ LUMA_WEIGHTS[:, None] + 128) >> 8
        step = (chroma * change + (luma - chroma) * brightness + 64) >> 7
        return (noisy + step).clip(0, 255).astype(np.uint8)

    def scale(self, change: Floats) -> Floats:
        """The same without rounding. In CMYK, the first three inks stand for RGB."""
        scaled = np.float32(self.luma) * change
        if self.chroma != self.luma and change.shape[2] >= 3:
            colour = change[..., :3]
            scaled[..., :3] += (self.chroma - self.luma) * (colour - colour @ BT601[:, None])
        return scaled


def checked_strength(strength: float, chroma_strength: float | None) -> Strength:
    """From the user's options, of which the second follows the first unless it is given."""
    chroma = strength if chroma_strength is None else chroma_strength
    for option, value in (("--strength", strength), ("--chroma-strength", chroma)):
        if not 0 <= value <= 1:
            raise InputError(f"{option} must be from 0 to 1, not {value}")
    return Strength(strength, chroma)
