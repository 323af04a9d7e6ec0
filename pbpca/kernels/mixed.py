"""The inner loops of the search for the asymptotic relation of mixed modes in a list of peaks.

With u = stretched_phase(p, q) - g for each m, as in `physics.mixed`, a peak is drawn from the density

    other + peak_profile(p, q) (off_pattern + (1 - off_pattern) sum_m E_1m(i) comb_density(u_m)).
"""

from typing import NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.jit import helper, kernel

# `phase` is g at the pivot. d01, its slope per order and the scatter of the p modes are in dnu.
PARAMETERS = (
    "dpi1", "phase", "logit_cos_i", "ln_q", "d01", "d01_slope", "ln_core", "asymmetry",
    "ln_scatter_g", "ln_scatter_p", "logit_off_pattern",
)  # fmt: skip
DPI1, PHASE, LOGIT_COS_I, LN_Q, D01, D01_SLOPE, LN_CORE, ASYMMETRY, LN_SCATTER_G, LN_SCATTER_P, LOGIT_OFF = range(11)
SIZE = len(PARAMETERS)
PHASES, FINE_PHASES = 16, 64  # of the scan


class PeakProblem(NamedTuple):
    nu: Array
    error: Array  # in dnu
    order: Array  # p for d01 = 0
    from_centre: Array  # in orders
    magnetic: Array  # (numax / nu)^3
    other: Array  # the density of such peaks that are not dipoles, over the mean density of dipoles
    even_share: float
    dnu: float
    pivot: float
    dpi1_grid: Array
    dpi1_log_prior: Array
    mean: Array  # of the normal priors, which hold from ln_q on
    sigma: Array


@helper
def _sine(turns: float) -> float:
    """sin(pi x) for |x| <= 1/2, to 1e-6, in arithmetic that vectorises."""
    z = turns * turns
    return turns * (3.14158198 + z * (-5.16714129 + z * (2.54188707 - z * 0.55460919)))


@helper
def _comb_shape(g: float, q_cos: float, sin: float, sharpness: float) -> float:
    g -= np.floor(g + 0.5)
    miss = _sine(g) * q_cos - _sine(0.5 - abs(g)) * sin
    return 1 / (1 + sharpness * miss * miss) ** 2


@helper
def _log_posterior(x: Array, data: PeakProblem, density: Array) -> float:
    """But for a constant. `density` is room for each peak's."""
    grid = data.dpi1_grid
    if not grid[0] < x[DPI1] < grid[-1] or x[LN_Q] > 0:
        return -1e30
    cos_i = 1 / (1 + np.exp(-x[LOGIT_COS_I]))
    cell = int(np.log(x[DPI1] / grid[0]) / np.log(grid[1] / grid[0]) + 0.5)
    total = data.dpi1_log_prior[cell] + np.log(cos_i * (1 - cos_i))
    for k in range(LN_Q, SIZE):
        total -= 0.5 * ((x[k] - data.mean[k]) / data.sigma[k]) ** 2

    q, core, off_pattern = np.exp(x[LN_Q]), np.exp(x[LN_CORE]), 1 / (1 + np.exp(-x[LOGIT_OFF]))
    variance_g, variance_p = np.exp(2 * x[LN_SCATTER_G]), np.exp(2 * x[LN_SCATTER_P])
    scale, d01, slope, asymmetry, even = 1e6 / x[DPI1], x[D01], x[D01_SLOPE], x[ASYMMETRY], data.even_share
    origin, central = x[PHASE] - scale / data.pivot, cos_i**2
    nu, order, from_centre, magnetic, error, other = (
        data.nu,
        data.order,
        data.from_centre,
        data.magnetic,
        data.error,
        data.other,
    )
    for i in range(nu.size):
        p = order[i] + d01 + slope * from_centre[i]
        p -= np.floor(p + 0.5)
        sin, q_cos = _sine(p), q * _sine(0.5 - abs(p))
        inverse = 1 / (sin * sin + q_cos * q_cos)
        p_rate, g_rate = q * inverse, scale * data.dnu / nu[i] ** 2
        variance = (error[i] * (p_rate + g_rate)) ** 2 + variance_g + variance_p * p_rate**2
        a, shift = 1 / (3 * np.pi**2 * variance), asymmetry * magnetic[i] / 6
        comb = central * _comb_shape(origin + scale / (nu[i] + 2 * shift), q_cos, sin, a * inverse)
        sides = _comb_shape(origin + scale / (nu[i] - shift - core), q_cos, sin, a * inverse)
        sides += _comb_shape(origin + scale / (nu[i] - shift + core), q_cos, sin, a * inverse)
        comb = (comb + (1 - central) / 2 * sides) * 2 * (1 + a) * np.sqrt(1 + a) / (2 + a)
        density[i] = other[i] + (even + (1 - even) * p_rate) * (off_pattern + (1 - off_pattern) * comb)
    product = 1.0
    for i in range(nu.size):  # the search takes too few peaks for this to overflow
        product *= density[i]
    return total + np.log(product)


