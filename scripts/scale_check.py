"""Time the bookkeeping of large surveys: a shard's start, `collect`, `status`, `export`, `report` and reruns.

One simulated giant is fitted, and its result is copied to every target. The copies lack the spectrum and samples,
which none of these commands reads, so that 100,000 fit in 20 GB of temporary files.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from pbpca.batch.folder import ResultsFolder
from pbpca.batch.inputs import stamp
from pbpca.batch.looked_up import LookedUp
from pbpca.batch.state import Judge
from pbpca.records.observations import STAGES
from pbpca.simulate.survey import Plan, write_survey
from pbpca.store import Provenance, read_stored, write_star
from pbpca.survey.load import load_survey
from pbpca.survey.resolved import Entry

# A process inherits its parent's peak memory, so each command is started from a small one.
MEASURE = """
import os, signal, subprocess, sys, time
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
signal.signal(signal.SIGTERM, lambda *_: os.kill(process.pid, signal.SIGTERM))
_, status, usage = os.wait4(process.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def measure(label: str, *arguments: str | Path, stop_when: Callable[[], bool] | None = None) -> float:
    start = time.monotonic()
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "pbpca", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    while process.poll() is None and not (stop_when and stop_when()):
        time.sleep(0.02)
    wall = time.monotonic() - start
    process.terminate()
    status, cpu, megabytes = map(float, process.communicate()[0].split())
    if not stop_when() if stop_when else status:
        raise SystemExit(f"{label}: ended with status {status:g}")
    print(f"{label:<36}{wall:8.1f} s{cpu:8.1f} CPU-s{megabytes:7.0f} MB", flush=True)
    return cpu


def copy_result(template: Path, provenance: Provenance, judge: Judge, entry: Entry, path: Path) -> None:
    """With the fingerprints that make it the entry's current result."""
    recipes = judge.recipe(entry, provenance["spectrum"]["inputs"], LookedUp.of(entry, provenance))
    copy = io.BytesIO(template.read_bytes())
    with h5py.File(copy, "r+") as file:
        for stage, recipe in recipes.items():
            file[stage].attrs["provenance"] = np.bytes_(json.dumps(provenance[stage] | recipe))
    path.write_bytes(copy.getvalue())
    os.utime(path, (template.stat().st_mtime,) * 2)  # or it would count as touched


def fit_one(folder: Path) -> tuple[Path, Path]:
    """A giant's data file, and a thinned copy of its result."""
    survey = write_survey(folder / "sim", Plan(count=1, kinds=["RGB"], numax=(120, 120)))
    subprocess.run([sys.executable, "-m", "pbpca", "run", survey, "-o", folder / "one", "--quiet"], check=True)
    (path,) = (folder / "one/stars").iterdir()
    result, provenance = read_stored(path, arrays=False)
    print(f"A four-year giant: {path.stat().st_size / 1e6:.2f} MB, {len(result.modes)} modes")
    write_star(folder / "thin.h5", result, provenance)
    return result.target.lightcurve[0], folder / "thin.h5"


def grow_survey(folder: Path, count: int, data: Path, template: Path) -> Path:
    (folder / "data").mkdir(exist_ok=True)
    rows = (f"KIC {i},{100 + i % 50},3,4800,100,data/{i}.txt\n" for i in range(1, count + 1))
    (folder / "targets.csv").write_text("id,numax,numax_err,teff,teff_err,lightcurve\n" + "".join(rows))
    (folder / "survey.yaml").write_text("targets: targets.csv\n")
    survey, results = load_survey(folder / "survey.yaml"), ResultsFolder(folder / "out")
    results.store_survey(survey, STAGES[-1])
    judge, provenance = Judge(results, STAGES[-1]), read_stored(template).provenance
    for entry in survey.entries:
        (link,) = entry.target.lightcurve
        if link.exists():
            continue
        link.symlink_to(data)
        provenance["spectrum"]["inputs"][0] |= {"path": str(link), "stamp": stamp(link)}
        copy_result(template, provenance, judge, entry, results.result(entry.id))
    return folder / "survey.yaml"


def _written(results: Path) -> set[tuple[str, float]]:
    return {(path.name, path.stat().st_mtime) for path in (results / "stars").glob("*.h5")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000])
    counts = sorted(parser.parse_args().counts)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data, template = fit_one(folder)
        for count in counts:
            survey, fresh = grow_survey(folder, count, data, template), folder / f"fresh{count}"
            os.sync()
            shard = ("run", survey, "-o", fresh, "-j", "1", "--shard", "0/100")
            measure(f"{count}: a shard's first star", *shard, stop_when=(fresh / "logs/KIC1.log").exists)
            measure(f"{count}: collect", "collect", folder / "out")
            before = _written(folder / "out")
            measure(f"{count}: rerun, nothing to do", "run", survey, "-o", folder / "out")
            if _written(folder / "out") != before:
                raise SystemExit("the rerun worked on a star")
            table = (folder / "targets.csv").read_text()
            (folder / "targets.csv").write_text(table.replace("KIC 20,120,", "KIC 20,121,"))
            measure(f"{count}: rerun, one star changed", "run", survey, "-o", folder / "out")
            if {name for name, _ in _written(folder / "out") - before} != {"KIC20.h5"}:
                raise SystemExit("the rerun did not fit that star alone")
            measure(f"{count}: status", "status", folder / "out")
            measure(f"{count}: export of one star", "export", folder / "out", "KIC 20", "--format=basta", "-o", fresh)
            measure(f"{count}: export to FITS", "export", folder / "out", "--format=fits", "-o", fresh)
            measure(f"{count}: summary plot of one star", "plot", folder / "out", "KIC 20", "--kind=summary")
            measure(f"{count}: report", "report", folder / "out")
            measure(f"{count}: report, nothing to do", "report", folder / "out")
            (folder / "data/20.txt").unlink()
            for tree in (fresh, folder / "out/report", folder / "out/.pbpca"):
                shutil.rmtree(tree)


if __name__ == "__main__":
    main()
