"""Measure pbpca's speed and memory, beside PBjam's, and print the tables of docs/speed.md. Linux only.

PBPCA_REFERENCE_DATA names the folder of reference stars. Run it on an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml
from validation.workbench import Figure, Results, Targets, Workbench, print_figures, targets_in

from pbpca import pipeline, simulate
from pbpca.results import StarResult
from pbpca.store import read_star
from pbpca.survey.settings import Settings

PBJAM = "pbjam==2.0.4 numpy==2.2.6 dynesty==2.1.5 jax==0.5.3 jaxlib==0.5.3 pandas<3 scipy<1.16 astropy<7.2"
PBJAM_SAMPLER = {"live_points": 600, "dlogz": 0.1}
TUTORIAL = {"numax": [220.0, 3.0], "dnu": [16.97, 0.05], "teff": [4750, 250], "bp_rp": [1.34, 0.1]}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A child's peak memory starts at its parent's, so commands are started from this small process.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float  # of the largest process


def measure(*command: object, one_core: bool = True) -> Cost:
    """The whole cost of a command and its workers, start-up included."""
    cores = {min(os.sched_getaffinity(0))} if one_core else os.sched_getaffinity(0)
    start = time.perf_counter()
    launched = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, command)],
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        check=True,
    )
    cpu_s, peak_kb = map(float, launched.stdout.split())
    return Cost(cpu_s, time.perf_counter() - start, peak_kb / 1024)


def timed_run(
    bench: Workbench, name: str, targets: Targets, *, until: str = "peakbag", jobs: int = 1, **settings: object
) -> tuple[Cost, Results]:
    survey = bench.folder / f"{name}.yaml"
    survey.write_text(yaml.safe_dump({"settings": settings, "targets": targets}))
    options = ("-o", bench.folder / name, "-j", jobs, "--until", until, "--force", "--quiet")
    cost = measure(sys.executable, "-m", "pbpca", "run", survey, *options, one_core=jobs == 1)
    return cost, Results(bench.folder / name)


def tutorial_copies(bench: Workbench, count: int) -> Targets:
    star = TUTORIAL | {"archive_id": "KIC 4448777", "lightcurve": str(bench.reference / "real" / "KIC4448777_lc.txt")}
    return [{"id": f"copy {number}"} | json.loads(json.dumps(star)) for number in range(count)]


def headline(bench: Workbench, pbjam_python: Path | None) -> Iterator[Figure]:
    costs = {}
    for name, sampler in (("defaults", {}), ("600 live points, dlogz 0.1", PBJAM_SAMPLER)):
        cost, results = timed_run(bench, "ten", tutorial_copies(bench, 10), until="identify", identify=sampler)
        stored = [read_star(path) for path in (results.folder / "stars").glob("*.h5")]
        calls, fitting = results.stars.calls.mean(), np.mean([star.cpu_s["identify"] for star in stored])
        costs[name] = cost.cpu_s / 10
        yield Figure(f"pbpca, {name}: CPU-s a star, from the light curve, start-up included", costs[name])
        yield Figure(f"pbpca, {name}: likelihood calls", calls)
        yield Figure(f"pbpca, {name}: us a call, all of `identify` counted", 1e6 * fitting / calls)
        yield Figure(f"pbpca, {name}: peak MB", cost.peak_mb, high=500)
    cost, results = timed_run(bench, "stages", tutorial_copies(bench, 3))
    stored = [read_star(path) for path in (results.folder / "stars").glob("*.h5")]
    for stage in stored[0].cpu_s:
        yield Figure(f"pbpca, defaults: CPU-s in `{stage}`", np.median([star.cpu_s[stage] for star in stored]))
    yield Figure("pbpca, defaults: peak MB through `peakbag`", cost.peak_mb, high=500)
    if pbjam_python:
        spectrum, table, report = stored[0].spectrum, bench.folder / "spectrum.txt", bench.folder / "pbjam.json"
        np.savetxt(table, np.column_stack([spectrum.frequency, spectrum.power])[spectrum.weight > 0])
        cost = measure(pbjam_python, Path(__file__).with_name("bench_pbjam.py"), table, json.dumps(TUTORIAL), report)
        theirs = json.loads(report.read_text())
        yield Figure("PBjam: CPU-s to identify, from the spectrum, imports left out", theirs["cpu_s"])
        yield Figure("PBjam: likelihood calls", theirs["calls"])
        yield Figure("PBjam: us a call", 1e6 * theirs["cpu_s"] / theirs["calls"])
        yield Figure("PBjam: peak MB", cost.peak_mb)
        yield Figure("PBjam's dnu over pbpca's", theirs["dnu"] / stored[0].values["dnu"])
        for name, ours in costs.items():
            yield Figure(f"PBjam over pbpca at {name}", theirs["cpu_s"] / ours, low=400 if name == "defaults" else None)


def whole_pipeline(bench: Workbench) -> Iterator[Figure]:
    for kind, options, goals in (("giants", ("rgb", "clump"), (5, 15)), ("dwarfs", ("dwarf",), (15, 30))):
        targets = targets_in(bench.realise(kind, "--count", 11 if kind == "giants" else 5, "--kind", *options))
        for dipoles, goal in zip((False, True), goals, strict=True):
            _, results = timed_run(bench, kind, targets, dipoles=dipoles)
            name = "every degree" if dipoles else "`dipoles: false`"
            yield Figure(f"realised {kind}, {name}: median CPU-s", results.stars.cpu_s.median(), high=goal)
    dwarf = [target for target in targets_in(bench.reference / "real") if target["id"] == "KIC 6603624"]
    cost, _ = timed_run(bench, "long", dwarf)
    yield Figure("KIC 6603624, 1.7 million points: CPU-s", cost.cpu_s)
    yield Figure("KIC 6603624: peak MB", cost.peak_mb, high=1000)
    yield Figure(
        "`pbpca --help`, s", min(measure(sys.executable, "-m", "pbpca", "--help").wall_s for _ in range(3)), high=0.3
    )


def sizes(_: Workbench) -> Iterator[Figure]:
    def identify_s(days: float, *, blind: bool = False) -> float:
        seconds = []
        for seed, numax in enumerate((40, 70, 110, 150, 200)):
            rng = np.random.default_rng(seed)
            star = simulate.draw_star("RGB", numax, rng)
            target = simulate.make_target(star, "star", rng)
            start = StarResult(
                target=replace(target, numax=None) if blind else target,
                spectrum=simulate.make_spectrum(star, rng, days=days),
            )
            seconds.append(pipeline.run_stage("identify", start, Settings()).cpu_s["identify"])
        return float(np.median(seconds))

    short, long = identify_s(146), identify_s(1460)
    yield Figure("`identify` on ten times the bins (1,460 against 146 days), times the cost", long / short, high=3)
    yield Figure("CPU-s that a blind search adds to a giant", identify_s(1460, blind=True) - long, high=1)


def workers(bench: Workbench) -> Iterator[Figure]:
    targets = targets_in(bench.realise("forty", "--count", 40, "--kind", "rgb", "clump"))
    one, two = (timed_run(bench, "forty", targets, jobs=jobs)[0] for jobs in (1, 2))
    yield Figure("`-j 2` against `-j 1`, on 40 giants", one.wall_s / two.wall_s, low=1.8)


def growth(bench: Workbench) -> Iterator[Figure]:
    (star,) = targets_in(bench.simulate("short", "-n", 1, "--kind", "rgb", "--numax", 100, "--days", 80))
    copies = [json.loads(json.dumps(star)) | {"id": f"copy {number}"} for number in range(200)]
    few, many = (timed_run(bench, f"copies{count}", copies[:count])[0].peak_mb for count in (20, 200))
    yield Figure("a worker's peak MB after 20 stars", few)
    yield Figure("after 200", many, high=1.05 * few)


def pbjam_environment(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PBJAM.split()], check=True)
        (folder / "ready").touch()
    return python


def main() -> None:
    others = {"pipeline": whole_pipeline, "sizes": sizes, "workers": workers, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of headline, {', '.join(others)}; all by default")
    parser.add_argument("--quick", action="store_true", help="the headline alone, without PBjam")
    parser.add_argument("--folder", type=Path, default=Path("build/bench"))
    parser.add_argument("--pbjam-python", type=Path, help="a Python that has PBjam; by default one is installed")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {"headline", *others}:
        parser.error(f"no such part: {', '.join(unknown)}")
    bench = Workbench.at(arguments.folder, jobs=1)
    bench.run("warm-up", tutorial_copies(bench, 1))  # so that no figure includes compiling
    for part in arguments.parts or ["headline", *([] if arguments.quick else others)]:
        if part == "headline":
            python = None if arguments.quick else arguments.pbjam_python or pbjam_environment(bench.folder / "pbjam")
            print_figures(part, headline(bench, python))
        else:
            print_figures(part, others[part](bench))


if __name__ == "__main__":
    main()
