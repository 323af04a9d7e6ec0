"""Draw plausible stars: published scaling relations, and trends read off the Kepler sample, with scatter."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from pbpca.basics import InputError
from pbpca.simulate.star import GIANTS, INTENSITY, VELOCITY, SimulatedStar

NUMAX_LIMITS = {"dwarf": (1000.0, 5000.0), "subgiant": (280.0, 1500.0), "RGB": (5.0, 400.0), "CHeB": (20.0, 110.0)}
ALIASES = {kind.lower(): kind for kind in NUMAX_LIMITS} | {"clump": "CHeB"}
DAMPED_CORE_NUMAX = 20.0  # in brighter giants the core damps the g modes, and the dipoles are pure p modes
SECONDARY_CLUMP_NUMAX = 50.0
POSITIVE = {
    "mass",
    "teff",
    "dnu",
    "glitch_period",
    "env_width",
    "mode_width",
    "dpi1",
    "q",
    "q2",
    "width_dip",
    "buoyancy_period",
}
RANGES = {
    "env_skew": (-0.9, 0.9), "asymmetry": (-0.5, 0.5), "hump_share": (0, 1), "coupled": (0, 1), "g_scatter": (0, 0.3),
    "g_seed": (0, 2**32), "buoyancy_glitch": (-0.9, 0.9), "glitch_decay": (0, 10),
}  # fmt: skip
SYNONYMS = {"splitting_envelope": "splitting"}
MAGNETIC_SHARE = 0.1  # of the RGB stars; Hatt et al. (2024) find a field in 8%

# Trends, as {x: y}, interpolated in log x.
TEFF_BY_NUMAX = {5: 4200, 25: 4650, 55: 4780, 180: 4980, 400: 5080, 900: 5700, 1500: 6050, 2300: 6000, 5000: 5050}
MASS_BY_NUMAX = {5: 1.25, 200: 1.3, 1500: 1.25, 2300: 1.1, 3500: 0.9, 5000: 0.75}
WIDTH_BY_NUMAX = {5: 0.06, 25: 0.085, 55: 0.1, 180: 0.15, 400: 0.32, 900: 0.75, 1500: 1.3, 2300: 1.4, 5000: 0.8}
ENVELOPE_BY_NUMAX = {5: 0.2, 30: 0.165, 95: 0.125, 180: 0.1, 1500: 0.11, 2300: 0.095, 5000: 0.085}  # in numax
COUPLING_BY_NUMAX = {20: 0.04, 50: 0.067, 100: 0.135, 200: 0.15, 400: 0.25, 600: 0.4, 1000: 0.3, 1500: 0.2}
COLOUR_BY_TEFF = {3800: 1.95, 4500: 1.48, 4800: 1.33, 5000: 1.22, 5400: 0.97, 5750: 0.85, 6100: 0.75, 6900: 0.52}
EPSILON_BY_TEFF = {5400: 1.47, 5750: 1.42, 6050: 1.3, 6300: 1.08, 6600: 0.85}
D01_BY_DNU = {13: -0.018, 17: 0}  # in dnu, for giants
D02_BY_DNU = {1: 0.16, 4: 0.135, 14: 0.126, 25: 0.102, 51: 0.086, 107: 0.074, 200: 0.052}  # in dnu
DPI1_BY_DNU = {2.5: 54, 4: 60, 8: 74, 13: 82.5, 17: 89, 25: 103, 36: 130, 50: 200, 65: 330, 80: 520}


def kind_at(numax: float) -> str:
    """The commonest kind of star at this numax, apart from the clump."""
    return "RGB" if numax < 350 else "subgiant" if numax < 1200 else "dwarf"


def usual_amplitude(numax: float) -> float:
    """Of a radial mode, in rms ppm."""
    return 38 * (numax / 95) ** -0.75


def kind_named(name: str) -> str:
    if name.lower() not in ALIASES:
        raise InputError(f"there is no kind of star called {name!r}; choose from {', '.join(NUMAX_LIMITS)}")
    return ALIASES[name.lower()]


def draw_star(
    kind: str,
    numax: float,
    rng: np.random.Generator,
    *,
    modes: bool = True,
    realistic: bool = False,
    velocity: bool = False,
    **overrides: float,
) -> SimulatedStar:
    """A `dwarf`, `subgiant`, `RGB` or `CHeB` (`clump`) star. Overrides name fields of `SimulatedStar`.

    What depends on an overridden mass, teff or dnu follows it. `modes=False` leaves the background alone.
    `realistic` draws every departure from the simplest star that its kind shows, and `velocity` gives it in m/s.
    """
    kind = kind_named(kind)
    low, high = NUMAX_LIMITS[kind]
    if not low <= numax <= high:
        raise InputError(f"a simulated {kind} star has a numax of {low:g} to {high:g} uHz, not {numax:g}")
    check_overrides(overrides)
    overrides = {SYNONYMS.get(name, name): value for name, value in overrides.items()}

    values = _structure(kind, numax, rng, overrides)
    values |= _pattern(kind, values["dnu"], values["teff"], rng)
    values |= _power(kind, numax, values["teff"], rng)
    values |= _core_and_rotation(kind, numax, values["dnu"], rng)
    values |= _background(numax, rng)
    if realistic:
        values |= _departures(kind, values | overrides, rng.spawn(1)[0])
    if velocity:
        values |= _in_velocity(values)
    if np.isnan(overrides.get("dpi1", np.nan if kind == "dwarf" or numax < DAMPED_CORE_NUMAX else 1)):
        values |= dict.fromkeys(("dpi1", "q", "q2", "eps_g", "splitting_core"), np.nan) | {"splitting_asymmetry": 0.0}
    values |= overrides | ({} if modes else {"amplitude": 0.0})
    # The asymmetry is 3 a times the mean shift, where the field's geometry puts a within -1/2 to 1 (Li et al. 2022).
    asymmetry = values.get("splitting_asymmetry", 0.0)
    values.setdefault("magnetic_shift", asymmetry / (3 * (0.6 if asymmetry >= 0 else -0.3)))
    numbers = {name: float(value) for name, value in values.items()}
    return SimulatedStar(kind=kind, numax=float(numax), unit=VELOCITY if velocity else INTENSITY, **numbers)


def check_overrides(overrides: Mapping[str, float]) -> None:
    known = [field.name for field in fields(SimulatedStar) if field.name not in ("kind", "numax", "unit")] + list(
        SYNONYMS
    )
    for name, value in overrides.items():
        if name not in known:
            raise InputError(f"a simulated star has no parameter {name!r} to set; choose from {', '.join(known)}")
        if np.isinf(value) or (np.isnan(value) and name not in ("dpi1", "q2")):
            raise InputError(f"{name} must be a finite number, not {value}")
        if (name in POSITIVE or name.endswith("_nu")) and value <= 0:
            raise InputError(f"{name} must be above zero, not {value:g}")
        if name.endswith(("power", "amplitude")) and value < 0:
            raise InputError(f"{name} must be zero or more, not {value:g}")
        if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
            raise InputError(f"{name} must lie within {RANGES[name][0]:g} to {RANGES[name][1]:g}, not {value:g}")


def _along(trend: Mapping[Any, float], x: float) -> float:
    return float(np.interp(np.log(x), np.log(list(trend)), list(trend.values())))


def _structure(kind: str, numax: float, rng: np.random.Generator, overrides: dict[str, float]) -> dict[str, float]:
    if kind == "CHeB":
        mass, teff = float(np.interp(numax, [30, 60, 110], [1.15, 2.1, 2.5])), 4870 * (numax / 34) ** 0.04
    else:
        mass, teff = _along(MASS_BY_NUMAX, numax), _along(TEFF_BY_NUMAX, numax)
    mass = overrides.get("mass", mass * rng.lognormal(0, 0.12 if kind in GIANTS else 0.06))
    teff = overrides.get("teff", teff * rng.lognormal(0, 0.022))
    # The scaling relations (Kjeldsen & Bedding 1995), which overestimate dnu on the RGB.
    dnu = 135.1 * mass**-0.25 * (numax / 3090) ** 0.75 * (teff / 5777) ** 0.375 * (0.975 if kind == "RGB" else 1)
    bp_rp = _along(COLOUR_BY_TEFF, teff) + rng.normal(0, 0.03)
    return {"mass": mass, "teff": teff, "bp_rp": bp_rp, "dnu": overrides.get("dnu", dnu)}


def _pattern(kind: str, dnu: float, teff: float, rng: np.random.Generator) -> dict[str, float]:
    # Mosser et al. (2011) for giants; hot stars fall below it (White et al. 2012).
    epsilon = min(0.634 + 0.546 * np.log10(dnu) + (-0.07 if kind == "CHeB" else 0.03), _along(EPSILON_BY_TEFF, teff))
    d02 = dnu * _along(D02_BY_DNU, dnu) * (1.1 if kind == "CHeB" else 1) * rng.lognormal(0, 0.06)
    evolved = _along({17: 1, 70: 0}, dnu)
    return {
        "epsilon": epsilon + rng.normal(0, 0.03),
        "alpha": min(0.05 * dnu**-0.83, 0.02) * rng.lognormal(0, 0.25),
        "d01": dnu * _along(D01_BY_DNU, dnu) + 0.45 * d02 * (1 - evolved) + dnu * rng.normal(0, 0.005),
        "d02": d02,
        "d03": (0.28 * dnu * evolved + 2.1 * d02 * (1 - evolved)) * rng.lognormal(0, 0.03),
        "glitch": 0.0,
        "glitch_period": rng.uniform(3.2, 4.5) if kind in GIANTS else rng.uniform(4.5, 7),
        "glitch_phase": rng.uniform(0, 2 * np.pi),
    }


def _power(kind: str, numax: float, teff: float, rng: np.random.Generator) -> dict[str, float]:
    giant = kind in GIANTS
    hotter = teff / _along(TEFF_BY_NUMAX, numax)
    return {
        "amplitude": usual_amplitude(numax) * (0.8 if kind == "CHeB" else 1) * rng.lognormal(0, 0.12),
        "env_width": numax * _along(ENVELOPE_BY_NUMAX, numax) * rng.lognormal(0, 0.08),
        "mode_width": _along(WIDTH_BY_NUMAX, numax) * hotter ** (4 if giant else 10) * rng.lognormal(0, 0.12),
        "width_slope": rng.uniform(0.5, 2) if giant else rng.uniform(1.5, 3.5),
        "dipole_power": 1.5 * rng.lognormal(0, 0.06),
        "quadrupole_power": (0.65 if giant else 0.55) * rng.lognormal(0, 0.06),
        "octupole_power": (0.06 if giant else 0.035) * rng.lognormal(0, 0.15),
    }


def _core_and_rotation(kind: str, numax: float, dnu: float, rng: np.random.Generator) -> dict[str, float]:
    dpi1, q = _along(DPI1_BY_DNU, dnu), _along(COUPLING_BY_NUMAX, numax)
    if kind == "CHeB":
        dpi1, q = (300, 0.29) if numax < SECONDARY_CLUMP_NUMAX else (235, 0.23)
    envelope, core = {"dwarf": (0.8, 0.8), "subgiant": (0.2, 0.5), "RGB": (0.02, 0.35), "CHeB": (0.005, 0.05)}[kind]
    return {
        "dpi1": dpi1 * rng.lognormal(0, 0.015 if kind == "RGB" else 0.06),
        "q": q * rng.lognormal(0, 0.12),
        "eps_g": rng.normal(0.8 if kind == "CHeB" else 0.25, 0.06),
        "splitting": envelope * min(1, numax / 100) * rng.lognormal(0, 0.4),
        "splitting_core": core * rng.lognormal(0, 0.25),
        "inclination": np.degrees(np.arccos(rng.random())),
    }


def _background(numax: float, rng: np.random.Generator) -> dict[str, float]:
    # Kallinger et al. (2014)
    power = 2 * np.sqrt(2) / np.pi * (3382 * numax**-0.609) ** 2 * rng.lognormal(0.1, 0.2)
    slow_knee = 0.317 * numax**0.97 * rng.lognormal(0, 0.06)
    return {
        "gran_power": power,
        "gran1_nu": 0.948 * numax**0.992 * rng.lognormal(0.03, 0.05),
        "gran1_exp": 4.0,
        "gran2_nu": slow_knee,
        "gran2_exp": 4.0,
        "inst_power": 2 * power / slow_knee * rng.lognormal(0, 0.5),
        "inst_nu": min(1.0, slow_knee / 5),
        "inst_exp": 2.0,
    }


def _departures(kind: str, values: dict[str, float], rng: np.random.Generator) -> dict[str, float]:
    giant, dip = kind in GIANTS, float(np.interp(values["teff"], [5800, 6500], [2.5, 1.0]))
    drawn = {
        "glitch": rng.uniform(0.003, 0.01),
        "glitch_decay": rng.uniform(0.5, 1.5),
        "env_skew": rng.normal(0, 0.1),
        "width_dip": 1.0 if giant else dip ** rng.uniform(0.6, 1.2),
        "asymmetry": 0.0 if giant else rng.uniform(0, 0.03),
        "q2": min(values["q"] ** 2 / 2, 0.05) * rng.lognormal(0, 0.3),
    }
    if kind == "subgiant":
        drawn |= {"coupled": 1, "g_scatter": 0.05, "g_seed": float(rng.integers(10**6))}
    if kind == "CHeB":
        drawn |= {
            "buoyancy_glitch": rng.uniform(0, 0.08),
            "buoyancy_period": rng.uniform(6, 14),
            "buoyancy_phase": rng.uniform(0, 2 * np.pi),
        }
    if kind == "RGB" and rng.random() < MAGNETIC_SHARE:
        drawn["splitting_asymmetry"] = rng.uniform(0.03, 0.2) * rng.choice([1, 1, -0.5])
    return drawn


def _in_velocity(values: dict[str, float]) -> dict[str, float]:
    """The star as a spectrograph sees it: higher degrees show more, granulation less, and the asymmetry is reversed."""
    scale = (values["teff"] / 5777) ** 2 / 17  # m/s a ppm at 650 nm (Kjeldsen & Bedding 1995)
    return {
        "amplitude": values["amplitude"] * scale,
        "dipole_power": values["dipole_power"] * 1.2,
        "quadrupole_power": values["quadrupole_power"] * 1.8,
        "octupole_power": values["octupole_power"] * 5,
        "asymmetry": 0.0 - values.get("asymmetry", 0.0),
        "gran_power": values["gran_power"] * scale**2 / 20,
        "gran1_exp": 2.0,
        "gran2_exp": 2.0,
        "inst_power": values["inst_power"] * scale**2,
    }
