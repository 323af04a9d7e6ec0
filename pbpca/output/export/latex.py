"""LaTeX tables of the stars, and of each star's modes and ratios. They need the package longtable."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pbpca.basics import PPM_DENSITY, VELOCITY_DENSITY, Array
from pbpca.output.columns import GIVEN_FORMAT, is_extra
from pbpca.output.export.provenance import Origin, as_lines
from pbpca.output.export.selection import rows_by_star
from pbpca.output.export.tables import Chosen, Tables, error_column
from pbpca.output.numbers import rounded
from pbpca.survey.ids import file_stem

if TYPE_CHECKING:
    from astropy.table import Table

STAR_COLUMNS = ("id", "numax", "dnu", "epsilon", "d02", "dpi1", "mass", "radius")
MOST_AT_FULL_SIZE = 5  # values with errors, across a page
HEADINGS = {
    "id": "Star", "numax": r"$\nu_\mathrm{max}$", "dnu": r"$\Delta\nu$", "epsilon": r"$\epsilon$",
    "d02": r"$\delta\nu_{02}$", "d01": r"$\delta\nu_{01}$", "d03": r"$\delta\nu_{03}$", "dpi1": r"$\Delta\Pi_1$",
    "q": "$q$", "eps_g": r"$\epsilon_g$", "alpha": r"$\alpha$", "mode_width": r"$\Gamma$", "inclination": "$i$",
    "splitting": r"$\delta\nu_\mathrm{rot}$", "splitting_core": r"$\delta\nu_\mathrm{core}$",
    "splitting_envelope": r"$\delta\nu_\mathrm{env}$", "mass": "$M$", "radius": "$R$", "logg": r"$\log g$",
    "luminosity": "$L$", "density": r"$\bar\rho$", "teff": r"$T_\mathrm{eff}$", "feh": "{[}Fe/H{]}", "state": "State",
    "n": "$n$", "l": r"$\ell$", "m": "$m$", "n_p": "$n_p$", "n_g": "$n_g$", "zeta": r"$\zeta$", "nu": "Frequency",
    "width": "Width", "height": "Height", "amplitude": "Amplitude", "kind": "", "value": "Value",
    "p_detect": r"$p_\mathrm{det}$", "p_oscillator": r"$p_\mathrm{osc}$", "p_dnu": r"$p_{\Delta\nu}$",
}  # fmt: skip
_SIGNALS = {PPM_DENSITY: "ppm", VELOCITY_DENSITY: "m/s"}
_RATIOS = {"r02": "$r_{02}$", "r01": "$r_{01}$", "r10": "$r_{10}$", "d2": r"$\Delta_2\nu$"}
# Bright stars have Greek names, which pdflatex cannot set as text. It has no command for omicron.
_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in map(chr, range(0x3B1, 0x3CA))}
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # they would be read as options of the \\ before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {letter: f"$\\{name}$".replace("lamda", "lambda").replace(r"\omicron", "o") for letter, name in _GREEK.items()}
)


def latex_files(tables: Tables, chosen: Chosen, origin: Origin) -> Iterator[tuple[str, bytes]]:
    for name, star, lines in _longtables(tables, chosen):
        exceptions = origin["exceptions"]
        if star:
            exceptions = {star: exceptions[star]} if star in exceptions else {}
        yield name, "\n".join([*lines, *as_lines(origin | {"exceptions": exceptions}, "% "), ""]).encode()


def _longtables(tables: Tables, chosen: Chosen) -> Iterator[tuple[str, str, list[str]]]:
    """Each file's name, its star if it is of one, and its lines."""
    stars = tables["stars"].as_array()
    names = chosen.get("stars") or [*STAR_COLUMNS, *(("teff", "feh") if np.isfinite(stars["feh"]).any() else ())]
    caption = "Global seismic parameters."
    if np.any(stars["mass_from"] == "radius") and {"mass", "radius"} & set(names):
        caption += r" A dagger marks a radius that was given, and a mass that comes from it and $\nu_\mathrm{max}$."
    yield "stars.tex", "", _longtable(caption, stars, names, _units(tables["stars"]), tables["stars"])

    records, units = tables["modes"].as_array(), _units(tables["modes"])
    for star, where in rows_by_star(records["id"]).items():
        own = records[where][np.lexsort((records["nu"][where], records["l"][where]))]
        has_mixed_quadrupoles = np.isfinite(own["n_g"][own["l"] == 2]).any()  # n_g tells them from the pure ones
        counts = ["n", "l", *["m"] * bool(np.isfinite(own["m"]).any()), *["n_g"] * bool(has_mixed_quadrupoles)]
        names = chosen.get("modes", ())[1:] or [*counts, "nu", "width", "amplitude"]
        caption = f"Oscillation modes of {star.translate(_LATEX)}, in the {own['frame'][0]}'s frame."
        caption += "" if own["exposure_corrected"][0] else " Amplitudes are not corrected for the exposure."
        own_units = units | {"amplitude": f"({_SIGNALS.get(own['power_unit'][0], 'relative')})"}
        yield f"{file_stem(star)}_modes.tex", star, _longtable(caption, own, names, own_units, tables["modes"])

    records, units = tables["ratios"].as_array(), _units(tables["ratios"])
    names = chosen.get("ratios", ())[1:] or ["kind", "n", "l", "nu", "value"]
    for star, where in rows_by_star(records["id"]).items():
        caption = rf"Separation ratios, and second differences in $\mu$Hz, of {star.translate(_LATEX)}."
        yield f"{file_stem(star)}_ratios.tex", star, _longtable(caption, records[where], names, units, tables["ratios"])


