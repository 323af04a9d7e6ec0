from dataclasses import replace

import numpy as np
import pytest

from pbpca import pipeline
from pbpca.data.load import read_target
from pbpca.prior.table import load_table, write_table
from pbpca.simulate import true_modes
from pbpca.stages.dipoles import fit_dipoles
from pbpca.survey.load import load_survey
from pbpca.survey.settings import Settings


def assert_recovered(star, fit, *names):
    for name in names:
        assert fit.values[name] == pytest.approx(getattr(star, name), abs=3.5 * fit.values[f"{name}_err"]), name


def true_partners(star, modes):
    truth = true_modes(star)
    truth = truth[truth.l == 1]
    central = modes[abs(modes.nu - star.numax) < 1.5 * star.env_width]
    return central, truth[abs(central.nu[:, None] - truth.nu).argmin(axis=1)]


@pytest.fixture(scope="module")
def triplets(fitted):
    return fitted("RGB", 190, inclination=50, splitting_core=0.33, eps_g=0.3, glitch=0.008)


def test_a_giant_gives_its_core(triplets):
    star, fit = triplets
    assert fit.labels == {"state": "RGB", "dipole_model": "mixed", "dpi1_reason": ""}
    assert_recovered(star, fit, "dpi1", "q", "eps_g", "d01", "splitting_core", "inclination")
    assert fit.values["dpi1_err"] < 0.1 and fit.values["inclination_err"] < 5
    assert fit.values["ln_odds_alias"] > 10
    assert not fit.flags


def test_a_giant_s_modes_are_numbered(triplets):
    star, fit = triplets
    modes, truth = true_partners(star, fit.modes)
    assert len(modes) > 50
    for name in ("n", "n_g", "n_p", "m"):
        assert np.mean(getattr(modes, name) == getattr(truth, name)) > 0.95, name
    assert np.mean(abs(modes.nu - truth.nu) < 3 * modes.nu_err) > 0.95
    assert np.median(modes.width / truth.width) == pytest.approx(1, abs=0.15)
    assert np.median(modes.amplitude / truth.amplitude) == pytest.approx(1, abs=0.15)


def test_stretched_periods_are_evenly_spaced(triplets):
    star, fit = triplets
    _, truth = true_partners(star, fit.modes)
    tau = np.interp(np.unique(truth.nu[truth.m == 0]), fit.arrays["stretch_nu"], fit.arrays["stretch_tau"])
    assert -np.diff(tau) == pytest.approx(star.dpi1, rel=0.06)


def test_doublets_are_not_read_as_triplets(fitted):
    star, fit = fitted("RGB", 150, inclination=88, splitting_core=0.25)
    assert_recovered(star, fit, "dpi1", "splitting_core")
    assert fit.values["inclination"] > 78


def test_a_star_seen_from_the_pole_has_no_splitting(fitted):
    star, fit = fitted("RGB", 150, inclination=1)
    assert_recovered(star, fit, "dpi1")
    assert not {"splitting_core", "inclination"} & set(fit.values)
    assert np.isnan(fit.modes.m).all()


def test_the_period_spacing_overrules_the_radial_modes(fitted):
    star, fit = fitted("RGB", 70, dpi1=250, q=0.25, splitting_core=0.04, inclination=20)
    assert fit.labels["state"] == "CHeB"
    assert_recovered(star, fit, "dpi1")


def scrambled(nu, rng):
    return nu + rng.normal(0, 0.6, nu.size)


@pytest.mark.parametrize(
    ("numax", "options", "reason"),
    [
        (110, {"days": 50}, "run too short"),
        (110, {"dipole_power": 0.0}, "dipoles suppressed"),
        (12, {}, "modes too dense"),
        (130, {"move": scrambled, "seed": 1}, "no regular pattern"),
        (130, {"move": scrambled, "seed": 2}, "no regular pattern"),
        (150, {"dpi1": 48}, "no regular pattern"),
    ],
)
def test_no_guess_passes_for_a_measurement(fitted, numax, options, reason):
    _, fit = fitted("RGB", numax, **options)
    assert (fit.labels["dipole_model"], fit.labels["dpi1_reason"]) == ("none", reason)
    assert set(fit.values) <= {"p_state"}
    assert not len(fit.modes) and not fit.flags


