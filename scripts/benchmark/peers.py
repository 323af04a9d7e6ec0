"""Beside other programs, each in an environment of its own."""

import json
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from validation.figures import Figure
from validation.workbench import Targets

from benchmark.contest import CHECKOUT, Contest, environment_with, measure
from pbpca import api

REQUIREMENTS = {
    "pbjam": "pbjam==2.0.4 numpy==2.2.6 dynesty==2.1.5 jax==0.5.3 jaxlib==0.5.3 pandas<3 scipy<1.16 astropy<7.2",
    "pysyd": "pysyd==6.10.5 numpy<2 pandas<2.2 scipy<1.14 astropy<7 matplotlib<3.9",
}
PBJAM_SAMPLER = {"live_points": 600, "dlogz": 0.1}
TUTORIAL = {"numax": [220.0, 3.0], "dnu": [16.97, 0.05], "teff": [4750, 250], "bp_rp": [1.34, 0.1]}
COPIES = 10


def tutorial_copies(contest: Contest, count: int) -> Targets:
    lightcurve = contest.bench.reference / "real" / "KIC4448777_lc.txt"
    star = TUTORIAL | {"archive_id": "KIC 4448777", "lightcurve": str(lightcurve)}
    return [{"id": f"copy {number}"} | star for number in range(count)]


def _python(contest: Contest, peer: str) -> Path:
    return contest.peers[peer] or environment_with(contest.bench.folder / peer, *REQUIREMENTS[peer].split())


def identification(contest: Contest) -> Iterator[Figure]:
    ten = partial(contest.run, name="ten", targets=tutorial_copies(contest, COPIES), until="identify")
    yield contest.ratio("identifying KIC 4448777 ten times", ten)
    yield Figure("likelihood calls", contest.today.results("ten").stars.calls.mean())
    contest.run(contest.today, "stages", tutorial_copies(contest, 3))
    stored = [api.open_star(contest.today.results("stages").file(f"copy {number}")) for number in range(3)]
    for stage, seconds in pd.DataFrame(star.result.cpu_s for star in stored).median().items():
        yield Figure(f"CPU-s in `{stage}`", seconds)


def pbjam(contest: Contest) -> Iterator[Figure]:
    """pbpca starts from the light curve, with start-up included. PBjam starts from the spectrum, after its imports."""
    ours, folder = {}, contest.bench.folder
    for name, sampler in (("its defaults", {}), ("PBjam's 600 live points and dlogz 0.1", PBJAM_SAMPLER)):
        cost = contest.run(contest.today, "ten", tutorial_copies(contest, COPIES), until="identify", identify=sampler)
        ours[name] = cost.cpu_s / COPIES
    result = api.open_star(contest.today.results("ten").file("copy 0")).result
    spectrum, table, report = result.spectrum, folder / "spectrum.txt", folder / "pbjam.json"
    np.savetxt(table, np.column_stack([spectrum.frequency, spectrum.power])[spectrum.weight > 0])
    script = CHECKOUT / "scripts" / "bench_pbjam.py"
    cost = measure(_python(contest, "pbjam"), script, table, json.dumps(TUTORIAL), report, folder=folder)
    theirs = json.loads(report.read_text())
    yield Figure("PBjam: CPU-s to identify", theirs["cpu_s"], note=f"{theirs['calls']:,} calls, {cost.peak_mb:.0f} MB")
    yield Figure("PBjam's dnu over pbpca's", theirs["dnu"] / result.values["dnu"])
    for name, seconds in ours.items():
        goal = 2000 if name == "its defaults" else None
        yield Figure(f"times as fast, at {name}", theirs["cpu_s"] / seconds, low=goal, note=f"{seconds:.2f} CPU-s")


def pysyd(contest: Contest) -> Iterator[Figure]:
    """Both start from the spectrum of KIC 6117517 alone. pySYD gives numax and dnu, with no errors at its defaults."""
    spectrum, folder = contest.bench.reference / "real" / "KIC6117517_psd.txt", contest.today.fresh("pysyd-run")
    for name in ("data", "info", "results"):
        (folder / name).mkdir(parents=True)
    shutil.copy(spectrum, folder / "data" / "6117517_PS.txt")
    command = (_python(contest, "pysyd").with_name("pysyd"), "run", "--star", 6117517, "--of", 1)
    theirs = measure(*command, folder=folder, environment=os.environ | {"MPLBACKEND": "agg"})
    found = pd.read_csv(folder / "results" / "6117517" / "global.csv").set_index("parameter").value
    ours = contest.run(contest.today, "giant", [{"id": "KIC 6117517", "spectrum": str(spectrum)}])
    yield Figure("pySYD: CPU-s for the global values", theirs.cpu_s, note=f"{theirs.peak_mb:.0f} MB")
    yield Figure("pbpca: CPU-s for every mode", ours.cpu_s, note=f"{ours.peak_mb:.0f} MB")
    yield Figure("pySYD's dnu over pbpca's", found["dnu"] / contest.today.results("giant").stars.dnu.iloc[0])
