"""Let the patterns compete. The winner reports what the data hold, and lists the modes to fit."""

from dataclasses import replace

import numpy as np

from pbpca.patterns import choose
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.table import PriorTable, load_table
from pbpca.records.dipoles import Dipoles
from pbpca.records.identification import Identification
from pbpca.records.observations import Spectrum, Target
from pbpca.records.precision import to_bits
from pbpca.records.results import Fit
from pbpca.survey.settings import Settings

FEWEST_KNOWN = 100  # period spacings of each kind of star, in a prior table
SUREST_STATE = 0.999  # the models are not good enough to claim more


def fit_dipoles(
    target: Target, spectrum: Spectrum, star: Identification, settings: Settings, rng: np.random.Generator
) -> Fit[Dipoles]:
    """With the stage switched off, l=1 and l=3 are still in the mode list, but are neither solved nor reported."""
    chains = settings.dipoles.live_points * settings.dipoles.enabled
    radial = choose.radial_modes(spectrum, star)
    patterns = choose.fit_patterns(target, radial, _table_with_spacings(settings), chains, rng)
    ln_z, states = np.array([p.ln_z for p in patterns]), np.array([p.state for p in patterns])
    p_state = (states[:, None] == states) @ np.exp(ln_z - np.logaddexp.reduce(ln_z))
    best = np.lexsort((ln_z, p_state))[-1]  # the likeliest pattern of the likeliest state
    fit = patterns[best].report(np.logaddexp.reduce(np.delete(ln_z, best)), settings.dipoles, rng)
    if fit.record:
        modes = replace(fit.record.modes, shared=to_bits(fit.record.modes.shared, 12).astype(float))
        if not settings.dipoles.enabled:
            return Fit(record=Dipoles(modes=modes.changed(modes.l % 2 == 1, listed_from=np.inf)))
        fit = replace(fit, record=replace(fit.record, modes=modes))
    if p_state[best] < settings.dipoles.state_probability or star.dnu < choose.ASYMPTOTIC_BRANCH_DNU:
        return replace(fit, values={**fit.values, "p_state": np.nan}, labels={**fit.labels, "state": ""})
    values = {**fit.values, "p_state": min(float(p_state[best]), SUREST_STATE)}
    return replace(fit, values=values, labels={**fit.labels, "state": hyper.state_name(patterns[best].state, star.dnu)})


def _table_with_spacings(settings: Settings) -> PriorTable:
    """A user's table teaches the period spacings only if it has enough of each kind of star."""
    table = load_table(settings.prior)
    giants = table.dpi1[table["dnu"] < np.log10(hyper.GIANT_DNU)]
    fewest = min(np.sum(giants < hyper.HELIUM_DPI1), np.sum(giants > hyper.HELIUM_DPI1), len(table.subgiant_models))
    return table if fewest >= FEWEST_KNOWN else load_table()
