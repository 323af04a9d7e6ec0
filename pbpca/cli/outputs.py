"""The commands that read stored results: plot, report and export."""

import os.path
from itertools import takewhile
from pathlib import Path
from typing import Any

import click

from pbpca.cli.unattended import jobs_option
from pbpca.output.plots import KIND_NAMES as PLOT_KINDS

# Importing these from pbpca.output.export would load numpy.
EXPORT_FORMATS = ("basta", "aims", "mesa", "ecsv", "fits", "latex", "mrt")

_results = click.argument("results", metavar="DIR...", type=click.Path(path_type=Path))
_ids = click.argument("ids", metavar="[ID]...", nargs=-1)
as_run_option = click.option(
    "--as-run", is_flag=True, help="Take DIR as its last run left it, whatever has changed in the survey since."
)
_prefer_first = click.option(
    "--prefer-first", is_flag=True, help="Take a star that is in several folders from the first of them."
)
_mix_units = click.option("--mix-units", is_flag=True, help="Join folders whose amplitudes have different units.")


def _folders_and_ids(first: Path, rest: tuple[str, ...]) -> tuple[list[Path], tuple[str, ...]]:
    """The arguments after the first are folders too, for as long as they name results folders."""
    from pbpca.batch.folder import ResultsFolder

    more = list(takewhile(lambda path: os.path.exists(ResultsFolder(path).survey), map(Path, rest)))  # noqa: PTH110
    return [first, *more], rest[len(more) :]


@click.command()
@_results
@_ids
@click.option("--kind", "kinds", type=click.Choice(PLOT_KINDS), multiple=True, help="Only this plot. May be repeated.")
@click.option("--format", "file_format", type=click.Choice(("png", "pdf"), case_sensitive=False), default="png")
@click.option("--dnu", type=click.FloatRange(0.01, 1000), help="Fold the echelle at this spacing, in uHz.")
@click.option("--ensemble", is_flag=True, help="Draw the figures of the whole survey, in place of each star's.")
@click.option("--include-flagged", is_flag=True, help="With --ensemble, show stars that have flags too.")
@click.option("-o", "--output", metavar="OUT", type=click.Path(path_type=Path), help="With --ensemble, another folder.")
@as_run_option
@_prefer_first
@jobs_option
def plot(results: Path, ids: tuple[str, ...], file_format: str, ensemble: bool, **choices: Any) -> None:
    """Draw the named stars, or all, into DIR/plots."""
    from pbpca import api

    folders, ids = _folders_and_ids(results, ids)
    of_stars = {name: choices.pop(name) for name in ("kinds", "dnu", "jobs")}
    of_ensemble = {name: choices.pop(name) for name in ("include_flagged", "output")}
    if ensemble and (of_stars["kinds"] or of_stars["dnu"]):
        raise click.UsageError("--kind and --dnu are for the plots of single stars; leave them out with --ensemble")
    if not ensemble and any(of_ensemble.values()):
        raise click.UsageError("--include-flagged and -o are for the figures of the whole survey; add --ensemble")
    failed: list[str] = []
    if ensemble:
        files = api.plot_ensemble(folders, ids, format=file_format, **of_ensemble, **choices)
    else:
        files, failed = api.plot(folders, ids, format=file_format, progress_bar=True, **of_stars, **choices)
    places = of_ensemble["output"] or ", ".join(str(folder / "plots") for folder in folders)
    click.echo(f"Drew {len(files)} plot{'s' * (len(files) != 1)} into {places}")
    if failed:
        raise SystemExit(1)


@click.command()
@click.argument("results", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="OUT", type=click.Path(path_type=Path), help="A folder; several DIRs need one.")
@click.option("--all", "draw_all", is_flag=True, help="Draw every star. Above 200, only the doubtful are by default.")
@as_run_option
@_prefer_first
@_mix_units
@jobs_option
def report(results: tuple[Path, ...], **choices: Any) -> None:
    """Write a report of the survey, as HTML in DIR/report or OUT."""
    from pbpca import api

    made = api.report(results, progress_bar=True, **choices)
    click.echo(f"Star pages written: {made.pages_written}. Stars drawn: {made.stars_drawn}. Open {made.page}")
    if made.failed:
        raise SystemExit(1)


@click.command()
@_results
@_ids
@click.option("--format", "file_format", type=click.Choice(EXPORT_FORMATS, case_sensitive=False), required=True)
@click.option("-o", "--output", metavar="OUT", type=click.Path(path_type=Path), required=True, help="A folder.")
@click.option("--include-flagged", is_flag=True, help="Export stars that have flags too.")
@click.option("--include-undetected", is_flag=True, help="Export undetected and unexplained modes too.")
@click.option("--covariances", is_flag=True, help="Add a table of them to ecsv and fits. basta always has them.")
@click.option("--all-orders", is_flag=True, help="Give basta the modes beyond a missing order too, and fit no ratios.")
@click.option("--columns", metavar="NAME,...", multiple=True, help="Only these columns, in ecsv, fits, latex and mrt.")
@as_run_option
@_prefer_first
@_mix_units
def export(results: Path, ids: tuple[str, ...], file_format: str, output: Path, **choices: Any) -> None:
    """Write the detected modes of unflagged stars for a modelling code, an archive or a paper."""
    from pbpca import api

    folders, ids = _folders_and_ids(results, ids)
    click.echo(api.export(folders, file_format, output, ids, **choices))


COMMANDS = [plot, report, export]
