"""Validating over the whole range of noise that a model is for, one part at a time."""

from collections.abc import Sequence
from dataclasses import replace

from hetgan_edge.data.noise import NO_NOISE, GaussianNoise, Noise, levels
from hetgan_edge.progress import Progress, silent
from hetgan_edge.validation.evaluate import Evaluation, evaluate
from hetgan_edge.validation.protocols import DIM_EXPOSURE, Images
from hetgan_edge.validation.tally import Candidate


def plan_parts(images: Images, noise: Noise) -> list[tuple[Images, Noise, bool]]:
    """The images and noise of each part, and whether a gate judges it.

    A drop in dB has no bound as the error nears zero, so clean images are only reported. So are
    dim scenes for a model of one Gaussian sigma, which is a benchmark's noise and not a camera's.
    """
    if images.paired or not images.has_clean:
        return [(images, noise, True)]
    spanned = levels(noise)
    noisy = [level for level in spanned if level != NO_NOISE]
    blind = len(spanned) > 1 or not isinstance(spanned[0], GaussianNoise)
    parts: list[tuple[Images, Noise, bool]] = [
        (images, level, level in noisy or not noisy) for level in spanned
    ]
    # A camera raises its gain in dim light, so such scenes never have its lightest noise.
    dim = levels(noise, 1 / DIM_EXPOSURE) if images.built_in else []
    return parts + [(replace(images, dim=True), each, blind) for each in dim if each != NO_NOISE]


def evaluate_parts(
    candidates: Sequence[Candidate], images: Images, noise: Noise, progress: Progress = silent
) -> list[Evaluation]:
    images = replace(images, signature=candidates[0].denoiser.engine.signature)
    plan, parts = plan_parts(images, noise), list[Evaluation]()

    def overall(activity: str, done: float) -> None:
        progress(activity, (len(parts) + done) / len(plan))

    for scenes, level, gated in plan:
        parts.append(replace(evaluate(candidates, scenes, level, overall), gated=gated))
    return parts


def worst_part(parts: Sequence[Evaluation]) -> Evaluation:
    """The gated part on which the last setting loses most, or the first if none is compared.

    It stands for the model in a report, and carries all the `parts`.
    """

    def loss(part: Evaluation) -> float:
        last = [row for row in part.rows if row.setting == part.rows[-1].setting != "fp32"]
        return max((row.drop.psnr for row in last if row.drop), default=0.0)

    return replace(max((part for part in parts if part.gated), key=loss), parts=tuple(parts))
