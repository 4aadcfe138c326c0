"""A run's curves, as a TensorBoard event file.

`SummaryWriter` writes from a thread, where a full disk gives a traceback that nothing can catch.
"""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
from tensorboard.compat.proto.summary_pb2 import Summary  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

from hetgan_edge.errors import blaming


class Curves:
    """Whatever an interrupted run logged from `first_step` on is superseded."""

    def __init__(self, folder: Path, first_step: int) -> None:
        # TensorBoard reads a folder's files in name order.
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"
        with blaming(folder, "cannot write here"):
            folder.mkdir(parents=True, exist_ok=True)
        self._append(file_version="brain.Event:2")
        self._append(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, values: Mapping[str, float], step: int) -> None:
        points = [Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
        self._append(step=step, summary=Summary(value=points))

    def _append(self, **fields: object) -> None:
        with blaming(self._path, "cannot write"), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
