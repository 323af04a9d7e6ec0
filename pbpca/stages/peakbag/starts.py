"""Where the chain starts: the regular modes' likely places, and the peaks that they leave unexplained."""

import numpy as np
from scipy.special import gammaincc

from pbpca.binning import coherent_resolution
from pbpca.kernels.chain import LN_AMPLITUDE, LN_WIDTH, NU
from pbpca.records import Array
from pbpca.stages.identify.problem import folded
from pbpca.stages.peakbag.layout import Envelope
from pbpca.stages.peakbag.roster import RIDGE, Roster, covariances
from pbpca.stages.peakbag.star import Star

FALSE_ALARM = 1.5e-3  # for each bin; generous, since the chain decides what is real
MOST_PEAKS = 250
CONTAMINATION = 0.01  # the share of bins that the scan lets a narrow mixed mode take


def scan_ridges(star: Star, envelope: Envelope, roster: Roster) -> Array:
    """The roster's values, with each regular mode moved onto its peak: the strongest first, each guiding the rest.

    The likelihood has a heavy tail, so that one tall, narrow mixed mode does not outweigh a broad radial one.
    """
    bins, values = envelope.bins, roster.mean.copy()
    ratio, covariance = bins.power / envelope.background, covariances(star, roster)[NU]
    # One line, scanned across a resolved multiplet, would land on a component.
    scanned = (roster.kind == RIDGE) & (roster.l < (3 if star.resolved_rotation is None else 1))
    strength = np.where(scanned, values[:, LN_AMPLITUDE] - (roster.l == 2), -np.inf)
    level = np.ones_like(ratio)
    for index in np.argsort(-strength)[: np.isfinite(strength).sum()]:
        nu, sigma = values[index, NU], np.sqrt(covariance[index, index])
        width = np.hypot(np.exp(values[index, LN_WIDTH]), 0.8 * envelope.step)
        trials = nu + np.arange(-4 * sigma, 4 * sigma, max(width / 4, sigma / 10))
        trials = np.r_[nu, trials[abs(trials - roster.mean[index, NU]) < np.ptp(roster.window[index]) / 2]]
        seen_at = folded(trials, star.spectrum.nyquist)
        near = slice(*np.searchsorted(bins.nu, [seen_at.min() - 8 * width, seen_at.max() + 8 * width]))
        height = 2 / np.pi * np.exp(2 * values[index, LN_AMPLITUDE]) * star.gain(np.array(nu)) / envelope.unit / width
        lines = height / envelope.background[near] / (1 + (2 * (bins.nu[near] - seen_at[:, None]) / width) ** 2)
        limit = level[near] + lines
        density = np.exp(-ratio[near] / limit) / limit + CONTAMINATION / (1 + ratio[near]) ** 1.3
        best = np.argmax(np.log(density) @ bins.weight[near] - 0.5 * ((trials - nu) / sigma) ** 2)
        level[near] += lines[best]
        detectability = bins.weight[near] @ (lines[best] / limit[best]) ** 2
        gain = covariance[:, index] / (sigma**2 + 2 * width**2 / max(detectability, 1e-6))
        values[:, NU] += gain * (trials[best] - nu)
        covariance = covariance - np.outer(gain, covariance[index])
    return values


def find_peaks(star: Star, envelope: Envelope, model: Array, taken: Array) -> tuple[Array, Array]:
    """Peaks that stand above `model`, away from the frequencies already `taken`: their frequencies and powers."""
    bins, step = envelope.bins, envelope.step
    line = float(star.mixed_mode_width(np.array(star.numax)))
    chance, excess = np.ones(bins.nu.size), np.zeros(bins.nu.size)
    for size in sorted(
        {2 * int(lines * line / step / 2) + 1 for lines in ((1,) if star.has_pure_dipoles else (0, 1, 3))}
    ):
        box = np.ones(min(size, bins.nu.size))
        draws, total = (np.convolve(bins.weight * part, box, "same") for part in (1, bins.power / model))
        # Where gaps make the bins dependent, a single one is still one exponential draw.
        tail = gammaincc(np.maximum(draws, 1), total / np.clip(draws, 1e-9, 1))
        excess = np.where(tail < chance, np.convolve(bins.power - model, box, "same") * step, excess)
        chance = np.minimum(chance, tail)
    ranked = np.lexsort((-excess, chance))[: np.sum(chance < FALSE_ALARM)]
    apart, chosen = peak_separation(star, envelope), list(taken)
    rows = []
    for row in ranked:
        if len(chosen) < MOST_PEAKS and abs(np.array(chosen) - bins.nu[row]).min(initial=np.inf) >= apart:
            chosen.append(bins.nu[row])
            rows.append(row)
    return bins.nu[rows], excess[rows] * envelope.unit


def peak_separation(star: Star, envelope: Envelope) -> float:
    """The closest that two peaks can be and still be told apart. A multiplet is one, and so are its sidelobes."""
    line = float(star.mixed_mode_width(np.array(star.numax)))
    sidelobes = coherent_resolution(star.spectrum)
    return max(1.9 * envelope.step, sidelobes, 1.3 * line, star.has_multiplets * max(2 * line, 0.03 * star.dnu))


def peak_windows(nu: Array, half_width: float) -> Array:
    """Each peak's bounds in frequency. They never overlap, so two peaks cannot change places."""
    order = np.argsort(nu)
    midpoints = np.r_[-np.inf, (nu[order][1:] + nu[order][:-1]) / 2, np.inf]
    windows = np.empty((nu.size, 2))
    windows[order, 0] = np.maximum(nu[order] - half_width, midpoints[: nu.size])
    windows[order, 1] = np.minimum(nu[order] + half_width, midpoints[1 : nu.size + 1])
    return windows
