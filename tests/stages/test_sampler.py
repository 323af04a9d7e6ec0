import numba
import numpy as np
import pytest

from pbpca.inference.nested import make_guide, sample_nested
from pbpca.kernels.walk import walk

SIZE = 8


@numba.njit
def two_peaks(x, centres):
    """Unit Gaussians with masses of 3 and 1."""
    first, second = np.sum((x - centres[0]) ** 2), np.sum((x - centres[1]) ** 2)
    return np.logaddexp(np.log(3) - first / 2, -second / 2) - SIZE / 2 * np.log(2 * np.pi)


@numba.njit
def walker(data, guide, points, live, floor, moves, rng):
    return walk(two_peaks, data, guide, points, live, floor, moves, rng)


@pytest.mark.parametrize("gap", [2, 30])
def test_a_poor_guide_still_gives_the_evidence_and_both_peaks(gap):
    centres = np.zeros((2, SIZE))
    centres[1, 0] = gap
    guide = make_guide(centres + 0.7, np.array([0.6 * np.eye(SIZE), 2 * np.eye(SIZE)]), np.ones(2))
    run = sample_nested(walker, centres, guide, live_points=400, dlogz=0.1, steps=30, rng=np.random.default_rng(0))
    assert run.finished
    assert run.ln_z == pytest.approx(np.log(4), abs=0.25)
    assert run.samples[:, 0].mean() == pytest.approx(gap / 4, rel=0.25)
    np.testing.assert_allclose(run.samples[:, 1:].mean(axis=0), 0, atol=0.15)
    np.testing.assert_allclose(run.samples[:, 1:].std(axis=0), 1, atol=0.1)
