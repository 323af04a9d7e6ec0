"""Search the comb of aliases: a grid in stretched period, short chains from its maxima, then each alias's evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from pbpca.inference.nested import make_guide
from pbpca.kernels import mixed as mx
from pbpca.kernels.walk import Guide, Moves
from pbpca.records import Array
from pbpca.stages.dipoles.peaks import Peaks
from pbpca.stages.dipoles.priors import Kind
from pbpca.stages.dipoles.ridges import Comb

GRID_STEP = 0.11  # in turns of u, for a typical peak
MOST_TRIALS = 25_000  # of dpi1 and splitting
STARTS, FINALISTS = 60, 14
SHORT_SWEEPS, LONG_SWEEPS, DRAWS = 40, 300, 1500
# (factor on the splitting, shift of the centre in splittings, TILT)
MULTIPLET_READINGS = (
    (0.5, -0.5, -1.5), (0.5, 0.5, -1.5), (2, -1, 0.5), (2, 1, 0.5), (1, -1, 0.3), (1, 1, 0.3), (1, 0, -1.5), (1, 0, 3),
)  # fmt: skip
HOPELESS = 10.0  # in log posterior, behind the best
SPREAD_SIGMA = 0.5  # of the log of the q that describes how far unpatterned peaks spread
FAMILY_REACH = 0.3  # of the step in dpi1 that puts one more g mode in each radial order


@dataclass(frozen=True, kw_only=True)
class Family:
    """Solutions that have the same number of g modes between the p modes."""

    kind: Kind
    problem: mx.PeakProblem
    guide: Guide
    ln_z: float
    draws: Array
    ln_weights: Array  # of the draws; they sum to the evidence


def peak_problem(comb: Comb, peaks: Peaks, kind: Kind) -> mx.PeakProblem:
    return mx.PeakProblem(
        nu=peaks.nu,
        error=peaks.error / comb.dnu,
        order=comb.order(peaks.nu) - 0.5,
        from_centre=(peaks.nu - comb.numax) / comb.dnu,
        stray=peaks.stray,
        dnu=float(comb.dnu),
        pivot=float(1 / np.average(1 / peaks.nu, weights=1 / (1 + peaks.stray))),
        dpi1_grid=kind.dpi1_grid,
        dpi1_log_prior=kind.dpi1_log_prior,
        mean=kind.mean,
        sigma=kind.sigma,
    )


def p_rate(p: Array, q: Array | float) -> Array:
    """The slope of u against p: also the dipoles' mean power at p, relative to that over an order."""
    return q / (np.sin(np.pi * p) ** 2 + (q * np.cos(np.pi * p)) ** 2)


def stretch(p: Array, q: Array | float) -> Array:
    """The p modes' term of u."""
    return np.round(p) + np.arctan(np.tan(np.pi * (p - np.round(p))) / q) / np.pi


def patternless_evidence(problem: mx.PeakProblem) -> float:
    """ln Z of peaks that gather around the pure p modes, but follow no comb."""
    z = np.linspace(-3, 3, 41)
    d01 = problem.mean[mx.D01] + problem.sigma[mx.D01] * z
    spread = np.minimum(np.exp(problem.mean[mx.Q] + SPREAD_SIGMA * z[::2]), 1)
    ln_prior = -0.5 * (z[::2, None] ** 2 + z**2)
    return float(logsumexp(_profile_likelihood(problem, spread, d01) + ln_prior) - logsumexp(ln_prior))


