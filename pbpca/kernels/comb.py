"""The twin of `physics.comb`, on binned spectra.

`theta` holds the parameters of `parameters.REGISTRY`, in log10 where they are positive, and then the departures of each
order, if the orders have any.
"""

from typing import NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.jit import helper
from pbpca.kernels.rotation import higher_splitting, multiplet_share
from pbpca.kernels.vector import exp32, f32
from pbpca.parameters import COMB, DEPARTURE, HARVEY_TERMS, HUMP, INDEX, NAMES
from pbpca.physics.profile import PER_DAY

LN10 = float(np.log(10))
GLOBALS, PER_ORDER = len(INDEX), len(DEPARTURE)
# The places in theta of each term's power, frequency and exponent, and whether it is granulation.
TERMS = tuple(
    (*map(NAMES.index, (term.power, f"{term.name}_nu", f"{term.name}_exp")), int(term.is_granulation))
    for term in HARVEY_TERMS
)
NU, WIDTH, POWER = range(3)  # the last axis of a table of ridges, whose first two are the order and the degree
LEAST_OF_BACKGROUND = 0.1  # an asymmetric line's far wing may not take more than the rest
NEGLIGIBLE = 1e-12  # of the radial mode's power: a ridge that the model leaves out
FAINT_REACH = 1 / 3  # of the others' reach, for l=3


class Grid(NamedTuple):
    """Where the model is evaluated: on even bins across the envelope, and then on coarse bins outside it.

    The background is smooth, so it is computed at knots: one every `block` even bins, and then the coarse bins.
    """

    start: float  # the centre of the first even bin
    step: float
    even_bins: int
    block: int
    # Each of these has a row for the knots themselves, and one for their reflections about Nyquist.
    nu: Array
    ln_nu: Array
    surviving: Array  # the exposure's sinc^2
    nyquist: float  # 0 for no reflected power
    exposure: float  # in 1/uHz
    blur: float  # added to every line width in quadrature, for the binning
    resolution: float
    aliases: Array  # the shares of a line's power at 0, 1, ... cycles a day to each side
    first_order: int  # 0 for orders that stay centred on numax
    orders: int
    reach: float  # how far a line's wings are followed, in dnu
    has_multiplets: bool
    has_wings: bool  # whether the coarse bins see the envelope of a comb
    white_share: float  # 1 where env_height is relative to the white noise too, else 0
    hypothesis: int


@helper
def attenuation(nu: float, exposure: float) -> float:
    phase = np.pi * nu * exposure
    return 1.0 if phase == 0 else (np.sin(phase) / phase) ** 2


@helper
def _value(theta: Array, index: int) -> float:
    return np.exp(LN10 * theta[index])


@helper
def _power_at_numax(theta: Array, white_share: float) -> float:
    numax, background = theta[INDEX.numax], white_share * _value(theta, INDEX.white)
    for power, knee, exponent, is_granulation in TERMS:
        if is_granulation:
            falloff = np.exp(LN10 * theta[exponent] * (numax - theta[knee]))
            background += _value(theta, power) / _value(theta, knee) / (1 + falloff)
    return np.pi * _value(theta, INDEX.env_height) * background * _value(theta, INDEX.mode_width)


@helper
def _envelope(z: float, tail: float, skew: float) -> float:
    z *= 1 - skew * z / np.sqrt(1 + z * z)
    return np.exp(-z * z / (1 + np.sqrt(1 + tail * z * z)))


