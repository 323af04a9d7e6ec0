"""The `identify` stage: where the oscillations are, whether they are there at all, and which peak is which."""

import logging
from dataclasses import replace

import numpy as np

from pbpca.curves import background_curves
from pbpca.identification import Identification
from pbpca.inference.nested import NestedRun, make_guide, sample_nested
from pbpca.kernels import identification as a
from pbpca.kernels.likelihood import walker
from pbpca.kernels.walk import Guide
from pbpca.prior.build import PARAMETERS, physical
from pbpca.prior.neighbours import usable_colour
from pbpca.prior.table import load_table
from pbpca.records import PPM_DENSITY, Array, Spectrum, Target
from pbpca.results import Fit, Posterior
from pbpca.stages.identify import quality
from pbpca.stages.identify.climb import Peak, climb
from pbpca.stages.identify.first_pass import FirstPass, ranked, same_ridge
from pbpca.stages.identify.locate import Located, fitted_numax, is_in_reach, locate
from pbpca.stages.identify.pattern import global_values, inflate_for_misfit, mode_pattern, prior_arrays
from pbpca.stages.identify.problem import Setup
from pbpca.survey.fit_settings import IdentifySettings
from pbpca.survey.settings import Settings

log = logging.getLogger(__name__)

STORED_SAMPLES = 500
STEPS = 26  # of the walk that finds each new live point
WHOLE_PRIOR_LIVE_POINTS = 300
IMPLAUSIBLE_LEVEL = 1.3  # dex between the granulation and that of like stars


def identify(target: Target, spectrum: Spectrum, settings: Settings, rng: np.random.Generator) -> Fit:
    table = load_table(settings.prior)
    target = replace(target, bp_rp=usable_colour(target, table))
    located = locate(target, spectrum, table, settings.identify)
    found, setup = located.best, located.best.setup
    run = None
    if setup.is_paper or not settings.identify.first_pass:
        run = sample_whole_prior(setup, settings.identify, rng)
        found = ranked(setup, found.background, found.hump, [*found.peaks, climb(setup.problem, run.samples[0])])
    values = {"ln_odds": found.ln_odds, "ln_odds_pattern": found.ln_odds_pattern, "latent": setup.latent}
    labels = {"prior_table": settings.prior.name if settings.prior else "shipped", "power_unit": spectrum.unit}
    ran_away = not is_in_reach(fitted_numax(found), spectrum, margin=1.2)
    if ran_away or not quality.is_detection(found):
        posterior = _posterior(setup.prior.theta(_draws(found.background, rng)))
        message = f"no oscillations: ln odds {found.ln_odds:.1f} against the background alone"
        if ran_away:
            message = "no oscillations: the best fit lies outside the spectrum, so its peaks are of another kind"
        return Fit(
            values=values | {"ln_z": found.background.ln_z},
            labels=labels | {"status": "no_detection", "message": message},
            arrays=_background_arrays(posterior, spectrum, setup),
        )

    run, converged = confirm(run or sample_peaks(found, settings.identify, rng), found, settings.identify, rng)
    theta = setup.prior.theta(run.samples)
    resolution = setup.problem.grid.resolution
    # The ridge that most samples share wins. The rivals become odds, and do not blur its frequencies.
    shares = [same_ridge(theta, peak.theta, resolution).mean() for peak in found.contenders]
    winner = found.contenders[int(np.argmax(shares))]
    on_ridge = same_ridge(theta, winner.theta, resolution)
    theta = theta[on_ridge] if on_ridge.sum() > 50 else theta
    if not setup.is_paper:
        theta = inflate_for_misfit(theta, winner, setup, rng)
    posterior = _posterior(theta[:STORED_SAMPLES])
    modes = mode_pattern(theta, spectrum, setup.problem.grid)
    values |= global_values(theta) | {
        "ln_z": run.ln_z,
        "ln_z_err": run.ln_z_err,
        "calls": run.calls,
        "ln_odds_ridge": quality.ridge_odds(found, winner, float(on_ridge.mean())),
        "teff_used": target.teff.value if target.teff else float(np.median(posterior["teff"])),
    }
    grid = setup.problem.grid
    rotation = {"rotation": np.array([grid.splitting, grid.cos_inclination])} if grid.splitting else {}
    arrays = _background_arrays(posterior, spectrum, setup)
    record = Identification(
        background_nu=arrays["curve_nu"],
        background_power=arrays["curve_background"],
        white=float(arrays["curve_white"][0]),
        **{name: values[name] for name in ("numax", "env_width", "dnu", "epsilon", "alpha", "d02")},  # type: ignore[arg-type]
        teff=values["teff_used"],
        radial=modes[modes.l == 0],
        dipole_offset=values["dipole_offset"] or 0.5,
        dipole_width=values["dipole_width"],
        dipole_power=values["dipole_power"],
        visibilities=np.array([1.0, 1.5, 0.6, 0.07]),
        splitting=grid.splitting,
        cos_inclination=grid.cos_inclination,
        reflection=max(float(np.median(posterior["reflection"])), 0.02),
    )
    return Fit(
        record=record,
        values=values,
        labels=labels | {"status": "ok", "power_unit": _power_unit(spectrum, located, theta)},
        flags=quality.identification_flags(target, spectrum, located, values, converged=converged),
        modes=modes,
        posterior=posterior,
        arrays=arrays | prior_arrays(setup.prior, modes, rng) | rotation,
    )


