"""Burns the chain in, learns its proposals, and runs it until the modes that matter have enough effective samples."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from pbpca.inference.convergence import effective_size
from pbpca.kernels import render as r
from pbpca.kernels.chain import Chain, run_chain
from pbpca.kernels.render import Terms
from pbpca.modes import ModeList, ModeSamples
from pbpca.records import DETECTED, Array

log = logging.getLogger(__name__)

BURN_IN = ((30, 0.6), (50, 0.25), (60, 0.08))  # sweeps, and how fast the steps adapt
ENCOURAGEMENT = 2.0  # added to the ln odds at first, so that faint modes show where they are
FEWEST_TO_LEARN, SPREAD_PER_QUARTILE_RANGE = 6, 0.9  # the latter is 1.2 sigma for a normal
DOUBTFUL = (0.55, 0.995)  # between these p_detect, the chain's noise could move a mode across DETECTED
ENOUGH_SAMPLES, LONGEST_RUN, MOST_WALKS = 60, 3, 4.0  # effective samples; times the sweeps asked for
MOST_KEPT = 2000  # a longer run is thinned, unless more samples are to be stored


@dataclass(frozen=True)
class Effort:
    """The moves that a term gets in each sweep."""

    walks: float
    jumps: float
    death: float = 0.5
    trust: float = 0.6

    def give(self, terms: Terms, rows: Array | slice) -> None:
        for name, value in vars(self).items():
            terms[name][rows] = value


SEARCHING, SURE, IN_DOUBT = Effort(1, 4), Effort(0.6, 1.2, 0.1, 0.9), Effort(0.6, 4)
FAINT, UNLISTED = Effort(0.4, 1.2), Effort(0.5, 0.4)
BACKGROUND, ROTATING = Effort(0.4, 0), Effort(0.7, 0.5, 0.0, 0.5)


@dataclass(frozen=True)
class Trace:
    values: Array  # sweeps x terms x parameters
    present: Array
    mean_model: Array

    def __add__(self, later: Self) -> Self:
        share = len(later.values) / (len(self.values) + len(later.values))
        mean_model = (1 - share) * self.mean_model + share * later.mean_model
        return type(self)(np.r_[self.values, later.values], np.r_[self.present, later.present], mean_model)


def advance(chain: Chain, kept: int, rng: np.random.Generator, *, thinning: int = 1, tuning: float = 0.0) -> Trace:
    count = len(chain.canvas.terms)
    trace = Trace(np.empty((kept, count, r.SIZE)), np.empty((kept, count), bool), np.zeros(chain.canvas.bins.shape[1]))
    run_chain(chain, trace.values, trace.present, trace.mean_model, np.empty((2, count)), thinning, tuning, rng)
    return trace


def burn_in(chain: Chain, modes: ModeList, rng: np.random.Generator) -> None:
    terms, count = chain.canvas.terms.view(np.recarray), len(modes)
    SEARCHING.give(terms, slice(count))
    Effort(1, 1).give(terms, np.flatnonzero(modes.present_start))
    Effort(1, 2 * terms.is_free[r.ROTATION].any(), 0.0).give(terms, slice(r.ROTATION, r.ASYMMETRY))
    terms.ln_odds[:count] += ENCOURAGEMENT
    recent = None
    for sweeps, tuning in BURN_IN:
        _align_shared_terms(chain, terms.present if recent is None else recent.present.mean(axis=0))
        trace = advance(chain, sweeps, rng, tuning=tuning)
        later = Trace(trace.values[sweeps // 2 :], trace.present[sweeps // 2 :], trace.mean_model)
        _learn(terms, later if recent is None else recent + trace)
        if recent is not None:
            _share_effort(terms, modes, trace.present[:, :count].mean(axis=0))
        terms.ln_odds[:count], recent = modes.ln_odds, later


def sample(chain: Chain, modes: ModeList, sweeps: int, fewest: int, rng: np.random.Generator) -> Trace:
    """At least `sweeps` sweeps, of which at least `fewest` are kept. Slow parameters get more moves and sweeps."""
    terms, kept = chain.canvas.terms.view(np.recarray), max(min(sweeps, MOST_KEPT), fewest)
    thinning = -(-sweeps // kept)
    is_reported = np.r_[np.isfinite(modes.listed_from), np.zeros(len(terms) - len(modes), bool)]
    is_reported[r.ROTATION :] = True
    trace = advance(chain, kept, rng, thinning=thinning)
    for _ in range(LONGEST_RUN - 1):
        is_judged = (terms.is_free > 0) & (is_reported & (trace.present.mean(axis=0) >= DETECTED))[:, None]
        size = np.full(is_judged.shape, np.inf)
        size[is_judged] = effective_size(while_present(trace.values, trace.present)[:, is_judged])
        is_slow = size.min(axis=1) < ENOUGH_SAMPLES
        # A few of so many estimates fall short by chance, and a mode's width matters less than its frequency.
        if np.mean(size[is_judged] < ENOUGH_SAMPLES) < 0.1 and size.min() > ENOUGH_SAMPLES / 4:
            break
        log.info("%d parameters have under %d effective samples: running for longer", is_slow.sum(), ENOUGH_SAMPLES)
        terms.walks[is_slow] = np.minimum(2 * terms.walks[is_slow], MOST_WALKS)
        _learn(terms, trace)
        trace += advance(chain, kept, rng, thinning=thinning)
    return trace


def while_present(values: Array, present: Array) -> Array:
    """Each term's values, held through the sweeps that lack it: the series whose mixing R-hat judges."""
    latest = np.maximum.accumulate(np.where(present, np.arange(len(present))[:, None], present.argmax(axis=0)), axis=0)
    return values[latest, np.arange(present.shape[1])]


