"""Finds the gaps that were filled with white noise about the mean flux, as lightkurve's `fill_gaps()` fills them."""

from itertools import accumulate

import numpy as np

from pbpca.basics import Array
from pbpca.data.repairs import BLOCK, for_each_point, in_blocks, interpolated

GAP = 10  # steps; a shorter one may be a few outliers that were removed after the filling
WHITE = (0.65, 1.5)  # a block's variance over half that of its steps; 1 +- 0.14 for white noise
FEWEST_BLOCKS, LEAST_REAL = 2, 0.1  # of the filling; and the share of the points that must be unlike it
MOST_WANDER = 2.8  # four sigma in the root of the chi-squared of the blocks' means
MEMORIES = (1, 2, 8, 64)  # a point of the star is predicted from the means of so many points before it
MOST_FROM_A_POINT, CHANGE_COST = 5.0, 12.0  # in ln likelihood; the second for each end of a filling


def filled_with_noise(time: Array, flux: Array, error: Array) -> Array:
    """The errors of such points are interpolated. Where they are all alike, or missing, the flux alone must tell."""
    straight = interpolated(np.nan_to_num(error, posinf=0, neginf=0))
    if straight.sum() >= BLOCK and _is_white(flux[straight] - flux.mean()):
        return straight
    return _white_stretches(time, flux)


def _is_white(excess: Array) -> Array:
    """For each row, whether its points are independent and about zero."""
    variance, steps = np.mean(excess**2, axis=-1), np.mean(np.diff(excess) ** 2, axis=-1) / 2
    return (variance > WHITE[0] * steps) & (variance < WHITE[1] * steps)


def _white_stretches(time: Array, flux: Array) -> Array:
    """The stretches that are likelier as that noise than as the rest of the series, whose points follow each other.

    Filling leaves no gap, and cannot reach either end. A series that is otherwise has only its quiet times.
    """
    nothing, spacing = np.zeros(flux.size, bool), np.diff(time)
    if spacing.max() > GAP * np.median(spacing[: 100 * BLOCK]):
        return nothing
    blocks = in_blocks(excess := flux - flux.mean(), BLOCK)
    variance, is_white = np.mean(blocks**2, axis=1), _is_white(blocks)
    if is_white.sum() < FEWEST_BLOCKS:
        return nothing
    # The noise has at most the scatter of the data, so it makes the quietest of the white blocks.
    noise = np.median(variance[is_white & (variance < 2.5 * variance[is_white].min())])
    is_real = for_each_point((variance > 2 * noise) | ~is_white, BLOCK, flux.size)
    if is_real.mean() < LEAST_REAL or noise > WHITE[1] * np.mean(excess[is_real] ** 2):
        return nothing
    surprise = _unpredicted(excess, is_real) ** 2
    usual = max(np.median(surprise[is_real]) / 0.6745**2, 1e-6 * noise)
    ln_ratio = (surprise / usual - excess**2 / noise + np.log(usual / noise)) / 2
    filled = _likeliest_runs(ln_ratio.clip(-MOST_FROM_A_POINT, MOST_FROM_A_POINT))
    is_louder = np.sum(excess[filled] ** 2) > WHITE[1] * noise * filled.sum()
    return nothing if filled[0] or filled[-1] or is_louder or _wanders(excess[filled]) else filled


def _wanders(excess: Array) -> bool:
    """Where a faint star drifts through its mean flux, it looks white from point to point, but its blocks do not."""
    if excess.size < BLOCK:
        return False
    means = in_blocks(excess, BLOCK).mean(axis=1)
    return bool(np.sqrt(BLOCK * means @ means / np.mean(excess**2)) > np.sqrt(means.size) + MOST_WANDER)


def _unpredicted(values: Array, fitted: Array) -> Array:
    """What is left of each value by the linear prediction that is best for the `fitted` ones."""
    total, index = np.append(0, np.cumsum(values)), np.arange(values.size)
    past = np.column_stack([(total[:-1] - total[(index - length).clip(0)]) / length for length in MEMORIES])
    return values - past @ np.linalg.lstsq(past[fitted], values[fitted], rcond=None)[0]


def _likeliest_runs(ln_ratio: Array) -> Array:
    """Viterbi's path through two states. `lead` is how far the best path into the first is ahead of the other."""
    steps = accumulate(ln_ratio.tolist(), lambda lead, gain: min(max(lead, -CHANGE_COST), CHANGE_COST) + gain)
    lead = np.fromiter(steps, float)
    # A lead that is worth a change decides its point, and any other point follows the next.
    decided = np.append(np.flatnonzero(abs(lead) > CHANGE_COST), lead.size - 1)
    return lead[decided[np.searchsorted(decided, np.arange(lead.size))]] > 0
