"""The pattern of a helium-burning star: the walk of its phase gives dpi1, and starts the fits that list its modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logsumexp, softmax

from pbpca.basics import Array
from pbpca.patterns.loose_peaks import LoosePeaks
from pbpca.patterns.matching import Guess
from pbpca.patterns.mixed_dipoles import MixedDipoles, distinct
from pbpca.patterns.mixed_solutions import FEWEST_G_MODES, SAME_SPACING, SAMPLES, MixedSolutions, unsolved
from pbpca.patterns.phase_walk import COARSE, TURN, PhaseWalk
from pbpca.patterns.relations import AsymptoticRelation
from pbpca.physics.mixed import MEGA, alias_step, g_spacing
from pbpca.prior import mixed_modes as hyper
from pbpca.records.dipoles import Dipoles
from pbpca.records.results import Fit
from pbpca.survey.dipole_settings import DipoleSettings

WINDOW = SAME_SPACING / FEWEST_G_MODES  # relative: the widest that counts as one spacing in any star


@dataclass(frozen=True, kw_only=True)
class ClumpDipoles:
    walk: PhaseWalk
    loose: LoosePeaks  # which lists the modes if the spacing is not sure

    @property
    def state(self) -> str:
        return self.loose.state

    @cached_property
    def ln_z(self) -> float:
        patterned = self.loose.prior.core.patterned
        return self.loose.ln_z + float(np.log(patterned / (1 - patterned)) + self.walk.evidence.ln_odds)

    def report(self, ln_z_rivals: float, settings: DipoleSettings, rng: np.random.Generator) -> Fit[Dipoles]:
        (dpi1, is_drift), p_pattern = self.spacings(rng), expit(self.ln_z - ln_z_rivals)
        is_sure = p_pattern * np.mean(abs(dpi1 / np.median(dpi1) - 1) < WINDOW) >= settings.dpi1_probability
        if is_sure and (solutions := self.solutions(dpi1)):
            # Neither the walk nor the relation's cosines are surely right, so they share the draws that have no drift.
            dpi1[~is_drift & (np.arange(SAMPLES) % 2 == 0)] = np.nan
            return MixedSolutions(solutions=solutions, loose=self.loose, spacings=dpi1).solved(True, ln_z_rivals, rng)
        return unsolved(self.loose, p_pattern, settings, rng)

    def spacings(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws of dpi1, and whether each is from a drift."""
        (trials, walks, drifts), grid = self.walk.evidence, self.walk.prior.dpi1_grid
        places = np.r_[trials[:, 2], np.arange(grid.size)]
        ln_odds = np.r_[logsumexp(walks, axis=(0, 1)), np.repeat(logsumexp(drifts, axis=0) - np.log(COARSE), COARSE)]
        drawn = rng.choice(places.size, SAMPLES, p=softmax(ln_odds))
        return np.interp(places[drawn] + rng.random(SAMPLES) - 0.5, np.arange(grid.size), grid), drawn >= len(trials)

    def solutions(self, spacings: Array) -> list[MixedDipoles]:
        """The relation, fitted to the peaks from the median of these draws and from any other count of the modes."""
        star, median = self.loose.seen.radial.star, float(np.median(spacings))
        relation, guess, splitting = self._start(median)
        fits = [MixedDipoles.fitted(self.loose, relation, guess)]
        # A doublet may be two thirds of a triplet that is split twice as far, and the other way round.
        for core in splitting * np.c_[[0.5, 1, 2]] if splitting else []:
            split = guess._replace(values=guess.values | {"ln_core": np.log(core)})
            fits.append(MixedDipoles.fitted(self.loose, relation, split, is_split=True))
        for best in distinct(fits)[:1]:
            rotation = {name: x for name, x in best.fit.values.items() if name == "ln_core"}
            for dpi1 in np.percentile(spacings, [5, 95], method="nearest"):
                if abs(dpi1 - median) > alias_step(median, star.numax):
                    guess = self._start(dpi1)[1]
                    guess.values.update(rotation)
                    fits.append(MixedDipoles.fitted(self.loose, relation, guess, is_split=bool(rotation)))
        return distinct(fits)

    def _start(self, dpi1: float) -> tuple[AsymptoticRelation, Guess, float]:
        """The likeliest path that has about this spacing, and its splitting."""
        walk, seen, core = self.walk, self.loose.seen, self.loose.prior.core
        (trials, ln_odds, _), grid, numax = walk.evidence, walk.prior.dpi1_grid, seen.radial.star.numax
        apart = abs(grid[trials[:, 2]] - dpi1)
        is_near = apart <= max(alias_step(dpi1, numax) / 2, apart.min())
        glitch, phase, row = np.unravel_index(np.argmax(np.where(is_near, ln_odds, -np.inf)), ln_odds.shape)
        departure, period, weight = walk.path(int(glitch), int(phase), trials[row])
        (q, d01), pivot = walk.couplings[trials[row, 1]], MEGA / walk.period.mean()
        relation = AsymptoticRelation(radial=seen.radial, core=core, pivot=pivot, span=seen.span)
        start = {"dpi1": grid[trials[row, 2]], "phase": -TURN[phase], "ln_q": np.log(q), "d01": d01}
        values = {name: np.array([x]) for name, x in start.items()}
        values["glitch"] = relation.glitch_terms(MEGA / period, departure, weight)
        guess = Guess(values, 2 * hyper.COMB_BLUR, core.p_scatter.median, pivot)
        return relation, guess, hyper.WALK_ROTATIONS[trials[row, 0], 0] * g_spacing(numax, dpi1)
