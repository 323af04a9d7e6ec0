"""The smooth parts of a spectrum."""

import numpy as np

from pbpca.records import Array, Number


def harvey(nu: Number, power: Number, knee: Number, exponent: Number) -> Array:
    """a / b / (1 + (nu / b)^c): Eq. 3 of Nielsen et al. (2023)."""
    return power / knee / (1 + (np.asarray(nu) / knee) ** exponent)


def gaussian_envelope(nu: Number, numax: Number, sigma: Number) -> Array:
    """exp(-(nu - numax)^2 / 2 sigma^2): the shape of Eq. 5."""
    return np.exp(-0.5 * ((np.asarray(nu) - numax) / sigma) ** 2)
