"""Looks for the l=0,2 pairs of a second star, whose envelope overlaps the first one's."""

import numpy as np

from pbpca.binning import even_edges
from pbpca.curves import background
from pbpca.mode_table import ModeTable
from pbpca.records import Array
from pbpca.stages.peakbag.star import Star

PHASES, OWN_PHASES = 64, 20
NEAREST, FURTHEST = 0.07, 0.35  # in ln dnu; nearer, the star's own mixed modes mimic a comb
CLEAR_COMB = 3.6
# ln odds of a blend, by logistic regression on 36 simulated blends and 218 single giants. Each clue has its value in
# a typical single giant, and its weight.
SINGLE_LN_ODDS = -4.5
COMB, LN_CONTRAST, LN_ENVELOPE, LN_BLURRING = (2.3, 2.4), (np.log(0.7), -5.5), (np.log(0.22), 7.1), (0.1, 4.3)


def is_blend(star: Star, modes: ModeTable) -> bool:
    """Whether a second star shows by its comb or, where that is weak, by what it does to a giant's own modes."""
    comb = second_comb(star, modes)
    if comb > CLEAR_COMB or star.has_multiplets or star.spectrum.flattened:
        return comb > CLEAR_COMB
    numax = np.array(star.numax)
    granulation = background(star.identified, numax) - star.identified.arrays["curve_white"][0]
    # The other star adds granulation and widens the envelope, and its peaks blur the smooth pattern's lines.
    clues = (
        (comb, COMB),
        (np.log(star.gain(numax) * star.amplitude(numax) ** 2 / star.dnu / max(granulation, 1e-30)), LN_CONTRAST),
        (np.log(star.sigma / star.numax**0.88), LN_ENVELOPE),
        (np.log(star.width(numax) / np.median(star.central_radial(modes).width)), LN_BLURRING),
    )
    return bool(SINGLE_LN_ODDS + sum(weight * (value - typical) for value, (typical, weight) in clues) > 0)


def second_comb(star: Star, modes: ModeTable) -> float:
    """The weaker of the two ridges, in sigma, of the best pair at another dnu. Single stars give 2 to 3."""
    if star.spectrum.resolution > star.d02 / 3:
        return 0.0
    nu, excess, weight = _leftover(star, modes)
    phases = (np.arange(PHASES)[:, None] - np.arange(PHASES) + PHASES // 2) % PHASES / PHASES - 0.5
    width = np.linalg.norm([float(star.width(star.numax)) / star.dnu, star.spectrum.resolution / star.dnu, 0.03])
    line = 1 / (1 + (2 * phases / width) ** 2)
    line -= line.mean()
    ln_ratios = np.arange(-FURTHEST, FURTHEST, 0.006 * star.dnu / star.sigma)
    ridges = np.empty((ln_ratios.size, PHASES))
    for row, ratio in enumerate(np.exp(ln_ratios)):
        offset = nu - star.numax * ratio**1.3
        envelope, orders = np.exp(-0.5 * (offset / (1.3 * star.sigma * ratio)) ** 2), offset / (star.dnu * ratio)
        phase = np.rint((orders - star.identified.values["alpha"] / 2 * orders**2) * PHASES).astype(int) % PHASES
        signal, variance = (np.bincount(phase, weight * envelope * part, PHASES) for part in (excess, envelope))
        ridges[row] = signal @ line / np.sqrt(variance @ line**2 + 1e-9)
    ridges /= ridges.std() + 1e-9
    pair = round(star.d02 / star.dnu * PHASES)
    quadrupole = np.max([np.roll(ridges, pair + slack, axis=1) for slack in (-1, 0, 1)], axis=0)
    return float(np.minimum(ridges, quadrupole)[abs(ln_ratios) > NEAREST].max())


def _leftover(star: Star, modes: ModeTable) -> tuple[Array, Array, Array]:
    """The binned spectrum less all that is smooth or repeats with the star's own dnu, and its inverse variance.

    Logs of the power favour broad peaks over the tall, narrow mixed modes.
    """
    spectrum = star.spectrum
    edges = even_edges(spectrum, 0.45 * star.numax, 1.75 * star.numax, star.dnu / 50)
    span, starts = slice(edges[0], edges[-1]), edges[:-1] - edges[0]
    frequency, usable = spectrum.frequency[span], spectrum.weight[span] > 0
    pairs = modes[((modes.l % 2 == 0) | star.has_pure_dipoles) & (modes.p_detect > 0.5)]
    for centre, reach in zip(pairs.nu, 1.5 * pairs.width + spectrum.resolution + 0.01 * star.dnu, strict=True):
        usable[slice(*np.searchsorted(frequency, [centre - reach, centre + reach]))] = False
    nu, count = np.add.reduceat(frequency, starts) / np.diff(edges), np.add.reduceat(usable, starts, dtype=float)
    logs = usable * np.log1p(spectrum.power[span] / np.repeat(background(star.identified, nu), np.diff(edges)))
    excess, weight = np.add.reduceat(logs, starts) / np.maximum(count, 1), count / max(count.max(), 1)
    kernel = np.hanning(min(int(2 * star.dnu / (nu[1] - nu[0])) | 1, nu.size))
    excess -= np.convolve(weight * excess, kernel, "same") / (np.convolve(weight, kernel, "same") + 1e-9)

    phase = (star.order(nu) % 1 * OWN_PHASES).astype(int)
    envelope = np.exp(-0.25 * ((nu - star.numax) / star.sigma) ** 2)

    def repeating(values: Array) -> Array:
        return np.bincount(phase, weight * envelope * values, OWN_PHASES) / (
            np.bincount(phase, weight * envelope**2, OWN_PHASES) + 1e-9
        )

    excess -= envelope * repeating(excess)[phase]
    quiet = 2.2 * np.median(excess**2) + 1e-9
    extra = np.maximum(repeating(excess**2 - quiet), 0)
    extra = (extra + np.roll(extra, 1) + np.roll(extra, -1)) / 3
    return nu, excess, weight / (quiet + envelope * extra[phase])
