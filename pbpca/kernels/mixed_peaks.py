"""Reduce a spectrum to a list of Lorentzians: start with too many, then merge and drop while the data allow it.

A peak is a row (centre, half width, area), in bins. `model` always holds the baseline plus the peaks that are in.
"""

from typing import NamedTuple

import numpy as np

from pbpca.kernels.jit import kernel
from pbpca.records import Array

REACH_BINS, REACH_WIDTHS = 10.0, 10.0


class Patch(NamedTuple):
    power: Array
    weight: Array
    model: Array
    narrowest: float  # half widths
    widest: float


@kernel
def _span(peak: Array, size: int) -> tuple[int, int]:
    reach = REACH_BINS + REACH_WIDTHS * peak[1] + 2 * np.sqrt(peak[1] * peak[2])
    return max(int(peak[0] - reach), 0), min(int(peak[0] + reach) + 1, size)


@kernel
def add_peak(peak: Array, sign: float, model: Array) -> None:
    first, last = _span(peak, model.size)
    for k in range(first, last):
        model[k] += sign * peak[2] * peak[1] / np.pi / ((k - peak[0]) ** 2 + peak[1] ** 2)


@kernel
def gain(peak: Array, patch: Patch) -> float:
    """The rise in log likelihood from adding this peak to the model."""
    first, last = _span(peak, patch.model.size)
    total = 0.0
    for k in range(first, last):
        ratio = peak[2] * peak[1] / np.pi / ((k - peak[0]) ** 2 + peak[1] ** 2) / patch.model[k]
        total += patch.weight[k] * (patch.power[k] / patch.model[k] * ratio / (1 + ratio) - np.log(1 + ratio))
    return total


@kernel
def _polish(peak: Array, patch: Patch) -> float:
    """Climb to the nearest maximum of the gain, in place."""
    best, trial, step = gain(peak, patch), peak.copy(), 0.6
    for _ in range(8):
        before = best
        for axis in range(3):
            for signed in (step, -step):
                trial[:] = peak
                if axis == 0:
                    trial[0] += signed * peak[1]
                else:
                    trial[axis] *= np.exp(signed)
                    trial[1] = min(max(trial[1], patch.narrowest), patch.widest)
                value = gain(trial, patch)
                if value > best:
                    best = value
                    peak[:] = trial
                    break
        if best < before + 0.05:
            step /= 2.5
            if step < 0.2:
                break
    return best


@kernel
def _merge(left: Array, right: Array, patch: Patch, penalty: float) -> bool:
    """Put one peak, in `right`, in the place of two, unless that costs more than `penalty`."""
    area, apart = left[2] + right[2], abs(right[0] - left[0])
    if apart > 4 * patch.widest:
        return False
    add_peak(right, -1.0, patch.model)
    both = gain(right, patch)
    add_peak(left, -1.0, patch.model)
    both += gain(left, patch)
    share = left[2] / area
    width = min(share * left[1] + (1 - share) * right[1] + apart * share * (1 - share), patch.widest)
    merged = np.array([share * left[0] + (1 - share) * right[0], width, area])
    accepted = _polish(merged, patch) > both - penalty
    if accepted:
        right[:] = merged
    else:
        add_peak(left, 1.0, patch.model)
    add_peak(right, 1.0, patch.model)
    return accepted


@kernel
def reduce_peaks(peaks: Array, patch: Patch, penalty: float) -> Array:
    """Fit `peaks`, which are sorted by centre, in place. Returns each one's gain, which is 0 for those dropped."""
    gains = np.ones(len(peaks))
    for peak in peaks:
        add_peak(peak, 1.0, patch.model)
    for share in (0.1, 0.4, 0.7, 1.0, 1.0):  # the weakest go first, so that their neighbours can take up their power
        previous = -1
        for i in range(len(peaks)):
            if gains[i] > 0:
                if previous >= 0 and _merge(peaks[previous], peaks[i], patch, share * penalty):
                    gains[previous] = 0.0
                previous = i
        for i in range(len(peaks)):
            if gains[i] > 0:
                add_peak(peaks[i], -1.0, patch.model)
                gains[i] = _polish(peaks[i], patch)
                if gains[i] > share * penalty:
                    add_peak(peaks[i], 1.0, patch.model)
                else:
                    gains[i] = 0.0
    return gains
