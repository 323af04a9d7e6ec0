"""What is expected of mixed modes, before a star's own peaks are seen. Offsets in frequency are in dnu unless stated.

A number without a source is a round value that spans the published giants of Corsaro et al. (2015) and Kallinger
(2019), and the subgiants of Li et al. (2023). `scripts/validate.py` checks the errors and odds that they give.
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.prior.table import PriorTable

LEARNT_CORES = Path(__file__).with_name("cores.json")


class Normal(NamedTuple):
    mean: float
    sigma: float


class LogNormal(NamedTuple):
    median: float
    sigma: float  # of the natural logarithm

    @property
    def ln(self) -> Normal:
        return Normal(float(np.log(self.median)), self.sigma)


@dataclass(frozen=True, kw_only=True)
class CorePrior:
    """Of the mixed modes in one evolutionary state."""

    q: LogNormal
    q_slope: float  # the sigma of d ln q / d ln nu
    d01: Normal
    d01_slope: float  # the sigma of its change from one order to the next
    p_scatter: LogNormal  # of the pure p modes about their ridge
    g_scatter: LogNormal  # of single modes about the relation, in g-mode spacings
    glitch: LogNormal  # the rms of the smooth departure of the g modes, in their spacings
    core: LogNormal  # uHz: the splitting of the g modes
    fastest_core: float  # uHz: the largest that is searched
    unsplit: float  # the chance that each multiplet shows as one peak
    patterned: float  # the chance that its peaks follow a pattern at all
    magnetic: float = 0.0  # the chance of a field that shifts the g modes
    eps_g: Normal | None = None


# q: Mosser et al. (2017). Splittings: Gehan et al. (2018) and Mosser et al. (2012). eps_g: Mosser et al. (2018).
# Fields: Hatt et al. (2024).
CORES = {
    "RGB": CorePrior(
        q=LogNormal(0.135, 0.3),
        q_slope=0.5,
        d01=Normal(-0.02, 0.025),
        d01_slope=0.003,
        p_scatter=LogNormal(0.002, 0.8),
        g_scatter=LogNormal(0.003, 1.2),
        glitch=LogNormal(0.004, 1.5),
        core=LogNormal(0.35, 0.7),
        fastest_core=3.5,
        unsplit=0.15,
        patterned=0.5,
        magnetic=0.08,
        eps_g=Normal(0.27, 0.08),
    ),
    "CHeB": CorePrior(
        q=LogNormal(0.27, 0.28),
        q_slope=0.5,
        d01=Normal(-0.02, 0.03),
        d01_slope=0.003,
        p_scatter=LogNormal(0.003, 0.8),
        g_scatter=LogNormal(0.02, 0.9),
        glitch=LogNormal(0.035, 0.6),
        core=LogNormal(0.06, 0.7),
        fastest_core=0.3,
        unsplit=0.6,
        patterned=0.5,
    ),
    "subgiant": CorePrior(
        q=LogNormal(0.28, 0.5),
        q_slope=1.0,
        d01=Normal(0.0, 0.035),
        d01_slope=0.005,
        p_scatter=LogNormal(0.005, 0.8),
        g_scatter=LogNormal(0.01, 1.0),
        glitch=LogNormal(0.005, 1.0),
        core=LogNormal(0.4, 0.8),
        fastest_core=1.5,
        unsplit=1.0,
        patterned=0.9,
    ),
}
# From this dnu, in uHz, to the next, a red giant's prior passes from that of the RGB to that of a subgiant.
YOUNG_RGB_DNU = (17.0, 30.0)
# eps_g is an angle, and is reported on the turn that starts here. The model giants of Christensen-Dalsgaard et al.
# (2020) and Ball et al. (2018) give -0.13 to 0.28, and on that turn their orders are n_p - n_g = s - g + 1.
LOWEST_EPS_G = -0.4
UNUSUAL_EPS_G = 0.15  # the share of RGB stars whose eps_g may be anything, as after a glitch or in a magnetic core
GLITCH_TERMS, GLITCH_KNEE = 24, 5.0  # cosines across the range of period; the k-th has a power of 1 / (knee^2 + k^2)
ENVELOPE_SPLITTING = Normal(0.05, 0.15)  # uHz, in a giant
# In uHz at numax: the asymmetry and the mean shift of a triplet of g modes, with a field (Li et al. 2022) and without.
MAGNETIC_FIELD = {"asymmetry": Normal(0.03, 0.12), "magnetic_shift": Normal(0.07, 0.08)}
NO_FIELD = dict.fromkeys(MAGNETIC_FIELD, Normal(0.0, 0.002))
WEAKEST_FIELD = 0.005  # a start with a larger asymmetry is fitted as one with a field
# Coupled modes: each g mode's departure from even spacing, in spacings, and the scatter of the ln of its coupling.
G_MODE_OFFSET, COUPLING_SCATTER = LogNormal(0.02, 1.0), LogNormal(0.18, 0.5)
G_MODE_BEND = 1.0  # the sigma of the second-order term, in spacings
COUPLED_RESIDUAL = LogNormal(0.002, 0.8)  # in g-mode spacings
MOST_COUPLED_G_MODES = 60  # beyond this many, one peak cannot place each

# The share of stars with an avoided crossing in their envelope, by dnu. The table's subgiant models end at 80 uHz.
SUBGIANT_SHARE = {30.0: 1.0, 35.0: 0.995, 45.0: 0.9, 55.0: 0.6, 65.0: 0.35, 80.0: 0.1, 100.0: 0.005}

# The peaks. Densities are over the mean density of dipoles that stand out.
EVEN_SHARE = 0.25  # of those dipoles, that lie anywhere and do not follow the power
OFF_PATTERN = LogNormal(0.06, 0.9)  # the odds that a dipole ignores the pattern
SPREAD_SIGMA = 0.5  # of the ln of the q that describes how far dipoles without a pattern spread
EVEN_ODDS_GAIN = 5.0  # at this gain in ln L a peak is as likely noise as a dipole
# Half as many dipoles stand out where a radial mode has this height over the background, but never fewer than a share.
HALF_SEEN_HEIGHT, LEAST_SEEN = 2.0, 0.03
UNKNOWN_DENSITY, UNKNOWN_POWER = 0.02, 0.05  # of peaks with no known cause, and their power over a radial mode's
STRONG_UNKNOWN = 0.05  # the share of those that may have any power
LEFTOVER_HEIGHT = 0.25  # of the background: a lower peak may be an error in its level
SUREST_PEAK, HALF_SEEN_GAIN = 0.95, 12.0  # the chance that a strong multiplet has a peak; half at this expected gain
# The scatter of a multiplet's ln power about the envelope; and the variance that noise adds, times its gain in ln L.
POWER_SCATTERS, POWER_NOISE = (0.2, 0.3, 0.45, 0.7, 1.0), 1.0
OCTUPOLE_DENSITY, OCTUPOLE_SIGMA = 1.5, 0.03  # at the place of l=3, and its Gaussian reach
BESIDE_OCTUPOLE = 0.2  # the share of that which is left once the l=3 line itself is fitted
SECOND_PEAK = 0.1  # the chance that a fitted mode shows as a second peak too
QUADRUPOLE_DENSITY = 1.3  # of mixed l=2 modes, at the pure one
QUADRUPOLE_REACH = {10.0: 0.03, 18.0: 0.035, 30.0: 0.08, 45.0: 0.1}  # its Lorentzian half width, by dnu
# The coupling of l=2 is about this share of q^2, up to a limit. G modes closer than so many line widths are blended.
QUADRUPOLE_COUPLING, STRONGEST_QUADRUPOLE_COUPLING, BLENDED_WIDTHS = 0.5, 0.03, 5.0
AVOIDED_CROSSING = 0.03  # the lesser of a subgiant's two mixed l=2 modes keeps about this far from the pure one
LINE_SHAPE_DENSITY = 3.0  # on a p mode, of what its model misses
LEFTOVER_DENSITY, LEFTOVER_POWER = 3.0, 0.08  # of what the background misses: as broad as a radial mode, and this faint
POWER_MARGIN = 3.0  # a peak with this many times the expected power of a degree is half as likely to have that degree
MULTIPLET_REACH = {40.0: 2.2, 60.0: 6.5, 100.0: 10.0}  # uHz, by dnu: closer peaks are one multiplet
MULTIPLET_WIDTHS = 1.5  # and so are those within this many radial line widths

# The walk of a helium-burning star's phase. Its trials of rotation are the splitting, in g-mode spacings at numax, and
# the share of m=0 in the power. Those of the coupling are ln q, in sigmas, and the change of d01; the last is central.
WALK_ROTATIONS = np.array(
    [(0, 1), *((split, share) for split in (0.07, 0.13, 0.19, 0.25, 0.32) for share in (0.05, 0.45))]
)
WALK_COUPLINGS = np.array([*((z, d01) for z in (-1.2, 0, 1.2) for d01 in (-0.024, -0.008, 0.008, 0.024)), (0, 0)])
# A glitch is the scale of the phase's step from one g mode to the next, in turns, and the share of its departure that
# the phase keeps. A free walk keeps all.
WALK_GLITCHES, FREE_STEPS = ((0.018, 0.5), (0.022, 0.85), (0.035, 0.85), (0.04, 0.95), (0.08, 0.8)), (0.02, 0.05)
DRIFTS = (0.03, 0.06, 0.12)  # a strong glitch instead gives each radial order a spacing that is off by so much, in ln
COMB_BLUR, SPOILT_CELLS = 0.025, 0.003  # a line's least half width, in turns; the share of modes that lie anywhere
COMB_SMOOTHNESS, SPIKINESS = 5.0, 4.0  # k of the rough likelihood; and the bins that count as one, without a comb
FAINTEST_COMB = 0.12  # the dipoles' mean height over the background, below which an order is left out

# The p modes about the identified pattern.
RADIAL_SCATTER, QUADRUPOLE_SCATTER = 0.012, 0.01
# A subgiant's radial modes about the smooth pattern, and how that grows with the square of the distance from numax, in
# envelope widths. A mixed mode may be the stronger peak, so no peak counts for more than the last, in ln L.
SMOOTH_SCATTER, SMOOTH_GROWTH, STRONGEST_CLAIM = 0.015, 0.1, 8.0
LINE_SCATTER = (0.4, 0.5)  # of the ln of a p mode's width, and of its power
DWARF_D01, DWARF_D01_SLOPE = Normal(0.025, 0.02), 0.002  # Lund et al. (2017)
RIDGE_PEAK_SCATTERS = (0.002, 0.004, 0.008, 0.016)  # of a peak about the l=1 ridge
ON_RIDGE = 0.06  # a peak this near the ridge is that order's dipole

# The rows of the mode list. The sigmas of widths and amplitudes are of their ln.
HALF_SHOWN_GAIN = 6.0  # a strong predicted mode has even odds of showing, and one of this expected gain half those
MIXED_WIDTH_SIGMA, MIXED_AMPLITUDE_SIGMA = 0.5, 0.35  # of one mode about the pattern's value
SHARED_WIDTH_SIGMA, SHARED_AMPLITUDE_SIGMA = 0.4, 0.2  # of all of them together
UNSPLIT_WIDTH = 0.02  # uHz: what a splitting too small to see adds to the width of a g mode
CANDIDATE_WIDTH_SIGMA, CANDIDATE_AMPLITUDE_SIGMA = 0.7, 0.55
CANDIDATE_SHARE = 0.6  # of its multiplet's power, in one that stands out among a giant's components
MIXED_QUADRUPOLE_SHARE = 0.2  # 1 - zeta of a mixed l=2 mode that stands out beside its order's main one
FAINTEST_CANDIDATE, NARROWEST_CANDIDATE = 0.25, 0.015  # in radial amplitudes, and in uHz
UNRESOLVED_WIDTH = LogNormal(0.15, 0.5)  # in dnu
UNRESOLVED_AMPLITUDE = LogNormal(0.33, 0.65)  # over that of the order's dipoles
UNRESOLVED_NU_SIGMA = 0.025
DIPOLE_POWER_LIMITS, SUPPRESSED_POWER = (0.1, 2.5), 0.7  # over that of l=0 (Stello et al. 2016)

# A whole l=1 multiplet is split by zeta times the core's splitting, plus the rest times that of the p modes, plus a
# term of its own. All are in uHz.
MULTIPLET_CORE_SPLITTING, OWN_SPLITTING_SIGMA = Normal(0.4, 0.4), 0.05
QUADRUPOLE_SPLITTING = Normal(0.0, 0.15)  # what the core adds to that of an order's l=2 line, whose zeta is not known

# The power in a window around a giant's component: its scatter beyond that of the excitation; the shares of windows
# that their mode may have missed; and the density, in ln power, of the few windows that hold something else.
COMPONENT_SCATTER, MISSED_WINDOWS, SPOILT_WINDOWS = 0.2, (0.0, 0.1, 0.4), 0.007

# The period spacings of the prior table.
HELIUM_DPI1 = 130.0  # s: a giant with a longer period spacing burns helium
GIANT_DNU = 20.0  # uHz: the table's stars below this are giants
GRID_POINTS, UNUSUAL_DPI1 = 400, 0.05  # the second is the share of stars that are like no other
SEQUENCE_RANGE = (-0.3, 0.18)  # in ln, about the RGB's sequence; mergers lie below it
# Towards the subgiants the sequence fans out. With y = ln(dnu / 17), its centre rises by the first times y^2, its
# scatter by the second times y, and the top of its range by the third times y.
FAN = (0.4, 0.15, 0.6)
HELIUM_RANGE, SUBGIANT_RANGE = (HELIUM_DPI1, 420.0), (75.0, 1000.0)
ON_SEQUENCE = {20.0: 0.85, 30.0: 0.5, 45.0: 0.0}  # the share of subgiants whose cores are already degenerate, by dnu
# The number of neighbours in dnu, and the kernel's width in ln dpi1.
HELIUM_KERNEL, SUBGIANT_MODEL_KERNEL, SUBGIANT_STAR_KERNEL = (150, 0.05), (200, 0.12), (10, 0.2)


@dataclass(frozen=True, kw_only=True)
class StatePrior:
    """One state that a star may be in, with the density of its period spacing."""

    state: str
    probability: float
    core: CorePrior
    dpi1_grid: Array  # even in ln
    dpi1_log_prior: Array

    @property
    def typical_dpi1(self) -> float:
        return float(self.dpi1_grid[np.argmax(self.dpi1_log_prior)])


@cache
def learnt_cores() -> dict[str, Any]:
    """What `scripts/learn_cores.py` fits to Kepler's clump stars. It takes the place of the same entries of `CORES`."""
    return json.loads(LEARNT_CORES.read_text("utf-8"))


