"""The one wrapper around dynesty. It takes any compiled posterior, as a specialisation of `model.walk.walk`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dynesty import NestedSampler
from dynesty.internal_samplers import InternalSampler, SamplerReturn
from dynesty.utils import resample_equal
from scipy.special import expit, logit

from pbpca.inference.laplace import Peak, inside
from pbpca.kernels.walk import Guide, Moves
from pbpca.records import Array

# (data, guide, points, live, floor, moves, rng) -> (log posterior / guide, calls)
Walker = Callable[[Any, Guide, Array, Array, float, Moves, np.random.Generator], tuple[Array, int]]

BATCH = 12  # walks for each call from Python; dynesty drops the few that the rising contour overtakes
MAX_ITERATIONS_PER_LIVE_POINT = 150
MAX_CALLS_PER_LIVE_POINT = 300
REFERENCE_SCALE = 0.7  # of a logistic distribution, in sigma: a quarter wider than the peak, with heavier tails


@dataclass(frozen=True, kw_only=True)
class NestedRun:
    samples: Array  # equally weighted, in random order
    ln_z: float
    ln_z_err: float
    calls: int
    effective_samples: float
    finished: bool


def make_guide(centres: Array, covariances: Array, weights: Array, *, scale: float = 0.85) -> Guide:
    """Logistic blobs with the given shapes. At the default scale each is 1.5 times as wide as its covariance."""
    weights = weights / weights.sum()
    axes = scale * np.linalg.cholesky(covariances)
    log_norms = np.log(weights) - np.linalg.slogdet(axes)[1]
    return Guide(np.cumsum(weights), np.ascontiguousarray(centres), axes, np.linalg.inv(axes), log_norms)


class _CompiledWalk(InternalSampler):
    """Hands dynesty new live points that were found in compiled code."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ready: list[SamplerReturn] = []

    def prepare_sampler(self, loglstar: float, nested_sampler: Any, **_: Any) -> list[SamplerReturn]:
        if not self.ready:
            live, rng = nested_sampler.live_v, nested_sampler.rstate
            points = live[rng.choice(np.flatnonzero(nested_sampler.live_logl > loglstar), BATCH)]
            ratios, calls = self.input_kwargs["advance"](points, live, float(loglstar))
            self.ready = [
                SamplerReturn(unit, point, ratio, calls // BATCH, [], None, None)
                for unit, point, ratio in zip(_unit_cube(points), points, ratios, strict=True)
            ]
        return [self.ready.pop()]

    @staticmethod
    def sample(args: SamplerReturn) -> SamplerReturn:
        return args


def _unit_cube(points: Array) -> Array:
    return np.column_stack([expit(points[:, :-1]), points[:, -1]]).clip(1e-12, 1 - 1e-12)


def _never_called(point: Array) -> Array:
    raise AssertionError("every point comes from the compiled walk")


def sample_subspace(
    log_posterior: Callable[[Array], float],
    peak: Peak,
    directions: Array,
    bounds: Array,
    *,
    live_points: int,
    dlogz: float,
    samples: int,
    rng: np.random.Generator,
) -> NestedRun:
    """Nested sampling of the few combinations `directions @ x`, with all others integrated out by Laplace's method.

    Those others follow their conditional mean. dynesty's prior is a reference distribution about the peak, and its
    likelihood is the posterior over that, which leaves the evidence and the posterior as they are.
    """
    variances, vectors = np.linalg.eigh(directions @ peak.covariance @ directions.T)
    kept = variances > 1e-12 * variances.max()
    whitened = (vectors[:, kept] / np.sqrt(variances[kept])).T @ directions
    axes, size = peak.covariance @ whitened.T, int(kept.sum())
    ln_volume = (peak.x.size - size) / 2 * np.log(2 * np.pi) - np.linalg.slogdet(peak.curvature)[1] / 2
    ln_volume += size * np.log(REFERENCE_SCALE)

    def log_ratio(unit: Array) -> float:
        x = (peak.x + axes @ (REFERENCE_SCALE * logit(unit))).clip(-bounds, bounds)
        return max(log_posterior(x) + ln_volume - np.log((unit * (1 - unit)).prod()), -1e300)

    sampler = NestedSampler(log_ratio, np.asarray, size, live_points, "single", "unif", bootstrap=0, rstate=rng)
    limit = MAX_CALLS_PER_LIVE_POINT * live_points
    sampler.run_nested(dlogz=dlogz, maxcall=limit, print_progress=False, save_bounds=False)
    run = _summary(sampler, rng, finished=sampler.ncall < limit)
    sampled = REFERENCE_SCALE * logit(np.resize(run.samples, (samples, size)))
    others = np.linalg.solve(np.linalg.cholesky(peak.curvature).T, rng.standard_normal((peak.x.size, len(sampled)))).T
    return replace(run, samples=inside(peak.x + others + (sampled - others @ whitened.T) @ axes.T, bounds))


def _summary(sampler: Any, rng: np.random.Generator, *, finished: bool) -> NestedRun:
    results = sampler.results
    weights = results.importance_weights()
    return NestedRun(
        samples=resample_equal(results.samples, weights, rstate=rng),
        ln_z=float(results.logz[-1]),
        ln_z_err=float(results.logzerr[-1]),
        calls=int(sampler.ncall),
        effective_samples=float(1 / (weights @ weights)),
        finished=finished,
    )


def sample_nested(
    walker: Walker, data: Any, guide: Guide, *, live_points: int, dlogz: float, steps: int, rng: np.random.Generator
) -> NestedRun:
    """Static nested sampling of the posterior that `walker` evaluates on `data`."""
    size = guide.centres.shape[1]
    moves = Moves(steps, np.array([0.5, 1 / np.sqrt(size)]))
    points = np.column_stack([rng.logistic(size=(live_points, size)), rng.random(live_points)])
    ratios, _ = walker(data, guide, points, points.copy(), -np.inf, moves._replace(steps=0), rng)
    ratios = np.nan_to_num(ratios, nan=-np.inf, neginf=-np.inf)

    def advance(starts: Array, live: Array, floor: float) -> tuple[Array, int]:
        return walker(data, guide, starts, live, floor, moves, rng)

    sampler = NestedSampler(
        _never_called,
        _never_called,
        size + 1,
        nlive=live_points,
        bound="none",
        sample=_CompiledWalk(advance=advance),
        live_points=[_unit_cube(points), points, ratios],
        update_interval=10**12,
        rstate=rng,
    )
    sampler.update_bound_if_needed(-np.inf, force=True)  # skip dynesty's opening phase, which runs in Python
    limit = MAX_ITERATIONS_PER_LIVE_POINT * live_points
    sampler.run_nested(dlogz=dlogz, maxiter=limit, print_progress=False, save_bounds=False)
    run = _summary(sampler, rng, finished=sampler.it < limit)
    blobs = np.minimum(np.searchsorted(guide.cumulative, run.samples[:, -1]), guide.cumulative.size - 1)
    return replace(run, samples=guide.centres[blobs] + np.einsum("sij,sj->si", guide.axes[blobs], run.samples[:, :-1]))
