"""Sets up one identification: the prior near a trial numax, and the spectrum binned to suit it."""

from dataclasses import dataclass

import numpy as np

from pbpca.binning import Bins, average, coherent_resolution, even_edges, index_of, joined, log_edges
from pbpca.kernels.identification import COMB, Grid
from pbpca.kernels.likelihood import Problem
from pbpca.prior.build import INST_NU, PARAMETERS, Levels, build_prior
from pbpca.prior.linear import GRID, Prior
from pbpca.prior.neighbours import COLOUR_SIGMA, TEFF_SIGMA, find_neighbours
from pbpca.prior.table import TABLE_PARAMETERS, PriorTable
from pbpca.records import Array, InputError, Measured, Spectrum, Target
from pbpca.survey.fit_settings import IdentifySettings

NUMAX_FLOOR, DNU_FLOOR = 0.05, 0.02  # a given value usually comes from the same data, and must not narrow the result
LOWEST, HIGHEST = 1 / 8, 6.0  # the default model's range, in numax; rotation and filters rule below it
BIN_IN_LINE_WIDTHS = 0.3
WRONG_VALUE = -6.0  # ln of the odds that a given value is simply wrong
PAPER_ORDERS = 7
DWARFS_FROM = 1000.0  # uHz


@dataclass(frozen=True, kw_only=True)
class Setup:
    prior: Prior
    latent: int
    is_paper: bool
    problem: Problem
    bins: Bins  # even ones first, as the model returns them
    span: tuple[int, int]  # the first and the end index of the spectrum's bins that they hold
    table_gran_power: float  # log10 of what the neighbours have, in ppm^2


def relative_sigma(given: Measured, floor: float) -> float:
    return max((given.sigma or 0) / given.value, floor)


def folded(nu: Array | float, nyquist: float) -> Array:
    """Where a signal appears, once sampled."""
    return np.minimum(nu, 2 * nyquist - nu)


def set_up(
    target: Target,
    spectrum: Spectrum,
    table: PriorTable,
    settings: IdentifySettings,
    numax: Measured,
    *,
    widen: float = 1.0,
    bin_in_line_widths: float = BIN_IN_LINE_WIDTHS,
) -> Setup:
    is_paper = settings.model == "paper"
    neighbours = find_neighbours(table, target, numax.value, settings.neighbours)
    typical = dict(zip(TABLE_PARAMETERS, neighbours.moved.mean(axis=0), strict=True))
    line_width = 10 ** typical["mode_width"]
    if isinstance(override := settings.priors.get("mode_width"), tuple):
        line_width = min(line_width, override[0])
    numax_sigma = relative_sigma(numax, NUMAX_FLOOR)
    half_range = 4 * 10 ** typical["env_width"] + numax_sigma * numax.value
    seen_at = float(folded(numax.value, spectrum.nyquist))
    low = max(seen_at - half_range, seen_at / 5)
    even = even_edges(spectrum, low, seen_at + half_range, bin_in_line_widths * line_width)
    if even.size < 12 or not spectrum.weight[even[0] : even[-1]].any():
        raise InputError(f"the spectrum has too few usable bins near numax = {numax.value:.4g} uHz; use a longer run")
    first, last = (0, spectrum.frequency.size)
    if not is_paper:
        first, last = index_of(spectrum, LOWEST * seen_at), index_of(spectrum, HIGHEST * seen_at)
    outside = [log_edges(spectrum, first, even[0]), log_edges(spectrum, even[-1], last)]
    despike = not is_paper
    bins = joined(*(average(spectrum, edges, despike=despike) for edges in (even, *outside) if edges.size > 1))
    levels = _levels(spectrum, bins, typical, near_nyquist=spectrum.nyquist < HIGHEST * seen_at)
    prior, latent = build_prior(neighbours, levels, settings, numax_sigma=np.log10(1 + numax_sigma), widen=widen)
    problem = _problem(_grid(spectrum, bins, even, settings), bins, prior, _given(target, is_paper))
    return Setup(
        prior=prior,
        latent=latent,
        is_paper=is_paper,
        problem=problem,
        bins=bins,
        span=(min(first, even[0]), max(last, even[-1])),
        table_gran_power=typical["gran_power"],
    )


