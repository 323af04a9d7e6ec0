"""What a results folder of format 1 (release 0.1.0) did not record, worked out from what it holds."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pbpca.batch.fingerprints import flattened

# Every other setting was empty by default.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "spectrum": {"clip": 5.0},
    "identify": {"model": "default", "prior_kind": "pca", "neighbours": 100, "latent": 6, "live_points": 120,
                 "dlogz": 0.3, "first_pass": True},
    "dipoles": {"enabled": True, "live_points": 150, "dpi1_probability": 0.99, "state_probability": 0.9},
    "peakbag": {"sweeps": 1200, "samples": 200},
}  # fmt: skip
_FOLDERS_ABOVE = 3


def chosen_settings(stage: str, block: Mapping[str, Any]) -> list[str]:
    """The names of a stage's stored settings that were not at that release's defaults."""
    settings = flattened(block).items()
    return [name for name, value in settings if value not in (None, []) and value != _DEFAULTS[stage].get(name)]


def places_of_survey(folder: Path, source: Path) -> Iterator[Path]:
    """Where the survey file would be if it has travelled with the folder, nearest first."""
    for above in [folder, *folder.parents][: _FOLDERS_ABOVE + 1]:
        for kept in range(1, min(len(source.parts), _FOLDERS_ABOVE + 1)):
            yield above.joinpath(*source.parts[-kept:])


def is_figure(path: Path) -> bool:
    """Matplotlib names itself in a file, and a program that saves the file again does not."""
    content = path.read_bytes()
    return b"Software\0Matplotlib" in content[:200] or b"/Producer (Matplotlib" in content
