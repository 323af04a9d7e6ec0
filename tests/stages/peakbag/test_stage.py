from dataclasses import replace

import numpy as np
import pytest

from pbpca.inference.summary import ONE_SIGMA
from pbpca.physics.profile import lorentzian
from pbpca.records.modes import ModeList
from tests.stages.peakbag.combs import (
    AMPLITUDE,
    DNU,
    FREQUENCY,
    NUMAX,
    WIDTH,
    dwarf,
    fit,
    limit_of,
    listed_modes,
    spectrum_of,
)

STAR = dwarf()
MODES = listed_modes(STAR, degrees=(0, 1, 2))
SPECTRUM = spectrum_of(limit_of(MODES, asymmetry=-0.02))


@pytest.fixture(scope="module")
def fitted():
    return fit(SPECTRUM, STAR, MODES)


def line(nu, **columns):
    usual = {"l": 1, "nu_sigma": 0.3, "width": 0.5, "width_sigma": 0.4, "amplitude": 5, "amplitude_sigma": 0.4}
    return ModeList.of(nu=nu, **usual | {"nu_start": nu, "present_start": 1} | columns)


def causes(result):
    return " / ".join(f"{finding.flag}: {finding.cause}" for finding in result.findings)


def test_a_dwarf_gives_its_modes_and_its_values_within_their_errors(fitted):
    assert not fitted.flags
    assert fitted.modes.p_detect.min() > 0.9
    misses = (fitted.modes.nu - np.sort(MODES.nu)) / fitted.modes.nu_err
    assert 0.6 < misses.std() < 1.4
    truth = {"splitting": 1, "inclination": 60, "asymmetry": -0.02, "mode_width": WIDTH, "amplitude": AMPLITUDE}
    for name, value in truth.items():
        error = fitted.values[f"{name}_err"]
        assert abs(fitted.values[name] - value) < 3 * error < abs(value)
        assert error == pytest.approx((fitted.values[f"{name}_err_low"] + fitted.values[f"{name}_err_high"]) / 2)
    np.testing.assert_allclose(fitted.modes.splitting[fitted.modes.l > 0], fitted.values["splitting"], rtol=1e-3)
    covariance = fitted.arrays["nu_covariance"]
    np.testing.assert_allclose(covariance.diagonal(), fitted.modes.nu_err**2)
    assert np.linalg.eigvalsh(covariance).min() > 0


def test_a_star_that_shows_no_rotation_gets_a_limit():
    values = fit(spectrum_of(limit_of(MODES, splitting=0)), STAR, MODES).values
    assert not {"splitting", "inclination"} & set(values)
    assert 0 < values["splitting_limit"] < WIDTH / 2


def test_each_multiplet_may_have_its_own_splitting_and_the_asymmetry_may_be_held():
    true = np.array([0.6, 1.0, 1.6])
    modes = line([950, 1000, 1050], amplitude=12, multiplet=1, splitting=1, splitting_sigma=0.5)
    result = fit(spectrum_of(limit_of(modes, splitting=true)), STAR, modes)
    assert np.all(abs(result.modes.splitting - true) < 3 * result.modes.splitting_err)
    assert result.modes.splitting_err.max() < 0.25
    assert not {"asymmetry", "splitting"} & set(result.values)


@pytest.mark.parametrize("count", [50, 333, 600, 2500])
def test_the_stored_samples_give_the_catalogues_percentiles(count):
    faint = dwarf(orders=3)
    modes = listed_modes(faint).changed(listed_from=0)
    result = fit(SPECTRUM, faint, modes, samples=count)
    assert len(result.posterior.samples) == count
    assert result.modes.p_detect.min() < 0.9
    for name in ("nu", "width", "amplitude"):
        stored = np.array([result.posterior[f"{name}_{row}"] for row in range(len(result.modes))])
        low, median, high = np.percentile(stored, ONE_SIGMA, axis=1)
        table = [getattr(result.modes, name + suffix) for suffix in ("", "_err_low", "_err_high")]
        np.testing.assert_allclose(table, [median, median - low, high - median], rtol=1e-9)
    assert result.values["mode_width"] == pytest.approx(np.median(result.posterior["mode_width"]))


