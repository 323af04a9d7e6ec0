"""The significant peaks between the l=0,2 pairs."""

from dataclasses import dataclass

import numpy as np

from pbpca.kernels.mixed_peaks import Patch, reduce_peaks
from pbpca.records import Array
from pbpca.stages.dipoles.ridges import Comb

PENALTY = 4.0  # the gain in log likelihood for which a peak is kept
EVEN_ODDS_GAIN = 5.0  # at this gain a peak is as likely noise as a mode
MOST_PEAKS = 150
STUDENT_68 = 1.2  # the half width of the likelihood's central 68%, in units of its scale
STRAY, OCTUPOLE_STRAY = 0.02, 1.5
LEFTOVER_POWER = 0.08  # of the radial mode's
# Peaks closer than this, in uHz by dnu, are one multiplet. Hotter stars rotate faster.
MULTIPLET_REACH = {40.0: 2.2, 60.0: 6.5, 100.0: 10.0}


@dataclass(frozen=True, kw_only=True)
class Peaks:
    nu: Array
    error: Array
    stray: Array  # the density of such peaks that are not dipoles, relative to that of dipoles

    def __len__(self) -> int:
        return self.nu.size


def find_peaks(comb: Comb, *, multiplets: bool) -> Peaks:
    """With `multiplets`, the components of one rotational multiplet count as one peak."""
    bins = comb.bins
    if bins.nu.size < 20:
        return Peaks(nu=np.empty(0), error=np.empty(0), stray=np.empty(0))
    step, width = bins.nu[1] - bins.nu[0], float(comb.at(comb.width, comb.numax))
    narrowest = 0.35 * max(comb.resolution / step, 1)
    widest = max((2 * width + 1 if multiplets else 0.5 * width) / step, 2 * narrowest)
    baseline, clear = comb.pairs(), clear_of_pairs(comb, bins.nu)
    # Bins under a pair keep their weight, so that what the pair's model misses there becomes a peak there.
    seeds = _seeds(np.where(bins.weight > 0, bins.power, baseline), baseline, bins.weight, narrowest, widest)
    gains = reduce_peaks(seeds, Patch(bins.power, bins.weight, baseline.copy(), narrowest, widest), PENALTY)
    centre, half_width, area = seeds.T
    kept = np.flatnonzero((gains > 0) & clear[np.clip(np.round(centre).astype(int), 0, clear.size - 1)])
    kept = kept[np.argsort(-gains[kept])[:MOST_PEAKS]]
    kept = kept[np.argsort(centre[kept])]
    nu, gains, area, full_width = bins.nu[0] + step * centre[kept], gains[kept], area[kept], 2 * step * half_width[kept]
    # Libbrecht (1992), with a floor for a peak that is not resolved, as the scale of a Student distribution.
    noise = np.pi * half_width[kept] / area
    factor = np.sqrt(1 + noise) * (np.sqrt(1 + noise) + np.sqrt(noise)) ** 3
    error = np.sqrt(factor * full_width * comb.resolution / (4 * np.pi) + (0.15 * comb.resolution) ** 2) / STUDENT_68
    leftover = np.zeros(nu.size)
    if multiplets and nu.size:
        reach = max(float(np.interp(comb.dnu, list(MULTIPLET_REACH), list(MULTIPLET_REACH.values()))), 1.5 * width)
        starts = np.flatnonzero(np.diff(nu, prepend=-np.inf) > reach)
        total, first, second, variance = (np.add.reduceat(area * term, starts) for term in (1, nu, nu**2, error**2))
        nu, gains = first / total, np.add.reduceat(gains, starts)
        # What the model of the pairs or of the background misses is broad and low. A weak dipole is narrow.
        breadth = np.add.reduceat(area * full_width, starts) / total / (comb.at(comb.width, nu) + comb.resolution)
        leftover = 1 / (1 + (total * step / comb.at(comb.area, nu) / (LEFTOVER_POWER * breadth)) ** 4)
        error = np.sqrt(variance / total + 0.2 * np.maximum(second / total - nu**2, 0))
    octupole = (comb.order(nu) - 0.5 + typical_d03(comb) / comb.dnu + 0.5) % 1 - 0.5
    stray = (
        STRAY + 3 * leftover + np.exp(EVEN_ODDS_GAIN - gains) + OCTUPOLE_STRAY * np.exp(-0.5 * (octupole / 0.03) ** 2)
    )
    return Peaks(nu=nu, error=error, stray=stray)


def dipole_power(comb: Comb) -> float:
    """The power between the pairs over that of the radial modes, within two orders of numax."""
    bins, radial = comb.bins, comb.profiles(comb.nu, comb.width, comb.area).sum(axis=0)
    central = (abs(bins.nu - comb.numax) < 2 * comb.dnu) & (bins.weight > 0)
    excess = (bins.power - comb.pairs())[central & clear_of_pairs(comb, bins.nu)]
    return float(excess.sum() / (radial[central].sum() + 1e-30))


def typical_d03(comb: Comb) -> float:
    """In giants and dwarfs alike, l=3 lies a little over twice as far below its place as l=2 does."""
    return 2.2 * comb.d02 if comb.dnu > 20 else 0.28 * comb.dnu


def clear_of_pairs(comb: Comb, nu: Array) -> Array:
    """Mixed quadrupoles spread around the l=2 mode, so its margin is the wider."""
    above = ((comb.order(nu) + 0.5) % 1 - 0.5) * comb.dnu
    margin = np.clip(1.5 * comb.at(comb.width, nu) + comb.resolution, 0.03 * comb.dnu, 0.15 * comb.dnu)
    return (above > margin) | (above < -1.3 * comb.d02 - margin)


def _seeds(power: Array, baseline: Array, weight: Array, narrowest: float, widest: float) -> Array:
    """Every local maximum that stands out at some smoothing, the sharpest first."""
    seeds, taken = [], np.zeros(power.size, bool)
    for half_width in np.geomspace(narrowest, widest, 4):
        reach = min(int(3 * half_width), (power.size - 1) // 2)
        window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / half_width) ** 2)
        level = np.convolve(power / baseline, window / window.sum(), "same")
        draws = weight * window.sum() ** 2 / (window @ window)
        stands_out = (level > 1) & (draws * (level - 1 - np.log(level + 1e-30)) > 0.8 * PENALTY)
        summit = (level >= np.roll(level, 1)) & (level > np.roll(level, -1))
        found = np.flatnonzero(stands_out & summit & (np.convolve(taken, np.ones(window.size), "same") == 0))
        taken[found] = True
        area = (level[found] - 1) * baseline[found] * window.sum()
        seeds.append(np.column_stack([found, np.full(found.size, half_width), area]))
    joined = np.vstack(seeds)
    return joined[np.argsort(joined[:, 0])]
