"""From a family of solutions to its posterior samples and the modes that they predict."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pbpca.inference.nested import sample_nested
from pbpca.kernels import mixed as mx
from pbpca.mode_table import ModeTable
from pbpca.records import Array
from pbpca.stages.dipoles.peaks import STUDENT_68
from pbpca.stages.dipoles.ridges import Comb
from pbpca.stages.dipoles.search import Family, p_rate, stretch

STORED_SAMPLES, PREDICTING_SAMPLES = 500, 40
TABLE_POINTS = 200  # in each radial order
FITTED_PER_ORDER = 2  # parameters that absorb the scatter between orders


@dataclass(frozen=True, kw_only=True)
class Solution:
    comb: Comb
    problem: mx.PeakProblem
    samples: Array  # in the parameters of `model.mixed`
    typical: Array  # those of them that count the same modes as the best one does, the best first

    def p(self, x: Array, nu: Array) -> Array:
        return self.comb.order(nu) - 0.5 + x[mx.D01] + x[mx.SLOPE] * (nu - self.comb.numax) / self.comb.dnu

    def u(self, x: Array, nu: Array, m: int = 0) -> Array:
        """Whole at each mode, but for a whole number that is the same for every sample."""
        q, core, p = np.exp(x[mx.Q]), m * np.exp(x[mx.CORE]), self.p(x, nu)
        g = x[mx.PHASE] + 1e6 * (1 / (nu - core) - 1 / self.problem.pivot) / x[mx.DPI1]
        return stretch(p - core * np.exp(x[mx.ENVELOPE]) / self.comb.dnu, q) - g

    def zeta(self, x: Array, nu: Array) -> Array:
        """The share of a mode's inertia that is in the core."""
        g_rate = 1e6 * self.comb.dnu / (nu**2 * x[mx.DPI1])
        return g_rate / (g_rate + p_rate(self.p(x, nu), np.exp(x[mx.Q])))

    def unwrapped_eps_g(self, x: Array) -> Array:
        return 1e6 / (self.problem.pivot * x[..., mx.DPI1]) - x[..., mx.PHASE]

    def frequencies(self) -> Array:
        """A grid that follows u well enough to interpolate in."""
        first, last = self.comb.n[0] - 0.3, self.comb.n[-1] + 0.8
        return self.comb.frequency(np.linspace(first, last, int((last - first) * TABLE_POINTS)))


def sample_family(family: Family, comb: Comb, live_points: int, rng: np.random.Generator) -> Solution:
    run = sample_nested(mx.walker, family.problem, family.guide, live_points=live_points, dlogz=0.5, steps=30, rng=rng)
    samples = run.samples[:STORED_SAMPLES]
    best = samples[np.argmax([mx.log_posterior(x, family.problem) for x in samples])]
    near = samples[abs(samples[:, mx.PHASE] - best[mx.PHASE]) < 0.15]
    typical = np.vstack([best, near[:PREDICTING_SAMPLES]])
    return Solution(comb=comb, problem=family.problem, samples=samples, typical=typical)


def physical_samples(solution: Solution, rng: np.random.Generator) -> dict[str, Array]:
    x = solution.samples
    anchor = np.sum(solution.comb.nu_err**-2.0) ** -0.5  # d01 is measured from the radial modes
    eps_g = solution.unwrapped_eps_g(x)
    columns = {
        "dpi1": x[:, mx.DPI1],
        "q": np.exp(x[:, mx.Q]),
        "eps_g": eps_g - np.floor(np.median(eps_g)),
        "d01": x[:, mx.D01] * solution.comb.dnu,
        "splitting_core": np.exp(x[:, mx.CORE]),
        "inclination": np.degrees(np.arccos(expit(x[:, mx.TILT]))),
    }
    by_order = _likelihood_by_order(solution)
    for name in ("dpi1", "q", "eps_g", "d01"):
        median = np.median(columns[name])
        columns[name] = median + (columns[name] - median) * misfit_factor(columns[name], by_order)
    return columns | {"d01": columns["d01"] + rng.normal(0, anchor, len(x))}


def misfit_factor(samples: Array, ln_l_by_order: Array) -> float:
    """By how much the orders disagree on a parameter beyond its posterior width; at least 1.

    A glitch moves a whole order's modes together. An order's pull is the posterior covariance of the parameter with
    that order's log likelihood, so this is the infinitesimal jackknife over orders.
    """
    pulls = ln_l_by_order @ (samples - samples.mean()) / (samples.size * samples.std())
    absorbed = min(FITTED_PER_ORDER / pulls.size, 0.5)
    return float(max(np.sqrt(np.sum((pulls - pulls.mean()) ** 2) / (1 - absorbed)), 1))


def _likelihood_by_order(solution: Solution) -> Array:
    problem, rows = solution.problem, []
    for order in np.unique(np.round(problem.order)):
        inside = np.round(problem.order) == order
        per_peak = {name: getattr(problem, name)[inside] for name in ("nu", "error", "order", "from_centre", "stray")}
        part = problem._replace(**per_peak)
        rows.append([mx.log_likelihood(x, part) for x in solution.samples])
    return np.array(rows)


def expected_modes(solution: Solution, m: int) -> ModeTable:
    """The modes of one m, with amplitudes that add up in each order to the radial mode's power."""
    comb, grid, best = solution.comb, solution.frequencies(), solution.typical[0]
    tables = [np.maximum.accumulate(solution.u(x, grid, m)) for x in solution.typical]
    whole = np.arange(np.ceil(tables[0][0]), tables[0][-1])
    low, nu, high = np.percentile([np.interp(whole, table, grid) for table in tables], [16, 50, 84], axis=0)
    zeta = solution.zeta(best, nu)
    scatter_g, scatter_p = np.exp(np.median(solution.typical[:, [mx.SCATTER_G, mx.SCATTER_P]], axis=0))
    scatter = np.hypot(zeta * scatter_g * 1e-6 * nu**2 * best[mx.DPI1], (1 - zeta) * scatter_p * comb.dnu)
    anchor = (1 - zeta) * np.interp(nu, comb.nu, comb.nu_err) / np.sqrt(2)
    n = whole - np.floor(np.median(solution.unwrapped_eps_g(solution.samples)))
    n_p = np.round(solution.p(best, nu))
    return ModeTable.of(
        l=np.ones(nu.size),
        nu=nu,
        nu_err=np.sqrt(((high - low) / 2) ** 2 + (STUDENT_68 * scatter) ** 2 + anchor**2),
        width=comb.at(comb.width, nu) * (1 - zeta),
        amplitude=comb.at(comb.amplitude, nu) * np.sqrt(1 - zeta),
        m=np.full(nu.size, m),
        n=n,
        n_p=n_p,
        n_g=n_p - n,
    )


def stretched_periods(solution: Solution) -> dict[str, Array]:
    """The period in which the m=0 modes are evenly spaced, by dpi1."""
    nu, best = solution.frequencies(), np.median(solution.typical, axis=0)
    p = solution.p(best, nu)
    shift = stretch(p, np.exp(best[mx.Q])) - np.round(np.median(p))
    return {"stretch_nu": nu, "stretch_tau": 1e6 / nu - best[mx.DPI1] * shift}
