"""Weighs the modes of a second star, in what the first star's model leaves of the spectrum.

The trials are stars of the prior table, so their l=0,2 pairs lie where a real star's dnu, epsilon and d02 put them.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.special import chdtri

from pbpca.basics import Array
from pbpca.physics.asymptotic import radial_frequency
from pbpca.physics.likelihood import rough_log_likelihood
from pbpca.physics.scaling import DNU_EXPONENT, typical_dnu
from pbpca.prior.build import IS_LINEAR
from pbpca.prior.neighbours import trend
from pbpca.prior.table import TABLE_PARAMETERS, PriorTable
from pbpca.records.identification import Identification
from pbpca.records.observations import Spectrum
from pbpca.stages.identify.combs import DNU_WINDOW
from pbpca.stages.identify.search import HIGHEST

CELLS_PER_ORDER, TRIALS_PER_CELL = 120, 6
LOWEST = 7.0  # uHz in numax; the table says too little of more luminous stars
EACH_SIDE = 3  # the orders on each side of numax
NEIGHBOURS = 60  # a trial is any of so many rows of the table on each side of its numax
LEVELS, TALLEST = 6, 2.0  # the heights of a mode that are tried, each half of the last, over the background


class Search(NamedTuple):
    """How real modes scatter about a model. `scripts/calibrate_blends.py` fits these. Widths are sigmas, in dnu."""

    roughness: float  # the relative scatter of the limit spectrum about the first star's model
    mixed_roughness: float  # what its mixed modes add to that, where they hold all of the power
    near_dipoles: float  # and how much more they add at the l=1 ridge than on average
    glitch: float  # how far a mode strays from the pattern
    most_gain: float  # in ln L, from one mode
    radial_width: float
    dipole_width: float
    quadrupole_width: float
    dipole_height: float  # over that of l=0
    quadrupole_height: float


class FirstStar(NamedTuple):
    """Its fitted limit spectrum at rising frequencies: with its modes, with their smooth envelope, and with neither."""

    nu: Array
    comb: Array
    hump: Array
    background: Array


class SecondStar(NamedTuple):
    ln_odds: float
    numax: float


class _Trials(NamedTuple):
    numax: Array
    dnu: Array
    weight: Array  # how common such stars are
    places: Array  # of each degree, order and trial: LEVELS times its cell, plus the halvings of the envelope there


def second_comb(
    spectrum: Spectrum, star: Identification, first: FirstStar, table: PriorTable, search: Search
) -> SecondStar | None:
    """The odds of a second star, summed over the trials and their heights, and its likeliest numax."""
    trials = _trials(table)
    in_range = slice(*np.searchsorted(trials.numax, first.nu[[0, -1]]))
    numax, places = trials.numax[in_range], trials.places[..., in_range]
    # At the star's own dnu, the misfit of its modes and their sidelobes would pass for a comb.
    weight = trials.weight[in_range] * (abs(trials.dnu[in_range] / star.dnu - 1) > DNU_WINDOW / 2)
    if star.numax > spectrum.nyquist or not weight.any():
        return None
    cells = np.arange(places.min() // LEVELS, places.max() // LEVELS + 1)
    levels = np.minimum(np.arange(LEVELS)[:, None] + np.arange(LEVELS // 2), LEVELS - 1)  # for each height at numax
    ln_odds = np.where(weight[:, None] > 0, np.zeros(LEVELS // 2), -np.inf)
    for gains, place in zip(_mode_gains(spectrum, star, first, cells, search), places, strict=True):
        ln_odds += gains.T[:, levels].reshape(-1, LEVELS // 2).take(place - LEVELS * cells[0], axis=0).sum(axis=0)
    odds = np.exp(ln_odds - ln_odds.max()).mean(axis=1) * weight / weight.sum()
    return SecondStar(float(ln_odds.max() + np.log(odds.sum())), float(numax[odds.argmax()]))


def _cell_of(nu: Array | float) -> Array:
    """Cells have the same share of a typical star's dnu at every frequency."""
    return CELLS_PER_ORDER * nu / typical_dnu(nu) / (1 - DNU_EXPONENT)


def _frequency_of(cell: Array) -> Array:
    return (cell / _cell_of(1.0)) ** (1 / (1 - DNU_EXPONENT))


