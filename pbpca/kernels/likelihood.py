"""The posterior density of the identification model (Nielsen et al. 2023, Eq. 1 and 6), and its derivatives."""

from typing import NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.comb import GLOBALS, LN10, NU, PER_ORDER, WIDTH, Grid, add_lines, fill_model, fill_ridges
from pbpca.kernels.jit import helper, kernel
from pbpca.kernels.mixture import log_mixture
from pbpca.kernels.vector import exp32, f32, log32
from pbpca.parameters import COMB

STEP = 2e-3  # of a finite difference, in the parameter; and the most that one may move a line, in its width
SMALLEST_LEVEL = 1e-30


class Given(NamedTuple):
    """What is known besides the spectrum. Term i lies `rows[i] @ x - targets[i]` sigmas from its given value.

    Each is a Student distribution with `freedom` degrees of freedom, and costs at most `most_cost`.
    """

    rows: Array
    targets: Array
    freedom: float
    most_cost: float
    radial: float  # a frequency that the nearest radial mode must match; 0 for none
    radial_sigma: float


class Latent(NamedTuple):
    """The prior, as in `prior.linear.Prior`. Variables beyond `loadings` are the orders' departures, over `scatter`."""

    mean: Array
    loadings: Array
    is_level: Array
    middle: Array
    half_range: Array
    scatter: Array
    densities: Array
    density_span: float  # the densities are tabulated from -span to span
    centres: Array
    whitenings: Array
    ln_heights: Array


class Problem(NamedTuple):
    grid: Grid
    power: Array  # float32: the mean of each bin
    weight: Array  # float32: the independent draws in each bin
    constant: float  # -sum(weight (ln power + 1)), which completes the deviance to the log likelihood
    smoothness: Array  # float32: as in `physics.likelihood.rough_log_likelihood`; empty where the model is exact
    # What was done to the data multiplies the model by exp(ln_transfer + a @ transfer_basis), where a is the last of
    # the prior's variables. Both are float32, and empty for raw data.
    ln_transfer: Array
    transfer_basis: Array
    latent: Latent
    given: Given
    # Each evaluation leaves its results in these.
    at_knots: Array
    ridges: Array
    transfer: Array
    model: Array
    theta: Array


@helper
def _half_deviance(problem: Problem) -> float:
    """Minus the log likelihood, less its value where the model meets the data: a form that keeps float32's digits."""
    total = 0.0
    for start in range(0, problem.power.size, 512):
        part = slice(start, start + 512)
        s, w, m, k = problem.power[part], problem.weight[part], problem.model[part], problem.smoothness[part]
        partial = f32(0)
        for i in range(k.size):
            ratio = s[i] / m[i]
            partial += (w[i] + k[i] + f32(1)) * log32((k[i] + w[i] * ratio) / (k[i] + w[i])) - w[i] * log32(ratio)
        for i in range(s.size - k.size):
            ratio = s[i] / m[i]
            partial += w[i] * (ratio - f32(1) - log32(ratio))
        total += float(partial)
    return total


@helper
def _given_cost(x: Array, given: Given) -> float:
    total = 0.0
    for term in range(given.targets.size):
        residual = -given.targets[term]
        for k in range(given.rows.shape[1]):
            residual += given.rows[term, k] * x[k]
        total += min((given.freedom + 1) / 2 * np.log1p(residual**2 / given.freedom), given.most_cost)
    return total


@helper
def _radial_residual(problem: Problem) -> float:
    """In sigma."""
    given = problem.given
    if not given.radial or problem.grid.hypothesis != COMB:
        return 0.0
    nearest = np.inf
    for row in range(problem.grid.orders):
        if abs(problem.ridges[row, 0, NU] - given.radial) < abs(nearest):
            nearest = problem.ridges[row, 0, NU] - given.radial
    return nearest / given.radial_sigma


@helper
def _log_prior(x: Array, latent: Latent) -> float:
    joint, (count, points), total = latent.centres.shape[1], latent.densities.shape, 0.0
    for k in range(joint, count):
        position = (x[k] / latent.density_span + 1) / 2 * (points - 1)
        cell = int(min(max(position, 0.0), points - 2.0))
        below = latent.densities[k, cell]
        total += below + (position - cell) * (latent.densities[k, cell + 1] - below)
    for k in range(count, x.size):
        total -= 0.5 * (x[k] ** 2 + np.log(2 * np.pi))
    return total + (log_mixture(x, latent.centres, latent.whitenings, latent.ln_heights) if joint else 0.0)


@helper
def _fill_transfer(x: Array, problem: Problem) -> None:
    basis, out = problem.transfer_basis, problem.transfer
    first = problem.latent.loadings.shape[1] - len(basis)
    for i in range(out.size):
        out[i] = problem.ln_transfer[i]
    for k in range(len(basis)):
        row, size = basis[k], f32(x[first + k])
        for i in range(out.size):
            out[i] += size * row[i]
    for i in range(out.size):
        out[i] = exp32(out[i])


