from dataclasses import replace

import numpy as np

from pbpca.prior.table import TABLE_PARAMETERS, load_table
from pbpca.records import Measured, Target
from pbpca.results import Fit
from pbpca.stages.dipoles import fit_dipoles, priors, state
from pbpca.survey.settings import Settings


def test_the_table_s_own_stars_are_told_apart_when_left_out():
    table, verdicts = load_table(), []
    known = np.flatnonzero(np.isfinite(table.dpi1) & (table["dnu"] > np.log10(5)) & (table["dnu"] < np.log10(9)))
    for row in known[::15]:
        logs = dict(zip(TABLE_PARAMETERS, table.values[row], strict=True))
        logs["mode_width"] += state.METHOD_OFFSET[state.FEATURES.index("mode_width")]
        values = {name: 10 ** logs[name] for name in ("numax", "dnu", "mode_width")} | {"epsilon": logs["epsilon"]}
        values |= {f"{name}_err": 0.01 * value for name, value in values.items()}
        target = Target(id=table.ids[row], teff=Measured(10 ** logs["teff"], 80))
        helium = state.helium_probability(table, table.ids != target.id, target, Fit(values=values))
        verdicts.append(helium if table.dpi1[row] > priors.HELIUM_DPI1 else 1 - helium)
    assert np.mean(np.array(verdicts) > 0.9) > 0.8
    assert np.mean(np.array(verdicts) < 0.1) < 0.03


def test_a_target_s_own_row_is_left_out(observed, monkeypatch):
    _, target, spectrum, identified = observed("CHeB", 60, days=60)
    table = load_table()
    own = np.flatnonzero((table.dpi1 > 200) & (abs(table["dnu"] - np.log10(identified.values["dnu"])) < 0.005))[0]
    changed = replace(table, dpi1=np.where(np.arange(table.dpi1.size) == own, 70, table.dpi1))
    monkeypatch.setattr(state, "SUREST", 1.0)
    monkeypatch.setattr("pbpca.stages.dipoles.stage.SUREST_STATE", 1.0)

    def p_state(name, prior):
        monkeypatch.setattr("pbpca.stages.dipoles.stage.load_table", lambda path: prior)
        settings = Settings(dipoles={"state_probability": 0.5})
        fit = fit_dipoles(replace(target, id=name), spectrum, identified, settings, np.random.default_rng(0))
        return fit.values["p_state"]

    assert p_state(table.ids[own], table) == p_state(table.ids[own], changed)
    assert p_state("another star", table) != p_state("another star", changed)


def test_a_giant_that_may_be_on_the_asymptotic_branch_has_no_state(fitted):
    _, fit = fitted("RGB", 8)
    assert fit.labels["state"] == "" and "p_state" not in fit.values
