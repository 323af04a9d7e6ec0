import numpy as np
import pytest

from pbpca.records import Measured, Spectrum, Target
from pbpca.results import Fit
from pbpca.simulate import draw_star, mode_components, true_modes
from pbpca.stages.dipoles import fit_dipoles
from pbpca.survey.settings import Settings


def observe(kind, numax, *, days=1400, seed=0, move=None, **overrides):
    """A star, its target, its spectrum and a perfect identification. `move` changes the l=1 frequencies."""
    rng = np.random.default_rng(seed)
    star = draw_star(kind, numax, rng, **overrides)
    step = 1e6 / 86400 / days
    nu = np.arange(
        max(numax - 5 * star.env_width - 2 * star.dnu, step), numax + 5 * star.env_width + 2 * star.dnu, step
    )
    modes = mode_components(star)
    centres = np.where(modes.l == 1, move(modes.nu, rng), modes.nu) if move else modes.nu
    edges, power = np.append(nu, nu[-1] + step) - step / 2, star.background(nu)
    for centre, width, amplitude in zip(centres, modes.width, modes.amplitude, strict=True):
        power += amplitude**2 * np.diff(np.arctan(2 * (edges - centre) / max(width, step / 4))) / np.pi / step
    power *= rng.exponential(size=nu.size)
    spectrum = Spectrum(frequency=nu, power=power.astype(np.float32), weight=np.ones(nu.size, np.float32))
    values = {name: getattr(star, name) for name in ("numax", "dnu", "epsilon", "d02", "alpha", "mode_width")}
    values |= {f"{name}_err": 0.01 * value for name, value in values.items()} | {"teff_used": star.teff}
    truth = true_modes(star)
    curves = {"curve_nu": nu[::20], "curve_background": star.background(nu[::20])}
    identified = Fit(values=values, modes=truth[truth.l % 2 == 0], arrays=curves)
    return star, Target(id="simulated", teff=Measured(star.teff, 80)), spectrum, identified


@pytest.fixture(scope="session")
def observed():
    return observe


@pytest.fixture(scope="session")
def fitted():
    def fit(kind, numax, *, settings=None, **options):
        star, *inputs = observe(kind, numax, **options)
        return star, fit_dipoles(*inputs, settings or Settings(), np.random.default_rng(0))

    return fit
