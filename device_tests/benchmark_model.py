"""Stands in for LiteRT 2's `benchmark_model`, by way of the Python port in LiteRT's wheel.

The port has flags of its own and lacks the tool's checks. These follow `benchmark_model.cc` and
`benchmark_litert_model.cc`.
"""

import os
import runpy
import sys

DEFAULTS = {
    "graph": "",
    "num_threads": -1,
    "num_runs": 50,
    "use_cpu": True,
    "use_gpu": False,
    "use_npu": False,
    "require_full_delegation": False,
    "report_peak_memory_footprint": False,
}
TRUTH = {"true": True, "1": True, "false": False, "0": False}


def parse(arguments):
    given = {}
    for argument in arguments:
        name, equals, text = argument.removeprefix("--").partition("=")
        if not (argument.startswith("--") and equals and name in DEFAULTS) or name in given:
            print(f"WARN: Unconsumed cmdline flags: {argument}", file=sys.stderr)
            continue
        kind = type(DEFAULTS[name])
        try:
            given[name] = TRUTH[text] if kind is bool else kind(text)
        except (KeyError, ValueError):
            sys.exit(f"ERROR: Failed to parse flag '{name}' against argv '{argument}'")
    return DEFAULTS | given


flags = parse(sys.argv[1:])
if flags["use_cpu"] and flags["require_full_delegation"]:
    print("Requesting full delegation and CPU acceleration are incompatible.", file=sys.stderr)
    os.abort()
sys.argv[1:] = [
    f"--model={flags['graph']}",
    "--warmup_runs=1",
    *(f"--{name}={flags[name]}" for name in ("num_threads", "num_runs")),
    *(f"--{name}" for name in ("use_gpu", "use_npu", "require_full_delegation") if flags[name]),
]
runpy.run_module("ai_edge_litert.tools.benchmark_litert_model", run_name="__main__")
