"""From the identification's samples to its global values, its modes and the record that later stages read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pbpca.basics import PPM_DENSITY, UNKNOWN_SCALE, Array
from pbpca.inference.summary import summarised, summary
from pbpca.kernels.likelihood import Problem
from pbpca.parameters import DEPARTURES, HARVEY_TERMS, NAMES
from pbpca.physics.asymptotic import radial_frequency
from pbpca.physics.comb import harvey_term, ridges
from pbpca.physics.profile import peak_height
from pbpca.physics.sampling import folded, mirrored
from pbpca.physics.scaling import acoustic_cutoff
from pbpca.prior.build import by_name, physical
from pbpca.prior.learnt import STATES, beyond_table
from pbpca.records.identification import Identification, Lines
from pbpca.records.mode_table import ModeTable
from pbpca.records.precision import rounded_samples, to_bits
from pbpca.records.results import Posterior
from pbpca.stages.identify.combs import DNU_WINDOW
from pbpca.stages.identify.problem import Setup
from pbpca.stages.identify.treatments import RAW

STORED_SAMPLES = 500
OF_THE_RIDGE = ("epsilon", "d02", "alpha", "mode_width")
GRANULATION = [term for term in HARVEY_TERMS if term.is_granulation]
OF_THE_BACKGROUND = (
    *(name for term in GRANULATION for name in (term.power, f"{term.name}_nu", f"{term.name}_exp")),
    "white",
)
OF_THE_DIPOLES = ("dipole_power", "dipole_offset", "dipole_width")
LISTED_WIDTHS, FEWEST_EACH_SIDE = 3.5, 4.3  # in envelope widths, and in orders
AT_NYQUIST = 0.97  # from this share of the Nyquist frequency, modes are listed above it too
CURVE_POINTS, CURVE_SAMPLES = 300, 30
LEAST_REFLECTION = 0.02
PPM_LEVEL = 1.0  # dex: how far from that of like stars the granulation of a star in ppm may lie
SURE_STATE, SUREST_STATE = 0.85, 0.995  # p modes cannot tell more: some stars are unlike the rest of their kind
KNOWN_STATES = (19.0, 300.0)  # uHz in numax; below, RGB and AGB stars look alike
RESOLVED_SPLITTING = 0.3  # splitting x sin i, in line widths, in all but the lowest 2.5% of the samples


@dataclass(frozen=True, kw_only=True)
class Samples:
    """Equally weighted latent variables of one problem."""

    setup: Setup
    problem: Problem
    x: Array
    known_helium: float | None = None  # where the draws are of one Gaussian for both populations

    @cached_property
    def theta(self) -> Array:
        return self.setup.prior.theta(self.x)

    @cached_property
    def columns(self) -> dict[str, Array]:
        """Each parameter as a column, which broadcasts against a row of frequencies or orders."""
        return by_name(self.theta[:, None])

    @cached_property
    def medians(self) -> dict[str, float]:
        return dict(zip(NAMES, np.median(physical(self.theta), axis=0).tolist(), strict=True))

    @property
    def posterior(self) -> Posterior:
        return _as_posterior(self.setup, self.x)

    @cached_property
    def p_helium(self) -> float:
        if self.known_helium is not None:
            return self.known_helium
        mixture = self.setup.prior.mixture
        return float(mixture.helium_share(self.x).mean()) if mixture.helium.any() else 0.0

    def summaries(self, names: tuple[str, ...]) -> dict[str, float]:
        return {key: value for name in names for key, value in summarised(name, self.columns[name][:, 0]).items()}


def _as_posterior(setup: Setup, x: Array) -> Posterior:
    """The parameters that the model fits, and then the latent variables."""
    is_fitted, latent = setup.prior.loadings.any(axis=1), x[:, setup.latent]
    names = (*np.array(NAMES)[is_fitted].tolist(), *(f"latent_{k + 1}" for k in range(latent.shape[1])))
    samples = np.hstack([physical(setup.prior.theta(x))[:, is_fitted], latent])
    return Posterior(names=names, samples=rounded_samples(samples))


def _is_flattened(setup: Setup) -> bool:
    return setup.treatment.name == "flattened" or setup.inputs.spectrum.flattened


def background_values(samples: Samples) -> dict[str, float]:
    return {} if _is_flattened(samples.setup) else samples.summaries(OF_THE_BACKGROUND)


def power_unit(samples: Samples) -> str:
    """ppm stands where the granulation bears it out, or where the file states it and the granulation allows it."""
    spectrum, excess = samples.setup.inputs.spectrum, np.log10(samples.columns["gran_excess"])
    if _is_flattened(samples.setup):
        return "snr"
    is_unlike = abs(np.median(excess)) > PPM_LEVEL + spectrum.unit_stated * np.hypot(excess.std(), 0.3)
    return UNKNOWN_SCALE if spectrum.unit == PPM_DENSITY and is_unlike else spectrum.unit


def state_values(samples: Samples) -> dict[str, float]:
    return {"p_state": min(max(samples.p_helium, 1 - samples.p_helium), SUREST_STATE)} if state_labels(samples) else {}


def state_labels(samples: Samples) -> dict[str, str]:
    low, high = KNOWN_STATES
    is_sure = max(samples.p_helium, 1 - samples.p_helium) > SURE_STATE
    return {"state": STATES[samples.p_helium > 0.5]} if is_sure and low < samples.medians["numax"] < high else {}


def comb_values(whole: Samples, ridge: Samples) -> dict[str, float]:
    """dnu is that of every peak near it, so its error holds where the ridge is in doubt. The rest are the ridge's."""
    dnu = whole.columns["dnu"][:, 0]
    near = dnu[abs(dnu / ridge.medians["dnu"] - 1) < 2 * DNU_WINDOW]
    dipoles = {name: ridge.medians[name] for name in OF_THE_DIPOLES}
    return summarised("dnu", near) | ridge.summaries(OF_THE_RIDGE) | dipoles


