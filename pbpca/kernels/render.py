"""The chain's state, and its model spectrum: a sum of terms, each of which touches only the bins near it.

A term is what one move changes: a mode, a node of the background, or a parameter of the whole star. The last kind has
one value and no power of its own, and `draw` reads it by name.
"""

from collections import namedtuple
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.jit import helper, kernel
from pbpca.kernels.profiles import EVEN, LN_STRENGTH_STEP, LN_WIDTH_STEP, NARROWEST, ODD, PHASES, STRENGTHS
from pbpca.kernels.rotation import higher_splitting, multiplet_share
from pbpca.kernels.vector import f32, log32

NU, LN_WIDTH, LN_AMPLITUDE, SPLITTING = range(4)  # of a mode; a node has its place, its spacing and its level
SIZE = 4
# `stages.peakbag.density.star_parameters` gives each its prior and its meaning. `STAR.name` is the index of its term.
STAR_PARAMETERS = ("splitting", "inclination", "asymmetry", "a2_ratio", "a3_ratio")
STAR: Any = namedtuple("STAR", STAR_PARAMETERS)(*range(-len(STAR_PARAMETERS), 0))  # type: ignore[misc]
POWER, WEIGHT, BACKGROUND, MODEL, TRIAL = range(5)  # the rows of `Model.bins`
TYPICAL_ASYMMETRY = 0.67  # in sigma
BLOCK = 16  # a term's bins start and end on multiples of this, so that its loops are whole vectors

u = np.uintp  # an index that cannot be negative lets a loop vectorise
Term: TypeAlias = Any  # one record of TERM
Terms: TypeAlias = Any  # a record array of them
TERM = np.dtype(
    [
        # Its prior.
        ("centre", "f8", SIZE),  # given the shared terms
        ("precision", "f8", SIZE),  # 0 where flat
        ("low", "f8", SIZE),
        ("high", "f8", SIZE),
        ("ln_norm", "f8"),  # of the density of its frequency, width and amplitude
        ("ln_odds", "f8"),
        # Its place in the model.
        ("gain", "f8"),  # from its squared amplitude to its power, summed over the bins
        ("ln_noise", "f8"),  # of a bin near it
        ("splitting_share", "f8"),
        ("asymmetry_sigma", "f8"),
        ("degree", "i8"),  # of its multiplet; 0 for one line
        ("group", "i8", 2),  # the run of `Model.groups` that a change in it redraws
        # Its state, and the proposed one. Between moves the two are equal.
        ("value", "f8", SIZE),
        ("trial", "f8", SIZE),
        ("slot", "i8"),  # which of its two rows of `Model.parts` is the accepted one
        ("first", "i8", 2),  # by slot: its bins
        ("end", "i8", 2),
        # Its proposals.
        ("step", "f8", SIZE),
        ("guess", "f8", SIZE),  # its posterior, given the shared terms, is about N(guess + slope centre, spread^2)
        ("slope", "f8", SIZE),
        ("spread", "f8", SIZE),  # 0 where that is not known
        ("trust", "f8"),  # the share of jumps that are drawn from that approximation
        ("death", "f8"),  # the share of its jumps that propose its absence
        ("walks", "f8"),  # in a sweep
        ("jumps", "f8"),
        ("mirrors", "f8"),
        ("half_turns", "f8"),
        ("is_free", "u1", SIZE),  # numba has no nested array of booleans
        ("present", "?"),
        ("trial_present", "?"),
        ("is_node", "?"),
        ("is_excluded", "?"),  # whether `Chain.exclusions` names it
    ],
    align=True,
)


class Model(NamedTuple):
    """What is needed to draw the terms and to weigh a change in them."""

    terms: Array  # a record array of TERM
    groups: Array  # indices of terms; a move redraws one run of them
    bins: Array  # float32
    parts: Array  # float32: (2 term + slot) x bins from its first
    table: Array  # as in `Profiles`
    extent: Array
    start: float  # the centre of the first bin
    step: float
    nyquist: float
    slow_splitting: float
    higher_splitting: float  # the sigma of a2 and a3, over the common splitting


