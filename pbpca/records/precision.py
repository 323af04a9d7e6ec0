"""Rounding off digits that are only noise, so that results compress.

The stages do it, and not the store, so that a resumed run sees the same numbers as a whole one.
"""

import numpy as np

from pbpca.basics import Array

QUANTILES = 20


def to_bits(values: Array, bits: int = 8) -> Array:
    """In float32, with so many significant bits. With 8, the rms change is 0.17%, and the largest 0.4%."""
    mantissa, exponent = np.frexp(np.asarray(values, np.float32))
    return np.ldexp(np.round(mantissa * 2**bits), exponent - bits)


def to_fraction(values: Array, of: float, bits: int) -> Array:
    """To a power of two that is so many bits below `of`."""
    unit = 2.0 ** (np.floor(np.log2(of)) - bits)
    return unit * np.round(values / unit)


def exact_grid(grid: Array) -> Array:
    """The same even grid to a thousandth of its step, with a step whose multiples need no rounding."""
    if grid.size < 2:
        return grid
    step = (grid[-1] - grid[0]) / (grid.size - 1)
    start, step = to_fraction(np.array([grid[0], step]), step / grid.size, 9)
    return start + step * np.arange(grid.size)


def rounded_samples(samples: Array) -> Array:
    """Each column in float32, to about a fiftieth of its sigma; or of that of one peak, if it has several."""
    ranked = np.sort(samples.T).T[np.arange(QUANTILES + 1) * (len(samples) - 1) // QUANTILES]
    gap = np.sort(np.diff(ranked, axis=0), axis=0)[QUANTILES // 2 - 1].astype(float)
    unit = np.ldexp(1.0, np.minimum(np.frexp(gap)[1] - 3, np.frexp(samples)[1] - 4))  # nothing becomes zero
    return np.where(gap > 0, np.round(samples / unit) * unit, samples).astype(np.float32)
