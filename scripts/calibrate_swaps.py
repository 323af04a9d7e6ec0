"""Fit how the mode fit's diagnostics tell swapped ridges, and write it to pbpca/quality/swap_calibration.py.

Each star is fitted twice: with a true radial mode as `radial`, and with a frequency half an order away. The stars are
from the first 2,000 Kepler giants and a third of the published dwarfs and subgiants. PBPCA_REFERENCE_DATA names their
folder. Run it after a change to `peakbag` or to the mode lists.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from calibrate import calibrating, fit, write_constants
from joblib import Parallel, delayed
from validation.workbench import Targets, Workbench, blind, is_for_calibration, targets_in

from pbpca import pipeline
from pbpca.data.load import read_target
from pbpca.quality import swap_calibration
from pbpca.quality.probabilities import swap_clues
from pbpca.survey.load import load_survey
from pbpca.survey.resolved import Entry

GIANTS = ((1700, 36, ""), (1800, 24, "--days 80 --noise 100 --teff"), (1900, 24, "--days 27 --noise 100 --teff"))
DWARF_DAYS = (80, 365)


def _sets(bench: Workbench) -> Iterator[tuple[str, Targets, pd.DataFrame]]:
    """Targets, and their true modes with each star's numax."""
    stars, modes = (pd.read_csv(bench.reference / "kepler" / name) for name in ("stars.csv", "modes.csv.gz"))
    modes = modes.merge(stars[stars.disputed == 0][["id", "numax"]])
    for first, count, options in GIANTS:
        yield f"giants{first}", bench.kepler(first, count, options), modes
    for days in DWARF_DAYS:
        data = bench.realise(62, "--days", days, "--seed", 200 + days, catalogue="rotators")
        targets = [target for target in blind(targets_in(data)) if is_for_calibration(target["id"])]
        yield f"dwarfs{days}", targets, pd.read_csv(data / "truth.csv")


def _both_ridges(entry: Entry, radial: pd.DataFrame) -> list[dict]:
    if len(radial) < 3:
        return []
    central, dnu = radial.nu[abs(radial.nu - radial.numax).idxmin()], np.median(np.diff(np.sort(radial.nu)))
    data, rows = read_target(entry.target, entry.settings), []
    for is_right, nu in ((True, central), (False, central + dnu / 2)):
        result = pipeline.analyse(replace(entry.target, radial=float(nu)), entry.settings, data)
        if result.peakbag and abs(result.values["dnu"] / dnu - 1) < 0.1:
            rows.append({"id": entry.id, "is_right": is_right} | result.peakbag.diagnostics.known())
    return rows


def training_stars(bench: Workbench) -> pd.DataFrame:
    tables = []
    for name, targets, modes in _sets(bench):
        if not ((file := bench.folder / f"swaps-{name}.csv").exists() and bench.resume):
            entries, radial = load_survey(bench.survey(f"swaps-{name}", targets)).entries, modes[modes.l == 0]
            jobs = (delayed(_both_ridges)(entry, radial[radial.id == entry.id]) for entry in entries)
            pd.DataFrame([row for rows in Parallel(bench.jobs)(jobs) for row in rows]).to_csv(file, index=False)
        tables.append(pd.read_csv(file))
    return pd.concat(tables, ignore_index=True)


def main() -> None:
    stars = calibrating(__doc__, training_stars)
    events = {"swap": lambda row: swap_clues(pd.Series(row).dropna().to_dict())}
    coefficients = fit(stars, stars.is_right, events)["swap"]
    # Without the sample's own odds, the regression gives a likelihood ratio.
    coefficients["one"] = round(coefficients["one"] - float(np.log(stars.is_right.sum() / (~stars.is_right).sum())), 3)
    write_constants(swap_calibration, NOT_SWAPPED=coefficients)


if __name__ == "__main__":
    main()
