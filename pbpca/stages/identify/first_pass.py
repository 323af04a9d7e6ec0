"""Finds the separate peaks of the identification's posterior, and the evidence for the models without a comb."""

from dataclasses import dataclass

import numpy as np

from pbpca.kernels import identification as a
from pbpca.kernels.likelihood import Problem, log_likelihood, log_posterior
from pbpca.records import Array
from pbpca.stages.identify.climb import Peak, climb, reshaped
from pbpca.stages.identify.problem import Setup, folded

PHASES = 64
STARTS = 5
NEGLIGIBLE = 7.0  # in ln Z: peaks further from the best are not sampled
HOPELESS = 40.0  # in ln Z: a blurred peak this far behind the best is not sharpened


@dataclass(frozen=True, kw_only=True)
class FirstPass:
    setup: Setup
    background: Peak
    hump: Peak
    peaks: list[Peak]  # best first, by `merits`
    merits: Array  # each peak's ln Z, with the likelihood tempered for the model's misfit

    @property
    def contenders(self) -> list[Peak]:
        """The peaks near the best, with the likelihood tempered and without."""
        near = self.merits > self.merits[0] - NEGLIGIBLE
        return [peak for peak in self.peaks[: near.sum()] if -NEGLIGIBLE < peak.ln_z - self.peaks[0].ln_z < 1]

    @property
    def ln_z(self) -> float:
        return float(np.logaddexp.reduce([peak.ln_z for peak in self.contenders]))

    @property
    def ln_odds(self) -> float:
        return self.ln_z - self.background.ln_z

    @property
    def ln_odds_pattern(self) -> float:
        return self.ln_z - max(self.hump.ln_z, self.background.ln_z)


def radial_frequencies(theta: Array, orders: Array) -> Array:
    """Eq. 4, for `theta` in the last axis; the orders make a new last axis."""
    numax, dnu, alpha = (10 ** theta[..., k, None] for k in (a.NUMAX, a.DNU, a.ALPHA))
    epsilon = theta[..., a.EPSILON, None]
    return (orders + epsilon + alpha / 2 * (orders - numax / dnu + epsilon) ** 2) * dnu


def central_order(theta: Array) -> int:
    return round(10 ** (theta[a.NUMAX] - theta[a.DNU]) - theta[a.EPSILON])


def same_ridge(theta: Array, reference: Array, resolution: float) -> Array:
    """Whether the five central radial modes of `theta` are those of `reference`, with the same n."""
    orders = central_order(reference) + np.arange(-2, 3)
    distance = np.median(abs(radial_frequencies(theta, orders) - radial_frequencies(reference, orders)), axis=-1)
    return distance < max(0.4 * 10 ** reference[a.D02], 0.8 * resolution)


def first_pass(setup: Setup) -> FirstPass:
    problem, origin = setup.problem, np.zeros(setup.prior.size)
    hump = climb(reshaped(problem, shape=a.HUMP), origin, tolerance=0.05)
    nulls = [climb(reshaped(problem, shape=a.BACKGROUND), start, tolerance=0.05) for start in (origin, hump.x)]
    dnu = 10 ** hump.theta[a.DNU]
    # Blurred lines have wide basins, and forgive the error of a start.
    blurred = reshaped(problem, blur=float(np.hypot(problem.grid.blur, 0.025 * dnu)))

    def approach(start: Peak, log_dnu: float, epsilon: float) -> Peak:
        peak = climb(blurred, _pinned(setup, start, log_dnu, epsilon), tolerance=0.3, iterations=12)
        return climb(blurred, _side_ridges_placed(blurred, peak.x), tolerance=0.3, iterations=6)

    rough = [approach(hump, *start) for start in _comb_starts(setup, hump)]
    best = max(rough, key=lambda peak: peak.ln_z)
    pair = 10 ** (best.theta[a.D02] - best.theta[a.DNU])
    for shift in (0.5, -0.5, pair, -pair):  # the l=1 ridge, and each half of the pair, taken for l=0
        rough.append(approach(hump, best.theta[a.DNU], best.theta[a.EPSILON] + shift))
    leader = max(peak.ln_z for peak in rough)
    peaks = [
        climb(problem, peak.x) if peak.ln_z > leader - HOPELESS - 0.2 * abs(leader - hump.ln_z) else _kept(setup, peak)
        for peak in _distinct(rough)
    ]
    return ranked(setup, max(nulls, key=lambda peak: peak.ln_z), hump, peaks)


