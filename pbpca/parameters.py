"""The parameters of the identification model, by name, with the priors that the table of stars does not give.

Values, means and sigmas are in log10 unless the parameter is linear. A tuple gives values at the last of `AT_NUMAX`.
For giants, `prior/learnt.json` takes the place of the `offset`, `bias` and `prior` of the parameters that it names.
"""

import math
from collections import namedtuple
from collections.abc import Sequence
from typing import Any, NamedTuple

BACKGROUND, HUMP, COMB = range(3)  # the hypotheses: no oscillations; their envelope alone; their peaks
ABSENT = -30.0  # log10 of a term that a model leaves out

# Luminous giants, the clump, the foot of the giant branch, subgiants, and then dwarfs with one l=1 mode an order.
AT_NUMAX = (15.0, 40.0, 250.0, 700.0, 1000.0, 1400.0)

ByNumax = float | tuple[float, ...]


class Parameter(NamedTuple):
    name: str
    needed_from: int | None  # the simplest hypothesis whose spectrum depends on it
    is_linear: bool = False
    # For a column of the table: the least scatter that is added to the latent space's. The table's values were
    # themselves fitted in a latent space, and scatter less than the published values of real stars do.
    offset: float = 0.0
    # What the default model adds to a column: the mean by which the fits of bright, well-observed stars exceed it.
    bias: ByNumax = 0.0
    prior: tuple[ByNumax, ByNumax] | None = None  # a normal's mean and sigma, for the others
    in_paper: float = 0.0  # where the paper's model holds it
    bounds: tuple[float, float] = (-math.inf, math.inf)  # which the parameter approaches as a tanh does


def _positions(kind: str, names: Sequence[str]) -> Any:
    """Each name's place in a vector, as in `INDEX.dnu`. Kernels take these as constants."""
    return namedtuple(kind, names)(*range(len(names)))


HIGHER_SPLITTING = 0.15  # the sigma of a2 and a3, over the splitting; three times the Sun's a3
HARVEY_EXPONENT = (1.0, 6.0)  # 2 for an exponential decay, near 4 in real stars (Kallinger et al. 2014)

