"""The evidence for each kind of star and each solution, and what may be claimed from it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from pbpca.kernels import mixed as mx
from pbpca.records import Array
from pbpca.stages.dipoles.peaks import Peaks
from pbpca.stages.dipoles.priors import Kind
from pbpca.stages.dipoles.ridges import Comb
from pbpca.stages.dipoles.search import Family, find_families, patternless_evidence, peak_problem

FEWEST_PEAKS = 5
RESOLVED = 4.0  # resolution elements between g modes, below which no search is made


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Every evidence here includes the prior probability of its state."""

    families: list[tuple[float, Family]]  # by falling evidence
    patternless: dict[str, float]  # by state

    def ln_z(self, state: str) -> float:
        found = [ln_z for ln_z, family in self.families if family.kind.state == state]
        return float(logsumexp([self.patternless[state], *found]))

    def probabilities(self) -> dict[str, float]:
        total = logsumexp([self.ln_z(state) for state in self.patternless])
        return {state: float(np.exp(self.ln_z(state) - total)) for state in self.patternless}

    def best_probability(self) -> float:
        """Of the best family, against the others and against there being no pattern."""
        if not self.families:
            return 0.0
        return float(np.exp(self.families[0][0] - logsumexp([self.ln_z(state) for state in self.patternless])))

    def ln_odds_pattern(self) -> float:
        return float(logsumexp([-np.inf, *(ln_z for ln_z, _ in self.families)]) - self._ln_z_patternless())

    def ln_odds_alias(self, dpi1: Array, numax: float) -> float:
        """Of the alias at the median of the samples `dpi1` against its best rival, which may be no pattern at all."""
        centre = np.median(dpi1)
        step = alias_step(centre, numax)
        ln_z, best = self.families[0]
        # The samples resolve the near rivals, and the weighted draws those too faint to get a sample.
        alias = np.round((dpi1 - centre) / step)
        shares = np.unique(alias[alias != 0], return_counts=True)[1] / dpi1.size
        drawn = np.round((best.draws[:, mx.DPI1] - centre) / step)
        faint = [logsumexp(best.ln_weights[drawn == side]) - best.ln_z for side in (-1, 1) if np.any(drawn == side)]
        near = np.log(shares) if shares.size else faint
        rivals = [*near, *(other - ln_z for other, _ in self.families[1:]), self._ln_z_patternless() - ln_z]
        return float(np.log(max(np.mean(alias == 0), 1 / dpi1.size)) - max(rivals))

    def _ln_z_patternless(self) -> float:
        return float(logsumexp(list(self.patternless.values())))


def alias_step(dpi1: float, numax: float) -> float:
    """The change in dpi1 that renumbers the g modes at numax by one."""
    return 1e-6 * numax * dpi1**2


def g_mode_spacing(comb: Comb, kind: Kind) -> float:
    """In uHz, at numax."""
    return 1e-6 * comb.numax**2 * kind.typical_dpi1


def count_sure(peaks: Peaks) -> int:
    return int(np.sum(peaks.stray < 0.5))


def hold_contest(
    comb: Comb, peaks: Peaks, kinds: list[tuple[float, Kind]], patterned: float, rng: np.random.Generator
) -> Contest:
    """`kinds` come with their prior probabilities. `patterned` is the chance that the peaks follow the relation."""
    families, patternless = [], {}
    for probability, kind in kinds:
        patternless[kind.state] = np.log(probability)
        if len(peaks) < 2:
            continue
        problem = peak_problem(comb, peaks, kind)
        patternless[kind.state] += patternless_evidence(problem)
        if count_sure(peaks) >= FEWEST_PEAKS and g_mode_spacing(comb, kind) > RESOLVED * comb.resolution:
            patternless[kind.state] += np.log(1 - patterned)
            found = find_families(problem, kind, rng)
            families += [(np.log(probability * patterned) + family.ln_z, family) for family in found]
    return Contest(families=sorted(families, key=lambda pair: -pair[0]), patternless=patternless)


def ridge_evidence(comb: Comb, peaks: Peaks) -> float:
    """ln Z of peaks that are pure p modes, on the same footing as the mixed modes' evidence."""
    z = np.linspace(-3, 3, 121)
    d01, slope, scatter = 0.025 + 0.02 * z, 0.002 * z[::10], np.array([0.002, 0.004, 0.008, 0.016, 0.032])
    p = comb.order(peaks.nu) - 0.5 + d01[:, None, None] + slope[:, None] * (peaks.nu - comb.numax) / comb.dnu
    a = 1 / (3 * np.pi**2 * (scatter[:, None] ** 2 + (peaks.error / comb.dnu) ** 2))[:, None, None]
    teeth = 2 * (1 + a) ** 1.5 / (2 + a) / (1 + a * np.sin(np.pi * p) ** 2) ** 2
    ln_l = np.log(peaks.stray + 0.03 + 0.97 * teeth).sum(axis=-1)
    ln_prior = -0.5 * (z[:, None] ** 2 + z[::10] ** 2)
    return float(logsumexp(ln_l + ln_prior) - logsumexp(ln_prior) - np.log(scatter.size))
