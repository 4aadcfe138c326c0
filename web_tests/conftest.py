"""Chromium, a plain static server, and pages for it to serve."""

import os
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from hetgan_edge.operations.exporter import Exporter
from hetgan_edge.operations.source import open_source
from hetgan_edge.outputs import write_files
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.web.page import prepare_page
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
def browser():
    root = Path(os.environ["HETGAN_EDGE_CACHE"], "chromium")
    libraries = f"{root}/usr/lib/x86_64-linux-gnu:{root}/usr/lib/x86_64-linux-gnu/pulseaudio"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=root / "usr/lib/chromium/chromium",
            args=[
                "--disable-gpu",
                "--disable-quic",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
            env=os.environ | {"LD_LIBRARY_PATH": libraries, "XDG_DATA_HOME": f"{root}/usr/share"},
        )


@pytest.fixture(scope="session")
def converted(site):
    """The folder of a bundled model's page."""

    @cache
    def convert(model, precision="int8-minmax"):
        folder = site / f"{model}.{precision}"
        source = open_source(model)
        export = Exporter(source, source.noise)(SETTINGS[precision])
        write_files(prepare_page(folder).files(export.card, export.contents("onnx")))

        return folder

    return convert


@pytest.fixture
def visit(browser, site, address, tmp_path):
    """Opens a folder's page. No visit may meet an uncaught error, or ask for anything else."""
    visits = []

    def open_page(folder, screen="desktop"):
        context = browser.new_context(**SCREENS[screen])
        url = f"{address}{folder.relative_to(site)}/"
        visits.append(Visit(context, url, tmp_path))
        return visits[-1]

    yield open_page
    for each in visits:
        each.page.context.close()
        assert not each.errors
        own = (each.url, f"blob:{address}")
        assert not [r.url for r in each.requests if r.method != "GET" or not r.url.startswith(own)]
