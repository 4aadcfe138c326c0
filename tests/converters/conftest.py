import pytest

from hetgan_edge.quant import context


@pytest.fixture
def little_calibration(monkeypatch):
    monkeypatch.setattr(context, "PATCH_SIDE", 24)
    monkeypatch.setattr(context, "FITTED_PATCHES", 12)
    monkeypatch.setattr(context, "HELD_OUT_PATCHES", 3)