def _levels(spectrum: Spectrum, bins: Bins, typical: dict[str, float], *, near_nyquist: bool) -> Levels:
    """Scale the neighbours' granulation, and white noise, to the spectrum, so that its unit does not matter."""
    gran = spectrum.attenuation(bins.nu) * sum(
        10 ** -typical[f"{term}_nu"] / (1 + (bins.nu / 10 ** typical[f"{term}_nu"]) ** typical[f"{term}_exp"])
        for term in ("gran1", "gran2")
    )
    numax = float(folded(10 ** typical["numax"], spectrum.nyquist))
    outside_envelope = 1 - 0.9 * np.exp(-0.125 * ((bins.nu - numax) / 10 ** typical["env_width"]) ** 2)
    weight = bins.weight * outside_envelope * (bins.nu > LOWEST * numax)
    terms = np.array([gran, np.ones_like(gran)])
    scales = np.median(bins.power) / np.median(terms, axis=1)
    for _ in range(30):
        model = scales @ terms
        scales *= terms @ (weight * bins.power / model**2) / (terms @ (weight / model))
    total = scales @ terms
    at_numax = np.argmin(abs(bins.nu - numax))
    usable = spectrum.power[spectrum.weight > 0]
    lowest = bins.nu < 1.6 * max(bins.nu.min(), LOWEST * numax)
    as_inst_power = bins.power * INST_NU * numax * (1 + (bins.nu / (INST_NU * numax)) ** 2)
    return Levels(
        gran_power=np.log10(max(scales[0], 0.05 * total[at_numax] / gran[at_numax])),
        highest_white=np.log10(2 * total.min()),
        highest_inst_power=np.log10(2 * as_inst_power[lowest].mean()),
        first_bins=np.log10(usable[:20].mean(dtype=float) + 1e-30),
        last_bins=np.log10(usable[-100:].mean(dtype=float) + 1e-30),
        reflection_is_sure=bool(spectrum.window.size) or not near_nyquist,
        flattened=spectrum.flattened,
    )


def _grid(spectrum: Spectrum, bins: Bins, even: Array, settings: IdentifySettings) -> Grid:
    is_paper, count = settings.model == "paper", even.size - 1
    step = float((even[1] - even[0]) * spectrum.step)
    block = int(np.clip(0.015 * bins.nu[count // 2] / step, 1, 64))
    block -= block % 8 if block > 8 else 0
    nu = np.r_[bins.nu[0] + step * block * np.arange(-(-count // block) + 1), bins.nu[count:]]
    nyquist = spectrum.nyquist if np.isfinite(spectrum.nyquist) and not is_paper else 0.0
    reflected = np.maximum(2 * nyquist - nu, nu)
    # Dividing by the background has divided the exposure's effect out too.
    surviving = np.ones((2, nu.size)) if spectrum.flattened else spectrum.attenuation(np.array([nu, reflected]))
    return Grid(
        start=float(bins.nu[0]),
        step=step,
        even_bins=count,
        block=block,
        knots=np.array([np.log(nu + 1e-9), np.log(reflected + 1e-9), *surviving, nu], np.float32),
        nyquist=float(nyquist),
        exposure=0.0 if spectrum.flattened else spectrum.exposure * 1e-6,
        blur=float(np.sqrt(2 / 3 * max(step**2 - spectrum.step**2, 0))),
        resolution=0.0 if is_paper else float(coherent_resolution(spectrum)),
        orders=settings.orders or (PAPER_ORDERS if is_paper else 0),
        reach=50.0 if is_paper else 1.75,
        quadrupole_spread=1.7 * (not is_paper and bins.nu[count // 2] > DWARFS_FROM),
        splitting=0.0,
        cos_inclination=1.0,
        white_share=float(is_paper or spectrum.flattened),
        shape=COMB,
    )


def _given(target: Target, is_paper: bool) -> Array:
    """Gaussian terms for the observations that are not in the spectrum."""
    lowest, rows = (-np.inf if is_paper else WRONG_VALUE), []
    if target.teff:
        sigma = max(target.teff.sigma or TEFF_SIGMA, 0 if is_paper else 80) / target.teff.value
        rows.append((PARAMETERS.index("teff"), np.log10(target.teff.value), sigma / np.log(10), lowest))
    if target.bp_rp:
        sigma = max(target.bp_rp.sigma or COLOUR_SIGMA, 0 if is_paper else 0.05)
        rows.append((PARAMETERS.index("bp_rp"), target.bp_rp.value, sigma, lowest))
    if target.dnu and not is_paper:
        sigma = relative_sigma(target.dnu, DNU_FLOOR) / np.log(10)
        rows.append((PARAMETERS.index("dnu"), np.log10(target.dnu.value), sigma, lowest))
    return np.array(rows, float).reshape(-1, 4)


def _problem(grid: Grid, bins: Bins, prior: Prior, given: Array) -> Problem:
    power, weight = bins.power.astype(np.float32), bins.weight.astype(np.float32)
    joint = len(prior.whitening)
    kernel_norm = (
        np.linalg.slogdet(prior.whitening)[1] - joint / 2 * np.log(2 * np.pi) - np.log(len(prior.centres) or 1)
    )
    return Problem(
        grid=grid,
        power=power,
        weight=weight,
        constant=float(-weight.astype(float) @ (np.log(power.astype(float)) + 1)),
        mean=prior.mean,
        loadings=np.ascontiguousarray(prior.loadings),
        is_level=prior.is_level,
        densities=np.ascontiguousarray(prior.densities),
        density_span=float(GRID[-1]),
        centres=np.ascontiguousarray(prior.centres),
        whitening=np.ascontiguousarray(prior.whitening),
        kernel_norm=float(kernel_norm),
        given=given,
        at_knots=np.empty(grid.knots.shape[1], np.float32),
        model=np.empty(power.size, np.float32),
        theta=np.empty(len(PARAMETERS)),
    )
