"""The rotation of the core and of the envelope, from the fitted mixed modes."""

import numpy as np

from pbpca.inference.summary import summarised, summary
from pbpca.modes import ModeSamples
from pbpca.patterns.matching import RelationFit
from pbpca.physics.mixed import mixed_splitting
from pbpca.records import Array

SIGNIFICANT, LIMIT_PERCENTILE = 3.0, 95  # a splitting under so many sigmas also gets an upper limit
LOOSEST_ASYMMETRY = 0.1  # in splittings of the core
LOOSEST_CORE, FEWEST_MULTIPLETS = 0.25, 3  # a relative error


def giant_rotation(fit: RelationFit, count: int, rng: np.random.Generator) -> dict[str, Array]:
    """Draws of the splittings, and of the asymmetry where m=0 and its neighbours both show it.

    The prior that keeps an unseen field from loosening the pattern is taken out of the asymmetry.
    """
    columns = [fit.columns[name].start for name in ("ln_core", "envelope", "field")]
    precision = np.linalg.inv(fit.covariance[np.ix_(columns, columns)])
    pull = precision @ [fit.value(name) for name in ("ln_core", "envelope", "field")]
    precision[2, 2] += np.exp(-2 * fit.value("ln_core")) - fit.prior_sigma[columns[2]] ** -2
    covariance = np.linalg.inv(precision)
    ln_core, envelope, asymmetry = rng.multivariate_normal(covariance @ pull, covariance, count).T
    draws = {"splitting_core": np.exp(ln_core), "splitting_envelope": envelope}
    is_measured = asymmetry.std() < LOOSEST_ASYMMETRY * draws["splitting_core"].mean()
    return draws | ({"splitting_asymmetry": asymmetry} if is_measured else {})


def multiplet_rotation(dipoles: ModeSamples) -> dict[str, Array]:
    """In each sweep, the line `mixed_splitting` through the whole multiplets' splittings and that of the p modes.

    Nothing is returned unless the data, and not the priors, hold the core's.
    """
    if len(dipoles.modes) < FEWEST_MULTIPLETS or np.isnan(dipoles.common_splitting).any():
        return {}
    splittings, zeta = np.column_stack([dipoles.splitting, dipoles.common_splitting]), np.r_[dipoles.modes.zeta, 0]
    # The inclination scales all of a sweep's splittings together, which leaves each one's weight as it is.
    error = np.std(splittings * np.sin(np.radians(dipoles.inclination))[:, None], axis=0) + 1e-30
    design = np.column_stack([mixed_splitting(zeta, *unit) for unit in np.eye(2)])
    core, envelope = np.linalg.lstsq(design / error[:, None], (splittings / error).T)[0]
    median, spread = summary(core)
    if not spread < LOOSEST_CORE * median or np.percentile(core, 100 - LIMIT_PERCENTILE) < median / 2:
        return {}
    return {"splitting_core": core, "splitting_envelope": envelope}


def rotation_values(draws: dict[str, Array]) -> dict[str, float]:
    values = {key: value for name, column in draws.items() for key, value in summarised(name, column).items()}
    if draws and values["splitting_envelope"] < SIGNIFICANT * values["splitting_envelope_err"]:
        values["splitting_envelope_limit"] = float(np.percentile(abs(draws["splitting_envelope"]), LIMIT_PERCENTILE))
    return values