def find_families(problem: mx.PeakProblem, kind: Kind, rng: np.random.Generator) -> list[Family]:
    """The best solutions for this kind of star, by falling evidence."""
    starts, steps = _grid_maxima(problem, kind)
    short = []
    for start in starts:
        tuned = steps.copy()
        chain, values = mx.explore(start, tuned, SHORT_SWEEPS, _centred(problem, start), rng)
        short.append((values[SHORT_SWEEPS // 2 :].mean(), chain[-1], tuned))
    finalists: list[tuple[float, Array]] = []
    for _, start, tuned in sorted(short, key=lambda found: -found[0]):
        if sum(_alike(start, chain[0], steps) for _, chain in finalists) < 2 and len(finalists) < FINALISTS:
            chain, values = mx.explore(start, tuned, LONG_SWEEPS, _centred(problem, start), rng)
            finalists.append((values[LONG_SWEEPS // 6 :].mean(), chain[LONG_SWEEPS // 6 :]))
    if kind.fastest_core:
        finalists += _other_multiplets(*max(finalists, key=lambda found: found[0]), problem, steps, rng)
    chains = [chain for _, chain in sorted(finalists, key=lambda found: -found[0])]
    families = []
    while chains:
        best = np.median(chains[0], axis=0)
        reach = family_reach(problem, best[mx.DPI1])
        near = [abs(np.median(chain[:, mx.DPI1]) - best[mx.DPI1]) < reach for chain in chains]
        members = [chain for chain, is_near in zip(chains, near, strict=True) if is_near]
        families.append(_weigh(members, _centred(problem, best), kind, reach, steps, rng))
        chains = [chain for chain, is_near in zip(chains, near, strict=True) if not is_near]
    return sorted(families, key=lambda family: -family.ln_z)


def _other_multiplets(
    value: float, chain: Array, problem: mx.PeakProblem, steps: Array, rng: np.random.Generator
) -> list[tuple[float, Array]]:
    """Chains that read the best solution's peaks with other m: a doublet may be two thirds of a triplet, and so on."""
    best = np.median(chain, axis=0)
    turn = np.exp(best[mx.CORE]) * 1e6 / (problem.pivot**2 * best[mx.DPI1])
    found = []
    for factor, shift, tilt in MULTIPLET_READINGS:
        start = best.copy()
        start[mx.CORE] += np.log(factor)
        start[mx.PHASE] += shift * turn
        start[mx.TILT] = tilt
        tuned = steps.copy()
        trial, values = mx.explore(start, tuned, SHORT_SWEEPS, _centred(problem, start), rng)
        if values[SHORT_SWEEPS // 2 :].mean() > value - HOPELESS:
            trial, values = mx.explore(trial[-1], tuned, LONG_SWEEPS, _centred(problem, start), rng)
            found.append((values[LONG_SWEEPS // 6 :].mean(), trial[LONG_SWEEPS // 6 :]))
    return found


def family_reach(problem: mx.PeakProblem, dpi1: float) -> float:
    per_order = 1e6 * problem.dnu / (problem.pivot**2 * dpi1)
    return FAMILY_REACH * dpi1 / max(per_order, 3)


def _centred(problem: mx.PeakProblem, x: Array) -> mx.PeakProblem:
    mean = problem.mean.copy()
    mean[mx.PHASE] = x[mx.PHASE]
    return problem._replace(mean=mean)


def _alike(first: Array, second: Array, steps: Array) -> bool:
    apart = abs(first - second)
    same_phase = abs((apart[mx.PHASE] + 0.5) % 1 - 0.5) < 0.12
    return bool(same_phase and apart[mx.DPI1] < 3 * steps[mx.DPI1] and apart[mx.CORE] < 0.15)


def _weigh(
    chains: list[Array], problem: mx.PeakProblem, kind: Kind, reach: float, steps: Array, rng: np.random.Generator
) -> Family:
    """Importance sampling from a blob on each chain. Chains that found the same peak do not count it twice."""
    centres = np.array([chain.mean(axis=0) for chain in chains])
    centres[:, mx.PHASE] -= np.round(centres[:, mx.PHASE] - problem.mean[mx.PHASE])
    covariances = np.array([np.cov(chain.T) for chain in chains])
    covariances += 0.1 * covariances * np.eye(mx.SIZE) + np.diag((1e-3 * steps) ** 2)
    guide = make_guide(centres, covariances, np.ones(len(chains)), scale=0.65)
    count = DRAWS * len(chains)
    points = np.column_stack([rng.logistic(size=(count, mx.SIZE)), rng.random(count)])
    ratios, _ = mx.walker(problem, guide, points, points[:2].copy(), -np.inf, Moves(0, np.ones(2)), rng)
    blobs = np.minimum(np.searchsorted(guide.cumulative, points[:, -1]), len(chains) - 1)
    draws = centres[blobs] + np.einsum("nij,nj->ni", guide.axes[blobs], points[:, :-1])
    ln_weights = np.where(abs(draws[:, mx.DPI1] - centres[0, mx.DPI1]) < 1.5 * reach, ratios, -1e30) - np.log(count)
    ln_z = float(logsumexp(ln_weights))
    shares = np.bincount(blobs, np.exp(ln_weights - ln_z), len(chains))
    guide = make_guide(centres, covariances, shares + 0.02, scale=0.75)
    return Family(kind=kind, problem=problem, guide=guide, ln_z=ln_z, draws=draws, ln_weights=ln_weights)


def _profile_likelihood(problem: mx.PeakProblem, q: Array, d01: Array) -> Array:
    rate = p_rate(problem.order + d01[:, None], q[:, None, None])
    return np.log(problem.stray + mx.EVEN_SHARE + (1 - mx.EVEN_SHARE) * rate).sum(axis=-1)


def _stretchings(problem: mx.PeakProblem) -> list[tuple[float, float, float]]:
    """The (q, d01, log prior) worth a scan: those near where the peaks gather."""
    mean, sigma, found = problem.mean, problem.sigma, []
    for z in np.linspace(-1.5, 1.5, 3 if sigma[mx.Q] < 0.35 else 6):
        q = min(np.exp(mean[mx.Q] + 0.8 * z * sigma[mx.Q]), 0.9)
        offsets = np.arange(-3, 3, min(GRID_STEP * q, 0.015) / sigma[mx.D01])
        d01 = mean[mx.D01] + sigma[mx.D01] * offsets
        ln_p = _profile_likelihood(problem, np.array([q]), d01)[0] - 0.5 * offsets**2
        for index in np.argsort(-ln_p)[:7]:
            found.append((q, d01[index], -0.5 * (offsets[index] ** 2 + (0.8 * z) ** 2)))
    return found


def _grid_maxima(problem: mx.PeakProblem, kind: Kind) -> tuple[Array, Array]:
    """Starting points at the highest local maxima of a blurred likelihood, and a first step for each parameter."""
    period = 1e6 / problem.nu
    spread = max(np.sqrt(np.cov(period, aweights=1 / (1 + problem.stray))), 0.05 * period.mean())
    low, high = 1 / float(kind.dpi1_grid[-2]), 1 / float(kind.dpi1_grid[1])
    rate_step = float(min(GRID_STEP / (1.5 * spread), (high - low) / 30))
    dpi1 = 1 / np.arange(low, high, rate_step)
    spacing = 1e-6 * problem.pivot**2 * kind.typical_dpi1
    core_step = max(min(GRID_STEP * spacing, 0.08), kind.fastest_core * dpi1.size / MOST_TRIALS)
    core = np.arange(0, kind.fastest_core + core_step / 2, core_step)
    shifted = 1e6 / (problem.nu[:, None] - core[:, None, None] * np.array([-1, 0, 1])) - 1e6 / problem.pivot
    g = np.empty((dpi1.size, *shifted.shape), np.uint8)
    for row, value in enumerate(dpi1):
        g[row] = np.round(shifted * (mx.FINE_PHASES / value)).astype(int) & (mx.FINE_PHASES - 1)
    g = g.reshape(-1, period.size, 3)

    turns = np.arange(mx.FINE_PHASES)[:, None] / mx.FINE_PHASES + np.arange(mx.PHASES) / mx.PHASES
    g_rate = 1e6 * problem.dnu / (problem.nu**2 * kind.typical_dpi1)
    best, starts = np.full(len(g), -np.inf), np.tile(problem.mean, (len(g), 1))
    for q, d01, ln_prior in _stretchings(problem):
        rate = p_rate(problem.order + d01, q)
        variance = (problem.error * (rate + g_rate)) ** 2 + 0.04**2 + np.exp(2 * problem.mean[mx.SCATTER_G])
        a = (1 / (3 * np.pi**2 * (variance + (0.006 * rate) ** 2)))[:, None, None]
        profile = mx.EVEN_SHARE + (1 - mx.EVEN_SHARE) * rate
        teeth = 0.9 * profile[:, None, None] * 2 * (1 + a) ** 1.5 / (2 + a) / (1 + a * np.sin(np.pi * turns) ** 2) ** 2
        stretched = np.round(stretch(problem.order + d01, q) * mx.FINE_PHASES).astype(int)
        ln_l, choice = mx.scan(g, stretched, problem.stray + 0.1 * profile, teeth)
        better = ln_l + ln_prior > best
        best[better] = ln_l[better] + ln_prior
        starts[better, mx.Q], starts[better, mx.D01] = np.log(q), d01
        starts[better, mx.PHASE] = choice[better] % mx.PHASES / mx.PHASES
        starts[better, mx.TILT] = np.where(choice[better] < mx.PHASES, 0.3, -1.5)
    starts[:, mx.DPI1] = np.repeat(dpi1, core.size)
    cores = np.tile(core, dpi1.size)
    starts[cores > 0, mx.CORE] = np.log(cores[cores > 0])
    starts[cores == 0, mx.TILT] = 3.0  # single peaks: seen from the pole
    starts[:, mx.SCATTER_G] = np.log(0.04)
    best += np.interp(starts[:, mx.DPI1], kind.dpi1_grid, kind.dpi1_log_prior)
    best -= 0.5 * ((starts[:, mx.CORE] - problem.mean[mx.CORE]) / problem.sigma[mx.CORE]) ** 2

    padded = np.pad(best.reshape(dpi1.size, core.size), 1, constant_values=-np.inf)
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).max(axis=(2, 3)).ravel()
    maxima = np.flatnonzero(best >= around)
    chosen = maxima[np.argsort(-best[maxima])[:STARTS]]
    steps = 0.5 * problem.sigma
    steps[[mx.DPI1, mx.PHASE, mx.Q, mx.D01]] = 0.5 * rate_step * kind.typical_dpi1**2, 0.03, 0.1, 0.004
    steps[mx.CORE] = min(0.3 * core_step / np.exp(problem.mean[mx.CORE]), 0.3)
    return starts[chosen], steps
