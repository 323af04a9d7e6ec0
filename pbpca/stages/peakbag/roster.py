"""The modes to look for, and their priors."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pbpca.records import Array
from pbpca.stages.identify.problem import folded
from pbpca.stages.peakbag.star import Star

# A mode of the regular pattern; the unresolved forest of an order's mixed modes; a single mixed-mode peak.
RIDGE, FOREST, PEAK = range(3)
VISIBILITY = np.array([1.0, 1.5, 0.6, 0.07])  # power by degree, against l=0
PEAKS_PER_ORDER = 6.0


@dataclass(frozen=True, kw_only=True)
class Roster:
    kind: Array
    n: Array
    l: Array
    mean: Array  # modes x (nu, ln width, ln amplitude)
    window: Array  # modes x 2: the bounds on nu
    ln_odds: Array

    def __add__(self, other: Self) -> Self:
        names = [column.name for column in fields(self)]
        return type(self)(**{name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names})

    def __len__(self) -> int:
        return self.kind.size


def regular_modes(star: Star) -> Roster:
    """Every degree in each identified order, and in the orders above Nyquist whose reflections fall among them."""
    spectrum, identified = star.spectrum, star.identified.modes
    orders = np.arange((identified.n + (identified.l == 2)).min(), (identified.n + (identified.l == 2)).max() + 1)
    beyond = orders[-1] + np.arange(1, 8)
    is_reflected = (star.radial(beyond) > spectrum.nyquist) & (star.radial(beyond) < star.numax + 3.5 * star.sigma)
    orders = np.r_[orders, beyond[is_reflected]]
    radial, dipole = star.radial(orders), star.radial(orders + star.dipole_offset)
    octupole = dipole - 1.75 * star.d02 if star.has_pure_dipoles else star.radial(orders + 0.5) - 2.3 * star.d02
    nu = np.r_[radial, dipole, radial - star.d02, octupole]
    l, n = np.repeat(np.arange(4), orders.size), np.r_[orders, orders, orders - 1, orders - 1]
    kind = np.where((l == 1) & (not star.has_pure_dipoles), FOREST, RIDGE)
    width = np.where(kind == FOREST, 0.15 * star.dnu, star.width(nu))
    amplitude = star.amplitude(nu) * np.sqrt(VISIBILITY[l]) * np.where(kind == FOREST, 0.5, 1)
    seen_at = folded(nu, spectrum.nyquist)
    keep = (seen_at > spectrum.frequency[0]) & (seen_at < spectrum.frequency[-1])
    keep &= (kind == RIDGE) | (not star.has_multiplets)
    return Roster(
        kind=kind[keep],
        n=n[keep],
        l=l[keep],
        mean=np.column_stack([nu, np.log(width), np.log(amplitude)])[keep],
        window=(nu[:, None] + 0.24 * star.dnu * np.array([-1, 1]))[keep],
        ln_odds=np.zeros(keep.sum()),
    )


def mixed_mode_peaks(star: Star, nu: Array, window: Array) -> Roster:
    """Candidates for mixed modes, as a Poisson process that is densest about the l=1 ridge."""
    distance = (star.order(nu) - star.dipole_offset + 0.5) % 1 - 0.5
    near_ridge = 1 / (1 + (distance / 0.14) ** 2)
    count = 0.05 if star.has_pure_dipoles else 2.0 if star.has_multiplets else PEAKS_PER_ORDER
    rate = count / star.dnu * near_ridge / 0.36
    expected = star.expected_dipoles
    if len(expected) and not star.has_pure_dipoles:
        sigma = np.hypot(expected.nu_err, 0.003 * star.dnu)
        rate = 0.7 * rate + 0.3 * np.sum(
            np.exp(-0.5 * ((nu[:, None] - expected.nu) / sigma) ** 2) / 2.5 / sigma, axis=1
        )
    amplitude = star.amplitude(nu) * (0.9 if star.has_multiplets else 0.3 + 0.3 * near_ridge)
    return Roster(
        kind=np.full(nu.size, PEAK),
        n=np.full(nu.size, np.nan),
        l=np.ones(nu.size, int),
        mean=np.column_stack([nu, np.log(star.mixed_mode_width(nu)), np.log(amplitude)]),
        window=window,
        ln_odds=np.log(np.minimum(rate * np.ptp(window, axis=1), 1)),
    )


def covariances(star: Star, roster: Roster) -> Array:
    """The prior covariance of the modes' frequencies, ln widths and ln amplitudes.

    Real stars depart from the smooth pattern by glitches, which are themselves smooth over a few orders and grow away
    from numax. Sharing that term is how the strong orders guide the weak ones.
    """
    nu, l, ridge = roster.mean[:, 0], roster.l, roster.kind == RIDGE
    together, same_degree = np.outer(ridge, ridge), l[:, None] == l
    outer = 1 + 0.4 * ((nu - star.numax) / star.sigma) ** 2
    apart = np.sqrt(3) * abs(nu[:, None] - nu) / star.dnu / (4.0 if star.has_pure_dipoles else 2.5)
    smooth = (1 + apart) * np.exp(-apart)  # Matern 3/2

    def shared(sigma: Array | float, shape: Array | float) -> Array:
        sigmas = np.broadcast_to(sigma, nu.shape)
        return np.outer(sigmas, sigmas) * shape * together

    def own(by_degree: list[float], forest: float, peak: float) -> Array:
        return np.select([ridge, roster.kind == FOREST], [np.array(by_degree)[l], forest], peak)

    radial = star.identified.modes[star.identified.modes.l == 0]
    pattern_error = np.interp(nu, radial.nu, radial.nu_err) / star.dnu
    # Each mode's own freedom is kept well above its error, so that a measured frequency owes little to its neighbours.
    scatter = [0.003, 0.003, 0.003, 0.004] if star.has_pure_dipoles else [0.007, 0, 0.008, 0.008]
    own_frequency = np.hypot(own(scatter, 0.02, 0) * outer, 0.25 * star.width(nu) / star.dnu)
    frequency = star.dnu**2 * (
        shared(np.hypot(0.012 * outer, pattern_error), smooth)
        + shared(np.array([0, 0.01, 0.007, 0.015])[l], same_degree)
        + shared(np.array([0, 0.004, 0.004, 0.005])[l] * outer, same_degree * smooth)
        + np.diag(own_frequency**2)
    )
    scatter = [0.12] * 4 if star.has_pure_dipoles else [0.25, 0, 0.35, 0.35]
    width = shared(0.35, 1) + shared(0.45, smooth) + np.diag(own(scatter, 0.5, 0.65) ** 2)
    width += shared(np.where(l > 0, 0.1 if star.has_pure_dipoles else 0.3, 0), same_degree)
    scatter = [0.08, 0.08, 0.1, 0.15] if star.has_pure_dipoles else [0.15, 0, 0.2, 0.3]
    amplitude = shared(0.2, 1) + shared(0.14 * outer, smooth) + np.diag((own(scatter, 0.6, 0.5) * outer**0.4) ** 2)
    amplitude += shared(np.array([0, 0.25, 0.2, 0.3])[l], same_degree)
    return np.array([frequency, width, amplitude])
