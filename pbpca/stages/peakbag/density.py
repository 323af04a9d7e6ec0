"""The density that the chain samples, in plain NumPy. The kernels are tested against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import beta

from pbpca.basics import Array
from pbpca.parameters import HIGHER_SPLITTING
from pbpca.physics.likelihood import log_likelihood
from pbpca.physics.profile import enclosed_power, lorentzian
from pbpca.physics.rotation import higher_splittings, multiplet_shares
from pbpca.prior.p_modes import ON_TOP, ROUGHNESS_SIGMA, SLOW_SPLITTING, TAIL_FREEDOM
from pbpca.records.modes import LOGARITHMIC, PARAMETERS, ModeList
from pbpca.stages.peakbag.region import WIDEST_LINE, Region


class StarParameter(NamedTuple):
    """A parameter of the whole star. The chain samples x, which is flat between `bounds`, or else a standard normal."""

    rows: Array  # whether it changes each mode. If it changes none, it is held and not reported
    value: Callable[[Array], Array]  # from x, as the catalogue has it
    bounds: tuple[float, float] | None = None
    start: float = 0.0


class Rotation(NamedTuple):
    splitting: float
    cos_inclination: float
    a2: float = 0.0  # in the sigma of its prior, as is a3
    a3: float = 0.0


def star_parameters(modes: ModeList, start: Rotation | None = None) -> dict[str, StarParameter]:
    """One for each of `kernels.render.STAR_PARAMETERS`."""
    is_multiplet, slow = (modes.multiplet > 0) & (modes.l > 0), SLOW_SPLITTING * largest_splitting(modes)
    most = np.log1p(1 / SLOW_SPLITTING)
    seen = np.array([most / 2, 1 / 2, 0, 0])
    if start and slow:
        seen[:] = np.log1p(start.splitting / slow), *start[1:]
    share = modes.splitting_share * is_multiplet * (slow > 0)
    return {
        "splitting": StarParameter(share != 0, lambda x: slow * np.expm1(x), (0, most), seen[0]),
        "inclination": StarParameter(is_multiplet, lambda x: np.degrees(np.arccos(x)), (0, 1 - 1e-12), seen[1]),
        "a2_ratio": StarParameter(share == 1, lambda x: x * HIGHER_SPLITTING, start=seen[2]),
        "a3_ratio": StarParameter((share == 1) & (modes.l > 1), lambda x: x * HIGHER_SPLITTING, start=seen[3]),
        "asymmetry": StarParameter(modes.asymmetry_sigma > 0, lambda x: x * modes.asymmetry_sigma.max()),
    }


@dataclass(frozen=True, kw_only=True)
class State:
    """One point of the chain. The first five have a value for each row of the mode list."""

    present: Array
    nu: Array
    width: Array
    amplitude: Array
    splitting: Array  # the mode's own, to which its share of the common one is added
    shared: Array  # z, in the order of `ModeList.shared_names`
    roughness: Array  # by degree: the ln of the factor on the scatter in frequency of the modes on its ridge
    star: Mapping[str, Array]  # x of each of `star_parameters`
    ln_background: Array  # at each node


def log_density(region: Region, modes: ModeList, state: State) -> float:
    """Up to a constant. It is a density in the ln of widths and amplitudes, and in the x of the star's parameters."""
    model = limit_spectrum(region, modes, state)
    return float(log_likelihood(region.bins.power, model, region.bins.weight)) + log_prior(region, modes, state)


