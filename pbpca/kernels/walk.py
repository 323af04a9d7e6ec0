"""The nested sampler's inner loop: a Markov walk inside a likelihood contour, with no Python in it.

The sampler does not explore the prior itself but a *guide*: a mixture of heavy-tailed blobs that covers the
posterior. Its likelihood is then posterior / guide, which leaves the evidence and the posterior as they are.
A point is (y, pick): `pick`, in (0, 1), selects blob k, and the parameters are x = centre_k + axes_k @ y, where each
y is a standard logistic variable.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pbpca.kernels.jit import inline, kernel
from pbpca.records import Array


class Guide(NamedTuple):
    cumulative: Array  # the blobs' cumulative weights
    centres: Array
    axes: Array
    inverse_axes: Array
    log_norms: Array  # ln(weight / |axes|)


class Moves(NamedTuple):
    steps: int
    scales: Array  # of the Crank-Nicolson and differential moves; tuned as the walk goes


@kernel
def log_logistic(y: Array) -> float:
    total, product = 0.0, 1.0
    for value in y:
        total -= abs(value)
        product *= 1 + np.exp(-abs(value))
    return total - 2 * np.log(product)


@kernel
def place(point: Array, log_base: float, guide: Guide, x: Array, scratch: Array) -> float:
    """Fill `x` with the point's parameters, and return the guide's log density there."""
    size = x.size
    blob = min(np.searchsorted(guide.cumulative, point[size]), guide.cumulative.size - 1)
    for i in range(size):
        value = guide.centres[blob, i]
        for j in range(size):
            value += guide.axes[blob, i, j] * point[j]
        x[i] = value
    density = guide.log_norms[blob] + log_base
    for other in range(guide.cumulative.size):
        if other != blob:
            for i in range(size):
                value = 0.0
                for j in range(size):
                    value += guide.inverse_axes[other, i, j] * (x[j] - guide.centres[other, j])
                scratch[i] = value
            density = np.logaddexp(density, guide.log_norms[other] + log_logistic(scratch))
    return density


@kernel
def propose(
    point: Array, live: Array, shape: Array, move: int, scale: float, rng: np.random.Generator, out: Array
) -> float:
    """Fill `out` with a proposal, and return the log of its Hastings ratio."""
    size = point.size - 1
    out[size] = point[size]
    hastings = 0.0
    if move == 0:  # Crank-Nicolson about the live points' Gaussian: long steps in many dimensions
        keep = np.sqrt(1 - scale**2)
        for i in range(size):
            before = (point[i] - shape[0, i]) / shape[1, i]
            after = keep * before + scale * rng.standard_normal()
            out[i] = shape[0, i] + shape[1, i] * after
            hastings += 0.5 * (after**2 - before**2)
    elif move == 1:  # along the difference of two live points, which follows ridges and can hop between peaks
        first, second = int(rng.random() * len(live)), int(rng.random() * len(live))
        stride = 1.0 if rng.random() < 0.05 else scale * 2 * rng.random()
        for i in range(size):
            out[i] = point[i] + stride * (live[first, i] - live[second, i])
    else:  # the same place in another blob
        out[:] = point
        out[size] = rng.random()
    return hastings


@inline
def walk(
    log_posterior: Callable[[Array, Any], float],
    data: Any,
    guide: Guide,
    points: Array,
    live: Array,
    floor: float,
    moves: Moves,
    rng: np.random.Generator,
) -> tuple[Array, int]:
    """Walk each of `points`, in place, where posterior / guide exceeds `floor`. Returns that ratio, and the calls."""
    size = points.shape[1] - 1
    x, scratch, trial, shape = np.empty(size), np.empty(size), np.empty(size + 1), np.empty((2, size))
    for i in range(size):
        shape[0, i], shape[1, i] = live[:, i].mean(), live[:, i].std()
    ratios, calls = np.empty(len(points)), 0
    for row in range(len(points)):
        point, base = points[row], 0.0
        for step in range(-1, moves.steps):  # step -1 evaluates the start
            move = 2 if step % 10 == 9 and guide.cumulative.size > 1 else step % 2
            hastings = np.inf
            if step < 0:
                trial[:] = point
            else:
                hastings = propose(point, live, shape, move, moves.scales[move % 2], rng, trial)
            trial_base = log_logistic(trial[:size])
            accepted = False
            if rng.standard_exponential() > base - trial_base - hastings:
                guide_density = place(trial, trial_base, guide, x, scratch)
                ratio = log_posterior(x, data) - guide_density
                calls += 1
                accepted = step < 0 or ratio > floor
                if accepted:
                    point[:] = trial
                    ratios[row], base = ratio, trial_base
            if step >= 0 and move < 2:
                moves.scales[move] = min(moves.scales[move] * (1.007 if accepted else 0.997), 1.0)
    return ratios, calls
