"""The regular p modes of each order, as a mode list about the identified pattern."""

from collections.abc import Sequence

import numpy as np

from pbpca.basics import Array
from pbpca.physics.profile import peak_height
from pbpca.physics.sampling import folded
from pbpca.prior import p_modes as hyper
from pbpca.prior.p_modes import PModePrior, Scatter
from pbpca.records.identification import Identification
from pbpca.records.modes import ModeList
from pbpca.records.observations import Spectrum


def p_modes(
    spectrum: Spectrum, star: Identification, prior: PModePrior, *, degrees: Sequence[int] = range(4), multiplets: bool
) -> ModeList:
    """A mode of each degree in each order below the acoustic cut-off, as a whole multiplet or as one line."""
    orders = _orders(spectrum, star, is_whole=multiplets and 1 in degrees)
    radial, midpoint = _radial_frequency(star, orders), _radial_frequency(star, orders + 0.5)
    d01 = (0.5 - star.dipole_offset) * star.dnu
    nu = np.concatenate([radial, midpoint - d01, radial - star.d02, midpoint - star.d03])
    l = np.repeat(np.arange(4), orders.size)
    n = np.tile(orders, 4) - l // 2
    seen_at = folded(nu, spectrum.nyquist)
    keep = np.isin(l, degrees) & (star.visibilities[l] > 0) & (nu < star.cutoff) & (seen_at > spectrum.frequency[0])
    # The last l=1 multiplet is fitted only so that the pair below it does not take its wing.
    is_beyond = (l % 2 == 1) & (np.tile(orders, 4) == orders[-1])
    keep &= (seen_at < spectrum.frequency[-1]) & (~is_beyond | (multiplets & (l == 1)))
    nu, l, n, is_beyond = nu[keep], l[keep], n[keep], is_beyond[keep]

    z = (nu - star.numax) / star.env_width
    outward, smooth = 1 + hyper.OUTWARD_GROWTH * z**2, _matern_basis(nu, radial, prior.smooth_orders * star.dnu)
    pattern_error = np.interp(nu, star.radial.nu, star.radial.nu_err) / star.dnu
    nu_growth = np.hypot(outward, pattern_error / prior.nu.smooth)
    shared = {name: star.dnu * term for name, term in _shared("nu", prior.nu, l, smooth * nu_growth[:, None]).items()}
    if "nu:l2" in shared:
        shared["nu:l2"] = np.hypot(shared["nu:l2"], hyper.BLENDED_RIDGE * star.width(star.numax) * (l == 2))
    shared |= _shared("width", prior.width, l, smooth)
    shared |= _shared("amplitude", prior.amplitude, l, smooth * outward[:, None])
    width, is_multiplet = np.exp(_trend(star, np.log(star.radial.width), nu)), multiplets & (l > 0)
    own_scatter = np.hypot(np.take(prior.nu.own, l) * outward * star.dnu, hyper.WIDTHS_OF_FREEDOM * width)
    whole_scatter = np.linalg.norm([own_scatter, *(term for name, term in shared.items() if "nu:" in name)], axis=0)
    reach = np.minimum(hyper.FURTHEST_SIGMAS * whole_scatter, hyper.FURTHEST_SHIFT * star.dnu)
    is_expected = (l < 3) & (abs(z) < hyper.EXPECTED_WITHIN)
    is_listed = ~is_beyond & ((nu < spectrum.nyquist) | (star.numax > hyper.BELOW_NYQUIST * spectrum.nyquist))
    return ModeList.of(
        shared,
        l=l,
        n=n,
        n_p=np.where(l == 1, n, np.nan),
        source="p_mode",
        listed_from=np.where(is_listed, np.where(is_expected, 0, hyper.LISTED_FROM), np.inf),
        precedence=np.take(hyper.PRECEDENCE, l) / (1 + (z / hyper.PRECEDENCE_REACH) ** 4),
        nu=nu,
        nu_sigma=own_scatter,
        nu_min=nu - reach,
        nu_max=np.minimum(nu + reach, star.cutoff),
        width=width,
        width_sigma=np.take(prior.width.own, l),
        amplitude=radial_amplitude(star, nu) * np.sqrt(star.visibilities[l]),
        amplitude_sigma=np.take(prior.amplitude.own, l) * outward**hyper.OWN_AMPLITUDE_GROWTH,
        multiplet=is_multiplet,
        splitting_share=is_multiplet,
        splitting_max=is_multiplet * max_splitting(star, prior),
        asymmetry_sigma=prior.asymmetry,
    )


