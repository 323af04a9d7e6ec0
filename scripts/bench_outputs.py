"""Time `collect`, `report`, the exports and the ensemble's plots on real stars, beside the cost of fitting them.

The stars of a finished run are copied in turn, under new names, until there are as many as each count. Each takes
about 0.4 MB of temporary files.
"""

import argparse
import json
import shutil
import tempfile
from itertools import cycle, islice
from pathlib import Path

import pandas as pd
import yaml
from scale_check import copy_result, measure

from pbpca.batch.folder import ResultsFolder
from pbpca.batch.index import WITH_A_RESULT
from pbpca.batch.state import Judge
from pbpca.records.observations import STAGES
from pbpca.store import read_provenance
from pbpca.survey.load import load_survey

FORMATS = ("basta", "aims", "mesa", "ecsv", "fits", "mrt", "latex")


def copied_survey(survey: Path, fitted: ResultsFolder, count: int, folder: Path) -> Path:
    """`survey` lists its targets itself, with absolute paths."""
    content = yaml.safe_load(survey.read_text())
    originals = list(islice(cycle(each for each in content["targets"] if fitted.result(each["id"]).exists()), count))
    targets = [target | {"id": f"star {number}"} for number, target in enumerate(originals)]
    (folder / "survey.yaml").write_text(json.dumps(content | {"targets": targets}))
    copies, results = load_survey(folder / "survey.yaml"), ResultsFolder(folder / "out")
    results.store_survey(copies, STAGES[-1])
    judge = Judge(results, STAGES[-1])
    for original, entry in zip(originals, copies.entries, strict=True):
        template = fitted.result(original["id"])
        copy_result(template, read_provenance(template), judge, entry, results.result(entry.id))
    return folder / "out"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", type=Path, help="such as build/validation/kepler.yaml, from `make validate`")
    parser.add_argument("results", type=Path)
    parser.add_argument("counts", nargs="*", type=int, default=[2_800, 28_000])
    options = parser.parse_args()
    for count in options.counts:
        with tempfile.TemporaryDirectory() as name:
            results = copied_survey(options.survey, ResultsFolder(options.results), count, Path(name))
            out = Path(name, "export")
            spent = measure(f"{count}: collect", "collect", results)
            stars = pd.read_csv(results / "stars.csv", usecols=["status", "cpu_s"])
            if stars.status.isin(WITH_A_RESULT).sum() != count:
                raise SystemExit("some copies do not count as current results")
            spent += measure(f"{count}: report", "report", results, "-j", "1")
            spent += measure(f"{count}: the ensemble's plots", "plot", results, "--ensemble")
            for kind in FORMATS:
                spent += measure(f"{count}: export to {kind}", "export", results, "--format", kind, "-o", out)
                shutil.rmtree(out)
            share = spent / stars.cpu_s.sum()
            print(f"{count}: together {spent:.0f} CPU-s, which is {share:.1%} of the fitting")


if __name__ == "__main__":
    main()
