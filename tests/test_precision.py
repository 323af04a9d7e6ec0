import numpy as np
import pytest

from pbpca.inference.summary import ONE_SIGMA, one_sigma
from pbpca.records.precision import exact_grid, rounded_samples, to_bits


def test_rounded_power_is_unbiased_at_any_level():
    power = np.random.default_rng(0).exponential(size=100_000) * np.geomspace(1e-30, 1e30, 100_000)
    change = to_bits(power) / power - 1
    assert abs(change).max() < 0.004
    assert abs(change.mean()) < 3e-5
    assert np.unique(np.frexp(to_bits(power))[0]).size == 128


def test_an_exact_grid_is_even_and_has_not_moved():
    grid = np.linspace(0.0079, 283.21, 36_000)
    assert np.ptp(np.diff(exact_grid(grid))) == 0
    assert exact_grid(grid) == pytest.approx(grid, rel=0, abs=1e-3 * (grid[1] - grid[0]))


def test_rounded_samples_keep_each_narrow_peak_and_a_constant():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(500)
    samples = np.c_[220 + 0.01 * noise, 0.01 * noise + 5 * rng.integers(2, size=500), np.full(500, 0.123)]
    rounded = rounded_samples(samples)
    assert np.all(abs(rounded - samples).max(axis=0) < [0.01 / 45, 0.01 / 20, 1e-8])
    assert np.unique(rounded[:, 0]).size < 250


@pytest.mark.parametrize("shape", [(1,), (400,), (37, 3), (50, 2, 4)])
def test_the_fast_percentiles_are_numpys(shape):
    samples = np.random.default_rng(0).standard_normal(shape)
    samples.flat[0] = np.nan if samples.ndim > 1 else 0
    np.testing.assert_allclose(one_sigma(samples), np.percentile(samples, ONE_SIGMA, axis=0))
