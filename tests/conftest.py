import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PBPCA_REFERENCE_DATA")
    if not folder:
        pytest.skip("PBPCA_REFERENCE_DATA does not name the folder of reference stars")
    return Path(folder)


@pytest.fixture(scope="session")
def reference_cases(reference_data):
    folder = reference_data.resolve().parent / "cases"
    if not folder.is_dir():
        pytest.skip("there is no folder `cases` beside the one that PBPCA_REFERENCE_DATA names")
    return folder
