"""The arrays that the figures and the report draw. Nothing here needs matplotlib."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pbpca.basics import PPM, PPM_DENSITY, VELOCITY, VELOCITY_DENSITY, Array
from pbpca.output.curves import background, model
from pbpca.output.rows import mode_columns, power_unit
from pbpca.physics.sampling import mirrored
from pbpca.records.identification import Lines
from pbpca.records.observations import DETECTED
from pbpca.records.results import StarResult

SIGNAL_UNITS = {PPM_DENSITY: PPM, VELOCITY_DENSITY: VELOCITY}
POWER_LABELS = {
    PPM_DENSITY: "Power density (ppm² µHz⁻¹)",
    VELOCITY_DENSITY: "Power density (m² s⁻² µHz⁻¹)",
    "snr": "Power / background",
}
DNU_SCALE, DNU_EXPONENT = 0.263, 0.772  # dnu = 0.263 numax^0.772 (Stello et al. 2009); it only frames a plot
RADIAL_RIDGE_AT = 0.3  # of the echelle's width, which keeps the l=0,2 pair and the l=1 ridge clear of the edges
STRONG_PEAK = 8.0  # times the background
FAINTEST_REFLECTION = 0.25  # its amplitude, over that of the strongest mode


@dataclass(frozen=True)
class Envelope:
    """The spectrum around the modes. Above Nyquist it is mirrored, so that each mode lies at its true frequency."""

    nu: Array
    power: Array
    weight: Array
    background: Array
    model: Array
    on_line: Array  # whether a narrow line rules the bin


@dataclass(frozen=True)
class StarView:
    result: StarResult
    folding: float | None = None  # the echelle's dnu, in place of the fitted one

    @property
    def power_unit(self) -> str:
        return power_unit(self.result)

    @property
    def power_label(self) -> str:
        return POWER_LABELS.get(self.power_unit, "Power density (the file's unit)")

    @property
    def signal_label(self) -> str:
        unit = SIGNAL_UNITS.get(self.power_unit, "the file's unit")
        return f"{'Velocity' if unit == VELOCITY else 'Flux'} ({unit})"

    @property
    def amplitude_label(self) -> str:
        return f"Amplitude ({SIGNAL_UNITS.get(self.power_unit, 'relative')})"

    def value(self, name: str) -> float:
        return self.result.values.get(name, np.nan)

    @property
    def lines(self) -> Lines:
        record = self.result.identify and self.result.identify.record
        return record.lines if record else Lines()

    @property
    def rival(self) -> Array:
        """The radial frequencies of the next likeliest identification."""
        record = self.result.identify and self.result.identify.record
        return record.rival if record else np.empty(0)

    @property
    def reflections(self) -> Array:
        """Where strong modes above Nyquist are expected to show. They are in the fitted model, but are not listed."""
        record, nyquist = self.result.dipoles and self.result.dipoles.record, self.result.spectrum.nyquist
        if not record or self.result.modes.nu.max(initial=0) > nyquist:
            return np.empty(0)
        modes = record.modes
        is_strong = modes.amplitude > FAINTEST_REFLECTION * modes.amplitude.max(initial=0)
        return mirrored(modes.nu[is_strong & (modes.nu > nyquist)], nyquist)

    @property
    def fitted_range(self) -> tuple[float, float]:
        """Beyond it the background is an extrapolation, and need not follow the data."""
        arrays = self.result.identify.arrays if self.result.identify else {}
        low, high = arrays.get("fitted_range", (0, np.inf))
        return low, high

    @cached_property
    def centre(self) -> float:
        """Where the oscillations are, or would be; NaN where nothing says."""
        given, listed = self.result.target.numax, self.result.modes.nu
        if listed.size:
            return float(np.clip(np.nan_to_num(self.value("numax"), nan=np.median(listed)), listed.min(), listed.max()))
        if self.value("numax") > 0:
            return self.value("numax")
        return given.value if given else ((self.folding or np.nan) / DNU_SCALE) ** (1 / DNU_EXPONENT)

    @property
    def dnu(self) -> float:
        """The fitted one or, to frame a star that has none, the one that is usual at its numax."""
        return self.value("dnu") if self.value("dnu") > 0 else DNU_SCALE * self.centre**DNU_EXPONENT

    @cached_property
    def verdicts(self) -> Array:
        """Of single modes. The verdict on a whole star is in its title."""
        verdicts = mode_columns(self.result)["verdict"]
        return np.full_like(verdicts, "") if self.result.target.reject is True else verdicts

    @cached_property
    def detected(self) -> Array:
        return (self.result.modes.p_detect >= DETECTED) | (self.verdicts == "accepted")

    @property
    def unexplained(self) -> Array:
        """The peaks that the solved pattern does not predict. Their degree is a guess."""
        return self.result.modes.source_names == "unexplained"

    @property
    def multiplets(self) -> tuple[Array, Array]:
        """One row of each detected multiplet that has a splitting; and, by row, the mean zeta of its multiplet."""
        modes = self.result.modes
        rows = np.flatnonzero(self.detected & np.isfinite(modes.splitting + modes.zeta))
        keys = np.c_[modes.l, np.nan_to_num(modes.n), modes.splitting][rows]
        _, first, owner = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        zeta = np.full(len(modes), np.nan)
        zeta[rows[first]] = np.bincount(owner, modes.zeta[rows]) / np.bincount(owner)
        return np.isfinite(zeta), zeta

    @property
    def smoothing(self) -> float:
        """A width in uHz that shows the modes: half of theirs, or more where they span few bins; but l=0,2 apart."""
        width, resolution = self.mode_width, self.result.spectrum.resolution
        wanted = max(0.5 * width, min(1.2 * width, 12 * resolution), 2 * resolution)
        return float(np.fmin(wanted, self.value("d02") / 3))

    @property
    def mode_width(self) -> float:
        return self.value("mode_width") if self.value("mode_width") > 0 else 0.02 * np.nan_to_num(self.dnu)

    @cached_property
    def shown_range(self) -> tuple[Array, Array, Array]:
        """The whole spectrum's frequency, power and weight. Far below the modes, detrending has removed the power."""
        spectrum = self.result.spectrum
        lowest = max(np.fmin(self.value("numax") / 100, spectrum.frequency[-1] / 300), self.fitted_range[0] / 3)
        lowest = min(lowest, 0.7 * self.lines.nu.min(initial=np.inf))
        lowest = max(lowest, spectrum.frequency[np.argmax(spectrum.weight > 0)], spectrum.step)
        first = np.searchsorted(spectrum.frequency, lowest)
        return spectrum.frequency[first:], spectrum.power[first:], spectrum.weight[first:]

    @cached_property
    def envelope(self) -> Envelope:
        """Of a star with no `centre` in its spectrum, the whole of `shown_range`."""
        result, spectrum = self.result, self.result.spectrum
        assert result.identify is not None
        nu, bins = spectrum.frequency, np.arange(spectrum.frequency.size)
        if result.modes.nu.max(initial=self.centre) > spectrum.nyquist:
            bins = bins[nu < spectrum.nyquist]
            nu, bins = np.r_[nu[bins], mirrored(nu[bins[::-1]], spectrum.nyquist)], np.r_[bins, bins[::-1]]
        low, high = self._wanted_range()
        near = (nu > max(low, 0)) & (nu < high)
        if near.sum() < 3:
            near = nu >= self.shown_range[0][0]
        nu, bins = nu[near], bins[near]
        seen_at = spectrum.frequency[bins]
        floor, fitted = background(result.identify, seen_at), model(result, seen_at)
        weight = spectrum.weight[bins]
        on_line = self.lines.removed_from(spectrum).weight[bins] != weight
        return Envelope(nu, spectrum.power[bins].astype(float), weight, floor, fitted, on_line)

    @property
    def limits(self) -> tuple[float, float]:
        """Of the plots of the modes. A listed mode may lie beyond the end of the spectrum."""
        covered = np.r_[self.envelope.nu[[0, -1]], self._wanted_range() if len(self.result.modes) else ()]
        return covered.min(), covered.max()

    def _wanted_range(self) -> tuple[float, float]:
        listed, dnu = self.result.modes.nu, self.dnu
        if listed.size:
            return max(listed.min() - 0.3 * dnu, 0), listed.max() + 0.3 * dnu
        reach = np.fmax(6 * (self.folding or dnu), 3 * self.value("env_width"))
        return self.centre - reach, self.centre + reach

    def echelle_edge(self, radial: Array, dnu: float) -> float:
        """The left edge of an echelle with these radial modes: 0, where that is nearly as good as the best."""
        offset = (_circular_mean(radial / dnu) - RADIAL_RIDGE_AT) % 1
        return dnu * offset if radial.size and 0.1 < offset < 0.92 else 0.0

    @property
    def has_stretched_periods(self) -> bool:
        dipoles = self.result.dipoles
        return bool(dipoles and "stretch_tau" in dipoles.arrays and self.value("dpi1") > 0 and len(self.result.modes))

    def stretched(self, nu: Array) -> Array:
        """The stretched period modulo dpi1, in s, with the m=0 ridge at 0."""
        dipoles, dpi1 = self.result.dipoles, self.value("dpi1")
        assert dipoles is not None

        def cycles(at: Array) -> Array:
            grid, tau = dipoles.arrays["stretch_nu"], dipoles.arrays["stretch_tau"]
            return np.interp(at, grid, tau, left=np.nan, right=np.nan) / dpi1

        expected = dipoles.modes[dipoles.modes.l == 1]
        central = expected.nu[np.nan_to_num(expected.m) == 0]
        phase = _circular_mean(cycles(central if central.size else expected.nu))
        return ((cycles(nu) - phase + 0.5) % 1 - 0.5) * dpi1

    def strong_dipole_bins(self) -> tuple[Array, Array]:
        """The frequency and the power over the background of the high bins that are clear of other degrees."""
        envelope, modes = self.envelope, self.result.modes
        ratio = envelope.power / envelope.background
        strong = np.flatnonzero((ratio > STRONG_PEAK) & (envelope.weight > 0) & ~envelope.on_line)
        others = np.r_[modes.nu[np.isin(modes.l, (0, 2, 3)) & ~self.unexplained], self.reflections]
        strong = strong[np.all(np.abs(envelope.nu[strong, None] - others) > 0.04 * self.dnu, axis=1)]
        return envelope.nu[strong], ratio[strong]


