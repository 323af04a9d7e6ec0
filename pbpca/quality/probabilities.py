"""Calibrated probabilities: logistic regressions on the diagnostics, which `scripts/calibrate.py` fits."""

import math
from collections.abc import Callable, Mapping

from pbpca.quality.blend_calibration import BLEND
from pbpca.quality.calibration import COEFFICIENTS
from pbpca.quality.swap_calibration import NOT_SWAPPED
from pbpca.records.diagnostics import Diagnostics

Clues = dict[str, float]

ODDS_SCALE = 10.0  # beyond these ln odds, a wrong answer is a fault of the model and no longer one of chance
SHORT_RUN = 500.0  # days; in a shorter one, noise passes more easily for a second star
USUAL_RADIAL_SHARE = 1 / 3  # of the power; more says nothing further


def softened(ln_odds: float) -> float:
    return ODDS_SCALE * math.asinh(ln_odds / ODDS_SCALE)


def ridge_clues(known: Mapping[str, float]) -> Clues:
    """That the ridge which is called radial is so."""
    return {
        "one": 1.0,
        "ln_odds": softened(known["ln_odds_ridge"]),
        "prior_distance": known.get("prior_distance", 1.0),
    }


def precision_clues(known: Mapping[str, float]) -> Clues:
    """That its modes are placed well enough to tell them from their l=2 neighbours."""
    return {"one": 1.0, "ln_radial_error": math.log(known["radial_error"]), "ln_blending": math.log(known["blending"])}


def swap_clues(known: Mapping[str, float]) -> Clues:
    """That the mode fit does not have dipoles for radial modes. A sign that it could not measure is as usual."""
    return {
        "one": 1.0,
        "quadrupoles": known.get("ln_odds_quadrupoles", 0.0),
        "ln_radial_share": math.log(min(known.get("radial_share", 1.0) / USUAL_RADIAL_SHARE, 1)),
        "ln_misfit": math.log(max(known["misfit"], 1)),
    }


def blend_clues(known: Mapping[str, float]) -> Clues:
    """That a second star oscillates in the same data."""
    is_short = known.get("days", SHORT_RUN) < SHORT_RUN
    return {"one": 1.0, "ln_odds": softened(known["ln_odds_second_comb"]), "short": float(is_short)}


CLUES: dict[str, Callable[[Mapping[str, float]], Clues]] = {
    "model": lambda _: {"one": 1.0},  # that the star is one which the model can describe at all
    "ridge": ridge_clues,
    "precision": precision_clues,
}


def chance(coefficients: Mapping[str, float], clues: Clues) -> float:
    return (1 + math.tanh(sum(coefficients[clue] * value for clue, value in clues.items()) / 2)) / 2


def _chance(event: str, known: Mapping[str, float]) -> float:
    return chance(COEFFICIENTS[event], CLUES[event](known))


def probabilities(diagnostics: Diagnostics) -> dict[str, float]:
    """Those that the diagnostics allow."""
    known, found = diagnostics.known(), {}
    if "ln_odds_ridge" in known:
        precision = _chance("precision", known) if "radial_error" in known else 1.0
        found["p_right"] = _chance("model", known) * _chance("ridge", known) * precision
        if "misfit" in known:  # before the mode fit, a swap that the odds have missed is as rare as a wrong model
            unswapped = NOT_SWAPPED | {"one": NOT_SWAPPED["one"] + COEFFICIENTS["model"]["one"]}
            found["p_right"] *= chance(unswapped, swap_clues(known))
    if "ln_odds_second_comb" in known:
        found["p_blend"] = chance(BLEND, blend_clues(known))
    return found
