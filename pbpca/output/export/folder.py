"""Write an export into its folder, and withdraw what an earlier one wrote of stars that may no longer go out."""

import csv
import io
import json
import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pbpca.basics import PPM_DENSITY, VELOCITY_DENSITY, InputError
from pbpca.files import OwnFiles
from pbpca.output.catalogue import set_units
from pbpca.output.columns import TABLES
from pbpca.output.csv_tables import spreadsheet_text
from pbpca.output.export import basta, latex, modelling, mrt, tables
from pbpca.output.export.chosen_columns import chosen_columns
from pbpca.output.export.methods import METHODS, REFERENCES, methods_files
from pbpca.output.export.provenance import Origins, star_origin
from pbpca.output.export.selection import Choices, ExportSummary, Selection, rows_by_star, select
from pbpca.records.results import StarResult
from pbpca.store import Provenance
from pbpca.survey.ids import file_stem

if TYPE_CHECKING:
    from astropy.table import Table

log = logging.getLogger(__name__)

# For each format: its files of the whole survey, and the endings of each star's own.
FILES = {
    "basta": (("stars.ascii", basta.WITH_RADIUS, "provenance-basta.json", basta.LEFT_OUT_MODES), (".fre", ".xml")),
    "aims": ((), (".aims",)),
    "mesa": ((), (".inlist",)),
    "ecsv": (("stars.ecsv", "modes.ecsv", "ratios.ecsv", "lines.ecsv", "shifts.ecsv", "covariances.ecsv"), ()),
    "fits": (("catalogue.fits",), ()),
    "latex": (("stars.tex",), ("_modes.tex", "_ratios.tex")),
    "mrt": (("stars.mrt", "modes.mrt", "ratios.mrt", "shifts.mrt"), ()),
}
FORMATS = tuple(FILES)
MODELLING_CODES = {"basta": basta.basta_files, "aims": modelling.aims_files, "mesa": modelling.mesa_files}
_TABLES = {"ecsv": tables.ecsv_files, "fits": tables.fits_files, "latex": latex.latex_files, "mrt": mrt.mrt_files}
_FOR_JOURNALS = ("latex", "mrt")
_NEED_MODES = ("aims", "mesa")


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    folders: Sequence[Path]  # none for a star in memory
    stars: "Table"
    modes: "Table"
    ratios: "Table"
    lines: "Table"
    shifts: "Table"
    result: Callable[[str, str], StarResult]  # from a star's ID and stage
    provenance: Callable[[str, str], Provenance]  # likewise


def write_export(catalogue: Catalogue, file_format: str, folder: Path, choices: Choices) -> ExportSummary:
    if file_format not in FORMATS:
        raise InputError(f"`{file_format}` is no format; choose from {', '.join(FORMATS)}")
    if choices.columns and file_format not in _TABLES:
        raise InputError(f"`{file_format}` has a fixed layout; columns can be chosen for {', '.join(_TABLES)}")
    _chosen(catalogue, choices)  # a misspelt name is refused before anything is written
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder} ({error.strerror}); choose another") from error
    summary = ExportSummary()
    source = os.pathsep.join(os.path.relpath(each.resolve(), folder.resolve()) for each in catalogue.folders)
    selection = select(catalogue.stars, catalogue.modes, choices, summary, needs_modes=file_format in _NEED_MODES)
    shared, endings = FILES[file_format]
    stems = [file_stem(star) for star in selection.stars["id"].tolist()] if endings else []
    left_out = f"left-out-{file_format}.csv"

    def is_list_of_left_out(path: Path) -> bool:
        return path.name == left_out and bool(re.fullmatch(rb'"id","reason"\n(".+","[^"]+"\n)+', path.read_bytes()))

    with OwnFiles(folder, file_format, unrecorded=is_list_of_left_out) as own:
        names = [*shared, left_out, *(stem + ending for stem in stems for ending in endings)]
        if foreign := {name for name in set(names) - set(own.names) if own.ownership(name) == "foreign"}:
            # A file whose record is lost is ours if it holds what we would write.
            for name, content in _files(catalogue, selection, file_format, choices, ExportSummary()):
                if name in foreign and (folder / name).is_file() and (folder / name).read_bytes() == content:
                    own.adopt(name)
                elif name in foreign:
                    own.claim([name])
        own.claim([left_out] if summary.stars_left_out else [])
        written = set()
        for name, content in _files(catalogue, selection, file_format, choices, summary):
            if name in (METHODS, REFERENCES):
                _write_methods(folder, name, content, summary)
                continue
            written.add(name)
            if own.write(name, content, made_from=source):
                summary.files.append(folder / name)
        if summary.stars_left_out:
            written.add(left_out)
            own.write(left_out, _listed(("id", "reason"), summary.stars_left_out.items()), made_from=source)
        for name in _withdrawn(own, set(own.names) - written, endings, catalogue, choices, source):
            own.remove(name)
        summary.kept += own.kept
    return summary


def _write_methods(folder: Path, name: str, content: bytes, summary: ExportSummary) -> None:
    """The journals' formats share these files. A bibliography of the paper's own stays as it is."""
    with OwnFiles(folder, "methods", unrecorded=lambda path: path.read_bytes() == content) as own:
        if own.ownership(name) == "foreign":
            log.warning(
                "%s is not pbpca's, and is kept as it is; export into another folder to get ours", folder / name
            )
            summary.kept.append(folder / name)
        elif own.write(name, content):
            summary.files.append(folder / name)
        summary.kept += own.kept


