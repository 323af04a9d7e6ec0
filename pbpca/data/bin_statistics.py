"""What the scatter of a ready-made spectrum says of how it was made."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pbpca.basics import Array

MAX_LAG = 200
PAIRS = 20_000
USUAL_FACTORS = (2, 3, 4, 5, 6, 7, 8, 10, 15, 20)


def contrasts(power: Array) -> tuple[Array, int]:
    """The mean of |P1 - P2| / (P1 + P2) for bins 1, 2, ... apart, and the number of pairs in each mean.

    It is 1/2 for independent chi-squared (2 d.o.f.) bins whatever their level, and s / (1 + s) for bins of
    correlation 1 - s^2. Modes can only raise it, so they never pass for a correlation. Holes are NaN.
    """
    lags = min(MAX_LAG, power.size // 4)
    first = np.flatnonzero(np.isfinite(power[:-lags]))
    first = first[:: first.size // PAIRS + 1]
    sums, counts = np.zeros(lags), np.zeros(lags)
    windows = sliding_window_view((power / np.nanmax(power)).clip(1e-37).astype(np.float32), lags + 1)
    for some in np.array_split(first, first.size // 200 + 1):  # few enough to stay in the processor's cache
        runs = windows[some]
        contrast = np.abs(runs[:, 1:] - runs[:, :1]) / (runs[:, 1:] + runs[:, :1])
        is_known = np.isfinite(contrast)
        sums += np.ones(some.size, np.float32) @ np.where(is_known, contrast, 0)
        counts += np.ones(some.size, np.float32) @ is_known
    return sums / counts.clip(1), max(1, first.size)


def scatters_like_power(contrast: Array, pairs: int) -> bool:
    """False for amplitudes (a contrast of 0.29) and for averaged or smoothed power (0.375 or less)."""
    # Just far enough for oversampled bins to be independent; further on, slopes and modes raise any contrast.
    reach = 3 * int(np.ceil(oversampling_of(contrast, pairs)[0]))
    return bool(contrast[:reach].max() > 0.44 - 1 / np.sqrt(pairs))


def oversampling_of(contrast: Array, pairs: int) -> tuple[float, float]:
    """The oversampling k, from the correlation sinc^2(1/k) of neighbours, and the bins worth one independent bin.

    The second is the sum of the correlations at every lag. It is k too, unless the light curve had long gaps.
    """
    correlation = 1 - (contrast / np.maximum(1 - contrast, 1e-9)) ** 2
    noise = 2.4 / np.sqrt(pairs)
    oversampling = 1.0
    if correlation[0] > max(0.1, 3.5 * noise):
        inverse = np.linspace(1, 1e-3, 2000)
        oversampling = 1 / float(np.interp(correlation[0], np.sinc(inverse) ** 2, inverse))
        # Modes make the estimate a few percent low, and people ask for round factors.
        usual = min(USUAL_FACTORS, key=lambda factor: abs(np.log(1.03 * oversampling / factor)))
        if abs(oversampling / usual - 1) < 0.15:
            oversampling = float(usual)
    clear = np.flatnonzero(correlation > max(0.05, 4 * noise * np.sqrt(oversampling)))
    # The weak correlations among and just beyond the clear ones are real too.
    reach = 2 * (clear[-1] + 1) if clear.size else 0
    total = 1 + 2 * float(max(correlation[clear].sum(), correlation[:reach].sum()))
    return oversampling, total if total > 1.3 * oversampling else oversampling


def interpolation_of(power: Array) -> float | None:
    """The factor by which a spectrum was put on a finer grid, by repeating bins or joining them with lines."""
    power = power[-100_000:]
    steps = np.diff(power)
    if 0.4 < (repeated := np.mean(steps == 0)) < 0.99:
        return round(float(1 / (1 - repeated)), 2)
    straight = np.abs(np.diff(steps)) < 1e-3 * np.abs(steps[1:]) + 2e-5 * power[1:-1]
    corners = np.sum(straight[:-1] & ~straight[1:])
    return round(float(power.size / corners), 2) if straight.mean() > 0.3 and corners > 30 else None


def is_flattened(frequency: Array, power: Array) -> bool:
    """Whether the level is 1 at both ends and nowhere lower. In between, the modes may raise it."""
    rows = np.flatnonzero(np.isfinite(power))[:: power.size // 100_000 + 1]
    frequency, power = frequency[rows], power[rows]
    parts = np.array_split(power, 10)
    levels = np.array([np.median(part) for part in parts]) / np.log(2)
    slack = 1 + 3 / np.sqrt(parts[0].size)
    ends = levels[[0, -1]]
    # A dwarf's granulation rises only in the first hundredth of a short-cadence spectrum.
    lowest = power[frequency < frequency[-1] / 100]
    rises = lowest.size > 30 and np.median(lowest) / np.log(2) > 2
    level = levels.min() > 0.85 / slack and ends.max() < 1.25 * slack and ends.max() / ends.min() < 1.15 * slack
    return bool(level and not rises)
