"""The hypotheses compete near one trial numax: the background alone, a smooth hump, and each placing of a comb."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pbpca.binning import folded
from pbpca.kernels.likelihood import Problem
from pbpca.parameters import BACKGROUND, HUMP
from pbpca.patterns.lines import Spikes, odds_lost_to_lines
from pbpca.physics.background import envelope
from pbpca.prior.build import by_name, departure_sigmas
from pbpca.records import Array
from pbpca.stages.identify.problem import EVEN_RANGE, Binned, Setup, changed, tempered
from pbpca.stages.identify.solution import Solution, solve
from pbpca.stages.identify.starts import Scanner, Start, fold, start_point
from pbpca.stages.identify.whole_prior import sample_whole_prior

STARTS = 5
BLUR = 0.025  # in dnu. Blurred lines have wide basins, and forgive the error of a start.
MOST_ORDERS = 45
# A start or a rough fit is followed up if it trails the best by under so many nats, plus a share of the best's gain.
START_MARGIN, FIT_MARGIN = (8.0, 0.3), (8.0, 0.2)
HOPELESS = 4.0  # the hump's ln odds plus the fold's score, below which no comb could be a detection
SAME_RIDGE, SAME_DNU = 0.4, 0.02  # in d02, and in ln dnu
NOISE_LIKE = 1.15  # a dispersion below which tempering changes too little to be worth a fit


@dataclass(frozen=True, kw_only=True)
class Comparison:
    setup: Setup
    background: Solution
    hump: Solution
    # The rest is empty where no comb was worth fitting.
    combs: tuple[Solution, ...] = ()  # each with its own modes measured, on tempered bins; the best first
    ln_z_hump: float = 0.0  # on the combs' scale, with any lines that would explain their tallest peaks as well
    dispersion: float = 1.0

    @property
    def best(self) -> Solution:
        return self.combs[0] if self.combs and self.ln_odds_pattern > 0 else self.hump

    @property
    def numax(self) -> float:
        return self.best.values["numax"]

    @property
    def ln_odds_hump(self) -> float:
        return self.hump.ln_z - self.background.ln_z

    @property
    def ln_odds_pattern(self) -> float:
        return float(np.logaddexp.reduce(self._ln_odds)) if self.combs else 0.0

    @property
    def ln_odds(self) -> float:
        """Oscillations against the background alone. The hump stands for all the weak combs that no climb visited."""
        return self.ln_odds_hump + max(self.ln_odds_pattern, 0.0)

    @cached_property
    def is_same_ridge(self) -> Array:
        first = self.combs[0]
        near = max(SAME_RIDGE * first.values["d02"], 0.8 * first.problem.grid.resolution)
        return np.array([comb.distance_from(first) < near for comb in self.combs])

    @property
    def ln_odds_ridge(self) -> float:
        return self._ln_odds_of(self.is_same_ridge) if self.combs else -np.inf

    @property
    def ln_odds_dnu(self) -> float:
        dnu = np.log([comb.values["dnu"] for comb in self.combs])
        return self._ln_odds_of(abs(dnu - dnu[0]) < SAME_DNU) if self.combs else -np.inf

    @property
    def _ln_odds(self) -> Array:
        return np.array([comb.ln_z for comb in self.combs]) - self.ln_z_hump

    def _ln_odds_of(self, chosen: Array) -> float:
        """Some of the combs against the others, and against a hump or the background alone."""
        against = [*self._ln_odds[~chosen], 0.0, -self.ln_odds_hump]
        return float(np.logaddexp.reduce(self._ln_odds[chosen]) - np.logaddexp.reduce(against))


def compare_smooth(setup: Setup) -> Comparison:
    prior, problem, origin = setup.prior, setup.smooth.problem, np.zeros(setup.prior.size)
    hump = solve(prior, changed(problem, hypothesis=HUMP), origin)
    nulls = [solve(prior, changed(problem, hypothesis=BACKGROUND), x, tolerance=0.1) for x in (origin, hump.peak.x)]
    return Comparison(setup=setup, background=max(nulls, key=lambda null: null.ln_z), hump=hump)


def compare_combs(smooth: Comparison, spikes: Spikes, rng: np.random.Generator) -> Comparison:
    setup = smooth.setup
    prior, scanner = setup.prior, Scanner(setup.prior)
    hump = solve(prior, changed(setup.rough.problem, hypothesis=HUMP), smooth.hump.peak.x, iterations=6)
    rough = [_rough_fit(setup, scanner, x) for x in _starts(smooth, hump, rng)]
    if not rough:
        return smooth
    rough = _distinct(rough)
    gain = max(rough[0].ln_z - hump.ln_z, 0)
    rough = [fit for rank, fit in enumerate(rough) if rank < 2 or _is_close(fit.ln_z, rough[0].ln_z, gain, FIT_MARGIN)]

    # What the pattern cannot represent, mixed modes above all, scatters the spectrum about it more than noise does.
    # The likelihood would overstate every preference by that factor, so the combs are compared on tempered bins.
    combs = [measure(setup, setup.fine, scanner, rough[0])]
    dispersion = _dispersion(setup.fine, combs[0])
    dispersion = dispersion if dispersion > NOISE_LIKE else 1.0
    fine = tempered(setup.fine, dispersion)
    if dispersion > 1:
        combs = [refit(setup, fine, combs[0])]
        hump = solve(prior, changed(tempered(setup.rough, dispersion).problem, hypothesis=HUMP), hump.peak.x)
    combs = _distinct(combs + [measure(setup, fine, scanner, fit) for fit in rough[1:]])

    with_comb, without = (model_at(binned, fit, spikes.nu) for binned, fit in ((fine, combs[0]), (setup.rough, hump)))
    lost = odds_lost_to_lines(spikes, with_comb, without, dispersion)
    return replace(smooth, combs=tuple(combs), ln_z_hump=hump.ln_z + lost, dispersion=dispersion)


def _is_close(value: float, best: float, gain: float, margin: tuple[float, float]) -> bool:
    return value > best - margin[0] - margin[1] * gain


def _starts(smooth: Comparison, hump: Solution, rng: np.random.Generator) -> list[Array]:
    setup = smooth.setup
    scores = fold(setup, hump)
    starts: list[Start] = scores.best(STARTS)
    if smooth.ln_odds_hump + starts[0].score < HOPELESS:
        return []
    # Each half of the pair taken for l=0, and the l=1 ridge, which is always tried.
    pair, best = hump.values["d02"] / hump.values["dnu"], starts[0].score
    starts += [scores.shifted(pair), scores.shifted(-pair)]
    starts = [start for start in starts if _is_close(start.score, best, max(best, 0), START_MARGIN)]
    if not setup.star.target.radial:
        starts.append(scores.shifted(0.5))
    points = [start_point(setup.prior, hump, start) for start in starts]
    if not setup.star.settings.first_pass:
        problem = _covering(setup, setup.rough, hump.theta)
        points = [sample_whole_prior(setup, changed(problem, first_order=0), rng).samples[0], points[-1]]
    return points


def _covering(setup: Setup, binned: Binned, theta: Array) -> Problem:
    """The problem with the orders that reach its even bins, directly or by reflection; or as many as the user set."""
    p, grid = by_name(theta), binned.problem.grid
    if count := setup.star.settings.orders:
        first = int(p["numax"] / p["dnu"] - p["epsilon"] - count / 2 + 1)
    else:
        low, high = grid.start, grid.start + grid.step * grid.even_bins
        high = max(high, min(2 * grid.nyquist - low, float(p["numax"] + EVEN_RANGE * p["env_width"])))
        first = int(low / p["dnu"] - p["epsilon"])
        count = int(np.clip(high / p["dnu"] - p["epsilon"] + 2 - first, 3, MOST_ORDERS))
    return changed(binned.problem, first_order=max(first, 1), orders=count)


def _rough_fit(setup: Setup, scanner: Scanner, x: Array) -> Solution:
    """The smooth pattern, blurred, and with each multiplet as one line."""
    prior = setup.prior
    problem = _covering(setup, setup.rough, prior.theta(x))
    blur = float(np.hypot(problem.grid.blur, BLUR * setup.typical["dnu"]))
    problem = changed(problem, blur=blur, has_multiplets=False)
    fit = solve(prior, problem, x, tolerance=1.0, iterations=5)
    return solve(prior, problem, scanner.side_ridges(problem, fit.peak.x), tolerance=0.3, iterations=8)


def measure(setup: Setup, binned: Binned, scanner: Scanner, rough: Solution) -> Solution:
    """The fit in which each order has its own frequencies, widths and powers, within what real stars show."""
    problem, x, p = _covering(setup, binned, rough.theta), rough.peak.x, rough.values
    grid = problem.grid
    if grid.has_multiplets:
        x = scanner.rotation(problem, x)
    z = (rough.radial(grid.first_order + np.arange(grid.orders)) - p["numax"]) / p["env_width"]
    problem = changed(problem, scatter=departure_sigmas(np.log10(p["numax"]), z))
    blurred = changed(problem, blur=rough.problem.grid.blur / 2)
    if blurred.grid.blur > np.hypot(p["mode_width"], grid.resolution):
        x = solve(setup.prior, blurred, x, iterations=2).peak.x
    return solve(setup.prior, problem, x, tolerance=0.15)


def refit(setup: Setup, binned: Binned, comb: Solution, *, tolerance: float = 0.15) -> Solution:
    """The same comb, on bins with other weights."""
    data = binned.problem
    problem = comb.problem._replace(power=data.power, weight=data.weight, constant=data.constant)
    return solve(setup.prior, problem, comb.peak.x, tolerance=tolerance)


def _distinct(fits: list[Solution]) -> list[Solution]:
    """Best first, and without the climbs that ended on a better one's peak."""
    kept: list[Solution] = []
    for fit in sorted(fits, key=lambda fit: -fit.ln_z):
        if all(fit.distance_from(other) > BLUR / 2 * fit.values["dnu"] for other in kept):
            kept.append(fit)
    return kept


def _dispersion(binned: Binned, fit: Solution) -> float:
    """Pearson's chi-squared for stretches of two line widths across the envelope, less its own noise. 1 fits well."""
    grid, p, bins = fit.problem.grid, fit.values, binned.bins
    even = slice(grid.even_bins)
    starts = np.arange(0, grid.even_bins, max(int(2 * p["mode_width"] / grid.step), 1))
    excess = np.add.reduceat((bins.weight * (bins.power / fit.model - 1))[even], starts)
    draws = np.add.reduceat(bins.weight[even], starts)
    weight = envelope(bins.nu[starts], folded(p["numax"], grid.nyquist or np.inf), p["env_width"]) * (draws > 0) + 1e-12
    noise = np.sqrt(8 * (weight @ weight)) / weight.sum()
    return float(np.average(excess**2 / (draws + 1e-30), weights=weight) / (1 + noise))


def model_at(binned: Binned, fit: Solution, nu: Array) -> Array:
    order = np.argsort(binned.bins.nu)
    return np.interp(nu, binned.bins.nu[order], fit.model[order])