@helper
def bin_of(nu: float, start: float, step: float, nyquist: float) -> float:
    """Where `binning.folded` puts it, in bins."""
    return (min(nu, 2 * nyquist - nu) - start) / step


@helper
def of_star(model: Model, parameter: int) -> float:
    """The trial value of one of `STAR`."""
    return model.terms[parameter].trial[0]


@helper
def splittings_of(model: Model, term: Term) -> tuple[float, float, float]:
    """a1, a2 and a3. Only a pure p mode has the last two."""
    if term.splitting_share == 0:
        return term.trial[SPLITTING], 0.0, 0.0
    common = model.slow_splitting * (np.exp(of_star(model, STAR.splitting)) - 1)
    sigma = model.higher_splitting * common * (term.splitting_share == 1)
    a2, a3 = sigma * of_star(model, STAR.a2_ratio), sigma * of_star(model, STAR.a3_ratio)
    return term.trial[SPLITTING] + term.splitting_share * common, a2, a3


@helper
def claim_bins(term: Term, low: float, high: float, count: int, room: int) -> tuple[int, int]:
    """Give the term's spare slot the whole blocks that cover `low` to `high`."""
    first = min(max(int(low), 0) // BLOCK * BLOCK, count)
    end = min(max(int(high), 0) // BLOCK * BLOCK + BLOCK, count, first + room)
    term.first[1 - term.slot], term.end[1 - term.slot] = first, end
    return first, end


@helper
def draw(model: Model, index: int) -> None:
    """Put a term's power, at its trial values, into its spare slot."""
    term, parts, table = model.terms[index], model.parts, model.table
    out, count, room = u(2 * index + 1 - term.slot), model.bins.shape[1], parts.shape[1]
    if not (term.trial_present and term.gain > 0):
        term.first[1 - term.slot], term.end[1 - term.slot] = count, 0
        return
    power, width = term.gain * np.exp(2 * term.trial[LN_AMPLITUDE]), term.trial[LN_WIDTH]
    middle = bin_of(term.trial[NU], model.start, model.step, model.nyquist)
    if term.is_node:
        spacing = np.exp(width) / model.step
        first, end = claim_bins(term, middle - spacing, middle + spacing, count, room)
        level, slope, offset = f32(power), f32(1 / spacing), f32(first - middle)
        for i in range(u(end - first)):
            hat = max(f32(1) - slope * abs(f32(np.int32(i)) + offset), f32(0))
            parts[out, i] = level * hat * model.bins[BACKGROUND, u(first) + i]
        return

    place = min(max((width - np.log(NARROWEST * model.step)) / LN_WIDTH_STEP, 0.0), table.shape[1] - 1.0001)
    row, reach = int(place), table.shape[3] // 2
    wide, asymmetry = place - row, term.asymmetry_sigma * of_star(model, STAR.asymmetry)
    splitting, a2, a3 = splittings_of(model, term)
    cos_i = of_star(model, STAR.inclination)
    strength = (2 * term.trial[LN_AMPLITUDE] - term.ln_noise) / LN_STRENGTH_STEP + 1
    extent = model.extent[EVEN, row + 1, int(min(max(strength, 0.0), STRENGTHS - 1.0))]
    if term.asymmetry_sigma > 0:  # by its prior: a reach that followed its value would roughen the likelihood
        strength += np.log(term.asymmetry_sigma * TYPICAL_ASYMMETRY) / LN_STRENGTH_STEP
        extent = max(extent, model.extent[ODD, row, int(min(max(strength, 0.0), STRENGTHS - 1.0))])
    half = min(extent + term.degree * (abs(splitting) + abs(a2) + abs(a3)) / model.step, room / 2 - BLOCK)
    first, end = claim_bins(term, middle - half, middle + half, count, room)
    for i in range(u(end - first)):
        parts[out, i] = 0
    for m in range(-term.degree, term.degree + 1):
        shift = m * splitting + higher_splitting(term.degree, m, cos_i, a2, a3)
        position = bin_of(term.trial[NU] + shift, model.start, model.step, model.nyquist)
        centre = int(np.floor(position))
        phase = min(int((position - centre) * PHASES), PHASES - 1)
        late = (position - centre) * PHASES - phase
        share = multiplet_share(term.degree, m, cos_i)
        begin = max(centre - reach, first)
        size, to, at = u(max(min(centre + reach + 1, end) - begin, 0)), u(begin - first), u(begin - centre + reach)
        # Linear in the width and in the position.
        narrow, broad = power * share * (1 - wide), power * share * wide
        a, b, c, d = f32(narrow * (1 - late)), f32(narrow * late), f32(broad * (1 - late)), f32(broad * late)
        j, k, p, q = u(row), u(row + 1), u(phase), u(phase + 1)
        for i in range(size):
            lower = a * table[EVEN, j, p, at + i] + b * table[EVEN, j, q, at + i]
            parts[out, to + i] += lower + c * table[EVEN, k, p, at + i] + d * table[EVEN, k, q, at + i]
        if asymmetry != 0:  # a small term, for which the nearest entry serves
            a, j, p = f32(power * share * asymmetry), u(row + (wide > 0.5)), u(phase + (late > 0.5))
            for i in range(size):
                parts[out, to + i] += a * table[ODD, j, p, at + i]


@helper
def add_part(bins: Array, parts: Array, term: Term, index: int, slot: int, sign: float) -> None:
    """Add one slot's power to the trial model, or take it away."""
    first, row, factor = u(term.first[slot]), u(2 * index + slot), f32(sign)
    for i in range(u(max(term.end[slot] - term.first[slot], 0))):
        bins[TRIAL, first + i] += factor * parts[row, i]


@helper
def copy_bins(bins: Array, source: int, target: int, first: int, end: int) -> None:
    for i in range(u(first), u(end)):
        bins[u(target), i] = bins[u(source), i]


@helper
def likelihood_ratio(bins: Array, first: int, end: int) -> float:
    """ln L of the trial model less that of the accepted one, where they differ in these bins alone."""
    change = f32(0)
    for i in range(u(first), u(end)):
        before, after = max(bins[MODEL, i], f32(1e-12)), max(bins[TRIAL, i], f32(1e-12))
        inverse = f32(1) / (after * before)
        change += bins[WEIGHT, i] * (log32(before * before * inverse) + bins[POWER, i] * (after - before) * inverse)
    return float(change)


@helper
def accept_or_undo(model: Model, begin: int, end: int, threshold: float) -> bool:
    """Accept the trial values of `groups[begin:end]` if they raise ln L by more than `threshold`, or else undo them."""
    terms, groups, bins = model.terms, model.groups, model.bins
    is_accepted, first, last = threshold < np.inf, bins.shape[1], 0
    if is_accepted:
        for member in range(begin, end):
            draw(model, groups[member])
            term = terms[groups[member]]
            first, last = min(first, term.first[0], term.first[1]), max(last, term.end[0], term.end[1])
        copy_bins(bins, MODEL, TRIAL, first, last)
        for member in range(begin, end):
            term = terms[groups[member]]
            add_part(bins, model.parts, term, groups[member], term.slot, -1.0)
            add_part(bins, model.parts, term, groups[member], 1 - term.slot, 1.0)
        is_accepted = likelihood_ratio(bins, first, last) > threshold
    if is_accepted:
        copy_bins(bins, TRIAL, MODEL, first, last)
    for member in range(begin, end):
        term = terms[groups[member]]
        if is_accepted:
            term.slot, term.present = 1 - term.slot, term.trial_present
        term.trial_present = term.present
        for k in range(SIZE):
            term.value[k] = term.trial[k] = term.trial[k] if is_accepted else term.value[k]
    return is_accepted


@kernel
def redraw(model: Model) -> None:
    """Every term afresh, which also clears the rounding that the running model gathers."""
    model = borrowed(model)
    bins = model.bins
    for i in range(bins.shape[1]):
        bins[TRIAL, i] = 0
    for index in range(len(model.terms)):
        draw(model, index)
        term = model.terms[index]
        term.slot = 1 - term.slot
        add_part(bins, model.parts, term, index, term.slot, 1.0)
    copy_bins(bins, TRIAL, MODEL, 0, bins.shape[1])
