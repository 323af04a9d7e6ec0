"""The whole posterior of a comb near one trial numax, by nested sampling in the latent space."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from pbpca.basics import Array
from pbpca.inference.many_peaks import Gaussian, PeakedRun, sample_peaks
from pbpca.kernels.identify_walk import walker
from pbpca.kernels.likelihood import Problem
from pbpca.parameters import HUMP
from pbpca.physics.asymptotic import radial_frequency
from pbpca.prior.build import by_name
from pbpca.stages.identify.pattern import gain_from_lines, pattern_setup
from pbpca.stages.identify.problem import Setup, changed
from pbpca.stages.identify.solution import Solution, directions, solve
from pbpca.stages.identify.starts import Fold, Start, fold, start_point, with_rotation

# Besides numax and the latent variables. The rest are integrated out.
SAMPLED = ("dnu", "epsilon", "d02", "env_height", "dipole_offset")
STARTS = 4
FAINTEST_START = 2.0  # the least score in the fold
STEPS = 10
HUMP_SHARE = 0.05  # the prior probability of an envelope that shows no comb: a blend, or lines too broad
DNU_WINDOW = 0.04  # a dnu is right within this share
SAME_RIDGE = 0.4  # in d02
CENTRAL_ORDERS = np.arange(-2, 3)
RADIAL_SIGMA = 0.01  # in dnu, of a given radial mode
PROBES = 60


@dataclass(frozen=True)
class Proposals:
    """Where a comb's posterior may have its peaks, under one smooth fit of the envelope."""

    smooth: Solution

    @cached_property
    def setup(self) -> Setup:
        return pattern_setup(self.smooth)

    @cached_property
    def fold(self) -> Fold:
        return fold(self.setup, self.smooth)

    @cached_property
    def hump(self) -> Solution:
        """The envelope on the comb's bins."""
        return solve(self.setup, changed(self.setup.problem, hypothesis=HUMP), self.smooth.peak.x, tolerance=0.1)

    @cached_property
    def peaks(self) -> list[Solution]:
        """Those that the fold leads to, the best first. The whole prior is a good enough proposal for faint ones."""
        starts = self.fold.best(STARTS)
        least = max(FAINTEST_START, starts[0].score / 2 - FAINTEST_START)
        peaks = [self._climb(self.setup.problem, start) for start in starts if start.score > least]
        if starts[0].score > 2 * FAINTEST_START:
            p = max(peaks, key=lambda peak: peak.ln_z).values
            peaks.append(self._climb(self.setup.problem, self.fold.nearest(np.log10(p["dnu"]), p["epsilon"] + 0.5)))
        kept: list[Solution] = []
        for peak in sorted(peaks, key=lambda peak: -peak.ln_z):
            if all(_distances(peak.theta[None], other.theta)[0] > peak.problem.grid.blur / 2 for other in kept):
                kept.append(peak)
        return kept

    @cached_property
    def ln_z_without(self) -> float:
        """Of the envelope without a comb, but with as many lines as it takes to match the comb's tallest peaks."""
        lines = gain_from_lines(self.hump) - gain_from_lines(self.peaks[0]) if self.peaks else 0
        return self.hump.ln_z + max(lines, 0)

    @cached_property
    def ln_odds(self) -> float:
        """Of a comb, by Laplace's method. The envelope stands for all the weak combs that no climb visited."""
        return float(np.logaddexp.reduce([0.0, *(peak.ln_z - self.ln_z_without for peak in self.peaks)]))

    def through(self, radial: float) -> Solution:
        """The best comb that has a radial mode where the user says."""
        problem, resolution = self.setup.problem, self.setup.inputs.spectrum.resolution
        sigma = max(RADIAL_SIGMA * self.setup.typical["dnu"], resolution / 2)
        problem = problem._replace(given=problem.given._replace(radial=float(radial), radial_sigma=sigma))
        return max(
            (self._climb(problem, start) for start in self.fold.through(radial).best(2)), key=lambda fit: fit.ln_z
        )

    def _climb(self, problem: Problem, start: Start) -> Solution:
        single = changed(problem, has_multiplets=False)
        fit = solve(self.setup, single, start_point(self.smooth, start), tolerance=0.3, iterations=10)
        if not problem.grid.has_multiplets:
            return fit
        x = with_rotation(self.setup.prior, problem, fit.peak.x)
        return solve(self.setup, problem, x, tolerance=0.3, iterations=10)


def ln_gain_of(ln_odds_comb: float) -> float:
    """The ln odds of the modes, with or without a comb to show, against the envelope alone."""
    return float(np.logaddexp(np.log(1 - HUMP_SHARE) + ln_odds_comb, np.log(HUMP_SHARE)))