def core_prior(state: str, dnu: float) -> CorePrior:
    """The RGB's prior passes smoothly into that of the subgiants."""
    if state == "CHeB":
        learnt = learnt_cores()[state]
        return replace(CORES[state], **{key: _like(getattr(CORES[state], key), learnt[key]) for key in learnt})
    young, old, new = np.interp(dnu, YOUNG_RGB_DNU, (0, 1)), vars(CORES["RGB"]), vars(CORES["subgiant"])
    between: dict[str, Any] = {"eps_g": CORES[state].eps_g}
    for name in old.keys() - between.keys():
        between[name] = _like(old[name], (1 - young) * np.array(old[name]) + young * np.array(new[name]))
    return CorePrior(**between)


def _like(example: Any, numbers: Array) -> Any:
    return type(example)(*np.ravel(numbers).tolist())


def state_prior(state: str, probability: float, table: PriorTable, others: Array, dnu: float) -> StatePrior:
    """`others` are the rows of the table that are not the target's own."""
    spacings = {"RGB": _red_giant_branch, "CHeB": _helium_burning, "subgiant": _subgiant}[state]
    grid, density_in_ln = spacings(table, others, dnu)
    density = density_in_ln / grid
    log_prior = np.log(density / np.trapezoid(density, grid))
    core = core_prior(state, dnu)
    return StatePrior(state=state, probability=probability, core=core, dpi1_grid=grid, dpi1_log_prior=log_prior)