def ranked(setup: Setup, background: Peak, hump: Peak, peaks: list[Peak]) -> FirstPass:
    peaks = _distinct(peaks)
    # Narrow mixed modes scatter the spectrum about any smooth model far more than noise does, and the likelihood then
    # overstates every preference by that factor. Untempered, a few tall peaks can outvote the prior on epsilon.
    distrust = 0 if setup.is_paper else 1 - 1 / max(min(_dispersion(setup, peak) for peak in peaks), 1)
    merits = np.array([peak.ln_z - distrust * (peak.ln_l - peaks[0].ln_l) for peak in peaks])
    order = np.argsort(-merits)
    return FirstPass(
        setup=setup,
        background=background,
        hump=hump,
        peaks=[peaks[index] for index in order],
        merits=merits[order],
    )


def _dispersion(setup: Setup, peak: Peak) -> float:
    """Pearson's chi-squared for each bin across the envelope: 1 where the model is right."""
    problem, even = setup.problem, slice(setup.problem.grid.even_bins)
    log_likelihood(peak.theta, problem)
    numax = folded(10 ** peak.theta[a.NUMAX], problem.grid.nyquist or np.inf)
    envelope = np.exp(-0.5 * ((setup.bins.nu[even] - numax) / 10 ** peak.theta[a.ENV_WIDTH]) ** 2) + 1e-12
    return float(np.average((problem.weight * (problem.power / problem.model - 1) ** 2)[even], weights=envelope))


def _kept(setup: Setup, peak: Peak) -> Peak:
    """A hopeless rival, on the sharp model's scale of evidence."""
    return climb(setup.problem, peak.x, iterations=3)


def _distinct(peaks: list[Peak]) -> list[Peak]:
    """Best first, and without the climbs that ended on a better one's peak."""
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.ln_z):
        orders = central_order(peak.theta) + np.arange(-2, 3)
        here = radial_frequencies(peak.theta, orders)
        apart = [abs(radial_frequencies(other.theta, orders) - here).max() for other in kept]
        if min(apart, default=np.inf) > 0.02 * 10 ** peak.theta[a.DNU]:
            kept.append(peak)
    return kept


def _pinned(setup: Setup, start: Peak, log_dnu: float, epsilon: float) -> Array:
    """The likeliest point near `start` that has this dnu and epsilon, and a line width that the prior expects."""
    pinned = [a.DNU, a.EPSILON]
    rows = setup.prior.loadings[pinned]
    gain = start.covariance @ rows.T
    miss = np.array([log_dnu, epsilon]) - start.theta[pinned]
    return start.x + gain @ np.linalg.solve(rows @ gain + np.diag([1e-12, 1e-9]), miss)


def _side_ridges_placed(problem: Problem, x: Array) -> Array:
    """Slide the l=1 and l=2 ridges across their priors. A narrow ridge that misses its peaks feels no gradient."""
    unit = problem.loadings / (np.linalg.norm(problem.loadings, axis=1)[:, None] + 1e-30)
    alone = np.linalg.solve(unit @ unit.T + 1e-10 * np.eye(len(unit)), unit)  # moves one parameter by its sigma
    for k in (a.DIPOLE_OFFSET, a.D02):
        shifts = np.r_[0, np.linspace(-3, 3, 25) - unit[k] @ x]
        x = max(x + shifts[:, None] * alone[k], key=lambda trial: log_posterior(trial, problem))
    return x


