"""Lays a region and a mode list out as the arrays of the compiled chain."""

import numpy as np

from pbpca.kernels import render as r
from pbpca.kernels.chain_state import EXCLUSION, MOVE, Chain
from pbpca.kernels.render import Term, Terms
from pbpca.parameters import HIGHER_SPLITTING
from pbpca.prior.p_modes import ROUGHNESS_SIGMA, SLOW_SPLITTING, TAIL_FREEDOM
from pbpca.records.modes import LOGARITHMIC, PARAMETERS, ModeList
from pbpca.stages.peakbag.density import (
    Rotation,
    StarParameter,
    bounds,
    exclusion_costs,
    largest_splitting,
    star_parameters,
)
from pbpca.stages.peakbag.region import Region

FIRST_STEP = 0.3  # in line widths for a frequency


def with_starts(modes: ModeList) -> ModeList:
    """A value with no start begins at the centre of its prior. A mode with a precedence begins as present."""
    for name in ("nu", "width", "amplitude"):
        is_blank = np.isnan(getattr(modes, f"{name}_start"))
        modes = modes.changed(is_blank, **{f"{name}_start": getattr(modes, name)[is_blank]})
    return modes.changed(modes.precedence > 0, present_start=1)


def lay_out(region: Region, modes: ModeList, rotation: Rotation | None = None) -> Chain:
    """The chain at its start. `modes` has all its starting values."""
    bins, count, nodes = region.bins, len(modes), region.nodes
    terms = np.zeros(count + nodes.size + len(r.STAR), r.TERM).view(np.recarray)
    terms.low, terms.high, terms.present, terms.walks = -np.inf, np.inf, True, 1
    _set_modes(terms[:count], region, modes)
    _set_nodes(terms[count : count + nodes.size], region)
    groups, of_star = list(np.arange(len(terms))[:, None]), star_parameters(modes, rotation)
    for name, index in r.STAR._asdict().items():
        _set_star(terms[index], of_star[name])
        groups[index] = np.r_[groups[index], np.flatnonzero(of_star[name].rows)]
    ends = np.cumsum([0, *map(len, groups)])
    terms.group = np.c_[ends[:-1], ends[1:]]
    terms.trial, terms.trial_present = terms.value, terms.present

    costs = exclusion_costs(region, modes)
    exclusions = np.rec.fromarrays([*np.nonzero(costs), costs[costs > 0]], dtype=EXCLUSION)
    terms.is_excluded[np.r_[exclusions.surer, exclusions.lesser]] = True

    padded = np.zeros((r.TRIAL + 1, -(-bins.nu.size // r.BLOCK) * r.BLOCK), np.float32)
    padded[r.BACKGROUND] = 1
    padded[: r.MODEL, : bins.nu.size] = bins.power, bins.weight, region.background
    room = max(region.profiles.table.shape[-1], 2 * (nodes[1] - nodes[0]) / region.step)
    model = r.Model(
        terms=terms,
        groups=np.concatenate(groups),
        bins=padded,
        parts=np.empty((2 * len(terms), (int(room) // r.BLOCK + 4) * r.BLOCK), np.float32),
        table=region.profiles.table,
        extent=region.profiles.extent,
        start=float(bins.nu[0]),
        step=float(region.step),
        nyquist=float(region.spectrum.nyquist),
        slow_splitting=SLOW_SPLITTING * largest_splitting(modes),
        higher_splitting=HIGHER_SPLITTING,
    )
    loadings = [
        np.where(terms.precision[:count, [k]] > 0, modes.loadings(name), 0) for k, name in enumerate(PARAMETERS)
    ]
    loaded = np.repeat(np.arange(r.SIZE), [part.shape[1] for part in loadings])
    no_shifts = np.zeros((0, len(terms), r.SIZE))
    return Chain(
        model=model,
        exclusions=exclusions,
        loadings=np.hstack(loadings).T.copy(),
        loaded=loaded,
        shared=np.zeros(loaded.size),
        ridge=modes.ridge,
        smooth_precision=terms.precision[:count, r.NU].copy(),
        roughness=np.zeros(modes.ridge.max() + 1),
        roughness_sigma=ROUGHNESS_SIGMA,
        tail_freedom=TAIL_FREEDOM,
        moves=np.zeros(0, MOVE).view(np.recarray),
        value_shifts=no_shifts,
        centre_shifts=no_shifts,
        shared_shifts=np.zeros((0, loaded.size)),
    )


def _set_modes(terms: Terms, region: Region, modes: ModeList) -> None:
    for k, name in enumerate(PARAMETERS):
        centre, sigma = getattr(modes, name), getattr(modes, f"{name}_sigma")
        start = getattr(modes, f"{name}_start", centre)
        low, high = bounds(region, modes, name)
        if name in LOGARITHMIC:
            with np.errstate(divide="ignore"):
                centre, start, low, high = np.log(centre), np.log(start), np.log(low), np.log(high)
        is_free, is_flat = sigma > 0, np.isinf(sigma)
        if np.any(is_flat & np.isinf(high - low)):
            raise ValueError(f"a flat prior on {name} needs both its bounds")
        terms.centre[:, k], terms.is_free[:, k] = centre, is_free
        terms.value[:, k] = np.where(is_free, np.clip(start, low, high), centre)
        terms.low[:, k], terms.high[:, k] = np.where(is_free, low, -np.inf), np.where(is_free, high, np.inf)
        terms.precision[is_free, k] = sigma[is_free] ** -2.0
        if k != r.SPLITTING:
            terms.ln_norm -= np.log(np.where(is_flat, high - low, np.where(is_free, np.sqrt(2 * np.pi) * sigma, 1)))
        scale = np.maximum(modes.width_start, region.step) if k == r.NU else 1
        terms.step[:, k] = np.minimum(FIRST_STEP * scale, 2 * sigma)
    terms.present, terms.ln_odds = modes.present_start > 0, modes.ln_odds
    terms.degree = np.where(modes.multiplet > 0, modes.l, 0)
    terms.splitting_share, terms.asymmetry_sigma = modes.splitting_share, modes.asymmetry_sigma
    terms.gain = region.gain(modes.nu) / region.step
    weight = region.bins.weight
    noise = np.interp(region.seen_at(modes.nu), region.bins.nu, region.background) / np.sqrt(weight.mean() + 1e-30)
    terms.ln_noise = np.log(noise / np.maximum(terms.gain, 1e-300))


def _set_nodes(terms: Terms, region: Region) -> None:
    sigma = region.background_sigma / 2  # a node's level is a squared amplitude
    terms.is_node, terms.gain = True, 1
    terms.value[:, r.NU], terms.value[:, r.LN_WIDTH] = region.nodes, np.log(region.nodes[1] - region.nodes[0])
    terms.is_free[:, r.LN_AMPLITUDE], terms.precision[:, r.LN_AMPLITUDE] = True, sigma**-2
    terms.step = sigma / 2


def _set_star(term: Term, parameter: StarParameter) -> None:
    term.low[0], term.high[0] = parameter.bounds or (-np.inf, np.inf)
    term.is_free[0], term.precision[0] = parameter.rows.any(), parameter.bounds is None
    term.value[0], term.step[0] = np.clip(parameter.start, term.low[0], term.high[0]), FIRST_STEP
