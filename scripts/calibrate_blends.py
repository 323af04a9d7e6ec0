"""Fit the search for a second star and the coefficients of p_blend, and write pbpca/quality/blend_calibration.py.

The stars are among the first 2,000 Kepler giants: alone, altered, shortened, and summed in pairs. PBPCA_REFERENCE_DATA
names the folder of reference stars. The search starts from its present values, so a second run may refine the first.
"""

from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from calibrate import calibrating, fit, write_constants
from scipy.special import log_expit
from validation.blends import TRAINING, Case, Giants
from validation.workbench import Workbench

from pbpca.basics import Array
from pbpca.physics.profile import PER_DAY
from pbpca.prior.table import load_table
from pbpca.quality import blend_calibration
from pbpca.quality.probabilities import SHORT_RUN, blend_clues, chance, softened
from pbpca.stages.identify import checks
from pbpca.stages.identify.second_star import Search, second_comb

SINGLES, ALTERED, BLENDS, SHORT = range(TRAINING), range(800, 980), range(1000, 1400), range(1400, 1900)  # their rows
FALSE_ALARM = 4.0  # what flagging a single star costs, over missing a blend
FLAGGED_SINGLES = 0.004  # the share of single stars that pass the threshold
LEAST_GAIN = 0.02  # in the share of blends flagged; a smaller one is counting error
CLEAR = (-1.5, 6.0)  # in ln odds: a single star below the first, or a blend above the second, cannot move the search
STEP = 1.3  # the factor by which each value is moved


def searched(case: Case) -> list[tuple]:
    """Whether it is a blend, and what `identify` hands to the search; nothing for a star without a comb."""
    with patch.object(checks, "second_comb", return_value=None) as search:
        case.fitted()
    return [(len(case.ids) > 1, call.args[:3]) for call in search.call_args_list]


def ln_odds(stars: list[tuple], search: Search) -> Array:
    found = (second_comb(*arguments, load_table(), search) for _, arguments in stars)
    return np.array([each.ln_odds if each else np.nan for each in found])


def refined(stars: list[tuple], search: Search) -> Search:
    """One step along each value, wherever that tells the doubtful stars apart better."""
    is_blend, before = np.array([each for each, _ in stars]), ln_odds(stars, search)
    rows = np.flatnonzero(np.where(is_blend, before < CLEAR[1], before > CLEAR[0]))

    def cost(trial: Search) -> float:
        odds = ln_odds([stars[row] for row in rows], trial) - np.log(FALSE_ALARM)
        return -np.where(is_blend[rows], log_expit(odds), FALSE_ALARM * log_expit(-odds)).sum()

    least = cost(search)
    for name, value in search._asdict().items():
        for factor in (1 / STEP, STEP):
            if (reached := cost(trial := search._replace(**{name: round(value * factor, 4)}))) < least:
                least, search = reached, trial
                break
    return search


def training_stars(bench: Workbench) -> list[tuple]:
    file = bench.folder / "blends.joblib"
    if not (bench.resume and file.exists()):
        giants = Giants(bench, 0, TRAINING)
        sets = (giants.single, SINGLES), (giants.altered, ALTERED), (giants.blend, BLENDS), (giants.short, SHORT)
        jobs = (joblib.delayed(searched)(make(row)) for make, rows in sets for row in rows)
        file.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump([star for stars in joblib.Parallel(bench.jobs)(jobs) for star in stars], file)
    return joblib.load(file)


def judged(stars: list[tuple], search: Search) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The long runs and the short ones."""
    table = pd.DataFrame({"is_blend": [each for each, _ in stars], "ln_odds_second_comb": ln_odds(stars, search)})
    is_short = np.array([PER_DAY / spectrum.resolution < SHORT_RUN for _, (spectrum, *_) in stars])
    return table[~is_short].dropna(), table[is_short].dropna()


def threshold(runs: pd.DataFrame) -> float:
    return runs[~runs.is_blend].ln_odds_second_comb.quantile(1 - FLAGGED_SINGLES)


def recall(runs: pd.DataFrame) -> float:
    return (runs[runs.is_blend].ln_odds_second_comb > threshold(runs)).mean()


def main() -> None:
    stars, present = calibrating(__doc__, training_stars), Search(**blend_calibration.SEARCH)
    search = refined(stars, present)
    before, after = judged(stars, present), judged(stars, search)
    print(f"{recall(before[0]):.0%} of the blends pass the threshold, and {recall(after[0]):.0%} after a step")
    search, (long, short) = (search, after) if recall(after[0]) > recall(before[0]) + LEAST_GAIN else (present, before)
    blend = fit(long, long.is_blend, {"blend": blend_clues})["blend"]
    # Short runs have no blends to learn from, so theirs is the offset that flags as few single stars.
    blend["short"] = round(float(blend["ln_odds"] * (softened(threshold(long)) - softened(threshold(short)))), 3)
    sure = round(chance(blend, blend_clues({"ln_odds_second_comb": threshold(long)})), 2)
    write_constants(blend_calibration, SEARCH=search._asdict(), BLEND=blend, SURE_BLEND=sure)


if __name__ == "__main__":
    main()
