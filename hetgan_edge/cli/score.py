from pathlib import Path

import hetgan_edge
from hetgan_edge.cli.options import (
    JsonFlag,
)
from hetgan_edge.cli.printing import say_json, say_table


def score(reference: Path, image: Path, as_json: JsonFlag = False) -> None:
    """Score one image against its clean reference."""
    scores = hetgan_edge.score(reference, image)
    if as_json:
        say_json(scores)
    else:
        say_table([(name.upper(), f"{value:.4f}") for name, value in vars(scores).items()])