REGISTRY = (
    Parameter("numax", HUMP),
    Parameter("dnu", HUMP, offset=0.012),
    Parameter("epsilon", COMB, is_linear=True, offset=0.045),
    Parameter("d02", COMB, offset=0.045),
    Parameter("alpha", COMB, offset=0.15, bias=(0.15, 0.2, 0.2)),
    Parameter("env_height", HUMP, offset=0.3, bias=0.45),  # the table's is over the white noise too
    Parameter("env_width", HUMP, offset=0.06, bias=(0.06, 0.08, 0.08)),
    Parameter("mode_width", HUMP, offset=0.14),
    Parameter("teff", None, offset=0.005),
    Parameter("bp_rp", None, is_linear=True, offset=0.1),  # the table's still hold some reddening
    Parameter("gran_power", BACKGROUND, offset=0.1),
    Parameter("gran1_nu", BACKGROUND, offset=0.05),
    Parameter("gran1_exp", BACKGROUND, is_linear=True, offset=0.4, bounds=HARVEY_EXPONENT),
    Parameter("gran2_nu", BACKGROUND, offset=0.06),
    Parameter("gran2_exp", BACKGROUND, is_linear=True, offset=0.4, bounds=HARVEY_EXPONENT),
    # The spectrum itself sets the priors of these five.
    Parameter("inst_power", BACKGROUND),
    Parameter("inst_nu", BACKGROUND),
    Parameter("inst_exp", BACKGROUND, is_linear=True),
    Parameter("white", BACKGROUND),
    Parameter("gran_excess", None),  # gran_power over that of like stars: a unit, or the light of neighbours
    Parameter("dnu_correction", None, prior=(0.0, 0.005)),  # dnu over what the mean density gives
    # The l=1 ridge: its power over l=0, and its offset and extra width in dnu. A fifth of giants have suppressed
    # dipoles (Stello et al. 2016), but nothing raises them: the bound skews the prior about a power of 1.2 to 1.5.
    # The offsets are those of Mosser et al. (2011) and Lund et al. (2017).
    Parameter("dipole_power", HUMP, prior=((0.45, 0.55, 0.6), (0.5, 0.35, 0.25)), in_paper=ABSENT, bounds=(-2.0, 0.4)),
    Parameter("dipole_offset", COMB, is_linear=True, prior=((0.48, 0.47, 0.465), (0.06, 0.035, 0.02)), in_paper=0.5),
    Parameter("dipole_width", COMB, prior=((-1.0, -1.9, -2.8), (0.6, 0.7, 0.5)), in_paper=ABSENT),
    Parameter("width_slope", COMB, is_linear=True, prior=(2.3, 1.2)),  # d ln width / d ln nu
    Parameter("reflection", BACKGROUND),  # the share of the power above Nyquist that is folded back
    # Powers over l=0. The instrument's visibilities are added to these means.
    Parameter("quadrupole_power", HUMP, prior=((0.03, 0, 0), 0.09), in_paper=math.log10(0.7)),
    # Left any freer, l=3 could stand in for the l=2 modes of a fast rotator whose ridges were swapped.
    Parameter("octupole_power", HUMP, prior=(0.0, (0.15, 0.04, 0.04, 0.04)), in_paper=ABSENT),
    # Mixed modes spread a giant's l=2 ridge by about 0.01 dnu (Deheuvels et al. 2017).
    Parameter("quadrupole_width", COMB, prior=((-2.2, -2.7, -3.2), 0.35), in_paper=ABSENT),
    # d03 / d02: 2 in asymptotic theory, 2.1 in the Sun, and 2.3 in giants (Huber et al. 2010).
    Parameter("d03_ratio", COMB, is_linear=True, prior=((2.3, 2.2, 2.15, 2.1), 0.15), in_paper=2.0),
    # 0 is a Gaussian envelope; more gives it exponential wings, as the Sun's has.
    Parameter("env_tail", HUMP, prior=(-1.3, 0.5), in_paper=ABSENT),
    # The envelope falls more slowly above numax than below. In the Sun, whose waves leak out, this is about 0.2.
    Parameter("env_skew", HUMP, is_linear=True, prior=(0.0, (0, 0.03, 0.05)), bounds=(-0.5, 0.5)),
    # The Sun's is -0.02 in velocity and 0.02 in intensity; Kepler's dwarfs reach 0.05 (Benomar et al. 2018).
    Parameter("asymmetry", COMB, is_linear=True, prior=(0.0, (0, 0.01, 0.02)), bounds=(-0.1, 0.1)),
    Parameter("a2_ratio", COMB, is_linear=True, prior=(0.0, (0, HIGHER_SPLITTING, HIGHER_SPLITTING))),
    Parameter("a3_ratio", COMB, is_linear=True, prior=(0.0, (0, HIGHER_SPLITTING, HIGHER_SPLITTING))),
    # In uHz: 0.2 to 3.4 in Kepler's dwarfs (Hall et al. 2021). A giant's rotation is part of its ridges' widths.
    Parameter("splitting", COMB, prior=(-0.12, 0.42), in_paper=ABSENT),
    Parameter("cos_inclination", COMB, is_linear=True, in_paper=1.0),
)  # fmt: skip
MULTIPLETS_FROM = 700.0  # uHz in numax, below which the identification leaves out the last two

NAMES = tuple(parameter.name for parameter in REGISTRY)
LINEAR = frozenset(parameter.name for parameter in REGISTRY if parameter.is_linear)
INDEX = _positions("Index", NAMES)


class HarveyTerm(NamedTuple):
    """One of the background's terms, which add. Its frequency and exponent are `{name}_nu` and `{name}_exp`."""

    name: str
    power: str
    label: str
    is_granulation: bool = False  # against which the modes' heights are measured


HARVEY_TERMS = (
    HarveyTerm("gran1", "gran_power", "granulation 1", is_granulation=True),
    HarveyTerm("gran2", "gran_power", "granulation 2", is_granulation=True),
    HarveyTerm("inst", "inst_power", "activity, instrument"),
)


class Departure(NamedTuple):
    """How far one radial order may stray from the smooth pattern: the sigma of a normal, at numax."""

    name: str
    sigma: ByNumax
    growth: float  # sigma grows as 1 + growth z^2, where z is the distance from numax in envelope widths


# The sizes are those seen in the tables of Kallinger (2019) and Lund et al. (2017).
DEPARTURES = (
    Departure("shift", (0.012, 0.01, 0.006, 0.006, 0.006, 0.005), 0.3),  # of all its modes, in dnu: acoustic glitches
    Departure("ln_power", 0.15, 0.4),
    Departure("ln_width", 0.2, 0.25),
    Departure("quadrupole_shift", (0.006, 0.008, 0.007, 0.008, 0.006, 0.004), 0.2),  # in dnu
    Departure("dipole_shift", (0.012, 0.025, 0.03, 0.04, 0.016, 0.005), 0.2),  # in dnu
    Departure("ln_dipole_power", (0.35, 0.4, 0.4, 0.45, 0.25, 0.1), 0.1),
)
DEPARTURE = _positions("Departures", [each.name for each in DEPARTURES])
