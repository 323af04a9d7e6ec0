"""The pure p modes: where the radial modes really lie, and the offsets of the l=1 and l=3 ridges from them."""

from dataclasses import dataclass, replace

import numpy as np

from pbpca.binning import Bins, average, coherent_resolution, even_edges
from pbpca.curves import background, surviving_share
from pbpca.records import Array, Spectrum
from pbpca.results import Fit

GLITCH = 0.012  # in dnu: how far a radial mode typically lies from the smooth pattern
SHIFTS = np.linspace(-4 * GLITCH, 4 * GLITCH, 49)
RIDGE_SCATTERS = np.array([0.001, 0.002, 0.004, 0.008])  # in dnu: of one order's offset about the mean
BREADTHS = (0.0, 1.5, 5.0)  # uHz
QUADRUPOLE_POWER = 0.6


@dataclass(frozen=True, kw_only=True)
class Comb:
    """The radial modes as measured, and the spectrum around them in units of the background."""

    numax: float
    dnu: float
    d02: float
    alpha: float
    resolution: float
    n: Array
    nu: Array
    nu_err: Array
    width: Array
    amplitude: Array
    area: Array  # of a radial mode in the spectrum below
    bins: Bins

    def order(self, nu: Array) -> Array:
        """A coordinate that is n at radial mode n."""
        return np.interp(nu, *self._extended())

    def frequency(self, order: Array) -> Array:
        return np.interp(order, *self._extended()[::-1])

    def at(self, values: Array, nu: Array | float) -> Array:
        """A positive property of the radial modes, interpolated."""
        return np.exp(np.interp(nu, self.nu, np.log(values + 1e-300)))

    def pairs(self) -> Array:
        """The background and the l=0,2 modes, in each bin."""
        radial = self.profiles(self.nu, self.width, self.area)
        return 1 + (radial + QUADRUPOLE_POWER * self.profiles(self.nu - self.d02, self.width, self.area)).sum(axis=0)

    def profiles(self, nu: Array, width: Array, area: Array) -> Array:
        return lorentzian(self.bins.nu - nu[:, None], width[:, None] + 0.6 * self.resolution, area[:, None])

    def _extended(self) -> tuple[Array, Array]:
        order = np.r_[self.n[0] - 9, np.arange(self.n[0], self.n[-1] + 0.1, 0.5), self.n[-1] + 9]
        nu = np.interp(order, self.n, self.nu) + self.dnu * (order - np.clip(order, self.n[0], self.n[-1]))
        # The curved pattern sags below the chord between two radial modes.
        return nu - self.alpha * self.dnu / 8 * (order % 1 > 0), order


@dataclass(frozen=True, kw_only=True)
class Ridge:
    """Offsets below the midpoints of the radial modes, in uHz."""

    offset: float
    offset_err: float
    scatter: float
    ln_odds: float  # against no ridge


def lorentzian(offset: Array, width: Array | float, area: Array | float) -> Array:
    return area * width / (2 * np.pi) / (offset**2 + width**2 / 4)


def signal_to_noise(spectrum: Spectrum, identified: Fit, low: float, high: float, width: float) -> Bins:
    """Bins no wider than `width`, over the background. A star above Nyquist is read from its reflection."""
    mirror = 2 * spectrum.nyquist
    reflected = identified.values["numax"] > spectrum.nyquist and spectrum.frequency[-1] < 1.01 * spectrum.nyquist
    edges = even_edges(spectrum, *((mirror - high, mirror - low) if reflected else (low, high)), width)
    bins = average(spectrum, edges)
    power = bins.power / background(identified, bins.nu)
    if reflected:
        return Bins(nu=mirror - bins.nu[::-1], power=power[::-1].copy(), weight=bins.weight[::-1].copy())
    return replace(bins, power=power)


