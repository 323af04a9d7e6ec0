"""The pattern of mixed dipoles in one evolutionary state: all its solutions, and what may be claimed from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, softmax

from pbpca.basics import Array
from pbpca.inference.summary import summarised
from pbpca.patterns.inclination import sample_inclination
from pbpca.patterns.loose_peaks import LoosePeaks
from pbpca.patterns.matching import assignment
from pbpca.patterns.mixed_dipoles import MixedDipoles
from pbpca.patterns.rotation import giant_rotation
from pbpca.patterns.stored import stored_relation
from pbpca.physics.mixed import MEGA, alias_step, g_spacing, wrapped
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.mixed_modes import state_name
from pbpca.records.dipoles import Dipoles
from pbpca.records.results import Fit, Posterior
from pbpca.survey.dipole_settings import DipoleSettings

# Solutions are one period spacing if they differ by less than this share of the step that puts one more g mode in each
# radial order. Where an order has fewer g modes than the second number, the step is as if it had so many.
SAME_SPACING, FEWEST_G_MODES = 0.3, 3
SAME_SPLITTING = 0.15  # in ln; one whose error is larger is not resolved
SAMPLES = 500
LIKELY, SURE_SPLITTING = 0.9, 0.97  # probabilities
MOST_OFF_PATTERN = 0.2  # a fit that leaves more dipoles out may be one ridge of a core too fast for the search
FEWEST_CROSSINGS = 2.5  # g modes, counted by zeta over the modes that are seen; any two are evenly spaced


def _ln_sum(solutions: Iterable[MixedDipoles]) -> float:
    return float(np.logaddexp.reduce([solution.ln_z for solution in solutions]))


def unsolved(loose: LoosePeaks, p_pattern: float, settings: DipoleSettings, rng: np.random.Generator) -> Fit[Dipoles]:
    fit = loose.report(-np.inf, settings, rng)
    return replace(fit, labels={**fit.labels, "dpi1_reason": "rival aliases"}) if p_pattern > LIKELY else fit


@dataclass(frozen=True, kw_only=True)
class MixedSolutions:
    solutions: list[MixedDipoles]  # by falling evidence
    loose: LoosePeaks  # which lists the modes if no solution is sure
    spacings: Array | None = None  # a helium burner's draws of dpi1, with NaN for those that the solutions give

    @property
    def state(self) -> str:
        return self.loose.state

    @cached_property
    def ln_z(self) -> float:
        return _ln_sum(self.solutions)

    def report(self, ln_z_rivals: float, settings: DipoleSettings, rng: np.random.Generator) -> Fit[Dipoles]:
        inside = [s.along_dpi1[2][self._agrees(s.along_dpi1[0])] for s in self._agreeing]
        p_spacing = np.exp(np.logaddexp.reduce(np.concatenate(inside)) - np.logaddexp(self.ln_z, ln_z_rivals))
        is_sure, p_pattern = p_spacing >= settings.dpi1_probability, expit(self.ln_z - ln_z_rivals)
        if self.state == "RGB" and self.solutions[0].fit.match.off_share > MOST_OFF_PATTERN:
            return self.loose.report(ln_z_rivals, settings, rng)
        if is_sure or (p_pattern > LIKELY and self.loose.seen.radial.multiplets):
            return self.solved(is_sure, ln_z_rivals, rng)
        return unsolved(self.loose, p_pattern, settings, rng)

    def solved(self, is_sure: bool, ln_z_rivals: float, rng: np.random.Generator) -> Fit[Dipoles]:
        best = self.solutions[0]
        fit, radial = best.fit, best.seen.radial
        if fit.relation.is_split:
            best = replace(best, inclinations=sample_inclination(best.seen, fit, SAMPLES, rng))
        draws = self._draws(best.eps_g, rng)
        turns = float(np.floor(np.median(draws["eps_g"]) - hyper.LOWEST_EPS_G))
        draws["eps_g"] -= turns
        dpi1_reason, rotation_reason = self._dpi1_reason(is_sure), self._rotation_reason()
        coupled, even = ([s for s in self.solutions if s.fit.relation.is_coupled == kind] for kind in (True, False))
        values = {"ln_odds_coupled": _ln_sum(coupled) - _ln_sum(even)} if coupled and even else {}
        if dpi1_reason:
            draws = {}
        else:
            values["ln_odds_alias"] = self._ln_odds_alias(draws["dpi1"], ln_z_rivals)
            if not radial.multiplets:
                values["buoyancy_glitch"] = float(np.sqrt(np.sum(fit.values["glitch"] ** 2) / 2))
        if best.inclinations is not None and not rotation_reason:
            draws["splitting_core"] = giant_rotation(fit, SAMPLES, rng)["splitting_core"]
            draws["inclination"] = best.inclinations
        for name, column in draws.items():
            values |= summarised(name, column)
        has_orders = values.get("ln_odds_alias", 0) > logit(LIKELY)
        solution = stored_relation(fit, self.state, turns - 1, has_orders=has_orders, has_splitting=not rotation_reason)
        model = "crossings" if state_name(self.state, radial.star.dnu) == "subgiant" else "mixed"
        samples = np.array(list(draws.values()), np.float32).T
        return Fit(
            record=Dipoles(modes=best.mode_list(), solution=solution),
            values=values,
            labels={"dipole_model": model, "dpi1_reason": dpi1_reason, "rotation_reason": rotation_reason},
            modes=best.expected_modes(solution),
            posterior=Posterior(names=tuple(draws), samples=samples) if draws else Posterior(),
            arrays={} if dpi1_reason else best.stretched_periods(),
        )

    def _agrees(self, dpi1: Array | float) -> Array:
        """Whether it is about the best solution's period spacing."""
        best = self.solutions[0]
        per_order = best.seen.radial.star.dnu / g_spacing(best.fit.relation.pivot, best.dpi1)
        return np.abs(dpi1 - best.dpi1) < SAME_SPACING * best.dpi1 / np.maximum(per_order, FEWEST_G_MODES)

    @cached_property
    def _agreeing(self) -> list[MixedDipoles]:
        return [solution for solution in self.solutions if self._agrees(solution.dpi1)]

    def _draws(self, eps_g: float, rng: np.random.Generator) -> dict[str, Array]:
        """From the agreeing solutions, each by its evidence. The angle eps_g stays within half a turn of this one."""
        counts = rng.multinomial(SAMPLES, softmax([solution.ln_z for solution in self._agreeing]))
        parts = [solution.draws(own, rng) for solution, own in zip(self._agreeing, counts, strict=True) if own]
        shuffled = rng.permutation(SAMPLES)
        draws = {name: np.concatenate([part[name] for part in parts])[shuffled] for name in parts[0]}
        if self.spacings is not None:
            dpi1 = np.where(np.isnan(self.spacings), draws["dpi1"], self.spacings)
            draws["eps_g"] += MEGA / self.solutions[0].fit.relation.pivot * (1 / dpi1 - 1 / draws["dpi1"])
            draws["dpi1"] = dpi1
        return draws | {"eps_g": eps_g + wrapped(draws["eps_g"] - eps_g)}

    def _ln_odds_alias(self, draws: Array, ln_z_rivals: float) -> float:
        """Of the alias about the median draw against its best rival, which may be another pattern."""
        dpi1 = np.median(draws)
        step = alias_step(dpi1, self.loose.seen.radial.star.numax)
        if self.spacings is None:
            grid, _, ln_z = np.hstack([solution.along_dpi1 for solution in self.solutions])
        else:  # the draws cannot show a rival that is rarer than one of them
            grid, ln_z, ln_z_rivals = draws, np.zeros(SAMPLES), 0.0
        alias = np.round((grid - dpi1) / step)
        rivals = [np.logaddexp.reduce(ln_z[alias == each]) for each in np.unique(alias[alias != 0])]
        return float(np.logaddexp.reduce(ln_z[alias == 0]) - max([ln_z_rivals, *rivals]))

    def _dpi1_reason(self, is_sure: bool) -> str:
        fit = self.solutions[0].fit
        if fit.modes.zeta[assignment(fit.match)[1]].sum() < FEWEST_CROSSINGS:
            return "too few peaks"
        return "" if is_sure else "rival aliases"

    def _rotation_reason(self) -> str:
        fit = self.solutions[0].fit
        if not (fit.relation.is_split and fit.sigma("ln_core") < SAME_SPLITTING):
            return "multiplets not resolved"
        split = [solution for solution in self._agreeing if solution.fit.relation.is_split]
        alike = [s for s in split if abs(s.fit.value("ln_core") - fit.value("ln_core")) < SAME_SPLITTING]
        return "" if np.exp(_ln_sum(alike) - _ln_sum(self._agreeing)) >= SURE_SPLITTING else "rival splittings"