def _distances(theta: Array, other: Array) -> Array:
    """The median distance of the central radial modes from those of the same n in `other`, for each row, in uHz."""
    p, q = by_name(theta[:, None]), by_name(other[..., None, None, :])
    n = np.round(q["numax"] / q["dnu"] - q["epsilon"]) + CENTRAL_ORDERS
    ours, theirs = (
        radial_frequency(n, *(each[name] for name in ("numax", "dnu", "epsilon", "alpha"))) for each in (p, q)
    )
    return np.sort(abs(ours - theirs))[..., CENTRAL_ORDERS.size // 2]


@dataclass(frozen=True, kw_only=True)
class Combs:
    """The nested run, and what its weights say. The envelope without a comb is one more peak."""

    hump: Solution
    ln_odds_pattern: float  # of any comb, against the envelope without one
    sampled: PeakedRun
    peaks: list[Solution]  # that were proposed
    given: Solution | None  # the comb through the user's radial mode

    @property
    def setup(self) -> Setup:
        return self.hump.setup

    @property
    def ln_hump_share(self) -> float:
        return np.log(HUMP_SHARE) - ln_gain_of(self.ln_odds_pattern)

    @cached_property
    def ln_weights(self) -> Array:
        """Of each point, in the whole posterior."""
        return (
            self.sampled.run.ln_weights
            + np.log(1 - HUMP_SHARE)
            + self.ln_odds_pattern
            - ln_gain_of(self.ln_odds_pattern)
        )

    @cached_property
    def theta(self) -> Array:
        return self.setup.prior.theta(self.sampled.run.points)

    @cached_property
    def dnus(self) -> Array:
        return by_name(self.theta)["dnu"]

    @cached_property
    def has_dnu(self) -> Array:
        """The points that lie within `DNU_WINDOW` of the likeliest dnu."""
        if self.given:
            return abs(self.dnus / self.given.values["dnu"] - 1) < DNU_WINDOW
        apart = abs(self.dnus / self.dnus[self._probes(np.ones(self.dnus.size, bool)), None] - 1) / DNU_WINDOW
        return apart[np.argmax(np.exp(-2 * apart**2) @ np.exp(self.sampled.run.ln_weights))] < 1

    @property
    def dnu(self) -> float:
        """The likeliest."""
        if not self.has_dnu.any() and self.given:
            return self.given.values["dnu"]
        ln_weights = self.ln_weights[self.has_dnu]
        weights = np.exp(ln_weights - ln_weights.max())
        return float(np.quantile(self.dnus[self.has_dnu], 0.5, weights=weights, method="inverted_cdf"))

    @cached_property
    def is_on_ridge(self) -> Array:
        """The points that share the likeliest radial modes at that dnu, or the user's."""
        if self.given:
            return self._same_ridge(self.given.theta)
        alike = self._same_ridge(self.theta[self._probes(self.has_dnu)])
        return alike[np.argmax(alike @ np.exp(self.sampled.run.ln_weights))]

    @property
    def ln_odds_dnu(self) -> float:
        """Without a comb, numax and what is given of the star still say something of dnu."""
        ends = np.log10(self.dnu * (1 + DNU_WINDOW * np.array([-1, 1])) / self.hump.values["dnu"])
        return self._ln_odds_of(self.has_dnu, np.ptp(ndtr(ends / np.sqrt(self.hump.covariance("dnu")[0, 0] + 1e-12))))

    @property
    def ln_odds_ridge(self) -> float:
        return self._ln_odds_of(self.is_on_ridge, 0.0)

    @property
    def winner(self) -> Array:
        """A point on the chosen ridge: its peak, if that was proposed."""
        best = self.likeliest(self.is_on_ridge)
        known = [self.given] if self.given else [peak for peak in self.peaks if self._same_ridge(peak.theta)[best]]
        return known[0].peak.x if known else self.sampled.run.points[best]

    def likeliest(self, chosen: Array) -> int:
        """The row of the weightiest point among those chosen."""
        return int(np.argmax(np.where(chosen, self.ln_weights, -np.inf)))

    def draws(self, chosen: Array, count: int, rng: np.random.Generator) -> Array:
        run = self.sampled.run
        ln_weights = np.where(chosen, run.ln_weights - run.ln_weights[chosen].max(), -np.inf)
        return self.sampled.draws(replace(run, ln_weights=ln_weights).rows(rng, count), rng)

    def _same_ridge(self, theta: Array) -> Array:
        near = max(SAME_RIDGE * self.setup.typical["d02"], self.setup.problem.grid.resolution)
        return _distances(self.theta, theta) < near

    def _probes(self, chosen: Array) -> Array:
        """Rows among those chosen, evenly spread in weight."""
        rows = np.flatnonzero(chosen)
        total = np.cumsum(np.exp(self.ln_weights[rows] - self.ln_weights[rows].max()))
        return rows[np.searchsorted(total, (np.arange(PROBES) + 0.5) / PROBES * total[-1])]

    def _ln_odds_of(self, chosen: Array, of_hump: float) -> float:
        """Of some points, and of a share of the envelope without a comb, against the rest."""
        ours, others = (
            np.logaddexp.reduce(np.append(self.ln_weights[rows], self.ln_hump_share + np.log(max(share, 1e-300))))
            for rows, share in ((chosen, of_hump), (~chosen, 1 - of_hump))
        )
        return float(ours - others)


def sample_combs(proposals: Proposals, rng: np.random.Generator) -> Combs:
    """The envelope's fit knows nothing of the comb, so its Gaussian is the whole prior of dnu and epsilon."""
    hump, setup, settings = proposals.hump, proposals.setup, proposals.setup.inputs.settings
    given = proposals.through(radial) if (radial := setup.inputs.target.radial) else None
    peaks = [*(proposals.peaks if settings.first_pass else []), *([given] if given else [])]
    gaussians = [part for peak in (hump, *peaks) for part in peak.by_population()]
    gaussians.append(Gaussian(hump.ln_z, hump.peak.x, hump.peak.covariance, hump.peak.ln_inside))  # for rare stars
    rows = np.vstack([np.eye(setup.prior.size)[: setup.latent.stop], directions(setup.problem, *SAMPLED)])
    sampled = sample_peaks(
        walker,
        setup.problem,
        gaussians,
        rows,
        setup.prior.bounds,
        live_points=settings.live_points,
        dlogz=settings.dlogz,
        steps=STEPS * (1 if settings.first_pass else len(rows) // 2),
        rng=rng,
    )
    return Combs(
        hump=hump, ln_odds_pattern=sampled.run.ln_z - proposals.ln_z_without, sampled=sampled, peaks=peaks, given=given
    )
