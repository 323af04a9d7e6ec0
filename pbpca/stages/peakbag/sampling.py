"""Burns the chain in, learns its proposals, and runs it until the modes that matter have enough effective samples."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from pbpca.basics import Array
from pbpca.kernels import render as r
from pbpca.kernels.chain import run_chain
from pbpca.kernels.chain_state import Chain
from pbpca.kernels.render import Terms
from pbpca.records.modes import ModeList, ModeSamples
from pbpca.records.observations import DETECTED
from pbpca.stages.peakbag.density import star_parameters
from pbpca.stages.peakbag.joint_moves import NEVER, Typical, with_joint_moves
from pbpca.stages.peakbag.mixing import mixing
from pbpca.stages.peakbag.rivals import by_peak

log = logging.getLogger(__name__)

BURN_IN, TUNINGS = 50, (0.6, 0.25, 0.08)  # the sweeps in each stage of it, and how fast the steps adapt in each
FEWEST_TO_LEARN, SPREAD_PER_QUARTILE_RANGE = 6, 0.78  # the latter gives 1.05 sigma for a normal
DOUBTFUL = 0.55  # from this p_detect until it is sure, the chain's noise could move a mode across DETECTED
# A median from 65 effective samples is within 0.3 sigma of the exact one, and an error within 25%, 19 times in 20.
ENOUGH_SAMPLES, SHARE_SHORT = 65, 0.15
MIXED_RHAT, UNMIXED_RHAT = 1.15, 1.3
MOST_RUNS, MOST_RUNS_ONCE_MIXED = 24, 4
MOST_KEPT = 1_000_000  # sweeps times terms; beyond it a run is thinned, unless more samples are to be stored
# The walks and the jumps that a term gets in each sweep, while it searches and once it has been found.
SEARCHING, FOUND = (1, 2), (0.2, 0.4)
TRUST = 0.75  # the share of jumps that are drawn from a term's approximate posterior
Draws = tuple[ModeSamples, ModeSamples, Array]  # the raw chain, the same `by_peak`, and the mean model


@dataclass(frozen=True)
class Trace:
    values: Array  # sweeps x terms x parameters
    centres: Array
    present: Array
    mean_model: Array

    def __add__(self, later: Self) -> Self:
        share = len(later.values) / (len(self.values) + len(later.values))
        mean_model = (1 - share) * self.mean_model + share * later.mean_model
        values, centres = np.concatenate([self.values, later.values]), np.concatenate([self.centres, later.centres])
        return type(self)(values, centres, np.concatenate([self.present, later.present]), mean_model)

    def typical(self) -> Typical:
        used = (self.present | ~self.present.any(axis=0))[..., None]
        return Typical(values=self.values.mean(axis=0, where=used), p_present=self.present.mean(axis=0))

    def __getitem__(self, sweeps: slice) -> Self:
        values, centres, present = (part[sweeps].copy() for part in (self.values, self.centres, self.present))
        return type(self)(values, centres, present, self.mean_model)


def advance(chain: Chain, kept: int, rng: np.random.Generator, *, thinning: int = 1, tuning: float = 0.0) -> Trace:
    count = len(chain.model.terms)
    values, centres = np.empty((2, kept, count, r.SIZE))
    present, mean_model = np.empty((kept, count), bool), np.zeros(chain.model.bins.shape[1])
    run_chain(chain, values, centres, present, mean_model, np.empty((2, count)), thinning, tuning, rng)
    return Trace(values, centres, present, mean_model)


def burn_in(chain: Chain, modes: ModeList, rng: np.random.Generator) -> Chain:
    """The chain in equilibrium, with its moves tuned."""
    terms, count = chain.model.terms.view(np.recarray), len(modes)
    terms.trust, terms.death[:count] = TRUST, 1 / 2
    _search(terms, np.r_[:count, _free_of_star(terms)])
    recent, typical = None, Typical(values=terms.value.copy(), p_present=terms.present.astype(float))
    for stage, tuning in enumerate(TUNINGS, start=1):
        _align_shared_terms(chain, typical.p_present)
        chain = with_joint_moves(chain, modes, typical, slides=stage == len(TUNINGS))
        trace = advance(chain, BURN_IN, rng, tuning=tuning)
        later = trace[BURN_IN // 2 :]
        _learn(terms, later if recent is None else recent + trace)
        if stage == len(TUNINGS) - 1:
            _share_effort(terms, trace.present[:, :count].mean(axis=0))
        recent, typical = later, later.typical()
    return chain


def sample(chain: Chain, modes: ModeList, sweeps: int, fewest: int, rng: np.random.Generator) -> Draws:
    """Runs of `sweeps` sweeps, of which at least `fewest` are kept, until there are enough effective samples.

    A term that has not mixed gets more moves, and an early run that is far from mixed counts as further burn-in.
    """
    terms = chain.model.terms.view(np.recarray)
    kept = max(min(sweeps, MOST_KEPT // len(terms)), fewest)
    thinning = -(-sweeps // kept)
    trace = advance(chain, kept, rng, thinning=thinning)
    for runs in range(1, MOST_RUNS + 1):
        peaks = by_peak(samples := mode_samples(chain, modes, trace, rng), chain.model.step)
        rows = np.flatnonzero(np.isfinite(modes.listed_from) & (peaks.p_detect >= DETECTED))
        rhat, _, size = mixing(peaks[rows], list(peaks.star.values()))
        is_enough = np.sum(size < ENOUGH_SAMPLES) <= SHARE_SHORT * size.size or runs >= MOST_RUNS_ONCE_MIXED
        if (is_enough and rhat.max(initial=1) < MIXED_RHAT) or runs == MOST_RUNS:
            break
        log.info("the largest R-hat is %.2f after %d runs: running on", rhat.max(initial=1), runs)
        _learn(terms, trace)
        _search(terms, np.r_[rows, _free_of_star(terms)][rhat > MIXED_RHAT])
        later = advance(chain, kept, rng, thinning=thinning)
        is_burn_in = rhat.max(initial=1) > UNMIXED_RHAT and runs <= MOST_RUNS_ONCE_MIXED and kept >= fewest
        trace = later if is_burn_in else trace + later
        if trace.present.size > MOST_KEPT and len(trace.present) >= 2 * fewest:
            trace, kept, thinning = trace[::2], kept // 2, 2 * thinning
    return samples, peaks, trace.mean_model


def _learn(terms: Terms, trace: Trace) -> None:
    """Approximate each term's posterior, given the centre c of its prior, from the sweeps that have it.

    With a normal likelihood that is N(guess + slope c, slope / precision),
    so var x = slope^2 var c + slope / precision.
    """
    counts = trace.present.sum(axis=0)
    rows = np.flatnonzero(counts >= FEWEST_TO_LEARN)
    x, c, present = (np.moveaxis(part, 0, -1)[rows] for part in (trace.values, trace.centres, trace.present[..., None]))
    weights = present.swapaxes(1, 2) / counts[rows, None, None]
    precision, (var_x, var_c) = terms.precision[rows], (((y - y @ weights) ** 2 @ weights)[..., 0] for y in (x, c))
    slope = np.minimum(2 * var_x * precision / (1 + np.sqrt(1 + 4 * var_x * var_c * precision**2)), 1)
    # Quartiles describe the main peak of a posterior that has several.
    ranked = np.sort(np.where(present, x - slope[..., None] * c, np.inf))
    low, middle, high = (ranked[np.arange(rows.size), :, counts[rows] * quarter // 4] for quarter in (1, 2, 3))
    spread = np.where(high > low, SPREAD_PER_QUARTILE_RANGE * (high - low), terms.step[rows])
    spread = np.minimum(spread, np.maximum(precision, 1e-300) ** -0.5)
    terms.guess[rows], terms.slope[rows], terms.spread[rows] = middle, slope, spread * terms.is_free[rows]


def _search(terms: Terms, rows: Array) -> None:
    (terms.walks[rows], terms.jumps[rows]), terms.mirrors[rows] = SEARCHING, 1


def _share_effort(terms: Terms, p_detect: Array) -> None:
    """A mode gets moves in proportion to its probability, and the other terms get half as many as a sure mode."""
    rows = np.r_[np.flatnonzero(terms.is_node), _free_of_star(terms), : p_detect.size]
    share = np.r_[np.full(rows.size - p_detect.size, 1 / 2), p_detect]
    terms.mirrors[rows], terms.half_turns[rows], terms.walks[rows] = share, share > DOUBTFUL, FOUND[0] * share
    terms.jumps[rows] = np.where((share > DOUBTFUL) & (share < 1 - NEVER), SEARCHING[1], FOUND[1])


def _free_of_star(terms: Terms) -> Array:
    return np.array([index for index in r.STAR if terms.is_free[index, 0]], int)


def _align_shared_terms(chain: Chain, p_present: Array) -> None:
    """Rotate z so that its parts are independent given the modes, and can be drawn one at a time.

    Its prior is the same in any such basis.
    """
    count = chain.loadings.shape[1]
    for k in np.unique(chain.loaded):
        rows, weight = chain.loaded == k, chain.model.terms["precision"][:count, k] * p_present[:count]
        _, basis = np.linalg.eigh(chain.loadings[rows] * weight @ chain.loadings[rows].T)
        chain.loadings[rows], chain.shared[rows] = basis.T @ chain.loadings[rows], basis.T @ chain.shared[rows]


def mode_samples(chain: Chain, modes: ModeList, trace: Trace, rng: np.random.Generator) -> ModeSamples:
    terms, count = chain.model.terms.view(np.recarray), len(modes)
    values, present = trace.values[:, :count].copy(), trace.present[:, :count]
    sweep, row = np.nonzero(~present)
    sigmas = np.where(terms.precision > 0, terms.precision, np.inf) ** -0.5
    are_flat = (terms.is_free > 0) & (sigmas == 0)
    for k in np.flatnonzero(terms.is_free[:count].any(axis=0)):
        low, high, sigma = (column[:, k].take(row) for column in (terms.low, terms.high, sigmas))
        is_flat = are_flat[:, k].take(row)
        drawn = trace.centres[sweep, row, k] + sigma * rng.standard_normal(row.size)
        drawn[is_flat] = rng.uniform(low[is_flat], high[is_flat])
        values[sweep, row, k] = drawn.clip(low, high)
    parameters = star_parameters(modes)
    of_star = {name: parameters[name].value(trace.values[:, index, 0]) for name, index in r.STAR._asdict().items()}
    splitting = abs(values[..., r.SPLITTING] + modes.splitting_share * of_star["splitting"][:, None])
    return ModeSamples(
        modes=modes,
        present=present,
        nu=values[..., r.NU],
        width=np.exp(values[..., r.LN_WIDTH]),
        amplitude=np.exp(values[..., r.LN_AMPLITUDE]),
        splitting=np.where(terms.degree[:count], splitting, np.nan),
        origin=np.arange(count),
        nu_allowance=np.zeros(count),
        star={name: draws for name, draws in of_star.items() if parameters[name].rows.any()},
    )
