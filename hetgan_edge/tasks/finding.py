"""`Finding`: what the trial found of a model, and what a command may make of it."""

from dataclasses import dataclass, replace

from hetgan_edge.data.noise import NO_NOISE, Noise
from hetgan_edge.errors import InputError
from hetgan_edge.preprocessing import PLAIN, Preprocessing
from hetgan_edge.tasks.task import Task

KINDS = {"denoise": "denoiser", "upscale": "upscaler", "raw": "RAW model"}


@dataclass(frozen=True)
class Finding:
    """If it is not `recognised`, `task` is the one that the model's shape suggests.

    The `note` then says why, and it may be written as its `fallback`. `doubt` has two readings
    that both fit. With `from_data`, the task's noise only imitates that of the user's pairs.
    """

    task: Task
    preprocessing: Preprocessing = PLAIN
    recognised: bool = True
    fallback: Task | None = None
    doubt: tuple[Preprocessing, Preprocessing] | None = None
    from_data: bool = False
    note: str = ""

    @property
    def noise_for_card(self) -> Noise | None:
        known = self.recognised and not self.from_data and self.task.noise != NO_NOISE
        return self.task.noise if known else None

    def settled(self, name: str, gated: bool, must_gain: bool) -> "Finding":
        """A model that must gain stops a gate on a doubt. Any other takes its fallback."""
        if self.doubt and gated and must_gain:
            raise InputError(self._doubt(name))
        return replace(self, task=self.fallback) if self.fallback and not must_gain else self

    def notes(self, name: str) -> list[str]:
        if self.recognised:
            return [self.note] * bool(self.note)
        if self.doubt:
            return [f"{self._doubt(name)}. Until then, it is taken as it is."]
        taken = " It is taken as it is, with the task other." * (self.task.name == "other")
        return [f"{name} {self.note}.{taken} {self.ways_out}"]

    def objection(self, name: str, has_pairs: bool) -> str | None:
        """Why it cannot pass a gate that asks for a gain. On pairs, that gate decides."""
        return None if self.recognised or self.doubt or has_pairs else f"{name} {self.note}"

    @property
    def ways_out(self) -> str:
        kind = KINDS.get(self.task.name, "denoiser or upscaler")
        return (
            "Declare what it needs (--sigma, --range, --output-range, --mean, --std, --predicts), "
            f"or give --val pairs that it improves. If it is no {kind}, pass --task other; if it "
            "is untrained, --allow-worse."
        )

    def _doubt(self, name: str) -> str:
        assert self.doubt
        first, second = self.doubt
        return (
            f"{name}: denoises both as a model that {first} and, for other noise, as one that "
            f"{second}; say which with --sigma, or with {first.flags or '--range=0:1'} or "
            f"{second.flags}"
        )
