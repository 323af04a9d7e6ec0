"""The verdict on an identification, and the reasons to doubt it. docs/flags.md explains each flag."""

from collections.abc import Mapping

import numpy as np

from pbpca.inference.nested import NestedRun
from pbpca.records import Measured, Spectrum, Target
from pbpca.stages.identify.climb import Peak
from pbpca.stages.identify.first_pass import FirstPass, same_ridge
from pbpca.stages.identify.locate import Located, fitted_numax
from pbpca.stages.identify.problem import DNU_FLOOR, NUMAX_FLOOR, folded, relative_sigma
from pbpca.stages.identify.rotation import fit_rotation

# All in ln odds.
DETECTION = 7.0
CLEAR_HUMP = 25.0  # a misfit background does not reach this
SOME_PATTERN = 1.0
CLEAR_RIDGE = 5.0
SECOND_STAR = 20.0

EVIDENCE_MISMATCH = 6.0  # between the sampler's ln Z and the first pass's
LOWEST_DUTY_CYCLE = 0.1
STRONGEST_SIDELOBE = 0.3


def is_detection(found: FirstPass) -> bool:
    return found.ln_odds > DETECTION and (found.ln_odds_pattern > SOME_PATTERN or found.ln_odds > CLEAR_HUMP)


def has_converged(run: NestedRun, found: FirstPass) -> bool:
    return run.finished and run.effective_samples > 150 and abs(run.ln_z - found.ln_z) < EVIDENCE_MISMATCH


def ridge_odds(found: FirstPass, winner: Peak, sampled_share: float) -> float:
    """ln odds of the chosen radial ridge against every rival, from the peaks or the samples, whichever is lower."""
    same = same_ridge(np.array([peak.theta for peak in found.peaks]), winner.theta, found.setup.problem.grid.resolution)
    ln_z = found.merits - found.merits[0] + found.peaks[0].ln_z
    # The smooth hump stands for all the weak combs that no climb visited.
    odds = np.logaddexp.reduce(ln_z[same]) - np.logaddexp.reduce(np.r_[ln_z[~same], found.hump.ln_z])
    if sampled_share < 0.99:
        odds = min(odds, np.log(max(sampled_share, 1e-3) / (1 - sampled_share)))
    rotation = fit_rotation(found, winner)
    return float(min(odds, rotation.ln_odds_ridge if rotation else np.inf))


def identification_flags(
    target: Target, spectrum: Spectrum, located: Located, values: Mapping[str, float], *, converged: bool
) -> tuple[str, ...]:
    raised = {
        "ambiguous_ridge": values["ln_odds_ridge"] < CLEAR_RIDGE,
        "not_converged": not converged,
        "prior_edge": located.at_prior_edge,
        "numax_conflict": _conflicts(target.numax, NUMAX_FLOOR, values["numax"], values["numax_err"]),
        "dnu_conflict": _conflicts(target.dnu, DNU_FLOOR, values["dnu"], values["dnu_err"]),
        "nyquist": _may_be_reflected(spectrum, located, values["numax"]),
        "second_oscillator": any(_is_second_star(other, spectrum, values) for other in located.others),
        "poor_window": _has_poor_window(spectrum, values["d02"], values["dnu"]),
    }
    return tuple(flag for flag, is_raised in raised.items() if is_raised)


def _conflicts(given: Measured | None, floor: float, value: float, error: float) -> bool:
    if given is None:
        return False
    return bool(abs(np.log(value / given.value)) > 2.8 * np.hypot(relative_sigma(given, floor), error / value))


def _may_be_reflected(spectrum: Spectrum, located: Located, numax: float) -> bool:
    mirrored = [other.ln_odds_pattern for other in located.others if fitted_numax(other) > spectrum.nyquist]
    return numax > 0.95 * spectrum.nyquist or max(mirrored, default=-np.inf) > located.best.ln_odds_pattern - 1


def _is_second_star(other: FirstPass, spectrum: Spectrum, values: Mapping[str, float]) -> bool:
    apart = abs(folded(fitted_numax(other), spectrum.nyquist) - folded(values["numax"], spectrum.nyquist))
    elsewhere = apart > 3 * values["env_width"] and abs(np.log(fitted_numax(other) / values["numax"])) > 0.45
    return bool(elsewhere and other.ln_odds_pattern > SECOND_STAR)


def _has_poor_window(spectrum: Spectrum, d02: float, dnu: float) -> bool:
    """Few data, or a sidelobe that is strong and far enough from its mode to pass for another."""
    if not spectrum.window.size:
        return False
    lag = np.linspace(0, spectrum.window_lag[-1], 4096)
    window = np.interp(lag, spectrum.window_lag, spectrum.window)
    window[0] /= 2
    response, offset = np.fft.rfft(window, 4 * lag.size).real, np.fft.rfftfreq(4 * lag.size, lag[1] * 0.0864)
    beyond_main_lobe = np.maximum.accumulate(np.diff(response, append=0) > 0)
    sidelobes = response[beyond_main_lobe & (offset > d02 / 2) & (offset < 2 * dnu)]
    return spectrum.duty_cycle < LOWEST_DUTY_CYCLE or sidelobes.max(initial=0) > STRONGEST_SIDELOBE * response[0]
