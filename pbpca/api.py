"""pbpca from Python. docs/python.md has examples. Bad input raises `InputError`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from pbpca import pipeline
from pbpca.batch.collect import current_tables
from pbpca.batch.current import Results
from pbpca.batch.figures import FORMATS, figure_files, figure_name, withdraw_figures
from pbpca.batch.folder import ResultsFolder
from pbpca.batch.threads import granted_cpus
from pbpca.diagnostics import Finding
from pbpca.files import not_ours
from pbpca.output import catalogue, rows
from pbpca.output.columns import LINE_COLUMNS, MODE_COLUMNS, RATIO_COLUMNS, STAR_COLUMNS, TABLES, Column, extra_columns
from pbpca.output.numbers import with_error
from pbpca.output.plots import KIND_NAMES
from pbpca.output.plots.files import Drawing, Drawn, draw_all
from pbpca.prior.table import load_table
from pbpca.records import STAGES, Array, InputError, LightCurve, Spectrum, Target
from pbpca.results import StarResult
from pbpca.store import is_result, read_star, write_star
from pbpca.survey.given_modes import ModeFields
from pbpca.survey.load import written_out
from pbpca.survey.problems import describe
from pbpca.survey.settings import Settings
from pbpca.survey.target_fields import TargetFields, target_from_record

if TYPE_CHECKING:
    import lightkurve
    from astropy.table import Table
    from matplotlib.figure import Figure

    from pbpca.output.export.selection import ExportSummary
    from pbpca.output.report.folder import ReportSummary

__all__ = ["InputError", "Star", "export", "fit", "fit_lightcurve", "fit_spectrum", "open_star", "plot",
           "read_catalogue", "read_table", "report"]  # fmt: skip

Given = float | tuple[float, float] | None
Ids = str | Sequence[str]

_GIVEN_UNITS = {"numax": "uHz", "dnu": "uHz", "teff": "K", "bp_rp": "mag", "radius": "solRad", "rv": "km/s", "logg": ""}
_GIVEN_UNITS |= {"feh": "dex", "radial": "uHz"}
_INSTRUMENT = (Column("inst_nu", "", "uHz"), Column("inst_power", "", "ppm2"))


class FitOptions(TypedDict, total=False):
    """What is known of the star, as a value or (value, sigma) in the survey file's units, and how to fit it."""

    id: str  # it seeds the fit, and keeps the star's own row out of its prior
    numax: Given
    dnu: Given
    teff: Given
    bp_rp: Given
    radius: Given
    logg: Given
    rv: Given
    feh: Given
    radial: float | None  # the frequency of a radial mode
    modes: "Sequence[Mapping[str, Any]] | Table | str | Path"  # to fit, each with `l` and `nu`
    settings: Mapping[str, Any]  # as under `settings:` in a survey file
    until: str  # the last stage


@dataclass(frozen=True, repr=False)
class Star:
    """One star's result. Tables are as in the catalogue; `result` holds the records behind them."""

    result: StarResult

    @property
    def id(self) -> str:
        return self.result.target.id

    @property
    def status(self) -> str:
        """`ok` or `no_detection`; `waiting` while there is only a spectrum."""
        return rows.status_of(self.result)

    @property
    def flags(self) -> tuple[str, ...]:
        return self.result.flags

    @property
    def findings(self) -> tuple[Finding, ...]:
        """For each cause of a flag: the `flag`, `cause`, `value`, `threshold` and `remedy`."""
        return self.result.findings

    @property
    def summary(self) -> "Table":
        """The star's row of stars.csv, as a table with units."""
        row, extra = rows.star_row(self.result), extra_columns([self.result.target.extra])
        row |= {column.name: float(row[column.name]) for column in extra if column.kind != "text"}
        return catalogue.as_table({name: [value] for name, value in row.items()}, (*STAR_COLUMNS, *extra))

    @property
    def modes(self) -> "Table":
        """The star's rows of modes.csv, detected or not."""
        return catalogue.as_table(rows.mode_columns(self.result), MODE_COLUMNS)

    @property
    def ratios(self) -> "Table":
        """The star's rows of ratios.csv: its separation ratios and second differences."""
        return catalogue.as_table(rows.ratio_columns(self.result), RATIO_COLUMNS)

    @property
    def lines(self) -> "Table":
        """The star's rows of lines.csv: the narrow signals that were masked."""
        return catalogue.as_table(rows.line_columns(self.result), LINE_COLUMNS)

    @property
    def ratio_covariance(self) -> Array:
        """Between the rows of `ratios`."""
        return rows.ratios_of(self.result).covariance

    @property
    def frequency_covariance(self) -> Array:
        """Between the rows of `modes`, in uHz^2."""
        if (covariance := rows.frequency_covariance(self.result)) is None:
            raise InputError(f"{self.id} has no modes from `peakbag`")
        return covariance

    @property
    def plots(self) -> tuple[str, ...]:
        """The kinds of plot that this star has."""
        from pbpca.output.plots.figures import kinds_of

        return kinds_of(self.result)

    def plot(self, kind: str = "summary", *, dnu: float | None = None) -> "Figure":
        from pbpca.output.plots.figures import star_figure

        return star_figure(self.result, kind, dnu)

    def posterior(self, stage: str = "identify") -> "Table":
        """A stage's equally weighted samples, in the observer's frame. `nu_K` belongs to row K of `modes`."""
        from astropy.table import Table

        fitted = getattr(self.result, stage) if stage in STAGES[1:] else None
        if fitted is None or not fitted.posterior.names:
            raise InputError(f"{self.id} has no posterior from `{stage}`")
        table = Table(fitted.posterior.samples.astype(float), names=fitted.posterior.names)
        columns = (*STAR_COLUMNS, *MODE_COLUMNS, *_INSTRUMENT)
        known = catalogue.units_of(columns, [rows.power_unit(self.result)])
        for name in table.colnames:
            table[name].unit = known.get(name, known.get(name.rstrip("0123456789").removesuffix("_")))
        return table

    def save(self, path: str | Path) -> None:
        """Write an HDF5 file that `open_star` reads."""
        if Path(path).exists() and not is_result(Path(path)):
            raise not_ours(Path(path))
        write_star(path, self.result)

    def __repr__(self) -> str:
        row = rows.star_row(self.result)
        found = [
            f"{name} {with_error(row[name], row[f'{name}_err'])} uHz" for name in ("numax", "dnu") if row[name] > 0
        ]
        return f"<Star {self.id}: {', '.join([self.status, *found, *self.flags])}>"


