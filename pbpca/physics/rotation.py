"""Rotational multiplets."""

import numpy as np

from pbpca.basics import Array, Number


def multiplet_shares(l: int, cos_inclination: Number) -> Array:
    """E_lm(i) for m = -l to l, along the first axis: each component's share of the power (Gizon & Solanki 2003)."""
    c2 = np.asarray(cos_inclination) ** 2
    s2 = 1 - c2
    by_m = (
        (np.ones_like(c2),),
        (c2, s2 / 2),
        ((3 * c2 - 1) ** 2 / 4, 3 / 2 * c2 * s2, 3 / 8 * s2**2),
        (c2 * (5 * c2 - 3) ** 2 / 4, 3 / 16 * s2 * (5 * c2 - 1) ** 2, 15 / 8 * c2 * s2**2, 5 / 16 * s2**3),
    )[l]
    return np.array([by_m[abs(m)] for m in range(-l, l + 1)])


def higher_splittings(l: int, cos_inclination: Number, a2: Number, a3: Number) -> Array:
    """a2 P2(m) + a3 P3(m) (Schou et al. 1994), less its mean over the power; the first axis is m, from -l to l."""
    m, squared = np.arange(-l, l + 1).reshape(-1, *np.ndim(a2) * [1]), l * (l + 1)
    shifts = a2 * (3 * m**2 - squared) / (2 * l - 1)
    if l > 1:
        shifts += a3 * (5 * m**3 - (3 * squared - 1) * m) / ((l - 1) * (2 * l - 1))
    return shifts - np.sum(multiplet_shares(l, cos_inclination) * shifts, axis=0)
