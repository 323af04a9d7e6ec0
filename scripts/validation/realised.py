"""Noisy spectra made from the published modes of 151 Kepler stars."""

from collections.abc import Iterator

import pandas as pd

from validation.figures import Figure, counted
from validation.workbench import Workbench, blind, targets_in

STARS = 151
GOALS = {
    "flagged": (None, 0.15), "misnumbered": (None, 0.05),
    "recall_l0": (0.95, None), "purity_l0": (0.98, None), "cover_l0": (0.62, 0.75), "cover2_l0": (0.9, None),
    "recall_l2": (0.9, None), "purity_l2": (0.97, None), "cover_l2": (0.62, 0.75), "cover2_l2": (0.9, None),
    "recall_l1": (0.8, None), "purity_l1": (0.9, None), "cover_l1": (0.55, 0.8), "cover2_l1": (0.85, None),
    "recall_l3": (None, None), "purity_l3": (0.9, None),
}  # fmt: skip


def full_length(bench: Workbench) -> Iterator[Figure]:
    data = bench.realise(STARS, "--seed", 0)
    results = bench.run("realised", targets_in(data))
    score = bench.score(results, data / "truth.csv")
    yield Figure("stars ok and right", score["ok"] - len(score["wrong"]), note=f"of {score['stars']}")
    yield counted("wrong with no flag", score["wrong_silent"], high=0)
    for name, goal in GOALS.items():
        yield Figure(name, score[name], *goal)
    kinds = pd.read_csv(bench.reference / "catalogue" / "stars.csv").set_index("id").kind[results.stars.index]
    expected = kinds.map({"rgb": "RGB", "clump": "CHeB"}).dropna()
    states = results.stars.state[expected.index].dropna()
    yield Figure("giants given a state", len(states), note=f"of {len(expected)}")
    yield Figure("share of those states that agree", (states == expected[states.index]).mean(), low=0.95)
    yield Figure("giants given a dpi1", results.stars.dpi1[expected.index].notna().sum())


def short_runs(bench: Workbench) -> Iterator[Figure]:
    for days, goal in ((27, 0.5), (80, 0.7)):
        data = bench.realise(STARS, "--days", days)
        results = bench.run(f"days{days}", targets_in(data))
        score = bench.score(results, data / "truth.csv")
        good, silent = len(set(results.unflagged) - set(score["wrong"])), score["wrong_silent"]
        yield Figure(
            f"{days} days: share wrong with no flag", len(silent) / score["stars"], high=0.02, note=", ".join(silent)
        )
        yield Figure(f"{days} days: share ok, right and unflagged", good / score["stars"], low=goal)


def from_the_file_alone(bench: Workbench) -> Iterator[Figure]:
    for seed in (1, 0):
        data = bench.realise(STARS, "--seed", seed)
        score = bench.score(bench.run(f"realised{seed}-blind", blind(targets_in(data))), data / "truth.csv")
        yield Figure(f"seed {seed}: share ok and right", (score["ok"] - len(score["wrong"])) / score["stars"], low=0.95)
        yield counted(f"seed {seed}: wrong with no flag", score["wrong_silent"], high=0)
        yield Figure(f"seed {seed}: flagged", score["flagged"])


def no_modes(bench: Workbench) -> Iterator[Figure]:
    given = targets_in(bench.realise(100, "--no-modes"))
    for name, targets in (("given", given), ("blind", blind(given))):
        status = bench.run(f"no-modes-{name}", targets).stars.status
        yield counted(f"numax {name}: ok", status.index[status == "ok"], high=1, of=len(status))
        yield counted(f"numax {name}: failed", status.index[status == "failed"], high=0)
