"""Targets from a CSV, ECSV or FITS table, in the form that a survey file's list has."""

import difflib
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from pbpca.records import InputError
from pbpca.survey.problems import setting_keys
from pbpca.survey.tables import read_table
from pbpca.survey.target_fields import MEASURED_RANGES, TargetFields

MAX_TARGETS = 2_000_000

_ERROR_COLUMN = re.compile(r"(?:e|err|sigma)_(\w+)|(\w+)_(?:err|error|sigma|e)")
_LISTS = frozenset({"reject", "accept", "accept_modes", "visibilities", "quarters", "campaigns", "sectors"})
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False}
_MICROHERTZ = {"uHz": 1.0, "muHz": 1.0, "\u00b5Hz": 1.0, "\u03bcHz": 1.0, "microHz": 1.0, "mHz": 1e3, "Hz": 1e6}
_UNITS = {
    "numax": _MICROHERTZ,
    "dnu": _MICROHERTZ,
    "rv": {"km/s": 1.0, "kms-1": 1.0, "km.s-1": 1.0, "m/s": 1e-3, "ms-1": 1e-3, "m.s-1": 1e-3},
}


def read_targets(path: Path) -> list[dict[str, Any]]:
    """A dictionary for each row, without its empty cells."""
    table = read_table(path, key="id")
    if len(table) > MAX_TARGETS:
        raise InputError(f"{path}: more than {MAX_TARGETS:,} targets; split it into several surveys")
    names = [_standard_name(name) for name in table.names]
    known = {*TargetFields.model_fields, *(f"{name}_err" for name in MEASURED_RANGES), *setting_keys()}
    known.remove("extra")
    columns, extra = {}, {}
    for name, unit, cells in zip(names, table.units, table.columns, strict=True):
        if name in columns:
            raise InputError(f"{path}: the column `{name}` is given twice; remove one")
        if name in known:
            columns[name] = _values(name, unit, cells.tolist(), path)
        elif name:
            extra[name] = cells.tolist()
    others = [name for name in names if name and name not in known]
    absent = [name for name in known - set(names) if not name.endswith("_err") or name[:-4] in names]
    for name in others:
        for meant in difflib.get_close_matches(name, absent, n=1, cutoff=0.8):
            raise InputError(f"{path}: unknown column `{name}`; did you mean `{meant}`? If not, rename or remove it")
    if extra:
        rows = zip(*extra.values(), strict=True)
        columns["extra"] = [{name: cell for name, cell in zip(extra, row, strict=True) if cell} for row in rows]
    rows = zip(*columns.values(), strict=True)
    return [{name: cell for name, cell in zip(columns, row, strict=True) if cell != ""} for row in rows]


def _standard_name(name: str) -> str:
    found = _ERROR_COLUMN.fullmatch(name)
    return f"{found[1] or found[2]}_err" if found and (found[1] or found[2]) in MEASURED_RANGES else name


def _values(name: str, unit: str, cells: list[str], path: Path) -> list[Any]:
    quantity = name.removesuffix("_err")
    if quantity in MEASURED_RANGES:
        scale = _scale(quantity, unit, path)
        return [_scaled(cell, scale) for cell in cells]
    if name == "lightcurve":
        return [[part.strip() for part in cell.split(";") if part.strip()] if ";" in cell else cell for cell in cells]
    if name in _LISTS:
        return [cell and _list(cell) for cell in cells]
    return cells if name in TargetFields.model_fields else [_scalar(cell) for cell in cells]


def numbers_in(cells: Any, name: str, unit: str, wanted: str, path: Path) -> list[Any]:
    scale = _scale("numax", unit, path) if wanted else 1.0
    return [_scaled(cell if cell.lower() != "nan" else "", scale) for cell in cells]


def _scale(quantity: str, unit: str, path: Path) -> float:
    if not unit or quantity not in _UNITS:
        return 1.0
    spelt = unit.replace(" ", "")
    scales = _UNITS[quantity] | {name.lower(): scale for name, scale in _UNITS[quantity].items()}
    if spelt not in scales:
        raise InputError(f"{path}: `{quantity}` is in {unit}; give it in {MEASURED_RANGES[quantity][2]}")
    return scales[spelt]


def _scaled(cell: str, scale: float) -> float | str:
    """Text that is no number stays, to be refused with its target's name."""
    try:
        return float(cell) * scale if cell else cell
    except ValueError:
        return "" if cell.lower() in ("--", "na", "n/a", "null", "none") else cell


@lru_cache(maxsize=1024)
def _scalar(cell: str) -> Any:
    if cell.lower() in _SWITCHES:
        return _SWITCHES[cell.lower()]
    try:
        number = float(cell)
    except ValueError:
        return cell
    return int(cell) if cell.isdecimal() and len(cell) < 30 else number


def _list(cell: str) -> Any:
    items = [_scalar(part) for part in re.split(r"[\s;,]+", cell.strip("[] ")) if part]
    return items[0] if len(items) == 1 and items[0] in (0, 1) else items