def sample_peaks(found: FirstPass, settings: IdentifySettings, rng: np.random.Generator) -> NestedRun:
    """Nested sampling around the first pass's peaks."""
    peaks = found.contenders
    centres, covariances = np.array([peak.x for peak in peaks]), np.array([peak.covariance for peak in peaks])
    # A little extra for the lesser peaks, whose evidence is only an estimate.
    weights = np.exp(0.7 * np.array([peak.ln_z - peaks[0].ln_z for peak in peaks]))
    return _sample(found.setup, make_guide(centres, covariances, weights), settings, STEPS, settings.live_points, rng)


def sample_whole_prior(setup: Setup, settings: IdentifySettings, rng: np.random.Generator) -> NestedRun:
    """Nested sampling as in the paper, which knows nothing of where the peaks are."""
    size = setup.prior.size
    guide = make_guide(np.zeros((1, size)), np.eye(size)[None], np.ones(1), scale=0.6)
    return _sample(setup, guide, settings, 20 + 3 * size, max(settings.live_points, WHOLE_PRIOR_LIVE_POINTS), rng)


def confirm(
    run: NestedRun, found: FirstPass, settings: IdentifySettings, rng: np.random.Generator
) -> tuple[NestedRun, bool]:
    """The run, and whether it converged. One that disagrees with the first pass is repeated, harder."""
    if quality.has_converged(run, found):
        return run, True
    log.info("ln Z is %.1f, but the first pass gave %.1f: sampling again, with more live points", run.ln_z, found.ln_z)
    best = found.peaks[0]
    centres = np.array([run.samples.mean(axis=0), best.x])
    covariances = np.array([np.cov(run.samples.T) + 0.3 * best.covariance, best.covariance])
    guide = make_guide(centres, covariances, np.array([0.8, 0.2]))
    again = _sample(found.setup, guide, settings, 2 * STEPS, 2 * settings.live_points, rng)
    agree = abs(again.ln_z - run.ln_z) < 3 and again.finished
    return replace(again, calls=again.calls + run.calls), agree or quality.has_converged(again, found)


def _sample(
    setup: Setup, guide: Guide, settings: IdentifySettings, steps: int, live_points: int, rng: np.random.Generator
) -> NestedRun:
    return sample_nested(
        walker, setup.problem, guide, live_points=live_points, dlogz=settings.dlogz, steps=steps, rng=rng
    )


def _background_arrays(posterior: Posterior, spectrum: Spectrum, setup: Setup) -> dict[str, Array]:
    curves = background_curves(posterior, spectrum, reflected=setup.problem.grid.nyquist > 0)
    return curves | {"fitted_range": np.array([setup.bins.nu.min(), setup.bins.nu.max()])}


def _draws(peak: Peak, rng: np.random.Generator) -> Array:
    return rng.multivariate_normal(peak.x, peak.covariance, 100, method="cholesky")


def _posterior(theta: Array) -> Posterior:
    return Posterior(names=PARAMETERS, samples=physical(theta).astype(np.float32))


def _power_unit(spectrum: Spectrum, located: Located, theta: Array) -> str:
    """A spectrum file seldom states its unit, but granulation is predictable enough to tell when it is not ppm."""
    departure = np.median(theta[:, a.GRAN_POWER]) - located.best.setup.table_gran_power
    from_file = not spectrum.window.size
    return (
        "file" if spectrum.unit == PPM_DENSITY and from_file and abs(departure) > IMPLAUSIBLE_LEVEL else spectrum.unit
    )
