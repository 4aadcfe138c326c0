"""One visitor's use of a page."""

from pathlib import Path

import numpy as np
from PIL import Image

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {
        "viewport": {"width": 375, "height": 720},
        "device_scale_factor": 2,
        "is_mobile": True,
        "has_touch": True,
    },
}
SCREENSHOTS = Path(__file__).parent / "build"


class Visit:
    def __init__(self, context, url, folder):
        self.url, self.folder, self.requests, self.errors = url, folder, [], []
        context.set_default_timeout(120_000)
        context.on("request", lambda request: self.requests.append(request))
        context.on("weberror", lambda error: self.errors.append(error.error))
        self.page = context.new_page()
        self.page.goto(url)
        self.greeting = self.finish()

    def finish(self):
        """The status line, once the work is done."""
        self.page.wait_for_selector("body:not(.busy) #status", timeout=900_000)
        return self.page.inner_text("#status")

    def pick(self, file):
        with self.page.expect_file_chooser() as chooser:
            self.page.press("#pick", "Enter")
        chooser.value.set_files(file)

    def denoise(self, file):
        self.pick(file)
        status = self.finish()
        assert status.startswith(("Denoised in", "Done in")), status

    def save(self, kind="png"):
        with self.page.expect_download() as download:
            self.page.press(f"#save-{kind}", "Enter")
        download.value.save_as(path := self.folder / download.value.suggested_filename)
        return path

    def result(self, mode="RGB"):
        return np.asarray(Image.open(self.save()).convert(mode))

    def screenshot(self, name):
        self.page.screenshot(path=SCREENSHOTS / f"{name}.png", full_page=True)

    def picture(self):
        """What the viewer shows, after the next frame."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        self.page.locator("#picture").screenshot(path=(path := self.folder / "picture.png"))
        return np.asarray(Image.open(path).convert("RGB"))
