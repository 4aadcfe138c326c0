import hetgan_edge
from hetgan_edge.cli.options import (
    JsonFlag,
)
from hetgan_edge.cli.printing import say_json, say_table
from hetgan_edge.defaults import DEFAULT_MODEL


def models(as_json: JsonFlag = False) -> None:
    """List the bundled models."""
    cards = hetgan_edge.list_models()
    if as_json:
        say_json(cards)
        return
    rows = [["name", "images", "noise", "PSNR (paper protocol)"]]
    for card in cards:
        rows.append(
            [
                card.name + " (default)" * (card.name == DEFAULT_MODEL),
                "colour" if card.layout.channels == 3 else "grey",
                str(card.noise or "real"),
                ", ".join(f"{name} {scores['psnr']:.2f}" for name, scores in card.scores.items()),
            ]
        )
    say_table(rows, left=4)
