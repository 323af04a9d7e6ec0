"""Whole stars, real and realised: their time, memory and scaling with workers."""

import shutil
from collections.abc import Iterator
from functools import partial

import pandas as pd
from validation.figures import Figure
from validation.sky import known_stars
from validation.workbench import Targets, blind, targets_in

from benchmark.contest import Contest, speed_up
from pbpca import api
from pbpca.simulate.survey import Plan

SKY_GOALS = {"giant": 4, "short": 3, "negative": 8, "dwarf": None, "unrated": None}
UNTUNED_SEED = 9001  # no check of accuracy uses it


def every_kind(contest: Contest) -> Targets:
    """Short runs that between them call every kernel."""
    kinds = {"rgb": 400, "subgiant": 60, "dwarf": 60, "pulsator": 30}
    plans = (Plan(count=1, kinds=[kind], days=days, realistic=True) for kind, days in kinds.items())
    return blind(contest.bench.inject(*plans).targets)


def first_compile(contest: Contest) -> Iterator[Figure]:
    seconds = []
    for version in contest.versions:
        shutil.rmtree(version.kernels, ignore_errors=True)
        cold, warm = (contest.run(version, "warm-up", every_kind(contest)) for _ in range(2))
        seconds.append(cold.cpu_s - warm.cpu_s)
    yield speed_up("the first compile", *seconds, goal=2)


def sky(contest: Contest) -> Iterator[Figure]:
    bench = contest.bench
    targets, groups, seconds = targets_in(bench.reference / "sky"), known_stars(bench).group, {}
    for group, goal in SKY_GOALS.items():
        chosen = bench.some([target for target in targets if groups[target["id"]] == group])
        figure = contest.ratio(
            f"{group}, {len(chosen)} data sets", partial(contest.run, name=group, targets=chosen), goal
        )
        seconds[group] = contest.today.results(group).stars.cpu_s
        yield figure
    every, giant = pd.concat(seconds.values()), seconds["giant"].median()
    yield Figure("the median giant, CPU-s", giant)
    yield Figure("the slowest data set over the median giant", every.max() / giant, high=5, note=str(every.idxmax()))


def sun(contest: Contest) -> Iterator[Figure]:
    """The release reads no velocities, so it is told that they are ppm."""
    (target,) = targets_in(contest.bench.reference / "sky", "velocities.yaml")
    as_flux = target | {"units": {"flux": "ppm"}, "columns": {"time": 1, "flux": 2}}
    released, today = contest.run(contest.released, "sun", [as_flux]), contest.run(contest.today, "sun", [target])
    yield speed_up("the Sun", released.cpu_s, today.cpu_s, goal=15)


def untuned_giants(contest: Contest) -> Targets:
    return targets_in(contest.bench.realise(40, "--kind", "rgb", "clump", "--seed", UNTUNED_SEED))


def realised(contest: Contest) -> Iterator[Figure]:
    rotators = targets_in(contest.bench.realise(62, "--seed", UNTUNED_SEED, catalogue="rotators"))
    for name, targets, goal in (("rotators", blind(rotators), 3), ("giants", untuned_giants(contest), None)):
        yield contest.ratio(f"{len(targets)} realised {name}", partial(contest.run, name=name, targets=targets), goal)
        yield Figure(f"realised {name}: median CPU-s", contest.today.results(name).stars.cpu_s.median())


def workers(contest: Contest) -> Iterator[Figure]:
    targets = untuned_giants(contest)
    one, two = (contest.run(contest.today, "workers", targets, jobs=jobs) for jobs in (1, 2))
    note = f"{one.wall_s:.1f} s, and {two.wall_s:.1f}"
    yield Figure(f"`-j 2` against `-j 1`, on {len(targets)} giants", one.wall_s / two.wall_s, low=1.8, note=note)
    yield Figure("a worker's peak MB on giants", one.peak_mb, high=500)
    dwarf = contest.bench.inject(Plan(count=1, kinds=["dwarf"], days=1460, realistic=True)).targets
    cost = contest.run(contest.today, "long", dwarf)
    yield Figure("on four years of short cadence", cost.peak_mb, high=1000, note=f"{cost.cpu_s:.1f} CPU-s")


def growth(contest: Contest) -> Iterator[Figure]:
    """Of today's cost, with the length of a run and the number of stars."""
    bench, today = contest.bench, contest.today

    def identify_s(days: float, *, is_blind: bool = False) -> float:
        targets = bench.inject(Plan(count=5, kinds=["rgb"], numax=(40, 200), days=days, spectra=True)).targets
        contest.run(today, "lengths", blind(targets) if is_blind else targets, until="identify")
        stored = (api.open_star(today.results("lengths").file(target["id"])) for target in targets)
        return pd.Series([star.result.cpu_s["identify"] for star in stored]).median()

    short, long = identify_s(146), identify_s(1460)
    yield Figure("`identify` on ten times the bins (1,460 against 146 days), times the cost", long / short, high=3)
    yield Figure("CPU-s that a blind search adds to a giant", identify_s(1460, is_blind=True) - long, high=1)
    (star,) = bench.inject(Plan(count=1, kinds=["rgb"], numax=(100, 100), days=80)).targets
    copies = [star | {"id": f"copy {number}"} for number in range(bench.count(200))]
    few, many = (contest.run(today, "copies", part).peak_mb for part in (copies[: bench.count(20)], copies))
    yield Figure(f"a worker's peak memory after {len(copies)} stars, over that after a tenth", many / few, high=1.05)