@kernel
def evaluate(x: Array, problem: Problem) -> tuple[float, float]:
    """The log likelihood, with the given observations' terms, and the log prior, at the latent variables `x`."""
    x, problem = borrowed((x, problem))
    latent, theta = problem.latent, problem.theta
    count = latent.loadings.shape[1]
    for i in range(GLOBALS):
        value = latent.mean[i]
        for k in range(count):
            value += latent.loadings[i, k] * x[k]
        value = np.log(max(value, SMALLEST_LEVEL)) / LN10 if latent.is_level[i] else value
        middle, half_range = latent.middle[i], latent.half_range[i]
        theta[i] = middle + half_range * np.tanh((value - middle) / half_range) if half_range else value
    for i in range(latent.scatter.size):
        theta[GLOBALS + i] = latent.scatter[i] * x[count + i]
    _fill_transfer(x, problem)
    _render(theta, problem, problem.model)
    total = problem.constant - _half_deviance(problem) - _given_cost(x, problem.given)
    total -= 0.5 * _radial_residual(problem) ** 2
    return total if np.isfinite(total) else -np.inf, _log_prior(x, latent)


@helper
def log_posterior(x: Array, problem: Problem) -> float:
    ln_l, ln_prior = evaluate(x, problem)
    return ln_l + ln_prior


@kernel
def _render(theta: Array, problem: Problem, out: Array) -> None:
    theta, problem, out = borrowed((theta, problem, out))
    fill_model(theta, problem.grid, problem.at_knots, problem.ridges, out)
    for i in range(problem.transfer.size):
        out[i] *= problem.transfer[i]


@kernel
def fill_slopes(problem: Problem, varied: Array, slopes: Array, residuals: Array) -> None:
    """At the point last evaluated, the likelihood's gradient is `slopes @ residuals`, and its Fisher matrix is
    `slopes @ slopes.T`.

    The rows are the parameters `varied`, and then the transfer's variables. The columns are the bins, and then the
    given radial mode. For a level, the derivative is in the level itself.
    """
    problem, slopes = borrowed((problem, slopes))
    grid, theta, model, ridges = problem.grid, problem.theta, problem.model, problem.ridges
    bins, before = model.size, ridges.copy()
    scale = np.empty(bins, f32)
    for i in range(bins):
        w, ratio = problem.weight[i], problem.power[i] / model[i]
        information, pull = w, ratio - f32(1)
        if problem.smoothness.size:
            k = problem.smoothness[i]
            information, pull = w * (k + f32(1)) / (w + k + f32(2)), (ratio * (k + f32(1)) - k) / (k + w * ratio)
        root = np.sqrt(information)
        scale[i], residuals[i] = root / model[i], w * pull / max(root, f32(1e-15))
    residuals[bins] = -_radial_residual(problem)
    for row in range(len(problem.transfer_basis)):
        for i in range(bins):
            slopes[varied.size + row, i] = problem.transfer_basis[row, i] * scale[i] * model[i]
        slopes[varied.size + row, bins] = 0
    for row in range(varied.size):
        k, change = varied[row], slopes[row, :bins]
        value, step = theta[k], STEP
        first = 0 if k < GLOBALS else (k - GLOBALS) // PER_ORDER
        end = 0 if grid.hypothesis != COMB else grid.orders if k < GLOBALS else first + 1
        if k < GLOBALS and problem.latent.is_level[k]:
            step *= 10 * problem.latent.mean[k]
            theta[k] = np.log(np.exp(LN10 * value) + step) / LN10
        else:
            theta[k], shift = value + step, STEP
            fill_ridges(theta, grid, first, end, ridges)
            for order in range(first, end):
                for l in range(3):
                    shift = max(shift, abs(ridges[order, l, NU] - before[order, l, NU]) / before[order, l, WIDTH])
            step *= max(STEP / shift, 1e-7) ** 0.8
            theta[k] = value + step
        if k < GLOBALS:
            _render(theta, problem, change)
            for i in range(bins):
                change[i] = (change[i] - model[i]) * scale[i] * f32(1 / step)
        else:  # one order's lines are all that moves
            for i in range(bins):
                change[i] = 0
            fill_ridges(theta, grid, first, end, ridges)
            add_lines(theta, grid, ridges[first:end], 1 / step, change[: grid.even_bins])
            add_lines(theta, grid, before[first:end], -1 / step, change[: grid.even_bins])
            for i in range(bins):
                change[i] *= scale[i]
            for i in range(problem.transfer.size):
                change[i] *= problem.transfer[i]
        slopes[row, bins] = (_radial_residual(problem) + residuals[bins]) / step
        theta[k] = value
        fill_ridges(theta, grid, first, end, ridges)
