"""A star that is right blind must stay right when told the truth, or when its spectrum is cut to the envelope."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pbpca import api
from validation import rotators, sky
from validation.figures import Figure, counted
from validation.workbench import Results, SkippedError, Targets, Workbench, blind, targets_in

CHANGES = ("numax", "dnu", "teff", "cut")
Judge = Callable[[Results], pd.Series]  # `right`, `wrong`, or `lost` where there are no modes to judge


def better_inputs(bench: Workbench) -> Iterator[Figure]:
    known, runs = sky.known_stars(bench), {"sky": sky.photometry(bench)}
    known = known[known.group.isin(["giant", "short", "dwarf"])]
    if bench.size == 1:
        with suppress(SkippedError):  # by a version that reads no velocities
            runs["sun"] = sky.velocities(bench)
    words = {"good": "right", "cautious": "right", "caught": "wrong", "silent": "wrong"}
    for name, (targets, results) in runs.items():
        yield from _changed(
            bench, name, targets, results, known, lambda r: sky.verdicts(bench, r).map(words).fillna("lost")
        )

    real = bench.reference / "real"
    targets, teff = (
        bench.some(blind(targets_in(real))),
        {target["id"]: target["teff"][0] for target in targets_in(real)},
    )
    yield from _with_true_modes(
        bench, "real", targets, bench.run("seven-blind", targets), pd.read_csv(real / "truth.csv"), pd.Series(teff)
    )
    data, targets, results = rotators.blind_run(bench, 0)
    teff = pd.read_csv(bench.reference / "rotators" / "stars.csv").set_index("id").teff
    yield from _with_true_modes(bench, "rotators", targets, results, pd.read_csv(data / "truth.csv"), teff)


def _with_true_modes(
    bench: Workbench, name: str, targets: Targets, results: Results, truth: pd.DataFrame, teff: pd.Series
) -> Iterator[Figure]:
    def judge(fitted: Results) -> pd.Series:
        wrong = bench.score(fitted, truth[truth.id.isin(fitted.stars.index)])["wrong"]
        verdict = pd.Series(np.where(fitted.stars.status == "ok", "right", "lost"), fitted.stars.index)
        return verdict.mask(verdict.index.isin(wrong), "wrong")

    dnu = {star: bench.scorer().spacings(modes)[0] for star, modes in truth.groupby("id")}
    known = pd.DataFrame({"numax": truth.groupby("id").numax.first(), "dnu": pd.Series(dnu), "teff": teff})
    yield from _changed(bench, name, targets, results, known, judge)


def _changed(
    bench: Workbench, name: str, targets: Targets, results: Results, known: pd.DataFrame, judge: Judge
) -> Iterator[Figure]:
    before = judge(results)
    right = [target for target in targets if target["id"] in known.index and before[target["id"]] == "right"]
    for change in CHANGES:
        if change == "cut":
            changed = [_cut(bench, results, target, known.loc[target["id"]]) for target in right]
        else:
            values = known[change].dropna()
            changed = [target | {change: float(values[target["id"]])} for target in right if target["id"] in values]
        if changed:
            after = judge(bench.run(f"{name}-{change}", changed))
            title = f"{name}, {'cut to the envelope' if change == 'cut' else f'given {change}'}"
            yield counted(f"{title}: turned wrong", after.index[after == "wrong"], high=0, of=len(after))
            yield counted(f"{title}: no longer detected", after.index[after == "lost"])


def _cut(bench: Workbench, results: Results, target: dict[str, Any], star: pd.Series) -> dict[str, Any]:
    spectrum = api.open_star(results.file(target["id"])).result.spectrum
    inside = abs(spectrum.frequency - star.numax) < np.fmax(4 * star.dnu, 0.35 * star.numax)
    path = bench.folder / "cut" / f"{results.folder.name}-{target['id']}.txt"
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.column_stack([spectrum.frequency, spectrum.power])[inside], "%.9f %.6e")
    units = {"frequency": "uHz"} | ({"power": spectrum.unit} if "m/s" in spectrum.unit else {})
    return {key: target[key] for key in ("id", "archive_id") if key in target} | {"spectrum": str(path), "units": units}
