"""Recipes: a network, its noise and its stages of training, as TOML."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import Field

from hetgan_edge.cards import Layout, Name, OwnLayout
from hetgan_edge.data.noise import GaussianNoise, Noise
from hetgan_edge.errors import InputError, blaming
from hetgan_edge.records import Record

RECIPES = Path(__file__).parent / "recipes"


class Stage(Record):
    """One optimiser on one loss. `docs/training.md` describes each key."""

    steps: int = Field(ge=1, le=10**9)
    batch: int = Field(8, ge=1, le=65536)
    patch: int = Field(48, ge=8, le=1024)
    loss: Literal["mse", "log-mse", "heterogeneous", "mse+ms-ssim"] = "log-mse"
    teacher: float = Field(0.0, ge=0, le=1)
    reuse: float = Field(1.0, ge=1, le=1000)
    floor: float = Field(5e-4, gt=0, le=1)
    detail: float = Field(0.0, ge=0, le=1000)
    detail_noise: float = Field(255.0, gt=0, le=255)
    structural: float = Field(0.0, ge=0, le=1000)
    alpha: Literal["adaptive"] | float = "adaptive"
    discriminator: bool = True
    layers: Literal["all", "last"] = "all"
    symmetric: bool = False
    rounding_noise: float = Field(0.0, ge=0, le=16)
    rounding_offset: float = Field(0.0, ge=0, le=16)
    optimiser: Literal["soap", "adam"] = "soap"
    rate: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0, le=1)
    schedule: Literal["linear", "step"] = "linear"
    warmup: int = Field(50, ge=0, le=10**9)
    hold: float = Field(0.3, ge=0, lt=1)
    decay: float = Field(0.9, gt=0, le=1)
    decay_every: int = Field(2000, ge=1, le=10**9)
    freeze_norm_after: float = Field(1.0, ge=0, le=1)

    def rate_at(self, step: int, progress: float) -> float:
        """The learning rate at the stage's `step`, when a share `progress` of it is done."""
        warm = min((step + 1) / max(self.warmup, 1), 1.0)
        if self.schedule == "step":
            return self.rate * warm * self.decay ** (step // self.decay_every)
        return self.rate * warm * min((1 - progress) / (1 - self.hold), 1.0)


class Recipe(Record):
    format: Literal[1] = 1
    name: Name
    init: Name | None = None
    seed: int = Field(0, ge=0, lt=2**63)
    clipped_share: float = Field(0.5, ge=0, le=1)
    grey_share: float = Field(0.0, ge=0, le=1)
    pair_share: float | None = Field(None, ge=0, le=1)
    graphics_share: float = Field(0.0, ge=0, le=1)
    texture_share: float = Field(0.0, ge=0, le=1)
    model: Layout
    noise: Noise = GaussianNoise()
    stages: list[Stage] = Field(min_length=1)


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}


def is_bundled_recipe(recipe: str | Path) -> bool:
    return isinstance(recipe, str) and recipe in _bundled()


def bundled_recipe(name: str) -> Path:
    if name not in (bundled := _bundled()):
        raise InputError(f"{name}: is not a recipe ({', '.join(bundled)})")
    return bundled[name]


def load_recipe(recipe: str | Path, own: OwnLayout | None = None) -> Recipe:
    """A bundled recipe by name, or a TOML file. Its name defaults to the file's.

    The user's `own` network takes the place of its model and its starting weights.
    """
    bundled = _bundled()
    path = bundled.get(recipe, Path(recipe)) if isinstance(recipe, str) else recipe
    with blaming(path, "not a readable TOML recipe"):
        if not path.exists():
            raise InputError(f"{recipe}: no such file, and not a recipe ({', '.join(bundled)})")
        fields = tomllib.loads(_text(path))
    fields |= {"model": own.model_dump(), "init": None} if own else {}
    return Recipe.parse({"name": path.stem} | fields, path)


def _text(path: Path) -> str:
    advice = f"{path}: is not UTF-8 text, which TOML must be; if it is UTF-16, save it as UTF-8"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(advice) from error
    if "\0" in text:
        raise InputError(advice)
    return text
