"""The coefficients that `scripts/calibrate.py` fits and writes."""

COEFFICIENTS = {
    "precision": {"one": 0.0, "ln_radial_error": -5.0},
    "ridge": {"one": 0.0, "ln_odds": 1.0, "ln_dispersion": 0.0, "prior_distance": 0.0},
    "blend": {
        "one": -9.0,
        "second_comb": 2.4,
        "ln_contrast": 0.0,
        "ln_envelope": 0.0,
        "ln_between_pairs": 0.0,
        "irregularity": 0.0,
    },
}
