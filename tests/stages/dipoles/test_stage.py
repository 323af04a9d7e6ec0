from dataclasses import replace

import numpy as np
import pytest

from pbpca.patterns import choose
from pbpca.prior.table import load_table, write_table
from pbpca.simulate import true_modes
from pbpca.survey.settings import Settings
from tests.stages.dipoles.stars import assert_recovered, fitted, observed, true_partners

TRIPLETS = {"inclination": 50, "splitting_core": 0.33, "eps_g": 0.3, "glitch": 0.008}


def test_a_giant_gives_its_core():
    star, result = fitted("RGB", 190, **TRIPLETS)
    assert result.labels == {"state": "RGB", "dipole_model": "mixed", "dpi1_reason": "", "rotation_reason": ""}
    assert_recovered(star, result, "dpi1", "q", "eps_g", "d01", "splitting_core", "inclination")
    assert result.values["dpi1_err"] < 0.1 and result.values["inclination_err"] < 5
    assert result.values["ln_odds_alias"] > 10
    assert not result.flags


def test_a_giant_s_modes_are_predicted_and_numbered():
    star, result = fitted("RGB", 190, **TRIPLETS)
    modes, truth = true_partners(star, result.dipoles.modes)
    assert len(modes) > 50
    for name in ("n", "n_g", "n_p", "m"):
        assert np.mean(getattr(modes, name) == getattr(truth, name)) > 0.95, name
    assert np.mean(abs(modes.nu - truth.nu) < 3 * modes.nu_err) > 0.95
    assert np.median(modes.width / truth.width) == pytest.approx(1, abs=0.15)
    assert np.median(modes.amplitude / truth.amplitude) == pytest.approx(1, abs=0.15)


def test_stretched_periods_are_evenly_spaced():
    star, result = fitted("RGB", 190, **TRIPLETS)
    _, truth = true_partners(star, result.dipoles.modes)
    arrays = result.dipoles.arrays
    tau = np.interp(np.unique(truth.nu[truth.m == 0]), arrays["stretch_nu"], arrays["stretch_tau"])
    assert -np.diff(tau) == pytest.approx(star.dpi1, rel=0.06)


def strongest_dipole(modes):
    return np.argmax(modes.amplitude * (modes.l == 1))


def without_strongest_dipole(modes, _):
    return modes[np.arange(len(modes)) != strongest_dipole(modes)]


def test_a_peak_does_not_raise_its_own_odds():
    star, _ = fitted("RGB", 190, **TRIPLETS)
    truth, rows = true_modes(star), []
    for move in (None, without_strongest_dipole):
        modes = fitted("RGB", 190, move=move, **TRIPLETS)[1].dipoles.record.modes
        modes = modes[modes.source == "mixed"]
        rows.append(modes[[abs(modes.nu - truth.nu[strongest_dipole(truth)]).argmin()]])
    seen, unseen = rows
    assert seen.ln_odds <= 0 and seen.ln_odds == pytest.approx(unseen.ln_odds, abs=0.02)
    assert seen.nu_sigma == pytest.approx(unseen.nu_sigma, rel=0.3)


def test_doublets_are_not_read_as_triplets():
    star, result = fitted("RGB", 150, inclination=88, splitting_core=0.25)
    assert_recovered(star, result, "dpi1", "splitting_core")
    assert result.values["inclination"] > 78


@pytest.mark.parametrize(
    ("numax", "core", "envelope", "inclination"), [(130, 1.5, 0.1, 75), (200, 2.5, 0.1, 88), (110, 2.9, 0.3, 55)]
)
def test_a_fast_core_is_not_read_as_a_slower_one(numax, core, envelope, inclination):
    star, result = fitted("RGB", numax, splitting_core=core, splitting_envelope=envelope, inclination=inclination)
    assert_recovered(star, result, "dpi1", "splitting_core", "inclination")


@pytest.mark.parametrize(("numax", "core", "inclination"), [(200, 4.6, 88), (150, 5.5, 70), (120, 4.2, 55)])
def test_a_core_too_fast_for_the_search_gives_no_wrong_value(numax, core, inclination):
    star, result = fitted("RGB", numax, splitting_core=core, inclination=inclination)
    assert result.labels["state"] == "RGB"
    assert_recovered(star, result, *{"dpi1", "splitting_core"} & set(result.values))


