"""Chromium, a plain static server, and pages for it to serve."""

import os
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import skimage.data
from playwright.sync_api import sync_playwright

import hetgan_edge
from tests.support import save_image
from web_tests.visit import SCREENS, Visit


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="session")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session")
def launch():
    root = Path(os.environ["HETGAN_EDGE_CACHE"], "chromium")
    libraries = f"{root}/usr/lib/x86_64-linux-gnu:{root}/usr/lib/x86_64-linux-gnu/pulseaudio"
    offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield cache(
            lambda *flags: playwright.chromium.launch(
                executable_path=root / "usr/lib/chromium/chromium",
                args=[*flags, *offline],
                env=os.environ
                | {"LD_LIBRARY_PATH": libraries, "XDG_DATA_HOME": f"{root}/usr/share"},
            )
        )


@pytest.fixture(scope="session")
def converted(site):
    """The folder of a bundled model's page, with the quickest setting unless another is named."""
    samples = site.parent / "samples"
    save_image(samples / "clean.png", skimage.data.coffee()[100:228, 200:328])

    @cache
    def convert(model, precision="int8-minmax"):
        folder = site / f"{model}.{precision}"
        result = hetgan_edge.convert(model, precision, site / "exported", val=samples, web=folder)
        assert result.passed
        return folder

    return convert


@pytest.fixture
def visit(launch, site, address, tmp_path):
    """Opens a folder's page. No visit may meet an uncaught error, or ask for anything else."""
    visits = []

    def open_page(folder, screen="desktop", flags=("--disable-gpu",)):
        context = launch(*flags).new_context(**SCREENS[screen])
        url = f"{address}{folder.relative_to(site)}/"
        visits.append(Visit(context, url, tmp_path))
        return visits[-1]

    yield open_page
    for each in visits:
        each.page.context.close()
        assert not each.errors
        own = (each.url, f"blob:{address}")
        assert not [r.url for r in each.requests if r.method != "GET" or not r.url.startswith(own)]
