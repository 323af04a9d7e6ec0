import numpy as np
import pytest
from scipy.integrate import quad

from pbpca.kernels import chain
from pbpca.kernels.profiles import PHASES, tabulate

STEP, BINS = 0.05, 200
NU = 10 + STEP * np.arange(BINS)


def plain_line(nu, width, amplitude):
    edges = np.append(NU, NU[-1] + STEP) - STEP / 2
    return amplitude**2 / np.pi * np.diff(np.arctan(2 * (edges - nu) / width), axis=-1) / STEP


def model_of(power, means, sigmas, *, degree=0, ln_odds=0.0, rivals=(), pairs=()):
    count = len(means)
    spans = np.array([[0, BINS, BINS * term] for term in range(count + 1)])
    model = chain.Model(
        power=power.astype(np.float32),
        weight=np.ones(BINS, np.float32),
        start=NU[0],
        step=STEP,
        nyquist=1e9,
        profiles=tabulate((0.005, 3.0), STEP, BINS, np.empty(0), np.empty(0)),
        spans=spans,
        gain=np.ones(count),
        degree=np.full(count, degree),
        ln_odds=np.zeros(count) + ln_odds,
        mean=np.array(means, float),
        precision=np.array([np.eye(count) / sigma**2 for sigma in sigmas]),
        tied=count,
        bounds=np.tile([[10.0, 20], [-5, 1], [-9, 9]], (count, 1, 1)),
        shapes=np.ones(BINS * (count + 1), np.float32),
        level_sigma=1e-4,
        max_splitting=0.0,
        rivals=np.array(rivals, int).reshape(-1, 2),
        pairs=np.array(pairs, int).reshape(-1, 2),
        shadows=np.empty((0, 3)),
    )
    state = chain.State(
        modes=model.mean.copy(),
        present=np.arange(count) == 0,
        needed=np.zeros(count),
        levels=np.zeros(1),
        rotation=np.array([0.0, 0.5]),
        strides=np.full((count + 2, 3), 0.1),
        parts=np.zeros(BINS * (count + 1), np.float32),
        total=np.zeros(BINS, np.float32),
    )
    return model, state


@pytest.mark.parametrize("width", [0.01, 0.07, 0.8])
def test_tabulated_multiplet_is_the_plain_one(width):
    model, _ = model_of(np.ones(BINS), [[15, 0, 0]], [1, 1, 1], degree=1)
    drawn, cos_i = np.empty(BINS, np.float32), 0.6
    chain.draw_mode(model, 0, np.array([15.013, np.log(width), np.log(2)]), np.array([0.4, cos_i]), drawn)
    shares = {-1: (1 - cos_i**2) / 2, 0: cos_i**2, 1: (1 - cos_i**2) / 2}
    plain = sum(share * plain_line(15.013 + 0.4 * m, width, 2) for m, share in shares.items())
    # Linear interpolation over 1/8 bin errs most beside a line that is narrower than the bin.
    np.testing.assert_allclose(drawn, plain, rtol=0.005, atol=0.005 * plain.max())


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_multiplets_keep_their_power(degree):
    assert sum(chain.multiplet_share(degree, m, 0.37) for m in range(-degree, degree + 1)) == pytest.approx(1)


def test_windowed_profile_is_the_transform_of_the_windowed_autocovariance():
    lags = np.linspace(0, 1 / STEP, 2001)
    window = (1 - lags * STEP) * (1 + np.cos(2 * np.pi * lags * 0.3)) / 2
    table = tabulate((0.04, 0.05), STEP, 60, lags, window).table
    for bins, phase in ((0, 0), (1, 3), (6, 0), (-7, 5)):
        offset = (bins - phase / PHASES) * STEP

        def integrand(t, offset=offset):
            return 2 * np.exp(-np.pi * 0.04 * t) * np.interp(t, lags, window) * np.cos(2 * np.pi * offset * t)

        assert table[0, phase, 60 + bins] == pytest.approx(
            quad(integrand, 0, 1 / STEP, epsabs=1e-3, limit=200)[0], abs=0.01
        )


def test_chain_agrees_with_brute_force_on_a_marginal_mode():
    rng = np.random.default_rng(3)
    power = (1 + plain_line(15.1, 0.2, 0.8)) * rng.exponential(size=BINS)
    mean, sigmas = [15, np.log(0.2), np.log(0.8)], [0.3, 0.4, 0.4]
    draws = rng.normal(mean, sigmas, (30_000, 3))
    limit = 1 + plain_line(draws[:, :1], np.exp(draws[:, 1:2]), np.exp(draws[:, 2:]))
    ratio = np.exp(-np.sum(np.log(limit) + power / limit - power, axis=1))
    ln_odds = -np.log(ratio.mean())  # so that the right answer is one half

    model, state = model_of(power, [mean], sigmas, ln_odds=ln_odds)
    modes, present, _, _ = chain.run_chain(model, state, 20_000, 0.0, rng)
    assert present.mean() == pytest.approx(0.5, abs=0.04)
    np.testing.assert_allclose(modes[present].mean(axis=0), np.average(draws, axis=0, weights=ratio), atol=0.03)


def test_rivals_share_a_strong_peak_by_their_prior_odds():
    rng = np.random.default_rng(4)
    power = (1 + plain_line(15, 0.2, 5)) * rng.exponential(size=BINS)
    means = [[15, np.log(0.2), np.log(5)]] * 2
    model, state = model_of(power, means, [0.3, 0.4, 0.4], ln_odds=np.log([3e-6, 1e-6]), rivals=[[0, 1]])
    _, present, _, _ = chain.run_chain(model, state, 6000, 0.0, rng)
    np.testing.assert_allclose(present.mean(axis=0), [0.75, 0.25], atol=0.04)


def test_a_tied_pair_shares_a_strong_peak_by_its_marginal_priors():
    rng = np.random.default_rng(5)
    centres, sigmas, odds = np.array([15.3, 13.8]), np.array([0.5, 0.7]), np.array([1e-6, 2e-6])
    means = [[centre, np.log(0.2), np.log(5)] for centre in centres]
    model, state = model_of(1 + plain_line(15, 0.2, 5), means, [1, 0.4, 0.4], ln_odds=np.log(odds), pairs=[[0, 1]])
    model.precision[chain.NU] = np.linalg.inv(np.outer(sigmas, sigmas) * [[1, 0.8], [0.8, 1]])
    _, present, _, _ = chain.run_chain(model, state, 20_000, 0.0, rng)
    expected = odds * np.exp(-0.5 * ((15 - centres) / sigmas) ** 2) / sigmas
    np.testing.assert_allclose(present.mean(axis=0), expected / expected.sum(), atol=0.02)
