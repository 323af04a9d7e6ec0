"""The commands that work through a survey: run, fetch, slurm, status, collect and diff."""

import json
import logging
import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pbpca.batch.threads import ONE_THREAD, granted_cpus
from pbpca.cli.outputs import as_run_option
from pbpca.cli.unattended import (
    counted,
    jobs_option,
    json_option,
    only_option,
    quiet_option,
    results_argument,
    shard_option,
    unattended,
)

if TYPE_CHECKING:
    from pbpca.batch.current import Results

log = logging.getLogger(__name__)

STAGE_NAMES = ("spectrum", "identify", "dipoles", "peakbag")  # importing them from records would load numpy

_PATH = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)
_survey = click.argument("survey_file", metavar="SURVEY.yaml", type=_PATH)
_output = click.option("-o", "--output", metavar="DIR", type=_PATH, required=True, help="The results folder.")
_until = click.option("--until", type=click.Choice(STAGE_NAMES), default="peakbag", help="Stop after this stage.")
_retry = click.option("--retry-failed", is_flag=True, help="Try the stars that failed before again.")


def _publish(results: "Results") -> Counter[str]:
    """Bring the catalogue up to date, and withdraw the plots and the selection function that no longer describe it."""
    from pbpca.batch.collect import collect
    from pbpca.batch.completeness.table import withdraw_tables
    from pbpca.batch.figures import figure_files, withdraw_figures

    counts = collect(results)
    with figure_files(results) as own:
        withdraw_figures(results, own)
    withdraw_tables(results)
    return counts


@click.command()
@_survey
@_output
@jobs_option
@only_option
@_until
@shard_option
@_retry
@click.option("--force", is_flag=True, help="Redo stars that are up to date too.")
@click.option("--dry-run", is_flag=True, help="Say what would be done and why, and write nothing.")
@quiet_option
def run(
    survey_file: Path,
    output: Path,
    jobs: int | None,
    only: tuple[str, ...],
    shard: tuple[int, int] | None,
    dry_run: bool,
    quiet: bool,
    **choices: Any,
) -> None:
    """Analyse the targets that are new or stale.

    Ends by writing the catalogue, unless it is a shard.
    """
    os.environ.update(ONE_THREAD)  # a worker may be a copy of this process
    with unattended(quiet):
        from pbpca.batch.claim import claim_folder
        from pbpca.batch.dispatch import shard_of
        from pbpca.batch.folder import ResultsFolder
        from pbpca.batch.inputs import stamp
        from pbpca.batch.runner import RunOptions, run_stars
        from pbpca.batch.state import Judge
        from pbpca.survey.load import load_survey

        options, folder = RunOptions(**choices), ResultsFolder(output.absolute())
        survey = load_survey(survey_file)
        stamps = {path: stamp(path) for path in survey.files}
        entries = shard_of(survey.select(only), *shard or (0, 1))
        if dry_run:
            due = 0
            for found in map(Judge(folder, options.until, remember=False), entries):
                if why := options.why_due(found):
                    due += 1
                    click.echo(f"{found.entry.id}: from {STAGE_NAMES[0 if options.force else found.current]}: {why}")
            click.echo(f"{due} of {len(entries)} targets would be processed.")
            return
        claim_folder(folder, survey, options.until)
        stamps[folder.survey] = stamp(folder.survey)
        bar = sys.stderr.isatty() and not quiet
        tally = run_stars(entries, folder, options, jobs=jobs or granted_cpus(), progress_bar=bar)
        if tally.disk_full:
            raise click.ClickException(f"the disk of {output} is full; make room, and the same command resumes")
        if not quiet:
            click.echo(f"Processed: {counted(tally.processed)}. Up to date: {tally.up_to_date}.")
        if tally.failed_before:
            log.warning("Failed before: %d. `pbpca status` says why; --retry-failed tries again.", tally.failed_before)
        if shard is None:
            from pbpca.batch.current import Results

            is_unchanged = all(stamp(path) == before for path, before in stamps.items())
            if is_unchanged:
                counts = _publish(Results(folder, survey, options.until))
            else:
                counts = _publish(Results.open(output, writing=True, publishing=True))
            if not quiet:
                click.echo(f"Catalogue in {output}: {counted(counts)}.")
    sys.exit(1 if tally.failed else 0)


