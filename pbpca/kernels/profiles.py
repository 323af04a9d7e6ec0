"""Line profiles as a spectrum's bins see them, tabulated so that any window costs the same to evaluate."""

from typing import NamedTuple

import numpy as np

from pbpca.records import Array

PHASES = 8  # positions of a line within a bin
WIDTH_RATIO = 1.2
DAY = 0.0864  # in 1/uHz


class Profiles(NamedTuple):
    """`table[j, p, reach + k]` is the density, per uHz, in the bin that lies k - p / PHASES bins above the line."""

    table: Array  # float32
    ln_narrowest: float
    ln_ratio: float
    reach: int


def tabulate(widths: tuple[float, float], step: float, reach: int, lags: Array, window: Array) -> Profiles:
    """Lorentzians of unit area: convolved with the window where it is given, or else integrated over each bin.

    `window` is the sampling's autocorrelation at `lags` (in 1/uHz), which multiplies the mode's own, exp(-pi width t).
    """
    count = int(np.log(widths[1] / widths[0]) / np.log(WIDTH_RATIO)) + 2
    fwhm = widths[0] * WIDTH_RATIO ** np.arange(count)[:, None]
    fine = np.arange((reach + 1) * PHASES + 1)
    if window.size:
        size = 2 ** int(np.ceil(np.log2(3 * fine.size)))  # so that the wings of the periodic copies are slight
        lag_step = PHASES / step / size
        lag = np.arange(size // 2 + 1) * lag_step
        seen = (np.interp(lag, lags, window, right=0) * size * lag_step).astype(np.float32)
        decay = np.exp(np.maximum(-np.pi * fwhm * lag, -30).astype(np.float32))
        one_sided = np.maximum(np.fft.irfft(decay * seen, size)[:, : fine.size], 0)
    else:
        nu = fine * step / PHASES
        # The difference of two arctangents, in a form that keeps its digits in the wings.
        one_sided = np.arctan2(2 * step * fwhm, fwhm**2 + 4 * nu**2 - step**2) / (np.pi * step)
    offsets = abs(np.arange(-reach, reach + 1) * PHASES - np.arange(PHASES + 1)[:, None])
    table = np.ascontiguousarray(one_sided.astype(np.float32)[:, offsets])
    return Profiles(table, float(np.log(widths[0])), float(np.log(WIDTH_RATIO)), reach)
