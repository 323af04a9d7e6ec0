"""The posterior density of the identification model (Nielsen et al. 2023, Eq. 1 and 6)."""

from typing import NamedTuple

import numpy as np

from pbpca.kernels.identification import Grid, limit_spectrum
from pbpca.kernels.jit import kernel
from pbpca.kernels.vector import f32, log32
from pbpca.kernels.walk import Guide, Moves, walk
from pbpca.records import Array


class Problem(NamedTuple):
    """Everything that one evaluation needs. The prior's fields are those of `prior.linear.Prior`."""

    grid: Grid
    power: Array  # float32: the mean of each bin
    weight: Array  # float32: the independent draws in each bin
    constant: float  # -sum(weight (ln power + 1)), which completes the deviance to the log likelihood
    mean: Array
    loadings: Array
    is_level: Array
    densities: Array
    density_span: float  # the densities are tabulated from -span to span
    centres: Array
    whitening: Array
    kernel_norm: float
    given: Array  # rows of: parameter, value, sigma, and the lowest that the term can fall
    at_knots: Array  # scratch
    model: Array  # scratch
    theta: Array  # scratch


@kernel
def half_deviance(power: Array, weight: Array, model: Array) -> float:
    """sum w (S / M - 1 - ln(S / M)): minus the Gamma log likelihood, in a form that keeps float32's digits."""
    total = 0.0
    for start in range(0, power.size, 512):
        s, w, m = power[start : start + 512], weight[start : start + 512], model[start : start + 512]
        partial = f32(0)
        for i in range(s.size):
            ratio = s[i] / m[i]
            partial += w[i] * (ratio - f32(1) - log32(ratio))
        total += float(partial)
    return total


@kernel
def log_likelihood(theta: Array, problem: Problem) -> float:
    """The spectrum's log likelihood, and the terms for the given observations."""
    limit_spectrum(theta, problem.grid, problem.at_knots, problem.model)
    total = problem.constant - half_deviance(problem.power, problem.weight, problem.model)
    given = problem.given
    for row in range(len(given)):
        total += max(-0.5 * ((theta[int(given[row, 0])] - given[row, 1]) / given[row, 2]) ** 2, given[row, 3])
    return total if np.isfinite(total) else -np.inf


@kernel
def log_prior(x: Array, problem: Problem) -> float:
    joint, points, total = len(problem.whitening), problem.densities.shape[1], 0.0
    for k in range(joint, x.size):
        position = (x[k] / problem.density_span + 1) / 2 * (points - 1)
        cell = int(min(max(position, 0.0), points - 2.0))
        total += problem.densities[k, cell] + (position - cell) * (
            problem.densities[k, cell + 1] - problem.densities[k, cell]
        )
    if joint:
        exponents = np.zeros(len(problem.centres))
        for i in range(joint):
            whitened = 0.0
            for j in range(joint):
                whitened += problem.whitening[i, j] * x[j]
            for star in range(exponents.size):
                exponents[star] -= 0.5 * (whitened - problem.centres[star, i]) ** 2
        peak = exponents.max()
        total += problem.kernel_norm + peak + np.log(np.exp(exponents - peak).sum())
    return total


@kernel
def fill_theta(x: Array, problem: Problem, theta: Array) -> None:
    loadings = problem.loadings
    for i in range(theta.size):
        value = problem.mean[i]
        for k in range(x.size):
            value += loadings[i, k] * x[k]
        theta[i] = np.log10(max(value, 1e-30)) if problem.is_level[i] else value


@kernel
def log_posterior(x: Array, problem: Problem) -> float:
    """Prior times likelihood, at the latent variables `x`."""
    fill_theta(x, problem, problem.theta)
    return log_prior(x, problem) + log_likelihood(problem.theta, problem)


@kernel
def sensitivities(theta: Array, steps: Array, problem: Problem) -> tuple[Array, Array]:
    """sqrt(w) d ln M / d theta for every bin, by finite differences, and the residuals sqrt(w) (S / M - 1).

    For a level, the step and the derivative are in the level itself.
    """
    model, moved = np.empty_like(problem.model), theta.copy()
    limit_spectrum(theta, problem.grid, problem.at_knots, model)
    scale = np.sqrt(problem.weight) / model
    slopes = np.zeros((theta.size, model.size))
    for k in range(theta.size):
        if steps[k] > 0:
            moved[k] = np.log10(10 ** theta[k] + steps[k]) if problem.is_level[k] else theta[k] + steps[k]
            row, shifted, inverse_step = slopes[k], problem.model, 1 / steps[k]
            limit_spectrum(moved, problem.grid, problem.at_knots, shifted)
            moved[k] = theta[k]
            for i in range(row.size):
                row[i] = (shifted[i] - model[i]) * scale[i] * inverse_step
    return slopes, ((problem.power - model) * scale).astype(np.float64)


@kernel
def walker(
    problem: Problem, guide: Guide, points: Array, live: Array, floor: float, moves: Moves, rng: np.random.Generator
) -> tuple[Array, int]:
    return walk(log_posterior, problem, guide, points, live, floor, moves, rng)
