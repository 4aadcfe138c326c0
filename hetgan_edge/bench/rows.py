"""What a benchmark is given, and the row that it gives back, on any device."""

from dataclasses import dataclass, field
from pathlib import Path

from hetgan_edge.bench.layers import LayerCost
from hetgan_edge.runtime.denoiser import Denoiser
from hetgan_edge.runtime.tiling import round_up
from hetgan_edge.targets.tiles import Tiling

DEFAULT_TILE = 256


@dataclass(frozen=True)
class Timed:
    """A file to time. Rows with one `family` are compared with that family's `fp32` row.

    `asked` is the user's side for the tile.
    """

    denoiser: Denoiser
    setting: str
    family: str
    note: str | None = None
    asked: int | None = None

    @property
    def suffix(self) -> str:
        return Path(self.denoiser.name).suffix.lower()

    @property
    def side(self) -> int:
        """The tile's side wherever the file leaves it open."""
        engine = self.denoiser.engine
        open_side = max(DEFAULT_TILE, 4 * engine.geometry.halo)
        usual = engine.card.tile if engine.card else round_up(open_side, engine.geometry.stride)
        return self.asked or usual

    @property
    def tile(self) -> tuple[int, int]:
        engine = self.denoiser.engine
        if engine.card and (engine.runtime == "litert" or not engine.free_dimensions):
            return engine.card.tile_size
        height, width = (fixed or self.side for fixed in engine.size)
        return height, width

    @property
    def megapixels_a_photo(self) -> float | None:
        """In all the tiles of a usual photo."""
        engine = self.denoiser.engine
        tiling = Tiling(engine.geometry, engine.card.task if engine.card else None)
        return None if engine.obstacle else tiling.pixels(self.tile) / 1e6


@dataclass(frozen=True)
class Timing:
    """What a device reported. A figure that its tool does not give is None.

    `delegated` is the share of operators on the fast path. `difference` is how far the
    device's output is from the host's on a test tile: a root mean square, in levels of 255.
    """

    device: str
    backend: str
    threads: int
    cpu_features: list[str] = field(default_factory=list)
    load_ms: float | None = None
    mean_ms: float | None = None
    median_ms: float | None = None
    p90_ms: float | None = None
    peak_memory_mb: float | None = None
    delegated: float | None = None
    difference: float | None = None
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class BenchRow(Timing):
    """`ms_per_megapixel` counts a tile's every pixel; `seconds_12mp` pays for the halos too,
    and is None for a file that cannot be tiled."""

    file: str
    setting: str
    runtime: str
    tile: tuple[int, int]
    ms_per_megapixel: float | None
    seconds_12mp: float | None
    speedup: float | None
    note: str | None
    layers: list[LayerCost] | None = None


def make_rows(timings: list[tuple[Timed, Timing]]) -> list[BenchRow]:
    def rate(subject: Timed, timing: Timing) -> float | None:
        typical = timing.median_ms or timing.mean_ms
        return typical and typical * 1e6 / (subject.tile[0] * subject.tile[1])

    def key(subject: Timed, timing: Timing) -> tuple[object, ...]:
        return subject.family, subject.suffix, subject.asked, timing.backend, timing.threads

    floats = {key(*pair): rate(*pair) for pair in timings if pair[0].setting == "fp32"}
    rows = []
    for subject, timing in timings:
        ours, theirs = rate(subject, timing), floats.get(key(subject, timing))
        megapixels = subject.megapixels_a_photo
        rows.append(
            BenchRow(
                **vars(timing),
                file=Path(subject.denoiser.name).name,
                setting=subject.setting,
                runtime=subject.denoiser.engine.runtime,
                tile=subject.tile,
                ms_per_megapixel=ours,
                seconds_12mp=ours and megapixels and ours * megapixels / 1000,
                speedup=theirs / ours if ours and theirs else None,
                note=subject.note,
            )
        )
    return rows
