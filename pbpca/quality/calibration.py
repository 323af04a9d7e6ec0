"""The coefficients that `scripts/calibrate.py` fits and writes."""

COEFFICIENTS = {
    "ridge": {"one": 0.031, "ln_odds": 0.905, "ln_dispersion": -0.122, "prior_distance": -0.088},
    "precision": {"one": -0.755, "ln_radial_error": -3.211},
    "blend": {
        "one": -7.273,
        "second_comb": 2.3,
        "ln_contrast": -2.747,
        "ln_envelope": 4.143,
        "ln_between_pairs": 0.958,
        "irregularity": 9.165,
    },
}
