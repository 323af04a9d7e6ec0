import numpy as np
import pytest
from scipy.special import expit

from pbpca.kernels import mixed as kernels
from pbpca.kernels.mixed import PARAMETERS, SIZE, PeakProblem
from pbpca.physics import mixed as physics
from pbpca.physics.rotation import multiplet_shares

DNU, NUMAX = 12.0, 150.0
CENTRE = np.array([80.0, 0.3, 0.0, np.log(0.14), -0.02, 0.0, np.log(0.35), 0.03, np.log(0.03), np.log(0.004), -2.5])
SPREAD = np.array([1.0, 0.3, 1.0, 0.2, 0.02, 0.003, 0.3, 0.05, 0.5, 0.5, 0.5])


def problem(rng, count=40):
    nu, grid = np.sort(rng.uniform(120, 180, count)), np.geomspace(60, 100, 50)
    return PeakProblem(
        nu=nu,
        error=rng.uniform(0.003, 0.02, count) / DNU,
        order=nu / DNU,
        from_centre=(nu - NUMAX) / DNU,
        magnetic=(NUMAX / nu) ** 3,
        other=rng.uniform(0.01, 1, count),
        even_share=0.25,
        dnu=DNU,
        pivot=NUMAX,
        dpi1_grid=grid,
        dpi1_log_prior=np.zeros(grid.size),
        mean=CENTRE,
        sigma=SPREAD,
    )


def plain_log_posterior(point, data):
    x = dict(zip(PARAMETERS, point, strict=True))
    p, q, cos_i = data.order + x["d01"] + x["d01_slope"] * data.from_centre, np.exp(x["ln_q"]), expit(x["logit_cos_i"])
    shift = physics.g_mode_shift(np.c_[[-1, 0, 1]], data.nu / NUMAX, np.exp(x["ln_core"]), x["asymmetry"])
    g = physics.g_phase(data.nu - shift, x["dpi1"], physics.g_phase(data.pivot, x["dpi1"], x["phase"]))
    rate, g_modes = physics.stretch_rate(p, q), DNU / physics.g_spacing(data.nu, x["dpi1"])
    variance = (data.error * (rate + g_modes)) ** 2 + np.exp(2 * x["ln_scatter_g"])
    variance += (np.exp(x["ln_scatter_p"]) * rate) ** 2
    comb = multiplet_shares(1, cos_i) @ physics.comb_density(physics.stretched_phase(p, q) - g, variance)
    off = expit(x["logit_off_pattern"])
    density = data.other + physics.peak_profile(p, q, data.even_share) * (off + (1 - off) * comb)
    z = ((point - data.mean) / data.sigma)[PARAMETERS.index("ln_q") :]
    return np.log(density).sum() + np.log(cos_i * (1 - cos_i)) - z @ z / 2


def explore(points, steps, sweeps, data, rng):
    noise, thresholds = rng.standard_normal((sweeps, SIZE)), rng.standard_exponential((sweeps, SIZE))
    return kernels.explore(points, steps, noise, thresholds, data)


@pytest.mark.parametrize("seed", range(4))
def test_the_posterior_equals_its_plain_twin(seed):
    rng = np.random.default_rng(seed)
    data, points = problem(rng), CENTRE + SPREAD * rng.standard_normal((10, SIZE))
    # The kernel's sine is good to 1e-6, and the comb's teeth are a hundredth of a turn wide.
    plain = [plain_log_posterior(point, data) for point in points]
    assert explore(points, SPREAD, 0, data, rng) == pytest.approx(plain, abs=0.01)


def test_chains_end_at_their_best_point_and_hold_what_has_no_step():
    rng = np.random.default_rng(0)
    data, starts = problem(rng), CENTRE + SPREAD * rng.standard_normal((5, SIZE))
    points, is_free = starts.copy(), np.arange(SIZE) % 3 > 0
    values = explore(points, 0.2 * SPREAD * is_free, 30, data, rng)
    assert values == pytest.approx([plain_log_posterior(point, data) for point in points], abs=0.01)
    assert np.all(values > [plain_log_posterior(start, data) + 1 for start in starts])
    assert np.array_equal(points[:, ~is_free], starts[:, ~is_free])


def test_a_period_spacing_outside_the_prior_is_impossible():
    rng = np.random.default_rng(0)
    assert explore(np.array([[101.0, *CENTRE[1:]]]), SPREAD, 0, problem(rng), rng) < -1e20


def test_the_scan_equals_its_plain_twin():
    rng, trials, peaks, columns = np.random.default_rng(0), 30, 12, 32
    g = rng.integers(kernels.FINE_PHASES, size=(trials, peaks, 3), dtype=np.uint8)
    shapes = columns, (peaks, columns), (peaks, kernels.FINE_PHASES, columns)
    first, floor, combs = (rng.random(shape, np.float32) for shape in shapes)
    components = combs[np.arange(peaks)[:, None], g]  # trials x peaks x m x columns
    shares = multiplet_shares(1, np.array([np.sqrt(1 / 3), 0])).T
    plain = np.hstack([first * np.prod(floor + by_m @ components, axis=1) for by_m in shares])
    best, choice = kernels.scan(g, first, floor, combs)
    assert best == pytest.approx(plain.max(axis=1), rel=1e-5)
    assert np.array_equal(choice, plain.argmax(axis=1))
