"""Simulated stars that depart strongly from the usual patterns: uneven multiplets, and glitches."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pbpca.parameters import HIGHER_SPLITTING
from pbpca.simulate.survey import Plan
from validation.figures import Figure, counted, proportion
from validation.workbench import Workbench

COVERAGE = (0.6, 0.78)


def _misses(stars: pd.DataFrame, truth: pd.DataFrame, name: str) -> pd.Series:
    return abs((stars[name] - truth[name]) / stars[f"{name}_err"]).dropna()


def uneven_multiplets(bench: Workbench) -> Iterator[Figure]:
    """Fast dwarfs with narrow lines. Two in three have an a2 and an a3 from the prior, and the rest have none."""
    rng, plans = np.random.default_rng(2), []
    for number in range(150):
        splitting = np.exp(rng.uniform(*np.log([0.7, 3])))
        a2, a3 = splitting * HIGHER_SPLITTING * rng.standard_normal(2) * (number % 3 > 0)
        inclination, width = np.degrees(np.arccos(rng.uniform(0, 0.85))), rng.uniform(0.6, 2)
        values = {"splitting": splitting, "a2": a2, "a3": a3, "inclination": inclination, "mode_width": width}
        overrides = {name: float(value) for name, value in values.items()}
        run = {"days": 400, "cadence": 120, "spectra": True}
        plans.append(Plan(count=1, kinds=["dwarf"], numax=(1300, 2600), overrides=overrides, seed=400 + number, **run))
    injected = bench.inject(*bench.some(plans))
    results = bench.run("uneven-multiplets", injected.targets)
    stars, truth = results.stars.loc[results.unflagged], injected.stars.loc[results.unflagged]
    yield counted("flagged", injected.stars.index.difference(stars.index), of=len(injected.stars))
    for name in ("a2", "a3"):
        is_even, misses = truth[name] == 0, _misses(stars, truth, name)
        yield proportion(f"{name}: coverage", (misses < 1).sum(), misses.size, *COVERAGE)
        yield counted(f"{name}: over five sigma off", misses.index[misses > 5], high=0, of=misses.size, limit=5)
        yield proportion(f"{name}: given where there is none", stars[name][is_even].count(), is_even.sum(), high=0.02)
        limits = stars[f"{name}_limit"][~is_even].dropna()
        yield proportion(f"{name}: limits that hold", (abs(truth[name][limits.index]) < limits).sum(), limits.size, 0.9)


def acoustic_glitches(bench: Workbench) -> Iterator[Figure]:
    """Bright dwarfs with one wave each: helium's, the convection zone's, or none."""
    waves = {"glitch": (0.006, 0.17, 0.3, 1.0), "convection": (0.002, 0.55, 0.75, 0.7), "none": (0.0, 0.2, 0.2, 0.0)}
    rng, plans, kinds = np.random.default_rng(4), [], bench.some(list(waves) * 50)
    for number, kind in enumerate(kinds):
        size, shallowest, deepest, decay = waves[kind]  # the depths are in acoustic radii
        overrides = {"glitch": size, "glitch_period": 1 / rng.uniform(shallowest, deepest), "glitch_decay": decay}
        run = {"days": 900, "cadence": 120, "spectra": True}
        plans.append(Plan(count=1, kinds=["dwarf"], numax=(1300, 2600), overrides=overrides, seed=800 + number, **run))
    injected = bench.inject(*plans)
    results, truth, kind_of = bench.run("acoustic-glitches", injected.targets), injected.stars, np.array(kinds)
    for kind in ("glitch", "convection"):
        depth, error = (results.column(f"{kind}_depth{suffix}")[truth.index] for suffix in ("", "_err"))
        misses, lacking = abs((depth - truth.glitch_depth) / error)[kind_of == kind].dropna(), depth[kind_of != kind]
        yield proportion(f"{kind}_depth: coverage", (misses < 1).sum(), misses.size, *COVERAGE)
        yield proportion(f"{kind}_depth: given where there is none", lacking.count(), lacking.size, high=0.02)


def strong_glitches(bench: Workbench) -> Iterator[Figure]:
    """Clump stars whose period spacing swings by 3 to 25%, once in 5 to 40 g modes."""
    rng, plans = np.random.default_rng(3), []
    for number in range(100):
        size, period = rng.uniform(0.03, 0.25), float(np.exp(rng.uniform(*np.log([5, 40]))))
        overrides = {"buoyancy_glitch": size, "buoyancy_period": period, "buoyancy_phase": rng.uniform(0, 2 * np.pi)}
        plans.append(
            Plan(count=1, kinds=["CHeB"], numax=(30, 60), spectra=True, overrides=overrides, seed=600 + number)
        )
    injected = bench.inject(*bench.some(plans))
    misses = _misses(bench.run("strong-glitches", injected.targets, until="dipoles").stars, injected.stars, "dpi1")
    yield Figure("given a dpi1", misses.size, note=f"of {len(injected.stars)}")
    yield proportion("dpi1: coverage", (misses < 1).sum(), misses.size, *COVERAGE)
    yield counted("dpi1: over five sigma off", misses.index[misses > 5], high=0, of=misses.size, limit=3)
