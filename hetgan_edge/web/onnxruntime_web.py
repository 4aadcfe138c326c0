"""The browser's runtime: one pinned npm package, fetched once and then kept in the user's cache."""

import base64
import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from hetgan_edge.errors import InputError, blaming
from hetgan_edge.outputs import write_files

VERSION = "1.31.1"
SHA512 = "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
PACKAGE = f"onnxruntime-web@{VERSION}"
ARCHIVE = f"onnxruntime-web-{VERSION}.tgz"
FETCH_SECONDS = 600

# The script is renamed because many servers do not know that `.mjs` is JavaScript.
MEMBERS = {
    "ort.js": "package/dist/ort.wasm.bundle.min.mjs",
    "ort.wasm": "package/dist/ort-wasm-simd-threaded.wasm",
}


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("HETGAN_EDGE_CACHE") or Path(caches, "hetgan-edge"))


def runtime_files() -> dict[str, bytes]:
    """The script and the WebAssembly module, by the names that the page asks for."""
    path = cache_folder() / ARCHIVE
    with blaming(path, "cannot read"):
        cached = path.exists()
        archive = path.read_bytes() if cached else _fetch(path)
    if base64.b64encode(hashlib.sha512(archive).digest()).decode() != SHA512:
        problem = f"is not the published {PACKAGE}, as its checksum differs"
        raise InputError(f"{path}: {problem}; delete it" if cached else f"npm's copy {problem}")
    if not cached:
        write_files({path: archive})
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        members = {name: tar.extractfile(member) for name, member in MEMBERS.items()}
        return {name: file.read() for name, file in members.items() if file}


def _fetch(cached: Path) -> bytes:
    """Through npm, which knows the user's registry, proxy and certificates."""
    by_hand = f"run `npm pack {PACKAGE}` on another machine and copy its file to {cached}"
    npm = shutil.which("npm")
    if npm is None:
        raise InputError(
            f"--web needs {PACKAGE}, and npm is not on PATH. Install Node.js, or {by_hand}"
        )
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", "--ignore-scripts", "--loglevel=error", PACKAGE]
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, errors="replace", timeout=FETCH_SECONDS
            )
        except subprocess.TimeoutExpired:
            cause = f"no answer in {FETCH_SECONDS} s"
        else:
            if done.returncode == 0:
                return Path(folder, ARCHIVE).read_bytes()
            cause = " ".join(done.stderr.split())[:300]
    raise InputError(
        f"--web needs {PACKAGE}, which npm could not fetch ({cause}). Try again, or {by_hand}"
    )
