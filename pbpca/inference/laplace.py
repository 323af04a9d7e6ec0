"""The peak of a posterior by Fisher scoring, and its evidence by Laplace's method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from pbpca.basics import Array

STRIDES = (1, 0.5, 0.2, 0.05, 0.01)  # of Newton's step, tried in turn
LONGEST_STEP = 1.5  # in the prior's sigma


@dataclass(frozen=True, kw_only=True)
class Peak:
    x: Array
    curvature: Array  # minus the log posterior's second derivatives, as the Fisher matrix has them
    ln_l: float
    ln_z: float
    ln_inside: float = 0.0  # ln of the share of its Gaussian that lies within the bounds

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.curvature)


def find_peak(
    log_likelihood: Callable[[Array], float],
    score: Callable[[Array], tuple[Array, Array]],
    x: Array,
    bounds: Array,
    *,
    tolerance: float = 0.02,
    iterations: int = 40,
) -> Peak:
    """The nearest peak above `x`. `score` gives the log likelihood's gradient and its Fisher matrix.

    Each variable's prior is a unit normal or, where its bound is finite, flat between -bound and bound.
    """
    is_normal, identity = np.isinf(bounds), np.eye(x.size)
    bounded = np.flatnonzero(~is_normal)
    axes, limits = identity[bounded], bounds[bounded]

    def height(point: Array) -> float:
        return log_likelihood(point) - 0.5 * (is_normal * point) @ point

    x = np.clip(x, -bounds, bounds)
    current = max(height(x), -1e30)
    for _ in range(iterations):
        gradient, curvature = score(x)
        # A flat prior adds the same curvature, so that no posterior comes out wider than its prior.
        gradient, curvature = gradient - is_normal * x, curvature + identity
        solved = _solved(curvature, np.vstack([gradient, axes]).T)
        step = _bounded_step(x[bounded], limits, bounded, solved[:, 0], solved[:, 1:])
        step /= max(abs(step).max() / LONGEST_STEP, 1)
        best, stride, expected = current, 0.0, gradient @ step
        for trial in STRIDES:
            reached = height(x + trial * step)
            if reached > best:
                best, stride = reached, trial
            elif stride:
                break
            if reached - current > trial * expected / 3:  # a shorter stride would gain less
                break
        x, gain, current = x + stride * step, best - current, best
        if not gain > tolerance:
            break
    # Against a bound the posterior falls off exponentially, at the rate of the gradient that presses on it.
    pressed = abs(x) > bounds - 1e-9
    curvature = curvature + np.diag(pressed * gradient**2)
    flat_priors = np.sum(np.log(np.sqrt(2 * np.pi) / (2 * limits)))
    ln_inside = -np.log(2) * pressed.sum()
    return Peak(
        x=x,
        curvature=curvature,
        ln_l=current + 0.5 * (is_normal * x) @ x,
        ln_z=current + flat_priors + ln_inside - 0.5 * np.linalg.slogdet(curvature)[1],
        ln_inside=ln_inside,
    )


def _solved(matrix: Array, right: Array) -> Array:
    """By Cholesky's method, which is the fastest, unless rounding has left the matrix indefinite."""
    _, solution, failed = dposv(matrix, right)
    return np.linalg.solve(matrix, right) if failed else solution


def _bounded_step(x: Array, bounds: Array, bounded: Array, free_step: Array, responses: Array) -> Array:
    """Newton's step, with each variable that would cross its bound held there, the worst first.

    `x` and `bounds` are of the `bounded` variables alone, and `responses` are their columns of the covariance.
    """
    step, goal, held = free_step, np.zeros(bounded.size), np.zeros(bounded.size, bool)
    while (beyond := ~held * (abs(reached := x + step[bounded]) - bounds)).max(initial=0) > 0:
        worst = beyond.argmax()
        held[worst], goal[worst] = True, np.copysign(bounds[worst], reached[worst]) - x[worst]
        forces = _solved(responses[bounded[held]][:, held], (goal - free_step[bounded])[held])
        step = free_step + responses[:, held] @ forces
    return step


def prior_scale(mean: Array, covariance: Array, median: float, sigma: float) -> float:
    """The factor on the priors of some unit normal variables that their posterior calls for (empirical Bayes).

    It is the posterior's geometric mean, under a log-normal prior with this median and sigma.
    """
    variances, vectors = np.linalg.eigh(covariance)
    precisions, pulls = np.maximum(1 / variances - 1, 0), vectors.T @ mean / variances
    sigmas = np.linspace(-3, 3, 25)
    squared = (median * np.exp(sigma * sigmas[:, None])) ** 2
    ln_z = np.sum(pulls**2 / (precisions + 1 / squared) - np.log1p(precisions * squared), axis=1) / 2 - sigmas**2 / 2
    return float(median * np.exp(sigma * np.average(sigmas, weights=np.exp(ln_z - ln_z.max()))))


def inside(x: Array, bounds: Array) -> Array:
    """Points beyond a bound, reflected about it."""
    return np.clip(2 * np.clip(x, -bounds, bounds) - x, -bounds, bounds)
