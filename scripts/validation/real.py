"""Real Kepler and TESS stars, against their published frequencies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from pbpca import api
from validation.figures import Figure
from validation.workbench import Results, Workbench, blind, targets_in, without_mixed_quadrupoles

TUTORIAL_STAR = "KIC 4448777"
PERIOD_SPACINGS = {"KIC 6117517": (76.91, 0.35), "KIC 4448777": (89.3, 0.9), "KIC 1995859": (321.4, 0.02 * 321.4)}


def seven_stars(bench: Workbench) -> Iterator[Figure]:
    data = bench.reference / "real"
    truth = pd.read_csv(data / "truth.csv")
    for seed in (1, 2, 3)[: bench.count(3)]:
        score = bench.score(bench.run(f"real-seed{seed}", targets_in(data), until="identify", seed=seed), truth)
        yield Figure(f"identify alone, seed {seed}: ok and right", score["ok"] - len(score["wrong"]), low=7)
        yield Figure(f"identify alone, seed {seed}: offset", score["offset"], high=0.1)
    results = bench.run("real", targets_in(data))
    score = bench.score(results, truth)
    yield Figure("ok and right", score["ok"] - len(score["wrong"]), low=7)
    yield Figure("unflagged", len(results.unflagged))
    for star, modes in truth.groupby("id"):
        score = bench.score(results, modes)
        for degree in sorted(set(modes.l) - {3}):
            goal = 0.85 if degree == 1 and star in ("KIC 12508433", "KIC 6603624") else None
            yield Figure(f"{star}: recall of l={degree}", score[f"recall_l{degree}"], low=goal)
    for star, (published, tolerance) in PERIOD_SPACINGS.items():
        yield Figure(f"{star}: dpi1 - {published} s", results.stars.dpi1[star] - published, -tolerance, tolerance)
    yield from _against_di_mauro("light curve", results, truth)

    spectrum = api.open_star(results.file(TUTORIAL_STAR)).result.spectrum
    cut = abs(spectrum.frequency - 220) < 4 * 16.97
    level = median_filter(spectrum.power, int(10 / spectrum.step)) / np.log(2)
    flattened = bench.folder / "flattened.txt"
    np.savetxt(flattened, np.column_stack([spectrum.frequency[cut], (spectrum.power / level)[cut]]))
    given = {"numax": [220.0, 3.0], "dnu": [16.97, 0.05], "teff": [4750, 250], "bp_rp": [1.34, 0.1]}
    results = bench.run("flattened", [{"id": TUTORIAL_STAR, "spectrum": str(flattened)} | given])
    yield from _against_di_mauro("flattened", results, truth)


def _against_di_mauro(name: str, results: Results, truth: pd.DataFrame) -> Iterator[Figure]:
    for degree, goal in ((0, 0.035), (2, 0.12)):
        published, found = (
            table.nu[(table.id == TUTORIAL_STAR) & (table.l == degree)].to_numpy()
            for table in (truth, without_mixed_quadrupoles(results.detected))
        )
        worst = abs(published[:, None] - found).min(axis=1).max()
        yield Figure(f"{TUTORIAL_STAR}, {name}: worst l={degree}, uHz", worst, high=goal)
    yield Figure(f"{TUTORIAL_STAR}, {name}: flagged", TUTORIAL_STAR not in results.unflagged, high=0)


def from_the_file_alone(bench: Workbench) -> Iterator[Figure]:
    data = bench.reference / "real"
    tess = {"id": "TIC 141280255", "lightcurve": str(data / "tess" / "*.fits")}
    results = bench.run("real-blind", [*blind(targets_in(data)), tess])
    score = bench.score(results, data / "truth.csv")
    yield Figure("ok and right", score["ok"] - len(score["wrong"]), low=7)
    yield Figure("unflagged", len(set(results.unflagged) - {tess["id"]}), low=6)
    yield Figure("recall_l0", score["recall_l0"], low=0.9)
    yield Figure("recall_l2", score["recall_l2"], low=0.8)
    yield Figure("TIC 141280255: numax / 152", results.stars.numax[tess["id"]] / 152, 0.95, 1.05)
    yield Figure("TIC 141280255: dnu / 12.4", results.stars.dnu[tess["id"]] / 12.4, 0.98, 1.02)


def others_spectra(bench: Workbench) -> Iterator[Figure]:
    """One periodogram of KIC 4448777, saved in the ways that other people's programs might."""
    time, flux, _ = np.loadtxt(bench.reference / "real" / "KIC4448777_lc.txt").T
    from astropy.timeseries import LombScargle

    nu = np.arange(5, 5 * 283.2 * 0.0864 * np.ptp(time)) / (5 * 0.0864 * np.ptp(time))
    periodogram = LombScargle(0.0864 * time, 1e6 * (flux - flux.mean()), fit_mean=False, normalization="psd")
    power = periodogram.power(nu) * 2 * 1765.46e-6
    plain = np.column_stack([nu, power])[::5]
    forms = {
        "plain": plain,
        "times 1e-12": plain * [1, 1e-12],
        "times 1e3": plain * [1, 1e3],
        "in Hz": plain * [1e-6, 1],
        "cut": plain[abs(plain[:, 0] - 215) < 65],
        "oversampled": np.column_stack([nu, power]),
    }
    targets = []
    for number, (name, columns) in enumerate(forms.items()):
        np.savetxt(path := bench.path(f"form{number}.txt"), columns)
        targets.append({"id": name, "archive_id": TUTORIAL_STAR, "numax": 220, "teff": 4750, "spectrum": str(path)})
    modes = without_mixed_quadrupoles(bench.run("forms", targets).detected).query("l in (0, 2)")
    for name in list(forms)[1:]:
        both = modes[modes.id == "plain"].merge(modes[modes.id == name], on=["n", "l"])
        yield Figure(f"{name}: largest shift, in sigma", (abs(both.nu_x - both.nu_y) / both.nu_err_x).max(), high=1)
        yield Figure(f"{name}: median ratio of errors", (both.nu_err_y / both.nu_err_x).median(), 0.75, 1.25)
