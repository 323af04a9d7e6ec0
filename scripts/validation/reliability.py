"""A thousand blind fits of realised stars: how many are wrong unawares, and whether the probabilities hold."""

from collections.abc import Iterator
from itertools import pairwise, product
from types import ModuleType

import numpy as np
import pandas as pd
from scipy.stats import binom

from validation.figures import Figure, counted
from validation.picture import draw_reliability
from validation.workbench import Results, Workbench, blind, is_for_calibration, without_mixed_quadrupoles

NOISE = (0.05, 1, 10)
# Days, catalogue, stars and kinds. Most runs are short, since that is where fits go wrong.
SETS = (
    (27, "catalogue", 75, ()), (27, "rotators", 40, ()),
    (80, "catalogue", 70, ()), (80, "rotators", 35, ()),
    (365, "catalogue", 50, ()), (365, "rotators", 20, ()),
    (1460, "catalogue", 40, ("rgb", "clump", "agb")), (1460, "rotators", 6, ()),
)  # fmt: skip
SEEDS = range(7_000_000, 7_024_000, 1000)  # each set's first; p_right must be fitted on seeds outside this range
FITS = "reliability-stars.csv"
EDGES = (0, 0.1, 0.5, 0.8, 0.9, 0.97, 0.995, 1)


def thousand_fits(bench: Workbench) -> Iterator[Figure]:
    stars, modes = [], []
    for seed, (noise, (days, catalogue, number, kinds)) in zip(SEEDS, product(NOISE, SETS), strict=True):
        if round(number * bench.size) == 0:
            continue
        options = ("--days", days, "--noise", noise)
        targets, truth = bench.realise_singly(number, seed, *options, catalogue=catalogue, kinds=kinds)
        results = bench.run(f"{catalogue}-{days}d-noise{noise}", blind(targets))
        kind = pd.read_csv(bench.reference / catalogue / "stars.csv").set_index("id").kind
        judged = _stars(bench, results, truth).assign(kind=kind, catalogue=catalogue, days=days, noise=noise)
        stars.append(judged)
        right = judged.index[judged.right & judged.unflagged]
        modes += [
            _modes(bench.scorer(), results, truth[truth.id == star]).assign(days=days, noise=noise) for star in right
        ]
    table, listed = pd.concat(stars), pd.concat(modes) if modes else pd.DataFrame(columns=["p_detect", "real"])
    table["good"] = table.right & table.unflagged
    table.to_csv(bench.folder / FITS)
    listed.to_csv(bench.folder / "reliability-modes.csv", index=False)
    draw_reliability(table, listed, bench.folder / "reliability.png")

    names = table.index + " at " + table.days.astype(str) + " d and noise " + table.noise.astype(str)
    yield Figure("fits", len(table), low=1000 if bench.size == 1 else None)
    yield counted("failed", names[~table.status.isin(["ok", "no_detection"])], high=0)
    yield counted("wrong with no flag", names[table.unflagged & ~table.right], high=2)
    yield Figure("right and unflagged", table.good.sum())
    if bench.baseline and (bench.baseline / FITS).exists():
        keys = ["id", "catalogue", "days", "noise"]
        both = table.reset_index().merge(pd.read_csv(bench.baseline / FITS), on=keys, suffixes=("", "_before"))
        title = "right and unflagged, of the fits that the baseline has too"
        yield Figure(title, both.good.sum(), low=both.good_before.sum(), note=f"of {len(both)}")
    for (days, noise), part in table.groupby(["days", "noise"]):
        yield Figure(f"{days} days, noise {noise:g}: right and unflagged", part.good.sum(), note=f"of {len(part)}")
    rated = table[table.p_right.notna() & table.has_modes]
    yield Figure("stars with modes and no p_right", table.has_modes.sum() - len(rated), high=0)
    rated = rated[~rated.index.map(is_for_calibration).to_numpy(bool)]
    yield from reliability("p_right", rated.p_right, rated.right)
    yield from reliability("p_detect", listed.p_detect, listed.real)


def reliability(name: str, probability: pd.Series, outcome: pd.Series) -> Iterator[Figure]:
    """In each bin the share that came true, against the central 95% of the counts that its mean probability gives."""
    for low, high in pairwise(EDGES):
        inside = probability.between(low, high, inclusive="both" if high == 1 else "left").to_numpy()
        if number := inside.sum():
            mean, share = probability[inside].mean(), outcome[inside].sum() / number
            least, most = np.array(binom.interval(0.95, number, mean)) / number
            yield Figure(f"{name} {low:g} to {high:g}: share true", share, least, most, f"of {number}, mean {mean:.4f}")


def _stars(bench: Workbench, results: Results, truth: pd.DataFrame) -> pd.DataFrame:
    stars, wrong = results.stars, bench.score(results, truth)["wrong"]
    return stars[["status", "flags"]].assign(
        p_right=results.column("p_right"),
        right=(stars.status == "ok") & ~stars.index.isin(wrong),
        unflagged=stars.index.isin(results.unflagged),
        has_modes=stars.index.isin(results.modes.id),
    )


def _modes(scorer: ModuleType, results: Results, truth: pd.DataFrame) -> pd.DataFrame:
    """One star's listed modes. A mode is real if the scorer pairs it with a true one of its degree."""
    found = without_mixed_quadrupoles(results.modes[results.modes.id == truth.id.iloc[0]]).dropna(subset="l")
    found, dnu = found.assign(real=False), scorer.spacings(truth)[0]
    for degree, true in truth.groupby("l"):
        scored = (found.l == degree) & found.nu.between(true.nu.min() - dnu / 4, true.nu.max() + dnu / 4)
        found.loc[scored, "real"] = scorer.matches(truth, found, degree)["purity"]
    return found[["id", "l", "nu", "nu_err", "p_detect", "real"]]
