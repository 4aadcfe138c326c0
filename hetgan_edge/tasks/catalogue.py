"""Which tasks a model's inputs and output allow, and which flags and data a task does."""

from collections.abc import Sequence
from pathlib import Path

from hetgan_edge.data.arrays import Arrays
from hetgan_edge.data.folders import Sample
from hetgan_edge.errors import InputError
from hetgan_edge.preprocessing import FLAGS, Preprocessing
from hetgan_edge.signature import Input, Signature, TaskName
from hetgan_edge.tasks import raw
from hetgan_edge.tasks.denoise import Denoise
from hetgan_edge.tasks.other import Other
from hetgan_edge.tasks.readings import Stated
from hetgan_edge.tasks.task import Task
from hetgan_edge.tasks.upscale import Upscale

TASKS: dict[TaskName | None, type[Task]] = {
    None: Denoise,  # A card from before there were tasks.
    **{task.name: task for task in (Denoise, Upscale, raw.Raw, Other)},
}
NOISE_MAP = Input(name="noise_map", channels=1)


def candidate(signature: Signature, noise_map: bool = False) -> Task | None:
    """The one task, besides `other`, that a model of this shape may have.

    A channel beside the image's is one noise level, unless it is known to be a `noise_map`.
    """
    if signature.maps_photos:
        return Denoise(signature) if signature.scale == 1 else Upscale(signature)
    channels, *output = signature.stacked
    if signature.has_extra_plane:
        told = Signature.with_level(signature.output_channels)
        if noise_map:
            inputs = signature.inputs if signature.inputs[1:] else (told.inputs[0], NOISE_MAP)
            return Denoise(told.model_copy(update={"inputs": inputs}))
        return Denoise(told) if signature.takes_level or not signature.inputs[1:] else None
    if channels == signature.channels == 4 and tuple(output) in raw.OUTPUTS:
        return raw.Raw(signature.stored_as(deep=True))
    return None


def as_other(signature: Signature, eight_bit: bool = True) -> Signature:
    """One photo, perhaps with alpha or a map, stays pixels if the user's data is `eight_bit`."""
    with_alpha = (signature.channels, signature.output_channels) in ((4, 4), (4, 3), (2, 1))
    with_alpha = with_alpha and len(signature.inputs) == 1 and eight_bit
    return signature.stored_as(deep=not (signature.maps_photos or with_alpha))


def refuse_misfits(task: Task, name: str, stated: Stated, *sets: Sequence[Sample] | None) -> None:
    """Refuse preprocessing and data that cannot apply to a model with this task."""
    signature, reading = task.signature, Preprocessing.model_validate(stated)
    colour = signature.channels == signature.output_channels == 3
    by_channel = {len(values) for values in (reading.mean, reading.std) if values}
    misfits = {
        "bgr": not colour,
        "ycbcr": not colour,
        "mean": 3 in by_channel and not colour,
        "predicts": signature.scale > 1 or signature.channels != signature.output_channels,
    }
    for key in reading.model_dump(exclude_defaults=True):
        if misfits.get("mean" if key == "std" else key) or not task.takes_photos:
            raise InputError(f"{name}: maps {signature}, so {FLAGS[key]} does not apply")
    require_fit(task, name, *sets)


def require_fit(task: Task, name: str, *sets: Sequence[Sample] | None) -> None:
    signature = task.signature
    for samples in filter(None, sets):
        if isinstance(first := samples[0], Arrays):
            first.examples(signature)
        elif not task.takes_photos:
            raise needs_arrays(signature, name)
        elif kind := _also_holds(first.clean.parent, task):
            raise InputError(f"{first.clean.parent}: holds both photos and {kind} files; part them")
        for pair in () if isinstance(first, Arrays) else samples:
            if pair.noisy and (
                task.name == "raw" or signature.deep or pair.scale != signature.scale
            ):
                size = f"{pair.scale} times its size" if pair.scale > 1 else "of its own size"
                raise InputError(
                    f"{pair.noisy}: has a partner {size}, but {name} maps {signature}; give it "
                    "clean photos to make its inputs from, pairs that fit, or .npz files"
                )


def _also_holds(folder: Path, task: Task) -> str | None:
    """Files beside the photos that would suit the model better."""
    kinds = [".npz"] * task.signature.deep + [".dng"] * (task.name == "raw")
    return next((x.suffix for x in folder.glob("*") if x.suffix.lower() in kinds), None)


def needs_arrays(signature: Signature, name: str) -> InputError:
    keys = ", ".join(repr(each.name) for each in signature.inputs)
    return InputError(
        f"{name}: maps {signature}, so its data cannot be made from photos; give it .npz files "
        f"that hold {keys} and, if you have it, 'clean'"
    )