@lru_cache(maxsize=2)
def _trials(table: PriorTable) -> _Trials:
    numax = _frequency_of(np.arange(float(_cell_of(LOWEST)), float(_cell_of(HIGHEST)), 1 / TRIALS_PER_CELL))
    log_numax, known = np.log10(numax), table.values[np.argsort(table["numax"], kind="stable")]
    offsets = np.random.default_rng(0).integers(-NEIGHBOURS, NEIGHBOURS, numax.size)
    rows = known[np.clip(np.searchsorted(known[:, 0], log_numax) + offsets, 0, len(known) - 1)]
    rows = rows - trend(table, rows[:, 0]) + trend(table, log_numax)
    p = dict(zip(TABLE_PARAMETERS, np.where(IS_LINEAR[: rows.shape[1]], rows, 10**rows).T[..., None], strict=True))
    n = np.round(p["numax"] / p["dnu"] - p["epsilon"]) + np.arange(-EACH_SIDE, EACH_SIDE + 1)
    radial = radial_frequency(n, p["numax"], p["dnu"], p["epsilon"], p["alpha"])
    modes = np.maximum([radial, radial + p["dnu"] / 2, radial - p["d02"]], LOWEST / 2)
    counts = np.bincount(np.searchsorted(log_numax, known[:, 0]), minlength=numax.size)[: numax.size]
    halvings = np.minimum(np.rint(((radial - p["numax"]) / p["env_width"]) ** 2 / np.log(4)), LEVELS - 1)
    return _Trials(
        numax=numax,
        dnu=p["dnu"][:, 0],
        weight=uniform_filter1d(counts + NEIGHBOURS / numax.size, CELLS_PER_ORDER * TRIALS_PER_CELL),
        places=(LEVELS * np.rint(_cell_of(modes)) + halvings).swapaxes(1, 2).astype(np.int32, order="C"),
    )


def _mode_gains(
    spectrum: Spectrum, star: Identification, first: FirstStar, cells: Array, search: Search
) -> list[Array]:
    """For each degree, what ln L gains from one more mode: a row for each height, and a column for each cell."""
    nu, edges = _frequency_of(cells), _frequency_of(np.append(cells, cells[-1] + 1) - 0.5)
    span = slice(*np.searchsorted(spectrum.frequency, first.nu[[0, -1]]))
    frequency, weight = spectrum.frequency[span], spectrum.weight[span]
    # A mean of cube roots favours a broad peak over a mixed mode, which is tall and narrow.
    roots = np.cbrt(spectrum.power[span] / np.interp(frequency, first.nu, first.comb))
    draws, total = (
        np.diff(np.interp(edges, frequency + spectrum.step / 2, np.cumsum(each, dtype=float))) + 1e-6
        for each in (weight, weight * roots)
    )
    # Only the comb counts: a broad excess may as well be a fault of the background.
    level = np.divide(*uniform_filter1d([total, draws], EACH_SIDE * CELLS_PER_ORDER))
    comb, hump = (np.interp(nu, first.nu, each / first.background) for each in (first.comb, first.hump))
    mixed = np.clip((hump - 1) / comb, 0, 1) * (1 - search.near_dipoles * np.cos(2 * np.pi * star.order(nu)))
    smoothness = 1 / (search.roughness**2 + (search.mixed_roughness * mixed) ** 2)
    heights = TALLEST / 2 ** np.arange(LEVELS)[:, None]

    gains = []
    for width, height in (
        (search.radial_width, 1),
        (search.dipole_width, search.dipole_height),
        (search.quadrupole_width, search.quadrupole_height),
    ):
        seen, summed, under = gaussian_filter1d([draws, total, comb], width * CELLS_PER_ORDER)
        power, seen = (summed / seen / level) ** 3, seen * np.sqrt(4 * np.pi) * width * CELLS_PER_ORDER
        # Gaps or smoothing that a file does not state leave fewer draws than its weights say.
        misses = np.log(power) ** 2 / (1 / seen + 1 / smoothness)
        seen /= max(np.quantile(misses, 0.5, weights=draws, method="inverted_cdf") / chdtri(1, 0.5), 1)
        with_mode, without = (
            rough_log_likelihood(
                *(np.asarray(each, np.float32)[..., None] for each in (power, model, seen, smoothness))
            )
            for model in (1 + height * heights / under, np.ones(1))
        )
        # Any one mode may lie off the pattern, or be missing; and any one peak may be a stray line.
        odds = np.exp(np.clip(with_mode - without, -search.most_gain, search.most_gain))
        gains.append(np.log(gaussian_filter1d(odds, search.glitch * CELLS_PER_ORDER)))
    return gains