@click.command()
@_survey
@only_option
@quiet_option
def fetch(survey_file: Path, only: tuple[str, ...], quiet: bool) -> None:
    """Download from MAST, so that `run` needs no network.

    Asks again for every target without a file of its own, and so finds new sectors. Resolves names, and
    takes a missing Teff, radius, colour or contamination from the TIC.
    """
    with unattended(quiet):
        from pbpca.batch.fetch import fetch_targets, from_archive, look_up_targets
        from pbpca.survey.load import load_survey

        survey = load_survey(survey_file)
        entries, bar = survey.select(only), sys.stderr.isatty() and not quiet
        counts = fetch_targets(from_archive(entries), survey.source, progress_bar=bar)
        in_tic = look_up_targets(entries, survey.source, progress_bar=bar)
    if not quiet:
        click.echo(f"Targets from the archive: {counted(counts)}." + f" In the TIC: {counted(in_tic)}." * bool(in_tic))
    sys.exit(1 if counts["failed"] else 0)


@click.command()
@_survey
@_output
@click.option("--shards", type=_COUNT, metavar="N", help="Array tasks.  [default: 100 stars a CPU, at most 1000]")
@click.option("--cpus", type=_COUNT, metavar="N", default=1, show_default=True, help="CPUs for each task.")
@click.option("--partition", metavar="NAME", help="The partition.")
@click.option("--account", metavar="NAME", help="The account to charge.")
@click.option("--time", metavar="TIME", default="04:00:00", show_default=True, help="Time limit of each task.")
@click.option("--memory", "--mem", metavar="SIZE", help="Memory for each task.  [default: 1 GB a CPU, plus 1 GB]")
@click.option("--max-running", type=_COUNT, metavar="N", help="Run at most this many tasks at once.")
@_until
@_retry
@click.option("--submit", "submitting", is_flag=True, help="Submit the jobs too.")
def slurm(survey_file: Path, output: Path, submitting: bool, **choices: Any) -> None:
    """Write a SLURM array and its collect job."""
    from pbpca.batch.fetch import from_archive
    from pbpca.batch.folder import ResultsFolder
    from pbpca.batch.inputs import input_paths
    from pbpca.batch.slurm import SlurmOptions, submit, write_scripts
    from pbpca.survey.load import load_survey

    options, survey = SlurmOptions(**choices), load_survey(survey_file)
    scripts = write_scripts(survey, ResultsFolder(output), options)
    if missing := sum(input_paths(entry) is None for entry in from_archive(survey.entries)):
        log.warning("Not fetched yet: %d targets. Run `pbpca fetch` first if the nodes have no network.", missing)
    click.echo(
        f"Scripts for {len(survey.entries)} targets in {scripts.shards} shards: {scripts.array}, {scripts.collect}"
    )
    for path in scripts.kept:
        log.error("%s was written for other options or targets, and does not follow these.", path)
    click.echo(submit(scripts) if submitting else f"Submit both with {scripts.submit}")


@click.command()
@results_argument
@click.argument("names", metavar="[ID]...", nargs=-1)
@as_run_option
@json_option
def status(results: Path, names: tuple[str, ...], as_run: bool, as_json: bool) -> None:
    """Count what is done, failed, stale and waiting.

    With IDs, gives those stars' states and logs.
    """
    from pbpca.batch.current import Results
    from pbpca.batch.status import format_status, survey_status

    found = survey_status(Results.open(results, as_run=as_run), names)
    click.echo(json.dumps(found, indent=1) if as_json else format_status(found, every_star=bool(names)))


@click.command()
@results_argument
@quiet_option
def collect(results: Path, quiet: bool) -> None:
    """Write catalogue.h5 and its CSV files."""
    with unattended(quiet):
        from pbpca.batch.current import Results

        counts = _publish(Results.open(results, writing=True, publishing=True))
    complete = counts["ok"] + counts["no_detection"] == counts.total()
    if not (quiet and complete):
        click.echo(f"Catalogue in {results}: {counted(counts)}.")
    sys.exit(0 if complete else 1)


@click.command()
@click.argument("old", type=_PATH)
@click.argument("new", type=_PATH)
@click.option(
    "--sigma",
    type=click.FloatRange(min=0),
    default=1.0,
    show_default=True,
    help="Report a value that moved by more than this many of its combined errors.",
)
@json_option
@click.option("-q", "--quiet", is_flag=True, help="Print nothing when nothing changed.")
def diff(old: Path, new: Path, sigma: float, as_json: bool, quiet: bool) -> None:
    """Compare two catalogues.

    OLD and NEW are results folders, or copies of their catalogue.h5.
    """
    from pbpca.output.diff import diff_catalogues, format_diff

    changes = diff_catalogues(old, new, sigma=sigma)
    if not quiet or any(changes.values()):
        click.echo(json.dumps(changes, indent=1) if as_json else format_diff(changes))


COMMANDS = [run, fetch, slurm, status, collect, diff]
