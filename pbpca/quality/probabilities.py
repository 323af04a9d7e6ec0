"""Calibrated probabilities: logistic regressions on the diagnostics, which `scripts/calibrate.py` fits."""

import math
from collections.abc import Mapping

from pbpca.diagnostics import Diagnostics
from pbpca.quality.calibration import COEFFICIENTS

SUREST = 0.9999  # the calibration has too few stars to vouch for more
ODDS_SCALE = 10.0  # beyond these ln odds, a wrong answer is a fault of the model and no longer one of chance
BLENDS_BELOW = 400.0  # uHz in numax; the clues of a blend are calibrated on giants


def ridge_clues(known: Mapping[str, float]) -> dict[str, float]:
    return {
        "one": 1.0,
        "ln_odds": ODDS_SCALE * math.asinh(known["ln_odds_ridge"] / ODDS_SCALE),
        "ln_dispersion": math.log(known.get("dispersion", 1.0)),
        "prior_distance": known.get("prior_distance", 1.0),
    }


def blend_clues(known: Mapping[str, float]) -> dict[str, float]:
    names = ("second_comb", "ln_contrast", "ln_envelope", "ln_between_pairs", "irregularity")
    return {"one": 1.0} | {name: known[name] for name in names}


def probabilities(diagnostics: Diagnostics) -> dict[str, float]:
    """Those that the diagnostics allow."""
    known, clues = diagnostics.known(), {}
    if "ln_odds_ridge" in known:
        clues["p_right"] = ridge_clues(known)
    if known.get("numax", math.inf) < BLENDS_BELOW:
        clues["p_blend"] = blend_clues(known)
    ln_odds = {
        name: sum(COEFFICIENTS[name][clue] * value for clue, value in own.items()) for name, own in clues.items()
    }
    return {name: min((1 + math.tanh(value / 2)) / 2, SUREST) for name, value in ln_odds.items()}