def _comb_starts(setup: Setup, hump: Peak) -> list[tuple[float, float]]:
    """The best (log dnu, epsilon) on a grid: the spectrum over its smooth fit, folded, against one order's pattern."""
    problem, theta, count = setup.problem, hump.theta, setup.problem.grid.even_bins
    log_likelihood(theta, reshaped(problem, shape=a.BACKGROUND))
    background = problem.model[:count].astype(float)
    log_likelihood(theta, reshaped(problem, shape=a.HUMP))
    smooth = problem.model[:count].astype(float)
    numax, dnu, sigma = 10 ** theta[[a.NUMAX, a.DNU, a.ENV_WIDTH]]
    nu = setup.bins.nu[:count]
    if 0 < problem.grid.nyquist < numax:
        nu = 2 * problem.grid.nyquist - nu
    envelope = np.exp(-0.5 * ((nu - numax) / sigma) ** 2)
    contrast = float(np.clip(np.average(1 - background / smooth, weights=envelope + 1e-12), 0.05, 0.7))
    weight, ratio = envelope * setup.bins.weight[:count], np.minimum(setup.bins.power[:count] / smooth, 8)

    rows = setup.prior.loadings[[a.DNU, a.EPSILON]]
    covariance = rows @ hump.covariance @ rows.T + np.diag([1e-5, 1e-3])
    span, step = min(5 * np.sqrt(covariance[0, 0]), 0.25), 0.008 * dnu / sigma / a.LN10
    log_dnus = theta[a.DNU] + np.arange(-span, span, step)
    template = 1 - contrast + contrast * _order_pattern(theta, np.hypot(problem.grid.resolution, problem.grid.step))
    shifted = template[(np.arange(PHASES)[:, None] - np.arange(PHASES)) % PHASES]
    scores = np.empty((log_dnus.size, PHASES))
    for row, log_dnu in enumerate(log_dnus):
        orders = (nu - numax) / 10**log_dnu
        phase = np.rint((orders - 10 ** theta[a.ALPHA] / 2 * orders**2) * PHASES).astype(int) % PHASES
        draws, power = np.bincount(phase, weight, PHASES), np.bincount(phase, weight * ratio, PHASES)
        scores[row] = power @ (1 - 1 / shifted) - draws @ np.log(shifted)

    offset = (log_dnus - theta[a.DNU])[:, None]
    expected = theta[a.EPSILON] + covariance[0, 1] / covariance[0, 0] * offset
    epsilon = numax / 10 ** log_dnus[:, None] + np.arange(PHASES) / PHASES
    departure = (epsilon - expected + 0.5) % 1 - 0.5
    scores -= 0.5 * offset**2 / covariance[0, 0] + 0.5 * departure**2 * np.linalg.inv(covariance)[1, 1]
    starts = []
    for _ in range(STARTS):
        row, column = divmod(int(np.argmax(scores)), PHASES)
        starts.append((log_dnus[row], expected[row, 0] + departure[row, column]))
        scores[max(row - 6, 0) : row + 7, (column + np.arange(-5, 6)) % PHASES] = -np.inf
    return starts


def _order_pattern(theta: Array, resolution: float) -> Array:
    """One order's power against phase from the radial mode, with mean 1."""
    dnu = 10 ** theta[a.DNU]
    width = np.linalg.norm([10 ** theta[a.MODE_WIDTH] / dnu, resolution / dnu, 0.035])
    pattern = np.zeros(PHASES)
    for power, centre, fwhm in (
        (1, 0, width),
        (a.QUADRUPOLE_VISIBILITY, -(10 ** theta[a.D02]) / dnu, 1.3 * width),
        (10 ** theta[a.DIPOLE_POWER], theta[a.DIPOLE_OFFSET], width + 10 ** theta[a.DIPOLE_WIDTH]),
    ):
        distance = (np.arange(PHASES) / PHASES - centre + 0.5) % 1 - 0.5
        pattern += power / fwhm / (1 + (2 * distance / fwhm) ** 2)
    return pattern / pattern.mean()
