"""The coefficients that `scripts/calibrate_blends.py` fits and writes."""

SEARCH = {
    "roughness": 0.047,
    "mixed_roughness": 0.167,
    "near_dipoles": 0.33,
    "glitch": 0.01,
    "most_gain": 5.0,
    "radial_width": 0.024,
    "dipole_width": 0.05,
    "quadrupole_width": 0.024,
    "dipole_height": 0.3,
    "quadrupole_height": 0.7,
}
BLEND = {"one": -1.483, "ln_odds": 0.738, "short": -0.284}
SURE_BLEND = 0.56
