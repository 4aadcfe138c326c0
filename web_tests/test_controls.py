"""The page as a visitor meets it. Screenshots are left in web_tests/build."""

import json
import re
import shutil

import numpy as np
import pytest
import skimage.data
from PIL import Image
from playwright.sync_api import expect

from tests.support import distance, save_image, with_noise
from web_tests.visit import SCREENS

MARKUP = "<img src=x onerror=alert(1)> & <b>it's"


@pytest.fixture
def folder(converted):
    return converted("edge-tiny-25")


@pytest.fixture
def photo(tmp_path):
    return save_image(tmp_path / "astronaut.png", with_noise(skimage.data.astronaut()[:384]))


def roughness(picture):
    return np.abs(np.diff(picture.astype(float), axis=0)).mean()


@pytest.mark.parametrize("screen", SCREENS)
def test_it_fits_the_screen_and_compares(visit, folder, photo, screen):
    visitor = visit(folder, screen)
    page, size = visitor.page, SCREENS[screen]["viewport"]
    visitor.screenshot(f"{screen}-start")
    visitor.denoise(photo)
    visitor.screenshot(f"{screen}-denoised")
    extent = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
    assert extent == [size["width"], size["height"]]
    # Workers' requests are seen too, so the fixture's check of every address covers them.
    assert f"{visitor.url}litert.js" in [request.url for request in visitor.requests]

    box, middle = page.locator("#picture").bounding_box(), visitor.picture()
    page.hover("#divider")
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + 100)
    page.mouse.up()
    after = visitor.picture()
    assert roughness(after) < 0.8 * roughness(middle)
    page.fill("#strength", "0")
    visitor.save()
    assert page.input_value("#chroma") == "0"
    assert roughness(visitor.picture()) > 1.2 * roughness(middle)

    fitted = page.inner_text("#zoom-level")
    page.dblclick("#picture")
    zoomed = visitor.picture()
    assert int(page.inner_text("#zoom-level")[:-1]) >= 2 * int(fitted[:-1]) - 1
    page.mouse.down()
    page.mouse.move(box["x"] + 90, box["y"] + 60)
    page.mouse.up()
    assert distance(visitor.picture(), zoomed) > 100
    page.click("#zoom-level")
    expect(page.locator("#zoom-level")).to_have_text(fitted)


@pytest.mark.parametrize("middle", [187, 237], ids=["beside the line", "one on the line"])
def test_two_fingers_zoom(visit, folder, photo, middle):
    visitor = visit(folder, "phone")
    visitor.denoise(photo)
    fitted = int(visitor.page.inner_text("#zoom-level")[:-1])
    touch = visitor.page.context.new_cdp_session(visitor.page)
    for kind, gap in (("touchStart", 50), ("touchMove", 100), ("touchMove", 150)):
        points = [{"x": middle + side * gap, "y": 160, "id": side + 1} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    visitor.picture()
    assert int(visitor.page.inner_text("#zoom-level")[:-1]) == pytest.approx(3 * fitted, abs=3)


def test_cancel_stops_the_work_and_the_page_goes_on(visit, folder, photo, tmp_path):
    large = save_image(tmp_path / "large.jpg", np.full((3000, 3000, 3), (90, 80, 70), np.uint8))
    visitor = visit(folder, "phone")
    page = visitor.page
    visitor.pick(large)
    page.wait_for_selector("#status:has-text('Denoising')")
    visitor.screenshot("phone-working")
    page.dblclick("#cancel")
    assert visitor.finish() == "Cancelled." and page.is_disabled("#save-png")
    page.press("#denoise", "Enter")
    page.wait_for_selector("#status:has-text('Denoising')")
    expect(page.locator("#cancel")).to_be_focused()
    page.keyboard.press("Escape")
    assert visitor.finish() == "Cancelled."
    expect(page.locator("#denoise")).to_be_focused()
    page.keyboard.press("Enter")
    visitor.pick(photo)
    page.wait_for_selector("#status:has-text('Denoised')")
    assert visitor.result().shape == (384, 512, 3)


def test_a_file_that_is_no_image_gets_a_message_and_loses_nothing(visit, folder, photo, tmp_path):
    visitor = visit(folder, "phone")
    visitor.denoise(photo)
    before = visitor.result()
    Image.new("1", (9000, 8000)).save(tmp_path / "huge.png")
    files = {"notes.jpg": b"Not a photo", "empty.png": b"", "cut.png": photo.read_bytes()[:30]}
    files["half.jpg"] = save_image(tmp_path / "whole.jpg", before).read_bytes()[:9000]
    for name, contents in files.items():
        visitor.pick({"name": name, "mimeType": "image/jpeg", "buffer": contents})
        assert visitor.finish().startswith(f"{name}: This browser cannot read that file as an im")
    visitor.screenshot("phone-error")
    visitor.pick(tmp_path / "huge.png")
    assert visitor.finish() == "huge.png: At 9000 × 8000 it is over 65 megapixels."  # noqa: RUF001
    assert distance(visitor.result(), before) == 0


def test_names_stay_text_and_a_photo_can_be_dropped(visit, folder, site, photo):
    named = shutil.copytree(folder, site / "named")
    card = json.loads((named / "model.json").read_text()) | {"name": MARKUP}
    (named / "model.json").write_text(json.dumps(card))
    visitor = visit(named)
    page = visitor.page
    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, [f"{MARKUP}.txt", [1, 2, 3]])
    assert visitor.finish().startswith(f"{MARKUP}.txt: ")
    Image.open(photo).crop((0, 0, 16, 16)).save(photo)
    page.evaluate(drop, [f"{MARKUP}.png", list(photo.read_bytes())])
    assert visitor.finish().startswith("Denoised in")
    assert page.inner_text("#name").endswith(f"{MARKUP}.png")
    assert page.inner_text("#model").startswith(MARKUP) and MARKUP in page.title()
    assert page.locator("img, p b").count() == 0


