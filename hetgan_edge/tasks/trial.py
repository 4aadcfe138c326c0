"""The one trial of a model: the task, the preprocessing and the noise that clearly fit it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetgan_edge.data.arrays import Arrays, lacks_clean
from hetgan_edge.data.folders import Sample
from hetgan_edge.data.noise import NO_NOISE, CameraNoise, GaussianNoise, Noise, SensorNoise
from hetgan_edge.data.sample_photos import sample_photos
from hetgan_edge.errors import InputError
from hetgan_edge.preprocessing import Preprocessing
from hetgan_edge.signature import Signature
from hetgan_edge.tasks import measures
from hetgan_edge.tasks.catalogue import as_other, candidate, refuse_misfits
from hetgan_edge.tasks.comparison import Comparison
from hetgan_edge.tasks.declared import Declared
from hetgan_edge.tasks.denoise import USUAL_LEVELS, Denoise
from hetgan_edge.tasks.finding import Finding
from hetgan_edge.tasks.other import Improving, Other
from hetgan_edge.tasks.raw import Raw, StabilisedRaw
from hetgan_edge.tasks.readings import Model, Stated
from hetgan_edge.tasks.sweep import Swept, sweep
from hetgan_edge.tasks.task import Task

# In dB on simulated RAW. A model for RGBA that changes little would gain less.
LEAST_RAW_GAIN = 0.1
# In dB against bicubic. A few patches can show no more than a ruin; the gate judges the rest.
RUINED_UPSCALER = -3.0


def find_task(
    model: Model, name: str, declared: Declared, *sets: Sequence[Sample] | None
) -> Finding:
    """`sets` are the user's data, for calibration first. Pairs among them decide."""
    data = [each for each in sets if each and each[0].noisy]
    return _Trial(model, name, declared, min(data, key=lambda x: lacks_clean(x[0]), default=[]))()


