"""What may have been done to the data. Each treatment multiplies the star's spectrum by a smooth transfer function."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pbpca.basics import Array
from pbpca.binning import Bins
from pbpca.kernels.levels import positive_levels
from pbpca.physics.background import envelope
from pbpca.physics.comb import granulation
from pbpca.physics.filters import FILTERS
from pbpca.physics.likelihood import log_likelihood
from pbpca.physics.sampling import mirrored
from pbpca.records.observations import Spectrum

FITTED_RANGE = (1 / 8, 6.0)  # in numax; rotation and filters rule below it
# Free parts of ln transfer: Gaussian processes in ln nu, each as (its sigma, its correlation length).
TREND = (1.0, 1.2)
UNEVEN, FLATTENING, ANY_SHAPES = ((0.15, 0.5),), ((0.2, 0.45), TREND), (((0.4, 0.22), TREND), ((1.5, 0.15),))
FILTER_DOUBT = 0.15  # the share of a filter's ln transfer by which its shape may differ from those of `FILTERS`
CUTOFFS = np.exp(np.arange(-2.6, 0.3, 0.1))  # in numax
MOST_LEAK = 0.05  # of the highest power near numax
USUAL_WHITE = 0.3  # over the granulation at numax, in a spectrum whose background has been divided out
LN_ODDS = {
    "uneven": -2.0,
    "filtered": -4.0,
    "flattened": -3.0,
    "shared": -7.0,  # with another star, which is blended with the target about once in a thousand
}  # against plain raw data; a filter's is for each shape

Curve = Callable[[Array], Array]


@dataclass(frozen=True, kw_only=True)
class Treatment:
    """ln transfer = `ln_transfer`(nu) + a @ `basis`(nu), with unit normal variables a."""

    name: str  # as the catalogue has it
    ln_odds: float = 0.0
    ln_transfer: Curve = np.zeros_like
    basis: Curve = lambda nu: np.empty((0, nu.size))

    def transfer(self, nu: Array, x: Array) -> Array:
        """The last of the variables `x` are a."""
        basis = self.basis(nu)
        return np.exp(self.ln_transfer(nu) + x[..., x.shape[-1] - len(basis) :] @ basis)


RAW = Treatment(name="raw")


def _bumps(numax: float, processes: tuple[tuple[float, float], ...], nu: Array) -> Array:
    """Gaussian bumps, one to a correlation length, whose sum with unit normal heights is that Gaussian process."""
    low, high = np.log(FITTED_RANGE)
    return np.vstack(
        [
            sigma * (2 / np.pi) ** 0.25 * np.exp(-((np.log(nu / numax) / length - centres[:, None]) ** 2))
            for sigma, length in processes
            for centres in [np.arange(np.floor(low / length), high / length + 1)]
        ]
    )


def uneven(numax: float) -> Treatment:
    """Raw data, whose background is not quite of the usual shape."""
    return Treatment(name=RAW.name, ln_odds=LN_ODDS["uneven"], basis=partial(_bumps, numax, UNEVEN))


def of_any_shape(treatment: Treatment, numax: float, ln_odds: float = LN_ODDS["uneven"]) -> Iterator[Treatment]:
    """For a star that varies in some other way, and whose spectrum is merely smooth: gently so, or with tall bumps."""
    for shape in ANY_SHAPES:
        basis = partial(_stacked, treatment.basis, partial(_bumps, numax, shape))
        yield replace(treatment, ln_odds=treatment.ln_odds + ln_odds, basis=basis)


def _stacked(first: Curve, second: Curve, nu: Array) -> Array:
    return np.vstack([first(nu), second(nu)])


def usual_terms(spectrum: Spectrum, typical: Mapping[str, float], nu: Array) -> Array:
    """The granulation at a `gran_power` of 1, the white noise and the envelope of a typical star, as observed."""
    sides = [nu, mirrored(nu, spectrum.nyquist)][: 1 + np.isfinite(spectrum.nyquist)]
    p = {**typical, "gran_power": 1.0}
    star = sum(
        spectrum.attenuation(at) * np.array([granulation(at, p), envelope(at, p["numax"], p["env_width"])])
        for at in sides
    )
    return np.insert(star, 1, 1.0, axis=0)


def flattened(spectrum: Spectrum, typical: Mapping[str, float], numax: float) -> Treatment:
    """Divided by an estimate of the background. That tilts the envelope, by the slope that like stars have."""
    at_numax = usual_terms(spectrum, typical, np.array([numax]))[0, 0]

    def ln_transfer(nu: Array) -> Array:
        return -np.log((usual_terms(spectrum, typical, nu)[0] / at_numax + USUAL_WHITE) / (1 + USUAL_WHITE))

    basis = partial(_bumps, numax, FLATTENING)
    return Treatment(name="flattened", ln_odds=LN_ODDS["flattened"], ln_transfer=ln_transfer, basis=basis)


def filtered(spectrum: Spectrum, typical: Mapping[str, float], numax: float, bins: Bins) -> Iterator[Treatment]:
    """The two shapes of filter that fit `bins` best, each at its best cut-off, if they fit better than none."""
    usual = usual_terms(spectrum, typical, bins.nu)
    shares = np.vstack([*(shape(bins.nu / numax / CUTOFFS[:, None]) for shape in FILTERS), np.ones_like(bins.nu)])
    # Gaps and clipping leak some power into the stop band, which is the last term.
    terms = np.concatenate([shares[:, None] * usual, np.ones_like(shares)[:, None]], axis=1)
    levels = positive_levels(terms, *(np.tile(part, (len(terms), 1)) for part in (bins.power, bins.weight)))
    ln_l = log_likelihood(bins.power, (levels[:, None] @ terms)[:, 0], bins.weight)
    ln_l[:-1][levels[:-1, -1] > MOST_LEAK * bins.power[bins.nu > numax / 2].max()] = -np.inf
    gains = (ln_l[:-1] - ln_l[-1]).reshape(len(FILTERS), -1)
    for shape in np.argsort(-gains.max(axis=1))[:2]:
        if gains[shape, cutoff := gains[shape].argmax()] > -LN_ODDS["filtered"]:
            *star, _, leak = levels[shape * CUTOFFS.size + cutoff]
            floor = partial(_leak_share, spectrum, typical, np.array(star) / leak)
            yield _filter(FILTERS[shape], numax * CUTOFFS[cutoff], floor, numax)


def _leak_share(spectrum: Spectrum, typical: Mapping[str, float], over_leak: Array, nu: Array) -> Array:
    return 1 / (1 + over_leak @ usual_terms(spectrum, typical, nu)[:2])


def _filter(shape: Curve, cutoff: float, floor: Curve, numax: float) -> Treatment:
    def ln_transfer(nu: Array, shift: float = 1.0) -> Array:
        share = shape(nu / cutoff / shift)
        return np.log(share + (1 - np.minimum(share, 1)) * floor(nu))

    def basis(nu: Array) -> Array:
        ratio = CUTOFFS[1] / CUTOFFS[0]
        moved = (ln_transfer(nu, ratio) - ln_transfer(nu, 1 / ratio)) / 2
        doubt = np.hypot(FILTER_DOUBT * ln_transfer(nu) / UNEVEN[0][0], 0.5)
        return np.vstack([moved, doubt * _bumps(numax, UNEVEN, nu)])

    return Treatment(name="filtered", ln_odds=LN_ODDS["filtered"], ln_transfer=ln_transfer, basis=basis)
