import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from pbpca.kernels import mixed as mx

MEAN = np.array([0, 0.3, 0, np.log(0.15), -0.02, 0, np.log(0.35), np.log(0.1), np.log(0.02), np.log(0.003), -2.5])
SIGMA = np.array([1, 1, 1, 0.3, 0.02, 0.003, 0.7, 0.9, 1.0, 0.8, 0.9])


def problem_at(nu, stray=0.05):
    grid = np.linspace(60, 100, 50)
    return mx.PeakProblem(
        nu=nu,
        error=np.full(nu.size, 5e-4),
        order=nu / 12 - 1.75,
        from_centre=(nu - 150) / 12,
        stray=np.full(nu.size, stray),
        dnu=12.0,
        pivot=149.0,
        dpi1_grid=grid,
        dpi1_log_prior=np.full(grid.size, -np.log(40)),
        mean=MEAN,
        sigma=SIGMA,
    )


def draw(rng):
    x = rng.normal(MEAN, SIGMA)
    x[mx.DPI1], x[mx.PHASE] = rng.uniform(61, 99), rng.uniform(-0.2, 0.8)
    return x


def plain_densities(x, data):
    q, core, envelope, scatter_g, scatter_p = np.exp(x[[mx.Q, mx.CORE, mx.ENVELOPE, mx.SCATTER_G, mx.SCATTER_P]])
    theta_p = np.pi * (data.order + x[mx.D01] + x[mx.SLOPE] * data.from_centre)
    p_rate = q / (np.sin(theta_p) ** 2 + q**2 * np.cos(theta_p) ** 2)
    g_rate = 1e6 * data.dnu / (x[mx.DPI1] * data.nu**2)
    variance = (data.error * (p_rate + g_rate)) ** 2 + scatter_g**2 + (scatter_p * p_rate) ** 2

    def tooth(u):
        return (1 + np.sin(np.pi * u) ** 2 / (3 * np.pi**2 * variance)) ** -2

    mean_tooth = tooth(np.arange(4000)[:, None] / 4000).mean(axis=0)
    cosine, comb = expit(x[mx.TILT]), 0
    for m in (-1, 0, 1):
        g = x[mx.PHASE] + 1e6 * (1 / (data.nu - m * core) - 1 / data.pivot) / x[mx.DPI1]
        u = np.arctan(np.tan(theta_p) / q) / np.pi - m * core * envelope / data.dnu * p_rate - g
        comb += ((1 - cosine**2) / 2 if m else cosine**2) * tooth(u) / mean_tooth
    lost = expit(x[mx.LOST])
    return data.stray + (mx.EVEN_SHARE + (1 - mx.EVEN_SHARE) * p_rate) * (lost + (1 - lost) * comb)


@pytest.mark.parametrize("seed", range(6))
def test_the_posterior_equals_its_plain_twin(seed):
    rng = np.random.default_rng(seed)
    data, x = problem_at(np.sort(rng.uniform(110, 190, 75))), draw(rng)
    prior = stats.norm.logpdf(x, MEAN, SIGMA)[mx.Q :].sum() + stats.logistic.logpdf(x[mx.TILT]) - np.log(40)
    assert mx.log_posterior(x, data) == pytest.approx(np.log(plain_densities(x, data)).sum() + prior, abs=0.01)


def test_no_choice_of_parameters_gains_on_peaks_that_lie_anywhere():
    rng = np.random.default_rng(1)
    for _ in range(4):
        x = draw(rng)
        ratios = [np.exp(mx.log_likelihood(x, problem_at(np.array([nu]), 0))) for nu in np.linspace(114, 186, 6000)]
        assert np.mean(ratios) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(("index", "value"), [(mx.DPI1, 59.0), (mx.DPI1, 101.0), (mx.PHASE, 0.9), (mx.Q, 0.1)])
def test_the_prior_has_bounds(index, value):
    x = draw(np.random.default_rng(0))
    x[index] = value
    assert mx.log_posterior(x, problem_at(np.array([150.0]))) < -1e20


def test_a_chain_without_peaks_samples_the_prior():
    rng = np.random.default_rng(2)
    chain, _ = mx.explore(draw(rng), SIGMA.copy(), 20_000, problem_at(np.empty(0)), rng)
    assert (chain.mean(axis=0) - MEAN)[mx.Q :] / SIGMA[mx.Q :] == pytest.approx(0, abs=0.1)
    assert chain.std(axis=0)[mx.Q :] == pytest.approx(SIGMA[mx.Q :], rel=0.1)


def test_the_scan_equals_its_plain_twin():
    rng = np.random.default_rng(3)
    g, stretch = rng.integers(0, mx.FINE_PHASES, (40, 25, 3), np.uint8), rng.integers(-900, 900, 25)
    floor, teeth = rng.random(25), rng.exponential(size=(25, mx.FINE_PHASES, mx.PHASES))
    parts = teeth[np.arange(25)[:, None], (g - stretch[:, None]) % mx.FINE_PHASES]
    densities = np.concatenate([parts.mean(axis=2), parts[:, :, ::2].mean(axis=2)], axis=-1) + floor[:, None]
    ln_l = np.log(densities).sum(axis=1)
    best, choice = mx.scan(g, stretch, floor, teeth)
    assert best == pytest.approx(ln_l.max(axis=1))
    assert np.array_equal(choice, ln_l.argmax(axis=1))
