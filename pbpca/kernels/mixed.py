"""The asymptotic relation of mixed dipole modes, as a likelihood of the frequencies of a list of peaks.

With p whole at each pure p mode and g = 1 / ((nu - m splitting_core) dpi1) - eps_g, the modes lie where

    u = arctan(tan(pi p) / q) / pi - g

is whole. A peak is drawn from `stray + profile * (lost + (1 - lost) * comb(u))`: `profile` gathers the peaks around the
pure p modes, and `comb` is a periodic Student density of mean 1, summed over m. A mode without a peak costs nothing.
"""

from typing import NamedTuple

import numpy as np

from pbpca.kernels.jit import kernel
from pbpca.kernels.walk import Guide, Moves, walk
from pbpca.records import Array

# PHASE is g at the pivot. D01, its SLOPE per order and SCATTER_P are in dnu, and SCATTER_G is in dpi1. TILT is the
# logit of cos(inclination) and LOST a logit too. Q, the scatters, CORE and ENVELOPE (over core) are logarithms.
DPI1, PHASE, TILT, Q, D01, SLOPE, CORE, ENVELOPE, SCATTER_G, SCATTER_P, LOST = range(11)
SIZE = 11
EVEN_SHARE = 0.25  # of the peaks, that do not follow the dipoles' power
PHASES, FINE_PHASES = 16, 64  # of the search


class PeakProblem(NamedTuple):
    nu: Array
    error: Array  # in dnu
    order: Array  # p for d01 = 0
    from_centre: Array  # in orders
    stray: Array  # the density of peaks that are not dipoles, relative to that of dipoles
    dnu: float
    pivot: float
    dpi1_grid: Array
    dpi1_log_prior: Array
    mean: Array  # of the normal priors; PHASE is flat within half a turn of its mean
    sigma: Array


@kernel
def _sine(turns: float) -> float:
    """sin(pi x) for |x| <= 1/2, to 1e-6, in arithmetic that vectorises."""
    z = turns * turns
    return turns * (3.14158198 + z * (-5.16714129 + z * (2.54188707 - z * 0.55460919)))


@kernel
def _tooth(g: float, q_cos: float, sin: float, sharpness: float) -> float:
    g -= np.floor(g + 0.5)
    miss = _sine(g) * q_cos - _sine(0.5 - abs(g)) * sin
    return 1 / (1 + sharpness * miss * miss) ** 2


@kernel
def log_likelihood(x: Array, data: PeakProblem) -> float:
    q, core, lost = np.exp(x[Q]), np.exp(x[CORE]), 1 / (1 + np.exp(-x[LOST]))
    envelope = core * np.exp(x[ENVELOPE]) / data.dnu
    variance_g, variance_p = np.exp(2 * x[SCATTER_G]), np.exp(2 * x[SCATTER_P])
    central = 1 / (1 + np.exp(-x[TILT])) ** 2
    scale, d01, slope = 1e6 / x[DPI1], x[D01], x[SLOPE]
    origin = x[PHASE] - scale / data.pivot
    nu, order, from_centre, error, stray = data.nu, data.order, data.from_centre, data.error, data.stray
    density = np.empty(nu.size)
    for i in range(nu.size):
        p = order[i] + d01 + slope * from_centre[i]
        p -= np.floor(p + 0.5)
        sin, q_cos = _sine(p), q * _sine(0.5 - abs(p))
        inverse = 1 / (sin * sin + q_cos * q_cos)
        p_rate, g_rate = q * inverse, scale * data.dnu / nu[i] ** 2
        variance = (error[i] * (p_rate + g_rate)) ** 2 + variance_g + variance_p * p_rate**2
        a = 1 / (3 * np.pi**2 * variance)
        teeth = central * _tooth(origin + scale / nu[i], q_cos, sin, a * inverse) + (1 - central) / 2 * (
            _tooth(origin + scale / (nu[i] - core) + envelope * p_rate, q_cos, sin, a * inverse)
            + _tooth(origin + scale / (nu[i] + core) - envelope * p_rate, q_cos, sin, a * inverse)
        )
        comb = teeth * 2 * (1 + a) * np.sqrt(1 + a) / (2 + a)
        density[i] = stray[i] + (EVEN_SHARE + (1 - EVEN_SHARE) * p_rate) * (lost + (1 - lost) * comb)
    total = 0.0
    for first in range(0, nu.size, 32):
        total += np.log(density[first : first + 32].prod())
    return total


@kernel
def log_posterior(x: Array, data: PeakProblem) -> float:
    grid = data.dpi1_grid
    if not grid[0] < x[DPI1] < grid[-1] or abs(x[PHASE] - data.mean[PHASE]) > 0.5 or x[Q] > 0:
        return -1e30
    total = data.dpi1_log_prior[np.searchsorted(grid, x[DPI1])] - abs(x[TILT]) - 2 * np.log1p(np.exp(-abs(x[TILT])))
    norm = 1.0
    for i in range(Q, SIZE):
        total -= 0.5 * ((x[i] - data.mean[i]) / data.sigma[i]) ** 2
        norm *= np.sqrt(2 * np.pi) * data.sigma[i]
    return total - np.log(norm) + log_likelihood(x, data)


@kernel
def walker(
    data: PeakProblem, guide: Guide, points: Array, live: Array, floor: float, moves: Moves, rng: np.random.Generator
) -> tuple[Array, int]:
    return walk(log_posterior, data, guide, points, live, floor, moves, rng)


@kernel
def explore(
    start: Array, steps: Array, sweeps: int, data: PeakProblem, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A Metropolis chain, a parameter at a time, that tunes `steps` in place. Returns it and its log posterior."""
    x, chain, values = start.copy(), np.empty((sweeps, SIZE)), np.empty(sweeps)
    value = log_posterior(x, data)
    for sweep in range(sweeps):
        for i in range(SIZE):
            before = x[i]
            x[i] += steps[i] * rng.standard_normal()
            trial = log_posterior(x, data)
            if trial > value - rng.standard_exponential():
                value = trial
                steps[i] *= 1.15
            else:
                x[i] = before
                steps[i] *= 0.9
        for i in range(SIZE):
            chain[sweep, i] = x[i]
        values[sweep] = value
    return chain, values


@kernel
def scan(g: Array, stretch: Array, floor: Array, teeth: Array) -> tuple[Array, Array]:
    """The best log likelihood over PHASES phases and two inclinations, for each trial of dpi1 and splitting.

    `g` (trials x peaks x m) and `stretch` (peaks) are the two terms of u, in units of 1 / FINE_PHASES. `teeth` (peaks x
    FINE_PHASES x PHASES) is what a component adds to a peak's density, and `floor` the rest of that density.
    The choice is the index of the phase for a triplet, and that plus PHASES for a doublet.
    """
    best, choice = np.empty(len(g)), np.empty(len(g), np.int64)
    product, mask = np.empty(2 * PHASES), FINE_PHASES - 1
    for trial in range(len(g)):
        product[:] = 1.0
        for i in range(g.shape[1]):
            low, mid = (g[trial, i, 0] - stretch[i]) & mask, (g[trial, i, 1] - stretch[i]) & mask
            high, base = (g[trial, i, 2] - stretch[i]) & mask, floor[i]
            for k in range(PHASES):
                sides = teeth[i, low, k] + teeth[i, high, k]
                product[k] *= base + (sides + teeth[i, mid, k]) * (1 / 3)
                product[PHASES + k] *= base + sides * 0.5
        top = 0
        for k in range(2 * PHASES):
            if product[k] > product[top]:
                top = k
        best[trial], choice[trial] = np.log(product[top]), top
    return best, choice
