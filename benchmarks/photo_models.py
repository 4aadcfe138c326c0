"""The photo models' int8 files on real noise and on clean photos: `photo_models.py DATA [NAME...]`.

DATA holds `real/polyu`, `real/sidd_test` and `test/kodak24`. `docs/models.md` has the method.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from detail import detail_kept
from scoring import mean_psnr, noisy_cases

import hetgan_edge
from hetgan_edge.data.coarse_grain import softened
from hetgan_edge.data.noise import NO_NOISE, GaussianNoise
from hetgan_edge.export.exporter import in_float
from hetgan_edge.images.pixels import Pixels, centre_crop, from_float, to_float
from hetgan_edge.images.resizing import bicubic
from hetgan_edge.validation.metrics.psnr import psnr
from hetgan_edge.validation.protocols import open_images

MODELS = ("edge-photo", "edge-photo-tiny")


def zoomed(factor: int, image: Pixels) -> Pixels:
    return bicubic(centre_crop(image, len(image) // factor), *image.shape[:2])


ALTERED = {
    "zoomed twice": partial(zoomed, 2),
    "zoomed three times": partial(zoomed, 3),
    "softened": partial(softened, softness=1, amount=1.5, radius=1.5),
}


def figures(data: Path, name: str) -> Iterator[str]:
    int8, exact = hetgan_edge.open_denoiser(name), in_float(name)
    for folder in "polyu", "sidd_test":
        rows = []
        for case in noisy_cases(open_images(data / "real" / folder), 3, NO_NOISE):
            images, clean = (case.noisy, exact(case.noisy), int8(case.noisy)), case.clean * 1.0
            rows.append(
                [*(psnr(clean, x) for x in images), *(detail_kept(clean, x) for x in images)]
            )
        before, unrounded, after, given, _, kept = np.mean(rows, axis=0)
        yield f"{folder}: {before:.2f} to {after:.2f} dB, drop {unrounded - after:.3f}"
        if folder == "polyu":  # SIDD's scene is so flat that its fine luma is mostly noise.
            yield f"{folder}: detail {given:.3f} to {kept:.3f}"
    pairs = list(noisy_cases(open_images(data / "real" / "sidd_test"), 3, NO_NOISE))
    for label, alter in ALTERED.items():
        altered = (
            [from_float(alter(to_float(x)), np.uint8) for x in (p.noisy, p.clean)] for p in pairs
        )
        scores = [[psnr(clean * 1.0, x) for x in (noisy, int8(noisy))] for noisy, clean in altered]
        yield "sidd_test, {}: {:.2f} to {:.2f} dB".format(label, *np.mean(scores, axis=0))
    for noise in NO_NOISE, GaussianNoise():
        score = mean_psnr(int8, open_images(data / "test" / "kodak24"), 3, noise)
        yield f"kodak24, {noise}: {score:.2f} dB"


if __name__ == "__main__":
    for model in sys.argv[2:] or MODELS:
        for line in figures(Path(sys.argv[1]), model):
            print(model, line, flush=True)