def test_a_star_seen_from_the_pole_has_no_splitting():
    star, result = fitted("RGB", 150, inclination=1)
    assert_recovered(star, result, "dpi1")
    assert not {"splitting_core", "inclination"} & set(result.values) and result.labels["rotation_reason"]
    assert np.isnan(result.dipoles.modes.m).all()


def test_the_period_spacing_overrules_the_radial_modes():
    star, result = fitted("RGB", 70, dpi1=250, q=0.25, splitting_core=0.04, inclination=20)
    assert result.labels["state"] == "CHeB"
    assert_recovered(star, result, "dpi1")


@pytest.mark.parametrize("seed", [0, 1])
def test_a_buoyancy_glitch_is_measured_and_costs_no_period_spacing(seed):
    star, result = fitted("CHeB", 45, seed=seed, buoyancy_glitch=0.06, buoyancy_period=12, splitting_core=0.02)
    assert abs(result.values["dpi1"] - star.dpi1) < 2 * result.values["dpi1_err"] < 0.04 * star.dpi1
    assert result.values["buoyancy_glitch"] == pytest.approx(0.06 * 12 / (2 * np.pi) / np.sqrt(2), rel=0.4)


def scrambled(modes, rng):
    return replace(modes, nu=modes.nu + (modes.l == 1) * rng.normal(0, 0.6, len(modes)))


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
def test_no_guess_passes_for_a_measurement(numax, options, reason):
    _, result = fitted("RGB", numax, **options)
    assert (result.labels["dipole_model"], result.labels["dpi1_reason"]) == ("none", reason)
    assert set(result.values) <= {"p_state"}
    assert "mixed" not in result.dipoles.record.modes.source and not result.flags


def test_a_subgiant_gives_its_avoided_crossings():
    star, result = fitted("subgiant", 700, days=400)
    assert (result.labels["state"], result.labels["dipole_model"]) == ("subgiant", "crossings")
    assert_recovered(star, result, "dpi1", "q")
    modes, truth = true_partners(star, result.dipoles.modes)
    assert np.all(np.diff(modes.n_p - modes.n_g) == 1) and np.all(np.diff(truth.n_p - truth.n_g) == 1)
    assert np.all(abs(modes.nu - truth.nu) < 4 * modes.nu_err)
    assert np.isnan(modes.m).all()


def test_uneven_g_modes_favour_the_coupled_model():
    even, uneven = (fitted("subgiant", 600, days=700, **more)[1] for more in ({}, {"coupled": 1, "g_scatter": 0.1}))
    assert even.values["ln_odds_coupled"] < 0 < uneven.values["ln_odds_coupled"]


@pytest.mark.parametrize(("dnu", "state"), [(29.8, "RGB"), (30.2, "subgiant")])
def test_the_conventional_border_names_the_state_and_decides_nothing_else(dnu, state):
    star, result = fitted("subgiant", 470, days=700, dnu=dnu, dpi1=200)
    assert result.labels["state"] == state
    assert_recovered(star, result, "dpi1")


def with_a_bright_neighbour(modes, _):
    """Four line widths above the strongest radial mode, with twice its power."""
    more = modes[np.r_[np.arange(len(modes)), np.argmax(modes.amplitude * (modes.l == 0))]]
    more.nu[-1] += 4 * more.width[-1]
    more.amplitude[-1] *= np.sqrt(2)
    return more


def test_a_brighter_dipole_beside_a_radial_mode_is_not_taken_for_it():
    data = observed("subgiant", 700, days=400, mode_width=0.4, move=with_a_bright_neighbour)
    radial = data.identification.radial
    misled = replace(radial, nu=radial.nu + 4 * radial.width * (radial.amplitude == radial.amplitude.max()))
    found = choose.radial_modes(data.spectrum, replace(data.identification, radial=misled))
    assert found.nu[radial.amplitude.argmax()] == pytest.approx(radial.nu[radial.amplitude.argmax()], abs=0.2)


@pytest.mark.parametrize(("kind", "model"), [("dwarf", "asymptotic"), ("subgiant", "crossings")])
def test_the_evidence_chooses_where_the_kinds_overlap(kind, model):
    _, result = fitted(kind, 1150, days=200)
    assert (result.labels["state"], result.labels["dipole_model"]) == (kind, model)


