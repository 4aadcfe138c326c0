"""Reading what `benchmark_model` (classic and LiteRT 2) and `onnxruntime_perf_test` print."""

import re
from dataclasses import replace

from hetgan_edge.bench.rows import Timing

NUMBER = r"\s*(\d[\d.]*(?:e[+-]?\d+)?)"

# For each figure: the text before it in each tool, and the factor to ms or MB.
FIGURES = {
    "load_ms": {
        "in us: Init:": 1e-3,
        "Model initialization:": 1,
        "Session creation time cost:": 1e3,
    },
    "mean_ms": {
        r"in us: .*Inference \(avg\):": 1e-3,
        r"Inference \(avg\):": 1,
        "Average inference time cost(?: total)?:": 1,
    },
    "median_ms": {" median=": 1e-3, r"Inference \(median\):": 1, "P50 Latency:": 1e3},
    "p90_ms": {"P90 Latency:": 1e3},
    "peak_memory_mb": {
        r"peak memory footprint \(MB\) via periodic monitoring:": 1,
        "Peak memory:": 1,
        "Peak working set size:": 2.0**-20,
    },
}


def read_figures(text: str, timing: Timing) -> Timing:
    """`timing` with what `text` says. Of a figure printed twice, the first is the warm-up's."""
    figures = {}
    for name, forms in FIGURES.items():
        for before, factor in forms.items():
            if found := re.findall(before + NUMBER, text):
                figures[name] = float(found[-1]) * factor
                break
    if replaced := re.search(r"Replacing (\d+) out of ([1-9]\d*) node", text):
        figures["delegated"] = int(replaced[1]) / int(replaced[2])
    return replace(timing, **figures)  # type: ignore[arg-type]


def ran_on_cpu(text: str) -> bool:
    """Whether the classic tool, asked for an accelerator, timed something else.

    It goes on with the CPU when a delegate cannot be created or a flag is unknown.
    """
    whole = re.findall(r"pplied (\S+) delegate, and the model graph will be completely", text)
    return "Inference timings in us" in text and not set(whole) - {"XNNPACK"}
