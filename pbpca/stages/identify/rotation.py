"""A dwarf's rotation, from its folded spectrum. Seen edge-on, a split l=1 mode looks like an l=0,2 pair."""

from dataclasses import dataclass

import numpy as np

from pbpca.kernels import identification as a
from pbpca.kernels.likelihood import log_likelihood
from pbpca.records import Array
from pbpca.stages.identify.climb import Peak, reshaped
from pbpca.stages.identify.first_pass import FirstPass, central_order, radial_frequencies

LOWEST_NUMAX = 1300.0  # uHz; below it a subgiant's mixed modes would pass for split ones
PHASES = 256
COINCIDENCE = 4.0  # ln of the odds against a splitting and an inclination that mimic a pair
CLEAR_SPLITTING = 6.0  # in ln likelihood
# A folded order's parameters: frequencies are in dnu, and the powers of l=1 and l=2 are over that of l=0.
RADIAL, LN_D02, D01, LN_DIPOLE, LN_QUADRUPOLE, LN_WIDTH, LN_HEIGHT, FLOOR, SPLITTING, INCLINATION = range(10)


@dataclass(frozen=True, kw_only=True)
class Rotation:
    splitting: float  # uHz
    cos_inclination: float
    is_resolved: bool
    ln_odds_ridge: float  # of the peak's radial ridge, against its pair being a split l=1 mode


def fit_rotation(found: FirstPass, peak: Peak) -> Rotation | None:
    """Fit multiplets to the folded spectrum, with l=0 on the peak's ridge and on the other. None if none could show."""
    theta, grid = peak.theta, found.setup.problem.grid
    dnu = 10 ** theta[a.DNU]
    pair, width = 10 ** theta[a.D02] / dnu, max(10 ** theta[a.MODE_WIDTH], grid.resolution) / dnu
    if 10 ** theta[a.NUMAX] < LOWEST_NUMAX or width > pair:
        return None
    from scipy.optimize import least_squares

    phase, power, draws = _folded(found, theta)
    epsilon, log_d02, epsilon_sigma, d02_sigma = _expected(found, theta[a.DNU])
    mean = np.array([epsilon - theta[a.EPSILON], a.LN10 * log_d02 - np.log(dnu), 0.47, np.log(1.5), np.log(0.6),
                     np.log(width), np.log(max(power.max() - 1, 0.01)), 1, 0, 1])  # fmt: skip
    sigma = np.array([epsilon_sigma, a.LN10 * d02_sigma, 0.025, 0.2, 0.25, 1, 2, 0.2, 0.03, 10])

    def residuals(values: Array) -> Array:
        values = np.r_[values, 0, 1][: mean.size]  # a fit without the last two has no splitting
        departure = values - mean
        departure[RADIAL] = (departure[RADIAL] + 0.5) % 1 - 0.5
        return np.r_[np.sqrt(draws) * np.log(power / np.maximum(_order(values, phase), 1e-3)), departure / sigma]

    def fitted(
        radial: float, d02: float, d01: float, splitting: float, inclination: float
    ) -> tuple[float, list[float]]:
        start = mean.copy()
        start[[RADIAL, LN_D02, D01, SPLITTING, INCLINATION]] = radial, np.log(d02), d01, splitting, inclination
        result = least_squares(
            residuals, start if splitting else start[:SPLITTING], x_scale="jac", ftol=1e-4, max_nfev=40
        )
        return result.cost, [*result.x, 0, 1][: mean.size]

    other, usual_pair, d01 = 0.5 - abs(phase - 0.5) > 0.35, np.exp(mean[LN_D02]), theta[a.DIPOLE_OFFSET]
    tallest = phase[other][np.argmax(power[other])]
    unsplit = fitted(0, pair, d01, 0, 1)
    splittings = (0.3 * width, 0.3 * usual_pair, grid.splitting / dnu or 0.6 * usual_pair)
    kept = min(
        unsplit, *(fitted(0, pair if grid.splitting else usual_pair, d01, splitting, 1) for splitting in splittings)
    )
    swapped = min(
        fitted(radial, usual_pair, 1 - pair / 2 - radial, pair / 2, 1.3) for radial in (tallest, d01 + pair / 2)
    )
    cost, best = min(kept, swapped)
    dispersion, projected = max(2 * cost / phase.size, 1), abs(best[SPLITTING] * np.sin(best[INCLINATION]))
    return Rotation(
        splitting=abs(best[SPLITTING]) * dnu,
        cos_inclination=abs(np.cos(best[INCLINATION])),
        is_resolved=(unsplit[0] - cost) / dispersion > CLEAR_SPLITTING and projected > 0.4 * np.exp(best[LN_WIDTH]),
        ln_odds_ridge=(swapped[0] - kept[0]) / dispersion + COINCIDENCE,
    )