@kernel
def explore(points: Array, steps: Array, noise: Array, thresholds: Array, data: PeakProblem) -> Array:
    """A Metropolis chain from each of `points`, a parameter at a time. One with a step of 0 is held.

    `noise` and `thresholds` (sweeps x parameters) are normal and exponential draws. Each point is moved in place to the
    best that its chain found, and the log posterior there is returned.
    """
    data = borrowed(data)
    best, density, x, strides = np.empty(len(points)), np.empty(data.nu.size), np.empty(SIZE), np.empty(SIZE)
    for row in range(len(points)):
        for k in range(SIZE):
            x[k], strides[k] = points[row, k], steps[k]
        value = best[row] = _log_posterior(x, data, density)
        for sweep in range(len(noise)):
            for k in range(SIZE):
                if strides[k] == 0:
                    continue
                before = x[k]
                x[k] += strides[k] * noise[sweep, k]
                trial = _log_posterior(x, data, density)
                if trial > value - thresholds[sweep, k]:
                    value = trial
                    strides[k] *= 1.15
                else:
                    x[k] = before
                    strides[k] *= 0.9
            if value > best[row]:
                best[row] = value
                for k in range(SIZE):
                    points[row, k] = x[k]
    return best


@kernel
def scan(g: Array, first: Array, floor: Array, combs: Array) -> tuple[Array, Array]:
    """The highest of several likelihoods, and which it is, for each trial of dpi1 and splitting.

    `g` (trials x peaks x m) is in units of 1 / FINE_PHASES. Each likelihood (a column) starts at `first`. `combs`
    (peaks x FINE_PHASES x columns) is what a component adds to a peak's density, and `floor` (peaks x columns) is the
    rest of that. The choice is the column for a triplet, and that plus the number of columns for a doublet.
    """
    best, choice, columns = np.zeros(len(g), np.float32), np.zeros(len(g), np.int64), first.size
    triplet, doublet = np.empty(columns, np.float32), np.empty(columns, np.float32)
    triplet_bits, doublet_bits = triplet.view(np.int32), doublet.view(np.int32)
    for trial in range(len(g)):
        for k in range(columns):
            triplet[k] = doublet[k] = first[k]
        for i in range(g.shape[1]):
            low, central, high = g[trial, i, 0], g[trial, i, 1], g[trial, i, 2]
            for k in range(columns):
                sides = combs[i, low, k] + combs[i, high, k]
                triplet[k] *= floor[i, k] + (sides + combs[i, central, k]) * np.float32(1 / 3)
                doublet[k] *= floor[i, k] + sides * np.float32(1 / 2)
        # Positive floats rank as their bits do, and the maximum of integers vectorises.
        top = np.int32(0)
        for k in range(columns):
            top = max(top, np.int32(max(triplet_bits[k], doublet_bits[k])))
        where = np.int32(2 * columns)
        for k in range(columns):
            own = k if triplet_bits[k] == top else k + columns if doublet_bits[k] == top else 2 * columns
            where = min(where, np.int32(own))
        best[trial], choice[trial] = np.int32(top).view(np.float32), where
    return best, choice
