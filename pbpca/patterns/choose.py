"""The one place that decides what kind of star this may be, and so which patterns compete for it."""

from dataclasses import replace

import numpy as np

from pbpca.patterns.base import Pattern
from pbpca.patterns.clump import ClumpDipoles
from pbpca.patterns.dipole_peaks import PeakList
from pbpca.patterns.loose_peaks import LoosePeaks
from pbpca.patterns.matching import Guess, RelationFit
from pbpca.patterns.mixed_dipoles import MixedDipoles, distinct
from pbpca.patterns.mixed_search import GRID_SCATTER_G, GRID_SCATTER_P, HOPELESS, find_starts
from pbpca.patterns.mixed_solutions import MixedSolutions
from pbpca.patterns.phase_walk import PhaseWalk
from pbpca.patterns.pure_dipoles import PureDipoles
from pbpca.patterns.radial import RadialModes, measure_radial_modes
from pbpca.patterns.relations import AsymptoticRelation, CoupledModes
from pbpca.physics.mixed import MEGA
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.neighbours import own_rows
from pbpca.prior.table import PriorTable
from pbpca.records.identification import Identification
from pbpca.records.observations import Spectrum, Target

# Borders in dnu, in uHz.
ASYMPTOTIC_BRANCH_DNU = 2.5  # below, RGB and AGB stars look alike
HELIUM_DNU = 11.0  # no helium-burning star has a larger one
MULTIPLET_DNU = hyper.GIANT_DNU  # above, multiplets are fitted whole; below, each m is a mode of its own
DWARF_DNU = max(hyper.SUBGIANT_SHARE)  # above, no g mode has reached the envelope

FEWEST_ORDERS, FEWEST_PEAKS = 3, 5  # for a comb, and for a search among its dipoles
RESOLVED = 4.0  # resolution elements between g modes, below which no search is made
LEAST_START = 8.0  # in ln odds; a giant's fit loses about as much to its many parameters


def radial_modes(spectrum: Spectrum, star: Identification) -> RadialModes:
    return measure_radial_modes(
        spectrum, star, multiplets=star.dnu > MULTIPLET_DNU, crossings=MULTIPLET_DNU < star.dnu < DWARF_DNU
    )


def state_probabilities(star: Identification) -> dict[str, float]:
    """Before the dipoles are looked at."""
    if star.dnu > MULTIPLET_DNU:
        evolved = hyper.by_dnu(hyper.SUBGIANT_SHARE, star.dnu)
        return {"dwarf": 1 - evolved} | ({"subgiant": evolved} if star.dnu < DWARF_DNU else {})
    if star.dnu > HELIUM_DNU:
        return {"RGB": 1.0}
    return {"RGB": 1 - star.p_helium, "CHeB": star.p_helium}


def fit_patterns(
    target: Target,
    radial: RadialModes,
    table: PriorTable,
    chains: int,
    rng: np.random.Generator,
    states: dict[str, float] | None = None,
) -> list[Pattern]:
    """Every pattern that applies, in the `states` if given. With no `chains`, mixed modes are not searched for."""
    star, states = radial.star, states or state_probabilities(radial.star)
    dwarf = states.pop("dwarf", 0.0)
    if not states:
        return [PureDipoles(radial=radial, seen=None, probability=dwarf)]
    seen, others = PeakList.of(radial), ~own_rows(target, table)
    patterns: list[Pattern] = [PureDipoles(radial=radial, seen=seen, probability=dwarf)] if dwarf else []
    best_ln_odds = 0.0  # so far, against loose peaks
    for state in sorted(state for state in states if states[state]):
        prior = hyper.state_prior(state, states[state], table, others, star.dnu)
        loose = LoosePeaks(seen=seen, prior=prior, probability=states[state])
        if chains and _can_be_solved(loose):
            unpatterned = replace(loose, probability=states[state] * (1 - prior.core.patterned))
            if state == "CHeB":
                patterns.append(ClumpDipoles(walk=PhaseWalk.of(seen, prior), loose=unpatterned))
                best_ln_odds = max(patterns[-1].ln_z - loose.ln_z, 0)
            elif solutions := _solve(loose, chains, best_ln_odds - HOPELESS, rng):
                patterns.append(MixedSolutions(solutions=solutions, loose=unpatterned))
            loose = unpatterned
        patterns.append(loose)
    return patterns


