"""Read, plot, report and export results folders. None of these changes their results or their catalogues.

Each shows what is current or, with `as_run`, the folders as their last runs left them. A star that is in several
folders is refused unless `prefer_first`, and so are folders in different units of power unless `mix_units`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pbpca.api.star import Star
from pbpca.api.surveys import Folders, Surveys, check_units, joined, listed_folders, own_stars
from pbpca.basics import InputError
from pbpca.batch.collect import current_tables
from pbpca.batch.current import Results
from pbpca.batch.figures import FORMATS, figure_files, figure_name, withdraw_figures
from pbpca.batch.folder import ResultsFolder
from pbpca.batch.index import Listing
from pbpca.batch.threads import granted_cpus
from pbpca.files import OwnFiles
from pbpca.output import catalogue
from pbpca.output.columns import TABLES
from pbpca.output.plots import KIND_NAMES
from pbpca.output.plots.files import Drawing, Drawn, draw_all
from pbpca.output.scaling import with_solar
from pbpca.prior.table import load_table
from pbpca.records.results import StarResult
from pbpca.store import Provenance, read_stored
from pbpca.survey.resolved import Entry
from pbpca.survey.settings import SolarSettings

if TYPE_CHECKING:
    from astropy.table import Table

    from pbpca.output.export.selection import ExportSummary
    from pbpca.output.report.folder import ReportSummary

Ids = str | Sequence[str]


def open_star(path: str | Path, id: str | None = None, *, as_run: bool = False) -> Star:
    """A star of a results folder, with the survey's present verdicts; or, without `id`, one star's file as it is."""
    path = Path(path)
    if id is None:
        if not path.is_file():
            raise InputError(f"{path} is not a star's file; give one, or a results folder and the star's ID")
        result, provenance = read_stored(path)
        solar = provenance.get("identify", {}).get("solar_values", {})
        return Star(with_solar(result, SolarSettings.model_construct(**solar)), provenance)
    results = Results.open(path, as_run=as_run)
    ((entry, listing),) = results.shown([str(id)])
    stored = results.stored(entry, listing.stage)
    return Star(stored.read(), stored.provenance())


def read_catalogue(
    results: Folders, *, as_run: bool = False, prefer_first: bool = False, mix_units: bool = False
) -> tuple["Table", "Table"]:
    """The tables of stars and of modes. An empty number is NaN."""
    stars, modes = _joined_tables(results, ("stars", "modes"), as_run, prefer_first, mix_units)
    return stars, modes


def read_table(
    results: Folders, name: str, *, as_run: bool = False, prefer_first: bool = False, mix_units: bool = False
) -> "Table":
    """One of `stars`, `modes`, `ratios`, `lines` and `shifts`."""
    if name not in TABLES:
        raise InputError(f"`{name}` is no table of the catalogue; choose from {', '.join(TABLES)}")
    return _joined_tables(results, (name,), as_run, prefer_first, mix_units)[0]


def plot(
    results: Folders,
    ids: Ids = (),
    *,
    kinds: Ids = (),
    format: str = "png",
    dnu: float | None = None,
    as_run: bool = False,
    prefer_first: bool = False,
    jobs: int | None = None,
    progress_bar: bool = False,
) -> Drawn:
    """Draw the named stars, or all that have a result, into `plots` in their results folders."""
    kinds = _listed(kinds) or KIND_NAMES
    if unknown := [kind for kind in kinds if kind not in KIND_NAMES]:
        raise InputError(f"`{unknown[0]}` is no kind of plot; choose from {', '.join(KIND_NAMES)}")
    _check_format(format)
    surveys, drawn = Surveys(results, _stars(ids), as_run=as_run, prefer_first=prefer_first), Drawn([], [])
    for current, own in zip(surveys.members, surveys.ids, strict=True):
        shown = current.shown(() if surveys.is_whole else own) if own else []
        shown = [(entry, listing) for entry, listing in shown if surveys.homes.get(entry.id, [None])[0] is current]
        files, failed = _plot_folder(current, shown, kinds, format, dnu, jobs, progress_bar)
        drawn = Drawn(drawn.files + files, drawn.failed + failed)
    return drawn


def plot_ensemble(
    results: Folders,
    ids: Ids = (),
    *,
    format: str = "png",
    output: str | Path | None = None,
    include_flagged: bool = False,
    as_run: bool = False,
    prefer_first: bool = False,
) -> list[Path]:
    """Draw the figures of all stars, or the named ones, into `output`. For one folder that is by default `plots`."""
    from pbpca.output.plots.ensemble import ensemble_figures
    from pbpca.output.plots.style import rendered

    _check_format(format)
    surveys = Surveys(results, _stars(ids), publishing=True, as_run=as_run, prefer_first=prefer_first)
    if len(surveys.members) > 1 and output is None:
        raise InputError("the figures of several folders need a folder of their own; name it with -o or `output`")
    (stars,) = surveys.tables(("stars",), mix_units=True)
    entries = {star: entry for star, (_, entry) in surveys.homes.items()}
    drawn = []
    with OwnFiles(Path(output) if output else surveys.members[0].folder.plots, "ensemble") as own:
        for name, figure in ensemble_figures(stars, entries, include_flagged=include_flagged):
            file_name = f"ensemble-{name}.{format}"  # no star's plot is without an underscore
            if figure is None:
                own.remove(file_name)
            elif own.write(file_name, rendered(figure, format)):
                drawn.append(own.folder / file_name)
    return drawn


def _check_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"`{format}` is no format of plots; choose png or pdf")


def _plot_folder(
    current: Results,
    shown: Sequence[tuple[Entry, Listing]],
    kinds: Sequence[str],
    format: str,
    dnu: float | None,
    jobs: int | None,
    progress_bar: bool,
) -> Drawn:
    with figure_files(current) as own:
        if shown:  # an old copy, in which nothing is current, keeps its plots
            withdraw_figures(current, own)
        drawings = []
        editions: dict[str, str] = {}
        for entry, listing in shown:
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
    results: Folders,
    *,
    output: str | Path | None = None,
    draw_all: bool = False,
    as_run: bool = False,
    prefer_first: bool = False,
    mix_units: bool = False,
    jobs: int | None = None,
    progress_bar: bool = False,
) -> "ReportSummary":
    """Write or update the HTML in `output`. For one results folder that is by default its `report`."""
    from pbpca.output.report.folder import write_report

    surveys = Surveys(results, as_run=as_run, prefer_first=prefer_first)
    first, *others = surveys.members
    if others and output is None:
        raise InputError("a report of several folders needs a folder of its own; name it with -o or `output`")
    stars, modes = surveys.tables(("stars", "modes"), mix_units=mix_units)
    priors = {entry.settings.prior for _, entry in surveys.homes.values()}
    reviews = {member.survey.review for member in surveys.members}
    prior = priors.pop() if len(priors) == 1 else None
    return write_report(
        catalogue.with_numbers(stars),
        modes,
        Path(output) if output else first.folder.path / "report",
        title=" + ".join(path.resolve().name for path in surveys.paths),
        prior=load_table(prior if prior and prior.exists() else None),
        stored=surveys.stored,
        marks={star: marks for member in surveys.members[::-1] for star, marks in member.survey.marks.items()},
        review=reviews.pop() if len(reviews) == 1 else None,
        notes=[note for member in surveys.members for note in member.notes],
        draw_every_star=draw_all,
        jobs=jobs or granted_cpus(),
        progress_bar=progress_bar,
    )


def export(
    results: Folders,
    format: str,
    output: str | Path,
    ids: Ids = (),
    *,
    include_flagged: bool = False,
    include_undetected: bool = False,
    covariances: bool = False,
    all_orders: bool = False,
    columns: Ids = (),
    as_run: bool = False,
    prefer_first: bool = False,
    mix_units: bool = False,
) -> "ExportSummary":
    """Write the detected modes of unflagged stars into the folder `output`."""
    from pbpca.output.export.chosen_columns import column_names
    from pbpca.output.export.folder import MODELLING_CODES, Catalogue, write_export
    from pbpca.output.export.selection import Choices

    surveys = Surveys(results, _stars(ids), publishing=True, as_run=as_run, prefer_first=prefer_first)
    mix_units |= format in MODELLING_CODES  # which get no amplitudes
    tables = dict(zip(TABLES, surveys.tables(tuple(TABLES), mix_units=mix_units), strict=True))

    def result(star: str, stage: str) -> StarResult:
        return surveys.stored(star, stage).read(arrays=False)

    def provenance(star: str, stage: str) -> Provenance:
        return surveys.stored(star, stage).provenance()

    return write_export(
        Catalogue(folders=surveys.paths, result=result, provenance=provenance, **tables),
        format,
        Path(output),
        Choices(
            ids=None if surveys.is_whole else surveys.homes,
            flagged=include_flagged,
            undetected=include_undetected,
            covariances=covariances,
            all_orders=all_orders,
            columns=column_names(columns),
        ),
    )


def _joined_tables(
    results: Folders, names: tuple[str, ...], as_run: bool, prefer_first: bool, mix_units: bool
) -> tuple["Table", ...]:
    paths = listed_folders(results)
    if len(paths) == 1:
        return tuple(map(catalogue.with_numbers, _tables(paths[0], names, as_run)))
    read = tuple(dict.fromkeys(("stars", *names)))
    parts = [_tables(path, read, as_run) for path in paths]
    ids = own_stars([part[0]["id"].tolist() for part in parts], paths, prefer_first=prefer_first)
    if not mix_units:
        check_units([part[0] for part in parts], ids, paths)
    return tuple(map(catalogue.with_numbers, joined([part[-len(names) :] for part in parts], names, ids)))


def _tables(results: Path, names: tuple[str, ...], as_run: bool) -> tuple["Table", ...]:
    if ResultsFolder(results).survey.exists():
        return current_tables(Results.open(results, publishing=True, as_run=as_run), names)
    return catalogue.read_tables(results, names)


def _listed(names: Ids) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _stars(ids: Ids) -> list[str]:
    """No IDs stand for every star, which is never what an empty selection from a table means."""
    if not (listed := _listed(ids)) and hasattr(ids, "dtype"):
        raise InputError("the column of IDs names no star; select some, or leave `ids` out to take all")
    return listed
