"""The coefficients that `scripts/calibrate_blends.py` fits and writes."""

SEARCH = {
    "roughness": 0.0362,
    "mixed_roughness": 0.2171,
    "near_dipoles": 0.429,
    "glitch": 0.013,
    "most_gain": 6.5,
    "radial_width": 0.024,
    "dipole_width": 0.05,
    "quadrupole_width": 0.0185,
    "dipole_height": 0.3,
    "quadrupole_height": 0.7,
}
BLEND = {"one": -0.997, "ln_odds": 0.804, "short": -1.0}
SURE_BLEND = 0.53