def test_the_benchmark_gives_this_devices_time(visit, folder):
    visitor = visit(folder)
    visitor.page.click("#benchmark")
    assert re.match(r"A 12 MP photo would take about \d+\.\d s", visitor.finish())


def test_a_missing_or_bad_download_is_named_and_not_kept(visit, folder, site, photo):
    lacking = shutil.copytree(folder, site / "lacking", ignore=shutil.ignore_patterns("*.tflite"))
    visitor = visit(lacking)
    visitor.pick(photo)
    assert visitor.finish() == "The server gave error 404 for model.tflite."
    (lacking / "model.tflite").write_bytes(b"Sign in to use this network.")
    visitor.pick(photo)
    assert visitor.finish().startswith("The model did not start.")
    shutil.copy(folder / "model.tflite", lacking)
    visitor.denoise(photo)


def test_a_later_photo_needs_no_connection_and_says_if_strength_is_nil(visit, folder, photo):
    visitor = visit(folder)
    visitor.denoise(photo)
    visitor.page.fill("#strength", "0")
    visitor.page.context.set_offline(True)
    visitor.denoise(photo)
    assert "Strength is 0" in visitor.finish()


def test_it_goes_on_with_the_workers_that_start(visit, folder, site, photo):
    limited = shutil.copytree(folder, site / "limited")
    script = limited / "model_worker.js"
    only_one = """await new Promise((go, fail) => navigator.locks.request("1", {ifAvailable: true},
        (lock) => new Promise(lock ? go : () => fail(new RangeError("Out of memory")))));"""
    script.write_text(script.read_text().replace("provide(wasm);", only_one + "provide(wasm);"))
    visitor = visit(limited)
    visitor.denoise(photo)
    visitor.page.press("#benchmark", "Enter")
    assert visitor.finish().endswith("on 1 thread.")


def test_keys_zoom_and_pan_and_the_focus_comes_back(visit, folder, photo):
    visitor = visit(folder)
    page = visitor.page
    visitor.denoise(photo)
    fitted = visitor.picture()
    page.press("#picture", "+")
    zoomed = visitor.picture()
    page.press("#picture", "ArrowDown")
    assert min(distance(zoomed, fitted), distance(visitor.picture(), zoomed)) > 100
    visitor.save()
    visitor.finish()
    expect(page.locator("#save-png")).to_be_focused()


def test_a_double_tap_saves_once(visit, folder, photo):
    visitor, saved = visit(folder), []
    visitor.denoise(photo)
    visitor.page.on("download", lambda download: saved.append(download))
    visitor.page.dblclick("#save-png", delay=100)
    visitor.finish()
    visitor.save("jpeg")
    assert [each.suggested_filename[-3:] for each in saved] == ["png", "jpg"]


def test_a_card_of_a_newer_format_is_refused(visit, folder, site):
    newer = shutil.copytree(folder, site / "newer")
    card = json.loads((newer / "model.json").read_text()) | {"format": 3}
    (newer / "model.json").write_text(json.dumps(card))
    assert "needs a newer page" in visit(newer).greeting
