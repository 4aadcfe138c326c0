import random

import numpy as np
import pytest

from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime.denoiser import cut
from hetgan_edge.runtime.tiling import Span, plan_axis, plan_free, round_up


@pytest.mark.parametrize("fixed", [True, False])
def test_every_pixel_is_kept_once_with_its_whole_halo(fixed):
    rng = random.Random(0)
    for _ in range(2000):
        geometry = Geometry(rng.choice([1, 2, 3, 8]), rng.randrange(20))
        length, halo, stride = rng.randint(1, 300), geometry.halo, geometry.stride
        tile = 2 * halo + stride * rng.randint(1, 30)
        spans = plan_axis(length, geometry, tile, fixed)
        padded = max(round_up(length, stride), tile if fixed else 0)
        assert [i for span in spans for i in range(span.keep.start, span.keep.stop)] == list(
            range(length)
        )
        (size,) = {span.read.stop - span.read.start for span in spans}
        assert size % stride == 0 and (size == tile if fixed else size <= tile)
        for span in spans:
            assert span.read.start % stride == 0 and span.read.stop <= padded
            assert span.read.start == 0 or span.keep.start - span.read.start >= halo
            assert span.read.stop == padded or span.read.stop - span.keep.stop >= halo


def test_a_tile_past_the_edge_is_mirrored():
    image, whole = np.arange(6).reshape(2, 3, 1), Span(slice(0, 8), slice(0, 2))
    np.testing.assert_array_equal(
        cut(image, whole, whole), np.pad(image, ((0, 6), (0, 5), (0, 0)), "symmetric")
    )


def test_free_tiles_fit_their_area_and_beat_square_ones():
    rng = random.Random(0)
    for _ in range(150):
        geometry = Geometry(rng.choice([1, 2, 8]), rng.randrange(30))
        side = round_up(4 * geometry.halo + rng.randint(8, 99), geometry.stride)
        size = [round(2 ** rng.uniform(0, 10)) for _ in range(2)]
        free = plan_free(*size, geometry, side**2)
        square = [plan_axis(length, geometry, side, False) for length in size]
        tiles = [[axis[0].read.stop for axis in axes] for axes in (free, square)]
        assert np.prod(tiles[0]) <= side**2
        assert [axis[-1].keep.stop for axis in free] == size
        computed = [np.prod([*t, *map(len, a)]) for t, a in zip(tiles, (free, square), strict=True)]
        assert computed[0] <= computed[1]
        for axis in free:
            assert all(span.keep.start - span.read.start >= geometry.halo for span in axis[1:])
