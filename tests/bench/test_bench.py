import json

import pytest

import hetgan_edge
from hetgan_edge.bench.adb import choose_device
from hetgan_edge.bench.rows import Timed, Timing, make_rows
from hetgan_edge.bench.tool_output import ran_on_cpu, read_figures

CLASSIC = """
VERBOSE: Replacing 21 out of 28 node(s) with delegate (TfLiteXNNPackDelegate) node, yielding 3 partitions.
INFO: count=1 first=9 curr=9 min=9 max=9 avg=9 std=0 p5=9 median=9 p95=9
INFO: count=50 first=9 curr=9 min=9 max=9 avg=1.2e+06 std=1 p5=9 median=1100000 p95=9
INFO: Inference timings in us: Init: 3500, First inference: 9, Warmup (avg): 9, Inference (avg): 1.2e+06
INFO: Overall peak memory footprint (MB) via periodic monitoring: 93.5
"""  # noqa: E501
LITERT_2 = """
INFO: Model initialization: 3.50 ms
INFO: Warmup (avg):         9.00 ms (2 runs)
INFO: Inference (avg):      1200.00 ms (50 runs)
INFO: Peak memory:          93.50 MB
"""
PERF_TEST = """
Session creation time cost: 0.0035 s
Average inference time cost{}: 1200 ms
Peak working set size: 98041856 bytes
P50 Latency: 1.1 s
"""


@pytest.mark.parametrize(
    "text", [CLASSIC, LITERT_2, PERF_TEST.format(""), PERF_TEST.format(" total")]
)
def test_every_tools_output_is_read(text):
    timing = read_figures(text.replace("\n", "\r\n"), Timing("phone", "cpu", 1))
    assert (timing.load_ms, timing.mean_ms, timing.peak_memory_mb) == pytest.approx(
        (3.5, 1200, 93.5)
    )
    assert timing.median_ms == (None if text == LITERT_2 else pytest.approx(1100))
    assert timing.delegated == (0.75 if text == CLASSIC else None)


@pytest.mark.parametrize(
    ("delegate", "how", "fell_back"),
    [("GPU", "completely", False), ("GPU", "partially", True), ("XNNPACK", "completely", True)],
)
def test_a_fallback_is_told_from_a_delegated_run(delegate, how, fell_back):
    line = f"Explicitly applied {delegate} delegate, and the model graph will be {how} executed"
    assert ran_on_cpu(line + CLASSIC) == fell_back


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("unauthorized", "accept the USB debugging prompt"),
        ("no permissions (x)", "udev"),
        ("recovery", "state recovery"),
    ],
)
def test_a_device_that_is_not_ready_is_explained(state, message):
    with pytest.raises(hetgan_edge.InputError, match=message):
        choose_device(f"* daemon started\r\nList of devices attached\r\nAB12\t{state}\r\n", "")


def test_the_12_megapixel_projection_counts_halos():
    subject = Timed(hetgan_edge.open_denoiser("hetgan-mse-25"), "int8-ptq", "family")
    (row,) = make_rows([(subject, Timing("phone", "cpu", 1, median_ms=100))])
    # Tiles of 384 advance by 332, so 3000x4000 takes 9 rows of 12.
    assert (row.seconds_12mp, row.ms_per_megapixel) == pytest.approx((10.8, 1e8 / 384**2))


def test_the_host_times_int8_files_beside_float(cli, model, clean, tmp_path):
    files = hetgan_edge.convert(model, "int8", tmp_path, val=clean, tile=64).files[:2]
    status, output, _ = cli("bench", *files, "--runs", 1, "--threads", 1, "--json")
    rows = json.loads(output)
    assert (status, [row["setting"] for row in rows]) == (0, ["fp32", "int8-ptq"] * 2)
    for row in rows:
        assert row["ms_per_megapixel"] == pytest.approx(row["median_ms"] * 1e6 / 64**2)
        assert (row["delegated"], row["threads"]) == (1, 1)
    assert rows[1]["speedup"] == pytest.approx(rows[0]["median_ms"] / rows[1]["median_ms"])