def test_a_subgiant_gives_its_avoided_crossings(fitted):
    star, fit = fitted("subgiant", 800, days=400)
    assert (fit.labels["state"], fit.labels["dipole_model"]) == ("subgiant", "crossings")
    assert_recovered(star, fit, "dpi1", "q")
    modes, truth = true_partners(star, fit.modes)
    assert np.array_equal(modes.n, truth.n) and np.all(np.diff(truth.n) == 1)
    assert np.all(abs(modes.nu - truth.nu) < 4 * modes.nu_err)
    assert np.isnan(modes.m).all()


@pytest.mark.parametrize(("kind", "model"), [("dwarf", "asymptotic"), ("subgiant", "crossings")])
def test_the_evidence_chooses_where_the_kinds_overlap(fitted, kind, model):
    _, fit = fitted(kind, 1150, days=200)
    assert (fit.labels["state"], fit.labels["dipole_model"]) == (kind, model)


def test_a_fast_rotator_s_doublets_are_neither_crossings_nor_a_shifted_ridge(fitted):
    star, fit = fitted("dwarf", 1500, days=300, splitting=3, inclination=90, mode_width=1)
    assert fit.labels["dipole_model"] == "asymptotic" and fit.labels["state"] != "subgiant"
    assert_recovered(star, fit, "d01")


def test_a_dwarf_gives_its_small_separations(fitted):
    star, fit = fitted("dwarf", 1500, days=300, octupole_power=0.15)
    assert fit.labels == {"state": "dwarf", "dipole_model": "asymptotic", "dpi1_reason": "no mixed modes"}
    assert_recovered(star, fit, "d01", "d03")
    assert fit.values["d01_err"] < 0.4
    modes, truth = true_partners(star, fit.modes)
    assert np.array_equal(modes.n, truth.n)


def test_a_ridge_that_is_not_there_has_no_offset(fitted):
    _, fit = fitted("dwarf", 2500, days=100, octupole_power=0.0)
    assert "d01" in fit.values and "d03" not in fit.values


@pytest.mark.parametrize(("kind", "numax"), [("RGB", 120), ("subgiant", 700), ("dwarf", 2500)])
@pytest.mark.parametrize("damage", ["masked", "cut", "two orders"])
def test_a_spectrum_with_nothing_to_fit_fails_no_star(observed, kind, numax, damage):
    _, target, spectrum, identified = observed(kind, numax, days=100)
    if damage == "masked":
        spectrum = replace(spectrum, weight=0 * spectrum.weight)
    elif damage == "cut":
        kept = abs(spectrum.frequency - numax) < 0.3 * identified.values["dnu"]
        spectrum = replace(spectrum, **{key: getattr(spectrum, key)[kept] for key in ("frequency", "power", "weight")})
    else:
        identified = replace(identified, modes=identified.modes[:4])
    fit = fit_dipoles(target, spectrum, identified, Settings(), np.random.default_rng(0))
    assert "dpi1" not in fit.values and fit.labels["dpi1_reason"]


def test_a_prior_table_without_period_spacings_still_serves(fitted, tmp_path):
    table = load_table()
    write_table(replace(table, dpi1=np.full(table.dpi1.size, np.nan)), tmp_path / "prior.npz")
    star, fit = fitted("RGB", 200, days=700, settings=Settings(prior=tmp_path / "prior.npz"))
    assert_recovered(star, fit, "dpi1")


@pytest.mark.parametrize(
    ("name", "dpi1", "tolerance", "state"),
    [("KIC 6117517", 76.91, 0.35, "RGB"), ("KIC 4448777", 89.3, 0.9, "RGB"), ("KIC 1995859", 321.4, 6.4, "CHeB")],
)
def test_real_giants_have_their_published_period_spacings(reference_data, name, dpi1, tolerance, state):
    (entry,) = [entry for entry in load_survey(reference_data / "real" / "targets.yaml").entries if entry.id == name]
    data = read_target(entry.target, entry.settings)
    result = pipeline.analyse(entry.target, entry.settings, data, until="dipoles")
    assert result.values["dpi1"] == pytest.approx(dpi1, abs=tolerance)
    assert result.labels["state"] == state
