"""Which of a star's modes BASTA reads rightly.

BASTA 1.5.4 finds a ratio's modes by their places in each degree's list. Past a missing order it takes the wrong ones.
"""

from itertools import product

import numpy as np

from pbpca.basics import Array
from pbpca.output.export.modelling import Star

FEWEST_RADIAL = 3  # it fits dnu to them, with an error


def with_orders(star: Star, modes: Array) -> Array:
    """The modes, which are sorted by degree and frequency, with an ascending `n` for each, since BASTA sorts by it.

    Mixed modes without one count up to -1, so that BASTA cannot take them for p modes. Others get the nearest order.
    """
    modes = modes.copy()
    for l in np.unique(modes["l"]):
        rows = modes["l"] == l
        n, count = modes["n"][rows], np.arange(rows.sum())
        if np.isfinite(n).all() and (np.diff(n) > 0).all():
            continue
        if l == 1 and star["dipole_model"] != "asymptotic":
            modes["n"][rows] = count - count.size
        else:
            nearest = np.round(modes["nu"][rows] / star["dnu"] - star["epsilon"] - l / 2) + 0.0  # never -0
            modes["n"][rows] = np.where(np.isfinite(n), n, nearest)
    return modes


def one_an_order(modes: Array) -> Array:
    """Which modes are the most precise of their degree and order."""
    ranked = np.argsort(modes["nu_err"], kind="stable")
    firsts = np.unique(modes[["l", "n"]][ranked], return_index=True)[1]
    return np.isin(np.arange(len(modes)), ranked[firsts])


def unbroken(modes: Array) -> Array:
    """Which modes to keep: of each degree one run of orders, chosen for the most ratios and then the most modes.

    A star whose l=1 orders all lie below the others, as a giant's do, gives BASTA no ratios, and keeps every mode.
    """
    orders = [np.sort(modes["n"][modes["l"] == l]) for l in range(3)]
    if not orders[1].size or orders[1][-1] < orders[0][0] - 1:
        return np.ones(len(modes), bool)
    runs = [np.split(n, np.flatnonzero(np.diff(n) > 1) + 1) for n in orders]
    runs[0] = [run for run in runs[0] if run.size >= FEWEST_RADIAL]
    if not runs[0]:
        return modes["l"] != 2  # it checks r01 and r10 for missing radial modes, but not r02
    radial, dipole, quadrupole = max(product(*runs), key=_worth)
    kept = [radial, dipole, quadrupole if _count_r02(radial, dipole, quadrupole) else np.empty(0)]
    return np.array([l > 2 or n in kept[l] for l, n in modes[["l", "n"]].tolist()], bool)


def _worth(runs: tuple[Array, ...]) -> tuple[int, int]:
    radial, dipole, _ = runs
    r01 = np.sum(np.isin(radial[1:-1], dipole) & np.isin(radial[1:-1] - 1, dipole))
    return int(r01) + _count_r02(*runs), sum(map(len, runs))


def _count_r02(radial: Array, dipole: Array, quadrupole: Array) -> int:
    return int(np.sum(np.isin(radial, dipole) & np.isin(radial - 1, dipole) & np.isin(radial - 1, quadrupole)))
