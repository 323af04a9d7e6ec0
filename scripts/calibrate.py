"""Fit the coefficients of p_oscillator, p_dnu and p_right, and write them to pbpca/quality/calibration.py.

The stars are short runs of the first 2,000 Kepler giants, as many again without their modes, real and simulated stars
that vary in other ways, and spectra realised from a third of the published mode tables. PBPCA_REFERENCE_DATA names the
folder of reference stars.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_expit
from validation.calibration_stars import training_stars
from validation.workbench import SkippedError, Workbench

from pbpca.quality import calibration
from pbpca.quality.decisions import DECISION_CLUES, OF_AN_OSCILLATOR, OF_DNU
from pbpca.quality.probabilities import CLUES, Clues

# Normal priors on the coefficients, as (mean, sigma): the evidence is taken at its word until the stars say otherwise.
PRIORS = {"ln_odds": (1.0, 0.3), "prior_distance": (0.0, 0.5), "one": (0.0, 5.0)}
VAGUE = (0.0, 3.0)
Result = TypeVar("Result")


def fit(
    stars: pd.DataFrame, outcome: pd.Series, events: Mapping[str, Callable[[Mapping[str, float]], Clues]]
) -> dict[str, dict[str, float]]:
    """The likeliest coefficients, where the outcome needs each of `events`."""
    rows, happened = stars.to_dict("records"), outcome.to_numpy(bool)
    clues = {event: pd.DataFrame(map(clues_of, rows)) for event, clues_of in events.items()}
    names = pd.MultiIndex.from_tuples([(event, clue) for event in events for clue in clues[event]])
    mean, sigma = np.array([PRIORS.get(clue, VAGUE) for _, clue in names]).T

    def cost(values: np.ndarray) -> float:
        parts = (clues[event].to_numpy() @ values[names.get_level_values(0) == event] for event in events)
        ln_p = np.minimum(sum(map(log_expit, parts)), -1e-12)
        return float(
            np.sum(((values - mean) / sigma) ** 2) / 2 - np.where(happened, ln_p, np.log(-np.expm1(ln_p))).sum()
        )

    best = pd.Series(minimize(cost, mean).x, names).round(3)
    print(f"{', '.join(events)}: {happened.sum()} of {happened.size} stars; cost {cost(best.to_numpy()):.1f}")
    return {event: best[event].to_dict() for event in events}


def chosen(clues: Mapping, *events: str) -> Iterator[tuple]:
    return ((event, clues[event]) for event in events)


def calibrating(description: str | None, work: Callable[[Workbench], Result]) -> Result:
    """Read a calibration script's options, and do the `work` that needs the reference stars."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--folder", type=Path, default=Path("build/calibration"), help="for the data and the fits")
    parser.add_argument("--resume", action="store_true", help="keep the fits that have been made")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    try:
        return work(Workbench(folder=folder, data=folder / "data", jobs=arguments.jobs, resume=arguments.resume))
    except SkippedError as reason:
        sys.exit(f"Cannot calibrate: {reason}.")


def write_constants(module: ModuleType, **constants: object) -> None:
    file, lines = Path(str(module.__file__)), "".join(f"{name} = {value}\n" for name, value in constants.items())
    file.write_text(f'"""{module.__doc__}"""\n\n{lines}')
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", file], check=True)


def main() -> None:
    stars = calibrating(__doc__, training_stars)
    found = stars[stars.has_numax]
    decisions = fit(stars, stars.has_numax, dict(chosen(DECISION_CLUES, *OF_AN_OSCILLATOR)))
    decisions |= fit(found, found.has_dnu, dict(chosen(DECISION_CLUES, *OF_DNU)))
    listed = found[found.radial_error.notna() & found.has_ridge.notna()]
    coefficients = fit(listed, listed.has_ridge, dict(chosen(CLUES, "model", "ridge", "precision")))
    write_constants(calibration, COEFFICIENTS=coefficients, DECISIONS=decisions)


if __name__ == "__main__":
    main()
