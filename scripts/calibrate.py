"""Fit the coefficients of p_right and p_blend, and write them to pbpca/quality/calibration.py.

The stars are simulated, or realised from a third of the reference stars' mode tables. `validate.py reliability` checks
the result on other noise, and on the other two thirds. PBPCA_REFERENCE_DATA names the folder of reference stars.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_expit
from validation.workbench import Results, SkippedError, Workbench, blind, is_for_calibration, targets_in

from pbpca import api
from pbpca.quality import calibration
from pbpca.quality.probabilities import CLUES, can_show_a_blend
from pbpca.simulate.survey import Plan

# The catalogue, the days and the factors on the noise. Most runs are short or faint, since those are the doubtful ones.
REALISED = (
    ("catalogue", 27, (0.05, 0.3, 1, 1, 1, 3, 10)),
    ("rotators", 27, (0.05, 0.3, 0.3, 1, 1, 1, 3)),
    ("catalogue", 80, (1, 10)),
    ("rotators", 80, (1, 3, 10)),
    ("catalogue", 365, (10,)),
    ("rotators", 365, (1, 3)),
    ("catalogue", 1400, (1,)),
)
LONGEST_FOR_DWARFS = 365
FIRST_SEED = 100
SIMULATED = (
    Plan(count=150, kinds=("rgb", "clump"), days=27, realistic=True, seed=101),
    Plan(count=80, kinds=("subgiant", "dwarf"), days=27, realistic=True, spectra=True, seed=102),
    Plan(count=50, kinds=("rgb", "clump"), realistic=True, spectra=True, seed=103),
)
BLENDS = Plan(count=70, kinds=["blend"], spectra=True, seed=104)
# Normal priors on the coefficients, as (mean, sigma): the evidence is taken at its word until the stars say otherwise.
PRIORS = {
    ("model", "one"): (5.5, 1.0),
    ("ridge", "ln_odds"): (1.0, 0.3),
    ("ridge", "ln_dispersion"): (0.0, 0.5),
    ("ridge", "prior_distance"): (0.0, 0.5),
}
VAGUE = (0.0, 20.0)


def diagnostics(results: Results) -> pd.DataFrame:
    """Of the stars with a comb."""
    stars = results.stars.index[results.column("dnu").notna()]
    return pd.DataFrame([api.open_star(results.file(star)).result.diagnostics.known() for star in stars], stars)


def judged(bench: Workbench, results: Results, truth: pd.DataFrame) -> pd.DataFrame:
    table, wrong = diagnostics(results), bench.score(results, truth[truth.id.isin(results.stars.index)])["wrong"]
    return table.assign(right=~table.index.isin(wrong))


def single_stars(bench: Workbench) -> Iterator[pd.DataFrame]:
    sets = [(catalogue, days, noise) for catalogue, days, noises in REALISED for noise in noises]
    for seed, (catalogue, days, noise) in enumerate(sets, FIRST_SEED):
        kinds = ("--kind", "rgb", "clump") if days > LONGEST_FOR_DWARFS else ()
        data = bench.realise(1000, "--days", days, "--noise", noise, "--seed", seed, *kinds, catalogue=catalogue)
        targets = [target for target in blind(targets_in(data)) if is_for_calibration(target["id"])]
        yield judged(bench, bench.run(f"realised{seed}", targets), pd.read_csv(data / "truth.csv"))
    for plan in SIMULATED:
        injected = bench.inject(plan)
        yield judged(bench, bench.run(f"simulated{plan.seed}", blind(injected.targets)), injected.modes)


def fit(stars: pd.DataFrame, outcome: pd.Series, events: tuple[str, ...]) -> dict[str, dict[str, float]]:
    """The likeliest coefficients, where the outcome needs each of `events`."""
    clues = {event: pd.DataFrame([CLUES[event](row) for row in stars.to_dict("records")]) for event in events}
    names = pd.MultiIndex.from_tuples([(event, clue) for event in events for clue in clues[event]])
    mean, sigma = np.array([PRIORS.get(name, VAGUE) for name in names]).T

    def cost(values: np.ndarray) -> float:
        coefficients = pd.Series(values, names)
        ln_p = sum(log_expit(clues[event] @ coefficients[event]) for event in events)
        return float(
            np.sum(((values - mean) / sigma) ** 2) / 2 - np.where(outcome, ln_p, np.log(-np.expm1(ln_p))).sum()
        )

    best = pd.Series(minimize(cost, mean).x, names).round(3)
    return {event: best[event].to_dict() for event in events}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/calibration"), help="for the spectra and results")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    bench = Workbench(folder=folder, data=folder / "data", jobs=arguments.jobs, resume=True)
    try:
        singles = pd.concat(single_stars(bench))
    except SkippedError as reason:
        sys.exit(f"Cannot calibrate: {reason}.")
    blends = diagnostics(bench.run("blends", bench.inject(BLENDS).targets, until="identify"))
    stars = pd.concat([singles.assign(blend=False), blends.assign(blend=True)])
    stars.to_csv(folder / "stars.csv")
    giants = stars[[can_show_a_blend(star) for star in stars.to_dict("records")]]
    coefficients = fit(singles, singles.right, ("model", "ridge", "precision")) | fit(giants, giants.blend, ("blend",))
    Path(calibration.__file__).write_text(f'"""{calibration.__doc__}"""\n\nCOEFFICIENTS = {coefficients}\n')
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", calibration.__file__], check=True)
    print(f"{len(singles)} single stars with a comb, {(~singles.right).sum()} of them wrong; {len(blends)} blends")


if __name__ == "__main__":
    main()
