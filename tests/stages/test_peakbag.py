from dataclasses import replace

import numpy as np
import pytest

from pbpca import pipeline, simulate
from pbpca.curves import background
from pbpca.mode_table import ModeTable
from pbpca.records import DETECTED, Target
from pbpca.results import StarResult
from pbpca.stages.peakbag.layout import cut_envelope
from pbpca.stages.peakbag.misfit import has_faint_radial_ridge
from pbpca.stages.peakbag.ratios import separation_ratios
from pbpca.stages.peakbag.roster import regular_modes
from pbpca.stages.peakbag.star import Star
from pbpca.stages.peakbag.trace import effective_size, split_rhat
from pbpca.survey.settings import Settings
from tests.stages.stars import fitted, observed, radial_miss

STAGES = ("identify", "dipoles", "peakbag")


def pulls(star, modes, degrees, column="nu"):
    truth, found = simulate.true_modes(star), modes[(modes.p_detect >= DETECTED) & np.isin(modes.l, degrees)]
    true = [
        getattr(truth, column)[(truth.l == l) & (truth.n == n)].mean() for l, n in zip(found.l, found.n, strict=True)
    ]
    return (getattr(found, column) - true) / getattr(found, f"{column}_err")


def test_a_giant_with_a_glitch():
    star, start = observed("RGB", 150, 1000, glitch=0.015)
    result = fitted(start, *STAGES)
    assert result.flags == ()
    assert radial_miss(star, result.modes) < 0.04
    for column in ("nu", "width", "amplitude"):
        errors = pulls(star, result.modes, [0], column)
        assert errors.size >= 6
        assert 0.3 < np.sqrt(np.mean(errors**2)) < 2
    dipoles, truth = (
        result.modes[(result.modes.l == 1) & (result.modes.p_detect >= DETECTED)],
        simulate.true_modes(star),
    )
    assert len(dipoles) > 15
    assert np.mean(abs(dipoles.nu[:, None] - truth.nu).min(axis=1) < 0.04) > 0.9


def test_a_rotating_dwarf():
    star, start = observed("dwarf", 2400, 300, splitting=1.5, inclination=65.0, mode_width=1.0)
    result = fitted(start, *STAGES)
    errors = pulls(star, result.modes, [0, 1, 2])
    assert errors.size > 20
    assert 0.6 < errors.std() < 1.5
    for name in ("splitting", "inclination"):
        assert abs(result.values[name] - getattr(star, name)) < 3.5 * result.values[f"{name}_err"]
    arrays = result.peakbag.arrays
    assert np.median(arrays["ratio"][arrays["ratio_kind"] == 2]) == pytest.approx(star.d02 / star.dnu, rel=0.05)


def test_a_star_that_does_not_rotate_gets_a_limit():
    values = fitted(observed("dwarf", 2400, 90, splitting=0.0)[1], *STAGES).values
    assert "splitting" not in values
    assert 0 < values["splitting_limit"] < 1


def test_a_clear_splitting_is_measured_near_the_pole_too():
    _, start = observed("dwarf", 2400, 700, splitting=2.0, inclination=24.0, mode_width=0.7)
    values = fitted(start, *STAGES).values
    assert values["inclination"] < 30
    assert abs(values["splitting"] - 2) < 3.5 * values["splitting_err"]


def test_a_mode_is_detected_only_where_the_data_hold_it():
    star, start = observed("RGB", 120, 400)
    identified, spectrum = fitted(start, "identify"), start.spectrum
    radial = identified.modes.nu[identified.modes.l == 0]
    masked, removed, kept = (radial[np.argmin(abs(radial - star.numax - k * star.dnu))] for k in (-1, 1, 0))
    noise = background(identified.identify, spectrum.frequency) * np.random.default_rng(0).exponential(
        size=spectrum.power.size
    )
    spoilt = replace(
        spectrum,
        weight=spectrum.weight * (abs(spectrum.frequency - masked) > 0.45 * star.dnu),
        power=np.where(abs(spectrum.frequency - removed) < 0.3 * star.dnu, noise, spectrum.power).astype(np.float32),
    )
    result = fitted(replace(identified, spectrum=spoilt), "peakbag")
    modes = result.modes[result.modes.l == 0]
    p_masked, p_removed, p_kept = (modes.p_detect[np.argmin(abs(modes.nu - nu))] for nu in (masked, removed, kept))
    assert 0.1 < p_masked < 0.85
    assert p_removed < 0.02 < 0.99 < p_kept
    assert "poor_residuals" in result.flags


