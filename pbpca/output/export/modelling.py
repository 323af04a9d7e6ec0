"""What the modelling codes take of a star, and the input files of AIMS and MESA's astero module, in uHz."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pbpca.basics import Array
from pbpca.output.export.provenance import Origin, as_lines
from pbpca.output.export.selection import ExportSummary
from pbpca.output.numbers import whole
from pbpca.prior.mixed_modes import GIANT_DNU
from pbpca.records.results import StarResult
from pbpca.survey.ids import file_stem

Star = Mapping[str, Any]

MODE_COLUMNS = ["id", "n", "l", "m", "n_g", "nu", "nu_err", "source"]
STAR_COLUMNS = ["id", "stage", "epsilon", "splitting_core", "dipole_model", "state", "mass_from"]
STAR_COLUMNS += [f"{name}{error}" for name in ("numax", "dnu", "teff", "feh", "radius") for error in ("", "_err")]


class Central(NamedTuple):
    modes: Array
    pairs: Array  # for each, the two rows of the star's result whose mean it is; they are the same for m=0

    def only(self, kept: Array) -> "Central":
        return Central(self.modes[kept], self.pairs[kept])

    def written(self) -> list[tuple[int, str, str, str]]:
        """Each mode's degree, and its order, frequency and error as they are written. An unknown order is empty."""
        columns = (self.modes[name].tolist() for name in ("l", "n", "nu", "nu_err"))
        return [(l, whole(n), f"{nu:.8f}", f"{error:.8f}") for l, n, nu, error in zip(*columns, strict=True)]


class ModelledStar(NamedTuple):
    row: Star
    central: Central
    result: Callable[[str, str], StarResult]
    origin: Origin

    @property
    def stem(self) -> str:
        return file_stem(self.row["id"])


def central_frequencies(star: Star, modes: Array, rows: Array, summary: ExportSummary) -> Central:
    """One row a multiplet, sorted by degree and frequency, since these codes model stars that do not rotate.

    That is the m=0 component or, without it, the midpoint of m=-1 and m=+1. Of l=2 it is each order's pure mode.
    """
    is_rotating = star["splitting_core"] > 0 or np.any(np.abs(modes["m"]) > 0)
    # Where no multiplet has a row for each m, the rows are whole multiplets.
    has_components = np.isfinite(modes["m"]).any() or not np.any(modes["source"] == "mixed")
    is_component = (modes["l"] == 1) & (star["dipole_model"] == "mixed") & bool(is_rotating and has_components)
    any_component = is_component & np.isnan(modes["m"]) & (modes["source"] != "user")
    # Nearly every core on the giant branch splits its dipoles by many times their errors, solved or not.
    if star["dipole_model"] == "none" and star["state"] != "CHeB" and star["dnu"] < GIANT_DNU:
        any_component |= (modes["l"] == 1) & (modes["source"] == "candidate")
    is_mixed = (modes["l"] == 2) & (
        np.isfinite(modes["n_g"]) | (modes["source"] == "mixed") | (modes["source"] == "candidate")
    )
    summary.modes_left_out["mixed modes of unknown m in a rotating core"] += int(any_component.sum())
    summary.modes_left_out["mixed l=2 modes, for which the order's pure one stands"] += int(is_mixed.sum())
    modes, rows = modes[~any_component & ~is_mixed], rows[~any_component & ~is_mixed]
    split = np.nan_to_num(modes["m"]) != 0
    central, pairs = [modes[~split]], [np.column_stack([rows[~split]] * 2)]
    for l, n in sorted(set(modes[split & np.isfinite(modes["n"])][["l", "n"]].tolist())):
        multiplet = (modes["l"] == l) & (modes["n"] == n)
        pair = modes[multiplet]
        if sorted(pair["m"]) == [-1, 1]:
            midpoint = pair[:1].copy()
            midpoint["nu"], midpoint["nu_err"] = pair["nu"].mean(), np.hypot(*pair["nu_err"]) / 2
            central.append(midpoint)
            pairs.append(rows[multiplet][None])
    midpoints = len(central) - 1
    summary.remarks["the midpoint of m=-1 and m=+1 stands for a missing m=0"] += midpoints
    summary.modes_left_out["rotational components with m other than 0"] += int(split.sum()) - 2 * midpoints
    found = np.concatenate(central)
    order = np.lexsort((found["nu"], found["l"]))
    return Central(found[order], np.concatenate(pairs)[order])


def aims_files(star: ModelledStar, summary: ExportSummary) -> dict[str, str]:
    """AIMS matches a mode to a model by its order, so one that has none is only listed in a comment."""
    lines = [f"# {star.stem}: l, n, frequency and error in uHz. Set read_n = True in AIMS_configure.py to read them."]
    modes = star.central.written()
    lines += [f"{l} {n} {nu} {error}" if n else f"# {l} ? {nu} {error}" for l, n, nu, error in modes]
    unnumbered = sum(not n for _, n, _, _ in modes)
    summary.modes -= unnumbered
    summary.modes_left_out["of unknown radial order, which are in comments"] += unnumbered
    for name, column in (("numax", "numax"), ("Teff", "teff"), ("Fe_H", "feh")):
        if star.row[f"{column}_err"] > 0:
            lines.append(f"{name} {star.row[column]:.7g} {star.row[f'{column}_err']:.7g}")
    return {f"{star.stem}.aims": as_text([*lines, *as_lines(star.origin, "# ")])}


def mesa_files(star: ModelledStar, _summary: ExportSummary) -> dict[str, str]:
    row, modes = star.row, star.central.written()
    lines = [f"! {star.stem}: frequencies in uHz", *as_lines(star.origin, "! "), "&astero_search_controls"]
    for name, column in (("nu_max", "numax"), ("delta_nu", "dnu")):
        lines += [f"   {name} = {row[column]:.6f}d0", f"   {name}_sigma = {row[f'{column}_err']:.6f}d0"]
    constraints = [(name, column) for name, column in (("Teff", "teff"), ("M_H", "feh")) if row[f"{column}_err"] > 0]
    for i, (name, column) in enumerate(constraints, 1):
        lines += ["", f"   constraint_name({i}) = '{name}'", f"   include_constraint_in_chi2_spectro({i}) = .true."]
        lines += [f"   constraint_target({i}) = {row[column]:.6f}d0"]
        lines += [f"   constraint_sigma({i}) = {row[f'{column}_err']:.6f}d0"]
    for l in range(4):
        of_degree = [mode for mode in modes if mode[0] == l]
        lines += ["", f"   nl({l}) = {len(of_degree)}"]
        for i, (_, n, nu, error) in enumerate(of_degree, 1):
            lines += [f"   freq_target({l},{i}) = {nu}d0", f"   freq_sigma({l},{i}) = {error}d0"]
            if l == 0 and n:
                lines.append(f"   l0_n_obs({i}) = {n}")
    return {f"{star.stem}.inlist": as_text([*lines, "/"])}


def as_text(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"
