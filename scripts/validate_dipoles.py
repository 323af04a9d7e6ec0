"""Inject giants with mixed modes and rotation, and see whether the dipoles stage's errors and odds are honest.

python scripts/validate_dipoles.py [--count 60] [--seed 0] [-j 2]
"""

import argparse
import sys

import numpy as np
from joblib import Parallel, delayed

from pbpca import pipeline
from pbpca.results import StarResult
from pbpca.simulate import Star, draw_star, make_spectrum, make_target
from pbpca.stages.dipoles.choice import alias_step
from pbpca.survey.settings import Settings

COVERED = ("dpi1", "splitting_core", "inclination")
COVER_LIMITS = (0.55, 0.85)
CERTAIN = np.log(100)  # in ln odds against the rival alias
FEWEST_MEASURED = 1 / 3  # of the injections; a coverage of fewer says little
NUMAX_RANGES = {"RGB": (80.0, 240.0), "CHeB": (30.0, 100.0)}


def identified_injection(seed: int, index: int) -> tuple[Star, StarResult]:
    """Four years of long cadence, with acoustic glitches. One star in four burns helium."""
    rng = np.random.default_rng([seed, index])
    kind = "CHeB" if index % 4 == 3 else "RGB"
    numax = float(np.exp(rng.uniform(*np.log(NUMAX_RANGES[kind]))))
    star = draw_star(kind, numax, rng, glitch=rng.uniform(0, 0.01), eps_g=rng.random())
    result = StarResult(target=make_target(star, f"injection {index}", rng), spectrum=make_spectrum(star, rng))
    return star, pipeline.run_stage("identify", result, Settings(seed=seed))


def outcome(star: Star, result: StarResult) -> dict[str, float]:
    """Each parameter's miss in units of its error, NaN where it is empty, and the verdicts on alias and state."""
    values, state = result.values, result.labels.get("state", "")
    row = {
        name: (values[name] - getattr(star, name)) / values[f"{name}_err"] if name in values else np.nan
        for name in COVERED
    }
    wrong_alias = abs(values.get("dpi1", np.nan) - star.dpi1) > alias_step(star.dpi1, star.numax) / 2
    return row | {
        "wrong_alias": wrong_alias,
        "wrong_alias_certain": wrong_alias and values["ln_odds_alias"] > CERTAIN,
        "state_given": state != "",
        "state_wrong": state not in ("", star.kind),
        "cpu_s": result.cpu_s.get("dipoles", np.nan),
    }


def summarise(rows: list[dict[str, float]]) -> dict[str, float]:
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    figures: dict[str, float] = {"injections": len(rows)}
    for name in COVERED:
        misses = abs(columns[name][np.isfinite(columns[name])])
        figures[f"{name}_measured"] = misses.size
        figures[f"{name}_cover"] = float(np.mean(misses < 1)) if misses.size else np.nan
        figures[f"{name}_beyond_3_sigma"] = int(np.sum(misses > 3))
    for name in ("wrong_alias", "wrong_alias_certain", "state_given", "state_wrong"):
        figures[name] = int(columns[name].sum())
    return figures | {"median_cpu_s": float(np.nanmedian(columns["cpu_s"]))}


def _inject(seed: int, index: int) -> dict[str, float]:
    star, result = identified_injection(seed, index)
    return outcome(star, pipeline.run_stage("dipoles", result, Settings(seed=seed)))


def validate_dipoles(count: int = 60, seed: int = 0, jobs: int = 1) -> dict[str, float]:
    """The figures of `count` injections, for `failures`."""
    return summarise(Parallel(jobs)(delayed(_inject)(seed, index) for index in range(count)))


def failures(figures: dict[str, float]) -> list[str]:
    """A line for each requirement that the figures miss."""
    low, high = COVER_LIMITS
    lines = []
    for name in COVERED:
        if figures[f"{name}_measured"] < FEWEST_MEASURED * figures["injections"]:
            lines.append(f"{name} is measured in only {figures[f'{name}_measured']} of {figures['injections']} stars")
        if not low <= figures[f"{name}_cover"] <= high:
            lines.append(f"the 68% intervals of {name} cover {figures[f'{name}_cover']:.2f}, not {low} to {high}")
    if figures["wrong_alias_certain"]:
        lines.append(f"{figures['wrong_alias_certain']} wrong aliases are reported as certain")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-j", "--jobs", type=int, default=1)
    figures = validate_dipoles(**vars(parser.parse_args()))
    for name, value in figures.items():
        print(f"{name:32}{value:.3g}")
    sys.exit("\n".join(failures(figures)) or None)


if __name__ == "__main__":
    main()
