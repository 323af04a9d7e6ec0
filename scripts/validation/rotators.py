"""Noisy spectra of 62 dwarfs, F stars and subgiants, with published modes and rotation."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from validation.figures import COVERAGE, Figure, counted
from validation.workbench import Results, Targets, Workbench, blind, targets_in

SEEDS = (0, 1, 2)


def blind_run(bench: Workbench, seed: int) -> tuple[Path, Targets, Results]:
    data = bench.realise(62, "--seed", seed, catalogue="rotators")
    targets = blind(targets_in(data))
    return data, targets, bench.run(f"rotators{seed}", targets)


def rotators(bench: Workbench) -> Iterator[Figure]:
    known = pd.read_csv(bench.reference / "rotators" / "stars.csv").set_index("id")
    for seed in SEEDS[: bench.count(len(SEEDS))]:
        data, _, results = blind_run(bench, seed)
        score = bench.score(results, data / "truth.csv")
        yield counted(f"seed {seed}: wrong", score["wrong"], high=1, of=score["stars"])
        yield counted(f"seed {seed}: wrong with no flag", score["wrong_silent"], high=0)
        yield Figure(f"seed {seed}: flagged", score["flagged"], high=0.08, note=_flags(results))
        for name, goal in (("purity_l0", 0.97), ("purity_l1", 0.96), ("purity_l2", 0.96), ("recall_l0", 0.93)):
            yield Figure(f"seed {seed}: {name}", score[name], low=goal)
        for name in ("recall_l1", "recall_l2", "cover_l0", "cover_l1", "cover_l2"):
            yield Figure(f"seed {seed}: {name}", score[name])
        for name in ("splitting", "inclination"):
            misses = (abs(results.stars[name] - known[name]) / results.stars[f"{name}_err"]).dropna()
            yield Figure(f"seed {seed}: coverage of {name}", (misses < 1).mean(), *COVERAGE, f"of {len(misses)}")


def bright_subgiants(bench: Workbench) -> Iterator[Figure]:
    data = bench.realise(20, "--kind", "subgiant", "--noise", 0.05, "--days", 1000, catalogue="rotators")
    results = bench.run("subgiants", targets_in(data))
    score = bench.score(results, data / "truth.csv")
    yield counted("wrong", score["wrong"], high=0, of=score["stars"])
    yield Figure("flagged", score["flagged"], high=0.1, note=_flags(results))
    goals = {"purity_l0": 0.97, "purity_l1": 0.95, "purity_l2": 0.95, "recall_l0": None, "recall_l1": 0.88}
    for name, goal in (goals | {"recall_l2": None, "cover2_l0": 0.9, "cover2_l1": 0.9, "cover2_l2": 0.9}).items():
        yield Figure(name, score[name], low=goal)


def _flags(results: Results) -> str:
    stars = results.stars.drop(results.unflagged)
    reasons = stars["flags"].fillna(stars.status).astype(str).str.split(";").explode().value_counts()
    return ", ".join(f"{reason} {count}" for reason, count in reasons.items())
