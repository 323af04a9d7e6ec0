"""From a light curve, or a spectrum as read, to a spectrum with its weights and its window."""

import logging
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pbpca.basics import PPM, PPM_DENSITY, VELOCITY, VELOCITY_DENSITY, Array, InputError
from pbpca.data.cadence import DAY, at_one_cadence, bin_means, bin_starts, known_cadence, nyquist_of
from pbpca.data.cleaning import clean
from pbpca.data.filters import BLEND, Filters, choose_filters, cutoff_above_star
from pbpca.data.periodogram import close_long_gaps, power_density, sampling_window
from pbpca.data.weights import noise_weights
from pbpca.records.observations import LightCurve, Spectrum
from pbpca.records.precision import to_bits, to_fraction
from pbpca.survey.data_settings import DataSettings

log = logging.getLogger(__name__)

BINS_PER_PERIOD = 12  # at the top of a band, where binning then takes 2% of the power and the band has no share
MOSTLY_WHOLE = 0.75  # the share of points that have a neighbour
MAX_BINS = 10_000_000
PLOTTED_POINTS = 4000
DENSITIES = {PPM: PPM_DENSITY, VELOCITY: VELOCITY_DENSITY}
UNKNOWN_EXPOSURE = "amplitudes are not corrected for the exposure, which is unknown (set `exposure:`)"


class _Points(NamedTuple):
    """Measurements, or weighted means of several."""

    time: Array
    closed: Array  # the time with long gaps closed
    flux: Array
    weight: Array  # the sum of w
    square: Array  # the sum of w^2
    cadence: float

    def at(self, rows: Array) -> "_Points":
        time, closed, flux, weight, square, cadence = self
        return _Points(time[rows], closed[rows], flux[rows], weight[rows], square[rows], cadence)

    def binned(self, highest: float) -> "_Points":
        """As few as hold the frequencies up to `highest`."""
        count = int(1e6 / (BINS_PER_PERIOD * highest * self.cadence))
        if count < 2:
            return self
        starts = bin_starts(self.time, count * self.cadence / DAY)
        weight, square = np.add.reduceat(self.weight, starts), np.add.reduceat(self.square, starts)
        time, flux = (np.add.reduceat(self.weight * values, starts) / weight for values in (self.time, self.flux))
        return _Points(
            time, time - (self.time[starts] - self.closed[starts]), flux, weight, square, count * self.cadence
        )


class Transformed(NamedTuple):
    spectrum: Spectrum
    filters: Filters
    clipped: Array  # which points the hardest filter's clipping removed


def prepare_spectrum(data: LightCurve | Spectrum, settings: DataSettings, *, numax: float | None) -> Spectrum:
    """The spectrum with the masked ranges at weight 0. `numax` sets the cadence and the filters of a light curve."""
    spectrum = (
        transform(*at_one_cadence(data, numax), numax, settings.clip)[0] if isinstance(data, LightCurve) else data
    )
    weight = spectrum.weight.copy()
    for low, high in settings.mask:
        weight[(spectrum.frequency >= low) & (spectrum.frequency <= high)] = 0
    if not weight.any():
        raise InputError("`mask:` covers the whole spectrum; narrow it (its ranges are in uHz)")
    uncorrected = not spectrum.exposure and spectrum.unit in DENSITIES.values()
    remarks = (*spectrum.remarks, UNKNOWN_EXPOSURE) if uncorrected else spectrum.remarks
    return replace(spectrum, weight=weight, remarks=tuple(dict.fromkeys(remarks)))


def binned_for_plots(lightcurve: LightCurve) -> LightCurve:
    """A few thousand means, spread over the times that have data."""
    time, flux, width = lightcurve.time, lightcurve.flux, 0.0
    if time.size > PLOTTED_POINTS:
        width = np.minimum(np.diff(time), 1.0).sum() / PLOTTED_POINTS
        time, flux, _ = bin_means(time, flux, width)
    time, exposure = to_fraction(time, np.median(np.diff(time)), 6), max(lightcurve.exposure, width * DAY)
    return replace(lightcurve, time=time, flux=to_bits(flux, 12), error=np.empty(0), exposure=exposure)


def _gain(unscattered: float, filtered: float) -> float:
    """The share of a signal's power that stays in its peak. A filter of that share of the spectrum takes some too."""
    return unscattered * max(1 - filtered * (1 / unscattered - 1), 0.5) ** 2


