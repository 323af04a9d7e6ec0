"""How the oscillations scale from star to star."""

import numpy as np

from pbpca.records import Array, Number

SOLAR_NUMAX, SOLAR_CUTOFF = 3090.0, 5300.0  # uHz


def acoustic_cutoff(numax: Number) -> Array:
    """The frequency above which no wave is trapped. It scales as numax does (Brown et al. 1991)."""
    return SOLAR_CUTOFF / SOLAR_NUMAX * np.asarray(numax)
