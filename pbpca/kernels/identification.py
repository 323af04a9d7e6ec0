"""The identification model: l=0,2 pairs, a broad l=1 term and the background (Nielsen et al. 2023, Eq. 2-5).

`theta` holds the parameters in the order of the constants below, in log10 where they are positive.
"""

from typing import NamedTuple

import numpy as np

from pbpca.kernels.jit import kernel
from pbpca.kernels.vector import exp32, f32
from pbpca.records import Array

(
    NUMAX, DNU, EPSILON, D02, ALPHA, ENV_HEIGHT, ENV_WIDTH, MODE_WIDTH, TEFF, BP_RP,
    GRAN_POWER, GRAN1_NU, GRAN1_EXP, GRAN2_NU, GRAN2_EXP, INST_POWER, INST_NU, INST_EXP, WHITE,
    DIPOLE_POWER, DIPOLE_OFFSET, DIPOLE_WIDTH, WIDTH_SLOPE, REFLECTION,
) = range(24)  # fmt: skip

BACKGROUND, HUMP, COMB = range(3)  # no oscillations; their envelope alone; their peaks
QUADRUPOLE_VISIBILITY = 0.7
WIDEST_ROTATION = 0.03  # in dnu; an l=1 ridge much wider than this owes it to mixed modes
LN10 = float(np.log(10))


class Grid(NamedTuple):
    """Where the model is evaluated: on even bins across the envelope, and then on coarse bins outside it.

    The background is smooth, so it is computed at knots: one every `block` even bins, and then the coarse bins.
    """

    start: float  # the centre of the first even bin
    step: float
    even_bins: int
    block: int
    knots: Array  # float32 rows: ln nu, ln of nu reflected about Nyquist, the sinc^2 at each, and nu
    nyquist: float  # 0 for no reflected power
    exposure: float  # in 1/uHz
    blur: float  # added to every line width in quadrature, for the binning
    resolution: float
    orders: int  # 0 for every order that reaches the envelope
    reach: float  # how far an order's wings are followed, in dnu
    quadrupole_spread: float  # the l=2 ridge's extra width over the l=1 ridge's, where rotation causes both
    splitting: float  # 0, with a cos i of 1, unless rotation is resolved
    cos_inclination: float
    white_share: float  # 1 where env_height is relative to the white noise too, else 0
    shape: int  # BACKGROUND, HUMP or COMB


@kernel
def attenuation(nu: float, exposure: float) -> float:
    phase = np.pi * nu * exposure
    return 1.0 if phase == 0 else (np.sin(phase) / phase) ** 2


@kernel
def multiplet_share(degree: int, m: int, cos_i: float) -> float:
    """E_lm(i), the share of a multiplet's power in the component m (Gizon & Solanki 2003)."""
    c2, m = cos_i * cos_i, abs(m)
    s2 = 1 - c2
    if degree == 1:
        return (c2, s2 / 2)[m]
    if degree == 2:
        return ((3 * c2 - 1) ** 2 / 4, 1.5 * c2 * s2, 0.375 * s2 * s2)[m]
    if degree == 3:
        return (c2 * (5 * c2 - 3) ** 2 / 4, 3 / 16 * s2 * (5 * c2 - 1) ** 2, 15 / 8 * c2 * s2 * s2, 5 / 16 * s2**3)[m]
    return 1.0


@kernel
def radial_height(theta: Array, white_share: float) -> float:
    """H_E: the peak height of a radial mode at numax."""
    background = white_share * np.exp(LN10 * theta[WHITE])
    for nu, exponent in ((GRAN1_NU, GRAN1_EXP), (GRAN2_NU, GRAN2_EXP)):
        falloff = np.exp(LN10 * theta[exponent] * (theta[NUMAX] - theta[nu]))
        background += np.exp(LN10 * (theta[GRAN_POWER] - theta[nu])) / (1 + falloff)
    return 2 * np.exp(LN10 * theta[ENV_HEIGHT]) * background


@kernel
def background_at_knots(theta: Array, grid: Grid, out: Array) -> None:
    """Three Harvey terms, a / b / (1 + (nu / b)^c), as the exposure and the sampling leave them, and white noise."""
    out[:] = np.exp(LN10 * theta[WHITE])
    for side in range(2 if grid.nyquist > 0 else 1):
        ln_nu, surviving = grid.knots[side], grid.knots[2 + side]
        gain = theta[REFLECTION] * side
        for power, nu, exponent in ((GRAN_POWER, GRAN1_NU, GRAN1_EXP), (GRAN_POWER, GRAN2_NU, GRAN2_EXP),
                                    (INST_POWER, INST_NU, INST_EXP)):  # fmt: skip
            level = f32(np.exp(LN10 * (theta[power] - theta[nu] + gain)))
            ln_b, c = f32(LN10 * theta[nu]), f32(theta[exponent])
            for i in range(out.size):
                out[i] += level * surviving[i] / (f32(1) + exp32(c * (ln_nu[i] - ln_b)))
        if grid.shape == HUMP or (grid.shape == COMB and not grid.orders):  # coarse bins see the comb as a hump too
            modes = 1 + QUADRUPOLE_VISIBILITY + np.exp(LN10 * theta[DIPOLE_POWER])
            share = np.pi / 2 * np.exp(LN10 * (theta[MODE_WIDTH] - theta[DNU] + gain)) * modes
            level, numax = f32(share * radial_height(theta, grid.white_share)), np.exp(LN10 * theta[NUMAX])
            centre, curvature = f32(2 * grid.nyquist - numax if side else numax), f32(0.5 / 100 ** theta[ENV_WIDTH])
            first = 0 if grid.shape == HUMP else (grid.even_bins + grid.block - 1) // grid.block + 1
            nus, share_left, part = grid.knots[4, first:], surviving[first:], out[first:]
            for i in range(part.size):
                part[i] += level * share_left[i] * exp32(-curvature * (nus[i] - centre) * (nus[i] - centre))


