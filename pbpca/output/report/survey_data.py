"""What the index shows: the columns of the catalogue's stars, and how far each star is to be trusted."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pbpca import __version__
from pbpca.basics import Array
from pbpca.output.columns import STAR_COLUMNS, in_power_unit
from pbpca.output.numbers import whole
from pbpca.output.report.ensemble import RELATIONS, prior_points
from pbpca.output.report.packing import ONE_SIDED_ERRORS, floats, script
from pbpca.prior.table import PriorTable
from pbpca.quality.flags import MEANINGS
from pbpca.records.observations import DETECTED, STAGES
from pbpca.survey.review import SAME_MODE

if TYPE_CHECKING:
    from astropy.table import Table

UNIT_SYMBOLS = {"uHz": "µHz", "solMass": "M☉", "solRad": "R☉", " / ": "/", "2": "²"}
MOST_PRIOR_POINTS = 4000
SHOWN_DIGITS = 7  # of a number on a star's page, which has them in single precision
# What each group means, the most urgent first. An outlier is not a group of its own, but is listed as if it were.
GROUPS = {
    "flagged": "Oscillations were found, but a check failed. Each flag says what is in doubt, and what can be used.",
    "outlier": "Hardly any star of the prior sample has such a value. It is a reason to look, and not a flag.",
    "failed": MEANINGS["failed"],
    "undetected": MEANINGS["no_detection"],
    "unfinished": "The star has not been through every stage with today's survey file. `pbpca run` goes on with it.",
    "good": "Oscillations were found, the modes were fitted and no check failed, so the values can be used unseen.",
    "accepted": "The star is flagged, but you have accepted it, so it is exported.",
    "rejected": "You have rejected the star, so it is left out of the exports.",
}
PAGE_COLUMNS = ("group", "group_by_fit", "outlier", "script", "mark")


def groups_of(stars: Array, verdict: Array) -> Array:
    """Each star is in one."""
    flagged = stars["flags"] != ""
    tests = {
        "rejected": verdict == "rejected",
        "failed": stars["status"] == "failed",
        "undetected": stars["status"] == "no_detection",
        "unfinished": stars["status"] != "ok",
        "accepted": flagged & (verdict == "accepted"),
        "flagged": flagged,
        "good": stars["stage"] == STAGES[-1],
    }
    return np.select(list(tests.values()), list(tests), "unfinished")


def survey_script(
    stars: "Table", outliers: Array, stems: Sequence[str], prior: PriorTable, about: Mapping[str, Any]
) -> bytes:
    """The stars by column, the doubtful first. `stems` names each star's own script, where it has one."""
    rows = stars.as_array()
    groups = groups_of(rows, rows["verdict"])
    urgency = np.where((groups == "good") & (outliers != "") & (rows["verdict"] == ""), "outlier", groups).tolist()
    flag_count = np.strings.count(rows["flags"], ";")
    order = np.lexsort((-flag_count, np.array([list(GROUPS).index(name) for name in urgency])))
    described = {column.name: column for column in STAR_COLUMNS}
    units = {
        power_unit: {column.name: _symbol(column.unit) for column in in_power_unit(STAR_COLUMNS, [power_unit])}
        for power_unit in np.unique(rows["power_unit"]).tolist()
    }

    def column(name: str, values: Array, description: str = "") -> dict[str, Any]:
        known = described.get(name)
        packed: dict[str, Any] = {"name": name, "description": known.description if known else description}
        if not known and _are_long_whole_numbers(values):
            values = np.array(list(map(whole, values.tolist())), str)
        if values.dtype.kind == "U":
            distinct, where = np.unique(values[order], return_inverse=True)
            return packed | {"texts": distinct.tolist(), "numbers": floats(where) if distinct.size > 1 else ""}
        return packed | {"numbers": floats(values[order]) if np.isfinite(values).any() else ""}

    names = [name for name in stars.colnames if name not in described or not name.endswith(ONE_SIDED_ERRORS)]
    columns = [column("given_" * (name in PAGE_COLUMNS) + name, rows[name], "From the target table") for name in names]
    columns += [column("group", groups), column("group_by_fit", groups_of(rows, np.full(len(rows), "")))]
    columns += [column("outlier", outliers), column("script", np.array(stems, str))]
    relations = []
    for relation in RELATIONS:
        x, y = prior_points(prior, relation.chart)
        every = slice(None, None, x.size // MOST_PRIOR_POINTS + 1)
        relations.append(relation.chart._asdict() | {"prior": [floats(x[every]), floats(y[every])]})
    constants = {"version": __version__, "detected": DETECTED, "units": units, "pageColumns": PAGE_COLUMNS}
    constants |= {"meanings": {**MEANINGS, **GROUPS}, "sameMode": SAME_MODE}
    return script("surveyLoaded", {**about, **constants, "size": len(rows), "columns": columns, "relations": relations})


def _are_long_whole_numbers(values: Array) -> bool:
    """Such as a target table's TIC numbers, which the page would round to those of other stars."""
    numbers = values[np.isfinite(values)] if values.dtype.kind == "f" else np.empty(0)
    return bool(np.any(abs(numbers) >= 10**SHOWN_DIGITS) and np.all(numbers % 1 == 0))


def _symbol(unit: str) -> str:
    for text, symbol in UNIT_SYMBOLS.items():
        unit = unit.replace(text, symbol)
    return unit
