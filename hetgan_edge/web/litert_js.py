"""LiteRT.js, the browser's runtime: one pinned npm package, kept in the user's cache."""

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

VERSION = "2.5.3"
SHA512 = "PlGmbMOq9WitX7FO0jhbdJw9GthatsyuCQXjTt/wJZo0FLaw48q4tz8IwqgqCIkviYGr9OFDL1kCnN4nzWoyJQ=="
PACKAGE = f"@litertjs/core@{VERSION}"
ARCHIVE = f"litertjs-core-{VERSION}.tgz"
FETCH_SECONDS = 600

# A visitor gets one of the two builds: the second if the browser lacks relaxed SIMD.
BUILDS = ("litert_wasm_internal", "litert_wasm_compat_internal")
MEMBERS = {
    "litert.js": "package/dist/index.js",
    **{name + end: f"package/wasm/{name}{end}" for name in BUILDS for end in (".js", ".wasm")},
}


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("HETGAN_EDGE_CACHE") or Path(caches, "hetgan-edge"))


def runtime_files() -> dict[str, bytes]:
    """The scripts and the WebAssembly modules, by the names that the page asks for."""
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
        files = {name: file.read() for name, file in members.items() if file}
    # It is published for a bundler, and its own loader cannot run in a module worker.
    files["litert.js"] = files["litert.js"].replace(b'"@litertjs/wasm-utils"', b'"./loader.js"')
    for name in BUILDS:
        files[f"{name}.js"] += b"\nexport default ModuleFactory;\n"
    return files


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