@kernel
def add_order(out: Array, first: float, step: float, peaks: tuple[float, ...], reach: float) -> None:
    """Add three Lorentzians over one denominator, tapered to zero at `reach` so that the model stays smooth.

    Bin i lies `first + i * step` above the radial mode.
    """
    height0, half_width, height2, half_width2, d02, height1, half_width1, d01 = peaks
    low, high = (-reach - first) / step, (reach - first) / step
    begin, end = int(max(min(low, high), 0.0)), int(min(max(low, high) + 1, out.size))
    if begin >= end:
        return
    part = out[begin:end]
    origin, stride = f32((first + begin * step) / half_width), f32(step / half_width)
    shift2, shift1 = f32(d02 / half_width), f32(d01 / half_width)
    narrowing2, narrowing1 = f32(half_width / half_width2), f32(half_width / half_width1)
    h0, h2, h1 = f32(height0), f32(height2), f32(height1)
    inverse_reach2 = f32((half_width / reach) ** 2)
    for i in range(part.size):
        x = origin + stride * f32(np.int32(i))
        x2, x1 = (x + shift2) * narrowing2, (x - shift1) * narrowing1
        a, b, c = f32(1) + x * x, f32(1) + x2 * x2, f32(1) + x1 * x1
        edge = x * x * inverse_reach2
        edge *= edge
        taper = max(f32(1) - edge * edge, f32(0))
        part[i] += taper * ((h0 * b + h2 * a) * c + h1 * a * b) / (a * b * c)


@kernel
def add_comb(theta: Array, grid: Grid, out: Array) -> None:
    """nu_n = (n + eps + alpha / 2 (n - n_max)^2) dnu, with the modes' power in a Gaussian about numax."""
    numax, dnu, d02 = np.exp(LN10 * theta[NUMAX]), np.exp(LN10 * theta[DNU]), np.exp(LN10 * theta[D02])
    alpha, sigma = np.exp(LN10 * theta[ALPHA]), np.exp(LN10 * theta[ENV_WIDTH])
    width_at_numax, spread = np.exp(LN10 * theta[MODE_WIDTH]), dnu * np.exp(LN10 * theta[DIPOLE_WIDTH])
    dipole_power, reflection = np.exp(LN10 * theta[DIPOLE_POWER]), np.exp(LN10 * theta[REFLECTION])
    power_at_numax = radial_height(theta, grid.white_share) * width_at_numax
    spread2 = grid.quadrupole_spread / (1 / spread + 1 / (WIDEST_ROTATION * dnu))
    n_max = numax / dnu - theta[EPSILON]
    count = grid.orders if grid.orders else min(int(10 * sigma / dnu) + 2, 60)
    lowest, highest_m = int(np.floor(n_max - count / 2 + 1)), 2 if grid.splitting else 0
    for n in range(max(lowest, 1), lowest + count):
        nu = (n + theta[EPSILON] + alpha / 2 * (n - n_max) ** 2) * dnu
        width = width_at_numax * np.exp(theta[WIDTH_SLOPE] * np.log(nu / numax))
        # A finite run broadens a line much as this does, whether the line is resolved or not.
        width = np.sqrt(width**2 + 0.64 * width * grid.resolution + (0.75 * grid.resolution) ** 2 + grid.blur**2)
        nu1 = nu + theta[DIPOLE_OFFSET] * dnu
        power0 = power_at_numax * np.exp(-0.5 * ((nu - numax) / sigma) ** 2) * attenuation(nu, grid.exposure)
        power1 = power_at_numax * np.exp(-0.5 * ((nu1 - numax) / sigma) ** 2) * attenuation(nu1, grid.exposure)
        for side in range(2 if grid.nyquist > 0 else 1):
            gain, step = (reflection, -grid.step) if side else (1.0, grid.step)
            first = 2 * grid.nyquist - grid.start - nu if side else grid.start - nu
            for m in range(-highest_m, highest_m + 1):
                share1 = multiplet_share(1, m, grid.cos_inclination) if abs(m) < 2 else 0.0
                share2 = multiplet_share(2, m, grid.cos_inclination)
                radial = (gain * power0 / width * (m == 0), width / 2)
                quadrupole = (
                    gain * QUADRUPOLE_VISIBILITY * share2 * power0 / (width + spread2),
                    (width + spread2) / 2,
                    d02,
                )
                dipole = (gain * dipole_power * share1 * power1 / (width + spread), (width + spread) / 2, nu1 - nu)
                add_order(out, first - m * grid.splitting, step, radial + quadrupole + dipole, grid.reach * dnu)


@kernel
def limit_spectrum(theta: Array, grid: Grid, at_knots: Array, out: Array) -> None:
    """Fill `out` with the model on the grid's even bins and then its coarse ones."""
    background_at_knots(theta, grid, at_knots)
    coarse = out.size - grid.even_bins
    for knot in range(at_knots.size - coarse - 1):
        part = out[knot * grid.block : min((knot + 1) * grid.block, grid.even_bins)]
        level, slope = at_knots[knot], (at_knots[knot + 1] - at_knots[knot]) / f32(grid.block)
        for i in range(part.size):
            part[i] = level + slope * f32(np.int32(i))
    for i in range(coarse):
        out[grid.even_bins + i] = at_knots[at_knots.size - coarse + i]
    if grid.shape == COMB:
        add_comb(theta, grid, out[: grid.even_bins])