def _can_be_solved(loose: LoosePeaks) -> bool:
    """The RGB's g modes are many, so its search takes more peaks, and needs them further apart."""
    radial, need = loose.seen.radial, 2 if loose.state == "RGB" else 1
    blur = max(RESOLVED * radial.resolution, (1 + need) / 2 * float(radial.star.width(radial.star.numax)))
    return loose.g_spacing > blur and loose.seen.sure_count >= need * FEWEST_PEAKS and radial.nu.size >= FEWEST_ORDERS


def _solve(loose: LoosePeaks, chains: int, least_ln_odds: float, rng: np.random.Generator) -> list[MixedDipoles]:
    """The distinct solutions of a star with an inert core."""
    seen, core = loose.seen, loose.prior.core
    least_ln_odds = max(least_ln_odds, -np.inf if seen.radial.multiplets else LEAST_START)
    starts = find_starts(seen, loose.prior, chains, rng)
    fits: list[MixedDipoles] = []
    for start in starts:
        if start.ln_odds > least_ln_odds:
            fits += _fits(loose, start.guess(), is_split=_is_surely_split(fits))
    solutions = distinct(fits)
    solutions = distinct(solutions + [fit for each in solutions for fit in _as_doublets(loose, each.fit)])
    if solutions and core.magnetic and not (seen.radial.multiplets or solutions[0].fit.relation.has_field):
        # A field's mean shift looks like another dpi1, so the search does not look for it.
        best = solutions[0].fit
        solutions += [
            MixedDipoles.fitted(loose, best.relation, best.guess(), is_split=best.relation.is_split, has_field=True)
        ]
    return distinct(solutions)


def _as_doublets(loose: LoosePeaks, fit: RelationFit) -> list[MixedDipoles]:
    """The search knows no envelope's rotation, so it takes one ridge of a fast envelope's doublet for m=0."""
    if not (fit.relation.is_split and abs(fit.value("envelope")) > 2 * hyper.ENVELOPE_SPLITTING.sigma):
        return []
    values, pivot, fits = fit.values, fit.relation.pivot, []
    halved = {"ln_core": values["ln_core"] - np.log(2), "envelope": values["envelope"] / 2, "ln_q": values["ln_q"]}
    for m in (-1, 1):  # that ridge keeps its phases at the pivot, and the slope of g
        unshifted = pivot - m * np.exp(halved["ln_core"])
        dpi1 = values["dpi1"] * (pivot / unshifted) ** 2 / (1 + 3 * values["magnetic_shift"] / pivot)
        phase = values["phase"] + MEGA * (1 / pivot - 1 / unshifted) / dpi1
        phase += MEGA * (values["magnetic_shift"] - values["asymmetry"] / 3) / pivot**2 / dpi1
        d01 = values["d01"] + m * halved["envelope"] / loose.seen.radial.star.dnu
        guess = Guess(halved | {"dpi1": dpi1, "phase": phase, "d01": d01}, GRID_SCATTER_G, GRID_SCATTER_P, pivot)
        fits.append(MixedDipoles.fitted(loose, fit.relation, guess, is_split=True))
    return fits


def _is_surely_split(fits: list[MixedDipoles]) -> bool:
    split, unsplit = ([each.ln_z for each in fits if each.fit.relation.is_split == kind] for kind in (True, False))
    return bool(split) and max(split) > max(unsplit) + 2 * HOPELESS


def _fits(loose: LoosePeaks, guess: Guess, *, is_split: bool) -> list[MixedDipoles]:
    """Of each relation that may describe the peaks; `is_split` where their multiplets are already plain."""
    radial, core, fitted = loose.seen.radial, loose.prior.core, MixedDipoles.fitted
    relation = AsymptoticRelation(radial=radial, core=core, pivot=guess.pivot, span=loose.seen.span)
    if not radial.multiplets:
        has_field = abs(guess.values["asymmetry"].item()) > hyper.WEAKEST_FIELD
        split = fitted(loose, relation, guess, is_split=True, has_field=has_field)
        return [split] if is_split else [fitted(loose, relation, guess), split]
    even = fitted(loose, relation, guess)
    coupled = CoupledModes.about(relation, guess.values["dpi1"].item(), guess.values["phase"].item())
    if not 0 < coupled.g.size <= hyper.MOST_COUPLED_G_MODES:
        return [even]
    return [replace(each, probability=each.probability / 2) for each in (even, fitted(loose, coupled, guess))]
