"""`Declared`: what flags or a card say of a model, which the trial then need not find."""

from dataclasses import dataclass, field

from hetgan_edge.cards import FileCard
from hetgan_edge.data.noise import Noise
from hetgan_edge.preprocessing import PLAIN, Preprocessing
from hetgan_edge.signature import Signature, TaskName
from hetgan_edge.tasks.readings import Stated

# Every field, for a model that is known to take plain pixels.
AS_IT_IS: Stated = dict(PLAIN)


@dataclass(frozen=True)
class Declared:
    """A card also gives the `signature` that its files have."""

    task: TaskName | None = None
    noise: Noise | None = None
    preprocessing: Stated = field(default_factory=dict)
    signature: Signature | None = None

    @classmethod
    def of(cls, card: FileCard) -> "Declared":
        """A card with no task is from before tasks, and only its noise shows that it was tried."""
        if not card.recognised:
            return cls()
        tried = card.task or card.noise or card.signature or card.tflite_type != "float32"
        return cls(card.task, card.noise, AS_IT_IS if tried else {}, card.signature)

    def overruled_by(self, other: "Declared") -> "Declared":
        """Another task also overrules the noise and the signature that went with this one."""
        same = other.task in (None, self.task) or self.task is None
        return Declared(
            other.task or self.task,
            other.noise or (self.noise if same else None),
            other.preprocessing or self.preprocessing,
            other.signature or (self.signature if same else None),
        )

    @property
    def reading(self) -> Preprocessing:
        """With the defaults for what is not stated."""
        return Preprocessing.model_validate(self.preprocessing)

    @property
    def fully(self) -> bool:
        """Whether there is no preprocessing left to find."""
        return self.preprocessing.keys() == AS_IT_IS.keys()