def fit(data: "lightkurve.LightCurve | lightkurve.periodogram.Periodogram", **options: Unpack[FitOptions]) -> Star:
    """Fit a lightkurve object. Without `id`, its label names the star."""
    from pbpca.data.objects import from_lightkurve

    if "id" not in options and (label := getattr(data, "label", None)):
        options["id"] = str(label)
    return _fitted(lambda settings, numax: from_lightkurve(data, settings, numax=numax), options)


def fit_lightcurve(time: ArrayLike, flux: ArrayLike, **options: Unpack[FitOptions]) -> Star:
    """Fit a time series. Arrays may carry astropy units; if not, they are read as a file's columns would be."""
    from pbpca.data.objects import lightcurve_from

    return _fitted(lambda settings, _: lightcurve_from(time, flux, settings), options)


def fit_spectrum(frequency: ArrayLike, power: ArrayLike, **options: Unpack[FitOptions]) -> Star:
    """Fit a power spectrum. Arrays may carry astropy units; if not, they are read as a file's columns would be."""
    from pbpca.data.objects import spectrum_from

    return _fitted(lambda settings, numax: spectrum_from(frequency, power, settings, numax), options)


def open_star(path: str | Path, id: str | None = None) -> Star:
    """A star of a results folder, with the survey's present verdicts; or, without `id`, one star's file as it is."""
    path = Path(path)
    if id is None:
        if not path.is_file():
            raise InputError(f"{path} is not a star's file; give one, or a results folder and the star's ID")
        return Star(read_star(path))
    results = Results.open(path, writing=False)
    ((entry, listing),) = results.shown([id])
    return Star(results.stored(entry, listing.stage).read())


def read_catalogue(results: str | Path) -> tuple["Table", "Table"]:
    """The tables of stars and of modes, brought up to date. An empty number is NaN."""
    stars, modes = _tables(results, ("stars", "modes"))
    return stars, modes


def read_table(results: str | Path, name: str) -> "Table":
    """One of `stars`, `modes`, `ratios` and `lines`, brought up to date."""
    if name not in TABLES:
        raise InputError(f"`{name}` is no table of the catalogue; choose from {', '.join(TABLES)}")
    return _tables(results, (name,))[0]


def plot(
    results: str | Path,
    ids: Ids = (),
    *,
    kinds: Ids = (),
    format: str = "png",
    dnu: float | None = None,
    jobs: int | None = None,
    progress_bar: bool = False,
) -> Drawn:
    """Draw the named stars, or all that have a result, into `plots` in the results folder."""
    kinds = _listed(kinds) or KIND_NAMES
    if unknown := [kind for kind in kinds if kind not in KIND_NAMES]:
        raise InputError(f"`{unknown[0]}` is no kind of plot; choose from {', '.join(KIND_NAMES)}")
    if format not in FORMATS:
        raise InputError(f"`{format}` is no format of plots; choose png or pdf")
    current = Results.open(results)
    with figure_files(current) as own:
        withdraw_figures(current, own)
        drawings = []
        editions: dict[str, str] = {}
        for entry, listing in current.shown(_listed(ids)):
            files = {kind: own.folder / figure_name(entry.id, kind, format) for kind in kinds}
            drawings.append(Drawing(current.stored(entry, listing.stage), files, dnu))
            editions |= {path.name: listing.edition for path in files.values()}
        own.claim(editions)

        def write(path: Path, image: bytes | None) -> bool:
            if image is None:
                own.remove(path.name)
            return image is not None and own.write(path.name, image, made_from=editions[path.name])

        workers = jobs or (granted_cpus() if len(editions) > 1 else 1)
        return draw_all(drawings, write, jobs=workers, progress_bar=progress_bar)


