"""Lays a star's spectrum and roster out as the arrays that the compiled chain works on."""

from dataclasses import dataclass

import numpy as np

from pbpca.binning import Bins, average, even_edges
from pbpca.curves import background
from pbpca.kernels.chain import LN_AMPLITUDE, LN_WIDTH, NU, Model, State
from pbpca.kernels.profiles import DAY, Profiles, tabulate
from pbpca.records import Array
from pbpca.stages.identify.problem import folded
from pbpca.stages.peakbag.roster import PEAK, RIDGE, Roster, covariances
from pbpca.stages.peakbag.star import Star

BINS_PER_LINE = 4
NEGLIGIBLE_WING = 0.02  # of the background
SHADOW_COST = np.array([8.0, 8.0, 4.0, 0.0])  # by degree, near numax: ln odds that the mode exists at all
CLOSE_RIVAL_LISTINGS = 24
BLENDED_PAIR_COST = 4.0  # against an l=2 mode being there without its stronger l=0 neighbour
LINE_SHAPE_COST = 6.0  # in ln odds: what a real line's departures from a Lorentzian can pay for a second mode on it
LEVEL_SIGMA, FLATTENED_LEVEL_SIGMA = 0.2, 0.4


@dataclass(frozen=True, kw_only=True)
class Envelope:
    """The part of the spectrum that is fitted, in units of the background at numax."""

    bins: Bins
    background: Array
    unit: float
    step: float
    profiles: Profiles


def cut_envelope(star: Star, roster: Roster) -> Envelope:
    spectrum, seen_at = star.spectrum, folded(roster.mean[:, NU], star.spectrum.nyquist)
    narrowest = 0.6 * star.width(star.numax) if star.has_pure_dipoles else star.mixed_mode_width(np.array(star.numax))
    width = max(float(narrowest) / BINS_PER_LINE, 1.01 * spectrum.resolution)
    edges = even_edges(spectrum, seen_at.min() - 0.4 * star.dnu, seen_at.max() + 0.35 * star.dnu, width)
    bins, merged = average(spectrum, edges, despike=star.has_pure_dipoles), int(edges[1] - edges[0])
    step, unit = merged * spectrum.step, float(background(star.identified, folded(star.numax, spectrum.nyquist)))
    lags, window = spectrum.window_lag * DAY, spectrum.window
    if not window.size and spectrum.oversampling > 1:  # a periodogram, then, of a run with no known gaps
        lags = np.linspace(0, 1 / spectrum.resolution, 200)
        window = 1 - lags * spectrum.resolution
    window = window * np.sinc(lags * step) / np.sinc(lags * spectrum.step).clip(1e-3) if merged > 1 else window
    reach = int((1.5 if star.has_multiplets else 0.7) * star.dnu / step) + 8
    return Envelope(
        bins=Bins(nu=bins.nu, power=bins.power / unit, weight=bins.weight),
        background=background(star.identified, bins.nu) / unit,
        unit=unit,
        step=step,
        profiles=tabulate((min(step / 8, float(narrowest) / 4), 0.6 * star.dnu), step, reach, lags, window),
    )


