"""The part of the spectrum that is fitted, in even bins, and the line profiles as those bins see them."""

from dataclasses import dataclass

import numpy as np

from pbpca.basics import Array
from pbpca.binning import Bins, average, even_edges
from pbpca.kernels.profiles import LOST_INFORMATION, Profiles, tabulate
from pbpca.physics.profile import PER_DAY
from pbpca.physics.sampling import folded
from pbpca.prior.p_modes import BACKGROUND_SIGMA, FLATTENED_BACKGROUND_SIGMA
from pbpca.records.identification import Identification
from pbpca.records.modes import ModeList
from pbpca.records.observations import Spectrum

BINS_PER_LINE, NARROW_PERCENTILE = 2, 10  # across the narrowest tenth of the modes
MOST_BINS = 40_000
MARGIN, WIDEST_LINE = 0.4, 0.6  # in dnu
# A line's wings are followed for LONG_REACH dnu, or out to the second daily alias, if that takes under REACH_BINS.
SHORT_REACH, LONG_REACH, SECOND_ALIAS, REACH_BINS = 0.7, 1.5, 25.0, 1000
PLAIN_WINDOW_POINTS = 200


@dataclass(frozen=True, kw_only=True)
class Region:
    """Power is in units of `unit`, a typical background."""

    spectrum: Spectrum
    star: Identification
    bins: Bins
    background: Array
    unit: float
    step: float
    profiles: Profiles

    @property
    def nodes(self) -> Array:
        """Where the background's level is free: an order apart."""
        low, high = self.bins.nu[[0, -1]]
        return np.linspace(low, high, max(round((high - low) / self.star.dnu), 1) + 1)

    @property
    def background_sigma(self) -> float:
        return FLATTENED_BACKGROUND_SIGMA if self.spectrum.flattened else BACKGROUND_SIGMA

    def seen_at(self, nu: Array) -> Array:
        return folded(nu, self.spectrum.nyquist)

    def gain(self, nu: Array) -> Array:
        """From a mode's squared amplitude to its power in these units."""
        return self.star.gain(self.spectrum, nu) / self.unit


def cut_region(
    spectrum: Spectrum,
    star: Identification,
    modes: ModeList,
    *,
    bins_per_line: float = BINS_PER_LINE,
    lost_information: float = LOST_INFORMATION,
) -> Region:
    seen_at = folded(modes.nu, spectrum.nyquist)
    low, high = seen_at.min() - MARGIN * star.dnu, min(seen_at.max() + MARGIN * star.dnu, spectrum.nyquist)
    width = max(np.percentile(modes.width, NARROW_PERCENTILE) / bins_per_line, (high - low) / MOST_BINS + spectrum.step)
    edges = even_edges(spectrum, low, high, max(width, 1.01 * spectrum.resolution))
    bins, step = average(spectrum, edges), int(edges[1] - edges[0]) * spectrum.step
    background = star.background(bins.nu)
    unit = float(np.median(background))
    lags, window = _window(spectrum, step)
    reach = max(min(max(LONG_REACH * star.dnu, SECOND_ALIAS) / step, REACH_BINS), SHORT_REACH * star.dnu / step)
    reach = int(min(reach, bins.nu.size)) + 8
    widest, is_asymmetric = (
        max(WIDEST_LINE * star.dnu, modes.width.max(), step) / step,
        bool(modes.asymmetry_sigma.any()),
    )
    return Region(
        spectrum=spectrum,
        star=star,
        bins=Bins(nu=bins.nu, power=bins.power / unit, weight=bins.weight),
        background=background / unit,
        unit=unit,
        step=step,
        profiles=tabulate(widest, reach, lags * step, window, asymmetric=is_asymmetric, lost=lost_information),
    )


def _window(spectrum: Spectrum, step: float) -> tuple[Array, Array]:
    """The sampling's autocorrelation, times that of the averaging into bins `step` wide, at lags in 1/uHz."""
    lags, window = spectrum.window_lag / PER_DAY, spectrum.window
    if not window.size and spectrum.oversampling > 1:  # a periodogram, then, of a run with no known gaps
        lags = np.linspace(0, 1 / spectrum.resolution, PLAIN_WINDOW_POINTS)
        window = 1 - lags * spectrum.resolution
    if step > 1.5 * spectrum.step:
        window = window * np.sinc(lags * step) / np.sinc(lags * spectrum.step).clip(1e-3)
    return lags, window


def gap_factor(spectrum: Spectrum, width: Array) -> Array:
    """The factor by which a frequency's error is smaller than weighting every bin by the duty cycle makes it.

    That weight gives the autocovariance the noise that it has at lag 0. A frequency is measured at lags near the
    mode's lifetime, where gaps have removed the same share of the noise's variance as of the signal. The estimate is
    of first order, and is trusted down to half the variance.
    """
    if not spectrum.window.size:
        return np.ones_like(width)
    lag = np.linspace(0, 1 / spectrum.resolution, 2000, endpoint=False)[1:]
    window = np.interp(lag, spectrum.window_lag / PER_DAY, spectrum.window, right=0)
    information = lag * window**2 * np.exp(-np.minimum(2 * np.pi * width[:, None] * (lag - lag[0]), 50)) + 1e-300
    against_no_gaps = np.minimum(window / (1 - lag * spectrum.resolution), 1)
    return np.sqrt(np.maximum(information @ against_no_gaps / information.sum(axis=1), 0.5))
