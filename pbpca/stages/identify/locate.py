"""Chooses among the given numax and the search's candidates, by running the first pass on each."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from pbpca.kernels import identification as a
from pbpca.prior.table import PriorTable
from pbpca.records import InputError, Measured, Spectrum, Target
from pbpca.stages.identify.climb import reshaped
from pbpca.stages.identify.first_pass import FirstPass, first_pass
from pbpca.stages.identify.problem import NUMAX_FLOOR, folded, relative_sigma, set_up
from pbpca.stages.identify.rotation import fit_rotation
from pbpca.stages.identify.search import DISTINCT, scaling_log_prior, search_numax
from pbpca.survey.fit_settings import IdentifySettings

log = logging.getLogger(__name__)

CANDIDATE_SIGMA = 0.08
CONTRADICTING_THE_USER = 6.0  # in ln odds, and likewise:
ABOVE_NYQUIST = 2.0
NEAR_NYQUIST = 0.65  # from this share of the Nyquist frequency, a hump may be a reflection
FURTHEST_REFLECTION = 1.45  # in the Nyquist frequency; the exposure leaves little of a star beyond it
PRIOR_EDGE, WIDENED_EDGE = 4.0, 3.0  # in sigma
WATCHED = (a.DNU, a.EPSILON, a.D02, a.ENV_WIDTH)


@dataclass(frozen=True, kw_only=True)
class Located:
    best: FirstPass
    others: list[FirstPass]  # at other values of numax
    at_prior_edge: bool


def fitted_numax(found: FirstPass) -> float:
    return float(10 ** found.peaks[0].theta[a.NUMAX])


def locate(target: Target, spectrum: Spectrum, table: PriorTable, settings: IdentifySettings) -> Located:
    def run(numax: Measured, widen: float = 1.0) -> FirstPass:
        found = first_pass(set_up(target, spectrum, table, settings, numax, widen=widen))
        return found if settings.model == "paper" else _with_rotation(found)

    def near(numax: float, widen: float = 1.0) -> FirstPass:
        numax = min(numax, FURTHEST_REFLECTION * spectrum.nyquist)  # a fit to something else can run away
        return run(Measured(numax, CANDIDATE_SIGMA * numax), widen)

    def merit(found: FirstPass) -> float:
        numax = fitted_numax(found)
        # A hump can be a misfit background, but a comb cannot, so the hump's evidence counts for little.
        total = found.ln_odds_pattern + 3 * np.arcsinh((found.ln_odds - found.ln_odds_pattern) / 3)
        total += scaling_log_prior(target, numax) - ABOVE_NYQUIST * (numax > spectrum.nyquist)
        if target.numax and found is not tried[0]:
            total -= CONTRADICTING_THE_USER
        return float(total)

    tried = []
    if target.numax:
        _check_reach(target.numax.value, spectrum)
        tried.append(run(target.numax))
        if settings.model == "paper":
            return Located(best=tried[0], others=[], at_prior_edge=False)
    for numax in _candidates(target, spectrum, tried):
        if all(abs(np.log(numax / fitted_numax(found))) > DISTINCT / 2 for found in tried):
            try:
                tried.append(near(numax))
            except InputError as error:
                log.info("skipping a candidate: %s", error)
    if not tried:
        raise InputError("the spectrum is too short or too coarse to search for numax; give `numax`, or a longer run")
    best = max(tried, key=merit)
    mirror = 2 * spectrum.nyquist - fitted_numax(best)
    if min(mirror, fitted_numax(best)) > NEAR_NYQUIST * spectrum.nyquist and best.ln_odds > 0:
        tried.append(near(mirror))
        best = max(tried, key=merit)
    others = [found for found in tried if found is not best]

    # The neighbours and the binning were chosen for the trial numax: choose again if the fit moved far from it.
    for _ in range(2):
        trial = 10 ** best.setup.prior.centre("numax")
        allowed = 2 * relative_sigma(target.numax, NUMAX_FLOOR) if target.numax else 0.1
        if best.ln_odds < 0 or abs(np.log(fitted_numax(best) / trial)) < min(allowed, 0.15):
            break
        best = near(fitted_numax(best))
    at_edge = _at_prior_edge(best, PRIOR_EDGE)
    if at_edge and best.ln_odds > 0:
        log.info("the fit is at the edge of the prior: fitting again with wider offsets")
        best = near(fitted_numax(best), widen=2.0)
        at_edge = _at_prior_edge(best, WIDENED_EDGE)
    return Located(best=best, others=others, at_prior_edge=at_edge)


def _with_rotation(found: FirstPass) -> FirstPass:
    """The first pass again with split multiplets, where they are resolved."""
    rotation = fit_rotation(found, found.peaks[0]) if found.ln_odds_pattern > 0 else None
    if not rotation or not rotation.is_resolved:
        return found
    log.info("rotation splits the modes by %.2f uHz: fitting again with multiplets", rotation.splitting)
    problem = reshaped(found.setup.problem, splitting=rotation.splitting, cos_inclination=rotation.cos_inclination)
    return first_pass(replace(found.setup, problem=problem))


def is_in_reach(numax: float, spectrum: Spectrum, *, margin: float = 1.0) -> bool:
    """Whether the spectrum holds an envelope at this numax, or its reflection."""
    low, high = spectrum.frequency[0] / margin, spectrum.frequency[-1] * margin
    reflected = numax < FURTHEST_REFLECTION * spectrum.nyquist and low < folded(numax, spectrum.nyquist) <= high
    return bool(low < numax <= high or reflected)


def _check_reach(numax: float, spectrum: Spectrum) -> None:
    if not is_in_reach(numax, spectrum):
        low, high = spectrum.frequency[[0, -1]]
        raise InputError(
            f"the spectrum covers {low:.4g} to {high:.4g} uHz and does not reach numax = {numax:.4g} uHz; "
            "check numax and the units, or use a shorter cadence"
        )


def _candidates(target: Target, spectrum: Spectrum, tried: list[FirstPass]) -> list[float]:
    """Beside a clear detection, only a clear rival is worth its time."""
    found = search_numax(spectrum, target)
    settled = bool(tried) and tried[0].ln_odds_pattern > 10
    return [
        candidate.numax
        for rank, candidate in enumerate(found)
        if candidate.is_clear or (not settled and (rank == 0 or not target.numax))
    ]


def _at_prior_edge(found: FirstPass, edge: float) -> bool:
    prior, theta = found.setup.prior, found.peaks[0].theta
    rows = prior.loadings[[a.NUMAX, *WATCHED]]
    # Each parameter against what the prior expects at the fitted numax.
    covariance, departure = rows @ rows.T + 1e-12 * np.eye(len(rows)), (theta - prior.mean)[[a.NUMAX, *WATCHED]]
    slope = covariance[0, 1:] / covariance[0, 0]
    sigma = np.sqrt(np.diag(covariance)[1:] - slope * covariance[0, 1:])
    return bool(np.any(abs(departure[1:] - slope * departure[0]) > edge * sigma))