def _folded(found: FirstPass, theta: Array) -> tuple[Array, Array, Array]:
    """Phases from the radial ridge, the envelope's mean power over the background there, and the draws in each mean."""
    problem, even = found.setup.problem, slice(found.setup.problem.grid.even_bins)
    log_likelihood(theta, reshaped(problem, shape=a.BACKGROUND))
    nu, weight, ratio = found.setup.bins.nu[even], problem.weight[even], (problem.power / problem.model)[even]
    orders = central_order(theta) + np.arange(-15, 15, 0.25)
    phase = np.interp(nu, radial_frequencies(theta, orders), orders) % 1
    envelope = np.exp(-0.5 * ((nu - 10 ** theta[a.NUMAX]) / 10 ** theta[a.ENV_WIDTH]) ** 2)
    count = min(PHASES, int(10 ** theta[a.DNU] / problem.grid.step))
    total, power, squares = (
        np.bincount((phase * count).astype(int), weight * envelope * part, count) for part in (1, ratio, envelope)
    )
    seen = squares > 0
    return (np.flatnonzero(seen) + 0.5) / count, power[seen] / total[seen], total[seen] ** 2 / squares[seen]


def _expected(found: FirstPass, log_dnu: float) -> Array:
    """Epsilon and log d02 at this dnu, and their sigmas, as the prior has them before any comb is fitted."""
    wanted = [a.EPSILON, a.D02]
    rows = found.setup.prior.loadings[[a.DNU, *wanted]]
    covariance = rows @ found.hump.covariance @ rows.T + np.diag([1e-5, 1e-3, 1e-3])
    slope = covariance[0, 1:] / covariance[0, 0]
    sigma = np.sqrt(np.diag(covariance)[1:] - slope * covariance[0, 1:])
    return np.r_[found.hump.theta[wanted] + slope * (log_dnu - found.hump.theta[a.DNU]), sigma]


def _order(values: Array, phase: Array) -> Array:
    """l=0, 1 and 2, with the shares of each m that the inclination gives (Gizon & Solanki 2003)."""
    cos2, sin2 = np.cos(values[INCLINATION]) ** 2, np.sin(values[INCLINATION]) ** 2
    dipole = np.exp(values[LN_DIPOLE]) * np.array([cos2, sin2 / 2])
    quadrupole = np.exp(values[LN_QUADRUPOLE]) * np.array([(3 * cos2 - 1) ** 2 / 4, 1.5 * cos2 * sin2, 0.375 * sin2**2])
    m1, m2 = np.arange(-1, 2), np.arange(-2, 3)
    centres = np.r_[0, values[D01] + m1 * values[SPLITTING], m2 * values[SPLITTING] - np.exp(values[LN_D02])]
    distance = (phase - values[RADIAL] - centres[:, None] + 0.5) % 1 - 0.5
    lines = np.r_[1, dipole[abs(m1)], quadrupole[abs(m2)]] @ (1 / (1 + (2 * distance / np.exp(values[LN_WIDTH])) ** 2))
    return values[FLOOR] + np.exp(values[LN_HEIGHT]) * lines
