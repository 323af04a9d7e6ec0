"""From the list's rows to the peaks that they explain. Rows that can change places are labels for the same peak."""

from dataclasses import replace

import numpy as np

from pbpca.basics import Array
from pbpca.records.modes import PARAMETERS, ModeSamples
from pbpca.records.observations import DETECTED
from pbpca.stages.peakbag.joint_moves import RARE

SAME_PEAK_WIDTHS = 0.75  # two lines closer than this many widths, or than a bin, are one peak


def by_peak(samples: ModeSamples, step: float) -> ModeSamples:
    """Rows of one degree that take turns on a peak become one row, and each row gets the probability of its degree.

    In every sweep a row holds the values of whichever of its labels is present, so no sample is altered or lost. Where
    both are present in one sweep, the lesser one stays in its own row.
    """
    modes, present = samples.modes, samples.present.copy()
    values = {name: getattr(samples, name).copy() for name in PARAMETERS}
    nu, p_detect = samples.median("nu"), samples.p_detect
    reach = np.maximum(SAME_PEAK_WIDTHS * samples.median("width"), step)
    reach = np.maximum(reach, np.minimum(_scatter(samples, nu), 2 * reach))
    lowest, highest = (np.where(present, samples.nu, np.inf * sign) for sign in (1, -1))
    lowest, highest = lowest.min(axis=0), highest.max(axis=0)
    is_mode = (p_detect > RARE) & (modes.source != "unresolved")
    p_degree, labels = modes.p_degree.copy(), {name: getattr(modes, name).copy() for name in ("n", "n_g", "m")}
    # A regular mode keeps its row, and takes the sweeps of a loose peak; among loose peaks the likelier does.
    ranking = np.lexsort((-p_detect, modes.listed_from, ~np.isin(modes.source, ("p_mode", "user"))))
    rank = np.argsort(ranking)
    leaves_its_peak = (p_detect < 1) | (lowest < nu - reach) | (highest > nu + reach)
    for row in ranking[(is_mode & leaves_its_peak)[ranking]]:
        comes_near = is_mode & (lowest < nu[row] + reach[row]) & (highest > nu[row] - reach[row])
        own, other_degree, disputed = present[:, row].sum(), np.zeros(len(present), bool), dict.fromkeys(labels, 0)
        for rival in np.flatnonzero(comes_near):
            is_there = present[:, rival] & (abs(values["nu"][:, rival] - nu[row]) < reach[row])
            if modes.l[rival] != modes.l[row]:
                other_degree |= is_there
            elif rank[rival] > rank[row] and own:
                stands_in = is_there & ~present[:, row]
                for column in values.values():
                    column[stands_in, row] = column[stands_in, rival]
                present[stands_in, row], present[stands_in, rival] = True, False
                for name, column in labels.items():
                    disputed[name] += stands_in.sum() * (abs(column[rival] - column[row]) > 0)
        total = max(present[:, row].sum(), 1)
        holds = present[:, row] & (abs(values["nu"][:, row] - nu[row]) < reach[row])
        p_degree[row] *= holds.sum() / max(np.sum(holds | other_degree), 1)
        for name, column in labels.items():
            if disputed[name] > (1 - DETECTED) * total and modes.source[row] != "user":
                column[row] = np.nan
    return replace(samples, modes=modes.changed(p_degree=p_degree, **labels), present=present, **values)


def _scatter(samples: ModeSamples, nu: Array) -> Array:
    """Three times the mean distance of each row's frequency from its median."""
    return 3 * np.sum(abs(samples.nu - nu) * samples.present, axis=0) / np.maximum(samples.present.sum(axis=0), 1)