@helper
def _smooth_at_knots(theta: Array, grid: Grid, out: Array) -> None:
    white = f32(_value(theta, INDEX.white))
    for i in range(out.size):
        out[i] = white
    for side in range(2 if grid.nyquist > 0 else 1):
        nu, ln_nu, surviving = grid.nu[side], grid.ln_nu[side], grid.surviving[side]
        gain = _value(theta, INDEX.reflection) if side else 1.0
        for power, knee, exponent, _ in TERMS:
            level = f32(gain * _value(theta, power) / _value(theta, knee))
            ln_b, c = f32(LN10 * theta[knee]), f32(theta[exponent])
            for i in range(out.size):
                out[i] += level * surviving[i] / (f32(1) + exp32(c * (ln_nu[i] - ln_b)))
        if grid.hypothesis == HUMP or (grid.hypothesis == COMB and grid.has_wings):
            degrees = 1 + _value(theta, INDEX.dipole_power) + _value(theta, INDEX.quadrupole_power)
            degrees += _value(theta, INDEX.octupole_power)
            level = f32(gain * degrees * _power_at_numax(theta, grid.white_share) / _value(theta, INDEX.dnu))
            numax, scale = f32(_value(theta, INDEX.numax)), f32(1 / _value(theta, INDEX.env_width))
            tail, skew = f32(_value(theta, INDEX.env_tail)), f32(theta[INDEX.env_skew])
            first = 0 if grid.hypothesis == HUMP else (grid.even_bins + grid.block - 1) // grid.block + 1
            nu, surviving, part = nu[first:], surviving[first:], out[first:]
            for i in range(part.size):
                z = (nu[i] - numax) * scale
                z2 = (z - skew * z * z / np.sqrt(f32(1) + z * z)) ** 2
                part[i] += level * surviving[i] * exp32(-z2 / (f32(1) + np.sqrt(f32(1) + tail * z2)))


@helper
def fill_smooth(theta: Array, grid: Grid, at_knots: Array, out: Array) -> None:
    """Fill `out` with all but the lines, on the grid's even bins and then its coarse ones."""
    _smooth_at_knots(theta, grid, at_knots)
    coarse = out.size - grid.even_bins
    for knot in range(at_knots.size - coarse - 1):
        part = out[knot * grid.block : min((knot + 1) * grid.block, grid.even_bins)]
        level, slope = at_knots[knot], (at_knots[knot + 1] - at_knots[knot]) / f32(grid.block)
        for i in range(part.size):
            part[i] = level + slope * f32(np.int32(i))
    for i in range(coarse):
        out[grid.even_bins + i] = at_knots[at_knots.size - coarse + i]


@helper
def fill_ridges(theta: Array, grid: Grid, first: int, end: int, out: Array) -> None:
    """The modes of the grid's orders `first` to `end`, as observed: broadened by the run, dimmed by the exposure."""
    numax, dnu, d02 = _value(theta, INDEX.numax), _value(theta, INDEX.dnu), _value(theta, INDEX.d02)
    alpha, sigma, tail = _value(theta, INDEX.alpha), _value(theta, INDEX.env_width), _value(theta, INDEX.env_tail)
    extra = (0.0, dnu * _value(theta, INDEX.dipole_width), dnu * _value(theta, INDEX.quadrupole_width), 0.0)
    share1, share2 = _value(theta, INDEX.dipole_power), _value(theta, INDEX.quadrupole_power)
    share3, peak = _value(theta, INDEX.octupole_power), _power_at_numax(theta, grid.white_share)
    n_max = numax / dnu - theta[INDEX.epsilon]
    lowest = grid.first_order if grid.first_order else max(int(np.floor(n_max - grid.orders / 2 + 1)), 1)
    scale = 1.0 if theta.size > GLOBALS else 0.0
    for row in range(first, end):
        own = theta[GLOBALS + row * PER_ORDER :] if scale else theta
        n = lowest + row
        radial = (n + theta[INDEX.epsilon] + alpha / 2 * (n - n_max) ** 2 + scale * own[DEPARTURE.shift]) * dnu
        dipole = radial + (theta[INDEX.dipole_offset] + scale * own[DEPARTURE.dipole_shift]) * dnu
        quadrupole = radial - d02 + scale * own[DEPARTURE.quadrupole_shift] * dnu
        centres = (radial, dipole, quadrupole, radial + dnu / 2 - theta[INDEX.d03_ratio] * d02)
        ln_width = LN10 * theta[INDEX.mode_width] + theta[INDEX.width_slope] * np.log(abs(radial) / numax)
        width = np.exp(ln_width + scale * own[DEPARTURE.ln_width])
        power = peak * np.exp(scale * own[DEPARTURE.ln_power])
        power0 = (
            power
            * _envelope((radial - numax) / sigma, tail, theta[INDEX.env_skew])
            * attenuation(radial, grid.exposure)
        )
        power1 = (
            power
            * _envelope((dipole - numax) / sigma, tail, theta[INDEX.env_skew])
            * attenuation(dipole, grid.exposure)
        )
        power1 *= share1 * np.exp(scale * own[DEPARTURE.ln_dipole_power])
        powers = (power0, power1, share2 * power0, share3 * power0)
        for l in range(4):
            full, resolution = width + extra[l], grid.resolution
            out[row, l, NU], out[row, l, POWER] = centres[l], powers[l]
            out[row, l, WIDTH] = np.sqrt(full**2 + 0.64 * full * resolution + (0.75 * resolution) ** 2 + grid.blur**2)


