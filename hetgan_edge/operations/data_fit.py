"""Whether the user's data suits a model's signature, and what to tell them of it."""

from collections.abc import Sequence

from hetgan_edge.data.arrays import Arrays
from hetgan_edge.data.folders import Sample
from hetgan_edge.errors import InputError
from hetgan_edge.signature import Signature
from hetgan_edge.validation.metrics.psnr import ASSUMED_PSNR
from hetgan_edge.validation.protocols import Images

NO_CLEAN = (
    "With no clean images, the files are scored against the float model's output, and drops are "
    f"estimated for a model of at least {ASSUMED_PSNR:g} dB. To measure them, add 'clean' to "
    ".npz data."
)


def require_fit(signature: Signature, name: str, *sets: Sequence[Sample] | None) -> None:
    """Refuse data that cannot be given to a model with this signature."""
    for first, *_ in filter(None, sets):
        if isinstance(first, Arrays):
            first.examples(signature)
        elif signature.kind == "arrays":
            raise needs_arrays(signature, name)
        elif signature.deep and any(first.clean.parent.glob("*.npz")):
            raise InputError(f"{first.clean.parent}: holds both photos and .npz files; part them")
        elif first.noisy and signature.kind in ("upscaler", "raw"):
            raise InputError(
                f"{first.noisy}: is one of a pair of photos, but {name} maps {signature}; "
                "give it clean photos to make its inputs from, or .npz files"
            )


def data_notes(
    images: Images, generated: bool, clean_targets: bool, reused: bool, sigma_given: bool
) -> list[str]:
    """What `convert` says of its data. If `reused`, it validates on its calibration set."""
    notes = {
        "Calibrated on generated dead-leaves images. Pass --calib to use your own.": generated,
        "QAT on clean targets also fine-tunes, which can hide what int8 costs.": clean_targets,
        "Validated on scikit-image's sample photos. Pass --val to use your own.": images.built_in,
        "Validated on the calibration data, which flatters int8. Pass --val to use more.": reused,
        "--sigma is the calibration images' noise. The --val pairs have their own.": (
            sigma_given and images.paired
        ),
        NO_CLEAN: not images.has_clean,
    }
    return [note for note, applies in notes.items() if applies]


def needs_arrays(signature: Signature, name: str) -> InputError:
    keys = ", ".join(repr(each.name) for each in signature.inputs)
    return InputError(
        f"{name}: maps {signature}, so its data cannot be made from photos; give it .npz files "
        f"that hold {keys} and, if you have it, 'clean'"
    )