def measure_comb(spectrum: Spectrum, identified: Fit, bin_width: float) -> Comb:
    """Move each l=0,2 pair of the smooth pattern to where the spectrum has it."""
    radial, values = identified.modes[identified.modes.l == 0], identified.values
    dnu = values["dnu"]
    seen_at = np.minimum(radial.nu, abs(2 * spectrum.nyquist - radial.nu))
    comb = Comb(
        numax=values["numax"],
        dnu=dnu,
        d02=values["d02"],
        alpha=values["alpha"],
        resolution=coherent_resolution(spectrum),
        n=radial.n,
        nu=radial.nu,
        nu_err=radial.nu_err,
        width=radial.width,
        amplitude=radial.amplitude,
        area=radial.amplitude**2 * surviving_share(spectrum, radial.nu) / background(identified, seen_at),
        bins=signal_to_noise(spectrum, identified, radial.nu[0] - 0.8 * dnu, radial.nu[-1] + 0.8 * dnu, bin_width),
    )
    others = 1 + comb.profiles(comb.nu - comb.d02, comb.width, QUADRUPOLE_POWER * comb.area).sum(axis=0)
    ln_l = _scan_orders(comb, others, comb.nu, SHIFTS * dnu, comb.width, comb.area)
    weights = _normalised(ln_l - 0.5 * (SHIFTS / GLITCH) ** 2)
    shift = weights @ SHIFTS
    error = np.sqrt(np.maximum(weights @ SHIFTS**2 - shift**2, 0) + np.diff(SHIFTS)[0] ** 2 / 12)
    return replace(comb, nu=comb.nu + shift * dnu, nu_err=error * dnu)


def midpoints(comb: Comb) -> Array:
    return comb.frequency(comb.n + 0.5)


def fit_ridge(comb: Comb, others: Array, power: float, mean: float, sigma: float) -> Ridge:
    """The ridge at whichever breadth suits it best, since rotation spreads a multiplet beyond the radial width."""
    ridges = [_fit_ridge(comb, others, power, mean, sigma, breadth) for breadth in BREADTHS]
    best = max(ridges, key=lambda ridge: ridge.ln_odds)
    return replace(best, ln_odds=best.ln_odds - np.log(len(BREADTHS)))


def _fit_ridge(comb: Comb, others: Array, power: float, mean: float, sigma: float, breadth: float) -> Ridge:
    """It has `power` times the radial power, and a normal prior on its offset. `others` is the rest of the model."""
    centres = midpoints(comb)
    reach = 3.5 * sigma + 0.02 * comb.dnu
    offsets = np.linspace(mean - reach, mean + reach, 161)
    width, area = comb.at(comb.width, centres) + breadth, power * comb.at(comb.area, centres)
    ln_l = _scan_orders(comb, others, centres, -offsets, width, area)
    top = ln_l.max(axis=1, keepdims=True)
    anchor = np.interp(centres, comb.nu, comb.nu_err) / np.sqrt(2)
    ln_posterior = np.empty((RIDGE_SCATTERS.size, offsets.size))
    for row, scatter in enumerate(RIDGE_SCATTERS * comb.dnu):
        ln_posterior[row] = -0.5 * ((offsets - mean) / sigma) ** 2
        for likelihood, spread in zip(np.exp(ln_l - top), np.hypot(scatter, anchor), strict=True):
            blur = (1 + ((offsets - offsets[:, None]) / spread) ** 2 / 5) ** -3
            ln_posterior[row] += np.log(blur @ likelihood / blur.sum(axis=1))
    weights = _normalised(ln_posterior.ravel()).reshape(ln_posterior.shape)
    offset = weights.sum(axis=0) @ offsets
    cell = np.diff(offsets)[0] / (np.sqrt(2 * np.pi) * sigma * RIDGE_SCATTERS.size)
    return Ridge(
        offset=float(offset),
        # Neighbouring orders share a radial mode, so its error averages down more slowly than the product assumes.
        offset_err=float(np.sqrt(weights.sum(axis=0) @ (offsets - offset) ** 2 + 1 / np.sum(anchor**-2.0))),
        scatter=float(weights.sum(axis=1) @ RIDGE_SCATTERS * comb.dnu),
        ln_odds=float(np.logaddexp.reduce(ln_posterior.ravel()) + top.sum() + np.log(cell)),
    )


def _scan_orders(comb: Comb, others: Array, centres: Array, shifts: Array, widths: Array, areas: Array) -> Array:
    """The gain in log likelihood from one mode in each order (rows) at each shift (columns)."""
    bins, gains = comb.bins, np.zeros((centres.size, shifts.size))
    widths = np.maximum(widths + 0.6 * comb.resolution, abs(shifts[1] - shifts[0]))
    for row, (centre, width, area) in enumerate(zip(centres, widths, areas, strict=True)):
        reach = min(3 * width, 0.1 * comb.dnu)
        near = slice(*np.searchsorted(bins.nu, [centre + shifts.min() - reach, centre + shifts.max() + reach]))
        ratio = lorentzian(bins.nu[near] - centre - shifts[:, None], width, area) / others[near]
        gains[row] = (bins.power[near] / others[near] * ratio / (1 + ratio) - np.log1p(ratio)) @ bins.weight[near]
    return gains


def _normalised(ln_weights: Array) -> Array:
    weights = np.exp(ln_weights - ln_weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