def _chosen(catalogue: Catalogue, choices: Choices) -> dict[str, list[str]]:
    return chosen_columns(choices.columns, {name: getattr(catalogue, name).colnames for name in TABLES})


def _files(
    catalogue: Catalogue, selection: Selection, file_format: str, choices: Choices, summary: ExportSummary
) -> Iterator[tuple[str, bytes]]:
    files = _table_files if file_format in _TABLES else _modelling_files
    return files(catalogue, selection, file_format, choices, summary)


def _table_files(
    catalogue: Catalogue, selection: Selection, file_format: str, choices: Choices, summary: ExportSummary
) -> Iterator[tuple[str, bytes]]:
    stars, modes, origins = selection.stars, selection.modes, Origins()
    summary.stars, summary.modes = len(stars), len(modes)
    named = {"stars": stars, "modes": modes}
    named |= {"ratios": selection.among(catalogue.ratios, of_modes=True), "lines": selection.among(catalogue.lines)}
    if len(shifts := selection.among(catalogue.shifts, of_modes=True)):
        named["shifts"] = shifts
    for name, table in named.items():
        set_units(table, TABLES[name])
    summary.remarks.update(_remarks_on_amplitudes(modes))
    if choices.covariances and file_format not in _FOR_JOURNALS:
        named["covariances"] = tables.covariances(selection, catalogue.result)
    for star, stage in zip(stars["id"].tolist(), stars["stage"].tolist(), strict=True):
        origins.add(star, star_origin(catalogue.provenance(star, stage)))
    origin = origins.joined()
    yield from _TABLES[file_format](named, _chosen(catalogue, choices), origin)
    if file_format in _FOR_JOURNALS:
        asked = catalogue.stars[np.isin(catalogue.stars["id"], [*stars["id"], *summary.stars_left_out])]
        yield from methods_files(asked, named, origin, choices).items()


def _modelling_files(
    catalogue: Catalogue, selection: Selection, file_format: str, choices: Choices, summary: ExportSummary
) -> Iterator[tuple[str, bytes]]:
    records, is_basta = selection.modes[modelling.MODE_COLUMNS].as_array(), file_format == "basta"
    ambiguous = set(summary.ambiguous)
    where, exported, origins = rows_by_star(records["id"]), [], Origins()
    for row in selection.stars[modelling.STAR_COLUMNS].as_array():
        star, own = str(row["id"]), where.get(row["id"], slice(0))
        central = modelling.central_frequencies(row, records[own], selection.rows[own], summary)
        if is_basta:
            central = basta.readable(row, central, summary, all_orders=choices.all_orders)
        elif not len(central.modes):
            summary.stars_left_out[star] = "with no central frequency"
            continue
        summary.stars, summary.modes = summary.stars + 1, summary.modes + len(central.modes)
        exported.append(row)
        origins.add(star, origin := star_origin(catalogue.provenance(star, row["stage"])))
        if len(central.modes):
            modelled = modelling.ModelledStar(row, central, catalogue.result, origin)
            for name, text in MODELLING_CODES[file_format](modelled, summary).items():
                yield name, text.encode()
        elif star not in ambiguous:
            summary.without_modes.append(star)
    if is_basta and exported:
        yield from basta.star_tables(exported)
        yield "provenance-basta.json", json.dumps(origins.joined(), indent=1).encode()
    if summary.named_modes:
        yield basta.LEFT_OUT_MODES, _listed(("id", "l", "n", "nu", "reason"), summary.named_modes)


def _remarks_on_amplitudes(modes: "Table") -> dict[str, int]:
    unit = np.asarray(modes["power_unit"])
    holds = {
        "amplitudes are in m/s": unit == VELOCITY_DENSITY,
        "amplitudes are not in ppm, since the scale is unknown": ~np.isin(unit, (PPM_DENSITY, VELOCITY_DENSITY)),
        "amplitudes are not corrected for the exposure, which is unknown": modes["exposure_corrected"] == 0,
    }
    return {remark: int(np.sum(rows)) for remark, rows in holds.items()}


def _withdrawn(
    own: OwnFiles,
    earlier: Collection[str],
    endings: tuple[str, ...],
    catalogue: Catalogue,
    choices: Choices,
    source: str,
) -> Iterator[str]:
    """Of the files that were not written this time, those that would still be modelled and should not be.

    Those of another survey stay, and so do those of a sound star that was not asked for.
    """
    stars = catalogue.stars
    is_sound = (np.asarray(stars["status"]) == "ok") & (np.asarray(stars["verdict"]) != "rejected")
    stays = {
        file_stem(star): sound and choices.ids is not None and star not in choices.ids
        for star, sound in zip(stars["id"].tolist() if earlier else (), is_sound.tolist(), strict=False)
    }
    for name in earlier:
        stem = next((name.removesuffix(ending) for ending in endings if name.endswith(ending)), None)
        if stem is None or not stays.get(stem, True):
            yield name
        elif stem not in stays and any(
            own.made_from(name) == source or (results / f"stars/{stem}.h5").exists() for results in catalogue.folders
        ):
            yield name  # its target has been removed


def _listed(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Each row starts with a star's ID."""
    text = io.StringIO()
    safe = ((spreadsheet_text(str(star)), *rest) for star, *rest in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([heading, *safe])
    return text.getvalue().encode()
