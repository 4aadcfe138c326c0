from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import hetgan_edge
from hetgan_edge.cli.options import (
    MODEL_HELP,
    JsonFlag,
)
from hetgan_edge.cli.printing import say_json, say_table
from hetgan_edge.defaults import DEFAULT_MODEL

if TYPE_CHECKING:
    from hetgan_edge.api.inspect import Inspection
    from hetgan_edge.cards import FileCard, WeightsCard
    from hetgan_edge.runtime.backends import Verdict

Lines = Iterator[tuple[str, str]]


def inspect(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = DEFAULT_MODEL,
    as_json: JsonFlag = False,
) -> None:
    """Show a model's operators, cost and back ends. --json adds its whole card."""
    found = hetgan_edge.inspect(model)
    if as_json:
        say_json(found)
        return
    cards = [
        *(_file_card(found.card) if found.card else ()),
        *(_weights_card(found.weights) if found.weights else ()),
    ]
    say_table([*_file(found), *cards], left=2)


def _file(found: "Inspection") -> Lines:
    height, width = (side or "any" for side in found.input_size)
    yield "file", f"{found.file}, {found.size_bytes / 1000:.0f} kB"
    yield "input", f"{found.input_type}, {found.channels} channels, height {height}, width {width}"
    if not found.signature.is_plain:
        yield "signature", str(found.signature)
    yield "operators", ", ".join(f"{count} {name}" for name, count in found.operators.items())
    yield "MACs a pixel", f"{found.macs_per_pixel:,}"
    if found.obstacle and found.most_pixels:
        limit = f"{found.most_pixels / 1e6:.3g} megapixels"
        yield "tiling", f"none, because {found.obstacle}; a photo may have {limit}"
    else:
        tiling = f"halo {found.halo}, stride {found.stride} ({found.geometry_source})"
        field = "the whole image" if found.global_reach else f"{found.receptive_field} pixels"
        yield "receptive field", f"{field}; {tiling}"
    for verdict in (*found.backends, *found.npus):
        yield verdict.backend, _answer(verdict)


def _answer(verdict: "Verdict") -> str:
    if verdict.whole is None:
        return f"not checked: {verdict.note}"
    compiled = verdict.source == "compiler"
    whole = "compiles whole" if compiled else "runs whole"
    refused = ("; " if compiled else ", ").join(verdict.refused)
    return f"{whole if verdict.whole else f'will not take {refused}'} ({verdict.grounds})"


def _file_card(card: "FileCard") -> Lines:
    yield "model", f"{card.name}, {card.setting}, for {card.noise or 'unstated noise'}"
    if card.target:
        yield "written for", card.target
    if card.calibrated_on:
        yield "calibrated on", card.calibrated_on
    if card.validated_on:
        yield "validated on", card.validated_on
    for kind, quality in card.quality.items():
        yield f"quality, {kind}", ", ".join(f"{name} {value:g}" for name, value in quality)


def _weights_card(card: "WeightsCard") -> Lines:
    terms = {data.terms for record in card.lineage() for data in record.data if data.terms}
    for each in sorted(terms):
        yield "trained on", each
    for name, scores in card.scores.items():
        yield (
            f"{name}, paper protocol",
            ", ".join(f"{key} {value:g}" for key, value in scores.items()),
        )
