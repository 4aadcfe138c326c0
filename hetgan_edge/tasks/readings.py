"""Running a model under each preprocessing that it might have. Each such guess is a *reading*."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hetgan_edge.errors import InputError
from hetgan_edge.images.pixels import Floats
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.signature import Signature

# The plainest come first, here and in every list of readings.
RANGES = ("0:1", "0:255", "-1:1")
# So few models have it that only a lead, and not a tie, speaks for it.
RARE_RANGE = "-0.5:0.5"
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}

PATCHES_A_ROW = 6
OVERFLOWED = 1e9
FLAT_SIDE, FLAT_NOISE, CONTRAST_TOLERANCE = 24, 0.08, 0.1

# The fields of a `Preprocessing` that the user has stated.
Stated = Mapping[str, Any]


def readings(signature: Signature, stated: Stated) -> list[Preprocessing]:
    """The usual ranges, normalisation and kinds of output that agree with what is `stated`."""
    inputs: list[Stated] = [{"range": span} for span in RANGES]
    if signature.channels == 3 and not stated.keys() & {"mean", "std"}:
        inputs += [IMAGENET] if stated.get("range", "0:1") == "0:1" else []
    inputs += [{"range": RARE_RANGE}]
    outputs: list[Stated] = [{}]
    if signature.scale == 1 and signature.channels == signature.output_channels:
        outputs += [{"predicts": "noise"}, {"predicts": "correction"}]
    outputs += [{"output_range": span} for span in RANGES]
    found: dict[tuple[bytes, ...], Preprocessing] = {}
    for output in outputs:
        for given in inputs:
            reading = Preprocessing.model_validate({**given, **output, **stated})
            if not (reading.is_residual and "output_range" in output):
                back = reading.from_output(signature.output_channels)
                maps = *reading.to_input(signature.channels), *back, np.array(reading.is_residual)
                found.setdefault(tuple((part + 0).tobytes() for part in maps), reading)
    return list(found.values())


def in_other_colours(
    reading: Preprocessing, signature: Signature, stated: Stated, key: str
) -> list[Preprocessing]:
    """`reading` with `ycbcr` or `bgr` set, if the model takes colour and the user has not said."""
    free = signature.channels == 3 and not (key in stated or reading.bgr or reading.ycbcr)
    return [reading.model_copy(update={key: True})] * free


@dataclass(frozen=True)
class Model:
    """`run` takes one (height, width, channels) image, of at most `largest_side` if that is set."""

    run: Callable[[Floats], Floats]
    signature: Signature
    largest_side: int | None = None

    @classmethod
    def of(cls, denoiser: Denoiser) -> "Model":
        return cls(denoiser, denoiser.engine.signature, denoiser.engine.largest_side)

    def results(
        self, patches: Floats, tried: Iterable[Preprocessing]
    ) -> dict[Preprocessing, Floats]:
        """The images that each reading makes of `patches`. Those of one input share a run."""
        signature, results, outputs = self.signature, {}, dict[bytes, Floats]()
        pixels, level = np.split(patches, [signature.channels], 3)
        for reading in tried:
            matrix, shift = reading.to_input(signature.channels)
            if (key := matrix.tobytes() + shift.tobytes()) not in outputs:
                fed = np.concatenate([pixels @ matrix.T + shift, level * reading.gain], 3)
                outputs[key] = self._outputs(fed.astype(np.float32))
            back, shift = reading.from_output(signature.output_channels)
            image = outputs[key] @ back.T + (pixels if reading.is_residual else shift)
            results[reading] = image.clip(0, 1).astype(np.float32)
        return results

    def keeps_contrast(self, reading: Preprocessing) -> bool:
        """A wrong reading can gain on heavy noise just by lowering the contrast."""
        signature, side = self.signature, min(FLAT_SIDE, self.largest_side or FLAT_SIDE)
        greys = np.linspace(0.2, 0.8, PATCHES_A_ROW)
        flat = np.full((len(greys), side, side, signature.stacked[0]), FLAT_NOISE)
        grain = np.random.default_rng(0).normal(
            0, FLAT_NOISE, flat[..., : signature.channels].shape
        )
        flat[..., : signature.channels] = greys[:, None, None, None] + grain
        middle = slice(side // 4, side - side // 4)
        means = self.results(flat, [reading])[reading][:, middle, middle].mean((1, 2))
        return bool(np.abs(np.polyfit(greys, means, 1)[0] - 1).max() < CONTRAST_TOLERANCE)

    def _outputs(self, patches: Floats) -> Floats:
        """As few runs as will do, since each costs a static file its whole tile."""
        count, side = patches.shape[:2]
        most = max((self.largest_side or count * side) // side, 1)
        across = max(n for n in range(1, min(PATCHES_A_ROW, most) + 1) if count % n == 0)
        rows = patches.reshape(-1, across, *patches.shape[1:]).swapaxes(1, 2)
        mosaics = np.split(rows, range(most, len(rows), most))
        shape = self.signature.output_shape(side, side)
        try:
            outputs = [
                self.run(each.reshape(len(each) * side, across * side, -1)) for each in mosaics
            ]
        except InputError:  # Pixels out of a model's range can overflow it.
            return np.full((count, *shape), OVERFLOWED, np.float32)
        joined = np.vstack(outputs).reshape(-1, shape[0], across, *shape[1:]).swapaxes(1, 2)
        return np.nan_to_num(joined.reshape(count, *shape), True, *[OVERFLOWED] * 3)


def patch_psnr(patches: Floats, clean: Floats) -> Floats:
    """Away from the edges, where a patch meets its neighbours in the mosaic."""
    inside = slice(clean.shape[1] // 8, clean.shape[1] - clean.shape[1] // 8)
    errors = np.square(patches.clip(0, 1) - clean)[:, inside, inside].mean((1, 2, 3))
    psnr: Floats = -10 * np.log10(errors + 1e-10)
    return psnr
