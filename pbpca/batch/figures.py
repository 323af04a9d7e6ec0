"""The files in a results folder's `plots`, which last only as long as what they show is current."""

from pbpca.batch import first_format
from pbpca.batch.current import Results
from pbpca.files import OwnFiles
from pbpca.output.plots import KIND_NAMES
from pbpca.survey.ids import file_stem

FORMATS = ("png", "pdf")


def figure_name(star: str, kind: str, file_format: str) -> str:
    return f"{file_stem(star)}_{kind}.{file_format}"


def figure_files(results: Results) -> OwnFiles:
    """Those of format 1 were not listed. They are known by their names, and are current if newer than the fit."""
    folder = results.folder
    own = OwnFiles(folder.plots, "plots")
    if folder.is_of_first_format() and folder.plots.is_dir() and not own.record.exists():
        endings = {f"{kind}.{file_format}" for kind in KIND_NAMES for file_format in FORMATS}
        entries = {file_stem(entry.id): entry for entry in results.survey.entries}
        for path in folder.plots.iterdir():
            stem, _, ending = path.name.rpartition("_")
            result = folder.path / f"stars/{stem}.h5"
            if ending in endings and result.exists() and first_format.is_figure(path):
                is_current = stem in entries and path.stat().st_mtime >= result.stat().st_mtime
                own.adopt(path.name, next(results.listings([entries[stem]])).edition if is_current else "")
    return own


def withdraw_figures(results: Results, own: OwnFiles) -> None:
    """Remove those of stars that have since been removed, changed or fitted again."""
    stems = {name: name.rpartition("_")[0] for name in own.names}
    if not stems:
        return
    drawn = set(stems.values())
    entries = [entry for entry in results.survey.entries if file_stem(entry.id) in drawn]
    listings = zip(entries, results.listings(entries), strict=True)
    editions = {file_stem(entry.id): listing.edition for entry, listing in listings if listing.stage}
    own.keep_only([name for name, stem in stems.items() if stem in editions and own.made_from(name) == editions[stem]])
