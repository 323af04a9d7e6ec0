"""Write the report's folder, touching only what has changed."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pbpca import __version__
from pbpca.output.export.selection import rows_by_star
from pbpca.output.plots.files import Drawing, StoredStar, draw_all
from pbpca.output.report import pages
from pbpca.output.report.ensemble import ensemble_figure, find_outliers
from pbpca.prior.table import PriorTable
from pbpca.records import Array
from pbpca.store import write_atomically
from pbpca.survey.ids import file_stem

if TYPE_CHECKING:
    from astropy.table import Table

LARGE_SURVEY = 200  # stars; above this only the doubtful are drawn
STARS_BETWEEN_RECORDS = 500  # an interrupted report resumes from the last record


class ReportSummary(NamedTuple):
    page: Path  # the one to open
    pages_written: int
    stars_drawn: int
    failed: list[str]  # the IDs of stars that could not be drawn


def write_report(
    stars: "Table",
    modes: "Table",
    folder: Path,
    *,
    title: str,
    prior: PriorTable,
    stored: Callable[[str, str], StoredStar],
    draw_every_star: bool = False,
    jobs: int = 1,
    progress_bar: bool = False,
) -> ReportSummary:
    """`stored` gives a star's result file from its ID and stage."""
    star_rows, mode_rows = stars.as_array(), modes.as_array()
    (folder / "stars").mkdir(parents=True, exist_ok=True)
    record = _Record(folder / "contents.json")
    off = find_outliers(star_rows, prior)
    outliers = [";".join(name for name in off if off[name][row]) for row in range(len(star_rows))]
    where = rows_by_star(mode_rows["id"])
    own_modes = [mode_rows[where.get(star, slice(0))] for star in star_rows["id"].tolist()]
    stems = [file_stem(star) for star in star_rows["id"].tolist()]
    digests = [_digest(star, own) for star, own in zip(star_rows, own_modes, strict=True)]

    current = dict(zip(stems, digests, strict=True))
    for name, digest in list(record.digests.items()):
        stem, suffix = name.rsplit(".", 1)
        if stem not in current or (suffix == "png" and digest != current[stem]):
            (folder / "stars" / Path(name).name).unlink(missing_ok=True)
            del record.digests[name]

    present = {path.name for path in (folder / "stars").iterdir()}
    record.digests = {name: digest for name, digest in record.digests.items() if name in present}
    doubtful = (star_rows["flags"] != "") | np.array(outliers, str).astype(bool)
    wanted = (star_rows["stage"] != "") & (doubtful | draw_every_star | (len(star_rows) <= LARGE_SURVEY))
    due = [
        Drawing(stored(str(star["id"]), str(star["stage"])), {"summary": folder / f"stars/{stem}.png"})
        for star, stem, is_wanted in zip(star_rows, stems, wanted, strict=True)
        if is_wanted and f"{stem}.png" not in record.digests
    ]
    failed = []
    for start in range(0, len(due), STARS_BETWEEN_RECORDS):
        drawn = draw_all(due[start : start + STARS_BETWEEN_RECORDS], jobs=jobs, progress_bar=progress_bar)
        failed += drawn.failed
        record.digests |= {path.name: current[path.stem] for path in drawn.files}
        record.save()

    written = 0
    for star, own, stem, outlier in zip(star_rows, own_modes, stems, outliers, strict=True):
        picture = f"{stem}.png" in record.digests
        digest = f"{current[stem]} {outlier} {picture}"
        if record.digests.get(f"{stem}.html") != digest:
            (folder / f"stars/{stem}.html").write_bytes(pages.star_page(star, own, outlier, picture=picture).encode())
            record.digests[f"{stem}.html"] = digest
            written += 1
    record.save()

    pictures = sum(name.endswith(".png") for name in record.digests)
    _write_overview(folder, star_rows, prior, off)
    write_atomically(folder / "stars.js", pages.table_script(star_rows, outliers).encode())
    write_atomically(folder / "index.html", pages.index_page(title, star_rows, outliers, pictures=pictures).encode())
    return ReportSummary(folder / "index.html", written, len(due) - len(failed), failed)


class _Record:
    """What each file in `stars` was made from. Without the record, everything is made again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.digests: dict[str, str] = {}
        with suppress(FileNotFoundError, ValueError):
            self.digests = json.loads(path.read_bytes())

    def save(self) -> None:
        write_atomically(self.path, json.dumps(self.digests).encode())


def _digest(star: Any, modes: Array) -> str:
    """The row holds the fit's CPU time, so any refit changes it. Text is hashed without its padding."""
    digest = hashlib.sha256(repr((__version__, star.tolist(), modes["verdict"].tolist())).encode())
    digest.update(modes["nu"].tobytes())
    return digest.hexdigest()[:16]


def _write_overview(folder: Path, stars: Array, prior: PriorTable, outliers: dict[str, Array]) -> None:
    from pbpca.output.plots.style import rendered

    (folder / "static").mkdir(exist_ok=True)
    for file in files("pbpca.output.report").joinpath("static").iterdir():
        (folder / "static" / file.name).write_bytes(file.read_bytes())
    write_atomically(folder / "ensemble.png", rendered(ensemble_figure(stars, prior, outliers), "png"))
