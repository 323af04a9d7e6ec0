"""pbpca from Python. docs/python.md has examples. Bad input raises `InputError`."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from numpy.typing import ArrayLike
from pydantic import ValidationError

from pbpca import pipeline
from pbpca.batch.collect import collect
from pbpca.batch.folder import ResultsFolder
from pbpca.batch.state import Judge
from pbpca.batch.worker import granted_cpus
from pbpca.output import catalogue
from pbpca.output.columns import MODE_COLUMNS, STAR_COLUMNS
from pbpca.output.export.folder import write_export
from pbpca.output.export.selection import ExportSummary
from pbpca.output.numbers import with_error
from pbpca.output.plots.files import Drawing, Drawn, StoredStar, draw_all
from pbpca.output.report.folder import ReportSummary, write_report
from pbpca.output.rows import mode_columns, star_row
from pbpca.prior.table import load_table
from pbpca.records import STAGES, InputError, LightCurve, Spectrum, Target
from pbpca.results import StarResult
from pbpca.store import read_star, write_star
from pbpca.survey.ids import file_stem
from pbpca.survey.load import load_survey, written_out
from pbpca.survey.problems import describe
from pbpca.survey.resolved import Entry, Survey
from pbpca.survey.settings import Settings
from pbpca.survey.target_fields import MEASURED_RANGES, TargetFields, target_from_record

if TYPE_CHECKING:
    import lightkurve
    from astropy.table import Table
    from matplotlib.figure import Figure

__all__ = ["InputError", "Star", "export", "fit", "fit_lightcurve", "fit_spectrum", "open_star", "plot",
           "read_catalogue", "report"]  # fmt: skip

log = logging.getLogger(__name__)

Given = float | tuple[float, float] | None
Ids = str | Sequence[str]

_GIVEN_UNITS = {"numax": "uHz", "dnu": "uHz", "teff": "K", "bp_rp": "mag", "radius": "solRad", "rv": "km/s", "logg": ""}
_VERDICTS = ("reject", "accept")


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
        """`ok` or `no_detection`."""
        return self.result.status

    @property
    def flags(self) -> tuple[str, ...]:
        return self.result.flags

    @property
    def summary(self) -> "Table":
        """The star's row of stars.csv, as a table with units."""
        return catalogue.as_table({name: [value] for name, value in star_row(self.result).items()}, STAR_COLUMNS)

    @property
    def modes(self) -> "Table":
        """The star's rows of modes.csv, detected or not."""
        return catalogue.as_table(mode_columns(self.result), MODE_COLUMNS)

    @property
    def plots(self) -> tuple[str, ...]:
        """The kinds of plot that this star has."""
        from pbpca.output.plots.figures import kinds_of

        return kinds_of(self.result)

    def plot(self, kind: str = "summary") -> "Figure":
        from pbpca.output.plots.figures import star_figure

        return star_figure(self.result, kind)

    def posterior(self, stage: str = "identify") -> "Table":
        """A stage's equally weighted samples, in the observer's frame. `nu_K` belongs to row K of `modes`."""
        from astropy.table import Table

        fitted = getattr(self.result, stage) if stage in STAGES[1:] else None
        if fitted is None or not fitted.posterior.names:
            raise InputError(f"{self.id} has no posterior from `{stage}`")
        table = Table(fitted.posterior.samples.astype(float), names=fitted.posterior.names)
        known = {column.name: column.unit for column in (*self.summary.itercols(), *self.modes.itercols())}
        known |= dict.fromkeys(("gran1_nu", "gran2_nu", "inst_nu"), known["nu"])
        if self.summary["power_unit"][0] == "ppm^2/uHz":
            known |= dict.fromkeys(("gran_power", "inst_power"), known["amplitude"] ** 2) | {"white": known["height"]}
        for name in table.colnames:
            table[name].unit = known.get(name, known.get(name.rstrip("0123456789").removesuffix("_")))
        return table

    def save(self, path: str | Path) -> None:
        """Write an HDF5 file that `open_star` reads."""
        write_star(path, self.result)

    def __repr__(self) -> str:
        row = star_row(self.result)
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
    folder = ResultsFolder(path)
    survey, until = _present_survey(folder)
    return Star(_stored(folder, survey, until, [id], strict=True)[0].read())


def read_catalogue(results: str | Path) -> tuple["Table", "Table"]:
    """The tables of stars and of modes, brought up to date. An empty number is NaN."""
    folder = ResultsFolder(Path(results))
    if folder.survey.exists():
        _present_survey(folder)
        if os.access(folder.path, os.W_OK):
            collect(folder, only_if_changed=True)
    return catalogue.read_catalogue(results)


