"""Making patches ahead of the training loop, in other processes.

A worker is this module run as a program. Unlike `multiprocessing`, that neither forks PyTorch nor
imports the user's script again. It answers requests on a pipe and ends when the pipe closes, so it
cannot outlive its parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from hetgan_edge.data.patches import NoisyAndClean, Patches, stacked
from hetgan_edge.errors import InputError

MOST_BY_DEFAULT = 8
STEPS_AHEAD = 4
# By default, workers start once patches have cost this long, so a short run never waits for them.
START_SECONDS = 2.0

Request = tuple[int, range, int]  # step, places, side
Share = dict[int, NoisyAndClean]


class _Worker:
    def __init__(self, patches: Patches, index: int, count: int) -> None:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self._thread = ThreadPoolExecutor(1)
        self._thread.submit(self._send, (patches, index, count))

    def ask(self, request: Request) -> Future[Share]:
        return self._thread.submit(self._exchange, request)

    def _send(self, message: object) -> None:
        assert self.process.stdin
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def _exchange(self, request: Request) -> Share:
        assert self.process.stdout
        try:
            self._send(request)
            reply: Share | InputError = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(
                "a process that makes patches has stopped; if memory ran out, go on with "
                "--resume and fewer --workers"
            ) from error
        if isinstance(reply, InputError):
            raise reply
        return reply

    def close(self) -> None:
        self.process.kill()
        self._thread.shutdown(cancel_futures=True)
        with suppress(OSError):  # A request may be left in the pipe's buffer.
            self.process.__exit__(None, None, None)


class PatchWorkers:
    """Gives the batches of `patches`, the same for any number of workers.

    With no `count`, the `spare_cores` are used, once that pays.
    """

    def __init__(self, patches: Patches, count: int | None, spare_cores: int = 0) -> None:
        self._patches = patches
        self._count = min(spare_cores, MOST_BY_DEFAULT) if count is None else count
        self._seconds_to_start = START_SECONDS if count is None else 0.0
        self._workers: list[_Worker] = []
        self._ahead: deque[tuple[Request, list[Future[Share]]]] = deque()

    def batch(self, step: int, places: range, side: int) -> NoisyAndClean:
        if not self._count or self._seconds_to_start > 0:
            started = time.perf_counter()
            batch = self._patches.batch(step, places, side)
            self._seconds_to_start -= time.perf_counter() - started
            return batch
        self._patches.forget()
        while len(self._workers) < self._count:
            self._workers.append(_Worker(self._patches, len(self._workers), self._count))
        if self._ahead and self._ahead[0][0] != (step, places, side):
            self._ahead.clear()  # A new stage wants other batches.
        for later in range(step + len(self._ahead), step + STEPS_AHEAD + 1):
            request = later, places, side
            self._ahead.append((request, [worker.ask(request) for worker in self._workers]))
        _, shares = self._ahead.popleft()
        return stacked({place: pair for share in shares for place, pair in share.result().items()})

    def close(self) -> None:
        self._ahead.clear()
        while self._workers:
            self._workers.pop().close()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Replies get a descriptor of their own, so that nothing a decoder prints can corrupt them.
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), open(os.dup(1), "wb") as out:
        os.dup2(2, 1)
        patches, index, count = pickle.load(sys.stdin.buffer)
        while True:
            try:
                reply = patches.share(*pickle.load(sys.stdin.buffer), index, count)
            except InputError as error:
                reply = error
            pickle.dump(reply, out)
            out.flush()


if __name__ == "__main__":
    _serve()