@helper
def _add_line(out: Array, first: float, step: float, height: float, asymmetry: float, reach: float) -> None:
    """Bin i lies `first + i * step` half widths above the line, which is tapered to zero at `reach` half widths."""
    low, high = (-reach - first) / step, (reach - first) / step
    begin, end = max(min(low, high), 0.0), min(max(low, high) + 1, float(out.size))
    if not begin < end:
        return
    part = out[int(begin) : int(end)]
    origin, stride = f32(first + int(begin) * step), f32(step)
    level, skew, inverse_reach2 = f32(height), f32(2 * asymmetry * height), f32(1 / reach**2)
    for i in range(part.size):
        x = origin + stride * f32(np.int32(i))
        edge = x * x * inverse_reach2
        edge *= edge
        part[i] += max(f32(1) - edge * edge, f32(0)) * (level + skew * x) / (f32(1) + x * x)


@helper
def add_lines(theta: Array, grid: Grid, ridges: Array, sign: float, out: Array) -> None:
    """Add the components of `ridges`, and their reflections, to the even bins `out`."""
    splitting, reflection = _value(theta, INDEX.splitting), _value(theta, INDEX.reflection)
    reach, cos_i = grid.reach * _value(theta, INDEX.dnu), theta[INDEX.cos_inclination]
    a2, a3 = splitting * theta[INDEX.a2_ratio], splitting * theta[INDEX.a3_ratio]
    for row in range(len(ridges)):
        for l in range(4):
            if ridges[row, l, POWER] < NEGLIGIBLE * ridges[row, 0, POWER]:
                continue
            half, highest_m = ridges[row, l, WIDTH] / 2, l if grid.has_multiplets else 0
            height = sign * ridges[row, l, POWER] / (np.pi * half)
            for m in range(-highest_m, highest_m + 1):
                share = multiplet_share(l, m, cos_i) if highest_m else 1.0
                shift = m * splitting + higher_splitting(l, m, cos_i, a2, a3) if highest_m else 0.0
                for alias in range(1 - grid.aliases.size, grid.aliases.size):
                    centre = ridges[row, l, NU] + shift + alias * PER_DAY
                    for side in range(2 if grid.nyquist > 0 else 1):
                        start = 2 * grid.nyquist - grid.start if side else grid.start
                        _add_line(
                            out,
                            (start - centre) / half,
                            (-grid.step if side else grid.step) / half,
                            height * share * grid.aliases[abs(alias)] * (reflection if side else 1.0),
                            theta[INDEX.asymmetry],
                            reach * (FAINT_REACH if l == 3 else 1.0) / half,
                        )


@helper
def fill_model(theta: Array, grid: Grid, at_knots: Array, ridges: Array, out: Array) -> None:
    fill_smooth(theta, grid, at_knots, out)
    if grid.hypothesis == COMB:
        even, least = out[: grid.even_bins], f32(LEAST_OF_BACKGROUND) * out[grid.even_bins - 1]
        fill_ridges(theta, grid, 0, grid.orders, ridges)
        add_lines(theta, grid, ridges[: grid.orders], 1.0, even)
        for i in range(even.size):
            even[i] = max(even[i], least)
