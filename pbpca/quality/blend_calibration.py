"""The coefficients that `scripts/calibrate_blends.py` fits and writes."""

SEARCH = {
    "roughness": 0.0471,
    "mixed_roughness": 0.2171,
    "near_dipoles": 0.5577,
    "glitch": 0.01,
    "most_gain": 8.45,
    "radial_width": 0.0312,
    "dipole_width": 0.065,
    "quadrupole_width": 0.024,
    "dipole_height": 0.39,
    "quadrupole_height": 0.5385,
}
BLEND = {"one": 0.351, "ln_odds": 0.935, "short": -1.751}
SURE_BLEND = 0.51
