"""Delimited text. `csv` and NumPy split and unquote it; ours is to find the table among titles and remarks."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from statistics import mode
from typing import IO

import numpy as np

from pbpca.data.tables import meaning
from pbpca.data.tables.meaning import REMARKS, Column, Numbers, count_values
from pbpca.data.tables.units import BRACKETED, name_and_unit
from pbpca.records import InputError

MAX_LINE, HEAD_LINES = 100_000, 2000  # in characters; the table must start within so many lines
DELIMITERS = "\t;,| "
PADDING = DELIMITERS + '"-=:\N{NO-BREAK SPACE}'  # of which blank rows and rules are made


def read_numbers(stream: IO[str]) -> list[Column]:
    blocks = _blocks(stream)
    head = (first := next(blocks, []))[:HEAD_LINES]
    sample = [line for line in _rows(head) if re.search(r"(?i)\d|nan", line)][-30:]
    splits = {each: [_split(line.partition("#")[0], each) for line in sample] for each in DELIMITERS}
    delimiter = max(splits, key=lambda each: (count_values(*splits[each]), -len(set(map(len, splits[each])))))
    if not (rows := [row for row in splits[delimiter] if count_values(row)[0]]):
        raise InputError("no rows of numbers were found in its first lines" if _rows(head) else "the file is empty")
    numbers = Numbers(rows, width := mode(map(len, rows[::-1])))
    cells = (_split(line.partition("#")[0], delimiter) if _rows([line]) else [] for line in head)
    start = next(number for number, row in enumerate(cells, 1) if row == rows[-1] or numbers.is_row(row)) - 1
    # A heading may be commented, and spaced out above another delimiter. The nearest that is not a remark comes first.
    above = [*reversed(_rows(head[:start])), *reversed(head[:start])]
    headers = [_headings(line, each) for line in above for each in (delimiter, *DELIMITERS)]
    for lines in chain([[""] * start + first[start:]], blocks):
        if rows_here := _rows(lines):
            try:
                table = np.loadtxt(rows_here, object, delimiter=delimiter.strip(" ") or None, quotechar='"', ndmin=2)
                table = table.reshape(len(rows_here), width)
            except ValueError:
                line = next((line for line in rows_here if len(_split(line, delimiter)) != width), rows_here[0])
                raise _misshapen(numbers.line_of(line, lines), len(_split(line, delimiter)), width) from None
            numbers.add(table, rows_here, lines)
        numbers.lines_before += len(lines)
    columns, faults = numbers.columns()
    return meaning.labelled(columns, faults, *meaning.header_among(headers, columns, faults), head[:start])


def read_cells(stream: IO[str], key: str) -> list[Column]:
    lines = [line.replace("\N{NO-BREAK SPACE}", " ") for block in _blocks(stream) for line in block]
    found = []
    for i, line in enumerate(lines[:HEAD_LINES]):
        for delimiter in DELIMITERS if key in line.lower() else "":
            if key in (name_and_unit(cell)[0] for cell in _headings(line, delimiter)):
                width, below = len(_headings(line, delimiter)), _rows(lines[i + 1 : i + 20]) or [line]
                is_title = delimiter == " " and len(_split(below[0], " ")) != width
                found.append((not _rows([line]), is_title, i, -width, delimiter if width > 1 else ","))
    if not found:
        raise InputError(f"no header line has a column named {key}; add one")
    *_, start, _, delimiter = min(found)
    width, rows = len(headings := _headings(lines[start], delimiter)), []
    body = ("" if line.lstrip().startswith(("#", "```")) else line for line in lines[start + 1 :])
    body = (line.replace("\t", " ").strip() if delimiter == " " else line for line in body)
    for row in (reader := csv.reader((line + "\n" for line in body), delimiter=delimiter, skipinitialspace=True)):
        row = [cell.strip() for cell in row]
        if not "".join(row).strip(PADDING) or row == headings:
            continue
        # People leave off the empty cells at the end of a row. Between spaces that would hide which one is missing.
        if any(row[width:]) or (delimiter == " " and len(row) < width):
            raise _misshapen(start + 1 + reader.line_num, len(row), width)
        rows.append((row + [""] * width)[:width])
    has_units = rows and meaning.is_row_of_units(rows[0], "".join(lines[start + 2 : start + 3]))
    units = rows.pop(0) if has_units else [""] * width
    columns = list(np.array(meaning.with_points(rows), object).reshape(-1, width).T)
    return meaning.labelled(columns, [""] * width, headings, units, lines[:start])


def _blocks(stream: IO[str]) -> Iterator[list[str]]:
    while block := stream.read(500_000) + stream.readline(MAX_LINE):
        if max(map(len, lines := block.removesuffix("\n").split("\n"))) >= MAX_LINE:
            raise InputError(f"it has a line of over {MAX_LINE} characters")
        yield lines


def _rows(lines: list[str]) -> list[str]:
    return [line for line in lines if line.lstrip(PADDING)[:1] not in REMARKS]  # "" is in any string


def _split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _headings(line: str, delimiter: str) -> list[str]:
    line, spaced = line.lstrip(REMARKS + " "), rf'"[^"]*"|[^\s(\[]+(?:\s*(?:{BRACKETED}))?|{BRACKETED}'
    return [cell.strip('"') for cell in re.findall(spaced, line)] if delimiter == " " else _split(line, delimiter)


def _misshapen(line: int, count: int, width: int) -> InputError:
    cause = f"of {width} values; the file is truncated or damaged" if count < width else f"values, not {width}; mend it"
    return InputError(f"line {line} has {count} {cause}")
