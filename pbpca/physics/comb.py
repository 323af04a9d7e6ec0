"""The identification's model: a comb of p modes with l=0 to 3, on a background (Nielsen et al. 2023, Eq. 2-5).

`p` maps the names of `parameters.REGISTRY` to physical values, and `departures` those of `parameters.DEPARTURES` to
one value for each order. All broadcast, so that `p` may hold columns of samples.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pbpca.basics import Array, Number
from pbpca.parameters import HARVEY_TERMS, HarveyTerm
from pbpca.physics.asymptotic import radial_frequency
from pbpca.physics.background import envelope, harvey
from pbpca.physics.profile import lorentzian
from pbpca.physics.rotation import higher_splittings, multiplet_shares

Values = Mapping[str, Number]


class Ridges(NamedTuple):
    """The first axis is the degree, from 0 to 3."""

    nu: Array
    width: Array
    power: Array  # the square of the rms amplitude


def harvey_term(nu: Number, p: Values, term: HarveyTerm) -> Array:
    return harvey(nu, p[term.power], p[f"{term.name}_nu"], p[f"{term.name}_exp"])


def granulation(nu: Number, p: Values) -> Array:
    return np.sum([harvey_term(nu, p, term) for term in HARVEY_TERMS if term.is_granulation], axis=0)


def radial_power(nu: Number, p: Values, white_share: float) -> Array:
    """pi / 2 H Gamma under the envelope. The height H at numax is 2 env_height times the background there."""
    height = 2 * p["env_height"] * (granulation(p["numax"], p) + white_share * p["white"])
    return np.pi / 2 * height * p["mode_width"] * envelope(nu, p["numax"], p["env_width"], p["env_tail"], p["env_skew"])


def hump(nu: Number, p: Values, white_share: float) -> Array:
    """The modes' power density, averaged over an order."""
    degrees = 1 + p["dipole_power"] + p["quadrupole_power"] + p["octupole_power"]
    return radial_power(nu, p, white_share) * degrees / p["dnu"]


def ridges(n: Array, p: Values, departures: Values, white_share: float) -> Ridges:
    """The modes of the orders n: l=2 just below each radial mode, and l=3 and l=1 above it."""
    dnu = p["dnu"]
    radial = radial_frequency(n, p["numax"], dnu, p["epsilon"], p["alpha"]) + departures["shift"] * dnu
    dipole = radial + (p["dipole_offset"] + departures["dipole_shift"]) * dnu
    quadrupole = radial - p["d02"] + departures["quadrupole_shift"] * dnu
    octupole = radial + dnu / 2 - p["d03_ratio"] * p["d02"]
    width = p["mode_width"] * (radial / p["numax"]) ** p["width_slope"] * np.exp(departures["ln_width"])
    power0, power1 = (radial_power(nu, p, white_share) * np.exp(departures["ln_power"]) for nu in (radial, dipole))
    power1 = power1 * p["dipole_power"] * np.exp(departures["ln_dipole_power"])
    return Ridges(
        nu=np.array([radial, dipole, quadrupole, octupole]),
        width=np.array([width, width + p["dipole_width"] * dnu, width + p["quadrupole_width"] * dnu, width]),
        power=np.array([power0, power1, p["quadrupole_power"] * power0, p["octupole_power"] * power0]),
    )


def mode_power(nu: Array, modes: Ridges, p: Values) -> Array:
    """The sum of every component's profile at each frequency, for one set of parameters."""
    total, cos_i = np.zeros(nu.size), p["cos_inclination"]
    for l, (centre, width, power) in enumerate(zip(*modes, strict=True)):
        shifts = p["splitting"] * (np.arange(-l, l + 1) + higher_splittings(l, cos_i, p["a2_ratio"], p["a3_ratio"]))
        for shift, share in zip(shifts, multiplet_shares(l, cos_i), strict=True):
            total += lorentzian(nu[:, None], centre + shift, width, share * power, p["asymmetry"]).sum(1)
    return total
