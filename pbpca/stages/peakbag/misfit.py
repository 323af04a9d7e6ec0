"""Signs that the fitted modes are not what the spectrum holds."""

import numpy as np

from pbpca.mode_table import ModeTable
from pbpca.records import Array
from pbpca.stages.peakbag.layout import Envelope
from pbpca.stages.peakbag.star import Star

WORST_MISFIT = 1.6
LEAST_RADIAL_SHARE = 1 / 6  # of the oscillations' power; a third is usual


def misfit_of(star: Star, envelope: Envelope, model: Array) -> float:
    """The rms of the residuals, in sigma, over stretches of a sixth of an order. A good fit gives about 1."""
    bins = envelope.bins
    starts = np.arange(0, bins.nu.size, max(int(star.dnu / 6 / envelope.step), 4))
    draws = np.add.reduceat(bins.weight, starts)
    excess = np.add.reduceat(bins.weight * (bins.power / model - 1), starts)
    # Beyond a few hundred draws, errors of a few percent in the profiles would count as a misfit.
    return float(np.sqrt(np.mean(excess[draws > 0] ** 2 / (draws + (0.04 * draws) ** 2)[draws > 0])))


def lacks_central_modes(star: Star, modes: ModeTable) -> bool:
    """Whether the data rule out radial modes that the pattern needs, as they do for a comb of something else."""
    central = (modes.l == 0) & (abs(modes.nu - star.numax) < 1.5 * star.dnu)
    return bool(np.any(modes.p_detect[central] < 0.02))


def has_faint_radial_ridge(star: Star, envelope: Envelope, modes: ModeTable) -> bool:
    """Whether the central radial modes hold too little of the power, as mixed modes do when taken for them."""
    radial, bins = star.central_radial(modes), envelope.bins
    inside = (bins.nu > radial.nu.min() - 0.25 * star.dnu) & (bins.nu < radial.nu.max() + 0.75 * star.dnu)
    inside &= bins.weight > 0
    to_power = envelope.unit * envelope.step / star.gain(bins.nu[inside])
    excess = to_power @ (bins.power - envelope.background)[inside]
    noise = np.linalg.norm(to_power * envelope.background[inside] / np.sqrt(bins.weight[inside]))
    return bool(np.sum(radial.amplitude**2) < LEAST_RADIAL_SHARE * (excess - 2 * noise))