def limit_spectrum(region: Region, modes: ModeList, state: State) -> Array:
    """In each bin of the region, for a spectrum with no window."""
    nu, step = region.bins.nu, region.step
    model = region.background * np.interp(nu, region.nodes, np.exp(state.ln_background))
    powers = state.amplitude**2 * region.gain(modes.nu)
    star = {name: parameter.value(state.star[name]) for name, parameter in star_parameters(modes).items()}
    splittings = state.splitting + modes.splitting_share * star["splitting"]
    higher = np.outer(modes.splitting_share == 1, [star["a2_ratio"], star["a3_ratio"]]) * star["splitting"]
    cos_i, asymmetries = float(state.star["inclination"]), state.star["asymmetry"] * modes.asymmetry_sigma
    for row in np.flatnonzero(state.present):
        l = int(modes.l[row]) if modes.multiplet[row] else 0
        centres = state.nu[row] + np.arange(-l, l + 1) * splittings[row] + higher_splittings(l, cos_i, *higher[row])
        line = region.seen_at(centres)[:, None], state.width[row], powers[row] * multiplet_shares(l, cos_i)[:, None]
        even = (enclosed_power(nu + step / 2, *line) - enclosed_power(nu - step / 2, *line)) / step
        odd = lorentzian(nu, *line, asymmetry=asymmetries[row]) - lorentzian(nu, *line)
        model += (even + odd).sum(axis=0)
    return model


def log_prior(region: Region, modes: ModeList, state: State) -> float:
    normals = np.r_[state.shared, state.roughness / ROUGHNESS_SIGMA, state.ln_background / region.background_sigma]
    for name, parameter in star_parameters(modes).items():
        if parameter.bounds is None:
            normals = np.r_[normals, state.star[name]]
        elif not parameter.bounds[0] <= state.star[name] <= parameter.bounds[1]:
            return -np.inf
    by_mode = modes.ln_odds + sum(log_parameter_prior(region, modes, state, name) for name in PARAMETERS)
    excluded = exclusion_costs(region, modes)[np.ix_(~state.present, state.present)].sum()
    return float(by_mode[state.present].sum() - normals @ normals / 2 - excluded)


def log_parameter_prior(region: Region, modes: ModeList, state: State, name: str) -> Array:
    """Of each mode, given z: normal, Student's, flat or held. It is cut at its bounds, and not scaled up for that."""
    x, centre, sigma = getattr(state, name), getattr(modes, name), getattr(modes, f"{name}_sigma")
    low, high = bounds(region, modes, name)
    z = state.shared[np.char.startswith(modes.shared_names, f"{name}:")]
    with np.errstate(divide="ignore", invalid="ignore"):
        if name in LOGARITHMIC:
            x, centre, low, high = np.log([x, centre, low, high])
        miss = x - centre - modes.loadings(name) @ z
        normal = -0.5 * (miss / sigma) ** 2 - np.log(np.sqrt(2 * np.pi) * sigma)
        scale = np.sqrt(TAIL_FREEDOM) * sigma * np.exp(state.roughness[modes.ridge])
        student = -(TAIL_FREEDOM + 1) / 2 * np.log1p((miss / scale) ** 2) - np.log(scale * beta(TAIL_FREEDOM / 2, 0.5))
        cases = [sigma == 0, (x < low) | (x > high), np.isinf(sigma), (modes.ridge >= 0) & (name == "nu")]
        return np.select(cases, [0, -np.inf, -np.log(high - low), student], normal)


def bounds(region: Region, modes: ModeList, name: str) -> tuple[Array, Array]:
    if name == "nu":
        return modes.nu_min, modes.nu_max
    if name == "width":
        return modes.width_min, np.minimum(modes.width_max, np.maximum(WIDEST_LINE * region.star.dnu, modes.width))
    return np.full(len(modes), 0 if name in LOGARITHMIC else -np.inf), np.full(len(modes), np.inf)


def largest_splitting(modes: ModeList) -> float:
    """0 where the modes have no splitting in common."""
    return float(modes.splitting_max[modes.multiplet * modes.l * modes.splitting_share != 0].max(initial=0))


def exclusion_costs(region: Region, modes: ModeList) -> Array:
    """In ln odds, for a mode (column) to be present where a surer one at its place (row) is absent.

    One mode may lie on a surer one. If only one of the two is there, though, it is almost certainly the surer.
    """
    seen_at = region.seen_at(modes.nu_start)
    on_top = abs(seen_at[:, None] - seen_at) < ON_TOP * modes.width_start[:, None] + region.step
    return np.maximum(modes.precedence[:, None] - modes.precedence, 0) * (on_top & (modes.source != "unresolved"))
