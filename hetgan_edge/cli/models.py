from typing import Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    JsonFlag,
)
from hetgan_edge.cli.printing import say_json, say_table
from hetgan_edge.defaults import DEFAULT_MODEL

IMAGES = {1: "grey", 3: "colour", 4: "RAW"}


def models(
    recipe: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Print this recipe instead, to copy and edit."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the bundled models."""
    if recipe is not None:
        from hetgan_edge.training.recipe import bundled_recipe, load_recipe

        path = bundled_recipe(recipe)
        if as_json:
            say_json(load_recipe(path))
        else:
            print(path.read_text("utf-8"), end="")
        return
    cards = hetgan_edge.list_models()
    if as_json:
        say_json(cards)
        return
    rows = [["name", "images", "noise", "PSNR (paper protocol)"]]
    for card in cards:
        rows.append(
            [
                card.name + " (default)" * (card.name == DEFAULT_MODEL),
                IMAGES[card.layout.channels],
                str(card.noise or "real"),
                ", ".join(f"{name} {scores['psnr']:.2f}" for name, scores in card.scores.items()),
            ]
        )
    say_table(rows, left=4)
