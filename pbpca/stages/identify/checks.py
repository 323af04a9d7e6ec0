"""The numbers from which `quality` judges an identification."""

import numpy as np

from pbpca.parameters import BACKGROUND, COMB, HUMP, INDEX
from pbpca.physics.profile import PER_DAY
from pbpca.physics.sampling import folded
from pbpca.quality.blend_calibration import BLEND, SEARCH, SURE_BLEND
from pbpca.quality.flags import SECOND_COMB
from pbpca.quality.probabilities import blend_clues, chance
from pbpca.records.diagnostics import Diagnostics
from pbpca.records.identification import Identification
from pbpca.records.observations import Spectrum
from pbpca.stages.identify.combs import CENTRAL_ORDERS, SAME_RIDGE, Combs
from pbpca.stages.identify.given import given_terms, tensions
from pbpca.stages.identify.locate import Located
from pbpca.stages.identify.posterior import Samples
from pbpca.stages.identify.problem import model_of
from pbpca.stages.identify.second_star import FirstStar, Search, second_comb

APART = 3.0  # in envelope widths: a trial nearer than this has the same peaks
WATCHED = [INDEX.dnu, INDEX.epsilon, INDEX.d02, INDEX.env_width]
WINDOW_LAGS = 4096


def _apart(trials: list[Located]) -> list[Located]:
    nyquist, width = trials[0].smooth.setup.inputs.spectrum.nyquist, trials[0].smooth.hump.values["env_width"]
    seen_at = folded(np.array([each.numax for each in trials]), nyquist)
    return [each for each, nu in zip(trials, seen_at, strict=True) if abs(nu - seen_at[0]) > APART * width]


def second_star(trials: list[Located], known: Diagnostics) -> dict[str, float]:
    """The numax of another envelope that has a comb of its own, or else of a star that the fit leaves."""
    others = [each for each in _apart(trials) if each.combs.ln_odds > SECOND_COMB]
    if others:
        return {"second_numax": others[0].combs.peaks[0].values["numax"]}
    is_blend = "ln_odds_second_comb" in known.known() and chance(BLEND, blend_clues(known.known())) > SURE_BLEND
    return {"second_numax": known.second_comb_numax} if is_blend else {}


def of_envelope(trials: list[Located], whole: Samples) -> dict[str, float]:
    inputs = whole.setup.inputs
    nyquist, terms = inputs.spectrum.nyquist, given_terms(inputs.target)
    mirrors = [each.ln_odds for each in trials[1:] if each.numax > nyquist]
    apart = tensions(terms, whole.theta)
    return {f"{name}_tension": apart[name] for name in ("numax", "dnu", "teff", "radius") if name in apart} | {
        "numax_over_nyquist": whole.medians["numax"] / nyquist,
        "ln_odds_not_mirrored": trials[0].ln_odds - max(mirrors) if mirrors else np.nan,
        "ln_odds_second_star": max([0.0, *(each.combs.ln_odds for each in _apart(trials))]),
    }


def of_comb(combs: Combs, ridge: Samples, record: Identification) -> dict[str, float]:
    spectrum, p = ridge.setup.inputs.spectrum, ridge.medians
    return (
        _window(spectrum, record)
        | _second_comb(ridge, record)
        | {
            "days": PER_DAY / spectrum.resolution,
            "ln_odds_ridge": combs.ln_odds_ridge,
            "ln_odds_given_ridge": combs.ln_odds_ridge if combs.given else np.nan,
            "radial_error": _radial_error(record, spectrum.resolution),
            "blending": p["mode_width"] / p["d02"],
            "effective_samples": combs.sampled.run.effective_samples,
            "prior_distance": _prior_distance(ridge),
        }
    )


def _second_comb(ridge: Samples, record: Identification) -> dict[str, float]:
    inputs, nu, x = ridge.setup.inputs, ridge.setup.bins.nu, ridge.x.mean(axis=0)
    rising = np.argsort(nu)
    first = FirstStar(nu[rising], *(model_of(ridge.problem, x, each)[rising] for each in (COMB, HUMP, BACKGROUND)))
    found = second_comb(inputs.spectrum, record, first, inputs.table, Search(**SEARCH))
    return {"ln_odds_second_comb": found.ln_odds, "second_comb_numax": found.numax} if found else {}


def _prior_distance(ridge: Samples) -> float:
    """The furthest that one of `WATCHED` lies from the prior at the fitted numax, in sigma."""
    prior, chosen = ridge.setup.prior, [INDEX.numax, *WATCHED]
    rows, departure = prior.loadings[chosen], (np.median(ridge.theta, axis=0) - prior.mean)[chosen]
    covariance = rows @ rows.T + 1e-12 * np.eye(len(rows))
    slope = covariance[0, 1:] / covariance[0, 0]
    sigma = np.sqrt(np.diag(covariance)[1:] - slope * covariance[0, 1:])
    return float(np.max(abs(departure[1:] - slope * departure[0]) / sigma))


def _radial_error(record: Identification, resolution: float) -> float:
    central = np.argsort(abs(record.radial.nu - record.numax))[: CENTRAL_ORDERS.size]
    return float(np.median(record.radial.nu_err[central]) / max(SAME_RIDGE * record.d02, resolution))


def _window(spectrum: Spectrum, record: Identification) -> dict[str, float]:
    """The duty cycle, and the strongest sidelobe that lies far enough from its mode to pass for another."""
    if not spectrum.window.size:
        return {}
    lag = np.linspace(0, spectrum.window_lag[-1], WINDOW_LAGS)
    window = np.interp(lag, spectrum.window_lag, spectrum.window)
    window[0] /= 2
    response, offset = np.fft.rfft(window, 4 * lag.size).real, np.fft.rfftfreq(4 * lag.size, lag[1] * 86400e-6)
    beyond_main_lobe = np.maximum.accumulate(np.diff(response, append=0) > 0)
    sidelobes = response[beyond_main_lobe & (offset > record.d02 / 2) & (offset < 2 * record.dnu)]
    return {"duty_cycle": spectrum.coverage, "sidelobe": sidelobes.max(initial=0) / response[0]}
