"""Choose the model of the dipoles, fit it, and report only what the data hold."""

import logging
from dataclasses import replace

import numpy as np

from pbpca.inference.summary import summarised
from pbpca.mode_table import ModeTable
from pbpca.prior.neighbours import own_rows
from pbpca.prior.table import PriorTable, load_table
from pbpca.records import Array, Spectrum, Target
from pbpca.results import Fit, Posterior
from pbpca.stages.dipoles import choice, priors, state
from pbpca.stages.dipoles.inclination import sample_inclination
from pbpca.stages.dipoles.peaks import STUDENT_68, Peaks, clear_of_pairs, dipole_power, find_peaks, typical_d03
from pbpca.stages.dipoles.ridges import Comb, fit_ridge, measure_comb, midpoints
from pbpca.stages.dipoles.solution import expected_modes, physical_samples, sample_family, stretched_periods
from pbpca.survey.dipole_settings import DipoleSettings
from pbpca.survey.settings import Settings

log = logging.getLogger(__name__)

CROSSINGS_DNU = (30.0, 100.0)  # below, the g modes outnumber the p modes; above, none has reached the envelope
FEWEST_ORDERS, FEWEST_KNOWN = 3, 100
DIPOLE_POWER, OCTUPOLE_POWER, SUPPRESSED_POWER = 1.5, 0.05, 0.7  # over that of l=0
POWER_LIMITS = (0.1, 2.5)
RIDGE_LN_ODDS = 4.6  # from which a ridge's offset is a measurement
PATTERNED_GIANTS, PATTERNED_SUBGIANTS = 0.5, 0.9  # the prior chance that the peaks follow the relation
SUREST_STATE = 0.999  # the models are not good enough to claim more
FAINTEST_COMPONENT = 0.02  # of its multiplet


def fit_dipoles(
    target: Target, spectrum: Spectrum, identified: Fit, settings: Settings, rng: np.random.Generator
) -> Fit:
    radial, dnu = identified.modes[identified.modes.l == 0], identified.values["dnu"]
    if len(radial) < FEWEST_ORDERS or np.any(np.diff(radial.n) <= 0):
        return Fit(labels={"state": "", "dipole_model": "none", "dpi1_reason": "too few peaks"})
    table = _table_with_spacings(settings)
    others = ~own_rows(target, table)
    if dnu < CROSSINGS_DNU[0]:
        comb = measure_comb(spectrum, identified, 0)
        kinds = [(1.0, priors.red_giant_branch(table, others, dnu))]
        if dnu < state.HELIUM_DNU:
            helium = state.helium_probability(table, others, target, identified)
            kinds = [(1 - helium, kinds[0][1]), (helium, priors.helium_burning(table, others, dnu))]
        return _giant(comb, kinds, settings.dipoles, rng)
    comb = measure_comb(spectrum, identified, min(identified.values["mode_width"] / 4, dnu / 200))
    return _dwarf_or_subgiant(comb, priors.subgiant(table, others, dnu), settings.dipoles, rng)


def _table_with_spacings(settings: Settings) -> PriorTable:
    """A user's table teaches the period spacings only if it has enough of each kind of star."""
    table = load_table(settings.prior)
    giants = table.dpi1[table["dnu"] < np.log10(priors.GIANT_DNU)]
    fewest = min(np.sum(giants < priors.HELIUM_DPI1), np.sum(giants > priors.HELIUM_DPI1), len(table.subgiant_models))
    return table if fewest >= FEWEST_KNOWN else load_table()


