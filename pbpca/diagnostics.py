"""The stored numbers from which `quality` judges a star, and what it finds."""

import math
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """Each stage fills its own, and leaves the rest NaN."""

    # peakbag
    rhat: float = math.nan  # the largest of any reported quantity
    misfit: float = math.nan  # the rms of the residuals, in sigma
    central_p_detect: float = math.nan  # the lowest of the radial modes within 1.5 dnu of numax
    radial_share: float = math.nan  # the most that the central radial modes can hold of the oscillations' power

    def known(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if not math.isnan(value)}


class Finding(NamedTuple):
    """One cause of a flag: the diagnostic's value, and the threshold that it passed."""

    flag: str
    cause: str
    value: float
    threshold: float
    remedy: str

    def __str__(self) -> str:
        return f"{self.flag}: {self.cause} is {self.value:.3g}, beyond {self.threshold:.3g}"