def _units(table: "Table") -> dict[str, str]:
    return {column.name: f"({column.unit:latex_inline})" if column.unit else "" for column in table.itercols()}


def _longtable(caption: str, records: Array, names: Sequence[str], units: dict[str, str], table: "Table") -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    errors = {name: error for name in names if (error := error_column(table, name))}
    names = [name for name in names if name not in errors.values()]
    given = {name for name in names if is_extra(table[name].description)}
    headings = [HEADINGS[name] if name in HEADINGS and name not in given else name.translate(_LATEX) for name in names]
    head = [r"\hline", line(headings), line([units[name] for name in names]), r"\hline"]
    rows = zip(*(_cells(records, name, errors.get(name), is_given=name in given) for name in names), strict=True)
    alignment = "".join("l" if records.dtype[name].kind == "U" else "r" for name in names)
    opening = [rf"\begin{{longtable}}{{{alignment}}}", rf"\caption{{{caption}}} \\"]
    lines = [*opening, *head, r"\endfirsthead", *head, r"\endhead", *map(line, rows), r"\hline", r"\end{longtable}"]
    is_wide = len(errors) > MOST_AT_FULL_SIZE
    return [r"\begingroup\scriptsize\tabcolsep=3pt\medmuskip=1mu", *lines, r"\endgroup"] if is_wide else lines


def _cells(records: Array, name: str, error: str | None, *, is_given: bool) -> list[str]:
    """A number has its error beside it."""
    values = records[name].tolist()
    if records.dtype[name].kind == "U":
        return [_RATIOS[text] if name == "kind" and not is_given else text.translate(_LATEX) for text in values]
    if is_given:
        return [_math(GIVEN_FORMAT % value if math.isfinite(value) else "") for value in values]
    if name.startswith("p_"):
        return [_math(f"{value:.3f}" if math.isfinite(value) else "") for value in values]
    errors = records[error].tolist() if error else [math.nan] * len(values)
    cells = [_math(*numbers) for numbers in map(rounded, values, errors)]
    if name in ("mass", "radius"):
        marks = (r"\rlap{$^\dagger$}" * (source == "radius") for source in records["mass_from"].tolist())
        return [cell + mark for cell, mark in zip(cells, marks, strict=True)]
    return cells


def _math(value: str, error: str = "") -> str:
    """Only a value without an error can have an exponent."""
    if error:
        return rf"${value} \pm {error}$"
    factor, _, power = value.partition("e")
    return rf"${factor} \times 10^{{{int(power)}}}$" if power else f"${value}$" if value else "--"