def _giant(
    comb: Comb, kinds: list[tuple[float, priors.Kind]], settings: DipoleSettings, rng: np.random.Generator
) -> Fit:
    peaks = find_peaks(comb, multiplets=False)
    contest = choice.hold_contest(comb, peaks, kinds, PATTERNED_GIANTS, rng)
    probabilities = contest.probabilities()
    values, labels = _state(probabilities, settings) if comb.dnu > state.ASYMPTOTIC_BRANCH_DNU else ({}, {"state": ""})
    log.debug("%d peaks; solutions %s", len(peaks), [(f.guide.centres[0, 0], z) for z, f in contest.families[:3]])
    if contest.best_probability() < settings.dpi1_probability:
        likeliest = max(kinds, key=lambda pair: probabilities[pair[1].state])[1]
        reason = _reason(comb, peaks, likeliest, contest)
        return Fit(values=values, labels=labels | {"dipole_model": "none", "dpi1_reason": reason})

    solution = sample_family(contest.families[0][1], comb, settings.live_points, rng)
    samples = physical_samples(solution, rng)
    multiplets = _joined([expected_modes(solution, m) for m in (-1, 0, 1)])
    if _splitting_is_measured(samples["splitting_core"], comb):
        samples["inclination"] = sample_inclination(comb, multiplets, samples["dpi1"].size, rng)
        central = np.mean(np.cos(np.radians(samples["inclination"])) ** 2)
        share = np.where(multiplets.m == 0, central, (1 - central) / 2)
        modes = replace(multiplets, amplitude=multiplets.amplitude * np.sqrt(share))[share > FAINTEST_COMPONENT]
    else:
        # Whether the peaks are m=0 seen from the pole or unresolved multiplets is unknown, so m stays empty.
        modes = _unsplit(multiplets[multiplets.m == 0], samples)
        del samples["splitting_core"], samples["inclination"]
    return Fit(
        values=values | _summaries(samples) | {"ln_odds_alias": contest.ln_odds_alias(samples["dpi1"], comb.numax)},
        labels=labels | {"dipole_model": "mixed", "dpi1_reason": ""},
        modes=replace(modes, amplitude=modes.amplitude * np.sqrt(np.clip(dipole_power(comb), *POWER_LIMITS))),
        posterior=_posterior(samples),
        arrays=stretched_periods(solution),
    )


def _splitting_is_measured(splitting: Array, comb: Comb) -> bool:
    median = np.median(splitting)
    return bool(median > 2 * comb.resolution and np.mean(abs(splitting / median - 1) < 0.25) > 0.95)


def _unsplit(central: ModeTable, samples: dict[str, Array]) -> ModeTable:
    """The multiplets' centres, with errors that reach the components which may be there."""
    spread = np.median(samples["splitting_core"] * np.sin(np.radians(samples["inclination"])) ** 2)
    return replace(central, nu_err=np.hypot(central.nu_err, 0.5 * spread), m=np.full(len(central), np.nan))


def _reason(comb: Comb, peaks: Peaks, kind: priors.Kind, contest: choice.Contest) -> str:
    spacing = choice.g_mode_spacing(comb, kind)
    if contest.ln_odds_pattern() > RIDGE_LN_ODDS:
        return "rival aliases"
    if spacing < 1.5 * comb.at(comb.width, comb.numax):
        return "modes too dense"
    if spacing < 20 * comb.resolution:
        return "run too short"
    if dipole_power(comb) < SUPPRESSED_POWER:
        return "dipoles suppressed"
    return "too few peaks" if choice.count_sure(peaks) < 3 * choice.FEWEST_PEAKS else "no regular pattern"


def _dwarf_or_subgiant(comb: Comb, kind: priors.Kind, settings: DipoleSettings, rng: np.random.Generator) -> Fit:
    evolved = state.subgiant_probability(comb.dnu)
    if comb.dnu > CROSSINGS_DNU[1]:
        return _dwarf(comb, *_state({"dwarf": 1 - evolved}, settings))
    peaks = find_peaks(comb, multiplets=True)
    contest = choice.hold_contest(comb, peaks, [(evolved, kind)], PATTERNED_SUBGIANTS, rng)
    ln_z = np.log(1 - evolved) + choice.ridge_evidence(comb, peaks)
    # Peaks that fit no pattern may be a dwarf's as well as a subgiant's.
    ln_z = np.logaddexp(ln_z, contest.patternless["subgiant"] + np.log((1 - evolved) / evolved))
    contest = replace(contest, patternless=contest.patternless | {"dwarf": ln_z})
    probabilities = contest.probabilities()
    values, labels = _state(probabilities, settings)
    if probabilities["dwarf"] > 0.5:
        return _dwarf(comb, values, labels)
    if contest.best_probability() < 0.5:
        reason = "rival aliases" if contest.ln_odds_pattern() > 0 else "too few peaks"
        return Fit(values=values, labels=labels | {"dipole_model": "none", "dpi1_reason": reason})

    solution = sample_family(contest.families[0][1], comb, settings.live_points, rng)
    modes = _on_peaks(expected_modes(solution, 0), peaks, comb)
    modes = replace(modes, amplitude=modes.amplitude * np.sqrt(DIPOLE_POWER), m=np.full(len(modes), np.nan))
    if contest.best_probability() < settings.dpi1_probability:
        modes = replace(modes, n=np.full(len(modes), np.nan), n_g=np.full(len(modes), np.nan))
        labels |= {"dipole_model": "crossings", "dpi1_reason": "rival aliases"}
        return Fit(values=values, labels=labels, modes=modes)
    samples = physical_samples(solution, rng)
    del samples["splitting_core"], samples["inclination"]
    return Fit(
        values=values | _summaries(samples) | {"ln_odds_alias": contest.ln_odds_alias(samples["dpi1"], comb.numax)},
        labels=labels | {"dipole_model": "crossings", "dpi1_reason": ""},
        modes=modes,
        posterior=_posterior(samples),
        arrays=stretched_periods(solution),
    )


