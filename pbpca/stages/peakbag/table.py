"""From the samples to the stored posterior, and from that to the table of modes."""

from dataclasses import dataclass

import numpy as np

from pbpca.basics import Array
from pbpca.inference.summary import one_sigma
from pbpca.physics.profile import peak_height
from pbpca.records.mode_table import SOURCES, ModeTable
from pbpca.records.modes import ModeSamples
from pbpca.records.observations import DETECTED, Spectrum
from pbpca.records.precision import rounded_samples
from pbpca.stages.peakbag.region import gap_factor

QUANTITIES = ("nu", "height", "width", "amplitude")
STORED = ("nu", "width", "amplitude")
FEWEST_PRESENT = 20  # sweeps; with fewer, a mode is described by its prior
CORRELATED_WITHIN = 1.5  # dnu


@dataclass(frozen=True, kw_only=True)
class Summary:
    modes: ModeTable
    stored: dict[str, Array]  # by the posterior's names
    percentiles: Array  # rows x QUANTITIES x (16, 50, 84)
    gap_factor: Array


def listed(samples: ModeSamples) -> ModeSamples:
    """The rows that are reported, in order of frequency."""
    rows = np.flatnonzero((samples.p_detect >= samples.modes.listed_from) & (samples.modes.source != "unresolved"))
    return samples[rows[np.argsort(samples.median("nu")[rows])]]


def stored_sweeps(sweeps: int, count: int) -> Array:
    return np.arange(count) * sweeps // count


def given_present(samples: ModeSamples, sweeps: Array) -> Array:
    """For each of `sweeps` and each row, the sweep itself or, if the mode is absent there, another that has it."""
    chosen = np.repeat(sweeps[:, None], len(samples.modes), axis=1)
    counts = samples.present.sum(axis=0)
    for row in np.flatnonzero((counts >= FEWEST_PRESENT) & (counts < len(samples.present))):
        donors, lacking = np.flatnonzero(samples.present[:, row]), ~samples.present[sweeps, row]
        chosen[lacking, row] = donors[stored_sweeps(donors.size, max(lacking.sum(), 1))[: lacking.sum()]]
    return chosen


def summarise(samples: ModeSamples, spectrum: Spectrum, count: int) -> Summary:
    """The table holds the percentiles of the `count` samples that are stored."""
    modes, p_detect = samples.modes, samples.p_detect
    sweeps = given_present(samples, stored_sweeps(len(samples.present), count))
    draws = {name: rounded_samples(np.take_along_axis(getattr(samples, name), sweeps, axis=0)) for name in STORED}
    stored = {f"{name}_{row}": draws[name][:, row] for row in range(len(modes)) for name in STORED}
    draws["height"] = peak_height(draws["amplitude"].astype(float) ** 2, draws["width"])
    draws["splitting"] = _splittings(samples, draws["nu"], np.take_along_axis(samples.splitting, sweeps, axis=0))
    percentiles = {name: one_sigma(values) for name, values in draws.items()}

    # The factor holds for a resolved line whose error comes from the data.
    factor, is_corrected = np.ones(len(modes)), (p_detect >= DETECTED) & (modes.precedence > 0)
    factor[is_corrected] = gap_factor(spectrum, percentiles["width"][1, is_corrected])
    columns = {name: getattr(modes, name) for name in ("n", "l", "n_p", "n_g", "m", "zeta", "p_degree")}
    columns |= {"p_detect": p_detect, "source": np.array([SOURCES.index(source) for source in modes.source])}
    for name, (low, median, high) in percentiles.items():
        errors = np.array([median - low, high - median])
        below, above = np.hypot(errors * factor, samples.nu_allowance) if name == "nu" else errors
        columns |= {name: median, f"{name}_err": (below + above) / 2}
        columns |= {f"{name}_err_low": below, f"{name}_err_high": above} if name in QUANTITIES else {}
    return Summary(
        modes=ModeTable.of(**columns),
        stored=stored,
        percentiles=np.stack([percentiles[name].T for name in QUANTITIES], axis=1),
        gap_factor=factor,
    )


def _splittings(samples: ModeSamples, nu: Array, splitting: Array) -> Array:
    """Adds those of multiplets whose components are rows: the slope of frequency between the outermost detected m."""
    modes, splitting = samples.modes, splitting.copy()
    multiplets: dict[tuple[float, ...], list[int]] = {}
    for row in np.flatnonzero(np.isfinite(modes.m + modes.n_g) & (samples.p_detect >= DETECTED)):
        multiplets.setdefault((modes.l[row], modes.n_g[row], np.nan_to_num(modes.n[row])), []).append(int(row))
    for rows in multiplets.values():
        low, high = min(rows, key=modes.m.__getitem__), max(rows, key=modes.m.__getitem__)
        if modes.m[high] > modes.m[low]:
            splitting[:, rows] = (nu[:, [high]] - nu[:, [low]]) / (modes.m[high] - modes.m[low])
    return splitting


def frequency_covariance(samples: ModeSamples, table: ModeTable, dnu: float) -> Array:
    """Its diagonal is nu_err^2.

    Distant modes are correlated only through the asymmetry. What else the samples show of it is their noise, which
    would spoil the inverse, so it is tapered away. Both parts are positive definite.
    """
    nu = np.take_along_axis(samples.nu, given_present(samples, np.arange(len(samples.nu))), axis=0)
    nu = (nu - nu.mean(axis=0)) / (nu.std(axis=0) + 1e-300)
    common = np.zeros(len(table))
    if (asymmetry := samples.star.get("asymmetry")) is not None and asymmetry.std() > 0:
        asymmetry = (asymmetry - asymmetry.mean()) / asymmetry.std()
        common = asymmetry @ nu / len(nu)
        nu = nu - np.outer(asymmetry, common)
    taper = np.maximum(1 - abs(table.nu[:, None] - table.nu) / (CORRELATED_WITHIN * dnu), 0)
    correlation = np.outer(common, common) + taper * (nu.T @ nu) / len(nu)
    sampled = np.sqrt(np.maximum(table.nu_err**2 - samples.nu_allowance**2, 0))
    return correlation * np.outer(sampled, sampled) + np.diag(samples.nu_allowance**2)
