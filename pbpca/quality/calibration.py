"""The coefficients that `scripts/calibrate.py` fits and writes."""

COEFFICIENTS = {
    "ridge": {"one": -0.19, "ln_odds": 0.95, "ln_dispersion": -0.17, "prior_distance": -0.04},
    "precision": {"one": 0.79, "ln_radial_error": -0.89, "ln_blending": -1.62},
    "blend": {"one": -10.8, "ln_pair_share": -30.7, "second_comb": 2.3, "ln_contrast": -1.1, "ln_envelope": 8.2},
}