def lay_out(star: Star, envelope: Envelope, roster: Roster, guess: Array) -> Model:
    """`guess` holds each mode's likely values, which decide how far its wings are followed."""
    bins, profiles = envelope.bins, envelope.profiles
    gain = star.gain(roster.mean[:, NU]) / envelope.unit
    centre = np.searchsorted(bins.nu, folded(roster.mean[:, NU], star.spectrum.nyquist)).clip(0, bins.nu.size - 1)
    rows = ((guess[:, LN_WIDTH] + 0.5 - profiles.ln_narrowest) / profiles.ln_ratio).astype(int)
    wings = profiles.table[rows.clip(0, len(profiles.table) - 1), 0, profiles.reach :]
    power = gain * np.exp(2 * np.maximum(guess[:, LN_AMPLITUDE], roster.mean[:, LN_AMPLITUDE]))
    matters = wings * power[:, None] > NEGLIGIBLE_WING * envelope.background[centre, None]
    reach = np.maximum(
        (matters * np.arange(wings.shape[1])).max(axis=1), 8 + 5 * np.exp(guess[:, LN_WIDTH]) / envelope.step
    )
    reach = (reach + np.ptp(roster.window, axis=1) / 2 / envelope.step).astype(int)
    spans = np.column_stack([centre - reach, centre + reach + 1]).clip(0, bins.nu.size)

    # The background is the identification's, times a level that is linear between nodes an order apart.
    nodes = np.linspace(0, bins.nu.size - 1, max(round(np.ptp(bins.nu) / star.dnu), 1) + 1)
    hats = [np.interp(np.arange(bins.nu.size), nodes, unit) * envelope.background for unit in np.eye(nodes.size)]
    spans = np.vstack([spans, [np.flatnonzero(hat)[[0, -1]] + [0, 1] for hat in hats]])
    offsets = np.cumsum(np.r_[0, np.ptp(spans, axis=1)])
    shapes = np.concatenate([np.zeros(offsets[len(roster)]), *(hat[hat > 0] for hat in hats)])

    covariance = covariances(star, roster)
    precision, tied = np.zeros_like(covariance), np.flatnonzero(roster.kind != PEAK)
    precision[:, tied[:, None], tied] = np.linalg.inv(covariance[:, tied[:, None], tied])
    peaks = np.flatnonzero(roster.kind == PEAK)
    precision[1:, peaks, peaks] = 1 / covariance[1:, peaks, peaks]
    widths = profiles.ln_narrowest + profiles.ln_ratio * np.array([0, len(profiles.table) - 1])
    bounds = np.stack(
        [roster.window, np.tile(widths, (len(roster), 1)), roster.mean[:, [LN_AMPLITUDE]] + [-8, 8]], axis=1
    )
    shadows = _shadows(star, roster, guess, envelope.step)
    # A giant's mixed modes are dense enough to fall on radial ones; those of a subgiant hardly ever do.
    on_radial = np.isin(np.arange(len(roster)), shadows[roster.l[shadows[:, 0].astype(int)] == 0, 1])
    is_likely_line_shape = on_radial & (roster.kind == PEAK) & star.has_multiplets
    return Model(
        power=bins.power.astype(np.float32),
        weight=bins.weight.astype(np.float32),
        start=float(bins.nu[0]),
        step=envelope.step,
        nyquist=float(min(star.spectrum.nyquist, 1e9)),
        profiles=profiles,
        spans=np.column_stack([spans, offsets[:-1]]),
        gain=gain,
        degree=roster.l * star.has_multiplets,
        ln_odds=roster.ln_odds - LINE_SHAPE_COST * is_likely_line_shape,
        mean=roster.mean,
        precision=precision,
        tied=tied.size,
        bounds=bounds,
        shapes=shapes.astype(np.float32),
        level_sigma=FLATTENED_LEVEL_SIGMA if star.spectrum.flattened else LEVEL_SIGMA,
        max_splitting=float(max_splitting(star)),
        rivals=_rivals(roster, np.sqrt(np.diag(covariance[NU])), shadows),
        pairs=np.argwhere(np.outer(roster.l == 0, roster.l == 2) & (roster.n[:, None] == roster.n + 1)),
        shadows=shadows,
    )


def _rivals(roster: Roster, nu_sigma: Array, shadows: Array) -> Array:
    """Each regular mode with each loose peak in its reach.

    A peak on top of an l=0,2 mode is listed many times: how often those two change places sets the noise of p_detect.
    """
    in_reach = abs(roster.mean[:, NU, None] - roster.mean[:, NU]) < 4 * nu_sigma[:, None]
    listings = (in_reach & np.outer(roster.kind == RIDGE, roster.kind == PEAK)).astype(int)
    mode, peak = shadows[:, :2].astype(int).T
    listings[mode, peak] *= np.where(roster.l[mode] % 2 == 0, CLOSE_RIVAL_LISTINGS, 1)
    return np.repeat(np.argwhere(listings), listings[listings > 0], axis=0)


def _shadows(star: Star, roster: Roster, guess: Array, step: float) -> Array:
    """The pairs of modes too close to tell apart, where the power belongs first to the one that is sure to exist."""
    is_ridge, is_radial = roster.kind == RIDGE, (roster.kind == RIDGE) & (roster.l == 0)
    lesser = np.outer(is_ridge, roster.kind == PEAK) | np.outer(is_radial, is_ridge & (roster.l == 2))
    on_top = abs(guess[:, NU, None] - guess[:, NU]) < 1.5 * np.exp(guess[:, LN_WIDTH, None]) + step
    first, second = np.nonzero(lesser & on_top)
    cost = np.where(roster.kind[second] == PEAK, SHADOW_COST[roster.l[first]], BLENDED_PAIR_COST)
    return np.column_stack(
        [first, second, cost / (1 + ((roster.mean[first, NU] - star.numax) / (2 * star.sigma)) ** 4)]
    )


def max_splitting(star: Star) -> float:
    """About d02, since the identification would have resolved anything wider."""
    if not star.has_multiplets:
        return 0.0
    if star.resolved_rotation is not None:
        return max(min(star.d02, 6.0), 1.5 * star.resolved_rotation[0])
    return min(star.d02, 6.0) if star.has_pure_dipoles else 1.0


def start_state(model: Model, roster: Roster, values: Array, present: Array, rotation: Array | None = None) -> State:
    pieces = len(model.spans) - len(roster)
    strides = np.full((len(model.spans) + 1, 3), 0.2)
    strides[: len(roster), NU] = np.maximum(np.exp(values[:, LN_WIDTH]), model.step) * np.where(
        roster.kind == RIDGE, 0.3, 0.5
    )
    return State(
        modes=np.clip(values, model.bounds[..., 0], model.bounds[..., 1]),
        present=present.copy(),
        needed=np.zeros(len(roster)),
        levels=np.zeros(pieces),
        rotation=np.array([0.15 * model.max_splitting, 0.5]) if rotation is None else rotation.copy(),
        strides=strides,
        parts=np.zeros(model.shapes.size, np.float32),
        total=np.zeros(model.power.size, np.float32),
    )
