"""Panels against time and frequency."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from pbpca.basics import Array
from pbpca.output.curves import background
from pbpca.output.plots import markers, style
from pbpca.output.plots.style import FREQUENCY, LEGEND, RAW, SMOOTHED, finish
from pbpca.output.plots.view import StarView, bin_extremes, bin_means, log_starts, running_mean
from pbpca.parameters import HARVEY_TERMS
from pbpca.physics.sampling import folded

COLUMNS = 900  # about the pixels across a panel
FEWEST_IN_A_BAND = 4
LOOKS = ((style.BLUE, "--"), (style.GREEN, "-."), (style.PURPLE, (0, (5, 1.5, 1, 1.5, 1, 1.5))))
TERMS = {f"curve_{term.name}": (term.label, *look) for term, look in zip(HARVEY_TERMS, cycle(LOOKS))}
TERMS["curve_white"] = ("white noise", "0.35", ":")


def draw_lightcurve(axes: Axes, view: StarView) -> None:
    curve = view.result.lightcurve
    assert curve is not None
    axes.plot(curve.time, curve.flux, ".", color=SMOOTHED, markersize=1.5, markeredgewidth=0, rasterized=True)
    minutes = curve.exposure / 60
    span = f"{minutes / 60:.2g} h" if minutes > 90 else f"{minutes:.2g} min"
    axes.annotate(f"means of {span}", (1, 1), (0, 3), "axes fraction", "offset points", ha="right", fontsize=8.5)
    axes.margins(x=0.01, y=0.15)
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    finish(axes, xlabel="Time (d)", ylabel=view.signal_label)


def draw_spectrum(axes: Axes, view: StarView) -> None:
    """The whole spectrum, each background term, and their sum."""
    spectrum, fit = view.result.spectrum, view.result.identify
    nu, power, weight = view.shown_range
    _draw_raw(axes, nu, power, weight, log_starts(nu, COLUMNS, 1))
    _, centres, means = bin_means(log_starts(nu, 350, 6), weight, nu, power)
    axes.plot(centres, means, color=SMOOTHED, linewidth=0.7, label="binned")
    low, high = np.nanmin(means) / 8, 1.5 * max(power[weight > 0].max(), np.nanmax(means))
    if fit:
        curves, grid = fit.arrays, fit.arrays["curve_nu"]
        low = curves["curve_background"][grid <= nu[-1]].min() / 10
        axes.plot(
            grid, curves["curve_background"], color=style.VERMILION, linewidth=1.2, label="background", zorder=2.5
        )
        band = np.percentile(curves["curve_draws"], [0, 100], axis=0)
        axes.fill_between(grid, *band, color=style.ORANGE, linewidth=0, alpha=0.5, zorder=2, label="its 95% range")
        for name, (label, colour, dashes) in ((name, look) for name, look in TERMS.items() if name in curves):
            if name in curves and curves[name][grid >= nu[0]].max() > low:
                axes.plot(grid, curves[name], color=colour, linestyle=dashes, linewidth=1.2, label=label)
        _hatch_unfitted(axes, view, label="not fitted")
        markers.mark_lines(axes, view, nu[0], nu[-1])
        if view.value("numax") > 0:
            seen_at = folded(fit.values["numax"], spectrum.nyquist)
            axes.plot(seen_at, 0.965, "kv", markersize=5, transform=axes.get_xaxis_transform())
            axes.annotate("numax", (seen_at, 0.965), (-5, -1), ("data", "axes fraction"), "offset points",
                          ha="right", va="center", fontsize=9)  # fmt: skip
    finish(axes, xscale="log", yscale="log", xlim=(nu[0], nu[-1]), ylim=(low, 2 * high))
    axes.set(xlabel=FREQUENCY, ylabel=view.power_label)
    style.plain_log_ticks(axes.xaxis)
    style.plain_log_ticks(axes.yaxis)
    tight = LEGEND | {"borderaxespad": 0.1, "labelspacing": 0.2, "columnspacing": 0.9}
    axes.legend(loc="lower left", bbox_to_anchor=(-0.01, 1), ncols=5, **tight)


def draw_background_ratio(axes: Axes, view: StarView) -> None:
    """Power over the background, where any oscillations would stand out."""
    assert view.result.identify is not None
    nu, power, weight = view.shown_range
    ratio = power / background(view.result.identify, nu)
    draws, centres, means = bin_means(log_starts(nu, 120, 6), weight, nu, ratio)
    _draw_ratio(axes, centres, means, draws)
    _hatch_unfitted(axes, view)
    markers.mark_lines(axes, view, nu[0], nu[-1])
    if numax := view.result.target.numax:
        axes.axvline(numax.value, color=style.BLUE, linestyle="--", label="given numax")
    finish(axes, xscale="log", xlim=(nu[0], nu[-1]), xlabel=FREQUENCY, ylabel="Power / background")
    style.plain_log_ticks(axes.xaxis)
    low, high = np.nanmin(means) / 1.2, np.nanmax(means)
    axes.set(yscale="log", ylim=(low, low * (high / low) ** 1.35))  # a line would flatten all else on a linear axis
    style.plain_log_ticks(axes.yaxis)
    axes.legend(loc="upper left", ncols=3, **LEGEND)


def draw_envelope(
    axes: Axes, residuals: Axes | None, view: StarView, limits: tuple[float, float] | None = None
) -> None:
    """The modes, labelled, with the fitted model; and in `residuals` the data over the model."""
    envelope, modes, dnu = view.envelope, view.result.modes, view.dnu
    low, high = limits or view.limits
    inside = (envelope.nu >= low) & (envelope.nu <= high)
    nu, power, weight, model = (a[inside] for a in (envelope.nu, envelope.power, envelope.weight, envelope.model))
    clear = weight * ~envelope.on_line[inside]
    bins = _smoothing_bins(view, high - low)
    smoothed, smoothed_model = running_mean(power, weight, bins), running_mean(model, np.ones_like(model), bins)
    every = slice(None, None, max(1, int(bins / 4)))
    _draw_raw(axes, nu, power, weight, np.arange(0, nu.size, max(1, nu.size // COLUMNS)))
    axes.plot(nu[every], smoothed[every], color=SMOOTHED, linewidth=0.5, label="smoothed", zorder=3)
    axes.plot(nu[every], smoothed_model[every], color=style.ORANGE, linewidth=1.6, label="model, smoothed alike")

    # The top fifth of the panel is for the markers.
    bottom, peak = 0.35 * envelope.background[inside].min(), np.nanmax(np.r_[smoothed, smoothed_model])
    shown = (modes.nu >= low) & (modes.nu <= high)
    axes.fill_between((0, 1), 0.785, 1, transform=axes.transAxes, color="white", linewidth=0, zorder=1.5)
    rows = np.select([modes.l == 0, modes.l == 1], [0.89, 0.81], 0.85)
    markers.mark_modes(axes, view, markers.by_degree(view, shown), modes.nu, rows, transform=axes.get_xaxis_transform())
    markers.mark_lines(axes, view, low, high)
    if (reflected := view.reflections).size:
        axes.plot(reflected, np.full(reflected.size, 0.85), transform=axes.get_xaxis_transform(), **markers.REFLECTION)
    numbered = shown & (modes.l == 0) & np.isfinite(modes.n)
    for n, frequency in zip(modes.n[numbered], modes.nu[numbered], strict=True):
        text = f"n = {n:.0f}" if (high - low) < 7 * dnu else f"{n:.0f}"
        axes.text(frequency, 0.915, text, transform=axes.get_xaxis_transform(), ha="center", va="bottom",
                  fontsize=8, color=style.BLUE, clip_on=True)  # fmt: skip
    finish(axes, yscale="log", xlim=(low, high), ylim=(bottom, bottom * (peak / bottom) ** 1.3))
    axes.set_ylabel(view.power_label)
    axes.tick_params(which="both", labelbottom=residuals is None, top=False)
    style.plain_log_ticks(axes.yaxis)
    if residuals is None:
        axes.set_xlabel(FREQUENCY)
        return

    size = max(6, round(nu.size / 220))
    draws, centres, means = bin_means(np.arange(0, max(nu.size - size // 2, 1), size), clear, nu, power / model)
    _draw_ratio(residuals, centres, means, draws)
    finish(residuals, xlim=(low, high), xlabel=FREQUENCY)
    residuals.set_ylabel("Data/model", fontsize=8)


def draw_prior(axes: Axes, view: StarView) -> None:
    """Where the prior expected each radial mode, before the spectrum was seen."""
    assert view.result.identify is not None
    envelope, modes, dnu = view.envelope, view.result.modes, view.dnu
    nu, predicted = envelope.nu, view.result.identify.arrays["prior_radial"].astype(float)
    ratio = running_mean(envelope.power / envelope.background, envelope.weight, _smoothing_bins(view, np.ptp(nu)))
    axes.plot(nu, ratio, color=SMOOTHED, linewidth=0.6, label="spectrum, smoothed")
    radial = modes.l == 0
    groups = markers.by_degree(view, radial)
    markers.mark_modes(axes, view, groups, modes.nu, np.full(len(modes), 0.95), transform=axes.get_xaxis_transform())
    for n, frequency in zip(modes.n[radial], modes.nu[radial], strict=True):
        axes.annotate(f"{n:.0f}", (frequency, 0.95), (5, 0), ("data", "axes fraction"), "offset points",
                      va="center", fontsize=8, color=style.BLUE, annotation_clip=True)  # fmt: skip
    finish(axes, xlim=view.limits, ylim=(0, 1.15 * np.nanmax(ratio)))
    axes.set(xlabel=FREQUENCY, ylabel="Power / background")

    density, grid = axes.twinx(), np.linspace(nu[0], nu[-1], 800)
    orders = view.result.identify.modes.n[view.result.identify.modes.l == 0]
    for n, draws in zip(orders, predicted.T, strict=True):
        width = max(1.06 * draws.std() * draws.size**-0.2, 0.01 * dnu)  # Silverman's rule
        curve = np.exp(-0.5 * ((grid - draws[:, None]) / width) ** 2).mean(axis=0) / (width * np.sqrt(2 * np.pi))
        colour = style.SKY if n % 2 else style.ORANGE
        density.fill_between(grid, curve, color=colour, alpha=0.25, linewidth=0)
        density.plot(grid, np.where(curve > 0.01 * curve.max(), curve, np.nan), color=colour, linewidth=1)
        density.annotate(f"{n:.0f}", (np.median(draws), curve.max()), (0, 4), textcoords="offset points",
                         ha="center", fontsize=8, color="0.3")  # fmt: skip
    density.set(ylim=(0, 1.25 * density.get_ylim()[1]), ylabel="Prior density (µHz⁻¹)")
    density.tick_params(direction="in", labelsize=9)
    axes.tick_params(right=False)
    axes.set_zorder(density.get_zorder() + 1)
    axes.patch.set_visible(False)
    axes.fill_between([], [], color=style.SKY, alpha=0.4, linewidth=0, label="prior on each radial order $n$")
    handles = [*axes.get_legend_handles_labels()[0], *markers.mode_legend(view, groups)]
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0.1, **LEGEND)


def _hatch_unfitted(axes: Axes, view: StarView, label: str | None = None) -> None:
    nu, (low, high) = view.shown_range[0], view.fitted_range
    for start, stop in ((nu[0], low), (high, nu[-1])):
        if stop > 1.02 * start:
            axes.axvspan(
                start, stop, facecolor=(1, 1, 1, 0.5), edgecolor="0.8", hatch="//", lw=0, zorder=3, label=label
            )
            label = None


def _draw_raw(axes: Axes, nu: Array, power: Array, weight: Array, starts: Array) -> None:
    """The band from each pixel column's lowest power to its highest looks the same as a line through a million bins."""
    lowest, highest = bin_extremes(starts, weight, power)
    few = slice(np.argmax(np.diff(starts, append=np.inf) >= FEWEST_IN_A_BAND) + 1)  # columns with too few bins
    zigzag = np.column_stack([lowest[few], highest[few]]).ravel()
    axes.plot(np.repeat(nu[starts[few]], 2), zigzag, color=RAW, linewidth=0.6, rasterized=True, zorder=1)
    band = slice(few.stop - 1, None)
    axes.fill_between(nu[starts[band]], lowest[band], highest[band], step="post", color=RAW, lw=0, rasterized=True)


def _smoothing_bins(view: StarView, span: float) -> float:
    """No finer than the eye can follow."""
    return max(view.smoothing, span / 900) / view.result.spectrum.step


def _draw_ratio(axes: Axes, nu: Array, ratio: Array, draws: Array) -> None:
    """With the band that holds 99% of pure noise: a Gamma distribution, in the Wilson-Hilferty approximation."""
    variance = 1 / (9 * np.where(draws > 0, draws, np.nan))
    low, high = (np.maximum(1 - variance + z * np.sqrt(variance), 0) ** 3 for z in (-2.576, 2.576))
    axes.fill_between(nu, low, high, color=style.SKY, alpha=0.3, linewidth=0, label="99% of noise")
    axes.axhline(1, color=style.ORANGE, linewidth=1)
    axes.plot(nu, ratio, color=SMOOTHED, linewidth=0.6, drawstyle="steps-mid")
