"""Runs the chain for one star, and judges its fit."""

import logging
from copy import deepcopy

import numpy as np

from pbpca.inference.summary import summarised
from pbpca.kernels.chain import COS_INCLINATION, LN_AMPLITUDE, NU, SPLITTING, Model, State, rebuild, run_chain
from pbpca.records import DETECTED, Spectrum
from pbpca.results import Fit, Posterior
from pbpca.stages.peakbag.layout import Envelope, cut_envelope, lay_out, start_state
from pbpca.stages.peakbag.misfit import WORST_MISFIT, has_faint_radial_ridge, lacks_central_modes, misfit_of
from pbpca.stages.peakbag.ratios import separation_ratios
from pbpca.stages.peakbag.roster import RIDGE, Roster, mixed_mode_peaks, regular_modes
from pbpca.stages.peakbag.second_star import is_blend
from pbpca.stages.peakbag.star import Star
from pbpca.stages.peakbag.starts import find_peaks, peak_separation, peak_windows, scan_ridges
from pbpca.stages.peakbag.table import QUANTITIES, Measured, measure
from pbpca.stages.peakbag.trace import Trace, effective_size, split_rhat
from pbpca.survey.peakbag_settings import PeakbagSettings

log = logging.getLogger(__name__)

BURN_IN, TUNING = 150, 0.15
GOOD_RHAT, WORST_RHAT, FEWEST_EFFECTIVE = 1.1, 1.2, 25
# Seen near the pole, a multiplet's side peaks are so faint that noise can mimic them, and raise ln L by 10.
NEAR_POLE, LEAST_POLAR_GAIN = np.radians(30), 20.0
STORED_MODEL_POINTS = 20_000


