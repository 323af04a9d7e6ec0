"""The coefficients of the ln likelihood ratio against swapped ridges, which `scripts/calibrate_swaps.py` writes."""

NOT_SWAPPED = {
    "one": -0.835,
    "quadrupoles": 0.16,
    "ln_radial_share": 7.314,
    "ln_misfit": -0.945,
}
