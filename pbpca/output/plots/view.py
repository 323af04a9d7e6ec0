"""The arrays that several figures draw, and the markers of the modes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pbpca.curves import background, mode_spectrum
from pbpca.output.plots.style import DEGREES, POWER
from pbpca.output.rows import mode_columns
from pbpca.records import DETECTED, Array
from pbpca.results import StarResult


@dataclass(frozen=True)
class Envelope:
    """The spectrum around the modes. Above Nyquist it is mirrored, so that each mode lies at its true frequency."""

    nu: Array
    power: Array
    weight: Array
    background: Array
    model: Array


@dataclass(frozen=True)
class StarView:
    result: StarResult

    @property
    def power_label(self) -> str:
        return POWER[self.result.labels.get("power_unit", self.result.spectrum.unit)]

    @cached_property
    def verdicts(self) -> Array:
        """Of single modes. The verdict on a whole star is in its title."""
        verdicts = mode_columns(self.result)["verdict"]
        return np.full_like(verdicts, "") if self.result.target.reject is True else verdicts

    @cached_property
    def detected(self) -> Array:
        return (self.result.modes.p_detect >= DETECTED) | (self.verdicts == "accepted")

    @property
    def smoothing(self) -> float:
        """A width in uHz that shows the modes: half of theirs, or all of it where they span few bins."""
        width, resolution = self.result.values["mode_width"], self.result.spectrum.resolution
        return max(0.5 * width, min(1.2 * width, 12 * resolution), 2 * resolution)

    @cached_property
    def envelope(self) -> Envelope:
        result, spectrum = self.result, self.result.spectrum
        assert result.identify is not None
        floor = background(result.identify, spectrum.frequency)
        model = floor + mode_spectrum(result.modes, spectrum)
        if result.peakbag and result.peakbag.arrays.get("model_nu", np.empty(0)).size:
            fitted_nu, fitted = result.peakbag.arrays["model_nu"], result.peakbag.arrays["model_power"]
            inside = (spectrum.frequency >= fitted_nu[0]) & (spectrum.frequency <= fitted_nu[-1])
            model[inside] = np.interp(spectrum.frequency[inside], fitted_nu, fitted)
        nu, bins = spectrum.frequency, np.arange(spectrum.frequency.size)
        if result.modes.nu.max() > spectrum.nyquist:
            bins = bins[nu < spectrum.nyquist]
            nu, bins = np.r_[nu[bins], 2 * spectrum.nyquist - nu[bins[::-1]]], np.r_[bins, bins[::-1]]
        listed, dnu = result.modes.nu, result.values["dnu"]
        # A faint star lists many orders in which nothing is seen.
        found = np.r_[
            listed[self.detected | (result.peakbag is None)],
            np.clip(result.values["numax"], listed.min(), listed.max()),
        ]
        reach = 2.3 * dnu if found.size > 4 else max(3.3 * dnu, 2.5 * result.values["env_width"])
        low, high = (
            max(listed.min() - 0.3 * dnu, found.min() - reach),
            min(listed.max() + 0.3 * dnu, found.max() + reach),
        )
        near = (nu > low) & (nu < high)
        bins = bins[near]
        return Envelope(nu[near], spectrum.power[bins].astype(float), spectrum.weight[bins], floor[bins], model[bins])

    def mark_modes(self, axes: Axes, x: Array, y: Array, *, shown: Array | bool = True, **options: Any) -> None:
        """Filled where detected, hollow and pale where not, and crossed out where rejected."""
        x_err, size = options.pop("x_err", None), options.pop("size", 5.0)
        for l, (colour, marker) in DEGREES.items():
            for detected in (False, True):
                rows = shown & (self.result.modes.l == l) & (self.detected == detected)
                if not rows.any():
                    continue
                alpha = 1.0 if detected or self.result.peakbag is None else 0.55
                look = _look(colour, marker, filled=detected, size=size)
                axes.plot(x[rows], y[rows], alpha=alpha, zorder=4 + detected, **look, **options)
                if x_err is not None:
                    ends = x[rows] - x_err[rows], x[rows] + x_err[rows]
                    axes.hlines(y[rows], *ends, color=colour, alpha=alpha, linewidth=1.1, zorder=3)
        rejected = shown & (self.verdicts == "rejected")
        if rejected.any():
            axes.plot(x[rejected], y[rejected], "kx", markersize=1.7 * size, zorder=6, **options)

    def mode_legend(self, degrees: tuple[int, ...] = tuple(DEGREES)) -> list[Line2D]:
        l, tested = self.result.modes.l, self.result.peakbag is not None
        shown = np.isin(l, degrees)
        handles = [
            Line2D([], [], label=f"$\\ell$ = {degree}", **_look(*DEGREES[degree], filled=tested))
            for degree in degrees
            if (l == degree).any()
        ]
        if not self.detected[shown].all():
            label = "not detected" if tested else "pattern only"
            handles.append(Line2D([], [], label=label, **_look("0.5", "o", filled=False)))
        if (self.verdicts[shown] == "rejected").any():
            handles.append(Line2D([], [], label="rejected", color="k", marker="x", linestyle=""))
        return handles


def _look(colour: str, marker: str, *, filled: bool, size: float = 5.0) -> dict[str, Any]:
    return {
        "linestyle": "",
        "marker": marker,
        "markersize": size * {"^": 1.15, "s": 0.9, "D": 0.85}.get(marker, 1.0) * (1.15 if filled else 1.0),
        "markerfacecolor": colour if filled else "none",
        "markeredgecolor": "white" if filled else colour,
        "markeredgewidth": 0.4 if filled else 0.9,
    }


def bin_means(starts: Array, weight: Array, *series: Array) -> list[Array]:
    """The summed weight from each start to the next, then each series' weighted mean. NaN where all is masked."""
    total = np.add.reduceat(weight, starts, dtype=float)
    share = np.where(total > 0, total, np.nan)
    return [total, *(np.add.reduceat(values * weight, starts, dtype=float) / share for values in series)]


def running_mean(values: Array, weight: Array, bins: float) -> Array:
    """Smoothed by a Hann window whose FWHM is `bins`. NaN where masked."""
    half = min(int(bins), (values.size - 3) // 2)
    kernel = np.hanning(2 * max(half, 0) + 3)
    total = np.convolve(weight, kernel, "same")
    return np.convolve(values * weight, kernel, "same") / np.where(weight > 0, total, np.nan)