def peakbag(
    spectrum: Spectrum, identified: Fit, dipoles: Fit | None, settings: PeakbagSettings, rng: np.random.Generator
) -> Fit:
    star = Star.of(spectrum, identified, dipoles)
    regular = regular_modes(star)
    envelope = cut_envelope(star, regular)
    roster, model, state = _burn_in(star, envelope, regular, rng)
    trace = _advance(model, state, settings.sweeps, 0.0, rng)
    for is_last in (False, True):
        measured = measure(star, roster, trace, with_dipoles=dipoles is not None)
        modes = measured.modes
        rhat, ess = split_rhat(measured.samples[..., 0]), effective_size(measured.samples[..., 0])
        judged = (modes.p_detect >= DETECTED) & (modes.l % 2 == 0)
        rhat_max, ess_min = rhat[judged].max(initial=1), ess[judged].min(initial=len(trace.modes))
        if is_last or (rhat_max < GOOD_RHAT and ess_min > FEWEST_EFFECTIVE):
            break
        log.info("R-hat is %.2f and the effective sample size %.0f: running the chain for longer", rhat_max, ess_min)
        trace += _advance(model, state, 2 * settings.sweeps, 0.0, rng)

    misfit = misfit_of(star, envelope, trace.mean_model)
    raised = {
        "second_oscillator": is_blend(star, modes),
        "not_converged": rhat_max > WORST_RHAT,
        "poor_residuals": misfit > WORST_MISFIT
        or lacks_central_modes(star, modes)
        or has_faint_radial_ridge(star, envelope, modes),
    }
    values = {
        "n_detected": np.sum(modes.p_detect >= DETECTED),
        "rhat_max": rhat_max,
        "ess_min": ess_min,
        "misfit": misfit,
    }
    thinned = slice(None, None, envelope.bins.nu.size // STORED_MODEL_POINTS + 1)
    arrays = {
        "percentiles": measured.percentiles,
        "rhat": rhat,
        "ess": ess,
        "model_nu": envelope.bins.nu[thinned],
        "model_power": (trace.mean_model * envelope.unit).astype(np.float32)[thinned],
    }
    if star.has_pure_dipoles:
        arrays |= separation_ratios(modes, measured.samples[..., 0])
    if star.has_multiplets:
        values |= _rotation(model, state, trace, rng)
    return Fit(
        values={name: float(value) for name, value in values.items()},
        flags=tuple(flag for flag, is_raised in raised.items() if is_raised),
        modes=modes,
        posterior=_posterior(star, measured, trace, settings.samples),
        arrays=arrays,
    )


def _advance(model: Model, state: State, sweeps: int, tuning: float, rng: np.random.Generator) -> Trace:
    modes, present, rotation, mean_model = run_chain(model, state, sweeps, tuning, rng)
    return Trace(modes=modes, present=present, rotation=rotation, mean_model=mean_model)


def _burn_in(star: Star, envelope: Envelope, regular: Roster, rng: np.random.Generator) -> tuple[Roster, Model, State]:
    """Fit, add candidates for the peaks that the fit leaves, and fit again."""
    roster, values, present = regular, scan_ridges(star, envelope, regular), (regular.kind == RIDGE) & (regular.l < 3)
    model = lay_out(star, envelope, roster, values)
    state = start_state(model, roster, values, present, star.resolved_rotation)
    rebuild(model, state, state.rotation, state.parts, state.total)
    fitted, peaks = state.total.astype(float), np.empty(0)
    for is_first in (True, False):
        nu, power = find_peaks(star, envelope, fitted, peaks)
        peaks = np.r_[peaks, nu]
        roster = regular + mixed_mode_peaks(star, peaks, peak_windows(peaks, 1.2 * peak_separation(star, envelope)))
        added = roster.mean[len(state.modes) :].copy()
        added[:, LN_AMPLITUDE] = 0.5 * np.log(np.maximum(power, 1e-30) / star.gain(nu))
        # A candidate on a regular mode starts absent, so that the mode has the first claim on the power.
        ridges = state.modes[: len(regular)][(regular.kind == RIDGE) & (regular.l < 3), NU]
        clear = abs(nu[:, None] - ridges).min(axis=1) > 1.5 * star.width(nu) + envelope.step
        values, present = np.vstack([state.modes, added]), np.r_[state.present, clear & is_first]
        model = lay_out(star, envelope, roster, np.where(present[:, None], values, roster.mean))
        state = start_state(model, roster, values, present, state.rotation)
        _advance(model, state, BURN_IN, TUNING, rng)
        fitted = _advance(model, state, BURN_IN // 2, TUNING / 3, rng).mean_model
    return roster, model, state


def _rotation(model: Model, state: State, trace: Trace, rng: np.random.Generator) -> dict[str, float]:
    """The splitting and inclination where the data hold them, and otherwise a limit on splitting x sin i."""
    splitting, inclination = trace.rotation[:, SPLITTING], np.arccos(trace.rotation[:, COS_INCLINATION])
    projected = splitting * np.sin(inclination)
    low, median = np.percentile(projected, [2.5, 50])
    is_measured = low > 0.45 * median and np.median(splitting) < 0.9 * model.max_splitting
    if is_measured and np.median(inclination) < NEAR_POLE:
        is_measured = _gain_from_rotation(model, state, trace, rng) > LEAST_POLAR_GAIN
    if not is_measured:
        return {"splitting_limit": float(np.percentile(projected, 95))}
    return summarised("splitting", splitting) | summarised("inclination", np.degrees(inclination))


def _gain_from_rotation(model: Model, state: State, trace: Trace, rng: np.random.Generator) -> float:
    """ln L over that of a fit without rotation, which a chain that has settled on a noise peak seldom visits."""
    still, state = model._replace(max_splitting=0.0), deepcopy(state)
    state.rotation[SPLITTING] = 0
    _advance(still, state, BURN_IN, TUNING, rng)
    without, fitted = _advance(still, state, 2 * BURN_IN, 0.0, rng).mean_model, trace.mean_model
    return float(model.weight @ (np.log(without / fitted) + model.power * (1 / without - 1 / fitted)))


def _posterior(star: Star, measured: Measured, trace: Trace, count: int) -> Posterior:
    stored = ("nu", "width", "amplitude")
    names = [f"{name}_{row}" for row in range(len(measured.modes)) for name in stored]
    columns = measured.samples[..., [QUANTITIES.index(name) for name in stored]].reshape(len(trace.modes), -1)
    if star.has_multiplets:
        names += ["splitting", "inclination"]
        inclination = np.degrees(np.arccos(trace.rotation[:, COS_INCLINATION]))
        columns = np.column_stack([columns, trace.rotation[:, SPLITTING], inclination])
    return Posterior(
        names=tuple(names), samples=columns[np.linspace(0, len(columns) - 1, count).astype(int)].astype(np.float32)
    )
