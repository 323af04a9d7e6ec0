"""The sweeps of a Markov chain over every mode of a star, each of which may be present or absent.

Its target is `stages.peakbag.density.log_density`, which every move keeps exactly.
"""

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.chain_proposals import (
    hand_over,
    propose_half_turn,
    propose_jump,
    propose_mirror,
    propose_slide,
    propose_split,
    propose_step,
    propose_tilt,
    slide_shared,
    stride,
)
from pbpca.kernels.chain_ridges import set_precision, update_roughness, update_shared
from pbpca.kernels.chain_state import SLIDE, SPLIT, SWAP, TILT, Chain, exclusion_change
from pbpca.kernels.jit import helper, kernel
from pbpca.kernels.render import MODEL, NU, SIZE, accept_or_undo, redraw

ACCEPTANCE = 0.3  # the best for steps that are never short (Yang & Rodriguez 2013)
REDRAW_EVERY = 16  # sweeps


@helper
def turns(rate: float, sweep: int) -> int:
    """How many moves fall in this sweep, at `rate` a sweep."""
    return int((sweep + 1) * rate) - int(sweep * rate)


@helper
def update_terms(chain: Chain, sweep: int, tuning: float, rng: np.random.Generator) -> None:
    model, terms = chain.model, chain.model.terms
    for index in range(len(terms)):
        term = terms[index]
        for _ in range(turns(term.jumps, sweep + index)):
            ln_ratio = propose_jump(term, rng)
            if term.is_excluded and term.trial_present != term.present:
                ln_ratio += exclusion_change(terms, chain.exclusions)
            accept_or_undo(model, term.group[0], term.group[1], -rng.standard_exponential() - ln_ratio)
        for _ in range(turns(term.mirrors, sweep + index) * term.present):
            ln_ratio = propose_mirror(term, rng)
            accept_or_undo(model, term.group[0], term.group[1], -rng.standard_exponential() - ln_ratio)
        if term.present and term.spread[NU] > 0 and turns(term.half_turns, sweep + index):
            ln_ratio = propose_half_turn(term, rng)
            accept_or_undo(model, term.group[0], term.group[1], -rng.standard_exponential() - ln_ratio)
        for _ in range(turns(term.walks, sweep + index) * term.present):
            for k in range(SIZE):
                if not term.is_free[k]:
                    continue
                ln_ratio = propose_step(term, k, rng.random())
                is_moved = accept_or_undo(model, term.group[0], term.group[1], -rng.standard_exponential() - ln_ratio)
                term.step[k] *= 1 + tuning * (is_moved - ACCEPTANCE)


@helper
def update_groups(chain: Chain, tuning: float, rng: np.random.Generator) -> None:
    model, terms = chain.model, chain.model.terms
    for index in range(len(chain.moves)):
        move = chain.moves[index]
        one, other = terms[model.groups[move.begin]], terms[model.groups[move.end - 1]]
        # At random, or two modes that are alike would change places in step with the sweeps.
        for _ in range(int(move.rate + rng.random())):
            size = move.step * stride(rng.random())
            if move.kind == SLIDE:
                ln_ratio = propose_slide(chain, index, size)
            elif move.kind == SPLIT:
                ln_ratio = propose_split(one, other, rng)
            elif move.kind == TILT:
                ln_ratio = propose_tilt(one, other, size)
            elif one.present or other.present:
                ln_ratio = hand_over(one, other, rng) + hand_over(other, one, rng)
            else:
                continue
            if ln_ratio > -np.inf and other.trial_present != other.present and (one.is_excluded or other.is_excluded):
                ln_ratio += exclusion_change(terms, chain.exclusions)
            if move.kind == SWAP:  # delayed acceptance: most fail the prior's test, and need not be drawn
                ln_ratio = 0.0 if ln_ratio > -rng.standard_exponential() else -np.inf
            is_moved = accept_or_undo(model, move.begin, move.end, -rng.standard_exponential() - ln_ratio)
            move.step *= 1 + tuning * (is_moved - ACCEPTANCE)
            if is_moved and move.kind == SLIDE:
                slide_shared(chain, index, size)


@kernel
def run_chain(
    chain: Chain,
    values: Array,
    centres: Array,
    present: Array,
    mean_model: Array,
    work: Array,
    thinning: int,
    tuning: float,
    rng: np.random.Generator,
) -> None:
    """Advance the chain, and fill `values` and `centres` (sweeps x terms x SIZE), `present` and `mean_model`.

    The last starts at 0. `work` is 2 x terms. With `tuning`, the steps adapt.
    """
    chain, work, rng = borrowed((chain, work, rng))
    terms, bins = chain.model.terms, chain.model.bins
    for sweep in range(len(values) * thinning):
        if sweep % REDRAW_EVERY == 0:
            redraw(chain.model)
        update_roughness(chain, rng)
        update_shared(chain, work, rng)
        update_terms(chain, sweep, tuning, rng)
        update_groups(chain, tuning, rng)
        if (sweep + 1) % thinning == 0:
            for index in range(len(terms)):
                term = terms[index]
                present[sweep // thinning, index] = term.present
                for k in range(SIZE):
                    values[sweep // thinning, index, k] = term.value[k]
                    centres[sweep // thinning, index, k] = term.centre[k]
            for i in range(mean_model.size):
                mean_model[i] += bins[MODEL, i] / len(values)
    # Each sweep draws the precisions anew, so between runs they can be the typical ones, for learning the proposals.
    for i in range(len(chain.ridge)):
        if chain.ridge[i] >= 0:
            set_precision(terms[i], chain.smooth_precision[i] * np.exp(-2 * chain.roughness[chain.ridge[i]]))
