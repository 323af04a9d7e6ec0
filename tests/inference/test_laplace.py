import numpy as np
import pytest
from scipy.stats import multivariate_normal

from pbpca.inference.laplace import find_peak, prior_scale


def linear_problem(design, data):
    def log_likelihood(x):
        return multivariate_normal.logpdf(data, design @ x)

    return log_likelihood, lambda x: (design.T @ (data - design @ x), design.T @ design)


def test_the_evidence_of_a_linear_model_is_exact():
    rng = np.random.default_rng(0)
    design, data = rng.normal(size=(12, 3)), rng.normal(size=12)
    peak = find_peak(*linear_problem(design, data), np.full(3, 4.0), np.full(3, np.inf), tolerance=1e-9)
    assert peak.ln_z == pytest.approx(multivariate_normal.logpdf(data, cov=np.eye(12) + design @ design.T))
    np.testing.assert_allclose(peak.covariance, np.linalg.inv(np.eye(3) + design.T @ design))


def test_a_peak_beyond_a_bound_stops_on_it_and_the_other_variables_adjust():
    design, data = np.array([[10.0, 0], [10, 10]]), np.array([50.0, 20])
    peak = find_peak(*linear_problem(design, data), np.zeros(2), np.array([1, np.inf]), tolerance=1e-9)
    np.testing.assert_allclose(peak.x, [1, 100 / 101], atol=1e-4)


@pytest.mark.parametrize("scale", [0.3, 1.0, 2.5])
def test_many_measured_variables_give_their_scale_and_unmeasured_ones_the_prior_median(scale):
    rng, precision = np.random.default_rng(1), 100
    measured = rng.normal(0, np.hypot(scale, precision**-0.5), 200)
    covariance = np.eye(200) / (1 + precision)
    assert prior_scale(covariance @ measured * precision, covariance, 0.7, 0.7) == pytest.approx(scale, rel=0.15)
    assert prior_scale(np.zeros(5), np.eye(5), scale, 0.7) == pytest.approx(scale)