def test_a_radial_ridge_put_on_the_mixed_modes_is_flagged():
    star, start = observed("clump", 35, 1000, dipole_power=0.5)
    swapped = {"identify": {"priors": {"epsilon": [star.epsilon + 0.5, 0.01], "dnu": [star.dnu, 0.001]}}}
    for settings, is_swapped in (({}, False), (swapped, True)):
        result = fitted(start, "identify", "peakbag", settings=settings)
        seen = Star.of(result.spectrum, result.identify, None)
        assert has_faint_radial_ridge(seen, cut_envelope(seen, regular_modes(seen)), result.modes) == is_swapped
        assert ("poor_residuals" in result.flags) == is_swapped


@pytest.mark.parametrize(("kind", "numax"), [("clump", 40), ("RGB", 110)])
def test_two_giants_whose_envelopes_overlap_are_flagged(kind, numax):
    rng = np.random.default_rng(0)
    blend = simulate.Blend(
        first=simulate.draw_star(kind, numax, rng), second=simulate.draw_star("RGB", 1.2 * numax, rng)
    )
    start = StarResult(target=Target(id="blend"), spectrum=simulate.make_spectrum(blend, rng, days=1400))
    assert "second_oscillator" in fitted(start, "identify", "peakbag").flags


def test_without_the_dipoles_stage_only_even_degrees_are_listed():
    result = fitted(observed("RGB", 120, 400)[1], *STAGES, settings={"dipoles": {"enabled": False}})
    assert set(result.modes.l) == {0, 2}


def test_a_flattened_spectrum():
    star, start = observed("RGB", 120, 400)
    spectrum = start.spectrum
    cut = abs(spectrum.frequency - star.numax) < 4 * star.dnu
    ratio = (spectrum.power / background(fitted(start, "identify").identify, spectrum.frequency)).astype(np.float32)
    flat = replace(
        spectrum,
        frequency=spectrum.frequency[cut],
        power=ratio[cut],
        weight=spectrum.weight[cut],
        flattened=True,
        unit="snr",
    )
    result = fitted(replace(start, spectrum=flat), *STAGES)
    assert radial_miss(star, result.modes) < 0.06
    assert background(result.identify, star.numax) == pytest.approx(1, abs=0.2)


def test_nightly_gaps_are_flagged():
    rng = np.random.default_rng(0)
    star, time = simulate.draw_star("RGB", 150, rng), np.arange(0, 300, 1 / 48)
    lightcurve = simulate.make_lightcurve(star, rng, time=time[time % 1 < 0.35])
    assert "poor_window" in pipeline.analyse(simulate.make_target(star, "a", rng), Settings(), lightcurve).flags


def test_ratios_of_an_even_comb():
    n, l = np.tile(np.arange(18, 23), 3), np.repeat([0, 1, 2], 5)
    nu = 100 * (n + l / 2) - np.array([0, 3, 8])[l]
    modes = ModeTable.of(n=n, l=l, nu=nu, p_detect=np.ones(15))
    ratios = separation_ratios(modes, nu + np.random.default_rng(0).normal(0, 0.01, (500, 15)))
    for kind, expected in ((2, 0.08), (1, 0.03), (10, 0.03)):
        np.testing.assert_allclose(
            ratios["ratio"][ratios["ratio_kind"] == kind], [expected] * (4 if kind == 2 else 3), atol=1e-4
        )
    assert ratios["ratio_covariance"][0, 0] == pytest.approx(2e-8, rel=0.25)


def test_convergence_figures():
    noise = np.random.default_rng(0).normal(size=(4000, 3))
    noise[:, 1] = np.repeat(noise[:400, 1], 10)
    noise[2000:, 2] += 3
    np.testing.assert_allclose(effective_size(noise)[:2], [4000, 400], rtol=0.3)
    assert split_rhat(noise)[0] < 1.01 < 1.5 < split_rhat(noise)[2]
