"""Limits on how much quality may be lost, and the check that a model denoises at all."""

from collections.abc import Sequence

import numpy as np

from hetgan_edge.records import Record
from hetgan_edge.validation.evaluate import Evaluation
from hetgan_edge.validation.metrics.psnr import IDENTICAL
from hetgan_edge.validation.scores import Scores

# In dB. A model that changes nothing gains less, even with int8's rounding.
LEAST_GAIN = 0.01
# An upscaler that is trained for looks can score 0.4 dB under bicubic, and work as it is meant to.
UPSCALER_ALLOWANCE = 1.0


class Limits(Record):
    """The largest drop allowed in each metric; None allows any."""

    model_config = Record.model_config | {"allow_inf_nan": True}

    psnr: float | None = None
    ssim: float | None = None
    vif: float | None = None
    fsim: float | None = None

    @property
    def any(self) -> bool:
        return bool(self.model_dump(exclude_none=True))

    def exceeded(
        self, subject: str, drops: Sequence[tuple[Scores, str]], against: str
    ) -> list[str]:
        """A line for each limit broken by the worst of `drops`, each named by its condition."""
        lines = []
        for name, limit in self.model_dump(exclude_none=True).items():
            losses = [(getattr(drop, name), condition) for drop, condition in drops]
            if broken := [loss for loss in losses if not loss[0] <= limit]:
                loss, condition = max(broken)
                lines.append(
                    f"{subject} loses {loss:.4f} {name.upper()} against {against} ({condition}); "
                    f"the limit is {limit:g}"
                )
        return lines

    def failures(self, parts: Sequence[Evaluation]) -> list[str]:
        """A line for each limit that one of a model's files breaks, against float."""
        lines = []
        for index, row in enumerate(parts[0].rows):
            gated = [(part.rows[index].drop, part.condition) for part in parts if part.gated]
            drops = [(drop, condition) for drop, condition in gated if drop]
            lines += self.exceeded(f"{row.file} ({row.setting})", drops, "float")
        return lines


def not_denoising(parts: Sequence[Evaluation], least_gain: float = LEAST_GAIN) -> list[str]:
    """A line for each of a model's files that, over the noisy parts, does not beat its input."""
    noisy = [part for part in parts if part.gated and part.noisy.psnr < IDENTICAL]
    lines, fault = [], "does not beat its noisy input"
    if parts[0].scale > 1:
        least_gain, fault = least_gain - UPSCALER_ALLOWANCE, "is far below plain enlargement"
    for index, row in enumerate(parts[0].rows if noisy else ()):
        before, after = np.mean([(p.noisy.psnr, p.rows[index].psnr) for p in noisy], axis=0)
        if not after - before >= least_gain:
            lines.append(
                f"{row.file} ({row.setting}) {fault}: it turns {before:.2f} dB into {after:.2f} dB"
            )
    return lines
