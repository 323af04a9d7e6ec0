"""From the identification's samples to its global values and its table of modes."""

import numpy as np

from pbpca.inference.summary import summarised, summary
from pbpca.kernels import identification as a
from pbpca.kernels.likelihood import sensitivities
from pbpca.mode_table import ModeTable
from pbpca.prior.build import PARAMETERS, physical
from pbpca.prior.linear import Prior
from pbpca.records import Array, Spectrum
from pbpca.stages.identify.climb import Peak, difference_steps
from pbpca.stages.identify.first_pass import central_order, radial_frequencies
from pbpca.stages.identify.problem import Setup, folded

WITH_ERRORS = ("numax", "dnu", "epsilon", "d02", "alpha", "env_width", "mode_width")
WITHOUT_ERRORS = ("dipole_power", "dipole_offset", "dipole_width")
ENVELOPE_WIDTHS, FEWEST_EACH_SIDE = 3.5, 4.3


def global_values(theta: Array) -> dict[str, float]:
    columns = dict(zip(PARAMETERS, physical(theta).T, strict=True))
    values = {name: float(np.median(columns[name])) for name in WITHOUT_ERRORS}
    for name in WITH_ERRORS:
        values |= summarised(name, columns[name])
    return values


def inflate_for_misfit(theta: Array, peak: Peak, setup: Setup, rng: np.random.Generator) -> Array:
    """Widen the samples by the scatter that glitches and mixed modes cause, which the smooth model cannot see.

    Each half order pulls on the parameters. Where those pulls scatter more than the model's own noise explains (the
    sandwich estimate exceeds the Fisher one), the difference is added as independent Gaussian noise.
    """
    problem, count = setup.problem, setup.problem.grid.even_bins
    slopes, residuals = sensitivities(peak.theta, difference_steps(peak.theta, problem), problem)
    covariance = setup.prior.loadings @ peak.covariance @ setup.prior.loadings.T
    influence = covariance @ slopes[:, :count]
    radial = folded(
        radial_frequencies(peak.theta, np.array([central_order(peak.theta)])), problem.grid.nyquist or np.inf
    )
    half_order = np.floor(2 * (setup.bins.nu[:count] - radial) / 10 ** peak.theta[a.DNU] + 0.65)
    starts = np.flatnonzero(np.diff(half_order, prepend=-np.inf))
    pulls = np.add.reduceat(influence * residuals[:count], starts, axis=1)
    expected = np.add.reduceat(influence**2, starts, axis=1)
    # The fit has absorbed part of each pull: as much as that half order's share of the parameter's information.
    leverage = np.minimum(2 * expected / (np.diag(covariance)[:, None] + 1e-30), 0.6)
    seen, explained = np.sum(pulls**2 / (1 - leverage), axis=1), expected.sum(axis=1)
    extra = np.sqrt(np.maximum(seen - explained, 0)) * ~problem.is_level
    noise = rng.standard_normal((len(theta), starts.size)) @ pulls.T
    return theta + noise * extra / (np.linalg.norm(pulls, axis=1) + 1e-30)


def mode_pattern(theta: Array, spectrum: Spectrum, grid: a.Grid) -> ModeTable:
    """The l=0,2 modes across the envelope. The l=2 mode just below radial order n is n - 1."""
    typical = np.median(theta, axis=0)
    numax, dnu, sigma = 10 ** typical[[a.NUMAX, a.DNU, a.ENV_WIDTH]]
    n_max = numax / dnu - typical[a.EPSILON]
    if grid.orders:
        orders = np.floor(n_max - grid.orders / 2 + 1) + np.arange(grid.orders)
    else:
        each_side = max(ENVELOPE_WIDTHS * sigma / dnu, FEWEST_EACH_SIDE)
        orders = np.arange(np.ceil(n_max - each_side), n_max + each_side)
    orders = orders[orders >= 1]
    radial = radial_frequencies(theta, orders)
    columns = dict(zip(PARAMETERS, physical(theta).T[:, :, None], strict=True))
    width = columns["mode_width"] * (radial / columns["numax"]) ** columns["width_slope"]
    peak_height = np.array([a.radial_height(row, grid.white_share) for row in np.ascontiguousarray(theta)])[:, None]
    envelope = np.exp(-0.5 * ((radial - columns["numax"]) / columns["env_width"]) ** 2)
    height = peak_height * envelope * columns["mode_width"] / width
    samples = {
        "nu": np.hstack([radial, radial - columns["d02"]]),
        "width": np.hstack([width, width]),
        "height": np.hstack([height, a.QUADRUPOLE_VISIBILITY * height]),
    }
    samples["amplitude"] = np.sqrt(np.pi / 2 * samples["height"] * samples["width"])
    table = {"n": np.r_[orders, orders - 1], "l": np.repeat([0, 2], orders.size)}
    for name, values in samples.items():
        table[name], table[f"{name}_err"] = summary(values)
    modes = ModeTable.of(**table)
    # Below Nyquist a star is reported there alone; one above it is reported at its true frequencies.
    seen_at = folded(modes.nu, spectrum.nyquist) if numax > 0.97 * spectrum.nyquist else modes.nu
    in_range = (seen_at > spectrum.frequency[0]) & (seen_at < spectrum.frequency[-1])
    modes = modes[in_range]
    return modes[np.argsort(modes.nu)]


def prior_arrays(prior: Prior, modes: ModeTable, rng: np.random.Generator) -> dict[str, Array]:
    theta = prior.theta(prior.draw(rng, 300))
    return {
        "prior_samples": physical(theta).astype(np.float32),
        "prior_radial": radial_frequencies(theta, modes.n[modes.l == 0]).astype(np.float32),
    }
