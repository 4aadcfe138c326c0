"""Validating over all that a model is for, one part at a time: its noise, colours and seams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hetgan_edge.data.noise import NO_NOISE, GaussianNoise, levels
from hetgan_edge.progress import Progress, silent
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.charts import flat_colour_errors
from hetgan_edge.validation.evaluate import Evaluation, evaluate
from hetgan_edge.validation.protocols import DIM_EXPOSURE, Images, open_images
from hetgan_edge.validation.seams import AcrossTiles
from hetgan_edge.validation.tally import Candidate


@dataclass(frozen=True)
class Condition:
    """`task` has this part's noise. A gate judges only the parts that are `gated`."""

    images: Images
    task: Task
    gated: bool = True


def plan_conditions(images: Images, task: Task) -> list[Condition]:
    """A drop in dB has no bound as the error nears zero, so clean images are only reported.

    So are dim scenes for a model of one Gaussian sigma, which is a benchmark's noise and not a
    camera's.
    """
    if images.paired:
        if images.has_clean(task) or task.signature.deep or not task.has_references:
            return [Condition(images, task)]
        # Nothing says how clean these arrays' results are, so the drop must hold on the cleanest.
        photos = plan_conditions(open_images(None, images.protocol), task)
        return [
            Condition(images, task),
            *(replace(part, gated=True) for part in photos if _noisy(part)),
        ]
    spanned = levels(task.noise)
    parts = [Condition(images, replace(task, noise=noise)) for noise in spanned]
    parts = [replace(part, gated=_noisy(part) or len(parts) == 1) for part in parts]
    if not (images.built_in and task.takes_photos):
        return parts
    # A camera raises its gain in dim light, so such scenes never have its lightest noise.
    dim, blind = replace(images, scenes="dim"), not isinstance(task.noise, GaussianNoise)
    for noise in levels(task.noise, 1 / DIM_EXPOSURE):
        if noise != NO_NOISE or not task.has_references:
            gated = blind or len(spanned) > 1 or not task.has_references
            part = Condition(dim, replace(task, noise=noise))
            parts.append(replace(part, gated=gated and _noisy(part)))
    vivid = replace(parts[0], images=replace(images, scenes="vivid"))
    return parts + [vivid] * (task.photo_channels == 3)


def _noisy(part: Condition) -> bool:
    return not part.task.is_clean or not part.task.removes_noise


def evaluate_conditions(
    candidates: Sequence[Candidate], images: Images, task: Task, progress: Progress = silent
) -> list[Evaluation]:
    """Files that are compared with a float model run in their own tiles, and see the charts."""
    first, *others = candidates
    compared = others if first.setting == "fp32" else []
    if compared:
        candidates = [first, *map(_in_own_tiles, compared)]
    plan, parts = plan_conditions(images, task), list[Evaluation]()

    def overall(activity: str, done: float) -> None:
        progress(activity, min((len(parts) + done) / len(plan), 1))

    for part in plan:
        scored = evaluate(candidates, part.images, part.task, overall)
        parts.append(replace(scored, gated=part.gated))
    cards = [card for each in compared if (card := each.denoiser.engine.card)]
    if card := next((card for card in cards if not card.exact_halo), None):
        # The user's image of the tile's own size is a whole frame, which no app cuts either.
        (height, width), sizes = card.tile_size, parts[0].sizes
        frames = card.tile_size in sizes and not images.built_in
        if not (frames or any(a > height or b > width for a, b in sizes)):
            across = AcrossTiles(**vars(images), card=card)
            parts.append(evaluate(candidates, across, plan[0].task, overall))
    narrowed = images.paired or any(card.calibrated_range for card in cards)
    if not compared or not task.takes_photos or (task.signature.deep and narrowed):
        return parts
    errors = flat_colour_errors(first.denoiser, [each.denoiser for each in compared], task)
    return [_with_chart(part, errors) for part in parts]


def _in_own_tiles(candidate: Candidate) -> Candidate:
    """With an exact halo, any tiles give the same pixels."""
    card = candidate.denoiser.engine.card
    own = bool(card and not card.exact_halo)
    return replace(candidate, denoiser=replace(candidate.denoiser, own_tiles=own))


def _with_chart(part: Evaluation, errors: list[tuple[float, str]]) -> Evaluation:
    rows = (
        replace(row, flat_colour_error=error, flat_colour=cell)
        for row, (error, cell) in zip(part.rows[1:], errors, strict=True)
    )
    return replace(part, rows=[part.rows[0], *rows])


def worst_condition(parts: Sequence[Evaluation], task: Task) -> Evaluation:
    """The gated part on which the last setting loses most, or else is furthest from float.

    It stands for the model in a report, and carries all the `parts` and the whole `task`.
    """

    def loss(part: Evaluation) -> tuple[bool, float]:
        last = [row for row in part.last_setting if row.setting != "fp32"]
        losses = (row.drop.psnr if row.drop else -(row.psnr_against_float or 0) for row in last)
        return part.has_clean, max(losses, default=0.0)

    worst = max((part for part in parts if part.gated), key=loss)
    return replace(worst, parts=tuple(parts), task=task)
