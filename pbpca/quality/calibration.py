"""The coefficients that `scripts/calibrate.py` fits and writes."""

COEFFICIENTS = {
    "ridge": {"one": -0.33, "ln_odds": 0.932, "ln_dispersion": -0.181, "prior_distance": -0.021},
    "precision": {"one": 1.064, "ln_radial_error": -0.804, "ln_blending": -2.344},
    "blend": {
        "one": -8.702,
        "ln_pair_share": -35.421,
        "second_comb": 1.122,
        "ln_contrast": -1.965,
        "ln_envelope": 9.392,
    },
}
