"""Quality against time, for every bundled model and three peers: `performance.py DATA PLOT`.

DATA holds `test/kodak24` and `peers`. Needs the `peers` extra. `docs/performance.md` has the
method.
"""

import contextlib
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from matplotlib.figure import Figure
from scoring import mean_psnr

import hetgan_edge
from hetgan_edge.data.noise import GaussianNoise
from hetgan_edge.defaults import RAW_MODEL
from hetgan_edge.export.exporter import Exporter
from hetgan_edge.export.recognition import as_it_is
from hetgan_edge.export.source import open_source
from hetgan_edge.images.pixels import Pixels, pad_to, with_channels
from hetgan_edge.quant.settings import SETTINGS
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.targets.tiles import Tiling
from hetgan_edge.validation.protocols import Images, open_images

THREADS = 2
CROP = 128
BASELINE = "dncnn_color_25"
PEERS = (BASELINE, "ffdnet_color_25")
RUNTIMES = ("LiteRT", "ONNX Runtime")
STATIC = "LiteRT, static tile"

# The edge models do the whole photo in LiteRT. Any other run stops at the first tile to end after
# this long. Tiles are equal, so the share done gives the whole photo's time.
SAMPLE_SECONDS = 2.0
BASELINE_SECONDS = 15.0
ROUNDS = 2


@dataclass
class Entry:
    name: str
    channels: int
    noise: GaussianNoise
    psnr: float
    files: dict[str, Denoiser] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)


def entries(data: Path, images: Images) -> list[Entry]:
    """Where no file is bundled, min-max is timed: PTQ may add a few per cent to that."""
    found, quick = [], {}
    cards = {card.name: card for card in hetgan_edge.list_models() if card.name != RAW_MODEL}
    for name in (*cards, *PEERS):
        card = cards.get(name)
        model = name if card else data / "peers" / f"{name}.onnx"
        shape = card.layout if card else name
        if shape not in quick:
            export = Exporter(as_it_is(open_source(model)))(SETTINGS["int8-minmax"])
            quick[shape] = [export.candidate(s, THREADS).denoiser for s in ("tflite", "onnx")]
        scored = hetgan_edge.open_denoiser(model, THREADS)
        noise = card.noise if card and isinstance(card.noise, GaussianNoise) else GaussianNoise()
        channels = scored.engine.channels
        files = dict(
            zip(RUNTIMES, (scored if card else quick[shape][0], quick[shape][1]), strict=True)
        )
        files[STATIC] = files["LiteRT"]
        found.append(
            Entry(name, channels, noise, mean_psnr(scored, images, channels, noise), files)
        )
    return found


def photo_seconds(denoiser: Denoiser, photo: Pixels, limit: float) -> float:
    photo, started, done = with_channels(photo, denoiser.engine.channels), time.perf_counter(), 0.0

    def progress(_: str, share: float) -> None:
        nonlocal done
        done = share
        if time.perf_counter() - started > limit:
            raise TimeoutError

    with contextlib.suppress(TimeoutError):
        denoiser(photo, progress=progress)
    return (time.perf_counter() - started) / done


def static_seconds(denoiser: Denoiser, photo: Pixels) -> float:
    """With the card's tile, as an app runs the file: one warm tile's time, for every tile."""
    card = denoiser.engine.card
    assert card
    tile = with_channels(photo[: card.tile, : card.tile], card.channels)
    denoiser(tile, card.tile)
    started = time.perf_counter()
    denoiser(tile, card.tile)
    return (time.perf_counter() - started) * Tiling.of(card).count(card.tile_size)


def seconds_of(entry: Entry, column: str, photo: Pixels) -> float:
    if column == STATIC:
        return static_seconds(entry.files[column], photo)
    limit = np.inf if entry.name.startswith("edge") else BASELINE_SECONDS
    long = column == "LiteRT" and entry.name.startswith(("edge", BASELINE))
    return photo_seconds(entry.files[column], photo, limit if long else SAMPLE_SECONDS)


def time_all(found: list[Entry], photo: Pixels) -> None:
    """Each file's best of interleaved rounds. Files with the same operators are timed as one."""
    alike: dict[tuple[str, str], list[Entry]] = {}
    for entry in found:
        for runtime, denoiser in entry.files.items():
            work = f"{denoiser.engine.operators().counts} {denoiser.engine.macs_per_pixel}"
            alike.setdefault((runtime, work), []).append(entry)
    best = dict.fromkeys(alike, np.inf)
    for _ in range(ROUNDS):
        for key, (entry, *_) in alike.items():
            best[key] = min(best[key], seconds_of(entry, key[0], photo))
    for key in sorted(alike, key=lambda key: (*RUNTIMES, STATIC).index(key[0])):
        for entry in alike[key]:
            entry.seconds[key[0]] = best[key]


def non_local_means(images: Images, photo: Pixels) -> Entry:
    """At the strengths that do best on scikit-image's photos, timed on a strip."""
    cv2.setNumThreads(THREADS)

    def at(luma: int, colour: int) -> Callable[[Pixels], Pixels]:
        return lambda rgb: cv2.fastNlMeansDenoisingColored(
            np.ascontiguousarray(rgb[..., ::-1]), None, luma, colour
        )[..., ::-1]

    noise, samples = GaussianNoise(), replace(open_images(None), crop=96)
    choices = [at(luma, colour) for luma in (7, 9, 11, 14) for colour in (10, 16, 24)]
    best = max(choices, key=lambda run: mean_psnr(run, samples, 3, noise))
    started = time.perf_counter()
    best(photo[: len(photo) // 8])
    seconds = {"OpenCV": 8 * (time.perf_counter() - started)}
    return Entry("non-local means", 3, noise, mean_psnr(best, images, 3, noise), seconds=seconds)


def plot(found: list[Entry], baseline: float, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    shown = [entry for entry in found if (entry.channels, entry.noise) == (3, GaussianNoise())]
    for index, entry in enumerate(sorted(shown, key=lambda entry: -entry.psnr)):
        for seconds, marker, label in zip(
            entry.seconds.values(), "o^", (entry.name, None), strict=False
        ):
            axes.scatter(
                baseline / seconds, entry.psnr, marker=marker, color=f"C{index}", label=label
            )
    axes.set_title("Triangles are ONNX Runtime", size=10)
    axes.set(
        xscale="log", xlabel="times as fast as DnCNN int8 in LiteRT", ylabel="PSNR (dB), sigma 25"
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15, 0.1)
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=100)


def main(data: Path, picture: Path) -> None:
    images = replace(open_images(data / "test" / "kodak24"), crop=CROP)
    photo, found = pad_to(skimage.data.astronaut(), 3000, 4000), entries(data, images)
    time_all(found, photo)
    found.append(non_local_means(images, photo))
    standard = next(entry for entry in found if entry.name == BASELINE).seconds
    baseline = standard["LiteRT"]
    print(f"The baseline took {baseline:.0f} s.\n")
    print(f"| model | images | PSNR | {' | '.join(standard)} |\n{'|---' * 6}|")
    for entry in found:
        kind = f"{'colour' if entry.channels == 3 else 'grey'}, sigma {entry.noise.sigma:g}"
        speeds = " | ".join(
            f"{(standard[STATIC] if column == STATIC else baseline) / each:.1f}"
            for column, each in entry.seconds.items()
        )
        print(f"| {entry.name} | {kind} | {entry.psnr:.2f} | {speeds} |")
    plot(found, baseline, picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
