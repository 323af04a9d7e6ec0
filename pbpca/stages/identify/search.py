"""Finds numax in a spectrum, from the granulation, the power excess and the comb of dnu together."""

from dataclasses import dataclass

import numpy as np

from pbpca.binning import Bins, average, index_of, log_edges
from pbpca.patterns.lines import find_lines
from pbpca.physics.background import envelope, harvey
from pbpca.physics.likelihood import log_likelihood
from pbpca.physics.observable import observable_of
from pbpca.physics.scaling import SOLAR_LOGG, numax_from_gravity, typical_dnu, typical_envelope_width
from pbpca.records import Array, Spectrum, Target

LOWEST, HIGHEST = 1.0, 5500.0  # uHz
TRIAL_RATIO = 0.05
UPDATES = 60
DISTINCT = 0.25  # in ln numax


@dataclass(frozen=True, kw_only=True)
class Candidate:
    numax: float
    excess: float  # the gain in ln L from a hump, over granulation that belongs to this numax
    comb: float  # the power at dnu and dnu / 2 in the spectrum of the spectrum; noise gives about 5

    @property
    def is_clear(self) -> bool:
        return self.comb > 15 and self.excess > 10


def scaling_log_prior(target: Target, numax: Array | float) -> Array:
    """ln p(numax) from log g, or from a radius and any likely mass: numax ~ g / sqrt(Teff). Never below -6."""
    if target.logg:
        logg, sigma = target.logg.value, target.logg.sigma or 0.15
    elif target.radius:
        logg = SOLAR_LOGG + np.log10(1.3 / target.radius.value**2)
        sigma = np.hypot(0.15, 2 * (target.radius.sigma or 0.1 * target.radius.value) / target.radius.value / 2.3)
    else:
        return np.zeros_like(numax)
    teff = target.teff.value if target.teff else 5000.0
    expected = np.log10(numax_from_gravity(logg, teff))
    return np.maximum(-0.5 * ((np.log10(numax) - expected) / np.hypot(sigma, 0.05)) ** 2, -6)


def search_numax(spectrum: Spectrum, target: Target, count: int = 3) -> list[Candidate]:
    """The likeliest separate values of numax, best first."""
    low = max(LOWEST, 1.1 * spectrum.frequency[0], 25 * spectrum.resolution)
    trials = np.exp(np.arange(np.log(low), np.log(min(HIGHEST, spectrum.frequency[-1])), TRIAL_RATIO))
    if not trials.size:
        return []
    edges = log_edges(spectrum, index_of(spectrum, trials[0] / 5), spectrum.frequency.size, 0.04)
    bins = average(spectrum, edges)
    excess, misfit = _excess(spectrum, bins, trials)
    comb = _comb(spectrum, bins, trials)
    # Each clue spans orders of magnitude, and none may outvote the others.
    score = np.arcsinh(excess / 4) + 1.5 * np.arcsinh(np.maximum(comb - 5, 0) / 3) - np.log(misfit)
    score += scaling_log_prior(target, trials) / 2
    found: list[Candidate] = []
    while len(found) < count and np.isfinite(score.max()):
        best = int(np.argmax(score))
        found.append(Candidate(numax=float(trials[best]), excess=float(excess[best]), comb=float(comb[best])))
        score[abs(np.log(trials / trials[best])) < DISTINCT] = -np.inf
    return found


def clear_numax(spectrum: Spectrum, target: Target) -> list[float]:
    """The values that are plain to see without a fit, best first."""
    lines, _ = find_lines(spectrum, observable_of(spectrum))
    return [candidate.numax for candidate in search_numax(lines.removed_from(spectrum), target) if candidate.is_clear]