def _on_peaks(modes: ModeTable, peaks: Peaks, comb: Comb) -> ModeTable:
    """A subgiant departs from the relation by many line widths, so a mode that has a peak is expected at that peak."""
    misses = abs(modes.nu[:, None] - peaks.nu) / np.hypot(modes.nu_err[:, None], peaks.error)
    costs = misses**2 / 2 + np.log1p(10 * peaks.stray)
    nearest, rows = costs.argmin(axis=1), np.arange(len(modes))
    matched = (costs.argmin(axis=0)[nearest] == rows) & (misses[rows, nearest] < 4) & (peaks.stray[nearest] < 0.5)
    # A mode that may be hidden under a pair has no need of a distant peak, which is then a mixed l=2.
    matched &= clear_of_pairs(comb, modes.nu) | (misses[rows, nearest] < 1.5)
    # A multiplet's centroid wanders with the excitation of its components.
    error = np.hypot(STUDENT_68 * peaks.error[nearest], 0.2 * comb.at(comb.width, modes.nu))
    return replace(
        modes,
        nu=np.where(matched, peaks.nu[nearest], modes.nu),
        nu_err=np.where(matched, error, modes.nu_err),
    )


def _dwarf(comb: Comb, values: dict[str, float], labels: dict[str, str]) -> Fit:
    others = comb.pairs()
    dipoles = fit_ridge(comb, others, DIPOLE_POWER, 0.025 * comb.dnu, 0.02 * comb.dnu)
    nu = midpoints(comb) - dipoles.offset
    width = comb.at(comb.width, nu)
    others += comb.profiles(nu, width, DIPOLE_POWER * comb.at(comb.area, nu)).sum(axis=0)
    octupoles = fit_ridge(comb, others, OCTUPOLE_POWER, typical_d03(comb), 0.4 * comb.d02)
    for name, ridge in (("d01", dipoles), ("d03", octupoles)):
        if ridge.ln_odds > RIDGE_LN_ODDS:
            values = values | {name: ridge.offset, f"{name}_err": ridge.offset_err}
    anchor = np.interp(nu, comb.nu, comb.nu_err) / np.sqrt(2)
    modes = ModeTable.of(
        l=np.ones(nu.size),
        n=comb.n,
        nu=nu,
        nu_err=np.sqrt(dipoles.offset_err**2 + dipoles.scatter**2 + anchor**2),
        width=width,
        amplitude=np.sqrt(DIPOLE_POWER) * comb.at(comb.amplitude, nu),
    )
    labels = labels | {"dipole_model": "asymptotic", "dpi1_reason": "no mixed modes"}
    return Fit(values=values, labels=labels, modes=modes[nu < comb.bins.nu[-1]])


def _state(probabilities: dict[str, float], settings: DipoleSettings) -> tuple[dict[str, float], dict[str, str]]:
    name = max(probabilities, key=probabilities.__getitem__)
    if probabilities[name] < settings.state_probability:
        return {}, {"state": ""}
    return {"p_state": min(probabilities[name], SUREST_STATE)}, {"state": name}


def _summaries(samples: dict[str, Array]) -> dict[str, float]:
    return {key: value for name, column in samples.items() for key, value in summarised(name, column).items()}


def _posterior(samples: dict[str, Array]) -> Posterior:
    return Posterior(names=tuple(samples), samples=np.column_stack(list(samples.values())).astype(np.float32))


def _joined(parts: list[ModeTable]) -> ModeTable:
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].columns()}
    return ModeTable.of(**columns)[np.argsort(columns["nu"])]
