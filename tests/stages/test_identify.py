from dataclasses import replace

import numpy as np
import pytest

from pbpca import simulate
from pbpca.prior.table import load_table
from pbpca.records import InputError, Measured
from pbpca.stages.identify.first_pass import first_pass
from pbpca.stages.identify.problem import set_up
from pbpca.stages.identify.quality import ridge_odds
from pbpca.stages.identify.rotation import fit_rotation
from pbpca.survey.fit_settings import IdentifySettings
from tests.stages.stars import fitted, observed, radial_miss

GIANT = ("RGB", 120, 400)
BLIND = {"numax": None, "teff": None, "bp_rp": None}


@pytest.mark.parametrize(
    "case", [GIANT, ("CHeB", 38, 700), ("subgiant", 700, 120), ("dwarf", 2400, 90), ("RGB", 9, 1400)]
)
@pytest.mark.parametrize("given", [{}, BLIND], ids=["given", "blind"])
def test_injected_values_are_recovered(case, given):
    star, start = observed(*case)
    result = fitted(start, "identify", **given)
    assert (result.status, result.flags) == ("ok", ())
    assert radial_miss(star, result.modes) < 0.15
    for name in ("numax", "dnu", "epsilon", "d02"):
        assert abs(result.values[name] - getattr(star, name)) < 4 * result.values[f"{name}_err"]
    assert result.values["dnu_err"] < 0.01 * star.dnu


def test_a_quadrupole_mode_is_one_order_below_its_radial_mode():
    modes = fitted(observed(*GIANT)[1], "identify").modes
    assert list(modes.l[:2]) == [2, 0]
    np.testing.assert_array_equal(modes.n[modes.l == 2], modes.n[modes.l == 0] - 1)


@pytest.mark.parametrize("given", [{}, BLIND], ids=["given", "blind"])
def test_background_alone_is_no_detection(given):
    result = fitted(observed(*GIANT, modes=False)[1], "identify", "peakbag", **given)
    assert result.status == "no_detection"
    assert (len(result.modes), result.peakbag) == (0, None)
    assert "numax" not in result.values


@pytest.mark.parametrize(
    "identify",
    [{"model": "paper"}, {"prior_kind": "kde"}, {"latent": "erank"}, {"latent": "jolliffe", "orders": 5}],
    ids=str,
)
def test_other_models_and_priors(identify):
    star, start = observed(*GIANT)
    result = fitted(start, "identify", "peakbag", settings={"identify": identify})
    assert radial_miss(star, result.identify.modes) < 0.3
    assert radial_miss(star, result.modes) < 0.1
    if orders := identify.get("orders", 7 if "model" in identify else None):
        assert np.sum(result.modes.l == 0) == orders


def test_a_prior_can_be_overridden():
    priors = {"mode_width": {"min": 0.5, "max": 0.6}, "d02": [1.4, 0.0001]}
    posterior = fitted(observed(*GIANT)[1], "identify", settings={"identify": {"priors": priors}}).identify.posterior
    assert 0.5 <= np.median(posterior["mode_width"]) <= 0.6
    assert np.median(posterior["d02"]) == pytest.approx(1.4, abs=0.001)


@pytest.mark.parametrize(("name", "factor"), [("numax", 1.2), ("numax", 0.8), ("numax", 0.4), ("dnu", 1.15)])
def test_a_wrong_given_value_is_overruled_and_flagged(name, factor):
    star, start = observed(*GIANT)
    result = fitted(start, "identify", **{name: Measured(factor * getattr(star, name))})
    assert radial_miss(star, result.modes) < 0.15
    assert result.flags == (f"{name}_conflict",)


def test_tiny_given_sigmas_do_not_narrow_the_result():
    star, start = observed(*GIANT)
    loose, tight = (
        fitted(start, "identify", numax=Measured(star.numax, sigma), dnu=Measured(star.dnu, sigma / 10)).values
        for sigma in (1, 1e-4)
    )
    assert tight["numax_err"] == pytest.approx(loose["numax_err"])
    assert tight["dnu_err"] == pytest.approx(loose["dnu_err"])


def test_a_star_above_nyquist_is_flagged_at_its_true_frequencies():
    star, start = observed("RGB", 330, 700, cadence=simulate.LONG_CADENCE)
    result = fitted(start, "identify", **BLIND)
    assert "nyquist" in result.flags
    assert radial_miss(star, result.modes) < 0.15


@pytest.mark.parametrize("scale", [1e-12, 1e3])
def test_the_scale_of_the_power_changes_only_its_unit(scale):
    _, start = observed(*GIANT)
    plain = fitted(start, "identify")
    scaled = fitted(replace(start, spectrum=replace(start.spectrum, power=start.spectrum.power * scale)), "identify")
    assert np.all(abs(scaled.modes.nu - plain.modes.nu) < 0.5 * plain.modes.nu_err)
    assert (plain.labels["power_unit"], scaled.labels["power_unit"]) == ("ppm^2/uHz", "file")


def test_a_spectrum_that_does_not_reach_numax_says_so():
    with pytest.raises(InputError, match="does not reach numax = 2000"):
        fitted(observed(*GIANT)[1], "identify", numax=Measured(2000))


def test_the_seed_fixes_the_result():
    first, again, other = (fitted(observed(*GIANT)[1], "identify", settings={"seed": seed}) for seed in (1, 1, 2))
    assert first.values == again.values != other.values


@pytest.mark.parametrize("inclination", [10.0, 50.0, 88.0])
def test_a_split_dipole_mode_is_not_taken_for_a_pair(inclination):
    star, start = observed("dwarf", 3000, 200, splitting=3.0, inclination=inclination, mode_width=1.0)
    result = fitted(start, "identify")
    assert result.flags == ()
    assert radial_miss(star, result.modes) < 0.15
    assert result.values["d02"] == pytest.approx(star.d02, rel=0.1)


def test_a_split_dipole_mode_that_is_taken_for_a_pair_loses_its_odds():
    star, start = observed("dwarf", 3000, 200, splitting=3.0, inclination=88.0, mode_width=1.0)
    unsplit = first_pass(set_up(start.target, start.spectrum, load_table(), IdentifySettings(), start.target.numax))
    rotation = fit_rotation(unsplit, unsplit.peaks[0])
    assert rotation.splitting == pytest.approx(star.splitting, rel=0.1)
    assert ridge_odds(unsplit, unsplit.peaks[0], 1.0) == rotation.ln_odds_ridge < 0


def test_two_stars_in_one_aperture_are_flagged():
    rng = np.random.default_rng(0)
    blend = simulate.Blend(
        first=simulate.draw_star("RGB", 50, rng), second=simulate.draw_star("RGB", 140, rng), share=0.3
    )
    start = replace(observed(*GIANT)[1], spectrum=simulate.make_spectrum(blend, rng, days=700))
    assert "second_oscillator" in fitted(start, "identify", **BLIND).flags
