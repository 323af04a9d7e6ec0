"""Measure pbpca's accuracy at its default settings, and print each figure beside its goal.

PBPCA_REFERENCE_DATA names the folder of reference stars. The figures are also kept in FOLDER/figures.json. To compare
with a release, run it first (--pbpca ITS/bin/pbpca --folder OLD), and then today's code with --baseline OLD.
The exit status is 1 if a figure fails, or a check is skipped. A figure that is short of its goal fails unless it has
wider limits, which allow for counting error or for a goal that no release has reached.
"""

import argparse
import importlib
import json
import os
import sys
from pathlib import Path

from validation.figures import print_figures
from validation.workbench import SkippedError, Workbench, share

# Each check's module and function in validation/, and its fits at full size.
UNSEEN_CHECKS = {  # of stars that guided nothing
    "four-years": ("kepler.four_years", 833),
    "realised-modes": ("kepler.realised_modes", 140),
    "filtered": ("kepler.filtered", 240),
    "altered": ("kepler.altered", 240),
    "blends": ("blends.second_oscillators", 1253),
    "sector": ("kepler.sector", 833),
    "sector-radius": ("kepler.sector_with_radius", 833),
    "sector-no-modes": ("kepler.sector_without_modes", 833),
    "probabilities": ("kepler.probabilities", 0),
    "slow-sampler": ("kepler.slow_sampler", 100),
    "completeness": ("completeness.selection_function", 3600),
    "80-days": ("kepler.eighty_days", 240),
}
CHECKS = UNSEEN_CHECKS | {
    "tess": ("named_sets.tess", 174),
    "hard": ("named_sets.hard", 6),
    "sky": ("sky.sky", 132),
    "sun": ("sky.sun", 6),
    "lines": ("sky.instrument_lines", 3),
    "real": ("real.seven_stars", 29),
    "real-blind": ("real.from_the_file_alone", 8),
    "named-modes": ("mixed_modes.named_modes", 10),
    "others-spectra": ("real.others_spectra", 6),
    "rotators": ("rotators.rotators", 186),
    "subgiants": ("rotators.bright_subgiants", 20),
    "better-inputs": ("better_inputs.better_inputs", 600),
    "reliability": ("reliability.thousand_fits", 1008),
    "ratios": ("ratios.legacy_ratios", 32),
    "models": ("stellar_models.model_spectra", 20),
    "injections": ("injections.coverage", 220),
    "realistic": ("injections.realistic", 40),
    "other-signals": ("injections.other_signals", 38),
    "velocities": ("injections.velocities", 12),
    "awkward": ("injections.awkward_stars", 100),
    "tess-window": ("window.tess_window", 90),
    "mixed-modes": ("mixed_modes.period_spacings", 60),
    "rotation": ("mixed_modes.rotation", 100),
    "fast-cores": ("mixed_modes.fast_cores", 40),
    "uneven-multiplets": ("departures.uneven_multiplets", 150),
    "acoustic-glitches": ("departures.acoustic_glitches", 150),
    "strong-glitches": ("departures.strong_glitches", 100),
    "plain-peakbag": ("fast_path.against_plain_chain", 40),
    "chain": ("chain.calibration", 2000),
}
FIGURES = "figures.json"


def parse_arguments() -> argparse.Namespace:
    listing = ", ".join(f"{name} ({fits})" for name, (_, fits) in CHECKS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The checks, and their fits: {listing}.")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="all by default; `unseen` stands for the first 12")
    parser.add_argument("--folder", type=Path, default=Path("build/validation"), help="for the results and figures")
    parser.add_argument("--data", type=Path, default=Path("build/data"), help="for the spectra that are made")
    parser.add_argument("--resume", action="store_true", help="keep the results that are still current")
    parser.add_argument("--size", type=share, default=1.0, help="the share of each large set of stars to run")
    parser.add_argument("--pbpca", type=Path, help="another pbpca executable than this checkout's")
    parser.add_argument("--baseline", type=Path, metavar="FOLDER", help="of an earlier run, to print beside this one")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    named = (UNSEEN_CHECKS if name == "unseen" else [name] for name in arguments.checks or CHECKS)
    arguments.checks = [name for names in named for name in names]
    if unknown := set(arguments.checks) - set(CHECKS):
        parser.error(f"no such check: {', '.join(unknown)}")
    if arguments.baseline and not (arguments.baseline / FIGURES).is_file():
        parser.error(f"{arguments.baseline} has no {FIGURES}")
    if arguments.pbpca and not arguments.pbpca.is_file():
        parser.error(f"there is no {arguments.pbpca}")
    return arguments


def stored_figures(folder: Path | None) -> dict[str, dict[str, float]]:
    return json.loads((folder / FIGURES).read_text()) if folder and (folder / FIGURES).exists() else {}


def main() -> None:
    arguments = parse_arguments()
    bench = Workbench(
        folder=arguments.folder.resolve(),
        data=arguments.data.resolve(),
        jobs=arguments.jobs,
        resume=arguments.resume,
        size=arguments.size,
        executable=arguments.pbpca and arguments.pbpca.absolute(),
        baseline=arguments.baseline,
    )
    baseline, short, failed, skipped = stored_figures(arguments.baseline), [], [], []
    for name in arguments.checks:
        module, function = CHECKS[name][0].split(".")
        check = getattr(importlib.import_module(f"validation.{module}"), function)
        title = name if bench.size == 1 else f"{name}, at size {bench.size:g}"
        try:
            figures = print_figures(title, check(bench), baseline.get(title))
        except SkippedError as reason:
            print(f"\nSkipped: {reason}.")
            skipped.append(name)
            continue
        short += [name for figure in figures if not (figure.is_met or figure.has_failed)]
        failed += [name for figure in figures if figure.has_failed]
        kept = stored_figures(bench.folder) | {title: {figure.name: float(figure.value) for figure in figures}}
        bench.folder.mkdir(parents=True, exist_ok=True)
        (bench.folder / FIGURES).write_text(json.dumps(kept, indent=1))
    print(f"\nShort of the goal: {len(short)}", *dict.fromkeys(short))
    print(f"Failed: {len(failed)}", *dict.fromkeys(failed))
    if skipped:
        print("Skipped:", *skipped)
    sys.exit(bool(failed or skipped))


if __name__ == "__main__":
    main()