def _radial_frequency(star: Identification, orders: Array) -> Array:
    """At any real order."""
    smooth = star.frequency(orders)
    return smooth + _trend(star, star.radial.nu - star.frequency(star.radial.n), smooth)


def radial_amplitude(star: Identification, nu: Array) -> Array:
    """The identification's near numax. Far from it, real envelopes have broader wings than a fitted one."""
    core = hyper.GAUSSIAN_CORE * star.env_width
    edge = np.clip(nu, star.numax - core, star.numax + core)
    within = (nu > star.radial.nu[0]) & (nu < star.radial.nu[-1])
    at_edge, here = np.exp(_trend(star, np.log(star.radial.amplitude), np.array([edge, nu])))
    return np.maximum(at_edge * np.exp(-abs(nu - edge) / star.env_width), here * within)


def _trend(star: Identification, by_order: Array, nu: Array) -> Array:
    """A polynomial through the identified orders. A prior about each order's own value would count its data twice."""
    at = star.radial.nu
    if at.size <= hyper.ORDERS_PER_DEGREE:
        return np.interp(nu, at, by_order)
    degree = int(np.clip(at.size // hyper.ORDERS_PER_DEGREE, 2, hyper.TREND_DEGREE))
    x, wanted = ((np.clip(each, at[0], at[-1]) - at.mean()) / (at[-1] - at[0]) for each in (at, nu))
    return np.polyval(np.linalg.lstsq(np.vander(x, degree + 1), by_order)[0], wanted)


def max_splitting(star: Identification, prior: PModePrior) -> float:
    return max(min(star.d02, prior.max_splitting), hyper.ROOM_ABOVE_SEEN_SPLITTING * star.splitting)


def _orders(spectrum: Spectrum, star: Identification, *, is_whole: bool) -> Array:
    """The identified orders, those above Nyquist whose reflections fall among them, and one more for l=0,2.

    A list that `is_whole` leaves no mixed modes to others, so it goes on for as long as a radial mode may stand out.
    """
    n = np.arange(1, float(star.order(star.cutoff)))
    nu, width = star.frequency(n), star.width(star.frequency(n))
    height = peak_height(radial_amplitude(star, nu) ** 2 * star.gain(spectrum, nu), width) / star.background(nu)
    is_trapped = nu < min(hyper.WELL_TRAPPED * star.cutoff, spectrum.nyquist)
    may_show = is_whole & (height * np.sqrt(width / spectrum.resolution) > 1) & is_trapped
    is_reflected = (nu > spectrum.nyquist) & (nu < star.numax + hyper.REFLECTED_UP_TO * star.env_width)
    orders = np.r_[star.radial.n, n[may_show | is_reflected & (n > star.radial.n[-1])]]
    return np.arange(orders.min(), orders.max() + 2)


def _matern_basis(nu: Array, knots: Array, length: float) -> Array:
    """Functions B of nu for which B B' is the Matern 3/2 correlation, exactly at the knots and nearly between them."""

    def correlation(at: Array) -> Array:
        distance = np.sqrt(3) * abs(knots[:, None] - at) / length
        return (1 + distance) * np.exp(-distance)

    return np.linalg.solve(np.linalg.cholesky(correlation(knots)), correlation(nu)).T


def _shared(parameter: str, scatter: Scatter, l: Array, smooth: Array) -> dict[str, Array]:
    terms = {"level": np.full(l.size, scatter.level)}
    terms |= {f"smooth_{k}": scatter.smooth * shape for k, shape in enumerate(smooth.T)}
    for degree, (ridge, smooth_ridge) in enumerate(zip(scatter.ridge, scatter.smooth_ridge, strict=True)):
        terms[f"l{degree}"] = ridge * (l == degree)
        terms |= {f"l{degree}_{k}": smooth_ridge * (l == degree) * shape for k, shape in enumerate(smooth.T)}
    return {f"{parameter}:{name}": term for name, term in terms.items() if term.any()}
