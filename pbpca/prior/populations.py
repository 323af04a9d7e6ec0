"""The stars near one numax, as a mixture of populations in the space of the model's parameters."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pbpca.basics import Array
from pbpca.parameters import INDEX, NAMES
from pbpca.prior.kde import kde_bandwidths
from pbpca.prior.learnt import beyond_table, burns_helium
from pbpca.prior.mixture import Mixture
from pbpca.prior.neighbours import trend, with_dwarf_widths
from pbpca.prior.table import TABLE_PARAMETERS, PriorTable

STEP, STEPS = 0.03, np.arange(-3, 4)  # in log numax: each population has a component at these steps from the trial
SPREAD = 0.6  # of a component in numax, in steps, which makes their sum smooth
RAREST = 0.005  # a population with fewer stars than this, for each one of the first, is left out
COLUMNS = len(TABLE_PARAMETERS)


@dataclass(frozen=True, kw_only=True)
class Populations:
    mixture: Mixture
    scatter: Array  # the covariance of what a star adds to the mixture, as in `learnt.beyond_table`
    ln_share: float  # of all stars that lie in this range of numax, up to a constant
    reach: float  # how far the neighbours were typically moved along the trends, in dex


@dataclass(frozen=True, kw_only=True)
class _Group:
    """The nearest stars of one population to one numax."""

    rows: Array
    sample: Array  # moved along the trends to that numax, with a column for every parameter
    mean: Array
    covariance: Array
    scatter: Array
    density: float  # their number, over that of the first population


def populations_near(table: PriorTable, own: frozenset[int], numax: float, count: int, kind: str) -> Populations:
    """`own` are the target's rows, which are left out. A `kind` of "kde" gives each neighbour a component."""
    steps = round(np.log10(numax) / STEP) + STEPS
    groups = [[_without(own, table, state, int(step), count) for step in steps] for state in range(2)]
    parts = []
    for state, row in enumerate(groups):
        for group, slope in zip(row, np.gradient([group.mean for group in row], STEP, axis=0), strict=True):
            if group.density > RAREST:
                parts.append((group, state, (SPREAD * STEP) ** 2 * np.outer(slope, slope)))
    densities = np.array([group.density for group, _, _ in parts])
    weights, states = densities / densities.sum(), np.array([state for _, state, _ in parts], float)
    if kind == "kde":
        mixture = _kernels(parts, weights, states)
    else:
        means = np.array([group.mean for group, _, _ in parts])
        covariances = np.array([group.covariance + along for group, _, along in parts])
        mixture = Mixture(weights=weights, means=means, covariances=covariances, helium=states)
    middle = groups[0][STEPS.size // 2]
    return Populations(
        mixture=mixture,
        scatter=np.tensordot(weights, [group.scatter for group, _, _ in parts], 1),
        ln_share=float(np.log(densities.mean() * len(parts) / STEPS.size)),
        reach=float(np.median(abs(table["numax"][middle.rows] - middle.mean[INDEX.numax]))),
    )


def _kernels(parts: list[tuple[_Group, int, Array]], weights: Array, states: Array) -> Mixture:
    """Each step takes its turn of the neighbours, so that a population has as many kernels as it has neighbours."""
    chosen = [group.sample[k % STEPS.size :: STEPS.size] for k, (group, _, _) in enumerate(parts)]
    counts, width = np.array([len(sample) for sample in chosen]), np.zeros(len(NAMES))
    width[1:COLUMNS] = kde_bandwidths(parts[len(parts) // 2][0].sample[:, 1:COLUMNS], TABLE_PARAMETERS[1:])
    return Mixture(
        weights=np.repeat(weights / counts, counts),
        means=np.vstack(chosen),
        covariances=np.repeat([np.diag(width**2) + along for _, _, along in parts], counts, axis=0),
        helium=np.repeat(states, counts),
    )


def _without(own: frozenset[int], table: PriorTable, state: int, step: int, count: int) -> _Group:
    usual = _usual_group(table, state, step, count)
    return usual if own.isdisjoint(usual.rows.tolist()) else _group(table, state, step, count, own)


@lru_cache(maxsize=600)
def _usual_group(table: PriorTable, state: int, step: int, count: int) -> _Group:
    return _group(table, state, step, count, frozenset())


@lru_cache(maxsize=2)
def _members(table: PriorTable) -> tuple[Array, Array]:
    """The rows of each population. With too few to describe it, the second has the rows of the first."""
    is_helium = burns_helium(table.values) > 0.5
    return np.flatnonzero(~is_helium), np.flatnonzero(is_helium if is_helium.sum() > COLUMNS else ~is_helium)


def neighbours_at(
    table: PriorTable, state: int, log_numax: float, count: int, own: frozenset[int] = frozenset()
) -> tuple[Array, Array]:
    """The rows of a population's nearest stars, and their values once moved along the trends to this numax."""
    rows = _members(table)[state]
    rows = rows[np.isin(rows, list(own), invert=True)]
    distance = abs(table["numax"][rows] - log_numax)
    is_near = distance <= np.sort(distance)[:count][-1]
    rows = rows[is_near][np.argsort(distance[is_near], kind="stable")[:count]]
    values = table.values[rows]
    return rows, with_dwarf_widths(
        values - trend(table, values[:, 0]) + trend(table, np.array([log_numax])), 10**log_numax
    )


def _group(table: PriorTable, state: int, step: int, count: int, own: frozenset[int]) -> _Group:
    log_numax = step * STEP
    rows, moved = neighbours_at(table, state, log_numax, count, own)
    numbers = [
        np.exp(-0.5 * ((table["numax"][each] - log_numax) / (SPREAD * STEP)) ** 2).sum() for each in _members(table)
    ]
    added, scatter = beyond_table(state, log_numax)
    sample = np.pad(moved, ((0, 0), (0, len(NAMES) - COLUMNS))) + added
    return _Group(
        rows=rows,
        sample=sample,
        mean=sample.mean(axis=0),
        covariance=np.cov(sample.T),
        scatter=scatter,
        density=numbers[1] / (numbers[0] + 1) if state else 1.0,
    )