def test_a_fast_rotator_s_doublets_are_neither_crossings_nor_a_shifted_ridge():
    star, result = fitted("dwarf", 1500, "dipoles", "peakbag", days=300, splitting=3, inclination=90, mode_width=1)
    assert result.labels["dipole_model"] == "asymptotic" and result.labels["state"] != "subgiant"
    assert_recovered(star, result, "d01")


def test_a_dwarf_gives_its_small_separations():
    star, result = fitted("dwarf", 1500, "dipoles", "peakbag", days=300, octupole_power=0.15)
    assert (result.labels["state"], result.labels["dpi1_reason"]) == ("dwarf", "no mixed modes")
    assert_recovered(star, result, "d01", "d03")
    assert result.values["d01_err"] < 0.4
    modes, truth = true_partners(star, result.dipoles.modes)
    assert np.array_equal(modes.n, truth.n)


def test_a_ridge_that_is_not_there_has_no_offset():
    _, result = fitted("dwarf", 2500, "dipoles", "peakbag", days=100, octupole_power=0.0)
    assert "d01" in result.values and "d03" not in result.values


@pytest.mark.parametrize(("kind", "numax"), [("RGB", 120), ("CHeB", 40), ("subgiant", 700), ("dwarf", 2500)])
@pytest.mark.parametrize("damage", ["masked", "cut", "two orders"])
def test_a_spectrum_with_nothing_to_fit_fails_no_star(kind, numax, damage):
    data = observed(kind, numax, days=100)
    spectrum, star = data.spectrum, data.identification
    if damage == "masked":
        spectrum = replace(spectrum, weight=0 * spectrum.weight)
    elif damage == "cut":
        kept = abs(spectrum.frequency - numax) < 0.3 * star.dnu
        spectrum = replace(spectrum, **{key: getattr(spectrum, key)[kept] for key in ("frequency", "power", "weight")})
    else:
        star = replace(star, radial=star.radial[np.arange(2)])
    result = data._replace(spectrum=spectrum, identification=star).fit()
    assert "dpi1" not in result.values and result.labels["dpi1_reason"]


def test_switched_off_it_models_the_odd_degrees_and_lists_none():
    result = observed("RGB", 190, **TRIPLETS).fit(settings=Settings(dipoles={"enabled": False}))
    modes = result.dipoles.record.modes
    assert not result.values and np.sum(modes.l == 1) > 20
    assert set(modes.l[np.isfinite(modes.listed_from)]) == {0, 2}


def test_a_prior_table_without_period_spacings_still_serves(tmp_path):
    table, data = load_table(), observed("RGB", 200, days=700)
    write_table(replace(table, dpi1=np.full(table.dpi1.size, np.nan)), tmp_path / "prior.npz")
    assert_recovered(data.star, data.fit(settings=Settings(prior=tmp_path / "prior.npz")), "dpi1")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize(("kind", "numax", "days"), [("RGB", 150, 700), ("subgiant", 700, 200), ("dwarf", 2500, 200)])
def test_a_degree_with_no_visibility_is_left_out(kind, numax, days, degree):
    power = ("dipole_power", "quadrupole_power", "octupole_power")[degree - 1]
    data = observed(kind, numax, days=days, **{power: 0.0})
    assert data.identification.visibilities[degree] == 0
    result = data.fit("dipoles", "peakbag")
    assert degree not in result.modes.l[result.modes.source_names == "p_mode"]
    assert np.isfinite(result.modes.nu_err).all() and not result.flags
    modes, truth = true_partners(data.star, result.modes, 0)
    assert len(modes) >= 3 and np.all(abs(modes.nu - truth.nu) < 4 * modes.nu_err)


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_envelope_s_doublets_give_no_wrong_value(seed):
    rotation = {"splitting_core": 0.6, "splitting_envelope": 0.45, "inclination": 75}
    star, result = fitted("RGB", 120, seed=23 + seed, realistic=True, **rotation)
    assert result.labels["state"] == "RGB"
    assert_recovered(star, result, *{"dpi1", "splitting_core"} & set(result.values))


def test_a_strong_smooth_glitch_gives_a_period_spacing_within_its_error_or_none():
    glitch = {"buoyancy_glitch": 0.12, "buoyancy_period": 20}
    fits = [fitted("CHeB", 42, seed=seed, buoyancy_phase=seed, **glitch) for seed in range(8)]
    solved = [(star, result) for star, result in fits if "dpi1" in result.values]
    assert solved
    for star, result in solved:
        assert_recovered(star, result, "dpi1")
