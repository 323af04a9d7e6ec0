"""Reduce a spectrum to a list of Lorentzians: start with too many, then merge and drop while the data allow it.

A peak is a row (centre, half width, area), in bins. `model` always holds the baseline plus the peaks that are in.
"""

from typing import NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.jit import helper, kernel
from pbpca.kernels.vector import log32

CENTRE, HALF_WIDTH, AREA = range(3)
REACH_BINS, REACH_WIDTHS, FAINTEST_WING = 10.0, 10.0, 0.03  # how far a profile is followed; the last is of the baseline
FURTHEST = 3.0  # sigmas: an expected peak stays this near, however strong another is
PENALTY_RAMP = (0.1, 0.4, 0.7, 1.0, 1.0)  # the weakest peaks go first, so that their neighbours can take up their power


class Patch(NamedTuple):
    power: Array
    weight: Array
    model: Array
    narrowest: float  # half widths
    widest: float


@helper
def _span(peak: Array, size: int) -> tuple[int, int]:
    wing = np.sqrt(peak[HALF_WIDTH] * peak[AREA] / (np.pi * FAINTEST_WING))
    reach = REACH_BINS + max(REACH_WIDTHS * peak[HALF_WIDTH], wing)
    return max(int(peak[CENTRE] - reach), 0), max(min(int(peak[CENTRE] + reach) + 1, size), 0)


@helper
def _add(peak: Array, sign: float, model: Array) -> None:
    first, last = _span(peak, model.size)
    part, centre, scale = model[first:last], peak[CENTRE] - first, sign * peak[AREA] * peak[HALF_WIDTH] / np.pi
    squared = peak[HALF_WIDTH] ** 2
    for k in range(part.size):
        part[k] += scale / ((k - centre) ** 2 + squared)


@helper
def _gain(peak: Array, patch: Patch) -> float:
    """The rise in log likelihood from adding this peak to the model."""
    first, last = _span(peak, patch.model.size)
    power, weight, model = patch.power[first:last], patch.weight[first:last], patch.model[first:last]
    centre, scale, squared = peak[CENTRE] - first, peak[AREA] * peak[HALF_WIDTH] / np.pi, peak[HALF_WIDTH] ** 2
    total = 0.0
    for k in range(model.size):
        ratio = scale / (((k - centre) ** 2 + squared) * model[k])
        total += weight[k] * (power[k] * ratio / (model[k] * (1 + ratio)) - log32(np.float32(1 + ratio)))
    return total


@helper
def _polish(peak: Array, mean: Array, precision: Array, patch: Patch) -> float:
    """Climb to the nearest maximum of the gain, in place. The priors are normal in the centre and the others' ln."""
    best, step = -np.inf, 0.6
    for _ in range(8):
        before = best
        for axis in range(3):
            kept = peak[axis]
            for signed in (0.0, step, -step):
                if signed == 0 and best > -np.inf:
                    continue
                peak[axis] = kept + signed * peak[HALF_WIDTH] if axis == CENTRE else kept * np.exp(signed)
                if axis == HALF_WIDTH:
                    peak[axis] = max(peak[axis] if precision[axis] else min(peak[axis], patch.widest), patch.narrowest)
                value = _gain(peak, patch)
                for k in range(3):
                    if precision[k]:
                        squared = precision[k] * (np.log(peak[k] / mean[k]) if k else peak[k] - mean[k]) ** 2
                        value -= 0.5 * squared if k or squared < FURTHEST**2 else np.inf
                if value > best:
                    best, kept = value, peak[axis]
                    if signed:
                        break
            peak[axis] = kept
        if best < before + 0.05:
            step /= 2.5
            if step < 0.1:
                break
    return best


@helper
def _merge(left: Array, right: Array, merged: Array, flat: Array, patch: Patch, penalty: float) -> bool:
    """Put one peak, in `right`, in the place of two, unless that costs more than `penalty`."""
    area, apart = left[AREA] + right[AREA], abs(right[CENTRE] - left[CENTRE])
    if apart > 4 * patch.widest:
        return False
    _add(right, -1.0, patch.model)
    both = _gain(right, patch)
    _add(left, -1.0, patch.model)
    both += _gain(left, patch)
    share = left[AREA] / area
    width = share * left[HALF_WIDTH] + (1 - share) * right[HALF_WIDTH] + apart * share * (1 - share)
    merged[CENTRE] = share * left[CENTRE] + (1 - share) * right[CENTRE]
    merged[HALF_WIDTH], merged[AREA] = min(width, patch.widest), area
    accepted = _polish(merged, flat, flat, patch) > both - penalty
    if accepted:
        for k in range(3):
            right[k] = merged[k]
    else:
        _add(left, 1.0, patch.model)
    _add(right, 1.0, patch.model)
    return accepted


@kernel
def reduce_peaks(peaks: Array, means: Array, precisions: Array, patch: Patch, penalty: float) -> Array:
    """Fit `peaks` in place, and return each one's gain, which is 0 for those dropped.

    Those with a prior (a row of `precisions` that is not 0) are always kept. The others are sorted by centre.
    """
    peaks, means, precisions, patch = borrowed((peaks, means, precisions, patch))
    gains, merged = np.ones(len(peaks)), np.empty(3)
    for i in range(len(peaks)):
        _add(peaks[i], 1.0, patch.model)
    for share in PENALTY_RAMP:
        previous = -1
        for i in range(len(peaks)):
            if gains[i] > 0 and not precisions[i, CENTRE]:
                if previous >= 0 and _merge(peaks[previous], peaks[i], merged, precisions[i], patch, share * penalty):
                    gains[previous] = 0.0
                previous = i
        for i in range(len(peaks)):
            if gains[i] > 0:
                _add(peaks[i], -1.0, patch.model)
                gains[i] = max(_polish(peaks[i], means[i], precisions[i], patch), 1e-9)
                if gains[i] > share * penalty or precisions[i, CENTRE]:
                    _add(peaks[i], 1.0, patch.model)
                else:
                    gains[i] = 0.0
    return gains