def transform(lightcurve: LightCurve, cadence: float, numax: float | None, clip: float | None) -> Transformed:
    """Filter, clip, weight and transform a light curve that has one cadence, in seconds."""
    cadence = known_cadence(cadence, 2e-4) or float(cadence)
    nyquist, is_velocity = nyquist_of(cadence), lightcurve.unit == VELOCITY
    closed, seams = close_long_gaps(lightcurve.time, cadence)
    span = closed[-1] + cadence / DAY
    bins = int(span * DAY / cadence / 2 + 1e-3)
    if not 10 <= bins <= MAX_BINS:
        raise InputError(
            f"{span:.4g} days at a cadence of {cadence:.4g} s make {bins} frequency bins, outside 10 to {MAX_BINS}; "
            "check `units: {time: ...}`, or bin the light curve"
        )
    frequency = np.arange(1, bins + 1) * (1e6 / DAY / span)

    def density(points: _Points, residual: Array, top: float) -> Array:
        count = max(1, int(np.searchsorted(frequency, top)))
        power = power_density(points.closed, residual, weight=points.weight, cadence=cadence, span=span, bins=count)
        return power * (np.sum(points.weight**2) / points.square.sum())

    filters = choose_filters(numax, nyquist, span)
    kept, residual = clean(lightcurve.time, lightcurve.flux, cadence=cadence, cutoff=filters.cutoffs[0], clip=clip)
    clipped = ~kept
    error = lightcurve.error[kept] if lightcurve.error.size else lightcurve.error
    weight = noise_weights(residual, error, is_velocity=is_velocity)
    points = _Points(lightcurve.time[kept], closed[kept], lightcurve.flux[kept], weight, weight**2, cadence)
    window_lag, window = sampling_window(points.closed, seams, cadence, weight)
    # Points that are missing one by one, at random, scatter the rest of every signal's power into white noise. Where
    # that is much, the spectrum is scaled so that the star has its true level, over a noise that is higher for it.
    unscattered = peak if 0 < (peak := float(window[1:].max())) < MOSTLY_WHOLE else 1.0
    window[1:] /= unscattered
    power = density(points, residual, np.inf) / _gain(unscattered, filters.cutoffs[0] / nyquist)
    if above := cutoff_above_star(points.time, points.flux, residual, cadence):
        _, residual = clean(points.time, residual, cadence=cadence, cutoff=above, clip=None)
        share = np.interp(frequency, np.array(BLEND) * above, [0, 1])
        power += share * (density(points, residual, np.inf) / _gain(unscattered, above / nyquist) - power)
    for harder, gentler in pairwise(filters.cutoffs):
        low, high = np.array(filters.blend) * harder
        points = points.binned(high)
        again = clip if filters.clip_each else None
        kept, residual = clean(points.time, points.flux, cadence=points.cadence, cutoff=gentler, clip=again)
        points = points.at(kept)
        below = density(points, residual, high) / _gain(unscattered, gentler / nyquist)
        share = np.interp(frequency[: below.size], [low, high], [0, 1])
        power[: below.size] = share * power[: below.size] + (1 - share) * below
    log.info("clipped %d of %d points; closed %d long gaps", closed.size - weight.size, closed.size, seams.size)

    observed = weight.size * cadence / DAY
    effective = weight.sum() ** 2 / np.sum(weight**2) * cadence / DAY / unscattered
    baseline = float(lightcurve.time[-1] - lightcurve.time[0]) + cadence / DAY
    noisy = 0 if is_velocity else np.mean(weight < 0.2)
    remarks = [f"{noisy:.0%} of the points are much noisier than the rest, and count for little"] if noisy > 0.1 else []
    spectrum = Spectrum(
        frequency=frequency,
        power=power.clip(1e-37, 1e37).astype(np.float32),
        weight=np.where(frequency < filters.lowest_frequency, 0, min(1.0, effective / span)).astype(np.float32),
        exposure=lightcurve.exposure,
        nyquist=nyquist,
        window_lag=window_lag,
        window=window,
        unit=DENSITIES.get(lightcurve.unit, lightcurve.unit),
        unit_stated=lightcurve.unit_stated,
        remarks=(*lightcurve.remarks, *remarks),
        mission=lightcurve.mission,
        baseline=baseline,
        duty_cycle=min(1.0, observed / baseline),
    )
    return Transformed(spectrum, filters, clipped)