def test_gaps_narrow_a_frequencys_error_by_a_stored_factor():
    lag = np.linspace(0, 1 / 0.08 / 0.0864, 2000)
    window = np.where(lag > 0, 0.7, 1) * (1 - lag / lag[-1])
    result = fit(replace(SPECTRUM, window_lag=lag, window=window, weight=0.7 * SPECTRUM.weight), STAR, MODES)
    low, _, high = np.percentile(result.posterior["nu_10"], ONE_SIGMA)
    assert result.arrays["gap_factor"][10] == pytest.approx(np.sqrt(0.7), rel=0.03)
    assert result.modes.nu_err[10] == pytest.approx(result.arrays["gap_factor"][10] * (high - low) / 2)


def test_unresolved_power_is_fitted_and_is_no_mode():
    hump = line([1012], source="unresolved", width=6, amplitude=9)
    spectrum = spectrum_of(limit_of(MODES + hump))
    result = fit(spectrum, STAR, MODES + hump)
    assert len(result.modes) == len(MODES)
    assert result.diagnostics.misfit < 1 < fit(spectrum, STAR, MODES).diagnostics.misfit


def test_rows_that_take_turns_on_a_peak_are_one_mode():
    result = fit(spectrum_of(limit_of(line([1000]))), STAR, line([999.9, 1000.1], ln_odds=-5, n_g=[7, 8]))
    assert len(result.modes) == 1
    assert result.modes.p_detect[0] > 0.99
    assert np.isnan(result.modes.n_g[0])


def test_a_peak_that_two_degrees_could_explain_has_the_probability_of_each():
    modes = line([1000, 1000], l=[1, 3], ln_odds=[-6 + np.log(3), -6], listed_from=0)
    found = fit(spectrum_of(limit_of(line([1000]))), STAR, modes).modes
    np.testing.assert_allclose(found.p_degree[np.argsort(found.l)], [0.75, 0.25], atol=0.06)


def test_two_modes_that_trade_peaks_are_sure_to_be_there_and_unsure_of_their_degrees():
    modes = line([1003, 1003], l=[1, 2], nu_sigma=3, nu_start=[1000, 1006])
    found = fit(spectrum_of(limit_of(line([1000, 1006]))), STAR, modes).modes
    assert found.p_detect.tolist() == [1, 1]
    np.testing.assert_allclose(found.p_degree, 0.5, atol=0.12)


def test_a_chain_that_seldom_passes_between_peaks_is_not_converged(monkeypatch):
    monkeypatch.setattr("pbpca.stages.peakbag.sampling.MOST_RUNS", 8)  # given long enough, this one does mix
    centres = np.arange(700, 1300, 20)
    peaks = line(np.r_[centres - 2, centres + 2], width=0.1, amplitude=np.tile(np.geomspace(3, 12, centres.size), 2))
    modes = line(
        centres, nu_start=centres - 2, nu_sigma=np.inf, nu_min=centres - 9, nu_max=centres + 9, ln_odds=30, width=0.1
    )
    results = [fit(spectrum_of(limit_of(peaks), None), STAR, modes, seed, sweeps=200, samples=200) for seed in range(3)]
    result = sorted(results, key=lambda each: each.values["rhat_max"])[1]  # R-hat is itself noisy: take the median
    assert "not_converged: the largest R-hat" in causes(result)
    assert result.values["rhat_max"] == result.arrays["rhat"].max() > 1.2


def test_power_that_no_row_explains_is_a_misfit():
    extra = sum(lorentzian(FREQUENCY, nu + x * DNU, 2, 60) for nu in STAR.radial.nu for x in (0.15, 0.3, 0.7))
    assert "poor_residuals: the rms" in causes(fit(spectrum_of(limit_of(MODES) + extra), STAR, MODES))


def test_a_central_radial_mode_that_the_data_rule_out_is_flagged():
    is_central = (MODES.l == 0) & (abs(MODES.nu - NUMAX) < DNU / 2)
    found = causes(fit(spectrum_of(limit_of(MODES[~is_central])), STAR, MODES))
    assert found == "poor_residuals: the lowest p_detect of a central radial mode"


def test_a_radial_ridge_with_no_quadrupoles_beside_it_is_flagged():
    found = causes(fit(spectrum_of(limit_of(MODES[MODES.l < 2])), STAR, MODES))
    assert found == "poor_residuals: ln odds that the central l=2 modes are there"


def test_a_radial_ridge_that_is_too_faint_is_flagged():
    modes = MODES.changed(amplitude=MODES.amplitude * np.where(MODES.l == 0, 0.7, 1.6))
    assert (
        causes(fit(spectrum_of(limit_of(modes)), STAR, modes)) == "poor_residuals: the radial modes' share of the power"
    )
