"""Which stars and modes are exported, and why the others are not."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.output.columns import is_extra
from pbpca.output.rows import is_trusted
from pbpca.records.observations import DETECTED

if TYPE_CHECKING:
    from astropy.table import Table

# With no other flag, a star's numax, its dnu if it has one, and its mass can be used.
MODES_IN_DOUBT = frozenset({"numax_only", "ambiguous_ridge"})
# The starts of the names of the stars' columns that rest on the modes' degrees.
OF_THE_RIDGE = ("epsilon", "d0", "dpi1", "alpha", "mode_width", "q", "eps_g", "splitting", "inclination", "n_detected",
                "dipole_", "amplitude", "asymmetry", "glitch_", "buoyancy_", "rotation_",
                "convection_", "shifts_", "visibility_", "a2", "a3",
                "dnu_central", "ln_odds_alias", "ln_odds_coupled")  # fmt: skip
NAMED = 5  # stars in a line of the summary; the file lists all


@dataclass
class ExportSummary:
    """What an export wrote, and what it left out."""

    files: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)  # edited by the user, and so not replaced or removed
    stars: int = 0
    modes: int = 0
    stars_left_out: dict[str, str] = field(default_factory=dict)  # the reason, by ID
    modes_left_out: Counter[str] = field(default_factory=Counter)  # of exported stars, by reason
    without_modes: list[str] = field(default_factory=list)  # the IDs of stars that BASTA gets global values of alone
    ambiguous: list[str] = field(default_factory=list)  # the IDs of stars whose ridge is in doubt
    named_modes: list[tuple[object, ...]] = field(default_factory=list)  # id, l, n, nu and why BASTA does not get it
    remarks: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        lines = [f"Exported {counted(self.modes, 'mode')} of {counted(self.stars, 'star')}."]
        by_reason: dict[str, list[str]] = {}
        for star, reason in self.stars_left_out.items():
            by_reason.setdefault(reason, []).append(star)
        for reason, stars in by_reason.items():
            lines.append(f"Left out {counted(len(stars), 'star')}, {reason}: {_named(stars)}")
        if stars := self.ambiguous:
            lines.append(f"With global values alone, as the ridge is in doubt (see --include-flagged): {_named(stars)}")
        if stars := self.without_modes:
            lines.append(f"Only in stars.ascii, with under three radial modes: {_named(stars)}")
        lines += [f"Left out {counted(n, 'mode')}, {reason}." for reason, n in self.modes_left_out.items() if n]
        lines += [f"{counted(n, 'mode')}: {remark}." for remark, n in self.remarks.items() if n]
        return "\n".join(lines)


def _named(stars: list[str]) -> str:
    return ", ".join(stars[:NAMED]) + ", ..." * (len(stars) > NAMED)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


@dataclass(frozen=True, kw_only=True)
class Choices:
    ids: Collection[str] | None = None
    flagged: bool = False
    undetected: bool = False
    covariances: bool = False
    all_orders: bool = False
    columns: Sequence[str] = ()


class Selection(NamedTuple):
    stars: "Table"
    modes: "Table"
    rows: Array  # each mode's row in its star's result
    with_modes: "Table"  # the stars whose modes are not withheld

    def among(self, table: "Table", *, of_modes: bool = False) -> "Table":
        """The selected stars' rows of another table, which may rest on their modes."""
        return table[_rows_of(self.with_modes if of_modes else self.stars, table["id"])[0]]


def select(stars: "Table", modes: "Table", choices: Choices, summary: ExportSummary, *, needs_modes: bool) -> Selection:
    """A user's verdict comes first: what is rejected never goes out, and what is accepted always does.

    A format that has a place for global values alone gets those of a star whose modes are in doubt.
    """
    if choices.ids is not None:
        stars = stars[np.array([star in choices.ids for star in stars["id"].tolist()], bool)]
    rejected = np.asarray(modes["verdict"]) == "rejected"
    usable = is_trusted(modes) | (~rejected & choices.undetected)
    where = rows_by_star(modes["id"])
    columns = (stars[name].tolist() for name in ("id", "status", "flags", "verdict", "stage"))
    for star, status, listed, judged, stage in zip(*columns, strict=True):
        flags = set(filter(None, listed.split(";")))
        doubts = set() if judged == "accepted" or choices.flagged else flags
        lacks_modes = needs_modes and not usable[where.get(star, slice(0))].any()
        reasons = {
            "rejected in the survey file": judged == "rejected",
            f"with status {status}": status != "ok",
            "with a numax and no modes": needs_modes and "numax_only" in flags,
            "flagged (see --include-flagged)": doubts if needs_modes else doubts - MODES_IN_DOUBT,
            f"stopped after {stage}, so no mode is tested": lacks_modes and stage != "peakbag",
            "with no detected mode": lacks_modes,
        }
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            summary.stars_left_out[star] = reason
        elif "ambiguous_ridge" in doubts:
            summary.ambiguous.append(star)
    stars = stars[np.array([star not in summary.stars_left_out for star in stars["id"].tolist()], bool)]
    is_ambiguous = np.isin(stars["id"], summary.ambiguous)
    for name in stars.colnames:
        if name.startswith(OF_THE_RIDGE) and not is_extra(stars[name].description):
            is_text = stars[name].dtype.kind == "U"
            stars[name] = stars[name] if is_text else stars[name].astype(float)
            stars[name][is_ambiguous] = "" if is_text else np.nan
    with_modes = stars["id", "stage"][~is_ambiguous]
    of_kept, rows = _rows_of(with_modes, modes["id"])
    withheld = of_kept & ~usable & ~rejected
    unexplained = withheld & (np.asarray(modes["p_detect"]) >= DETECTED)
    summary.modes_left_out["not detected (see --include-undetected)"] += int(np.sum(withheld & ~unexplained))
    summary.modes_left_out["unexplained by the pattern (see --include-undetected)"] += int(np.sum(unexplained))
    summary.modes_left_out["rejected in the survey file"] += int(np.sum(rejected & of_kept))
    return Selection(stars, modes[usable & of_kept], rows[usable & of_kept], with_modes)


def _rows_of(stars: "Table", ids: Array) -> tuple[Array, Array]:
    """Which rows belong to these stars, and the place of each among its star's."""
    where, belongs, places = rows_by_star(ids), np.zeros(len(ids), bool), np.arange(len(ids))
    for own in filter(None, map(where.get, stars["id"].tolist())):
        belongs[own] = True
        places[own] -= own.start
    return belongs, places


def rows_by_star(ids: Array) -> dict[str, slice]:
    """The catalogue keeps each star's modes together."""
    ids = np.asarray(ids)
    edges = [0, *(np.flatnonzero(ids[1:] != ids[:-1]) + 1).tolist(), len(ids)]
    return {str(ids[start]): slice(start, stop) for start, stop in pairwise(edges) if stop > start}
