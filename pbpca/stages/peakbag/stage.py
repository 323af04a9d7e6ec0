"""Fits any mode list to a spectrum, and reports it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pbpca.basics import Array
from pbpca.records.diagnostics import Diagnostics
from pbpca.records.identification import Identification
from pbpca.records.modes import FittedModes, Interpretation, ModeList, ModeSamples, Revisable
from pbpca.records.observations import DETECTED, Spectrum
from pbpca.records.precision import exact_grid, rounded_samples, to_bits
from pbpca.records.results import Fit, Posterior
from pbpca.stages.peakbag import misfit, sampling, star_values, table
from pbpca.stages.peakbag.glitch import helium_glitch
from pbpca.stages.peakbag.layout import lay_out, with_starts
from pbpca.stages.peakbag.mixing import mixing
from pbpca.stages.peakbag.multiplets import with_rotation_start
from pbpca.stages.peakbag.region import Region, cut_region
from pbpca.stages.peakbag.ridges import pattern_draws
from pbpca.survey.peakbag_settings import PeakbagSettings

STORED_MODEL_POINTS = 20_000


@dataclass(frozen=True)
class Sampled:
    region: Region
    samples: ModeSamples  # the raw chain
    peaks: ModeSamples
    mean_model: Array


def peakbag(
    spectrum: Spectrum,
    star: Identification,
    modes: ModeList | Revisable,
    settings: PeakbagSettings,
    rng: np.random.Generator,
    interpret: Callable[[ModeSamples], Interpretation] | None = None,
) -> Fit:
    """`interpret` is the pattern's chance to relabel the fitted rows, and to derive others from them."""
    labels = {}
    if isinstance(modes, Revisable):
        peaks = sample_modes(spectrum, star, modes.modes, settings, rng).peaks
        listed = table.listed(interpret(peaks).samples if interpret else peaks)
        summary = table.summarise(listed, spectrum, settings.samples)
        modes, labels["message"] = modes.revise(FittedModes(peaks, listed, summary.modes))
    fit = reported_fit(sample_modes(spectrum, star, modes, settings, rng), settings, rng, interpret)
    return replace(fit, labels={**fit.labels, **labels})


def reported_fit(
    sampled: Sampled,
    settings: PeakbagSettings,
    rng: np.random.Generator,
    interpret: Callable[[ModeSamples], Interpretation] | None = None,
) -> Fit:
    region, peaks, spectrum, star = sampled.region, sampled.peaks, sampled.region.spectrum, sampled.region.star
    interpreted = interpret(peaks) if interpret else Interpretation(samples=peaks)
    samples = table.listed(interpreted.samples)
    measured = table.summarise(samples, spectrum, settings.samples)
    covariance = table.frequency_covariance(samples, measured.modes, star.dnu)

    sweeps = table.stored_sweeps(len(samples.present), settings.samples)
    of_star = star_values.at_numax(samples, star) | star_values.of_chain(samples)
    derived = of_star | (pattern := pattern_draws(interpreted.samples, star, rng))
    derived |= star_values.powers(interpreted.samples, star, derived) if pattern and "amplitude" in derived else {}
    of_star_stored = {name: rounded_samples(draws[sweeps]) for name, draws in derived.items()}
    stored = measured.stored | of_star_stored
    values = star_values.summaries(of_star_stored, peaks.modes) | helium_glitch(measured.modes, covariance, star, rng)

    is_detected = measured.modes.p_detect >= DETECTED
    rhat, ess, _ = mixing(peaks[samples.origin], list(of_star.values()))
    is_judged = np.r_[is_detected, np.ones(rhat.size - is_detected.size, bool)]
    diagnostics = Diagnostics(
        rhat=float(rhat[is_judged].max(initial=1)),
        misfit=misfit.misfit(region, sampled.mean_model),
        central_p_detect=misfit.central_p_detect(region, measured.modes),
        ln_odds_quadrupoles=misfit.ln_odds_quadrupoles(region, measured.modes),
        radial_share=misfit.radial_share(region, measured.modes),
    )
    values |= {
        "n_detected": float(is_detected.sum()),
        "rhat_max": diagnostics.rhat,
        "ess_min": float(ess[is_judged].min(initial=len(samples.present))),
        "misfit": diagnostics.misfit,
    }
    thinned = slice(None, None, region.bins.nu.size // STORED_MODEL_POINTS + 1)
    arrays = {
        "percentiles": measured.percentiles,
        "gap_factor": measured.gap_factor,
        "nu_covariance": covariance,
        "rhat": rhat[: is_detected.size],
        "ess": ess[: is_detected.size],
        "model_nu": exact_grid(region.bins.nu[thinned]),
        "model_power": to_bits(sampled.mean_model[thinned] * region.unit),
    }
    columns = np.array(list(stored.values()), np.float32).reshape(len(stored), settings.samples)
    return Fit(
        values=values | dict(interpreted.values),
        labels=interpreted.labels,
        diagnostics=diagnostics,
        modes=measured.modes,
        posterior=Posterior(names=tuple(stored), samples=columns.T),
        arrays=arrays | dict(interpreted.arrays),
    )


def sample_modes(
    spectrum: Spectrum, star: Identification, modes: ModeList, settings: PeakbagSettings, rng: np.random.Generator
) -> Sampled:
    region = cut_region(spectrum, star, modes)
    modes, rotation = with_rotation_start(region, with_starts(modes))
    chain = sampling.burn_in(lay_out(region, modes, rotation), modes, rng)
    samples, peaks, mean_model = sampling.sample(chain, modes, settings.sweeps, settings.samples, rng)
    return Sampled(region, samples, peaks, mean_model[: region.bins.nu.size])
