"""Search the aliases of the period spacing: a grid in stretched period, then short chains from its highest maxima."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import logit

from pbpca.basics import Array
from pbpca.kernels import mixed as kernels
from pbpca.kernels.mixed import FINE_PHASES, PARAMETERS, PHASES, PeakProblem
from pbpca.patterns.dipole_peaks import PeakList
from pbpca.patterns.matching import Guess
from pbpca.physics import mixed as physics
from pbpca.physics.mixed import MEGA
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.mixed_modes import Normal, StatePrior

POINT = np.dtype([(name, float) for name in PARAMETERS])
MOST_PEAKS, MOST_TRIALS = 64, 25_000  # the second is of dpi1 and splitting
RESCANNED = 2000  # of those trials
GRID_STEP = 0.11  # in turns of u, for a typical peak
FEWEST_SPACINGS, COARSEST_CORE = 30, 0.08  # the second is in uHz
OUTER_PEAKS = 1.5  # in sigmas of the periods
COUPLING_STEP, COUPLING_REACH, OFFSETS_PER_COUPLING = 0.36, 1.2, 7  # in ln q, and in its sigmas
GRID_SCATTER_G, GRID_SCATTER_P = 0.04, 0.006  # the blur that makes up for the grid's steps
TRIPLET, DOUBLET, NEAR_POLE, POLE = logit([0.57, 0.18, 0.82, 0.99])  # cos i
SCAN_SCALE = 0.45  # of each density, which keeps the product of MOST_PEAKS within single precision
SWEEPS, HOPELESS = 24, 12.0  # the second is in ln posterior, behind the best
MOST_STARTS, ASYMMETRY_STEPS, STRONGEST_ASYMMETRY = 8, 10, 0.5  # the last in uHz


class Start(NamedTuple):
    """A likely solution, in the parameters of `kernels.mixed`."""

    ln_odds: float  # the posterior density, over the likelihood of the same peaks without a comb
    point: np.void
    pivot: float

    def guess(self) -> Guess:
        point = self.point
        names = "dpi1", "phase", "ln_q", "d01", "d01_slope", "ln_core", "asymmetry"
        values = {name: np.array([point[name]]) for name in names} | {"magnetic_shift": np.zeros(1)}
        return Guess(values, np.exp(point["ln_scatter_g"]), np.exp(point["ln_scatter_p"]), self.pivot)


def peak_problem(seen: PeakList, prior: StatePrior) -> PeakProblem:
    radial, core, other = seen.radial, prior.core, seen.alternatives.total
    kept = np.sort(np.argsort(other)[:MOST_PEAKS])
    nu, star = seen.peaks.nu[kept], radial.star
    normals = {
        "ln_q": core.q.ln,
        "d01": core.d01,
        "d01_slope": Normal(0, core.d01_slope),
        "ln_core": core.core.ln,
        "asymmetry": hyper.MAGNETIC_FIELD["asymmetry"],
        "ln_scatter_g": Normal(np.log(np.hypot(core.g_scatter.median, core.glitch.median)), core.g_scatter.sigma),
        "ln_scatter_p": core.p_scatter.ln,
        "logit_off_pattern": hyper.OFF_PATTERN.ln,
    }
    mean, sigma = np.array([normals.get(name, Normal(0, 1)) for name in PARAMETERS]).T.copy()
    return PeakProblem(
        nu=nu,
        error=seen.peaks.error[kept] / star.dnu,
        order=radial.order(nu) - 0.5,
        from_centre=(nu - star.numax) / star.dnu,
        magnetic=physics.g_mode_shift(0, nu / star.numax, 0, 0, 1),
        other=other[kept],
        even_share=hyper.EVEN_SHARE,
        dnu=float(star.dnu),
        pivot=float(1 / np.average(1 / nu, weights=1 / (1 + other[kept]))),
        dpi1_grid=prior.dpi1_grid,
        dpi1_log_prior=prior.dpi1_log_prior,
        mean=mean,
        sigma=sigma,
    )


def find_starts(seen: PeakList, prior: StatePrior, count: int, rng: np.random.Generator) -> list[Start]:
    """Distinct solutions from at most `count` chains, the best first."""
    problem, is_split = peak_problem(seen, prior), not seen.radial.multiplets
    points, steps = _grid_maxima(problem, prior, prior.core.fastest_core * is_split, count)
    if not is_split:
        steps["ln_core"], steps["logit_cos_i"] = 0, 0
    values = _explore(points, steps, SWEEPS, problem, rng)
    values += (not is_split) * POLE  # about what the prior on the inclination has taken
    if is_split:
        relabelled = _relabelled(points[np.argmax(values)], problem, prior, rng)
        values = np.r_[values, _explore(relabelled, steps, SWEEPS, problem, rng)]
        points = np.r_[points, relabelled]
    ranked = np.argsort(-values)[: np.sum(values > values.max() - HOPELESS)]
    values -= max(ln_p[0] for *_, ln_p in _stretchings(problem, prior))
    return [Start(values[row], points[row], problem.pivot) for row in _distinct(points, ranked, steps)[:MOST_STARTS]]


def _explore(points: Array, steps: Array, sweeps: int, problem: PeakProblem, rng: np.random.Generator) -> Array:
    shape = sweeps, len(PARAMETERS)
    noise, thresholds = rng.standard_normal(shape), rng.standard_exponential(shape)
    return kernels.explore(points.view(float).reshape(-1, shape[1]), steps.view(float), noise, thresholds, problem)


def _distinct(points: Array, ranked: Array, steps: Array) -> list[int]:
    """The rows of `ranked` that lie more than a few first steps from every earlier one."""
    kept: list[int] = []
    for row in ranked:
        point, earlier = points[row], points[kept]
        alike = abs(physics.wrapped(earlier["phase"] - point["phase"])) < 4 * steps["phase"]
        alike &= abs(earlier["dpi1"] - point["dpi1"]) < 3 * steps["dpi1"]
        is_single = np.minimum(earlier["logit_cos_i"], point["logit_cos_i"]) > NEAR_POLE + 1
        same_core = abs(earlier["ln_core"] - point["ln_core"]) <= 2 * steps["ln_core"]
        if not np.any(alike & (is_single | (same_core & (earlier["asymmetry"] == point["asymmetry"])))):
            kept.append(row)
    return kept


def _relabelled(best: np.void, problem: PeakProblem, prior: StatePrior, rng: np.random.Generator) -> Array:
    """The likeliest ways to keep one ridge of `best` where it is, under any m, splitting and magnetic asymmetry.

    A doublet may be two thirds of a triplet, and a field moves m=0 off the place where the grid looks for it.
    """
    pivot, core = problem.pivot, np.exp(best["ln_core"])
    spacing = float(physics.g_spacing(pivot, best["dpi1"]))
    magnetic = float(np.interp(pivot, problem.nu, problem.magnetic))
    reach = min(spacing, STRONGEST_ASYMMETRY)
    asymmetries = reach * np.arange(-ASYMMETRY_STEPS, ASYMMETRY_STEPS + 1) / ASYMMETRY_STEPS
    cores = core * np.array([0.5, 1, 2])
    if best["logit_cos_i"] > NEAR_POLE:  # a lone ridge says nothing of the splitting
        cores = np.r_[cores, np.linspace(0, prior.core.fastest_core, 2 * ASYMMETRY_STEPS + 1)[1:]]
    ridges = [0] if best["logit_cos_i"] > NEAR_POLE else [-1, 0, 1]
    grid = np.meshgrid(ridges, [-1, 0, 1], cores, asymmetries, [TRIPLET, DOUBLET, NEAR_POLE])
    old_m, new_m, new_core, asymmetry, logit_cos_i = (axis.ravel() for axis in grid)
    wanted = (logit_cos_i != DOUBLET) | (asymmetry == 0) & (new_m != 0)
    wanted &= (logit_cos_i != NEAR_POLE) | (new_m == 0)

    # The ridge keeps its phase at the pivot, and the slope of that phase.
    before, field = pivot - old_m * core, physics.g_mode_shift(new_m, 1, 0, asymmetry) * magnetic
    after = pivot - new_m * new_core - field
    points = np.full(old_m.size, best)
    points["dpi1"] *= (before / after) ** 2 * (1 + 3 * field / pivot)
    points["phase"] += MEGA * ((1 / before - 1 / pivot) / best["dpi1"] - (1 / after - 1 / pivot) / points["dpi1"])
    points["ln_core"], points["asymmetry"], points["logit_cos_i"] = np.log(new_core), asymmetry, logit_cos_i
    points["ln_scatter_g"] = max(best["ln_scatter_g"], np.log(GRID_SCATTER_G / 2))
    points = points[wanted]
    values = _explore(points, np.zeros(1, POINT), 0, problem, rng)
    is_even = points["asymmetry"] == 0
    return np.r_[tuple(points[rows][np.argsort(-values[rows])[: MOST_STARTS // 2]] for rows in (is_even, ~is_even))]


def _stretchings(problem: PeakProblem, prior: StatePrior) -> Iterator[tuple[float, Array, Array]]:
    """Each q of the grid, with the d01 near which the peaks gather, and those pairs' ln posterior without a comb."""
    coupling, offset = prior.core.q, prior.core.d01
    for z in COUPLING_REACH * np.linspace(-1, 1, 1 + round(2 * COUPLING_REACH * coupling.sigma / COUPLING_STEP)):
        q = coupling.median * np.exp(z * coupling.sigma)
        offsets = np.arange(-3, 3, float(GRID_STEP * q) / offset.sigma)
        d01 = offset.mean + offset.sigma * offsets
        profile = physics.peak_profile(problem.order + d01[:, None], q, hyper.EVEN_SHARE)
        ln_p = np.log(problem.other + profile).sum(axis=-1) - (offsets**2 + z**2) / 2
        likeliest = np.argsort(-ln_p)[:OFFSETS_PER_COUPLING]
        yield q, d01[likeliest], ln_p[likeliest]