def _circular_mean(cycles: Array) -> float:
    return float(np.angle(np.nansum(np.exp(2j * np.pi * cycles))) / (2 * np.pi))


def log_starts(nu: Array, count: int, fewest: int) -> Array:
    """Where each of about `count` groups of bins begins: even in log frequency, but of `fewest` bins at least."""
    starts, growth = [0], np.log(nu[-1] / nu[0]) / count / (nu[1] - nu[0])
    while starts[-1] + 1.5 * (size := max(fewest, round(growth * nu.item(starts[-1])))) < nu.size:
        starts.append(starts[-1] + size)
    return np.array(starts)


def bin_means(starts: Array, weight: Array, *series: Array) -> list[Array]:
    """The summed weight from each start to the next, then each series' weighted mean. NaN where all is masked."""
    total = np.add.reduceat(weight, starts, dtype=float)
    share = np.where(total > 0, total, np.nan)
    return [total, *(np.add.reduceat(values * weight, starts, dtype=float) / share for values in series)]


def bin_extremes(starts: Array, weight: Array, power: Array) -> tuple[Array, Array]:
    """The lowest and the highest power from each start to the next. NaN where all is masked."""
    power = np.where(weight > 0, power, np.nan)
    return np.fmin.reduceat(power, starts), np.fmax.reduceat(power, starts)


def running_mean(values: Array, weight: Array, bins: float) -> Array:
    """Smoothed by a Hann window whose FWHM is `bins`. NaN where masked."""
    half = min(round(bins) - 1, (values.size - 3) // 2)
    kernel = np.hanning(2 * max(half, 0) + 3)
    total = np.convolve(weight, kernel, "same")
    return np.convolve(values * weight, kernel, "same") / np.where(weight > 0, total, np.nan)
