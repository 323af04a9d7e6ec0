"""What each kind of star with mixed modes is expected to show, from the prior table without the target's own row."""

from dataclasses import dataclass

import numpy as np

from pbpca.kernels import mixed as mx
from pbpca.prior.table import PriorTable
from pbpca.records import Array

HELIUM_DPI1 = 130.0  # s: a giant with a longer period spacing burns helium
GIANT_DNU = 20.0  # the table's stars below this are giants
GRID_POINTS = 400


@dataclass(frozen=True, kw_only=True)
class Kind:
    state: str
    dpi1_grid: Array
    dpi1_log_prior: Array
    mean: Array
    sigma: Array
    fastest_core: float  # uHz: the largest splitting searched

    @property
    def typical_dpi1(self) -> float:
        return float(self.dpi1_grid[np.argmax(self.dpi1_log_prior)])


def red_giant_branch(table: PriorTable, others: Array, dnu: float) -> Kind:
    """Degenerate cores follow one sequence, which fans out towards the subgiants. Mergers lie below it."""
    rows = others & (table.dpi1 < HELIUM_DPI1) & (table["dnu"] < np.log10(GIANT_DNU))
    sequence = np.polynomial.Polynomial.fit(table["dnu"][rows], np.log(table.dpi1[rows]), 1)
    scatter = np.std(np.log(table.dpi1[rows]) - sequence(table["dnu"][rows]))
    young = max(np.log(dnu / 17), 0)
    centre, width = sequence(np.log10(dnu)) + 0.4 * young**2, scatter + 0.15 * young
    grid = np.exp(centre + np.linspace(-0.3, 0.18 + 0.6 * young, GRID_POINTS))
    density = (1 + ((np.log(grid) - centre) / width) ** 2 / 2) ** -1.5
    coupling = (float(np.interp(dnu, [5, 17, 30], [0.12, 0.15, 0.25])), 0.3 + 0.4 * young)
    kind = _kind("RGB", grid, density, coupling, (-0.02, 0.025), (0.35, 0.7), (0.005, 1.2), fastest_core=1.2)
    kind.mean[mx.ENVELOPE] += 3 * young  # the envelope has not yet slowed down
    return kind


def helium_burning(table: PriorTable, others: Array, dnu: float) -> Kind:
    rows = np.flatnonzero(others & (table.dpi1 > HELIUM_DPI1) & (table["dnu"] < np.log10(GIANT_DNU)))
    nearest = rows[np.argsort(abs(table["dnu"][rows] - np.log10(dnu)))[:150]]
    grid = np.geomspace(HELIUM_DPI1, 420, GRID_POINTS)
    density = _smoothed(grid, table.dpi1[nearest], 0.05)
    return _kind("CHeB", grid, density, (0.27, 0.28), (-0.02, 0.03), (0.06, 0.7), (0.025, 0.9), fastest_core=0.3)


def subgiant(table: PriorTable, others: Array, dnu: float) -> Kind:
    """The models stop short of the youngest subgiants, so the observed stars count as much as they do."""
    grid = np.geomspace(85, 1000, GRID_POINTS)
    models, rows = table.subgiant_models, np.flatnonzero(others & np.isfinite(table.dpi1))
    near_models = np.argsort(abs(models[:, 1] - np.log10(dnu)))[:200]
    near_stars = rows[np.argsort(abs(table["dnu"][rows] - np.log10(dnu)))[:10]]
    density = _smoothed(grid, models[near_models, 3], 0.12) + _smoothed(grid, table.dpi1[near_stars], 0.2)
    # Its peaks are whole multiplets, which leaves no splitting to fit.
    kind = _kind("subgiant", grid, density, (0.28, 0.5), (0.0, 0.035), (1e-4, 0.1), (0.02, 0.8), fastest_core=0)
    # The relation is rough for g modes of low order.
    kind.mean[mx.SCATTER_P], kind.sigma[[mx.SCATTER_P, mx.SLOPE]] = np.log(0.005), (0.9, 0.005)
    return kind


def _smoothed(grid: Array, known: Array, bandwidth: float) -> Array:
    """A kernel density in log dpi1, with a floor for the star that is like no other."""
    density = np.exp(-0.5 * (np.log(grid[:, None] / known) / bandwidth) ** 2).sum(axis=1) + 1e-30
    return density / density.mean() + 0.05


def _kind(
    state: str,
    grid: Array,
    log_spaced_density: Array,
    coupling: tuple[float, float],
    d01: tuple[float, float],
    core: tuple[float, float],
    scatter_g: tuple[float, float],
    *,
    fastest_core: float,
) -> Kind:
    """The pairs are (median, sigma), and that sigma is of the logarithm but for d01."""
    mean, sigma = np.zeros(mx.SIZE), np.ones(mx.SIZE)
    logarithmic = {
        mx.Q: coupling,
        mx.CORE: core,
        mx.ENVELOPE: (0.05, 0.9),
        mx.SCATTER_G: scatter_g,
        mx.SCATTER_P: (0.002, 0.8),
        mx.LOST: (0.06, 0.9),
    }
    for index, (median, spread) in logarithmic.items():
        mean[index], sigma[index] = np.log(median), spread
    mean[mx.D01], sigma[mx.D01] = d01
    sigma[mx.SLOPE] = 0.003
    density = log_spaced_density / grid
    log_prior = np.log(density / np.trapezoid(density, grid))
    return Kind(
        state=state, dpi1_grid=grid, dpi1_log_prior=log_prior, mean=mean, sigma=sigma, fastest_core=fastest_core
    )
