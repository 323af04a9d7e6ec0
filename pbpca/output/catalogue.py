"""Read a survey's catalogue.h5 as tables with units."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from pbpca.basics import Array, InputError
from pbpca.output.columns import DEGREE, TABLES, Column, extra_column, in_power_unit, is_extra, is_number

if TYPE_CHECKING:
    from astropy.table import Table

BINARY = "catalogue.h5"
BYTES_AT_ONCE = 4_000_000

_NO_ROWS = np.empty(0, [("id", "S1")])


def read_catalogue(folder: Path | str) -> tuple["Table", "Table"]:
    """The stars and the modes, with units. An empty number is NaN and empty text is ""; nothing is masked."""
    stars, modes = read_tables(folder, ("stars", "modes"))
    return stars, modes


def read_tables(folder: Path | str, names: Sequence[str], of: Collection[str] | None = None) -> tuple["Table", ...]:
    """`stars` is whole; the others have only the rows `of` these stars. What an earlier release lacked is empty."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / BINARY
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            stored = {name: file[name] if name in (*file, "stars", "modes") else _NO_ROWS for name in names}
            return tuple(_table(name, rows, None if name == "stars" else of) for name, rows in stored.items())
    except FileNotFoundError as error:
        raise InputError(f"{folder} holds no catalogue; make one with `pbpca run` or `pbpca collect`") from error
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a readable catalogue ({error}); run `pbpca collect` again") from error


def blocks(dataset: Any, start: int, stop: int) -> Iterator[Array]:
    """Rows of a stored table, a few megabytes at a time."""
    step = BYTES_AT_ONCE // dataset.dtype.itemsize + 1
    return (dataset[first : min(first + step, stop)] for first in range(start, stop, step))


def _table(name: str, dataset: Any, of: Collection[str] | None) -> "Table":
    wanted = np.array([star.encode() for star in of or ()], "S")
    values = {column: np.empty(len(dataset), dataset.dtype[column]) for column in dataset.dtype.names}
    count = 0  # the rows beyond it are never touched, and take no memory
    for records in blocks(dataset, 0, len(dataset)):
        kept = records if of is None else records[np.isin(records["id"], wanted)]
        for column, filled in values.items():
            filled[count : count + len(kept)] = kept[column]
        count += len(kept)
    columns = {column.name: column for column in (*TABLES[name], *columns_of(name, dataset.dtype))}
    for absent in columns.keys() - values.keys():
        values[absent] = np.full(count, "" if columns[absent].kind == "text" else np.nan)
    return as_table({column: filled[:count] for column, filled in values.items()}, list(columns.values()), copy=False)


def columns_of(table: str, dtype: np.dtype[Any]) -> list[Column]:
    """The columns of a stored table, a target table's own among them."""
    known = {column.name: column for column in TABLES[table]}
    return [known.get(name) or extra_column(name, is_text=dtype[name].kind == "S") for name in dtype.names or ()]


def as_table(values: Any, columns: Sequence[Column], *, copy: bool = True) -> "Table":
    """An astropy table with units, from anything that gives an array for a column's name."""
    from astropy.table import Table

    arrays = [_decoded(np.asarray(values[column.name])) for column in columns]
    names, descriptions = [column.name for column in columns], [column.description for column in columns]
    table = Table(arrays, names=names, descriptions=descriptions, copy=copy)
    if DEGREE in columns:
        table["l"] = table["l"].astype(int)
    set_units(table, columns)
    return table


def with_numbers(table: "Table") -> "Table":
    """For computing: a target table's own column is stored as typed, as `1.10`, and here becomes numbers.

    It stays text where that would make two different cells the same.
    """
    for column in [column for column in table.itercols() if is_extra(column.description) and column.dtype.kind == "U"]:
        cells, where = np.unique(np.asarray(column), return_inverse=True)
        if all(is_number(cell) for cell in cells.tolist() if cell):
            numbers = np.array([float(cell or "nan") for cell in cells.tolist()])
            if not np.any(np.diff(np.sort(numbers)) == 0):
                table.replace_column(column.name, numbers[where])
                table[column.name].description = column.description
    return table


def set_units(table: "Table", columns: Sequence[Column]) -> None:
    """Heights and amplitudes take the unit that the table's rows share, or else have none."""
    measured = np.asarray(table["status"]) == "ok" if "status" in table.colnames else slice(None)
    power_units = np.asarray(table["power_unit"])[measured] if "power_unit" in table.colnames else np.empty(0)
    for name, unit in units_of(columns, power_units[_run_starts(power_units)].tolist()).items():
        table[name].unit = unit


def units_of(columns: Sequence[Column], power_units: Sequence[str]) -> dict[str, Any]:
    from astropy import units
    from astropy.units import cds

    columns = in_power_unit(columns, power_units)
    with units.add_enabled_units([] if "ppm" in units.get_current_unit_registry().registry else [cds.ppm]):
        parsed = {text: units.Unit(text) for text in {column.unit for column in columns} if text}
    return {column.name: parsed.get(column.unit) for column in columns}


def _run_starts(data: Array) -> Array:
    """Most text repeats from one row to the next."""
    return np.flatnonzero(np.r_[True, data[1:] != data[:-1]])[: len(data)]


def _decoded(data: Array) -> Array:
    return recoded(data, bytes.decode, "U") if data.dtype.kind == "S" else data


def recoded(texts: Array, change: Callable[[Any], str], kind: str) -> Array:
    """A column of text as one of NumPy's `kind`, with `change` called once for each distinct cell."""
    starts = _run_starts(texts)
    distinct, where = np.unique(texts[starts], return_inverse=True)
    changed = np.array(list(map(change, distinct.tolist())), kind)
    return np.repeat(changed[where], np.diff(np.r_[starts, len(texts)]))
