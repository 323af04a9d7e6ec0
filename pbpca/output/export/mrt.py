"""The machine-readable tables of the AAS journals.

astropy 8's writer shifts the columns after one of blank text, and refuses a table without rows, so this is our own.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pbpca.basics import Array
from pbpca.output.catalogue import recoded
from pbpca.output.columns import TABLES, is_extra
from pbpca.output.export.provenance import Origin, as_lines
from pbpca.output.export.tables import Chosen, Tables, error_column

if TYPE_CHECKING:
    from astropy.table import Table

TITLES = {
    "stars": "Global seismic parameters",
    "modes": "Oscillation modes",
    "ratios": "Separation ratios",
    "shifts": "Frequency shifts",
}
BOOKKEEPING = ("message", "cpu_s", "calls", "prior_table")
VALUE_DIGITS, ERROR_DIGITS, MOST_DECIMALS = 5, 3, 9
_COUNTS = {column.name for columns in TABLES.values() for column in columns if column.kind == "count"}
_RULE = "-" * 80


def mrt_files(tables: Tables, chosen: Chosen, origin: Origin) -> Iterator[tuple[str, bytes]]:
    """By default a table has each column that holds a value."""
    for name, title in TITLES.items():
        if name in ("stars", "modes") or len(tables.get(name, ())):
            table = tables[name]
            filled = [c.name for c in table.itercols() if not len(table) or not _is_blank(np.asarray(c)).all()]
            columns = chosen.get(name) or [column for column in filled if column not in BOOKKEEPING]
            yield f"{name}.mrt", _content(table, columns, f"{name}.mrt", title, origin)


def _content(table: "Table", names: Sequence[str], file_name: str, title: str, origin: Origin) -> bytes:
    described, blocks, start = [], [], 1
    for name in names:
        column, blank = table[name], _is_blank(np.asarray(table[name]))
        code, texts = _formatted(table, name, ~blank)
        width = texts.itemsize
        cells = np.full(len(table), b" " * width)
        if texts.size:
            cells[~blank] = (np.strings.ljust if code == "A{}" else np.strings.rjust)(texts, width)
        blocks += [cells, np.full(len(table), b" ")]
        unit, label = column.unit.to_string("cds") if column.unit else "---", re.sub(r"\s", "_", _escaped(name))
        label += "_" * (label != name and label in names)
        explanation = "? " * bool(blank.any()) + column.description.replace("`", "")
        described.append((f"{start:4}-{start + width - 1:4}", code.format(width), unit, label, explanation))
        start += width + 1
    heading = ("    Bytes", "Format", "Units", "Label", "Explanations")
    widths = [max(map(len, part)) for part in zip(heading, *described, strict=True)]
    head, *body = (" ".join(map(str.ljust, line, widths)).rstrip() for line in (heading, *described))
    lines = ["Title:", "Authors:", f"Table: {title}", "=" * 80, f"Byte-by-byte Description of file: {file_name}"]
    lines += [_RULE, head, _RULE, *body, _RULE, "Note (G1): How the table was made.", *as_lines(origin, "    "), _RULE]
    blocks[-1][:] = b"\n"
    return "\n".join([*lines, ""]).encode() + np.rec.fromarrays(blocks).tobytes()


def _formatted(table: "Table", name: str, rows: Array) -> tuple[str, Array]:
    """Fortran's code, with a place for the width, and the cells of these rows as bytes."""
    values = np.asarray(table[name])[rows]
    if values.dtype.kind == "U":
        return "A{}", recoded(values, _escaped, "S")
    if is_extra(table[name].description):
        decimals = max([0, *(len(np.format_float_positional(v).partition(".")[2]) for v in np.unique(values))])
    elif name in _COUNTS:
        decimals = 0
    else:
        errors = np.asarray(table[error]) if (error := error_column(table, name)) else values[:0]
        digits = ERROR_DIGITS if "_err" in name else VALUE_DIGITS
        decimals = max(1, _decimals(values, digits), _decimals(errors, ERROR_DIGITS))
        if decimals > MOST_DECIMALS:
            return f"E{{}}.{MOST_DECIMALS}", _printed(values, f"%.{MOST_DECIMALS}E")
    return f"F{{}}.{decimals}" if decimals else "I{}", _printed(values, f"%.{decimals}f")


def _printed(values: Array, layout: str) -> Array:
    return np.array([layout % value for value in values.tolist()], "S")


def _decimals(values: Array, digits: int) -> int:
    """Those that give the smallest value so many significant digits."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return digits - 1 - math.floor(math.log10(sizes.min())) if sizes.size else 0


def _is_blank(values: Array) -> Array:
    return values == "" if values.dtype.kind == "U" else ~np.isfinite(values)


def _escaped(text: str) -> str:
    """The format counts bytes, and holds printable ASCII alone."""
    return text if text.isascii() and text.isprintable() else text.encode("unicode_escape").decode()
