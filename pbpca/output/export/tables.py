"""Tables for archives: ECSV and FITS."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pbpca.basics import Array
from pbpca.output.catalogue import as_table, recoded
from pbpca.output.columns import COVARIANCE_COLUMNS, PORTABLE_UNITS, is_extra
from pbpca.output.export.provenance import Origin, as_lines
from pbpca.output.export.selection import Selection, rows_by_star
from pbpca.output.rows import frequency_covariance, ratios_of
from pbpca.records.results import StarResult

if TYPE_CHECKING:
    from astropy.table import Table

Tables = Mapping[str, "Table"]
Chosen = Mapping[str, Sequence[str]]  # the columns of each table for which the user has named some

_ROWS_AT_ONCE = 2000


def _narrowed(tables: Tables, chosen: Chosen) -> Iterator[tuple[str, "Table"]]:
    return ((name, table[chosen[name]] if name in chosen else table) for name, table in tables.items())


def error_column(table: "Table", name: str) -> str | None:
    """That of a value's error. A target table's own columns stand alone, whatever they are called."""
    error = f"{name}_err"
    return error if error in table.colnames and not is_extra(table[error].description) else None


def ecsv_files(tables: Tables, chosen: Chosen, origin: Origin) -> Iterator[tuple[str, bytes]]:
    """astropy writes only the header, since it leaves text unquoted, and a row that starts with # is a comment."""
    for name, table in _narrowed(tables, chosen):
        text, portable = io.StringIO(), table[:0].copy()
        portable.meta["provenance"] = origin
        for column in portable.itercols():
            column.unit = PORTABLE_UNITS.get(str(column.unit), column.unit)
        portable.write(text, format="ascii.ecsv")
        writer = csv.writer(text, delimiter=" ", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        columns = list(map(np.asarray, table.itercols()))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            writer.writerows(zip(*(column[start : start + _ROWS_AT_ONCE].tolist() for column in columns), strict=True))
        yield f"{name}.ecsv", text.getvalue().encode()


def fits_files(tables: Tables, chosen: Chosen, origin: Origin) -> Iterator[tuple[str, bytes]]:
    from astropy.io import fits
    from astropy.table import Table

    file = fits.HDUList([fits.PrimaryHDU()])
    for name, table in _narrowed(tables, chosen):
        arrays = {_ascii(column.name): np.asarray(column) for column in table.itercols()}
        for key in (key for key, values in arrays.items() if values.dtype.kind == "U"):
            arrays[key] = recoded(arrays[key], _ascii, "S")
        extension = fits.table_to_hdu(Table(arrays, copy=False))
        extension.name = name.upper()
        for index, column in enumerate(table.itercols()):
            if column.unit is not None:
                extension.columns[index].unit = PORTABLE_UNITS.get(str(column.unit)) or column.unit.to_string("fits")
            extension.header[f"TCOMM{index + 1}"] = column.description
        file.append(extension)
    file[0].header["CREATOR"] = origin["exported_by"]
    rows = [line.split(": ", 1) for line in as_lines(origin)]
    file.append(fits.BinTableHDU(Table(rows=rows, names=("name", "json"), dtype=("S", "S")), name="PROVENANCE"))
    image = io.BytesIO()
    file.writeto(image, checksum=True)
    yield "catalogue.fits", image.getvalue()


def _ascii(text: str) -> str:
    """FITS holds nothing else."""
    return text.encode("ascii", "backslashreplace").decode()


def covariances(selection: Selection, result_of: Callable[[str, str], StarResult]) -> "Table":
    """The upper triangles of each star's two matrices, with rows counted as in the exported tables."""
    where = rows_by_star(selection.modes["id"])
    parts: list[tuple[Array, ...]] = [(np.empty(0, str),) * 2 + (np.empty(0, int),) * 2 + (np.empty(0),)]
    for star, stage in selection.with_modes.iterrows():
        result, rows = result_of(star, stage), selection.rows[where.get(star, slice(0))]
        if (of_modes := frequency_covariance(result)) is None:
            continue
        for table, matrix in (("modes", of_modes[np.ix_(rows, rows)]), ("ratios", ratios_of(result).covariance)):
            i, j = np.triu_indices(len(matrix))
            parts.append((np.full(i.size, star), np.full(i.size, table), i, j, matrix[i, j]))
    names = (column.name for column in COVARIANCE_COLUMNS)
    return as_table(dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True)), COVARIANCE_COLUMNS)
