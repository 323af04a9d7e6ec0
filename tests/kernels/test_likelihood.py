import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from pbpca.kernels.likelihood import log_likelihood, log_posterior, log_prior, sensitivities
from pbpca.kernels.vector import exp32, log32
from pbpca.prior.table import load_table
from pbpca.stages.identify.climb import difference_steps, reshaped
from pbpca.stages.identify.first_pass import first_pass
from pbpca.stages.identify.problem import BIN_IN_LINE_WIDTHS, set_up
from pbpca.stages.identify.stage import sample_peaks
from pbpca.survey.fit_settings import IdentifySettings
from tests.kernels.plain import limit_spectrum, plain_likelihood
from tests.stages.stars import observed

STARS = [("CHeB", 40, 400), ("RGB", 230, 400), ("dwarf", 2000, 60)]


def prepared(kind, numax, days, *, binning=BIN_IN_LINE_WIDTHS, **identify):
    _, start = observed(kind, numax, days)
    target, spectrum = start.target, start.spectrum
    setup = set_up(
        target, spectrum, load_table(), IdentifySettings(**identify), target.numax, bin_in_line_widths=binning
    )
    return setup, spectrum


@settings(derandomize=True, deadline=None)
@given(st.floats(-55, 55, width=32))
def test_float32_exp_and_log(x):
    assert exp32(np.float32(x)) == pytest.approx(np.exp(x), rel=5e-6)
    assert log32(np.float32(np.exp(x))) == pytest.approx(x, abs=3e-7 * max(abs(x), 1))


@pytest.mark.parametrize("model", ["default", "paper"])
@pytest.mark.parametrize("star", STARS)
def test_compiled_model_is_the_plain_one(star, model):
    setup, _ = prepared(*star, binning=0, model=model)
    even = slice(setup.problem.grid.even_bins)
    for theta in setup.prior.theta(0.5 * setup.prior.draw(np.random.default_rng(0), 5)):
        log_likelihood(theta, setup.problem)
        error = setup.problem.model / limit_spectrum(theta, setup.bins.nu, setup.problem.grid) - 1
        # The default model leaves out the far wings; both interpolate the background.
        assert abs(error[even]).max() < (0.003 if model == "paper" else 0.03)


def test_compiled_multiplets_are_the_plain_ones():
    setup, _ = prepared("dwarf", 2000, 60, binning=0)
    problem, even = reshaped(setup.problem, splitting=3.0, cos_inclination=0.4), slice(setup.problem.grid.even_bins)
    theta = setup.prior.theta(np.zeros(setup.prior.size))
    log_likelihood(theta, problem)
    assert abs(problem.model / limit_spectrum(theta, setup.bins.nu, problem.grid) - 1)[even].max() < 0.01
    assert abs(problem.model / limit_spectrum(theta, setup.bins.nu, setup.problem.grid) - 1)[even].max() > 0.2


@pytest.mark.parametrize("star", STARS)
def test_binned_likelihood_follows_the_plain_one_across_the_posterior(star):
    setup, spectrum = prepared(*star)
    run, plain = (
        sample_peaks(first_pass(setup), IdentifySettings(), np.random.default_rng(0)),
        plain_likelihood(setup, spectrum),
    )
    draws = setup.prior.theta(run.samples[: 6_000_000 // spectrum.power.size])
    fast, slow = np.array([(log_likelihood(theta, setup.problem), plain(theta)) for theta in draws]).T
    assert np.std(slow) > 2
    assert np.std(fast - slow) < 0.8


def test_sensitivities_give_the_plain_gradient():
    setup, spectrum = prepared("CHeB", 40, 400, binning=0, model="paper")
    theta, plain = setup.prior.mean, plain_likelihood(setup, spectrum)
    problem = setup.problem._replace(given=np.empty((0, 4)))
    steps = difference_steps(theta, problem)
    slopes, residuals = sensitivities(theta, steps, problem)
    for k in np.flatnonzero(steps)[:8]:
        nudge = 1e-7 * (np.arange(theta.size) == k)
        expected = (plain(theta + nudge) - plain(theta - nudge)) / 2e-7
        assert slopes[k] @ residuals == pytest.approx(expected, rel=0.05, abs=0.3 * np.linalg.norm(slopes[k]))


def test_posterior_is_prior_times_likelihood():
    setup, _ = prepared("RGB", 230, 400)
    x = setup.prior.draw(np.random.default_rng(1), 1)[0]
    expected = log_prior(x, setup.problem) + log_likelihood(setup.prior.theta(x), setup.problem)
    assert log_posterior(x, setup.problem) == pytest.approx(expected, rel=1e-6)


def test_kde_prior_is_a_mixture_of_gaussians_on_the_neighbours():
    setup, _ = prepared("RGB", 230, 400, prior_kind="kde")
    prior, joint = setup.prior, len(setup.prior.whitening)
    inverse = np.linalg.inv(prior.whitening)
    kernel = multivariate_normal(np.zeros(joint), inverse @ inverse.T)
    first, second = prior.draw(np.random.default_rng(2), 2)
    second[joint:] = first[joint:]
    plain = [np.log(kernel.pdf(x[:joint] - prior.centres @ inverse.T).mean()) for x in (first, second)]
    assert log_prior(first, setup.problem) - log_prior(second, setup.problem) == pytest.approx(plain[0] - plain[1])