def _scan(problem: PeakProblem, prior: StatePrior, g: Array) -> tuple[Array, Array]:
    """For each trial, the point with the best q, d01, phase and inclination, and its blurred ln posterior."""
    points, best = np.full(len(g), problem.mean.view(POINT)[0]), np.full(len(g), -np.inf)
    error, other, fine = problem.error[:, None], problem.other[:, None], np.arange(FINE_PHASES)
    g_modes = problem.dnu / physics.g_spacing(problem.nu[:, None], prior.typical_dpi1)
    scatter_g = np.hypot(GRID_SCATTER_G, np.exp(points["ln_scatter_g"][0]))
    at_each_phase = (fine[:, None] + fine[:: FINE_PHASES // PHASES]) % FINE_PHASES
    rows = np.arange(len(g))
    for q, d01, ln_p in sorted(_stretchings(problem, prior), key=lambda each: -each[2][0]):
        p = problem.order[:, None] + d01
        rate, profile = physics.stretch_rate(p, q), physics.peak_profile(p, q, hyper.EVEN_SHARE)
        variance = (error * (rate + g_modes)) ** 2 + scatter_g**2 + (GRID_SCATTER_P * rate) ** 2
        on_comb = SCAN_SCALE * (1 - hyper.OFF_PATTERN.median) * profile / (other + profile)
        u = physics.stretched_phase(p, q)[..., None] - fine / FINE_PHASES
        combs = (on_comb[..., None] * physics.comb_density(u, variance[..., None])).astype(np.float32)
        combs = np.ascontiguousarray(combs.take(at_each_phase, axis=2).swapaxes(1, 2)).reshape(len(p), FINE_PHASES, -1)
        first, floor = (
            np.repeat(part, PHASES, axis=-1).astype(np.float32)
            for part in (np.exp(ln_p - ln_p[0]), SCAN_SCALE - on_comb)
        )
        likelihood, choice = kernels.scan(g[rows], first, floor, combs)
        value = np.log(likelihood.astype(float) + 1e-300) + ln_p[0]
        better = rows[is_better := value > best[rows]]
        is_doublet, offset, phase = np.unravel_index(choice[is_better], (2, d01.size, PHASES))
        best[better], points["ln_q"][better], points["d01"][better] = value[is_better], np.log(q), d01[offset]
        points["phase"][better], points["logit_cos_i"][better] = phase / PHASES, np.where(is_doublet, DOUBLET, TRIPLET)
        # A comb shows at any q, though less sharply, so the others are tried on the best trials alone.
        rows = np.flatnonzero(best >= np.sort(best)[-RESCANNED:][0])
    return points, best


def _grid_maxima(problem: PeakProblem, prior: StatePrior, fastest_core: float, count: int) -> tuple[Array, Array]:
    """Points at the highest local maxima of a blurred likelihood, and a first step for each parameter."""
    period, typical = MEGA / problem.nu, prior.typical_dpi1
    spread = np.sqrt(np.cov(period, aweights=1 / (1 + problem.other)))
    low, high = 1 / prior.dpi1_grid[[-2, 1]]
    rate_step = min(GRID_STEP / (OUTER_PEAKS * spread), (high - low) / FEWEST_SPACINGS)
    dpi1 = 1 / np.arange(low, high, float(rate_step))
    core_step = min(GRID_STEP * float(physics.g_spacing(problem.pivot, typical)), COARSEST_CORE)
    core = np.arange(0, fastest_core + core_step / 2, core_step)[: MOST_TRIALS // dpi1.size]
    shifted = MEGA / (problem.nu[:, None] - core[:, None, None] * np.array([-1, 0, 1])) - MEGA / problem.pivot
    turns = (FINE_PHASES / dpi1[:, None]).astype(np.float32) * shifted.astype(np.float32).ravel()
    g = np.rint(turns).astype(np.int32).astype(np.uint8) & (FINE_PHASES - 1)
    points, best = _scan(problem, prior, g.reshape(-1, period.size, 3))
    cores = np.tile(core, dpi1.size)
    points["dpi1"], points["ln_scatter_g"] = np.repeat(dpi1, core.size), np.log(GRID_SCATTER_G)
    points["ln_core"][cores > 0] = np.log(cores[cores > 0])
    points["logit_cos_i"][cores == 0] = POLE
    best += np.interp(points["dpi1"], prior.dpi1_grid, prior.dpi1_log_prior)
    best -= 0.5 * ((points["ln_core"] - prior.core.core.ln.mean) / prior.core.core.sigma) ** 2

    around = maximum_filter(best.reshape(dpi1.size, core.size), 3).ravel()
    maxima = np.flatnonzero((best >= around) & (best > best.max() - HOPELESS))
    steps = (problem.sigma / 2).view(POINT)
    steps["phase"], steps["asymmetry"] = 1 / (2 * PHASES), 0  # half a step of the grid; a field is only tried later
    steps["dpi1"], steps["ln_core"] = rate_step * typical**2 / 2, min(core_step / prior.core.core.median, 1) / 3
    return points[maxima[np.argsort(-best[maxima])[:count]]], steps
