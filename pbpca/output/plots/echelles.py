"""The echelle diagrams, in frequency and in stretched period."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.lines import Line2D

from pbpca.output.plots.style import FREQUENCY, LEGEND, finish
from pbpca.output.plots.view import StarView, running_mean
from pbpca.records import Array
from pbpca.results import StarResult

RADIAL_RIDGE_AT = 0.3  # of the width, which keeps the l=0,2 pair and the l=1 ridge clear of the edges
COLUMNS = 300
GREYS = LinearSegmentedColormap.from_list("", ["white", "0.35"])  # short of black, so that markers show on the peaks
STRONG_PEAK = 8.0  # times the background


def draw_echelle(axes: Axes, view: StarView) -> None:
    """The spectrum over its background, folded at dnu, under the modes and their 1-sigma errors."""
    envelope, modes, values = view.envelope, view.result.modes, view.result.values
    dnu, step = values["dnu"], view.result.spectrum.step
    offset = (_circular_mean(modes.nu[modes.l == 0] / dnu) - RADIAL_RIDGE_AT) % 1
    left = dnu * offset if 0.1 < offset < 0.92 else 0.0  # the plain modulus where that is nearly as good
    first, last = np.floor((np.clip([modes.nu.min(), modes.nu.max()], *envelope.nu[[0, -1]]) - left) / dnu)
    rows = left + dnu * np.arange(first, last + 2)

    bins = max(dnu / COLUMNS, min(view.smoothing, 0.5 * values["mode_width"] + 2 * step)) / step
    ratio = running_mean(envelope.power / envelope.background, envelope.weight, bins)
    centres = rows[:-1, None] + dnu * (np.arange(COLUMNS) + 0.5) / COLUMNS
    image = np.interp(centres, envelope.nu, ratio, left=np.nan, right=np.nan)
    darkest = max(np.nanpercentile(image, 99.7), 2.0)
    extent = (left, left + dnu, rows[0], rows[-1])
    axes.imshow(image, cmap=GREYS, norm=PowerNorm(0.6, 1, darkest, clip=True), origin="lower", extent=extent,
                aspect="auto", interpolation="nearest")  # fmt: skip
    view.mark_modes(axes, (modes.nu - left) % dnu + left, modes.nu, x_err=modes.nu_err)
    finish(axes, xlim=extent[:2], ylim=extent[2:], xlabel=f"Frequency mod {dnu:.2f} (µHz)", ylabel=FREQUENCY)
    _legend_above(axes, view.mode_legend())


def has_stretched_periods(result: StarResult) -> bool:
    return bool(result.dipoles and "stretch_tau" in result.dipoles.arrays and result.values.get("dpi1", np.nan) > 0)


def draw_stretched(axes: Axes, view: StarView) -> None:
    """In stretched period, mixed modes of one m are evenly spaced: an upright ridge confirms dpi1."""
    dipoles, envelope, modes = view.result.dipoles, view.envelope, view.result.modes
    assert dipoles is not None
    dpi1, grid, tau = dipoles.values["dpi1"], dipoles.arrays["stretch_nu"], dipoles.arrays["stretch_tau"]

    def cycles(nu: Array) -> Array:
        return np.interp(nu, grid, tau, left=np.nan, right=np.nan) / dpi1

    central = dipoles.modes.nu[np.nan_to_num(dipoles.modes.m) == 0]
    phase = _circular_mean(cycles(central if central.size else dipoles.modes.nu))

    def folded(nu: Array) -> Array:
        return ((cycles(nu) - phase + 0.5) % 1 - 0.5) * dpi1

    ratio = envelope.power / envelope.background
    strong = (ratio > STRONG_PEAK) & (envelope.weight > 0)
    reach = 0.04 * view.result.values["dnu"]
    for nu in modes.nu[modes.l != 1]:
        strong &= np.abs(envelope.nu - nu) > reach
    sizes = 2 + 30 * np.sqrt(ratio[strong] / ratio[strong].max(initial=1))
    axes.scatter(folded(envelope.nu[strong]), envelope.nu[strong], sizes, "0.7", linewidths=0, rasterized=True)
    axes.plot(folded(dipoles.modes.nu), dipoles.modes.nu, "k|", markersize=3, markeredgewidth=0.7, zorder=3)
    error = np.abs(cycles(modes.nu + modes.nu_err) - cycles(modes.nu - modes.nu_err)) * dpi1 / 2
    view.mark_modes(axes, folded(modes.nu), modes.nu, shown=modes.l == 1, x_err=error)
    finish(axes, xlim=(-dpi1 / 2, dpi1 / 2), ylim=(envelope.nu[0], envelope.nu[-1]))
    axes.set(xlabel=f"Stretched period mod {dpi1:.2f} (s)", ylabel=FREQUENCY)
    others = [
        Line2D([], [], color="k", marker="|", markersize=5, linestyle="", label="model"),
        Line2D([], [], color="0.7", marker="o", markersize=4, linestyle="", label="strong bins"),
    ]
    _legend_above(axes, [*view.mode_legend((1,)), *others])


def _circular_mean(cycles: Array) -> float:
    return float(np.angle(np.nansum(np.exp(2j * np.pi * cycles))) / (2 * np.pi))


def _legend_above(axes: Axes, handles: list[Line2D]) -> None:
    tight = LEGEND | {"handlelength": 1.0, "columnspacing": 0.7, "handletextpad": 0.2}
    axes.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, borderaxespad=0.1, **tight)