def _learn(terms: Terms, trace: Trace) -> None:
    """Approximate each term's posterior by a normal, from the sweeps that have it."""
    counts = trace.present.sum(axis=0)
    ranked = np.sort(np.where(trace.present[..., None], trace.values, np.inf), axis=0)
    rows = np.flatnonzero(counts >= FEWEST_TO_LEARN)
    low, middle, high = (ranked[counts[rows] * quarter // 4, rows] for quarter in (1, 2, 3))
    spread = SPREAD_PER_QUARTILE_RANGE * (high - low)
    spread = np.where(spread > 0, spread, terms.step[rows]) * terms.is_free[rows]
    terms.guess[rows], terms.spread[rows] = middle, spread * (spread**2 * terms.precision[rows] < 1)


def _share_effort(terms: Terms, modes: ModeList, p_detect: Array) -> None:
    for effort, rows in (
        (FAINT, p_detect <= DOUBTFUL[0]),
        (IN_DOUBT, p_detect > DOUBTFUL[0]),
        (SURE, p_detect >= DOUBTFUL[1]),
        (UNLISTED, np.isinf(modes.listed_from) & (modes.precedence == 0)),
    ):
        effort.give(terms, np.flatnonzero(rows))
    BACKGROUND.give(terms, terms.is_node)
    if terms.is_free[r.ROTATION].any():
        ROTATING.give(terms, slice(r.ROTATION, r.ASYMMETRY))


def _align_shared_terms(chain: Chain, p_present: Array) -> None:
    """Rotate z so that its parts are independent given the modes, and can be drawn one at a time.

    Its prior is the same in any such basis.
    """
    count = chain.loadings.shape[1]
    for k in np.unique(chain.loaded):
        rows, weight = chain.loaded == k, chain.canvas.terms["precision"][:count, k] * p_present[:count]
        _, basis = np.linalg.eigh(chain.loadings[rows] * weight @ chain.loadings[rows].T)
        chain.loadings[rows], chain.shared[rows] = basis.T @ chain.loadings[rows], basis.T @ chain.shared[rows]


def mode_samples(chain: Chain, modes: ModeList, trace: Trace, rng: np.random.Generator) -> ModeSamples:
    terms, count = chain.canvas.terms.view(np.recarray), len(modes)
    values, present = trace.values[:, :count].copy(), trace.present[:, :count]
    sweep, row = np.nonzero(~present)
    for k in np.flatnonzero(terms.is_free[:count].any(axis=0)):
        low, high, precision = (column[row, k] for column in (terms.low, terms.high, terms.precision))
        drawn, is_normal = values[sweep, row, k], precision > 0
        is_flat = (terms.is_free[row, k] > 0) & ~is_normal
        drawn[is_normal] += rng.standard_normal(is_normal.sum()) / np.sqrt(precision[is_normal])
        drawn[is_flat] = rng.uniform(low[is_flat], high[is_flat])
        values[sweep, row, k] = drawn.clip(low, high)
    rotation, asymmetry = (np.where(terms.is_free[i], trace.values[:, i], np.nan) for i in (r.ROTATION, r.ASYMMETRY))
    common = trace.values[:, r.ROTATION, [r.COMMON_SPLITTING]]
    return ModeSamples(
        modes=modes,
        present=present,
        nu=values[..., r.NU],
        width=np.exp(values[..., r.LN_WIDTH]),
        amplitude=np.exp(values[..., r.LN_AMPLITUDE]),
        splitting=np.where(
            terms.degree[:count], abs(values[..., r.SPLITTING] + modes.splitting_share * common), np.nan
        ),
        common_splitting=rotation[:, r.COMMON_SPLITTING],
        inclination=np.degrees(np.arccos(rotation[:, r.COS_INCLINATION])),
        asymmetry=asymmetry[:, 0] * modes.asymmetry_sigma.max(),
    )
