"""Write and read a survey's tables: catalogue.h5, stars.csv and modes.csv."""

import io
import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from pbpca import __version__
from pbpca.files import atomic_file
from pbpca.output.columns import MODE_COLUMNS, STAR_COLUMNS, Column
from pbpca.records import Array, InputError
from pbpca.store import FORMAT_VERSION

if TYPE_CHECKING:
    from astropy.table import Table

CATALOGUE_FILES = ("catalogue.h5", "stars.csv", "modes.csv")
LONGEST_MESSAGE = 400  # bytes; the star's log has the rest

StarRows = tuple[Mapping[str, Any], Mapping[str, Array] | None]  # `star_row`, and `mode_columns` if there are any

_STARS_AT_ONCE = 500
_ROWS_AT_ONCE = 20_000
_MODE_TEXT_BYTES = 9
_NEEDS_QUOTES = re.compile(r'[,;"#\t\r\n]')


class _DeferredErrors(io.FileIO):
    """Keeps a full disk from HDF5, which cannot close the file after a failed write, and crashes at exit."""

    error: OSError | None = None

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "r+", closefd=False)

    def write(self, content: Any) -> int:
        rest = memoryview(content)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(content)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.error = error
        return size or 0

    def check(self) -> None:
        if self.error:
            raise self.error

    def __exit__(self, *_: object) -> None:
        self.close()
        self.check()


def write_catalogue(folder: Path, stars: Iterable[StarRows], *, id_bytes: int) -> None:
    """Stream the modes to disk, so that memory grows only with the number of stars."""
    widths = {column.name: _MODE_TEXT_BYTES for column in MODE_COLUMNS} | {"id": id_bytes}
    mode_type = np.dtype([(c.name, f"S{widths[c.name]}" if c.kind == "text" else float) for c in MODE_COLUMNS])
    star_chunks: list[dict[str, Array]] = []
    has_p_detect = False
    stars = iter(stars)
    with (
        atomic_file(folder / "catalogue.h5") as binary,
        atomic_file(folder / "stars.csv") as stars_csv,
        atomic_file(folder / "modes.csv") as modes_csv,
        _DeferredErrors(binary.fileno()) as disk,
        h5py.File(disk, "w") as file,
    ):
        file.attrs.update(format_version=FORMAT_VERSION, pbpca_version=__version__)
        modes = file.create_dataset("modes", (0,), mode_type, maxshape=(None,), chunks=(512,))
        while batch := list(itertools.islice(stars, _STARS_AT_ONCE)):
            star_chunks.append({c.name: _stored(c, [row[c.name] for row, _ in batch]) for c in STAR_COLUMNS})
            for_file = [_mode_records(columns, mode_type) for _, columns in batch if columns]
            if for_file:
                records = np.concatenate(for_file, dtype=mode_type, casting="no")
                has_p_detect |= bool(np.isfinite(records["p_detect"]).any())
                modes.resize((len(modes) + len(records),))
                modes[len(modes) - len(records) :] = records
            disk.check()
        star_type = [(c.name, max((chunk[c.name].dtype for chunk in star_chunks), key=_size)) for c in STAR_COLUMNS]
        table = file.create_dataset("stars", (sum(len(chunk["id"]) for chunk in star_chunks),), star_type)
        for index, chunk in enumerate(star_chunks):
            start = index * _STARS_AT_ONCE
            table[start : start + len(chunk["id"])] = np.rec.fromarrays(list(chunk.values()), dtype=star_type)
        _describe(file, "stars", STAR_COLUMNS)
        _describe(file, "modes", MODE_COLUMNS)
        file.flush()
        disk.check()
        _write_csv(stars_csv, table, STAR_COLUMNS)
        # An empty p_detect would read as "nothing detected".
        _write_csv(
            modes_csv, modes, [c for c in MODE_COLUMNS if c.name != "p_detect" or has_p_detect or not len(modes)]
        )


def read_catalogue(folder: Path | str) -> tuple["Table", "Table"]:
    """The stars and the modes, with units. An empty number is NaN and empty text is ""; nothing is masked."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "catalogue.h5"
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            stars, modes = file["stars"][()], file["modes"][()]
        return as_table(stars, STAR_COLUMNS), as_table(modes, MODE_COLUMNS)
    except FileNotFoundError as error:
        raise InputError(f"{folder} holds no catalogue; make one with `pbpca run` or `pbpca collect`") from error
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a readable catalogue ({error}); run `pbpca collect` again") from error


def as_table(values: Any, columns: Sequence[Column]) -> "Table":
    """An astropy table with units, from anything that gives an array for a column's name."""
    from astropy import units
    from astropy.table import Table
    from astropy.units import cds

    table = Table()
    with units.add_enabled_units([] if "ppm" in units.get_current_unit_registry().registry else [cds.ppm]):
        for column in columns:
            data = np.asarray(values[column.name])
            if data.dtype.kind == "S":
                distinct, where = np.unique(data, return_inverse=True)
                data = np.array([text.decode() for text in distinct.tolist()], str)[where]
            table[column.name] = data.astype(int) if column.name == "l" else data
            table[column.name].unit = units.Unit(column.unit) if column.unit else None
            table[column.name].description = column.description
    return table


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking the text for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _size(dtype: np.dtype[Any]) -> int:
    return dtype.itemsize


def _stored(column: Column, values: list[Any]) -> Array:
    if column.kind != "text":
        return np.array(values, float)
    limit = LONGEST_MESSAGE if column.name == "message" else None
    return np.array([text.encode(errors="replace")[:limit].decode(errors="ignore").encode() for text in values], "S")


def _mode_records(columns: Mapping[str, Array], mode_type: np.dtype[Any]) -> Array:
    records = np.empty(len(columns["nu"]), mode_type)
    for name, values in columns.items():
        records[name] = values[0].encode() if name == "id" and len(values) else values
    return records


def _describe(file: Any, name: str, columns: Sequence[Column]) -> None:
    """Units and descriptions, as the YAML that astropy keeps beside a table. Importing it to write them is slow."""
    lines = ["datatype:"]
    for column in columns:
        entry = {"name": column.name, "datatype": "string" if column.kind == "text" else "float64"}
        entry |= {"description": column.description} | ({"unit": column.unit} if column.unit else {})
        lines.append(f"- {json.dumps(entry)}")
    file[f"{name}.__table_column_meta__"] = np.array([line.encode() for line in lines])


def _csv_field(stored: bytes) -> str:
    text = spreadsheet_text(stored.decode())
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_csv(file: Any, table: Any, columns: Sequence[Column]) -> None:
    """Each run of numbers is formatted in one operation, several times faster than the csv module."""
    file.write((",".join(column.name for column in columns) + "\n").encode())
    for start in range(0, len(table), _ROWS_AT_ONCE):
        records = table[start : start + _ROWS_AT_ONCE]
        parts: list[list[str]] = []
        for is_text, run in itertools.groupby(columns, lambda column: column.kind == "text"):
            values = {column.name: records[column.name].tolist() for column in run}
            if is_text:
                for texts in values.values():
                    escaped = {text: _csv_field(text) for text in set(texts)}
                    parts.append([escaped[text] for text in texts])
            else:
                layout = ",".join("%.7g" if name.endswith("_err") else "%.10g" for name in values)
                parts.append([(layout % row).replace("nan", "") for row in zip(*values.values(), strict=True)])
        file.write("".join(",".join(row) + "\n" for row in zip(*parts, strict=True)).encode())
