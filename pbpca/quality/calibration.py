"""The coefficients that `scripts/calibrate.py` fits and writes."""

COEFFICIENTS = {
    "model": {"one": 5.38},
    "ridge": {"one": 0.899, "ln_odds": 0.713, "prior_distance": -0.363},
    "precision": {"one": 1.228, "ln_radial_error": -1.253, "ln_blending": -1.815},
}
DECISIONS = {
    "not_quiet": {"one": -1.675, "ln_odds": 1.055},
    "not_other": {
        "one": 1.435,
        "ln_odds": 0.407,
        "excess_height": -4.058,
        "gran_departure": -1.43,
        "few_cycles": -2.371,
        "ln_lines": -0.89,
        "line_power": -1.612,
    },
    "dnu": {"one": 0.773, "ln_odds": 0.651},
}