def eps_g_log_prior(eps_g: Array, usual: Normal | None) -> Array:
    """A density on the circle."""
    if usual is None:
        return np.zeros_like(eps_g)
    z = ((eps_g - usual.mean + 0.5) % 1 - 0.5) / usual.sigma
    return np.log(UNUSUAL_EPS_G + (1 - UNUSUAL_EPS_G) * np.exp(-0.5 * z**2) / (np.sqrt(2 * np.pi) * usual.sigma))


def log_mean(ln_values: Array, ln_prior: Array | float = 0.0) -> float:
    """The ln of a mean over a grid, with the weights exp(ln_prior)."""
    ln_prior = np.broadcast_to(ln_prior, ln_values.shape)
    top = np.max(ln_values + ln_prior)
    return float(top + np.log(np.sum(np.exp(ln_values + ln_prior - top)) / np.sum(np.exp(ln_prior))))


def by_dnu(values: dict[float, float], dnu: float) -> float:
    return float(np.interp(dnu, list(values), list(values.values())))


def _sequence(table: PriorTable, others: Array, dnu: float) -> tuple[float, float, float]:
    """Degenerate cores follow one sequence in dnu. In ln dpi1: its centre, its scatter, and its top over the centre."""
    rows = others & (table.dpi1 < HELIUM_DPI1) & (table["dnu"] < np.log10(GIANT_DNU))
    line = np.polynomial.Polynomial.fit(table["dnu"][rows], np.log(table.dpi1[rows]), 1)
    scatter = np.std(np.log(table.dpi1[rows]) - line(table["dnu"][rows]))
    young, (rise, spread, top) = max(np.log(dnu / YOUNG_RGB_DNU[0]), 0), FAN
    return line(np.log10(dnu)) + rise * young**2, scatter + spread * young, SEQUENCE_RANGE[1] + top * young


