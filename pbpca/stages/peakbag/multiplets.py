"""Where the chain starts in rotation, from the mean multiplet of each ridge of pure p modes.

Resolved components fit the peaks in many ways, between which a chain does not pass, so all are tried on a grid.
"""

import numpy as np

from pbpca.basics import Array
from pbpca.parameters import HIGHER_SPLITTING
from pbpca.physics.profile import lorentzian, observed_width
from pbpca.physics.rotation import higher_splittings, multiplet_shares
from pbpca.records.modes import ModeList
from pbpca.stages.peakbag.density import Rotation, largest_splitting
from pbpca.stages.peakbag.region import Region

SPLITTINGS, COSINES, SIGMAS = np.linspace(0.02, 0.98, 40), np.linspace(0.05, 0.95, 10), np.linspace(-3, 3, 13)
KEPT = 150  # of the dipoles' trials, for the quadrupoles
POINTS = 100  # across a mean multiplet


def with_rotation_start(region: Region, modes: ModeList) -> tuple[ModeList, Rotation | None]:
    """The modes with their starts moved, and the rotation. Without two such ridges, that is the comb's."""
    star, fastest = region.star, largest_splitting(modes)
    is_pure = (modes.splitting_share == 1) & (modes.multiplet > 0) & (modes.source == "p_mode")
    is_central = is_pure & (abs(modes.nu - star.numax) < 1.5 * star.env_width)
    if not (fastest and {1, 2} <= set(modes.l[is_central].tolist())):
        return modes, Rotation(star.splitting, star.cos_inclination) if star.splitting else None

    trials = np.reshape(np.meshgrid(fastest * SPLITTINGS, COSINES, SIGMAS, 0), (4, -1))
    ln_l, dipole_shifts = _best_shifts(region, modes, is_central & (modes.l == 1), trials)
    rows = np.argsort(trials[2] ** 2 / 2 - ln_l)[:KEPT].repeat(SIGMAS.size)
    trials = np.vstack([trials[:3, rows], np.tile(SIGMAS, KEPT)])
    of_quadrupoles, quadrupole_shifts = _best_shifts(region, modes, is_central & (modes.l == 2), trials)
    best = np.argmax(ln_l[rows] + of_quadrupoles - np.sum(trials[2:] ** 2, axis=0) / 2)

    shifts = np.select([modes.l == 1, modes.l == 2], [dipole_shifts[rows[best]], quadrupole_shifts[best]])
    return modes.changed(nu_start=modes.nu_start + is_pure * shifts), Rotation(*trials[:, best])


def _best_shifts(region: Region, modes: ModeList, chosen: Array, trials: Array) -> tuple[Array, Array]:
    """For each trial of splitting, cos i, a2 and a3, the ln posterior of a ridge at its best shift, and that shift."""
    ridge, (splitting, cos_i, a2, a3) = modes[chosen], trials
    l, width = int(ridge.l[0]), float(np.median(observed_width(ridge.width, region.spectrum.resolution)))
    offsets, step = np.linspace(-1, 1, POINTS + 1, retstep=True)
    reach = min((l + 1) * largest_splitting(modes) + 2 * width, region.star.dnu / 4)
    offsets, step = reach * offsets, reach * step
    power, weight, area = _mean_spectrum(region, modes, ridge, offsets, width)

    higher = HIGHER_SPLITTING * splitting * np.array([a2, a3])
    centres = np.arange(-l, l + 1)[:, None] * splitting + higher_splittings(l, cos_i, *higher)
    centre, areas = (np.asarray(each, np.float32)[..., None] for each in (centres, area * multiplet_shares(l, cos_i)))
    model = 1 + lorentzian(offsets.astype(np.float32), centre, float(np.hypot(width, step)), areas).sum(axis=0)

    # The model stays, and the data move round under it.
    moves = np.arange(-POINTS // 4, POINTS // 4 + 1)
    moved = (np.arange(offsets.size)[:, None] + moves) % offsets.size
    ln_l = -np.log(model) @ weight[moved].astype(np.float32) - 1 / model @ (weight * power)[moved].astype(np.float32)
    sigma = np.median(np.hypot(ridge.nu_sigma, np.linalg.norm(ridge.loadings("nu"), axis=1)))
    ln_l -= 0.5 * (step * moves / sigma) ** 2
    return ln_l.max(axis=1), step * moves[ln_l.argmax(axis=1)]


def _mean_spectrum(
    region: Region, modes: ModeList, ridge: ModeList, offsets: Array, width: float
) -> tuple[Array, Array, float]:
    """About the ridge's modes, over the background and less the radial modes: its power, its draws, a mode's area."""
    bins, radial, step = region.bins, modes[modes.l == 0], offsets[1] - offsets[0]
    edges = region.seen_at(ridge.nu_start)[:, None] + np.append(offsets, offsets[-1] + step) - step / 2
    draws, total = (
        np.diff(np.interp(edges, bins.nu + region.step / 2, np.cumsum(each))) + 1e-9
        for each in (bins.weight, bins.weight * bins.power / region.background)
    )
    nu, background = edges[:, 1:, None] - step / 2, np.interp(edges[:, 1:], bins.nu, region.background)
    powers = radial.amplitude**2 * region.gain(radial.nu)
    beside = lorentzian(nu, region.seen_at(radial.nu_start), radial.width, powers).sum(axis=2) / background
    area = float(np.mean(ridge.amplitude**2 * region.gain(ridge.nu) / background.mean(axis=1)))
    # A radial mode adds its own noise, and an l=3 mode of unknown strength must not pass for a component.
    octupoles = lorentzian(nu, region.seen_at(modes.nu_start[modes.l == 3]), 2 * width, 2 * area).sum(axis=2)
    weight = draws / (1 + beside / (1 + area / (2 * np.pi * width)) + octupoles) ** 2
    return np.average(total / draws - beside, axis=0, weights=weight), weight.sum(axis=0), area
