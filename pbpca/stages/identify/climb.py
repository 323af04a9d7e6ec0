"""Climbs to one peak of the identification's posterior by Fisher scoring, and measures it by Laplace's method."""

from dataclasses import dataclass

import numpy as np

from pbpca.kernels import identification as a
from pbpca.kernels.likelihood import Problem, fill_theta, log_likelihood, sensitivities
from pbpca.prior.linear import GRID, LOG_FLOOR
from pbpca.records import Array

COMB_ONLY = [a.EPSILON, a.D02, a.ALPHA, a.DIPOLE_OFFSET, a.DIPOLE_WIDTH, a.WIDTH_SLOPE]
HUMP_ONLY = [a.NUMAX, a.DNU, a.ENV_HEIGHT, a.ENV_WIDTH, a.MODE_WIDTH, a.DIPOLE_POWER]
UNUSED = {a.COMB: [], a.HUMP: COMB_ONLY, a.BACKGROUND: COMB_ONLY + HUMP_ONLY}


@dataclass(frozen=True, kw_only=True)
class Peak:
    x: Array
    theta: Array
    covariance: Array  # of x
    ln_l: float
    ln_z: float


def reshaped(problem: Problem, **changes: float) -> Problem:
    return problem._replace(grid=problem.grid._replace(**changes))  # type: ignore[arg-type]


def difference_steps(theta: Array, problem: Problem) -> Array:
    """Steps that change the model by well under a percent. Zero for parameters that do not enter."""
    width = np.linalg.norm([10 ** theta[a.MODE_WIDTH], problem.grid.blur, problem.grid.resolution])
    shift, dnu = 0.004 * width, 10 ** theta[a.DNU]
    steps = np.full(theta.size, 1e-3)
    steps[a.NUMAX] = 1e-4
    if problem.grid.shape == a.COMB:
        steps[a.DNU] = shift / 10 ** theta[a.NUMAX] / a.LN10
        steps[[a.EPSILON, a.DIPOLE_OFFSET]] = shift / dnu
        steps[a.D02] = shift / 10 ** theta[a.D02] / a.LN10
    steps[problem.is_level] = 0.01 * problem.mean[problem.is_level]
    steps[[a.TEFF, a.BP_RP, *UNUSED[problem.grid.shape]]] = 0
    return steps * problem.loadings.any(axis=1)


def climb(problem: Problem, x: Array, *, tolerance: float = 0.01, iterations: int = 60) -> Peak:
    """The nearest peak above `x`. Each latent variable's prior is taken as a unit Gaussian or, if bounded, as flat."""
    loadings, theta = problem.loadings, np.empty(problem.mean.size)
    bounds = (abs(GRID) * (problem.densities > LOG_FLOOR / 2)).max(axis=1)
    pull = bounds == GRID[-1]

    def height(point: Array) -> float:
        fill_theta(point, problem, theta)
        return log_likelihood(theta, problem) - 0.5 * (pull * point) @ point

    x = np.clip(x, -bounds, bounds)
    current = max(height(x), -1e30)
    for _ in range(iterations):
        fill_theta(x, problem, theta)
        gradient, fisher = _score(theta, problem)
        gradient, curvature = loadings.T @ gradient - pull * x, loadings.T @ fisher @ loadings + np.eye(x.size)
        step = _bounded_step(x, gradient, curvature, bounds)
        step /= max(abs(step).max() / 1.5, 1)
        best, stride = current, 0.0
        for trial in (1, 0.5, 0.2, 0.05, 0.01):
            reached = height(x + trial * step)
            if reached > best:
                best, stride = reached, trial
            elif stride:
                break
        x, gain, current = x + stride * step, best - current, best
        if not gain > tolerance:
            break
    # Against a bound the posterior falls off exponentially, at the rate of the gradient that presses on it.
    pressed = abs(x) > bounds - 1e-9
    values, vectors = np.linalg.eigh(curvature + np.diag(pressed * gradient**2))
    values = np.maximum(values, 1)
    fill_theta(x, problem, theta)
    flat_priors = np.sum(np.log(np.sqrt(2 * np.pi) / (2 * bounds[~pull]))) - np.log(2) * pressed.sum()
    return Peak(
        x=x,
        theta=theta,
        covariance=vectors / values @ vectors.T,
        ln_l=current + 0.5 * (pull * x) @ x,
        ln_z=current + flat_priors - 0.5 * np.log(values).sum(),
    )


def _score(theta: Array, problem: Problem) -> tuple[Array, Array]:
    """The log likelihood's gradient and Fisher matrix."""
    slopes, residuals = sensitivities(theta, difference_steps(theta, problem), problem)
    gradient, fisher = slopes @ residuals, slopes @ slopes.T
    if not np.isfinite(fisher).all() or not np.isfinite(gradient).all():  # far from any star, float32 overflows
        gradient, fisher = np.zeros_like(gradient), np.zeros_like(fisher)
    for index, value, sigma, lowest in problem.given:
        k = int(index)
        if -0.5 * ((theta[k] - value) / sigma) ** 2 > lowest:
            gradient[k] += (value - theta[k]) / sigma**2
            fisher[k, k] += sigma**-2
    return gradient, fisher


def _bounded_step(x: Array, gradient: Array, curvature: Array, bounds: Array) -> Array:
    """Newton's step, with each variable that would cross its bound held there, the worst first."""
    step, free = np.linalg.solve(curvature, gradient), np.ones(x.size, bool)
    while (beyond := free * (abs(x + step) - bounds)).max() > 0:
        held = np.argmax(beyond)
        free[held], step[held] = False, np.sign(x[held] + step[held]) * bounds[held] - x[held]
        step[free] = np.linalg.solve(curvature[free][:, free], (gradient - curvature @ (step * ~free))[free])
    return step
