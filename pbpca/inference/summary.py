"""Posterior samples as a value and its errors."""

import numpy as np

from pbpca.basics import Array

ONE_SIGMA = (15.87, 50, 84.13)  # percentiles


def one_sigma(samples: Array) -> Array:
    """The percentiles `ONE_SIGMA` along the first axis, as from `np.percentile`, which is several times slower."""
    ranked, place = np.sort(samples.T).T, np.array(ONE_SIGMA) / 100 * (len(samples) - 1)
    low, high = (ranked[rounded(place).astype(int)].astype(float) for rounded in (np.floor, np.ceil))
    return np.where(np.isnan(ranked[-1]), np.nan, low + (place % 1 * (high - low).T).T)


def summary(samples: Array) -> tuple[Array, Array]:
    """The median, and half the width of the central 68%, along the first axis."""
    low, median, high = one_sigma(samples)
    return median, (high - low) / 2


def summarised(name: str, samples: Array) -> dict[str, float]:
    """The same, and the lower and upper errors, under the catalogue's names."""
    low, median, high = one_sigma(samples).tolist()
    errors = {"err": (high - low) / 2, "err_low": median - low, "err_high": high - median}
    return {name: median} | {f"{name}_{kind}": error for kind, error in errors.items()}
