"""A project as release 0.1.0 left it: `run`, then `export --format basta`, on three stars from its `simulate`.

It is never made again, since it stands for what users have on their disks.
"""

import shutil
from pathlib import Path

RELEASE = Path(__file__).with_name("0.1.0")


def copy_of_release(folder):
    """`folder` gets survey.yaml, data, basta and results, of the stars giant, dwarf and silent. Returns results."""
    shutil.copytree(RELEASE, folder, dirs_exist_ok=True)
    return folder / "results"