def plot(
    results: str | Path,
    ids: Ids = (),
    *,
    kinds: Ids = (),
    format: str = "png",
    jobs: int | None = None,
    progress_bar: bool = False,
) -> Drawn:
    """Draw the named stars, or all that have a result, into `plots` in the results folder."""
    from pbpca.output.plots.figures import KINDS

    if unknown := [kind for kind in _listed(kinds) if kind not in KINDS]:
        raise InputError(f"`{unknown[0]}` is no kind of plot; choose from {', '.join(KINDS)}")
    if format not in ("png", "pdf"):
        raise InputError(f"`{format}` is no format of plots; choose png or pdf")
    folder = ResultsFolder(Path(results))
    stars = _stored(folder, *_present_survey(folder), _listed(ids), strict=bool(ids))
    (folder.path / "plots").mkdir(exist_ok=True)

    def files(star: str) -> dict[str, Path]:
        return {kind: folder.path / f"plots/{file_stem(star)}_{kind}.{format}" for kind in _listed(kinds) or KINDS}

    drawings = [Drawing(star, files(star.target.id)) for star in stars]
    return draw_all(drawings, jobs=jobs or granted_cpus(), progress_bar=progress_bar)


def report(
    results: str | Path, *, draw_all: bool = False, jobs: int | None = None, progress_bar: bool = False
) -> ReportSummary:
    """Write or update the HTML in `report` in the results folder."""
    folder = ResultsFolder(Path(results))
    stars, modes = read_catalogue(results)
    survey, _ = folder.load_survey()
    entries = {entry.id: entry for entry in survey.entries}
    priors = {entry.settings.prior for entry in survey.entries}
    prior = priors.pop() if len(priors) == 1 else None
    return write_report(
        stars,
        modes,
        folder.path / "report",
        title=folder.path.resolve().name,
        prior=load_table(prior if prior and prior.exists() else None),
        stored=lambda star, stage: StoredStar(folder.result(star), entries[star].target, stage),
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
) -> ExportSummary:
    """Write the detected modes of unflagged stars into the folder `output`."""
    stars, modes = read_catalogue(results)
    if ids:
        chosen = {entry.id for entry in ResultsFolder(Path(results)).load_survey()[0].select(_listed(ids))}
        stars = stars[[star in chosen for star in stars["id"].tolist()]]
    return write_export(stars, modes, format, Path(output), flagged=include_flagged, undetected=include_undetected)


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
                raise InputError(f"`{name}` is in {given.unit}; give it in {MEASURED_RANGES[name][2]}")
            given = given.to_value(_GIVEN_UNITS[name])
        return given.tolist() if hasattr(given, "tolist") else given

    known = {name: plain(name, options[name]) for name in MEASURED_RANGES if name in options}
    checked = TargetFields.model_validate(known | {"id": options.get("id", "star")})
    return target_from_record({name: value for name, value in vars(checked).items() if value})


def _present_survey(folder: ResultsFolder) -> tuple[Survey, str]:
    """The survey of the latest run. Verdicts need no run, so they are taken from the survey file as it is now."""
    survey, until = folder.load_survey()
    if not survey.source.is_file():
        return survey, until
    try:
        now = {entry.id: entry.record for entry in load_survey(survey.source).entries}
    except InputError as error:
        log.warning("The verdicts are those of the latest run, since the survey file does not load: %s", error)
        return survey, until
    entries = tuple(_with_verdicts(entry, now.get(entry.id, entry.record)) for entry in survey.entries)
    if entries != survey.entries:
        survey = replace(survey, entries=entries)
        folder.store_survey(survey, until)
    return survey, until


def _with_verdicts(entry: Entry, record: Mapping[str, Any]) -> Entry:
    verdicts = {name: record[name] is True or list(record[name]) for name in _VERDICTS if name in record}
    return replace(
        entry, record={name: entry.record[name] for name in entry.record if name not in _VERDICTS} | verdicts
    )


def _stored(folder: ResultsFolder, survey: Survey, until: str, ids: Sequence[str], *, strict: bool) -> list[StoredStar]:
    """The stars' current results. A stale or failed star may have an old file, which is not shown."""
    judge = Judge(folder, until, trust_absent=True, remember=False)
    stars, without = [], 0
    for entry in survey.select(ids):
        found = judge(entry)
        if found.result is not None:
            stars.append(StoredStar(folder.result(entry.id), entry.target, STAGES[found.current - 1]))
        elif strict:
            raise InputError(f"{entry.id} has no current result ({found.state}: {found.reason}); see `pbpca status`")
        else:
            without += 1
    if without:
        log.warning("Stars with no current result: %d. See `pbpca status`.", without)
    return stars
