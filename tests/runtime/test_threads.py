import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hetgan_edge
from tests.foreign_files import box_blur
from tests.support import photo, with_noise


@pytest.mark.parametrize("kind", ["bundled", "tflite", "onnx"])
def test_threads_that_share_a_denoiser_each_get_their_own_photo(kind, model, tmp_path):
    file = {"bundled": "edge-tiny-25", "tflite": box_blur(tmp_path / "m.tflite"), "onnx": model}
    scene = with_noise(photo(64, 64))
    # Equal sizes share tensors, other sizes replace them, and 16 bits take another path.
    images = [scene[i : i + 40, : 40 + 8 * (i % 3 == 0)] for i in range(12)]
    images = [image * np.uint16(257) if i % 4 == 1 else image for i, image in enumerate(images)]
    alone, shared = (hetgan_edge.open_denoiser(file[kind], 1) for _ in range(2))
    expected = [hetgan_edge.denoise(image, model=alone) for image in images]

    def work(index):
        if index % 16 == 5:
            shared.engine.operators()
        return hetgan_edge.denoise(images[index % len(images)], model=shared)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(work, range(4 * len(images))))
    finally:
        sys.setswitchinterval(interval)
    for result, wanted in zip(results, expected * 4, strict=True):
        np.testing.assert_array_equal(result, wanted)
