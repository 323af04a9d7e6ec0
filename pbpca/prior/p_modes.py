"""How far real p modes stray from the identified pattern. Frequencies are in dnu, and widths and amplitudes in ln.

The scatters are set a little above those of the published tables of Lund et al. (2017) for dwarfs, Li et al. (2023) for
subgiants and Kallinger (2019) for giants. A mode's own scatter is kept well above its error, so that a measured
frequency owes little to its neighbours.
"""

from dataclasses import dataclass, replace

ByDegree = tuple[float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """Of one parameter: the sigma of each term, for l = 0 to 3."""

    own: ByDegree  # of each mode alone
    ridge: ByDegree  # of all the modes of a degree together
    level: float = 0.0  # of all the modes together
    smooth: float  # of all the degrees together, varying over a few orders: in frequency, the acoustic glitches
    smooth_ridge: ByDegree = (0, 0, 0, 0)  # the same, of one degree


@dataclass(frozen=True, kw_only=True)
class PModePrior:
    nu: Scatter
    width: Scatter
    amplitude: Scatter
    smooth_orders: float  # the length scale of the smooth terms
    max_splitting: float  # uHz; the identification would have resolved a wider one
    asymmetry: float  # the sigma of the lines' asymmetry


DWARF = PModePrior(
    nu=Scatter(
        own=(0.003, 0.003, 0.003, 0.004),
        ridge=(0, 0.01, 0.007, 0.015),
        smooth=0.012,
        smooth_ridge=(0, 0.004, 0.004, 0.005),
    ),
    width=Scatter(own=(0.12, 0.12, 0.12, 0.12), ridge=(0, 0.1, 0.1, 0.1), level=0.35, smooth=0.45),
    amplitude=Scatter(own=(0.08, 0.08, 0.1, 0.15), ridge=(0, 0.25, 0.2, 0.3), level=0.2, smooth=0.14),
    smooth_orders=3.0,
    max_splitting=6.0,
    asymmetry=0.02,  # the size of the Sun's
)
GIANT = PModePrior(
    nu=replace(DWARF.nu, own=(0.01, 0.02, 0.011, 0.011)),
    width=replace(DWARF.width, own=(0.25, 0.5, 0.35, 0.35), ridge=(0, 0.3, 0.3, 0.3)),
    amplitude=replace(DWARF.amplitude, own=(0.15, 0.3, 0.2, 0.3)),
    smooth_orders=2.5,
    max_splitting=1.0,
    asymmetry=0.0,  # mixed modes lie too thickly about the lines to measure it
)
SUBGIANT = replace(
    GIANT,
    nu=replace(GIANT.nu, own=(0.008, 0.02, 0.013, 0.011)),
    width=replace(GIANT.width, own=(0.45, 0.5, 0.5, 0.4)),
    amplitude=replace(GIANT.amplitude, own=(0.25, 0.3, 0.3, 0.3)),
    max_splitting=1.5,
)

# The scatter in frequency and the smooth one in amplitude grow as 1 + OUTWARD_GROWTH z^2, at z envelope widths from
# numax. A mode's own scatter in amplitude grows as that to the power OWN_AMPLITUDE_GROWTH.
OUTWARD_GROWTH, OWN_AMPLITUDE_GROWTH = 0.4, 0.4
# A mode's own scatter in frequency is Student's, with TAIL_FREEDOM degrees of freedom. Each ridge of each star has a
# fitted factor on it, whose ln is half-normal: a ridge may be rougher than the above, and is never smoothed.
TAIL_FREEDOM, ROUGHNESS_SIGMA = 4.0, 0.5
# The true scatter of a ridge about the asymptotic relation lies in this range, in dnu, with a prior that is flat in ln.
RIDGE_SCATTER = (0.0005, 0.05)
WIDTHS_OF_FREEDOM = 0.25  # a broad mode's frequency is free by at least this many of its widths
BLENDED_RIDGE = 0.7  # and the l=2 ridge by this many, since a blend with l=0 leaves d02 poorly known
# A mode stays within so many dnu, which is less than half the way to the other ridge; and within so many of its prior's
# whole sigma, or its heavy tails would let any stronger peak take it.
FURTHEST_SHIFT, FURTHEST_SIGMAS = 0.24, 6.0
GAUSSIAN_CORE = 2.0  # in envelope widths; beyond it, real amplitudes fall no faster than by e in each
WELL_TRAPPED = 0.85  # of the acoustic cut-off; nearer to it waves leak out, and the Sun's ridges merge
REFLECTED_UP_TO = 3.5  # in envelope widths: orders above Nyquist are fitted this far from numax
BELOW_NYQUIST = 0.97  # a star whose numax is under this share of Nyquist has only its modes below Nyquist listed
ROOM_ABOVE_SEEN_SPLITTING = 1.5
# Stars' splittings S spread over decades (Hall et al. 2021), so their prior is 1 / (S + SLOW_SPLITTING x the largest).
SLOW_SPLITTING = 0.05
ORDERS_PER_DEGREE, TREND_DEGREE = 3, 5  # of the polynomials on which the priors are centred, at most

# The published tables hold most l=0,1,2 modes within EXPECTED_WITHIN envelope widths of numax, and these are listed
# whether or not they are seen. They hold under a tenth of the others, which are listed from a p_detect of LISTED_FROM.
EXPECTED_WITHIN, LISTED_FROM = 2.5, 0.8

# By degree, near numax: the ln odds that the mode exists, whether or not it can be seen. They halve at PRECEDENCE_REACH
# envelope widths from numax.
PRECEDENCE, PRECEDENCE_REACH = (8.0, 8.0, 4.0, 0.0), 2.0
ON_TOP = 1.5  # in the surer mode's widths: within this, a lesser mode could stand in for it

# A frequency that a user gives is good to GIVEN_NU_SIGMA dnu or to a line width, and stays within GIVEN_REACH of those.
GIVEN_NU_SIGMA, GIVEN_REACH = 0.003, 3.0
GIVEN_WIDTH_SIGMA, GIVEN_AMPLITUDE_SIGMA = 1.0, 0.8  # of the ln, for a mode that is added or relabelled

# The ln of the background's level at each node. Flattening leaves a less certain one.
BACKGROUND_SIGMA, FLATTENED_BACKGROUND_SIGMA = 0.2, 0.4

# The helium glitch, after Verma et al. (2017) for dwarfs and Vrard et al. (2015) for giants: its depth in acoustic
# radii, its decay, and the sigma of its sine and cosine parts at numax in dnu. The base of the convection zone adds
# OTHER_GLITCHES dnu at numax, and the trend is a polynomial of up to SMOOTH_DEGREE.
GLITCH_DEPTHS, GLITCH_DECAYS, GLITCH_AMPLITUDE = (0.1, 0.45), (0.0, 3.0), 0.007
OTHER_GLITCHES, SMOOTH_DEGREE = 0.0006, 4
