"""The process that holds Qualcomm's compiler and simulator, for `targets.htp.simulator`.

It answers each pickled request, a function's name and its arguments, with the result and the
error, if any. Their libraries print to standard output, and can end the process.
"""

import os
import pickle
import sys
from functools import lru_cache
from typing import Any

import onnxruntime
import onnxruntime_qnn as qnn

Options = tuple[tuple[str, str], ...]


@lru_cache(1)
def _session(model: bytes, chip: Options, whole: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(whole)))
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == qnn.EP_NAME]
    options.add_provider_for_devices(
        devices[:1], {"backend_path": qnn.get_qnn_htp_path(), **dict(chip)}
    )
    return onnxruntime.InferenceSession(model, options, enable_fallback=0)


def left_on_cpu(model: bytes, chip: Options) -> list[tuple[str, str]]:
    """The operator and name of each node that the compiler does not take."""
    try:
        _session(model, chip, True)
    except Exception:
        # The error names no node, but a session that may use the CPU does.
        parts = _session(model, chip, False).get_provider_graph_assignment_info()
        nodes = [node for part in parts if part.ep_name != qnn.EP_NAME for node in part.get_nodes()]
        if not nodes:
            raise
        return [(node.op_type, node.name) for node in nodes]
    return []


def run(model: bytes, chip: Options, names: Any, feeds: dict[str, Any]) -> Any:
    return _session(model, chip, True).run(names, feeds)


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    onnxruntime.disable_telemetry_events()
    onnxruntime.register_execution_provider_library(qnn.EP_NAME, qnn.get_library_path())
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        name, *arguments = pickle.load(sys.stdin.buffer)
        try:
            pickle.dump((globals()[name](*arguments), None), answers)
        except Exception as error:
            pickle.dump((None, str(error)), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
