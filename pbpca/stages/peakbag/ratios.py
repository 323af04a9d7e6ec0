"""The separation ratios of Roxburgh & Vorontsov (2003), which cancel the surface layers' effect on frequencies."""

import numpy as np

from pbpca.mode_table import ModeTable
from pbpca.records import DETECTED, Array

# Each term is (l, offset in n, coefficient); a ratio is its first sum over its second.
DEFINITIONS = {
    2: ([(0, 0, 8), (2, -1, -8)], [(1, 0, 8), (1, -1, -8)]),
    1: ([(0, -1, 1), (1, -1, -4), (0, 0, 6), (1, 0, -4), (0, 1, 1)], [(1, 0, 8), (1, -1, -8)]),
    10: ([(1, -1, -1), (0, 0, 4), (1, 0, -6), (0, 1, 4), (1, 1, -1)], [(0, 1, 8), (0, 0, -8)]),
}


def separation_ratios(modes: ModeTable, nu_samples: Array) -> dict[str, Array]:
    """r02, r01 and r10 wherever every mode that they need is detected, with their joint covariance."""
    usable = np.flatnonzero((modes.p_detect >= DETECTED) & np.isfinite(modes.n))
    samples = {(int(modes.l[row]), int(modes.n[row])): nu_samples[:, row] for row in usable}
    kinds, orders, ratios = [], [], []
    for kind, (above, below) in DEFINITIONS.items():
        for n in sorted({n for _, n in samples}):
            if all((l, n + offset) in samples for l, offset, _ in above + below):
                top, bottom = (sum(c * samples[l, n + offset] for l, offset, c in terms) for terms in (above, below))
                kinds.append(kind)
                orders.append(n)
                ratios.append(top / bottom)
    if not ratios:
        return {}
    return {
        "ratio_kind": np.array(kinds),
        "ratio_n": np.array(orders),
        "ratio": np.median(ratios, axis=1),
        "ratio_covariance": np.atleast_2d(np.cov(ratios)),
    }
