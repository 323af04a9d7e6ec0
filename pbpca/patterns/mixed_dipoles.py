"""One solution for the mixed dipoles: its evidence, its posterior, and a row for every mode that it predicts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from pbpca.basics import Array
from pbpca.patterns.dipole_peaks import PeakList
from pbpca.patterns.loose_peaks import REACH, LoosePeaks, candidate_rows, regular_rows, split_by_core
from pbpca.patterns.matching import Guess, RelationFit, assignment, fit_relation
from pbpca.patterns.p_modes import radial_amplitude
from pbpca.patterns.radial import SIGMAS as NEAR
from pbpca.patterns.relations import Relation
from pbpca.physics import mixed as physics
from pbpca.physics.profile import observed_width
from pbpca.physics.rotation import multiplet_shares
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.mixed_modes import StatePrior
from pbpca.prior.p_modes import WIDTHS_OF_FREEDOM
from pbpca.records.dipoles import SolvedRelation
from pbpca.records.mode_table import ModeTable
from pbpca.records.modes import ModeList
from pbpca.records.precision import exact_grid

SIGMAS = 3 * NEAR  # of the grid in dpi1, whose priors may pull it far
WORTH_FITTING = 1.0  # the expected gain in ln L from which a predicted mode gets a row
PRIOR_WIDENING = 1.3  # of a prediction's error, for its tails
STRETCH_POINTS = 2000
FAINTEST_COMPONENT = 0.1  # in radial amplitudes times the root of 1 - zeta
LISTED_FROM = 0.6  # the p_detect of a predicted mode; one that the data say nothing of has 0.5 at most


@dataclass(frozen=True, kw_only=True)
class MixedDipoles:
    seen: PeakList
    prior: StatePrior
    probability: float  # before the peaks
    fit: RelationFit
    inclinations: Array | None = None  # draws, in degrees

    @classmethod
    def fitted(
        cls, loose: LoosePeaks, relation: Relation, guess: Guess, *, is_split: bool = False, has_field: bool = False
    ) -> Self:
        seen, prior, core = loose.seen, loose.prior, loose.prior.core
        share = (1 - core.unsplit if is_split else core.unsplit) * (core.magnetic if has_field else 1 - core.magnetic)
        fit = fit_relation(
            replace(relation, is_split=is_split, has_field=has_field), seen.peaks, seen.alternatives.total, guess
        )
        share = 1 if seen.radial.multiplets else share
        return cls(seen=seen, prior=prior, probability=prior.probability * core.patterned * share, fit=fit)

    @property
    def dpi1(self) -> float:
        return self.fit.value("dpi1")

    @cached_property
    def ln_z(self) -> float:
        return float(np.logaddexp.reduce(self.along_dpi1[2]))

    @cached_property
    def along_dpi1(self) -> tuple[Array, Array, Array]:
        """A grid in dpi1, with the eps_g that goes with each, not wrapped, and each one's part of ln Z."""
        fit, prior = self.fit, self.prior
        sigma = fit.sigma("dpi1")
        dpi1 = np.maximum(self.dpi1 + sigma * SIGMAS, 1)
        phase = fit.value("phase") + fit.covariance[fit.columns["phase"], fit.columns["dpi1"]].item() / sigma * SIGMAS
        eps_g = physics.g_phase(fit.relation.pivot, dpi1, phase)
        ln_prior = np.interp(dpi1, prior.dpi1_grid, prior.dpi1_log_prior, left=-1e3, right=-1e3)
        ln_prior += hyper.eps_g_log_prior(eps_g, prior.core.eps_g) + np.log(self.probability)
        if self.seen.radial.multiplets:
            (peak, mode), p_share = assignment(fit.match), 1 - fit.modes.zeta
            ln_prior += self.seen.ln_one_peak_each(fit.modes.nu, p_share, np.isin(np.arange(p_share.size), mode))
            ln_prior += self.seen.ln_powers(peak, p_share[mode], prior.core)
        return dpi1, eps_g, fit.ln_z + ln_prior + log_softmax(-(SIGMAS**2) / 2)

    @property
    def eps_g(self) -> float:
        """The likeliest, on the turn for which the relation counts its modes as s - g."""
        _, eps_g, ln_z = self.along_dpi1
        return float(eps_g[np.argmax(ln_z)])

    def draws(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """From the posterior. The priors on dpi1 and eps_g act along dpi1, and the rest is normal."""
        fit, radial = self.fit, self.seen.radial
        names = ["dpi1", "phase", "ln_q", "d01"]
        columns = [fit.columns[name].start for name in names]
        z = rng.standard_normal((len(names), count))
        z[0] = rng.choice(SIGMAS, count, p=softmax(self.along_dpi1[2])) + np.diff(SIGMAS)[0] * (rng.random(count) - 0.5)
        offsets = np.linalg.cholesky(fit.covariance[np.ix_(columns, columns)]) @ z
        dpi1, phase, ln_q, d01 = (fit.value(name) + offset for name, offset in zip(names, offsets, strict=True))
        eps_g = physics.g_phase(fit.relation.pivot, dpi1, phase)
        return {"dpi1": dpi1, "q": np.exp(ln_q), "eps_g": eps_g, "d01": d01 * radial.star.dnu}

    def components(self) -> dict[str, Array]:
        """The width and the amplitude that each predicted mode should have: 1 - zeta scales its width and its power."""
        radial, modes = self.seen.radial, self.fit.modes
        share = np.ones(modes.nu.size)
        if self.inclinations is not None:
            share = multiplet_shares(1, np.cos(np.radians(self.inclinations))).mean(axis=1)[modes.m + 1]
        power = np.clip(radial.dipole_power, *hyper.DIPOLE_POWER_LIMITS) * share * (1 - modes.zeta)
        width = radial.star.width(modes.nu) * (1 - modes.zeta)
        if not (radial.multiplets or self.fit.relation.is_split):
            width = np.hypot(width, modes.zeta * hyper.UNSPLIT_WIDTH)
        return {"width": width, "amplitude": radial_amplitude(radial.star, modes.nu) * np.sqrt(power)}

    def expected_modes(self, solution: SolvedRelation) -> ModeTable:
        fit, lines = self.fit, self.components()
        modes, star = fit.modes, self.seen.radial.star
        n_p = np.round(fit.relation.p(fit.values, modes.nu))
        n_g = np.where(solution.has_orders, n_p - modes.n + solution.whole_turns, np.nan)
        m = np.where(solution.has_splitting, modes.m, np.nan)
        columns = {
            "l": np.ones(m.size),
            "n": physics.dipole_order(n_p, n_g),
            "n_p": n_p,
            "n_g": n_g,
            "m": m,
            "zeta": modes.zeta,
        }
        table = ModeTable.of(nu=modes.nu, nu_err=fit.expected_sigma, **columns, **lines)
        shown = np.flatnonzero(
            table.amplitude > FAINTEST_COMPONENT * star.amplitude(modes.nu) * np.sqrt(1 - modes.zeta)
        )
        return table[shown[np.argsort(table.nu[shown])]]

    def stretched_periods(self) -> dict[str, Array]:
        """The period in which the m=0 modes are evenly spaced, by dpi1."""
        relation, values = self.fit.relation, self.fit.values
        nu = exact_grid(np.linspace(*relation.span, STRETCH_POINTS))
        p = relation.p(values, nu)
        shift = physics.stretched_phase(p, relation.q(values, nu)) - np.round(np.median(p))
        return {"stretch_nu": nu, "stretch_tau": (physics.MEGA / nu - self.dpi1 * shift).astype(np.float32)}

    def mode_list(self) -> ModeList:
        """A mode's prior comes from the other modes' peaks, and its odds from the power that it should have."""
        seen, radial, fit, lines = self.seen, self.seen.radial, self.fit, self.components()
        peak, mode = assignment(fit.match)
        nu, sigma = fit.expected_nu, np.hypot(PRIOR_WIDENING * fit.expected_sigma, radial.resolution / 2)
        sigma = np.hypot(sigma, WIDTHS_OF_FREEDOM * lines["width"])
        shared = {"width:mixed": hyper.SHARED_WIDTH_SIGMA, "amplitude:mixed": hyper.SHARED_AMPLITUDE_SIGMA}
        rows = ModeList.of(
            shared,
            l=1,
            source="mixed",
            listed_from=LISTED_FROM,
            zeta=fit.modes.zeta,
            nu=nu,
            nu_sigma=sigma,
            nu_min=nu - REACH * sigma,
            nu_max=nu + REACH * sigma,
            width_sigma=hyper.MIXED_WIDTH_SIGMA,
            amplitude_sigma=hyper.MIXED_AMPLITUDE_SIGMA,
            nu_start=fit.modes.nu,
            **lines,
        )
        start, power = seen.peaks.nu[peak], seen.peaks.power[peak]
        rows = rows.changed(
            mode,
            nu_start=start,
            nu_min=np.minimum(rows.nu_min[mode], start - REACH * seen.peaks.error[peak]),
            nu_max=np.maximum(rows.nu_max[mode], start + REACH * seen.peaks.error[peak]),
            amplitude_start=np.sqrt(power / radial.power_per_amplitude(start)),
            present_start=1,
        )
        rows = split_by_core(rows, rows.zeta) if radial.multiplets else rows
        gain = seen.expected_gain(
            rows.nu_start, rows.width, rows.amplitude**2 * radial.power_per_amplitude(rows.nu_start)
        )
        rows = rows.changed(ln_odds=np.log(np.maximum(gain / (gain + hyper.HALF_SHOWN_GAIN), hyper.LEAST_SEEN)))
        rows = rows[self._worth_fitting(rows, gain)]

        p, q = fit.relation.p(fit.values, seen.peaks.nu), fit.relation.q(fit.values, seen.peaks.nu)
        zeta = physics.mixing_fraction(p, q, radial.star.dnu / physics.g_spacing(seen.peaks.nu, self.dpi1))
        unmatched = ~np.isin(np.arange(len(seen.peaks)), peak)
        others = candidate_rows(seen, fit.match.off_pattern, zeta, unmatched)
        return regular_rows(seen) + rows + others

    def _worth_fitting(self, rows: ModeList, gain: Array) -> Array:
        """The modes that have a peak or might show one, but for those that cannot be told from a stronger neighbour."""
        radial, nu = self.seen.radial, rows.nu_start
        width = observed_width(rows.width, radial.resolution)
        has_peak = rows.present_start > 0
        rank = np.argsort(np.lexsort((rows.amplitude, has_peak)))
        is_blended = abs(nu[:, None] - nu) < (width[:, None] + width) / 2
        is_hidden = np.any(is_blended & (rank[:, None] < rank), axis=1)
        return (has_peak | (gain > WORTH_FITTING) & ~is_hidden) & (nu < radial.star.cutoff)


def distinct(solutions: list[MixedDipoles]) -> list[MixedDipoles]:
    """By falling evidence. Starts that lead to one solution count once."""
    kept: list[MixedDipoles] = []
    for solution in sorted(solutions, key=lambda solution: -solution.ln_z):
        if np.isfinite(solution.ln_z) and not any(solution.fit.agrees_with(other.fit) for other in kept):
            kept.append(solution)
    return kept
