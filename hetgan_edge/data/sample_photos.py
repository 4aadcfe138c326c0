"""The photos that stand in for the user's own. They ship inside scikit-image's wheel."""

from importlib.resources import files
from pathlib import Path

from hetgan_edge.data.folders import Sample
from hetgan_edge.images.read import read_size

# Its other photos would be downloaded.
NAMES = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "ihc.png",
    "motorcycle_left.png",
    "rocket.jpg",
)


def sample_photos() -> list[Sample]:
    paths = [Path(str(files("skimage") / "data" / name)) for name in NAMES]
    return [Sample(path.name, read_size(path), path) for path in paths]
