"""Choosing the picture among a model's outputs."""

from collections.abc import Mapping, Sequence

from hetgan_edge.errors import InputError

# An output's name, or its place from 0.
Pick = str | int


def chosen(shapes: Mapping[str, Sequence[int | None]], pick: Pick | None, source: object) -> int:
    """The place of the output that `pick` names, or else of the only one that may be an image."""
    names = list(shapes)
    images = [name for name, shape in shapes.items() if _may_be_an_image(shape)]
    if pick is None and 1 in (len(names), len(images)):
        return names.index((images or names)[0])
    if str(pick) in names:
        return names.index(str(pick))
    if str(pick) in map(str, range(len(names))):
        return int(str(pick))
    listed = ", ".join(f"{name!r} {[n or 'any' for n in shape]}" for name, shape in shapes.items())
    fault = f"has {len(names)} outputs" if pick is None else f"has no output {pick!r}"
    raise InputError(
        f"{source}: {fault}; choose the picture with --pick, by its name or its place from 0, "
        f"among {listed}"
    )


def _may_be_an_image(shape: Sequence[int | None]) -> bool:
    """A file need not state its outputs' shapes."""
    return not shape or (len(shape) == 4 and sum(side != 1 for side in shape[1:]) > 1)
