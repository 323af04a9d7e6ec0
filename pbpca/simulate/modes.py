"""A simulated star's modes: the p-mode pattern, mixed dipoles and rotational multiplets."""

from dataclasses import replace
from math import factorial

import numpy as np
from numpy.polynomial.legendre import Legendre

from pbpca.mode_table import ModeTable
from pbpca.records import Array, InputError
from pbpca.simulate.star import GIANTS, Star

ENVELOPE_REACH = 3.5  # sigmas; beyond it a mode has under 0.3% of the central power
FAINTEST_COMPONENT = 1e-4  # of its multiplet
MOST_ORDERS, MOST_MIXED_MODES = 100, 20_000


def true_modes(star: Star) -> ModeTable:
    """The modes as a catalogue lists them, by frequency.

    A giant's mixed modes have a row for each m. Any other multiplet is one row, with its central frequency and its
    whole amplitude. A mixed mode's n is n_p - n_g.
    """
    return _modes(star, split_all=False)


def mode_components(star: Star) -> ModeTable:
    """Every Lorentzian in the star's spectrum: a row for each n, l and m."""
    return _modes(star, split_all=True)


def multiplet_shares(l: int, inclination: float) -> Array:
    """The share of power in m = -l..l (Gizon & Solanki 2003)."""
    cosine, sine = np.cos(np.radians(inclination)), np.sin(np.radians(inclination))
    return np.array(
        [
            factorial(l - m) / factorial(l + m) * (sine**m * Legendre.basis(l).deriv(m)(cosine)) ** 2
            for m in map(abs, range(-l, l + 1))
        ]
    )


def _modes(star: Star, *, split_all: bool) -> ModeTable:
    parts = []
    for l in range(4):
        if split_all or (l == 1 and np.isfinite(star.dpi1) and star.kind in GIANTS):
            shares = enumerate(multiplet_shares(l, star.inclination), -l)
            parts += [_ridge(star, l, m, share) for m, share in shares if share > FAINTEST_COMPONENT]
        else:
            parts.append(_ridge(star, l, None, 1.0))
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].columns()}
    order = np.argsort(columns["nu"])
    return ModeTable(**columns)[order[columns["amplitude"][order] > 0]]


def _ridge(star: Star, l: int, m: int | None, share: float) -> ModeTable:
    """The modes of one l and m, which have `share` of their multiplets' power. With no m, the multiplets' centres."""
    mixed = l == 1 and np.isfinite(star.dpi1)
    modes, zeta = _mixed_dipoles(star, m or 0) if mixed else _pressure_modes(star, l, m or 0)
    visibility = (1, star.dipole_power, star.quadrupole_power, star.octupole_power)[l]
    # A p-mode multiplet has one width and one total power, those of its centre.
    centre = modes.nu - (m or 0) * star.splitting
    envelope = np.exp(-0.5 * ((centre - star.numax) / star.env_width) ** 2)
    # A mode's inertia is 1 / (1 - zeta) times a radial mode's (Mosser et al. 2015).
    power = star.amplitude**2 * visibility * share * envelope * (1 - zeta)
    width = star.mode_width * (centre / star.numax) ** star.width_slope * (1 - zeta)
    return replace(
        modes,
        l=np.full(len(modes), float(l)),
        m=np.full(len(modes), np.nan if m is None else float(m)),
        nu_err=np.zeros(len(modes)),
        amplitude=np.sqrt(power),
        width=width,
        height=2 * power / (np.pi * width),
    )


def _radial_orders(star: Star) -> Array:
    centre, reach = star.numax / star.dnu - star.epsilon, ENVELOPE_REACH * star.env_width / star.dnu
    first, last = max(round(centre - reach), 1), round(centre + reach)
    if not 0 <= last - first < MOST_ORDERS:
        raise InputError(f"the envelope must hold 1 to {MOST_ORDERS} radial orders; check dnu, epsilon and env_width")
    orders = np.arange(first, last + 1, dtype=float)
    if np.any(np.diff(_pattern(star, np.arange(first - 0.5, last + 2, 0.5)), prepend=0) <= 0):
        raise InputError("the frequencies must be positive and rise with the order; check alpha, epsilon and glitch")
    if max(abs(star.d01), abs(star.d02), abs(star.d03), 2 * abs(star.splitting)) > star.dnu / 2:
        raise InputError("d01, d02, d03 and twice the splitting must each be under half of dnu")
    return orders


def _pattern(star: Star, order: Array) -> Array:
    """The radial modes' frequency at an order that need not be whole."""
    from_centre = order - (star.numax / star.dnu - star.epsilon)
    glitch = star.glitch * np.sin(2 * np.pi * from_centre / star.glitch_period + star.glitch_phase)
    return (order + star.epsilon + star.alpha / 2 * from_centre**2 + glitch) * star.dnu


def _pressure_modes(star: Star, l: int, m: int) -> tuple[ModeTable, Array]:
    orders = _radial_orders(star)
    nu = _pattern(star, orders + l % 2 / 2) - (0, star.d01, star.d02, star.d03)[l] + m * star.splitting
    return ModeTable.of(n=orders - l // 2, nu=nu), np.zeros(nu.size)


def _mixed_dipoles(star: Star, m: int) -> tuple[ModeTable, Array]:
    """The roots of tan(theta_p) = q tan(theta_g), and the share zeta of each one's inertia that is in the core.

    Rotation splits the pure p and g modes before they couple, so multiplets are asymmetric.
    """
    inner = _radial_orders(star)
    orders = np.concatenate([inner[:1] - 1, inner, inner[-1:] + 1])
    pure = _pattern(star, orders + 0.5) - star.d01 + m * star.splitting
    core_shift = m * star.splitting_core

    def phases(nu: Array) -> tuple[Array, Array]:
        return np.interp(nu, pure, orders), 1e6 / ((nu - core_shift) * star.dpi1) - star.eps_g

    def count(nu: Array) -> Array:
        """Rises with frequency, and is whole at each mode."""
        p, g = phases(nu)
        return p - np.round(g) - np.arctan(star.q * np.tan(np.pi * (g - np.round(g)))) / np.pi

    ends = np.array([pure[:2].mean(), pure[-2:].mean()])
    first, last = np.ceil(count(ends))
    if core_shift >= ends[0] or not 0 < last - first <= MOST_MIXED_MODES:
        raise InputError(f"a simulated star has 1 to {MOST_MIXED_MODES:,} mixed modes; check dpi1 and splitting_core")
    n = np.arange(first, last)
    low, high = np.full(n.size, ends[0]), np.full(n.size, ends[1])
    for _ in range(45):
        nu = (low + high) / 2
        below = count(nu) < n
        low, high = np.where(below, nu, low), np.where(below, high, nu)

    p, g = phases(nu)
    p_rate = 1 / np.diff(pure)[np.searchsorted(pure, nu) - 1]
    g_rate = 1e6 / ((nu - core_shift) ** 2 * star.dpi1)
    g_rate *= star.q / (np.cos(np.pi * g) ** 2 + (star.q * np.sin(np.pi * g)) ** 2)
    return ModeTable.of(n=n, nu=nu, n_p=np.round(p), n_g=np.round(p) - n), g_rate / (g_rate + p_rate)
