import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PBPCA_REFERENCE_DATA")
    if not folder:
        pytest.skip("needs real stars: gather those that docs/validation.md lists, and set PBPCA_REFERENCE_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def reference_cases(reference_data):
    folder = reference_data.resolve().parent / "cases"
    if not folder.is_dir():
        pytest.skip("needs archive files from MAST: put their folder `cases` beside that of PBPCA_REFERENCE_DATA")
    return folder
