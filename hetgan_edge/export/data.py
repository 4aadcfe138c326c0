"""Which of the user's data calibrates and which validates, and what to tell them of it."""

from dataclasses import dataclass, replace
from pathlib import Path

from hetgan_edge.data.arrays import Arrays, counted, lacks_clean, open_samples, split
from hetgan_edge.data.folders import Sample
from hetgan_edge.errors import InputError
from hetgan_edge.export.request import Request
from hetgan_edge.tasks.catalogue import needs_arrays, require_fit
from hetgan_edge.tasks.task import Task
from hetgan_edge.validation.protocols import Images, open_images

NO_REFERENCES = (
    "With no references, no drop can be measured there, so the files are held to the float "
    "model's output. To measure one, give pairs, or add 'clean' to .npz data."
)


@dataclass(frozen=True)
class Data:
    """`calibration` is None for generated images. If `divided`, both come from `--calib`."""

    calibration: list[Sample] | None
    images: Images
    divided: bool = False

    @property
    def sets(self) -> tuple[list[Sample] | None, list[Sample] | None]:
        """The user's own."""
        return self.calibration, None if self.images.built_in else list(self.images.samples)

    def require_fit(self, task: Task, name: str, quantized: bool) -> None:
        require_fit(task, name, *self.sets)
        if quantized and not (task.takes_photos or self.calibration):
            raise needs_arrays(task.signature, f"{name}, without --calib")

    def refuse_sigma(self) -> None:
        """Unless it has a use."""
        paired = self.images.paired and self.calibration and self.calibration[0].noisy
        if paired and not self.divided:
            raise InputError(
                "--calib and --val hold pairs, which have their own noise; leave --sigma out"
            )

    def notes(self, request: Request, quantized: bool) -> list[str]:
        images, clean_targets = self.images, request.clean_targets
        notes = {
            "Calibrated on generated dead-leaves images, in all colours. Pass --calib to add "
            "your own.": quantized and not self.calibration,
            "QAT on clean targets also fine-tunes, which can hide what int8 costs.": clean_targets,
            "Validated on scikit-image's sample photos. Pass --val to use your own.": (
                images.built_in
            ),
            "Validated on a quarter of --calib, which was kept from calibration. Pass --val to use "
            "more.": self.divided,
            "--sigma is the calibration images' noise. The --val pairs have their own.": (
                request.declared.noise and images.paired
            ),
        }
        return [note for note, applies in notes.items() if applies]


def open_data(
    calib: str | Path | None, val: str | Path | None, noise_known: bool, clean_targets: bool
) -> Data:
    """Sample photos need not resemble the user's arrays, nor made-up noise that of their pairs."""
    images = open_images(val)
    if calib is None:
        return Data(None, images)
    samples = open_samples(Path(calib))
    if clean_targets and lacks_clean(samples[0]):
        raise InputError(f"{calib}: --clean-targets needs 'clean' in the .npz files")
    pairs = samples[0].noisy and samples[1:] and not noise_known
    if val is not None or not (isinstance(samples[0], Arrays) or pairs):
        return Data(samples, images)
    most, rest = split(samples)
    name = f"a quarter of {counted(samples)} in {Path(calib).resolve().name}"
    return Data(most, replace(images, name=name, samples=rest, crop=None, built_in=False), True)
