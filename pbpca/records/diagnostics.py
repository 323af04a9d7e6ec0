"""The stored numbers from which `quality` judges a star, and what it finds."""

import math
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """Each stage fills its own, and leaves the rest NaN."""

    # identify
    ln_odds: float = math.nan  # of oscillations, against the same star without them
    ln_odds_other: float = math.nan  # against a star that varies in some other way
    gran_departure: float = math.nan  # of the granulation from that of like stars, in dex
    ln_odds_comb: float = math.nan  # of a comb, against an envelope without one
    ln_odds_candidate: float = math.nan  # of the likeliest dnu, against any other and against no comb
    excess_height: float = math.nan  # ln of the modes' power over the granulation, against that of like stars
    cycles: float = math.nan  # at numax, in the run; with few, the harmonics of a spotted star pass for modes
    n_lines: float = math.nan
    near_line_power: float = math.nan  # of the coherent lines within the envelope, over the rest of its power
    # Of a star that has numax alone: its p_dnu, the least that the settings allow, and `ln_odds_comb`.
    p_dnu: float = math.nan
    least_p_dnu: float = math.nan
    ln_odds_pattern: float = math.nan
    orders: float = math.nan  # the radial modes that lie in the spectrum
    ln_odds_ridge: float = math.nan  # of these radial modes, against any others and against no comb
    ln_odds_given_ridge: float = math.nan  # the same, where the user chose them
    radial_error: float = math.nan  # of the central radial modes, over the distance at which they would be wrong
    blending: float = math.nan  # the line width over d02
    effective_samples: float = math.nan
    prior_distance: float = math.nan  # of the pattern from that of like stars, in sigma
    numax_tension: float = math.nan  # with the given value, in sigma
    dnu_tension: float = math.nan
    teff_tension: float = math.nan
    radius_tension: float = math.nan
    numax_over_nyquist: float = math.nan
    ln_odds_not_mirrored: float = math.nan  # against the reflection of a star above Nyquist
    ln_odds_second_star: float = math.nan  # of a comb at another numax
    ln_odds_second_comb: float = math.nan  # of another star's modes, in what this star's model leaves ...
    second_comb_numax: float = math.nan  # ... and its likeliest numax
    days: float = math.nan  # one over the resolution
    duty_cycle: float = math.nan
    sidelobe: float = math.nan

    # peakbag
    rhat: float = math.nan  # the largest of any reported quantity
    misfit: float = math.nan  # the rms of the residuals, in sigma
    central_p_detect: float = math.nan  # the lowest of the radial modes within 1.5 dnu of numax
    ln_odds_quadrupoles: float = math.nan  # that the l=2 modes within 2.5 dnu of numax are there
    radial_share: float = math.nan  # the most that the central radial modes can hold of the oscillations' power

    def known(self) -> dict[str, float]:
        return {name: float(value) for name, value in vars(self).items() if not math.isnan(value)}


class Finding(NamedTuple):
    """One cause of a flag: the diagnostic's value, and the threshold that it passed."""

    flag: str
    cause: str
    value: float
    threshold: float
    remedy: str
    doubt: str = ""  # what the flag means, as a sentence

    def __str__(self) -> str:
        advice = f"{self.doubt} {self.remedy}".strip()
        side = "above" if self.value > self.threshold else "below"
        return f"{self.flag}: {advice} ({self.cause} is {self.value:.4g}, {side} {self.threshold:.4g})"