def _excess(spectrum: Spectrum, bins: Bins, trials: Array) -> tuple[Array, Array]:
    """For each trial, what a hump gains over granulation alone, and the reduced deviance that is left."""
    near = np.searchsorted(bins.nu, trials / 4)[:, None] + np.arange(64)
    inside = near < bins.nu.size
    near = np.minimum(near, bins.nu.size - 1)
    nu, power, numax = bins.nu[near], bins.power[near], trials[:, None]
    # No background is smooth to better than a few percent, however many bins say so.
    weight = inside * (nu < 3.5 * numax) * bins.weight[near] / (1 + bins.weight[near] / 2000)
    surviving = spectrum.attenuation(nu)
    hump = envelope(nu, numax, typical_envelope_width(numax))
    terms = np.stack(
        [surviving * harvey(nu / numax, 1.0, b, 4) for b in (0.28, 0.95)] + [(numax / nu) ** 2, np.ones_like(nu), hump],
        axis=1,
    )
    without, with_hump = (_half_deviance(terms[:, :used], power, weight) for used in (4, 5))
    misfit = np.maximum(2 * with_hump / np.maximum((weight > 0).sum(axis=1), 1), 1)
    return np.maximum(without - with_hump, 0) / misfit, misfit


def positive_levels(terms: Array, power: Array, weight: Array) -> Array:
    """The best positive sum of `terms`, by multiplicative updates. The first axis of each holds separate problems."""
    levels = (np.median(power, axis=1)[:, None] / terms.max(axis=2))[:, None, :] / terms.shape[1]
    for _ in range(UPDATES):
        inverse = 1 / (levels @ terms)[:, 0]
        sums = terms @ np.stack([weight * power * inverse**2, weight * inverse], axis=2) + 1e-300
        levels *= (sums[..., 0] / sums[..., 1])[:, None, :]
    return levels[:, 0]


def _half_deviance(terms: Array, power: Array, weight: Array) -> Array:
    model = (positive_levels(terms, power, weight)[:, None] @ terms)[:, 0]
    return log_likelihood(power, power, weight) - log_likelihood(power, model, weight)


def _comb(spectrum: Spectrum, bins: Bins, trials: Array) -> Array:
    """For each trial, the strongest regular spacing within 30% of the usual dnu, in units of the noise."""
    kernel = np.hanning(11)
    level = np.convolve(np.log(bins.power), kernel, "same") / np.convolve(np.ones(bins.nu.size), kernel, "same")[:]
    level = level[: bins.nu.size] if bins.nu.size >= kernel.size else np.log(bins.power)
    stride = max(int(0.002 * typical_dnu(trials[0]) / spectrum.step), 1)
    ratio = spectrum.power / np.exp(np.interp(spectrum.frequency, bins.nu, level)) * (spectrum.weight > 0)
    cumulative = np.cumsum(np.minimum(ratio, 30))[::stride]
    frequency, points, scores = spectrum.frequency[::stride], 256, np.zeros(trials.size)
    for index, numax in enumerate(trials):
        dnu, half = typical_dnu(numax), 2.5 * typical_envelope_width(numax)
        edges = np.linspace(max(numax - half, frequency[0]), min(numax + half, frequency[-1]), points + 1)
        sums = np.diff(np.interp(edges, frequency, cumulative))
        taper = np.hanning(points)
        power = abs(np.fft.rfft((sums - np.average(sums, weights=taper)) * taper, 4 * points)) ** 2
        lag = np.fft.rfftfreq(4 * points, edges[1] - edges[0]) * dnu
        # Near Nyquist the peaks may be reflections of a star with a higher numax, and so a wider dnu.
        widest = 1.3 * max((2 * spectrum.nyquist / numax - 1) ** 0.77 if numax > 0.6 * spectrum.nyquist else 1, 1)
        first = np.flatnonzero((lag > 1 / widest) & (lag < 1.35))
        noisy = (lag > 0.5) & (lag < min(12, dnu / spectrum.resolution / 2))
        if first.size and 2 * first[-1] < power.size and noisy.sum() > 8:
            scores[index] = np.max(power[first] + power[2 * first]) / (np.median(power[noisy]) / np.log(2) + 1e-300)
    return scores
