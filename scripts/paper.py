"""Redo the evidence of Nielsen et al. (2023) with the paper's own model: Figs. 1-9, and numbers.json.

Figs. 2-5 need only the prior table. The others need the reference stars, which PBPCA_REFERENCE_DATA names.
Finished fits are kept in the output folder, so an interrupted run resumes; delete the folder to start afresh.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import paper_figures as figures
from tqdm import tqdm

from pbpca.curves import background_curves
from pbpca.data.load import read_target
from pbpca.inference.nested import make_guide, sample_nested
from pbpca.kernels.likelihood import walker
from pbpca.pipeline import prepare, run_stage
from pbpca.prior.build import PARAMETERS, physical
from pbpca.prior.table import TABLE_PARAMETERS, load_table
from pbpca.records import Array, Target
from pbpca.results import Fit, Posterior, StarResult
from pbpca.stages.identify.pattern import global_values, mode_pattern
from pbpca.stages.identify.problem import set_up
from pbpca.survey.load import load_survey
from pbpca.survey.settings import Settings

LATENT = (2, 4, 8, len(TABLE_PARAMETERS))
FULL_RANK = str(LATENT[-1])
REAL_GIANT = "KIC 6117517"
ORDERS = 7
WRONG = 0.3  # the median offset, in d02, from which an identification is wrong

Models = dict[str, dict[str, Any]]  # `identify` settings, by name


def identified(target: Target, identify: Mapping[str, Any]) -> StarResult:
    """The default model goes through the pipeline. The paper's gets one run from the whole prior, and no verdict."""
    settings = Settings.model_validate({"seed": 1, "identify": identify})
    result = prepare(target, settings, read_target(target, settings))
    if settings.identify.model != "paper":
        return run_stage("identify", result, settings)
    assert target.numax
    start, spectrum = time.process_time(), result.spectrum
    setup = set_up(target, spectrum, load_table(), settings.identify, target.numax)
    size, rng = setup.prior.size, np.random.default_rng(1)
    whole_prior = make_guide(np.zeros((1, size)), np.eye(size)[None], np.ones(1), scale=0.6)
    steps = 20 + size  # dynesty's default for a random walk
    live_points = settings.identify.live_points
    run = sample_nested(walker, setup.problem, whole_prior, live_points=live_points, dlogz=0.3, steps=steps, rng=rng)
    theta = setup.prior.theta(run.samples)
    posterior = Posterior(names=PARAMETERS, samples=physical(theta))
    fit = Fit(
        values=global_values(theta) | {"calls": run.calls, "ln_z": run.ln_z, "finished": run.finished},
        labels={"status": "ok"},
        modes=mode_pattern(theta, spectrum, setup.problem.grid),
        arrays=background_curves(posterior, spectrum, reflected=False),
    )
    return replace(result, identify=fit, cpu_s={"identify": time.process_time() - start})


def true_pattern(truth: pd.DataFrame) -> tuple[dict[str, float], Array, Array]:
    """Eq. 4 fitted to the true modes nearest numax: its parameters, those radial modes, and its residuals."""
    numax, radial = truth.numax.iloc[0], np.sort(truth.nu[truth.l == 0].to_numpy())
    spacing = np.median(np.diff(radial))
    central = np.sort(radial[np.argsort(abs(radial - numax))[:ORDERS]])
    steps = np.r_[0, np.cumsum(np.round(np.diff(central) / spacing))]
    at_numax = np.polyval(np.polyfit(central, steps, 2), numax)
    curve = np.polyfit(steps - at_numax, central, 2)
    gaps = central[:, None] - truth.nu[truth.l == 2].to_numpy()
    values = {
        "numax": numax,
        "dnu": curve[1],
        "epsilon": curve[2] / curve[1] - at_numax,  # but for a whole number
        "d02": np.median(gaps[(gaps > 0) & (gaps < spacing / 4)]),
        "alpha": 2 * curve[0] / curve[1],
    }
    return values, central, central - np.polyval(curve, steps - at_numax)


def compare(fit: Fit, truth: pd.DataFrame) -> dict[str, Any]:
    true, central, residuals = true_pattern(truth)
    row = {"numax": true["numax"], "floor": list(residuals / true["d02"]), "calls": fit.values.get("calls")}
    row["cut_short"] = not fit.values.get("finished", True)
    if fit.labels["status"] != "ok":
        return row | {"wrong": True, "offsets": []}
    radial = fit.modes.nu[fit.modes.l == 0]
    # A fit's seven orders may be shifted by one from the true seven; only those in common are compared.
    shared = central[(central > radial.min() - true["dnu"] / 2) & (central < radial.max() + true["dnu"] / 2)]
    offsets = (radial[abs(shared[:, None] - radial).argmin(axis=1)] - shared) / true["d02"]
    true["epsilon"] += round(fit.values["epsilon"] - true["epsilon"])
    differences = {f"d_{name}": (fit.values[name] - value) / abs(value) for name, value in true.items()}
    wrong = not offsets.size or np.median(abs(offsets)) > WRONG
    return row | differences | {"wrong": bool(wrong), "offsets": list(offsets)}