def _about_sequence(offsets: Array, scatter: float) -> Array:
    """Student's distribution with two degrees of freedom, scaled to a mean of 1 on the grid."""
    density = np.sqrt(1 + (offsets / scatter) ** 2 / 2) ** -3
    return density / density.mean()


def _red_giant_branch(table: PriorTable, others: Array, dnu: float) -> tuple[Array, Array]:
    centre, scatter, top = _sequence(table, others, dnu)
    offsets = np.linspace(SEQUENCE_RANGE[0], top, GRID_POINTS)
    return np.exp(centre + offsets), _about_sequence(offsets, scatter)


def _helium_burning(table: PriorTable, others: Array, dnu: float) -> tuple[Array, Array]:
    rows = others & (table.dpi1 > HELIUM_DPI1) & (table["dnu"] < np.log10(GIANT_DNU))
    grid = np.geomspace(*HELIUM_RANGE, GRID_POINTS)
    return grid, _kernel_density(grid, table.dpi1[rows], table["dnu"][rows] - np.log10(dnu), *HELIUM_KERNEL)


def _subgiant(table: PriorTable, others: Array, dnu: float) -> tuple[Array, Array]:
    """The models stop short of the youngest subgiants, so the observed stars count as much as they do."""
    grid = np.geomspace(*SUBGIANT_RANGE, GRID_POINTS)
    models, rows = table.subgiant_models, others & np.isfinite(table.dpi1)
    density = _kernel_density(grid, models[:, 3], models[:, 1] - np.log10(dnu), *SUBGIANT_MODEL_KERNEL)
    stars = _kernel_density(grid, table.dpi1[rows], table["dnu"][rows] - np.log10(dnu), *SUBGIANT_STAR_KERNEL)
    (centre, scatter, _), degenerate = _sequence(table, others, dnu), by_dnu(ON_SEQUENCE, dnu)
    on_sequence = _about_sequence(np.log(grid) - centre, scatter)
    return grid, (1 - degenerate) * (density + stars) / 2 + degenerate * on_sequence


def _kernel_density(grid: Array, dpi1: Array, distance: Array, count: int, bandwidth: float) -> Array:
    nearest = dpi1[np.argsort(abs(distance))[:count]]
    density = np.exp(-0.5 * (np.log(grid[:, None] / nearest) / bandwidth) ** 2).sum(axis=1) + 1e-30
    return density / density.mean() + UNUSUAL_DPI1


def state_name(state: str, dnu: float) -> str:
    """By convention the RGB ends about where the g modes become fewer than the p modes."""
    return "RGB" if state == "subgiant" and dnu < YOUNG_RGB_DNU[1] else state
