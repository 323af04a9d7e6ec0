"""The inclination, from the power that the spectrum holds around each expected component of the mixed modes."""

import numpy as np
from scipy.special import gammaln, logsumexp

from pbpca.mode_table import ModeTable
from pbpca.records import Array
from pbpca.stages.dipoles.peaks import clear_of_pairs
from pbpca.stages.dipoles.ridges import Comb

COSINES = np.cos(np.radians(np.linspace(90, 0, 61)))  # the edges of the cells
POWERS = np.geomspace(0.15, 3, 30)  # of l=1 over l=0
POWER_SCATTER = 0.2  # of one component about the model, beyond that of its excitation
LOST = (0.0, 0.05, 0.2, 0.4, 0.7)  # the share of windows that their mode has missed
SPOILT = 0.02  # the share of windows that hold something else


def sample_inclination(comb: Comb, components: ModeTable, count: int, rng: np.random.Generator) -> Array:
    """Draws in degrees, for an isotropic prior. Each of `components` has the amplitude of a whole multiplet of power 1.

    Power summed over a window does not depend on where in it the mode lies, so the relation need not be exact.
    """
    bins = comb.bins
    step = bins.nu[1] - bins.nu[0]
    components = components[np.argsort(components.nu)]
    nearest = np.searchsorted((components.nu[1:] + components.nu[:-1]) / 2, bins.nu)
    reach = 2 * components.width + 2.5 * components.nu_err + 1.5 * comb.resolution
    used = (abs(bins.nu - components.nu[nearest]) < reach[nearest]) & clear_of_pairs(comb, bins.nu) & (bins.weight > 0)
    windows, window_of = np.unique(nearest[used], return_inverse=True)

    def summed(values: Array) -> Array:
        return np.bincount(window_of, values[used], windows.size)

    area = comb.at(comb.area / comb.amplitude**2, components.nu) * components.amplitude**2
    width = components.width + comb.resolution / np.pi
    edges, templates = np.append(bins.nu, bins.nu[-1] + step) - step / 2, np.zeros((2, bins.nu.size))
    for nu, breadth, power, m in zip(components.nu, width, area, components.m, strict=True):
        first, last = np.searchsorted(edges, [nu - 40 * breadth, nu + 40 * breadth])
        share = np.diff(np.arctan(2 * (edges[first:last] - nu) / breadth)) / np.pi
        templates[int(abs(m)), first : first + share.size] += power * share / step

    size, observed, noise = summed(np.ones(bins.nu.size)), summed(bins.power), summed(comb.pairs())
    weight = summed(bins.weight) / size
    central = ((COSINES[1:] + COSINES[:-1]) / 2)[:, None, None] ** 2
    signal = POWERS[:, None] * (central * summed(templates[0]) + (1 - central) / 2 * summed(templates[1]))
    draws = np.maximum(np.minimum(np.pi * width[windows] / step, size) * weight, 1)
    variance = signal**2 * (1 / draws + POWER_SCATTER**2) + (2 * signal + noise) * noise / (size * weight)
    mean = signal + noise
    shape = mean**2 / variance
    present, absent = _gamma(observed / mean, shape), _gamma(observed / noise, size * weight)
    # A spoilt window's power is spread over a few factors of e.
    ln_l = np.array([np.log((1 - lost) * present + lost * absent + SPOILT / 3).sum(axis=-1) for lost in LOST])
    ln_l = logsumexp(ln_l, axis=(0, 2))
    cumulative = np.cumsum(np.r_[0, np.exp(ln_l - ln_l.max()) * np.diff(COSINES)])
    return np.degrees(np.arccos(np.interp(rng.random(count) * cumulative[-1], cumulative, COSINES)))


def _gamma(ratio: Array, shape: Array) -> Array:
    """The density of ln(ratio), for a Gamma variable of mean 1."""
    return np.exp(shape * (np.log(shape * ratio) - ratio) - gammaln(shape))
