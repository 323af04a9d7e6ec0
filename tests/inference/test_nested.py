import numba
import numpy as np
import pytest
from scipy.stats import gamma

from pbpca.inference.laplace import Peak
from pbpca.inference.nested import sample_subspace
from pbpca.inference.random_walk import sample_by_walks
from pbpca.kernels.walk import walk

SIZE, SIGMA = 6, 0.3


@numba.njit
def two_peaks(x, centres):
    """Gaussians with masses of 3 and 1."""
    first, second = np.sum((x - centres[0]) ** 2) / SIGMA**2, np.sum((x - centres[1]) ** 2) / SIGMA**2
    return np.logaddexp(np.log(3) - first / 2, -second / 2) - SIZE / 2 * np.log(2 * np.pi * SIGMA**2)


@numba.njit
def walker(data, points, live, floor, plan, rng):
    return walk(two_peaks, data, points, live, floor, plan, rng)


def test_walks_from_the_whole_prior_give_the_evidence_and_both_peaks():
    centres = np.zeros((2, SIZE))
    centres[:, 0] = 1.5, -1.5
    run = sample_by_walks(walker, centres, SIZE, live_points=500, dlogz=0.1, steps=30, rng=np.random.default_rng(0))
    assert run.finished
    assert run.ln_z == pytest.approx(np.log(4), abs=0.3)
    assert np.mean(run.samples[:, 0] > 0) == pytest.approx(0.75, abs=0.08)
    np.testing.assert_allclose(run.samples[:, 1:].std(axis=0), SIGMA, rtol=0.1)


def test_a_skewed_variable_is_sampled_and_the_normal_ones_that_follow_it_are_integrated_out():
    shape, slope = 4, 2.0

    def log_posterior(x):
        return gamma.logpdf(x[0], shape) - ((x[1] - slope * x[0]) ** 2 + x[2] ** 2) / 2 - np.log(2 * np.pi) + 5

    mode = shape - 1
    curvature = np.array([[1 / mode + slope**2, -slope, 0], [-slope, 1, 0], [0, 0, 1]])
    peak = Peak(x=np.array([mode, slope * mode, 0]), curvature=curvature, ln_l=0, ln_z=0)
    options = {"live_points": 1000, "dlogz": 0.5, "samples": 2000, "rng": np.random.default_rng(0)}
    run = sample_subspace(log_posterior, peak, np.eye(3)[:1], np.full(3, np.inf), **options)
    first, second, third = run.samples.T
    assert run.ln_z == pytest.approx(5, abs=0.1)
    np.testing.assert_allclose(np.percentile(first, [16, 50, 84]), gamma.ppf([0.16, 0.5, 0.84], shape), atol=0.25)
    np.testing.assert_allclose([np.std(second - slope * first), third.std()], 1, atol=0.06)
