from dataclasses import replace

import numpy as np
import pytest

from pbpca.patterns.p_modes import p_modes
from pbpca.prior.p_modes import DWARF
from pbpca.records.modes import ModeSamples
from pbpca.stages.peakbag.ridges import pattern_draws
from tests.stages.dipoles.stars import assert_recovered, fitted
from tests.stages.peakbag.combs import AMPLITUDE, DNU, dwarf, fit, limit_of, listed_modes, spectrum_of

STAR = dwarf(orders=9)
MODES = listed_modes(STAR, degrees=(0, 1, 2))
PATTERN = {"dnu": DNU, "epsilon": 0.86, "alpha": 0.0, "d01": 0.03 * DNU, "d02": 5.0}


def sweeps(scatter, error, rng, count=200):
    """The posterior of modes that scatter about the pattern, each measured alone."""
    nu = MODES.nu + rng.normal(0, scatter / STAR.envelope(MODES.nu) ** 0.5) + rng.normal(0, error, len(MODES))
    ones = np.ones((count, len(MODES)))
    by_sweep = dict.fromkeys(("width", "amplitude", "splitting"), ones) | {"nu": rng.normal(nu * ones, error)}
    by_row = {"origin": np.arange(len(MODES)), "nu_allowance": np.zeros(len(MODES))}
    return ModeSamples(modes=MODES, present=ones > 0, star={}, **by_sweep, **by_row)


@pytest.mark.parametrize("scatter", [0.1, 0.5])
def test_the_errors_hold_each_ridges_scatter(scatter):
    rng = np.random.default_rng(0)
    stars = [pattern_draws(sweeps(scatter, 0.1, rng), STAR, rng) for _ in range(150)]
    for name, true in PATTERN.items():
        assert 0.58 < np.mean([abs(np.mean(draws[name] < true) - 0.5) < 0.34 for draws in stars]) < 0.82, name


def test_the_values_are_those_of_the_modes_and_not_of_the_identification():
    misled = replace(STAR, d02=5.6, dipole_offset=0.46, visibilities=np.array([1, 1.1, 0.4, 0]))
    values = fit(spectrum_of(limit_of(MODES)), misled, listed_modes(misled)).values
    central = {"dnu_central": DNU, "epsilon_central": 0.86}
    powers = {"visibility_1": 1.5, "visibility_2": 0.6, "envelope_height": 3.1 * AMPLITUDE**2 / DNU}
    for name, true in (PATTERN | central | powers).items():
        assert abs(values[name] - true) < 3 * values[f"{name}_err"] < 0.3 * true + 0.01, name
    assert values["d02_err"] < 0.15
    assert not {"d03", "visibility_3"} & set(values)


def test_the_identifications_pattern_stands_where_the_modes_are_blurred_or_unseen():
    rng = np.random.default_rng(0)
    blurred = sweeps(0.1, 1.0, rng)
    assert set(pattern_draws(blurred, STAR, rng)) == {"d01", "dnu_central", "epsilon_central"}
    unseen = replace(sweeps(0.1, 0.1, rng), present=rng.random(blurred.nu.shape) < 0.55)
    assert pattern_draws(unseen, STAR, rng) == {}


def test_a_mode_far_off_its_ridge_is_measured_where_it_is():
    row = np.argmin(abs(MODES.nu - 995))
    true = MODES.changed(np.array([row]), nu=MODES.nu[row] - 3)
    modes = fit(spectrum_of(limit_of(true), seed=None), STAR, MODES).modes
    found = modes[(modes.l == 2) & (modes.n == MODES.n[row])]
    assert abs(found.nu - true.nu[row]) < found.nu_err / 2


def test_a_dwarfs_fit_goes_on_beyond_the_identified_orders_while_modes_may_show():
    narrow = dwarf(orders=5)
    bright, faint = (
        p_modes(spectrum_of(1), replace(narrow, background_power=np.full(2, level)), DWARF, multiplets=True)
        for level in (1.0, 1000.0)
    )
    assert bright.n[bright.l == 1].min() < narrow.radial.n[0] - 1
    assert faint.n[faint.l == 1].min() == narrow.radial.n[0]


def test_a2_and_a3_are_values_where_they_show_and_limits_where_they_do_not():
    options = {"days": 700, "splitting": 2.0, "inclination": 65, "mode_width": 0.8}
    star, result = fitted("dwarf", 1500, "dipoles", "peakbag", a2=-0.3, a3=0.2, **options)
    assert_recovered(star, result, "a2", "a3", "splitting")
    assert not {"a2_limit", "a3_limit"} & set(result.values)
    values = fitted("dwarf", 1500, "dipoles", "peakbag", **options)[1].values
    assert not {"a2", "a3"} & set(values)
    assert max(values["a2_limit"], values["a3_limit"]) < 0.15


@pytest.mark.parametrize(("inclination", "a2", "a3"), [(42, -0.08, -0.2), (59, -0.55, 0.55)])
def test_resolved_components_get_their_right_m(inclination, a2, a3):
    options = {"days": 900, "splitting": 2.3, "inclination": inclination, "mode_width": 0.7}
    star, result = fitted("dwarf", 2000, "dipoles", "peakbag", a2=a2, a3=a3, **options)
    assert_recovered(star, result, "splitting", "inclination", "a3")
