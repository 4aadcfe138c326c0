import random

import numpy as np
import pytest

import hetgan_edge
from hetgan_edge.graph.geometry import Geometry
from hetgan_edge.runtime import tiling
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


@pytest.mark.parametrize(
    ("fill", "tail"),
    [("symmetric", [5, 4, 3]), ("reflect", [4, 3, 2]), ("replicate", [5] * 3), ("zeros", [0] * 3)],
)
def test_a_tile_past_the_edge_is_filled_as_the_card_says(fill, tail):
    image = np.arange(6).reshape(1, 6, 1)
    row, last = Span(slice(0, 1), slice(0, 1)), Span(slice(5, 9), slice(5, 6))
    assert cut(image, row, last, fill).ravel().tolist() == [5, *tail]
    assert cut(image.swapaxes(0, 1), last, row, fill).ravel().tolist() == [5, *tail]


def with_card(**changes):
    denoiser = hetgan_edge.open_denoiser("edge-tiny-25", 1)
    denoiser.engine.card = denoiser.engine.card.model_copy(update=changes)
    return denoiser


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_cards_fill_reaches_the_model(dtype):
    denoiser = with_card(fill="zeros")
    image = np.full((13, 13, 3), np.iinfo(dtype).max // 2, dtype)
    padded = np.pad(image, ((0, 3), (0, 3), (0, 0)))
    np.testing.assert_array_equal(denoiser(image), denoiser(padded)[:13, :13])


def test_a_model_of_global_reach_is_tiled_only_for_want_of_memory():
    denoiser = with_card(global_reach=True)
    assert len(denoiser.plan(3000, 4000)) == 1 < len(with_card().plan(3000, 4000))
    assert 1 < len(denoiser.plan(6000, 8000)) <= 4


@pytest.mark.parametrize("halo", [128, 200, 1000])
def test_a_wide_halo_is_planned_without_laying_out_other_grids(monkeypatch, halo):
    made = []

    def counted(*parts):
        made.append(parts)
        assert len(made) < 200
        return Span(*parts)

    monkeypatch.setattr(tiling, "Span", counted)
    rows, columns = plan_free(12000, 16000, Geometry(1, halo), (4 * halo) ** 2)
    assert len(made) == len(rows) + len(columns)
    assert rows[0].read.stop * columns[0].read.stop <= (4 * halo) ** 2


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
