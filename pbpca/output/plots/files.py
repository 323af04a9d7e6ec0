"""Draw many stored stars into files, in parallel."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pbpca.records import STAGES, InputError, Target
from pbpca.results import StarResult
from pbpca.store import read_star

log = logging.getLogger(__name__)

FIGURES_PER_WORKER = 6  # fewer would not repay a worker's start


class StoredStar(NamedTuple):
    """A result file, with the survey's present target and the last stage that is up to date."""

    path: Path
    target: Target
    stage: str

    def read(self) -> StarResult:
        outdated: dict[str, Any] = dict.fromkeys(STAGES[STAGES.index(self.stage) + 1 :])
        result = read_star(self.path)
        cpu_s = {stage: seconds for stage, seconds in result.cpu_s.items() if stage not in outdated}
        return replace(result, target=self.target, cpu_s=cpu_s, **outdated)


class Drawing(NamedTuple):
    star: StoredStar
    files: Mapping[str, Path]  # by kind of figure


class Drawn(NamedTuple):
    files: list[Path]
    failed: list[str]  # the IDs of stars with a figure that could not be drawn


def draw_all(drawings: Sequence[Drawing], *, jobs: int, progress_bar: bool = False) -> Drawn:
    from joblib import Parallel, delayed
    from tqdm import tqdm

    workers = max(1, min(jobs, len(drawings), sum(len(drawing.files) for drawing in drawings) // FIGURES_PER_WORKER))
    outcomes = Parallel(workers, return_as="generator")(delayed(_draw)(drawing) for drawing in drawings)
    drawn = Drawn([], [])
    shown = tqdm(outcomes, total=len(drawings), unit="star", leave=False, disable=None if progress_bar else True)
    for (files, problems), drawing in zip(shown, drawings, strict=True):
        drawn.files.extend(files)
        if problems:
            drawn.failed.append(drawing.star.target.id)
            log.error("%s: %s", drawing.star.target.id, "; ".join(problems))
    return drawn


def _draw(drawing: Drawing) -> tuple[list[Path], list[str]]:
    from pbpca.output.plots.figures import kinds_of, star_figure
    from pbpca.output.plots.style import save

    try:
        result = drawing.star.read()
    except InputError as error:
        return [], [str(error)]
    files, problems = [], []
    for kind, path in drawing.files.items():
        path.unlink(missing_ok=True)  # a figure of an earlier fit must not pass for this one's
        if kind not in kinds_of(result):
            continue
        try:
            save(star_figure(result, kind), path)
            files.append(path)
        except OSError:
            raise
        except Exception as error:  # one odd star must not end a survey's plots
            problems.append(f"its {kind} plot failed ({type(error).__name__}: {error})")
    return files, problems
