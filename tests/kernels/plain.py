"""The identification's model and likelihood in plain float64 NumPy, on a spectrum's own bins."""

import numpy as np

from pbpca.prior.build import PARAMETERS, physical
from pbpca.simulate.modes import multiplet_shares


def limit_spectrum(theta, nu, grid):
    """Eq. 2-5 with every order's whole wings. `grid` gives the sampling alone."""
    p = dict(zip(PARAMETERS, physical(theta), strict=True))

    def surviving(at):
        return np.sinc(at * grid.exposure) ** 2

    def harvey(at, power, term):
        return p[power] / p[f"{term}_nu"] / (1 + (at / p[f"{term}_nu"]) ** p[f"{term}_exp"])

    def granulation(at):
        return harvey(at, "gran_power", "gran1") + harvey(at, "gran_power", "gran2")

    n_max = p["numax"] / p["dnu"] - p["epsilon"]
    count = grid.orders or int(10 * p["env_width"] / p["dnu"]) + 2
    n = np.floor(n_max - count / 2 + 1) + np.arange(count)
    n = n[n >= 1]
    radial = (n + p["epsilon"] + p["alpha"] / 2 * (n - n_max) ** 2) * p["dnu"]
    dipole = radial + p["dipole_offset"] * p["dnu"]
    width = p["mode_width"] * (radial / p["numax"]) ** p["width_slope"]
    width = np.sqrt(width**2 + 0.64 * width * grid.resolution + (0.75 * grid.resolution) ** 2)
    height = 2 * p["env_height"] * (granulation(p["numax"]) + grid.white_share * p["white"])

    def power(at):
        return height * p["mode_width"] * np.exp(-0.5 * ((at - p["numax"]) / p["env_width"]) ** 2) * surviving(at)

    rotation = grid.quadrupole_spread / (1 / p["dipole_width"] + 1 / 0.03)
    ridges = {
        0: (radial, width, power(radial)),
        1: (dipole, width + p["dipole_width"] * p["dnu"], p["dipole_power"] * power(dipole)),
        2: (radial - p["d02"], width + rotation * p["dnu"], 0.7 * power(radial)),
    }
    components = [
        (centre + m * grid.splitting, fwhm, share * total)
        for l, (centre, fwhm, total) in ridges.items()
        for m, share in enumerate(multiplet_shares(l, np.degrees(np.arccos(grid.cos_inclination))), start=-l)
        if share > 0
    ]
    centres, widths, powers = np.hstack(components)
    centres, widths = centres[:, None], widths[:, None]

    def star(at):
        modes = powers @ (widths / (widths**2 + 4 * (at - centres) ** 2))
        return modes + surviving(at) * (granulation(at) + harvey(at, "inst_power", "inst"))

    return p["white"] + star(nu) + (p["reflection"] * star(2 * grid.nyquist - nu) if grid.nyquist else 0)


def plain_likelihood(setup, spectrum):
    """Eq. 6 as a function of theta, over the frequencies that `setup` covers."""
    used = slice(*setup.span)
    nu, power, weight = (column[used].astype(float) for column in (spectrum.frequency, spectrum.power, spectrum.weight))

    def log_likelihood(theta):
        model = limit_spectrum(theta, nu, setup.problem.grid)
        given = sum(
            max(-0.5 * ((theta[int(k)] - value) / sigma) ** 2, low) for k, value, sigma, low in setup.problem.given
        )
        return given - weight @ (np.log(model) + power / model)

    return log_likelihood
