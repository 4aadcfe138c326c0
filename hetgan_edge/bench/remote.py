"""A shell on another machine, and a scratch folder there that is always removed."""

import posixpath
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from hetgan_edge.errors import InputError

CLEANUP_SECONDS = 15


class HangError(InputError):
    """The device did not answer in time."""


@dataclass(frozen=True)
class Reply:
    status: int
    output: str
    errors: str

    @property
    def cause(self) -> str:
        """The line most likely to say what went wrong."""
        lines = f"{self.output}\n{self.errors}".strip().splitlines()
        lines = [line for line in lines if not line.startswith(("INFO", "VERBOSE"))] or lines
        return lines[-1].strip()[:300] if lines else f"exit status {self.status}"


def call(command: Sequence[str], name: str, timeout: float, data: bytes = b"") -> Reply:
    """Run a local program that talks to the device called `name`."""
    if shutil.which(command[0]) is None:
        raise InputError(f"{command[0]}: not found; install it and put it on PATH")
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise HangError(
            f"{name}: hung, with no answer in {timeout:g} s; raise --timeout if it is only slow"
        ) from error
    return Reply(
        done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    )


@dataclass(frozen=True)
class Remote:
    """`prefix`, followed by one line of shell, runs that line on the device."""

    name: str
    prefix: tuple[str, ...]
    timeout: float

    def shell(self, line: str, data: bytes = b"") -> Reply:
        return call([*self.prefix, line], self.name, self.timeout, data)

    def require(self, line: str, failure: str, data: bytes = b"") -> str:
        reply = self.shell(line, data)
        if reply.status:
            raise InputError(f"{self.name}: {failure} ({reply.cause})")
        return reply.output

    def run_in(self, folder: str, command: Sequence[str]) -> Reply:
        """Run `command` in a scratch folder, leaving its process id there while it runs."""
        script = shlex.quote('echo $$ > pid && exec "$@"')
        return self.shell(
            f"cd {shlex.quote(folder)} && sh -c {script} sh {shlex.join(command)}; "
            f"status=$?; rm -f {shlex.quote(f'{folder}/pid')}; exit $status"
        )

    @contextmanager
    def scratch(self, parent: str) -> Iterator[str]:
        folder = posixpath.join(
            parent if parent.startswith("/") else f"./{parent}",
            f"hetgan-edge-{uuid.uuid4().hex[:12]}",
        )
        self.require(f"mkdir -m 700 {shlex.quote(folder)}", f"cannot make a folder in {parent}")
        try:
            yield folder
        finally:
            pid = shlex.quote(f"{folder}/pid")
            line = f'[ -s {pid} ] && kill -9 "$(cat {pid})"; rm -rf {shlex.quote(folder)}'
            with suppress(HangError):
                call([*self.prefix, line], self.name, CLEANUP_SECONDS)
