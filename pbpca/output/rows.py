"""A stored result as catalogue rows: in the star's frame where `rv` is given, and with the user's verdicts."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from pbpca.output.columns import MODE_COLUMNS, STAR_COLUMNS, Column
from pbpca.output.scaling import scaling_values
from pbpca.records import STAGES, Array, Measured, Target
from pbpca.results import StarResult

LIGHT_SPEED = 299_792.458  # km/s

_BLANK = {column.name: "" if column.kind == "text" else math.nan for column in STAR_COLUMNS}


def doppler_factor(rv: Measured | None) -> float:
    """nu_star / nu_observed = sqrt((1 + v/c) / (1 - v/c)). A receding star is seen to oscillate too slowly."""
    beta = rv.value / LIGHT_SPEED if rv else 0.0
    return math.sqrt((1 + beta) / (1 - beta))


def empty_row(target: Target, status: str, message: str = "") -> dict[str, Any]:
    """The row of a target that has no current result."""
    verdict = "rejected" if target.reject is True else "accepted" if target.accept is True else ""
    row = _BLANK | {"id": target.id, "status": status, "message": message, "verdict": verdict}
    for name, given in (("teff", target.teff), ("rv", target.rv)):
        if given:
            row |= {name: given.value, f"{name}_err": given.sigma or math.nan}
    return row


def star_row(result: StarResult) -> dict[str, Any]:
    """Every column of `STAR_COLUMNS`. An empty number is NaN."""
    target, spectrum, labels = result.target, result.spectrum, result.labels
    values = _in_star_frame(result.values, STAR_COLUMNS, target.rv)
    if result.status == "ok" and result.identify:
        values |= scaling_values(values, target.teff, labels.get("state", ""))
    row = empty_row(target, result.status) | {"power_unit": spectrum.unit}
    row |= {name: value for name, value in (values | labels).items() if name in _BLANK}
    unmatched = _verdicts(result)[1] if target.reject or target.accept else []
    remarks = [row["message"], *(f"no mode lies at {nu:g} uHz, which a verdict names" for nu in unmatched)]
    return row | {
        "flags": ";".join(result.flags),
        "message": "; ".join(filter(None, remarks)),
        "frame": _frame(target),
        "mission": spectrum.mission,
        "cadence": spectrum.exposure or math.nan,
        "baseline": spectrum.baseline,
        "duty_cycle": spectrum.duty_cycle,
        "stage": [stage for stage in STAGES if getattr(result, stage) is not None][-1],
        "cpu_s": sum(result.cpu_s.values()),
    }


def mode_columns(result: StarResult) -> dict[str, Array]:
    """Every column of `MODE_COLUMNS`, with the rows in the order of `result.modes`."""
    columns = _in_star_frame(result.modes.columns(), MODE_COLUMNS, result.target.rv)
    shared = {
        "id": result.target.id,
        "frame": _frame(result.target),
        "power_unit": result.labels.get("power_unit", result.spectrum.unit),
    }
    columns |= {name: np.full(len(result.modes), text) for name, text in shared.items()}
    columns["verdict"] = _verdicts(result)[0]
    return {column.name: columns[column.name] for column in MODE_COLUMNS}


def mode_rows(result: StarResult) -> list[dict[str, Any]]:
    columns = {name: values.tolist() for name, values in mode_columns(result).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _frame(target: Target) -> str:
    return "star" if target.rv else "observer"


def _in_star_frame(values: dict[str, Any], columns: Iterable[Column], rv: Measured | None) -> dict[str, Any]:
    if rv is None:
        return values
    moved = dict(values)
    for column in columns:
        if column.doppler and column.name in values:
            factor, error = doppler_factor(rv) ** column.doppler, f"{column.name}_err"
            moved[column.name] = values[column.name] * factor
            if error in values:
                moved[error] = factor * np.hypot(values[error], values[column.name] * (rv.sigma or 0) / LIGHT_SPEED)
    return moved


def _verdicts(result: StarResult) -> tuple[Array, list[float]]:
    """Each mode's verdict, and the named frequencies that match no mode.

    A frequency names the nearest mode within three sigma or 1% of dnu, so that it outlasts a refit.
    """
    target, modes = result.target, result.modes
    verdicts = np.full(len(modes), "rejected" if target.reject is True else "", "U8")
    unmatched = []
    for verdict, named in (("accepted", target.accept), ("rejected", target.reject)):
        for nu in () if isinstance(named, bool) or not len(modes) else named:
            distance = abs(modes.nu * doppler_factor(target.rv) - nu)
            nearest = distance.argmin()
            if distance[nearest] <= np.fmax(3 * modes.nu_err[nearest], 0.01 * result.values.get("dnu", 0)):
                verdicts[nearest] = verdict
            else:
                unmatched.append(nu)
    return verdicts, unmatched
