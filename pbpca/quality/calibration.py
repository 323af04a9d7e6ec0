"""The coefficients that `scripts/calibrate.py` fits and writes."""

COEFFICIENTS = {
    "ridge": {"one": -0.077, "ln_odds": 0.943, "ln_dispersion": -0.201, "prior_distance": -0.155},
    "precision": {"one": 2.233, "ln_radial_error": -0.271, "ln_blending": -2.773},
    "blend": {
        "one": -9.126,
        "ln_pair_share": -35.365,
        "second_comb": 1.314,
        "ln_contrast": -1.963,
        "ln_envelope": 9.069,
    },
}
