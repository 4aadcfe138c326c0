import pytest

from hetgan_edge import InputError, benchmark


def test_layers_have_the_users_names_and_their_shares(model):
    in_float, in_int8 = benchmark(model, threads=1, runs=1, layers=True)
    layers = {layer.name.strip("/").split("/")[0]: layer for layer in in_int8.layers}
    assert in_float.layers is None and sum(x.time for x in in_int8.layers) == pytest.approx(1)
    # A 3x3 from three channels to six, and a 1x1 back.
    assert (layers["first"].macs, layers["last"].macs) == pytest.approx((0.9, 0.1))


def test_a_file_is_timed_in_other_tiles():
    rows = benchmark("edge-tiny-25", threads=1, runs=1, tile="192,256")
    assert [(row.setting == "fp32", row.tile) for row in rows] == [
        (in_float, (side, side)) for side in (192, 256) for in_float in (True, False)
    ]
    with pytest.raises(InputError, match="multiple of 8, not 250"):
        benchmark("edge-tiny-25", tile=250)
