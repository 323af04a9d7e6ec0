"""From the chain's samples to the table of modes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pbpca.kernels.chain import LN_AMPLITUDE, LN_WIDTH, NU
from pbpca.kernels.profiles import DAY
from pbpca.mode_table import ModeTable
from pbpca.records import DETECTED, Array
from pbpca.stages.peakbag.roster import FOREST, PEAK, RIDGE, Roster
from pbpca.stages.peakbag.star import Star
from pbpca.stages.peakbag.trace import Trace

WORTH_LISTING = 0.5  # the p_detect from which a mixed-mode peak gets a row
QUADRUPOLE_ZONE = 0.035  # in dnu: a narrow peak this near a giant's l=2 mode is likely one of its mixed modes
QUANTITIES = ("nu", "height", "width", "amplitude")


@dataclass(frozen=True, kw_only=True)
class Measured:
    modes: ModeTable
    samples: Array  # sweeps x rows x QUANTITIES
    percentiles: Array  # rows x QUANTITIES x (16, 50, 84)


def measure(star: Star, roster: Roster, trace: Trace, *, with_dipoles: bool) -> Measured:
    trace = _merge_shared_peaks(roster, trace)
    filled, p_detect = trace.given_present(), trace.present.mean(axis=0)
    nu, width, amplitude = filled[..., NU], np.exp(filled[..., LN_WIDTH]), np.exp(filled[..., LN_AMPLITUDE])
    centre, is_peak = np.median(nu, axis=0), roster.kind == PEAK
    columns = {"n": roster.n.copy(), "l": roster.l} | {
        name: np.full(len(roster), np.nan) for name in ("n_p", "n_g", "m")
    }
    is_measured = (roster.kind == RIDGE) & (p_detect >= DETECTED)
    nu = centre + (nu - centre) * np.where(is_measured, _narrowing_for_gaps(star, np.median(width, axis=0)), 1)
    _label_mixed_modes(star, np.flatnonzero(is_peak & (p_detect >= WORTH_LISTING)), nu, columns)
    if not star.has_multiplets:
        is_known = np.isfinite(columns["n_g"]) & ~_outshines_expected(star, centre, np.median(amplitude, axis=0))
        nu, amplitude, absorbed = _gather_quadrupoles(star, roster, trace, nu, amplitude, is_known)
        p_detect = np.where(absorbed, 0, p_detect)
    p_detect = np.where(is_peak, p_detect * _share_not_reflected(star, centre), p_detect)
    nominal_dipoles = ~is_peak & (roster.l == 1)
    columns["n_p"][nominal_dipoles] = roster.n[nominal_dipoles]
    columns["n"][roster.kind == FOREST] = np.nan

    listed = (roster.kind == RIDGE) | (is_peak & (p_detect >= WORTH_LISTING))
    # Mixed modes too dense to resolve merge into one broad peak, which then stands for them.
    resolved = abs(centre[:, None] - centre[is_peak & (p_detect >= DETECTED)]) < np.median(width, axis=0)[:, None]
    listed |= (roster.kind == FOREST) & (p_detect >= DETECTED) & ~resolved.any(axis=1)
    listed &= (roster.l % 2 == 0) | with_dipoles
    listed &= (centre < star.spectrum.nyquist) | (star.numax > 0.97 * star.spectrum.nyquist)
    rows = np.flatnonzero(listed)[np.argsort(centre[listed])]
    samples = np.stack([nu, 2 / np.pi * amplitude**2 / width, width, amplitude], axis=-1)[:, rows]
    low, median, high = percentiles = np.percentile(samples, [15.87, 50, 84.13], axis=0)
    columns = {name: column[rows] for name, column in (columns | {"p_detect": p_detect}).items()}
    for k, name in enumerate(QUANTITIES):
        columns |= {name: median[:, k], f"{name}_err": (high - low)[:, k] / 2}
    return Measured(modes=ModeTable.of(**columns), samples=samples, percentiles=np.moveaxis(percentiles, 0, -1))


def _narrowing_for_gaps(star: Star, width: Array) -> Array:
    """The factor by which weighting every bin by the duty cycle overstates a frequency's error.

    That weight gives the autocovariance the noise that it has at lag 0. A frequency is measured at lags near the
    mode's lifetime, where gaps have removed the same share of the noise's variance as of the signal.
    """
    spectrum = star.spectrum
    if not spectrum.window.size:
        return np.ones_like(width)
    lag = np.linspace(0, 1 / spectrum.resolution, 2000, endpoint=False)[1:]
    window = np.interp(lag, spectrum.window_lag * DAY, spectrum.window, right=0)
    information = lag * window**2 * np.exp(-2 * np.pi * width[:, None] * (lag - lag[0])) + 1e-300
    against_no_gaps = np.minimum(window / (1 - lag * spectrum.resolution), 1)
    return np.sqrt(np.maximum(information @ against_no_gaps / information.sum(axis=1), 0.5))


def _merge_shared_peaks(roster: Roster, trace: Trace) -> Trace:
    """Two adjacent candidates that take turns to explain one peak are that one peak."""
    modes, present = trace.modes.copy(), trace.present.copy()
    peaks = np.flatnonzero(roster.kind == PEAK)
    peaks = peaks[np.argsort(roster.mean[peaks, NU])]
    for left, right in pairwise(peaks):
        both, either = present[:, [left, right]], present[:, left] | present[:, right]
        touching = roster.window[left, 1] >= roster.window[right, 0]
        if touching and both.mean(axis=0).max() < DETECTED <= either.mean():
            power = both * np.exp(2 * modes[:, [left, right], LN_AMPLITUDE]) + 1e-300
            modes[:, right] = np.einsum("sk,skq->sq", power / power.sum(axis=1)[:, None], modes[:, [left, right]])
            modes[either, right, LN_AMPLITUDE] = 0.5 * np.log(power.sum(axis=1))[either]
            present[:, right], present[:, left] = either, False
    return Trace(modes=modes, present=present, rotation=trace.rotation, mean_model=trace.mean_model)


def _label_mixed_modes(star: Star, peaks: Array, nu: Array, columns: dict[str, Array]) -> None:
    """Copy the labels of the one expected mode that a peak can be. A peak that could be several gets none."""
    expected = star.expected_dipoles
    columns["n_p"][peaks] = np.rint(star.order(np.median(nu[:, peaks], axis=0)) - star.dipole_offset)
    if not len(expected) or not peaks.size or star.has_pure_dipoles:
        return
    sigma = np.hypot(np.hypot(expected.nu_err, nu[:, peaks].std(axis=0)[:, None]), 0.002 * star.dnu)
    distance = abs(np.median(nu[:, peaks], axis=0)[:, None] - expected.nu) / sigma
    chance = np.exp(-0.5 * distance**2) * expected.amplitude**2 / sigma
    for row, peak in enumerate(peaks):
        best = np.argmax(chance[row])
        if distance[row, best] < 3.5:
            for name in ("n_g", "m"):
                alike = getattr(expected, name) == getattr(expected, name)[best]
                is_sure = chance[row, alike].sum() > 0.9 * chance[row].sum()
                if is_sure and (name == "n_g" or np.argmin(distance[:, best]) == row):
                    columns[name][peak] = getattr(expected, name)[best]
            if np.isfinite(columns["n_g"][peak]):
                columns["n"][peak], columns["n_p"][peak] = expected.n[best], expected.n_p[best]


def _outshines_expected(star: Star, nu: Array, amplitude: Array) -> Array:
    """Whether each peak has three times the amplitude of the nearest expected l=1 mode, so is mostly something else."""
    expected = star.expected_dipoles
    if not len(expected):
        return np.zeros(nu.size, bool)
    return amplitude > 3 * expected.amplitude[np.argmin(abs(nu[:, None] - expected.nu), axis=1)]


def _gather_quadrupoles(
    star: Star, roster: Roster, trace: Trace, nu: Array, amplitude: Array, is_known_dipole: Array
) -> tuple[Array, Array, Array]:
    """A giant's l=2 mode is itself a few mixed modes: count the narrow peaks on it as part of it, not as l=1."""
    nu, amplitude, absorbed = nu.copy(), amplitude.copy(), np.zeros(len(roster), bool)
    centre = np.median(nu, axis=0)
    # The samples share the two readings, so the errors cover both. A solved l=1 pattern makes l=2 the likelier.
    counts_in = np.arange(len(nu)) % (4 if np.isfinite(star.expected_dipoles.n_g).any() else 2) > 0
    for mode in np.flatnonzero((roster.kind == RIDGE) & (roster.l == 2)):
        near = (roster.kind == PEAK) & ~is_known_dipole & (abs(centre - centre[mode]) < QUADRUPOLE_ZONE * star.dnu)
        power = trace.present[:, near] * amplitude[:, near] ** 2 * counts_in[:, None]
        total = amplitude[:, mode] ** 2 + power.sum(axis=1)
        nu[:, mode] += np.sum(power * (nu[:, near] - nu[:, [mode]]), axis=1) / total
        amplitude[:, mode] = np.sqrt(total)
        absorbed |= near
    return nu, amplitude, absorbed


def _share_not_reflected(star: Star, nu: Array) -> Array:
    """The chance that a peak is a mixed mode where it is seen, and not the reflection of one above Nyquist."""
    if not np.isfinite(star.spectrum.nyquist):
        return np.ones_like(nu)

    def expected_power(at: Array) -> Array:
        distance = (star.order(at) - star.dipole_offset + 0.5) % 1 - 0.5
        return star.gain(at) * star.amplitude(at) ** 2 / (1 + (distance / 0.1) ** 2)

    # Squared, because the power sets both how many peaks stand out and how tall they are.
    return 1 / (1 + (expected_power(np.maximum(2 * star.spectrum.nyquist - nu, nu)) / expected_power(nu)) ** 2)
