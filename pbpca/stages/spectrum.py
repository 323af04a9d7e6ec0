"""The `spectrum` stage. Coherent signals leave a light curve, and numax, given or plain to see, sets its filters."""

from dataclasses import replace

import numpy as np

from pbpca.data.cadence import at_one_cadence, to_search
from pbpca.data.spectrum import Transformed, binned_for_plots, prepare_spectrum, transform
from pbpca.data.subtraction import Prewhitened, without_drifts, without_signals
from pbpca.patterns.lines import drift_widths, signals_in
from pbpca.patterns.spikes import local_level
from pbpca.records.observations import LightCurve, Spectrum, Target
from pbpca.records.precision import exact_grid, to_bits
from pbpca.records.results import StarResult
from pbpca.stages.identify.search import clear_numax
from pbpca.survey.settings import Settings

# A giant in fast cadence has mostly white noise above it, which would swell its file and which no fit uses.
LARGE_SPECTRUM, KEPT_RANGE = 130_000, 7.0  # in bins, and in numax
LEAST_KEPT = 300.0  # uHz
ROUNDS = 4  # of subtraction; the sidelobes of one line can hide the next
ECLIPSED = 0.01  # the share of clipped points from which they are searched for a period


def prepared(target: Target, settings: Settings, data: LightCurve | Spectrum) -> StarResult:
    if isinstance(data, Spectrum):
        return StarResult(target=target, spectrum=_rounded(prepare_spectrum(data, settings, numax=None)))
    spectrum, likely = _with_given_numax(data, target, settings) if target.numax else _blind(data, target, settings)
    if likely and spectrum.frequency.size > LARGE_SPECTRUM:
        kept = spectrum.frequency <= max(KEPT_RANGE * max(likely), LEAST_KEPT)
        spectrum = replace(spectrum, **{name: vars(spectrum)[name][kept] for name in ("frequency", "power", "weight")})
    return StarResult(target=target, spectrum=_rounded(spectrum), lightcurve=binned_for_plots(data))


def _rounded(spectrum: Spectrum) -> Spectrum:
    frequency, window = exact_grid(spectrum.frequency), to_bits(spectrum.window, 16).astype(float)
    lags = spectrum.window_lag.astype(np.float32).astype(float)
    return replace(spectrum, frequency=frequency, power=to_bits(spectrum.power), window_lag=lags, window=window)


def _with_given_numax(lightcurve: LightCurve, target: Target, settings: Settings) -> tuple[Spectrum, list[float]]:
    """The spectrum, and every likely numax."""
    assert target.numax
    numax = target.numax.value
    spectrum = _prewhitened(Prewhitened(*at_one_cadence(lightcurve, numax)), numax, settings)[1].spectrum
    return spectrum, [numax, *(clear_numax(spectrum, target) if spectrum.frequency.size > LARGE_SPECTRUM else [])]


def _blind(lightcurve: LightCurve, target: Target, settings: Settings) -> tuple[Spectrum, list[float]]:
    """The spectrum for the first numax that is plain to see or, with none, that of the fastest cadence."""
    searched = []
    for data in to_search(lightcurve):
        series, blind = _prewhitened(Prewhitened(*data), None, settings)
        searched.append(blind.spectrum)
        if likely := clear_numax(blind.spectrum, target):
            break
    else:
        return searched[0], []
    suited = series if data[0] is lightcurve else Prewhitened(*at_one_cadence(lightcurve, likely[0]))
    if suited.cadence != series.cadence:
        return _prewhitened(suited, likely[0], settings)[1].spectrum, likely
    return (blind if blind.filters.suit(likely[0]) else _transformed(series, likely[0], settings)).spectrum, likely


def _transformed(series: Prewhitened, numax: float | None, settings: Settings) -> Transformed:
    made = transform(series.lightcurve, series.cadence, numax, settings.clip)
    return made._replace(spectrum=prepare_spectrum(series.marked(made.spectrum), settings, numax=numax))


def _prewhitened(series: Prewhitened, numax: float | None, settings: Settings) -> tuple[Prewhitened, Transformed]:
    """The series without the signals that cannot be the star's modes, and its spectrum."""
    made = _transformed(series, numax, settings)
    for round_number in range(ROUNDS):
        spectrum, before, level = made.spectrum, series, local_level(made.spectrum)
        if np.any(widths := drift_widths(spectrum, level)):
            series = without_drifts(series, widths)
        signals = signals_in(spectrum, level)
        if round_number == 0 and not signals and made.clipped.mean() > ECLIPSED:
            # What clipping leaves of shallow eclipses is too faint to tell their period, and yet passes for modes.
            whole = _transformed(series, numax, settings.model_copy(update={"clip": None})).spectrum
            signals = [signal for signal in signals_in(whole, local_level(whole)) if signal.order]
        if signals:
            series = without_signals(series, signals, spectrum, settings.clip)
        if series is before:
            break
        made = _transformed(series, numax, settings)
    return series, made
