"""The immutable records of a star and its data. Units are days, ppm, uHz and ppm^2/uHz unless stated."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Number = Array | float

STAGES = ("spectrum", "identify", "dipoles", "peakbag")
DETECTED = 0.9  # the p_detect from which a mode counts as detected
PPM_DENSITY = "ppm^2/uHz"


class InputError(Exception):
    """Something that the user can mend. The message is one line that names the cause and the cure."""


class Measured(NamedTuple):
    """A given value. `sigma` is None where the user gave a bare number."""

    value: float
    sigma: float | None = None


@dataclass(frozen=True, kw_only=True)
class Target:
    """A star, what is known of it, and where its data are."""

    id: str
    archive_id: str | None = None
    numax: Measured | None = None
    dnu: Measured | None = None
    teff: Measured | None = None  # K
    bp_rp: Measured | None = None  # de-reddened, mag
    radius: Measured | None = None  # solar radii
    logg: Measured | None = None  # cgs
    rv: Measured | None = None  # km/s, positive when receding
    lightcurve: tuple[Path, ...] = ()
    spectrum: Path | None = None
    # A user's verdict: True for the whole star, or the frequencies of single modes.
    reject: bool | tuple[float, ...] = False
    accept: bool | tuple[float, ...] = False


@dataclass(frozen=True, kw_only=True)
class LightCurve:
    """Finite relative flux about zero, sorted in time."""

    time: Array
    flux: Array
    exposure: float  # s
    mission: str = ""


@dataclass(frozen=True, kw_only=True)
class Spectrum:
    """A one-sided power density on an even, rising frequency grid.

    `weight` is the number of independent chi-squared (2 d.o.f.) draws that a bin is worth: 1 without gaps, the duty
    cycle with gaps, 1/k when oversampled k times, and 0 where masked. `window` is the autocorrelation of the sampling
    at the lags `window_lag` (days), 1 at lag 0; both are empty where the sampling is unknown.
    """

    frequency: Array
    power: Array  # float32, as stored, so that a resumed run sees the same numbers
    weight: Array  # float32
    exposure: float = 0.0  # s; 0 where unknown, and then nothing is corrected for it
    nyquist: float = np.inf
    window_lag: Array = field(default_factory=lambda: np.empty(0))
    window: Array = field(default_factory=lambda: np.empty(0))
    oversampling: float = 1.0
    unit: str = PPM_DENSITY  # or "file" for an unknown scale, or "snr" when flattened
    flattened: bool = False
    mission: str = ""
    baseline: float = np.nan
    duty_cycle: float = np.nan

    @property
    def step(self) -> float:
        """The width of a bin."""
        return float(self.frequency[-1] - self.frequency[0]) / (self.frequency.size - 1)

    @property
    def resolution(self) -> float:
        """One over the baseline."""
        return self.step * self.oversampling

    def attenuation(self, nu: Array | float) -> Array:
        """The share of a signal's power at `nu` that survives the exposure: sinc^2."""
        return np.sinc(np.asarray(nu) * 1e-6 * self.exposure) ** 2