def fit_all(targets: list[Target], truth: pd.DataFrame, models: Models, every: int, cache: Path) -> pd.DataFrame:
    """A row for each star and model, but the full-rank model takes only one star in `every`."""
    done = json.loads(cache.read_text()) if cache.exists() else {}
    rows = []
    runs = [
        (target, model)
        for number, target in enumerate(targets)
        for model in models
        if model != FULL_RANK or number % every == 0
    ]
    for target, model in tqdm(runs, disable=None):
        identify = models[model]
        key = json.dumps([target.id, target.numax, identify])
        if key not in done:
            result = identified(target, identify)
            assert result.identify
            done[key] = compare(result.identify, truth[truth.id == target.id]) | {"cpu_s": result.cpu_s["identify"]}
            cache.with_suffix(".tmp").write_text(json.dumps(done))
            cache.with_suffix(".tmp").replace(cache)
        rows.append({"id": target.id, "model": model} | done[key])
    return pd.DataFrame(rows)


def accuracy(rows: pd.DataFrame) -> dict[str, float]:
    offsets, right = abs(np.concatenate(list(rows.offsets))), rows[~rows.wrong]
    return {
        "stars": len(rows),
        "wrong": rows.wrong.sum(),
        "cut_short": rows.cut_short.sum(),
        "median_offset": np.median(offsets),
        "within_a_tenth": np.mean(offsets < 0.1),
        "median_offset_if_right": np.median(abs(np.concatenate([[], *right.offsets]))),
        **{name: right[name].median() for name in rows if name.startswith("d_")},
        "calls": rows.calls.median(),
        "cpu_s": rows.cpu_s.median(),
    }


def targets_of(survey: Path) -> list[Target]:
    return [entry.target for entry in load_survey(survey).entries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--out", type=Path, default=Path("build/paper"))
    parser.add_argument("--stars", type=int, default=50, help="for Figs. 7 to 9")
    parser.add_argument("--live-points", type=int, default=80, help="for the paper's model (the paper: 300)")
    parser.add_argument("--every", type=int, default=4, help="fit one star in so many with all latent parameters")
    args = parser.parse_args()
    out, start = args.out, time.process_time()
    out.mkdir(parents=True, exist_ok=True)

    table = load_table()
    figures.neighbours(table, out / "fig2.png")
    figures.latent_space(table, out / "fig3.png")
    figures.eigenvalues(table, out / "fig4.png")
    numbers: dict[str, Any] = {"variance": figures.explained_variance(table, out / "fig5.png")}
    if not os.environ.get("PBPCA_REFERENCE_DATA"):
        sys.exit(f"Figs. 2-5 are in {out}. For the others, set PBPCA_REFERENCE_DATA to the folder of reference stars.")
    reference = Path(os.environ["PBPCA_REFERENCE_DATA"])

    models: Models = {str(d): {"model": "paper", "latent": d, "live_points": args.live_points} for d in LATENT}
    models["default"] = {}
    giant = next(target for target in targets_of(reference / "real/targets.yaml") if target.id == REAL_GIANT)
    fits = {model: identified(giant, identify) for model, identify in models.items()}
    figures.example_spectrum(fits[FULL_RANK], out / "fig1.png")
    figures.posterior_models(fits, out / "fig6.png")

    realised = out / "realised"
    subprocess.run([sys.executable, reference / "realise.py", realised, "--count", str(args.stars)], check=True)
    targets, truth = targets_of(realised / "targets.yaml"), pd.read_csv(realised / "truth.csv")
    rows = fit_all(targets, truth, models, args.every, out / "fits.json")
    figures.frequency_offsets(rows, out / "fig7.png")
    figures.parameter_differences(rows[~rows.wrong], out / "fig8.png")
    figures.likelihood_calls(rows, out / "fig9.png")
    calls = rows.pivot(index="id", columns="model", values="calls")
    numbers["fits"] = {
        model: accuracy(group) | {"calls_saved": (calls[FULL_RANK] / calls[model]).median()}
        for model, group in rows.groupby("model", sort=False)
    }
    numbers["floor"] = np.median(abs(np.concatenate(list(rows.floor))))
    numbers["cpu_s"] = time.process_time() - start

    (out / "numbers.json").write_text(json.dumps(numbers, indent=1, default=float))
    for name in ("variance", "fits"):
        print(f"\n{name}\n{pd.DataFrame(numbers[name]).to_string(float_format='{:.4g}'.format)}")
    print(
        f"\nEq. 4 itself misses the true modes by {numbers['floor']:.3f} d02. {numbers['cpu_s']:.0f} CPU-s; see {out}"
    )


if __name__ == "__main__":
    main()