def report(
    results: str | Path, *, draw_all: bool = False, jobs: int | None = None, progress_bar: bool = False
) -> "ReportSummary":
    """Write or update the HTML in `report` in the results folder."""
    from pbpca.output.report.folder import write_report

    current = Results.open(results)
    stars, modes = current_tables(current)
    folder, survey = current.folder, current.survey
    entries = {entry.id: entry for entry in survey.entries}
    priors = {entry.settings.prior for entry in survey.entries}
    prior = priors.pop() if len(priors) == 1 else None
    return write_report(
        stars,
        modes,
        folder.path / "report",
        title=folder.path.resolve().name,
        prior=load_table(prior if prior and prior.exists() else None),
        stored=lambda star, stage: current.stored(entries[star], stage),
        marks=survey.marks,
        review=survey.review,
        notes=current.notes,
        draw_every_star=draw_all,
        jobs=jobs or granted_cpus(),
        progress_bar=progress_bar,
    )


def export(
    results: str | Path,
    format: str,
    output: str | Path,
    ids: Ids = (),
    *,
    include_flagged: bool = False,
    include_undetected: bool = False,
    covariances: bool = False,
) -> "ExportSummary":
    """Write the detected modes of unflagged stars into the folder `output`."""
    from pbpca.output.export.folder import Catalogue, write_export
    from pbpca.output.export.selection import Choices

    current = Results.open(results)
    entries = {entry.id: entry for entry in current.survey.select(_listed(ids))}
    named = entries if ids else None
    tables = dict(zip(TABLES, current_tables(current, tuple(TABLES), named), strict=True))

    def result(star: str, stage: str) -> StarResult:
        return current.stored(entries[star], stage).read(arrays=False)

    return write_export(
        Catalogue(folder=current.folder.path, result=result, **tables),
        format,
        Path(output),
        Choices(
            ids=named,
            flagged=include_flagged,
            undetected=include_undetected,
            covariances=covariances,
        ),
    )


def _tables(results: str | Path, names: tuple[str, ...]) -> tuple["Table", ...]:
    if ResultsFolder(Path(results)).survey.exists():
        return current_tables(Results.open(results), names)
    return catalogue.read_tables(results, names)


def _listed(names: Ids) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _fitted(read: Callable[[Settings, float | None], LightCurve | Spectrum], options: FitOptions) -> Star:
    if unknown := sorted(set(options) - set(FitOptions.__annotations__)):
        raise InputError(f"unknown option `{unknown[0]}`; choose from {', '.join(FitOptions.__annotations__)}")
    until = options.get("until", STAGES[-1])
    if until not in STAGES:
        raise InputError(f"`until` is {until!r}; choose from {', '.join(STAGES)}")
    try:
        settings = Settings.model_validate(written_out(options.get("settings", {})))
        target = _target(options)
    except ValidationError as error:
        raise InputError(describe(error, on_target=False)) from None
    data = read(settings, target.numax.value if target.numax else None)
    return Star(pipeline.analyse(target, settings, data, until=until))


def _target(options: Mapping[str, Any]) -> Target:
    def plain(name: str, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [plain(name, part) for part in given]
        if hasattr(given, "to_value"):
            if not given.unit.is_equivalent(_GIVEN_UNITS[name]):
                raise InputError(f"`{name}` is in {given.unit}; give it in {_GIVEN_UNITS[name] or 'dex'}")
            given = given.to_value(_GIVEN_UNITS[name])
        return given.tolist() if hasattr(given, "tolist") else given

    def cells(mode: Any) -> Any:
        """A table's row has more columns than a mode has keys, and NaN for what it lacks."""
        if not hasattr(mode, "colnames"):
            return mode
        row = {name: mode[name] for name in ModeFields.model_fields if name in mode.colnames}
        row["nu"] = Quantity(row["nu"], mode.table["nu"].unit or "uHz").to_value("uHz") if "nu" in row else None
        return {
            name: np.asarray(cell).item() for name, cell in row.items() if cell is not np.ma.masked and cell == cell
        }

    known = {name: plain(name, options[name]) for name in _GIVEN_UNITS if name in options}
    if (modes := options.get("modes")) is not None:
        from astropy.units import Quantity

        known["modes"] = modes if isinstance(modes, str | Path) else list(map(cells, modes))
    return target_from_record(TargetFields.model_validate(known | {"id": options.get("id", "star")}).record())