def background_curves(samples: Samples) -> dict[str, Array]:
    """Each background term as it is observed: the median, and the extremes of some draws of their sum."""
    setup, grid = samples.setup, samples.problem.grid
    spectrum, fitted = setup.inputs.spectrum, setup.bins.nu
    nu = np.geomspace(max(spectrum.frequency[0], spectrum.step), spectrum.frequency[-1], CURVE_POINTS)
    nu = to_bits(nu, 16).astype(float)
    p = {name: column[:CURVE_SAMPLES] for name, column in samples.columns.items()}
    transfer = setup.treatment.transfer(nu, samples.x[:CURVE_SAMPLES, : setup.prior.size])
    sides = [(nu, 1.0), (np.maximum(mirrored(nu, grid.nyquist), nu), p["reflection"])][: 2 if grid.nyquist else 1]
    terms = {"white": p["white"] * transfer}
    for term in HARVEY_TERMS:
        seen = [gain * np.sinc(at * grid.exposure) ** 2 * harvey_term(at, p, term) for at, gain in sides]
        terms[term.name] = transfer * np.sum(seen, axis=0)
    terms["background"] = total = np.sum(list(terms.values()), axis=0)
    if setup.treatment.name != RAW.name:
        terms["transfer"] = transfer
    return {f"curve_{name}": to_bits(np.median(term, axis=0), 16) for name, term in terms.items()} | {
        "curve_nu": nu,
        "curve_draws": to_bits(np.array([total.min(axis=0), total.max(axis=0)])),
        "fitted_range": np.array([fitted.min(), fitted.max()]),
    }


