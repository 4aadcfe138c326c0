import base64
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np

from hetgan_edge.bench.host import PROBE


def with_libraries(tools, **more):
    """The environment in which the unpacked programs find their libraries."""
    folder = tools / "host/usr/lib/x86_64-linux-gnu"
    return os.environ | {"LD_LIBRARY_PATH": f"{folder}:{folder}/android"} | more


def probe(python, model, environment=None):
    """The stand-alone script's result and output tile, as if it had been copied by hand."""
    command = [*python, "-", model, "--runs=0", "--threads=1", "--tile=64", "--with-output"]
    done = subprocess.run(
        command,
        input=PROBE.read_text(),
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    return result, np.frombuffer(base64.b64decode(result["output"]), "<f4")[None]


@contextmanager
def serving(command, port, environment):
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(200):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert server.poll() is None, f"{command[0]} stopped"
                time.sleep(0.1)
            yield server
        finally:
            server.kill()


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path
