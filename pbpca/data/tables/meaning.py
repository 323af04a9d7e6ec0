"""What a text table's cells mean: numbers, dates and missing values, and the columns' headings and units."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
from fastnumbers import try_array

from pbpca.data.tables.units import looks_like_unit, name_and_unit
from pbpca.records import Array, InputError

Column = tuple[str, str, Array, str]  # its heading, unit, cells, and first cell that should be a number and is not

REMARKS = "#!*%`"
MISSING = frozenset({"", "-", "--", "---", "na", "n/a", "nan", "null", "none", "#n/a", "masked"})
SUMMARY = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|mean|average|median)\s*:?")  # a spreadsheet's last row
UNIX_EPOCH = 2440587.5  # JD

_DATE = r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[-+][\d:]+)?)?"
_VALUE = re.compile(rf"(?i)[-+\N{{MINUS SIGN}}]?((\d+([.,]\d*)?|\.\d+)([ed][-+]?\d+)?|nan|inf)|{_DATE}")
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_POINT_NUMBER = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DESCRIBED_COLUMN = re.compile(r"(?i)[#!*% ]*col(?:umn|\.)?\s*(\d+)\s*[:=-]\s*(.+)")


def count_values(*rows: list[str]) -> tuple[int, int]:
    """How many cells are numbers or dates and, negated, how many are words."""
    values = sum(bool(_VALUE.fullmatch(cell)) for row in rows for cell in row)
    return values, -sum(cell.lower() not in MISSING and not _VALUE.fullmatch(cell) for row in rows for cell in row)


def has_decimal_commas(rows: Iterable[list[str]]) -> bool:
    """Whether `1,234` is a fraction. Where it could as well be thousands it stays text, and is refused by its line."""
    cells = [cell for row in rows for cell in row]
    commas = (cell for cell in cells if "," in cell and _COMMA_NUMBER.fullmatch(cell))
    return not all(map(_THOUSANDS.fullmatch, commas)) and not any(map(_POINT_NUMBER.fullmatch, cells))


def with_points(rows: list[list[str]]) -> list[list[str]]:
    if not has_decimal_commas(rows[:2000]):
        return rows
    return [[cell.replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell for cell in row] for row in rows]


class Numbers:
    """Gathers a file's cells as numbers, a block at a time. `sample` has some rows that are surely data."""

    def __init__(self, sample: list[list[str]], width: int) -> None:
        self.most_words = max(-count_values(row)[1] for row in sample[len(sample) // 2 :])
        self.decimal_comma = has_decimal_commas(sample)
        self.blocks: list[list[Array]] = [[] for _ in range(width)]
        self.faults, self.words = [""] * width, list[str]()
        self.lines_before = 0

    def is_row(self, cells: list[str]) -> bool:
        """As against a title or a header, which pandas makes of 0, 1, 2 for columns without names."""
        values, words = count_values(cells)
        damaged = all(re.search(r"\d", cell) for cell in cells)
        counts_columns = list(filter(None, cells)) == [str(i) for i in range(values)]
        is_wide = len(cells) >= len(self.blocks)
        return is_wide and values > 0 and (-words <= self.most_words or damaged) and not counts_columns

    def add(self, cells: Array, rows: list[str], lines: list[str]) -> None:
        for i, column in enumerate(cells.T.tolist()):
            self.words = []
            self.blocks[i].append(try_array(column, on_fail=self._unusual))
            if self.words and not self.faults[i]:
                line = self.line_of(rows[column.index(self.words[0])], lines)
                self.faults[i] = f"line {line}: {self.words[0].strip()[:40]!r}"

    def line_of(self, row: str, lines: list[str]) -> int:
        return self.lines_before + lines.index(row) + 1

    def columns(self) -> tuple[list[Array], list[str]]:
        return [np.concatenate(blocks) for blocks in self.blocks], self.faults

    def _unusual(self, cell: str) -> float:
        """A date becomes a Julian date."""
        text = cell.strip().strip('"')
        if text.lower() in MISSING or SUMMARY.fullmatch(text):
            return np.nan
        try:
            if re.fullmatch(_DATE, text):
                date = datetime.fromisoformat(text)
                return UNIX_EPOCH + date.replace(tzinfo=date.tzinfo or UTC).timestamp() / 86400
            text = text.lower().replace("d", "e").replace("\N{MINUS SIGN}", "-")  # Fortran writes 1.0D+03
            return float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            self.words.append(cell)
            return np.nan


def is_row_of_units(row: list[str], next_line: str = "") -> bool:
    """VizieR rules off its units with dashes. Elsewhere they must be the usual ones."""
    ruled_off = "---" in next_line and not count_values(row)[0] and not row[0]
    return len(row) > 1 and (ruled_off or all(map(looks_like_unit, row)))


def header_among(lines: list[list[str]], columns: list[Array], faults: list[str]) -> tuple[list[str], list[str]]:
    """The headings and units that the lines above the numbers give, of which the likeliest comes first."""
    width = len(columns)
    units = [""] * width
    filled = max((i + 1 for i, column in enumerate(columns) if faults[i] or not _is_blank(column)), default=width)
    for cells in lines:
        if len(cells) not in (filled, width) or not re.search(r"[^\W\d]", "".join(cells)):
            continue
        cells = cells + [""] * (width - len(cells))
        if is_row_of_units(cells):
            units = units if any(units) else cells
        elif sum(map(bool, cells)) > 1:
            return cells, units
    return [""] * width, units


def labelled(
    columns: list[Array], faults: list[str], headings: list[str], units: list[str], preamble: list[str]
) -> list[Column]:
    """The columns with their headings and units, which the remarks above them may give too."""
    stated, headings = _ecsv_units(preamble), _described(preamble, len(columns)) or headings
    units = [name_and_unit(unit)[1] or unit.strip("-") for unit in units]
    found = [
        (heading, stated.get(heading) or name_and_unit(heading)[1] or unit, column, fault)
        for heading, unit, column, fault in zip(headings, units, columns, faults, strict=True)
        if heading or fault or not _is_blank(column)  # a spreadsheet may save empty columns beside the table
    ]
    if not found:
        raise InputError("it holds no finite values")
    return found


def _is_blank(column: Array) -> bool:
    return not any(column) if column.dtype == object else bool(np.isnan(column).all())


def _described(preamble: list[str], width: int) -> list[str]:
    """KASOC's headings, as `# Column 1: Time (d)`."""
    by_number = {int(match[1][:9]): match[2] for match in map(_DESCRIBED_COLUMN.fullmatch, preamble) if match}
    headings = [by_number.get(i + 1, "") for i in range(width)]
    return headings if all(headings) else []


def _ecsv_units(preamble: list[str]) -> dict[str, str]:
    if not "".join(preamble[:1]).startswith("# %ECSV"):
        return {}
    import yaml

    try:
        header = yaml.load("\n".join(line[2:] for line in preamble[1:] if line.startswith("# ")), yaml.BaseLoader)
        return {column["name"]: column["unit"].strip() for column in header["datatype"] if "unit" in column}
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("its ECSV header is damaged; write the file again") from None