def pair_modes(samples: Samples) -> ModeTable:
    """The l=0,2 modes across the envelope. The l=2 mode just below radial order n is n - 1."""
    p, grid, star = samples.medians, samples.problem.grid, samples.setup.inputs
    n_max = p["numax"] / p["dnu"] - p["epsilon"]
    n = (grid.first_order or max(int(n_max - grid.orders / 2 + 1), 1)) + np.arange(grid.orders)
    own = samples.x[:, samples.setup.prior.size :] * samples.problem.latent.scatter
    own = own.reshape(len(own), -1, len(DEPARTURES)) if own.size else np.zeros((1, 1, len(DEPARTURES)))
    departures = {each.name: own[..., k] for k, each in enumerate(DEPARTURES)}
    nu, width, power = (
        np.hstack([part[0], part[2]]) for part in ridges(n, samples.columns, departures, grid.white_share)
    )
    if samples.setup.treatment.name == RAW.name:  # an uneven background is no filter, so nothing is corrected for it
        power = power * samples.setup.treatment.transfer(
            abs(np.median(nu, axis=0)), samples.x[:, : samples.setup.prior.size]
        )
    columns = {"n": np.r_[n, n - 1], "l": np.repeat([0, 2], n.size)}
    for name, values in {
        "nu": nu,
        "width": width,
        "height": peak_height(power, width),
        "amplitude": power**0.5,
    }.items():
        columns[name], columns[f"{name}_err"] = summary(values)
    modes = ModeTable.of(**columns)
    each_side = max(LISTED_WIDTHS * p["env_width"] / p["dnu"], FEWEST_EACH_SIDE) if grid.has_wings else np.inf
    # Below Nyquist a star is reported there alone; one above it is reported at its true frequencies.
    frequency, nyquist = star.spectrum.frequency, star.spectrum.nyquist
    seen_at = folded(modes.nu, nyquist) if p["numax"] > AT_NYQUIST * nyquist else modes.nu
    is_listed = (abs(np.r_[n, n] - n_max) < each_side) & (seen_at > frequency[0]) & (seen_at < frequency[-1])
    modes = modes[is_listed & (modes.nu < acoustic_cutoff(p["numax"]))]
    return modes[np.argsort(modes.nu)]


def prior_arrays(setup: Setup, modes: ModeTable, rng: np.random.Generator) -> dict[str, Array]:
    x = setup.prior.draw(rng, STORED_SAMPLES // 2)
    p = by_name(setup.prior.theta(x)[:, None])
    radial = radial_frequency(modes.n[modes.l == 0], p["numax"], p["dnu"], p["epsilon"], p["alpha"])
    return {"prior_samples": _as_posterior(setup, x).samples, "prior_radial": rounded_samples(radial)}


def background_record(curves: dict[str, Array], lines: Lines) -> Identification:
    return Identification(
        background_nu=curves["curve_nu"],
        background_power=curves["curve_background"].astype(float),
        white=float(curves["curve_white"][-1]),
        transfer=curves.get("curve_transfer", np.empty(0)).astype(float),
        lines=lines,
    )


def comb_record(background: Identification, samples: Samples, modes: ModeTable) -> Identification:
    star, p, columns = samples.setup.inputs, dict(samples.medians), samples.columns
    if star.settings.model == "paper":  # which fits no l=1 or l=3, so that only the prior can place them
        usual = by_name(beyond_table(0, np.log10(p["numax"]))[0])
        p |= {name: float(usual[name]) for name in (*OF_THE_DIPOLES, "d03_ratio")}
    projected = columns["splitting"] * np.sqrt(1 - np.minimum(columns["cos_inclination"], 1) ** 2)
    is_resolved = np.percentile(projected / columns["mode_width"], 2.5) > RESOLVED_SPLITTING
    errors = samples.summaries(("numax", "epsilon", "mode_width"))
    return replace(
        background,
        numax=p["numax"],
        env_width=p["env_width"],
        dnu=p["dnu"],
        epsilon=p["epsilon"],
        alpha=p["alpha"],
        d02=p["d02"],
        d03=p["d03_ratio"] * p["d02"],
        numax_err=errors["numax_err"],
        epsilon_err=errors["epsilon_err"],
        mode_width_err=errors["mode_width_err"],
        asymmetry=p["asymmetry"],
        teff=star.target.teff.value if star.target.teff else p["teff"],
        radial=modes[modes.l == 0],
        dipole_offset=p["dipole_offset"],
        dipole_width=p["dipole_width"],
        dipole_power=p["dipole_power"],
        visibilities=np.array([1.0, *star.observable.visibilities]),
        splitting=p["splitting"] if is_resolved else 0.0,
        cos_inclination=p["cos_inclination"] if is_resolved else 1.0,
        p_helium=0.5
        if star.settings.model == "paper"
        else float(np.clip(samples.p_helium, 1 - SUREST_STATE, SUREST_STATE)),
        reflection=max(p["reflection"], LEAST_REFLECTION),
    )
