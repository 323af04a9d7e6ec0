"""A mode list from the modes that the `dipoles` stage expects."""

import numpy as np

from pbpca.identification import Identification
from pbpca.modes import ModeList
from pbpca.patterns.p_modes import p_modes
from pbpca.prior.p_modes import DWARF, GIANT, SUBGIANT
from pbpca.records import Spectrum
from pbpca.results import Fit


def expected_list(spectrum: Spectrum, star: Identification, dipoles: Fit | None) -> ModeList:
    whole, model = star.dnu > 30, dipoles.labels["dipole_model"] if dipoles else "none"
    prior = DWARF if model == "asymptotic" or star.dnu > 100 else SUBGIANT if whole else GIANT
    if not dipoles or model in ("none", "asymptotic"):
        modes = p_modes(spectrum, star, prior, multiplets=whole)
        return modes if dipoles else modes.changed(modes.l % 2 == 1, listed_from=np.inf)
    expected = dipoles.modes
    return p_modes(spectrum, star, prior, degrees=(0, 2, 3), multiplets=whole) + ModeList.of(
        **{name: getattr(expected, name) for name in ("l", "n", "n_p", "n_g", "m", "nu", "amplitude")},
        source="mixed",
        nu_sigma=np.hypot(expected.nu_err, 0.003 * star.dnu),
        width=0.7 * star.width(expected.nu) if whole else 0.025,
        width_sigma=0.65,
        amplitude_sigma=0.5,
        multiplet=whole,
        splitting_share=whole,
    )
