"""What the earlier stages say of a star, in the form that peakbagging needs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pbpca.curves import surviving_share
from pbpca.mode_table import ModeTable
from pbpca.records import Array, Spectrum
from pbpca.results import Fit

MULTIPLETS_FROM = 400.0  # uHz in numax; below it mixed modes are narrow, and each m is a peak of its own
PURE_DIPOLES_FROM = 850.0
MIXED_MODE_WIDTH = 0.025  # uHz, in giants


@dataclass(frozen=True, kw_only=True)
class Star:
    spectrum: Spectrum
    identified: Fit
    expected_dipoles: ModeTable
    numax: float
    dnu: float
    d02: float
    sigma: float  # of the envelope
    has_pure_dipoles: bool  # one l=1 mode an order, on a smooth ridge

    @classmethod
    def of(cls, spectrum: Spectrum, identified: Fit, dipoles: Fit | None) -> Self:
        values, model = identified.values, dipoles.labels.get("dipole_model", "none") if dipoles else "none"
        looks_pure = values["numax"] > PURE_DIPOLES_FROM and values["dipole_width"] < 0.04
        return cls(
            spectrum=spectrum,
            identified=identified,
            expected_dipoles=dipoles.modes if dipoles else ModeTable.of(),
            numax=values["numax"],
            dnu=values["dnu"],
            d02=values["d02"],
            sigma=values["env_width"],
            has_pure_dipoles=looks_pure if model == "none" else model == "asymptotic",
        )

    @property
    def has_multiplets(self) -> bool:
        return self.numax > MULTIPLETS_FROM

    @property
    def resolved_rotation(self) -> Array | None:
        """The splitting and cos i, where the identification could see the multiplets."""
        return self.identified.arrays.get("rotation")

    @property
    def dipole_offset(self) -> float:
        """In dnu, above the radial mode. The paper's model has no l=1 term to give it."""
        return self.identified.values["dipole_offset"] or (0.47 if self.has_multiplets else 0.52)

    def radial(self, order: Array) -> Array:
        """The smooth pattern's frequency, at any real order."""
        epsilon, alpha = self.identified.values["epsilon"], self.identified.values["alpha"]
        return (order + epsilon + alpha / 2 * (order + epsilon - self.numax / self.dnu) ** 2) * self.dnu

    def order(self, nu: Array) -> Array:
        """The inverse of `radial`."""
        orders = self.numax / self.dnu + np.arange(-30, 30, 0.25)
        radial = self.radial(orders)
        return np.interp(nu, radial[radial.argmin() :], orders[radial.argmin() :])

    def central_radial(self, modes: ModeTable) -> ModeTable:
        """The four radial modes nearest to numax."""
        radial = modes[modes.l == 0]
        return radial[np.argsort(abs(radial.nu - self.numax))[:4]]

    def amplitude(self, nu: Array) -> Array:
        """Of a radial mode. Real envelopes have broader wings than a Gaussian, so it falls more slowly far out."""
        radial = self.identified.modes[self.identified.modes.l == 0]
        central = np.argmin(abs(radial.nu - self.numax))
        peak = radial.amplitude[central] * np.exp(0.25 * ((radial.nu[central] - self.numax) / self.sigma) ** 2)
        z = abs(nu - self.numax) / self.sigma
        return peak * np.exp(-0.25 * np.where(z < 2, z**2, 4 * z - 4))

    def width(self, nu: Array | float) -> Array:
        """Of a radial mode."""
        slope = np.median(self.identified.posterior["width_slope"])
        return self.identified.values["mode_width"] * (np.asarray(nu) / self.numax) ** slope

    def mixed_mode_width(self, nu: Array) -> Array:
        """From the long-lived mixed modes of giants to those of subgiants, which are nearly p modes."""
        like_p_modes = np.interp(np.log(self.numax), np.log([250, 600]), [0, 1])
        return MIXED_MODE_WIDTH ** (1 - like_p_modes) * (0.7 * self.width(nu)) ** like_p_modes

    def gain(self, nu: Array) -> Array:
        """The share of a mode's power that reaches the spectrum."""
        reflection = max(np.median(self.identified.posterior["reflection"]), 0.02)
        return surviving_share(self.spectrum, nu) * np.where(nu > self.spectrum.nyquist, reflection, 1)
