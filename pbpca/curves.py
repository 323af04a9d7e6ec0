"""Model spectra from stored results, for later stages and plots."""

import numpy as np

from pbpca.mode_table import ModeTable
from pbpca.records import Array, Spectrum
from pbpca.results import Fit, Posterior

CURVE_POINTS, CURVE_DRAWS = 300, 30


def background_curves(posterior: Posterior, spectrum: Spectrum, *, reflected: bool) -> dict[str, Array]:
    """Each background term as it is observed: the median, and some draws of their sum."""
    nu = np.geomspace(max(spectrum.frequency[0], spectrum.step), spectrum.frequency[-1], CURVE_POINTS)
    draws = {name: posterior[name][:100, None] for name in posterior.names}

    def harvey(power: str, term: str, at: Array) -> Array:
        b = draws[f"{term}_nu"]
        return spectrum.attenuation(at) * draws[power] / b / (1 + (at / b) ** draws[f"{term}_exp"])

    terms = {"white": draws["white"] * np.ones_like(nu)}
    for power, term in (("gran_power", "gran1"), ("gran_power", "gran2"), ("inst_power", "inst")):
        terms[term] = harvey(power, term, nu)
        if reflected:
            terms[term] += draws["reflection"] * harvey(power, term, np.maximum(2 * spectrum.nyquist - nu, nu))
    total = np.sum(list(terms.values()), axis=0)
    curves = {f"curve_{name}": np.median(term, axis=0) for name, term in (terms | {"background": total}).items()}
    return curves | {"curve_nu": nu, "curve_draws": total[:CURVE_DRAWS].astype(np.float32)}


def background(identified: Fit, nu: Array | float) -> Array:
    """The fitted background, as observed."""
    arrays = identified.arrays
    return np.exp(np.interp(np.log(nu + 1e-12), np.log(arrays["curve_nu"]), np.log(arrays["curve_background"])))


def surviving_share(spectrum: Spectrum, nu: Array | float) -> Array:
    """What a mode's power is multiplied by in this spectrum. Flattening has divided the exposure's effect out."""
    return np.ones_like(nu) if spectrum.flattened else spectrum.attenuation(nu)


def mode_spectrum(modes: ModeTable, spectrum: Spectrum) -> Array:
    """The modes' power in each bin of the spectrum, as observed."""
    edges = np.append(spectrum.frequency, spectrum.frequency[-1] + spectrum.step) - spectrum.step / 2
    total = np.zeros(spectrum.frequency.size)
    for nu, width, amplitude in zip(modes.nu, modes.width, modes.amplitude, strict=True):
        seen_at, reach = min(nu, 2 * spectrum.nyquist - nu), 200 * max(width, spectrum.step)
        first, last = np.searchsorted(edges, [seen_at - reach, seen_at + reach])
        share = np.diff(np.arctan(2 * (edges[first:last] - seen_at) / width)) / np.pi / spectrum.step
        total[first : first + share.size] += amplitude**2 * surviving_share(spectrum, nu) * share
    return total