@dataclass(frozen=True)
class _Trial:
    """`data` is the user's pairs or arrays, if there are any."""

    model: Model
    name: str
    declared: Declared
    data: Sequence[Sample]

    def __call__(self) -> Finding:
        task = self._candidate()
        if task is None:
            return self._other()
        refuse_misfits(task, self.name, self.declared.preprocessing, self.data)
        declared = self.declared
        if declared.fully and (declared.noise or task.name == "upscale"):
            return Finding(replace(task, noise=declared.noise or NO_NOISE), declared.reading)
        photos = Comparison(replace(self.model, signature=task.signature), task, ())
        if self._has_pairs:
            return self._on_pairs(replace(photos, samples=self.data))
        photos = replace(photos, samples=sample_photos())
        if isinstance(task, Denoise):
            return (
                self._told(photos) if task.is_told else self._blind(photos, declared.preprocessing)
            )
        return self._raw(photos) if isinstance(task, Raw) else self._upscaler(photos)

    @property
    def _has_pairs(self) -> bool:
        return bool(self.data) and not lacks_clean(self.data[0])

    @property
    def _is_declared(self) -> bool:
        """To give a model's noise is to say that it removes noise."""
        return bool(self.declared.task or self.declared.noise or self.declared.signature)

    def _candidate(self) -> Task | None:
        declared, signature = self.declared, self.declared.signature or self.model.signature
        if declared.task == "raw" and declared.signature and not signature.deep:
            return StabilisedRaw(signature)  # Only a card can say so.
        varies = signature.has_extra_plane and not signature.takes_level
        if varies and len(signature.inputs) == 1:
            inputs = measures.first_inputs(self.data, signature)
            varies = any(np.ptp(given[..., -1]) > 0 for given in inputs)
        task = candidate(signature, noise_map=varies)
        if declared.task not in (None, "other", task and task.name):
            choices = f"{task.name} or other" if task else "other"
            raise InputError(f"{self.name}: maps {signature}, so its --task is {choices}")
        rgba_pairs = self.data and not isinstance(self.data[0], Arrays) and isinstance(task, Raw)
        is_other = declared.task == "other" or (not declared.task and (varies or rgba_pairs))
        return None if is_other else task

    def _other_signature(self) -> Signature:
        if self.declared.signature and self.declared.task == "other":
            return self.declared.signature
        signature = self.model.signature
        inputs = [] if signature.maps_photos else measures.first_inputs(self.data, signature)
        return as_other(signature, measures.are_eight_bit(inputs))

    def _other(self) -> Finding:
        kind = Other if self.declared.task else Improving
        task = kind(self._other_signature(), self.declared.noise or NO_NOISE)
        refuse_misfits(task, self.name, self.declared.preprocessing, self.data)
        if not (self._has_pairs and task.takes_photos) or self.declared.fully:
            return Finding(task, self.declared.reading)
        pairs = Comparison(replace(self.model, signature=task.signature), task, self.data)
        reading = pairs.best_reading(self.declared.preprocessing)
        if self._is_declared or pairs.gain(reading) > 0:
            return Finding(task, reading)
        return Finding(task, reading, False, Other(task.signature, task.noise), note=_no_fit(task))

    def _unrecognised(self, task: Task) -> Finding:
        """Deep data cannot be made from photos as `other`, so such a model keeps its task."""
        other = Other(self._other_signature())
        fallback = other if other.takes_photos else task
        return Finding(task, self.declared.reading, False, fallback, note=_no_fit(task))

    def _found(self, task: Task, reading: Preprocessing, fits: bool, note: str = "") -> Finding:
        if not (fits or self._is_declared):
            return self._unrecognised(task)
        return Finding(task, reading, note="" if self.declared.noise else note)

    def _on_pairs(self, pairs: Comparison) -> Finding:
        task, declared = pairs.task, self.declared
        if isinstance(task, Denoise) and not (self._is_declared or measures.differ_by_noise(pairs)):
            return self._other()
        reading = pairs.best_reading(declared.preprocessing)
        noise = declared.noise or (SensorNoise() if isinstance(task, Raw) else NO_NOISE)
        if isinstance(task, Denoise) and not declared.noise:
            noise = measures.own_noise(pairs, reading)
        return Finding(replace(task, noise=noise), reading, from_data=not declared.noise)

    def _blind(self, photos: Comparison, stated: Stated) -> Finding:
        known, plainest = self.declared.noise, Preprocessing.model_validate(stated)
        swept = sweep(photos.model, stated, known if isinstance(known, GaussianNoise) else None)
        reading = swept.reading or plainest
        noise = known or self._noise(photos, swept)
        photos = photos.with_noise(noise)
        if swept.rival:
            doubt = reading, swept.rival
            if reading != plainest:
                return replace(self._unrecognised(photos.task), doubt=doubt)
            return Finding(photos.task, reading, recognised=False, doubt=doubt)
        plain = photos.best_order(plainest, stated)
        reading = plain if reading == plainest else photos.best_order(reading, stated)
        if reading != plain and photos.gain(reading) < photos.gain(plain):
            return self._blind(photos, dict(plain))  # The other suits only the made-up scenes.
        note = f"{self.name} is a denoiser for {noise}, by trial. To overrule that: --sigma."
        return self._found(photos.task, reading, bool(swept.reading), note)

    def _noise(self, photos: Comparison, swept: Swept) -> Noise:
        """What it removes from the user's arrays, or else what it is best at."""
        reading = swept.reading or self.declared.reading
        if self.data and swept.reading and not swept.rival:
            return measures.own_noise(replace(photos, samples=self.data), reading)
        return CameraNoise() if swept.camera else measures.gaussian_range(photos, reading)

    def _told(self, photos: Comparison) -> Finding:
        photos = photos.with_noise(self.declared.noise or USUAL_LEVELS)
        reading = photos.best_reading(self.declared.preprocessing)
        fits = self._is_declared or photos.gain(reading) > 0
        if not (self._is_declared or self.model.signature.takes_level):
            fits = fits and measures.follows_its_level(photos, reading)
        note = f"{self.name} takes a noise level: {USUAL_LEVELS} was used. Set --sigma LOW:HIGH."
        return self._found(photos.task, reading, fits, note)

    def _upscaler(self, photos: Comparison) -> Finding:
        photos = photos.with_noise(self.declared.noise or NO_NOISE)
        reading = photos.best_reading(self.declared.preprocessing)
        return self._found(photos.task, reading, photos.gain(reading) > RUINED_UPSCALER)

    def _raw(self, photos: Comparison) -> Finding:
        photos = photos.with_noise(self.declared.noise or SensorNoise())
        reading = photos.best_reading(self.declared.preprocessing)
        if self.declared.noise:
            return Finding(photos.task, reading)
        noise, gain = measures.sensor_range(photos, reading)
        inputs = measures.first_inputs(self.data, photos.task.signature)
        fits = gain > LEAST_RAW_GAIN or not measures.are_eight_bit(inputs)
        note = (
            f"{self.name} is taken to be for linear RGGB planes. RAW that is made from photos "
            f"gets {noise}, the range over which it helps. Pass .npz files to use your own."
        )
        return self._found(replace(photos.task, noise=noise), reading, fits, note)


def _no_fit(task: Task) -> str:
    return f"{task.shortfall}, or not clearly, under any preprocessing or noise that was tried"
