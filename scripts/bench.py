"""Measure pbpca's speed and memory beside the released version's, PBjam's and pySYD's. Linux only.

Each figure is from one run on one core, so use an idle machine. PBPCA_REFERENCE_DATA names the folder of reference
stars. The exit status is 1 if a goal is missed, or a part is skipped.
"""

import argparse
import sys
from pathlib import Path

from benchmark import interfaces, peers, stars
from benchmark.contest import CHECKOUT, RELEASE, Contest, Version, environment_with, released_source
from validation.figures import print_figures
from validation.workbench import SkippedError, Workbench, share

PARTS = {
    "compile": stars.first_compile,
    "sky": stars.sky,
    "sun": stars.sun,
    "realised": stars.realised,
    "identify": peers.identification,
    "one-star": interfaces.one_star,
    "survey": interfaces.survey,
    "large-survey": interfaces.large_survey,
    "workers": stars.workers,
    "growth": stars.growth,
    "pysyd": peers.pysyd,
    "pbjam": peers.pbjam,
}
QUICK_PARTS, QUICK_SIZE = ("compile", "sky", "realised", "identify", "one-star", "workers"), 0.08


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--quick", action="store_true", help=f"{', '.join(QUICK_PARTS)}, at size {QUICK_SIZE}")
    parser.add_argument("--size", type=share, help="the share of each set of stars to run; start-up then weighs more")
    parser.add_argument("--folder", type=Path, default=Path("build/bench"))
    for name, program in (("released", f"pbpca {RELEASE}'s libraries"), ("pbjam", "PBjam"), ("pysyd", "pySYD")):
        parser.add_argument(f"--{name}-python", type=Path, help=f"one that has {program}; by default one is installed")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    folder, parts = arguments.folder.resolve(), arguments.parts or (QUICK_PARTS if arguments.quick else PARTS)
    given = {name: getattr(arguments, f"{name}_python") for name in ("released", "pbjam", "pysyd")}
    pythons = {name: path and path.absolute() for name, path in given.items()}
    source = released_source(folder / RELEASE / "source")
    released = pythons.pop("released") or environment_with(folder / RELEASE / "venv", source)
    contest = Contest(
        Workbench(folder=folder, data=folder / "data", size=arguments.size or (QUICK_SIZE if arguments.quick else 1)),
        released=Version(released, source, folder / RELEASE),
        today=Version(Path(sys.executable), CHECKOUT, folder / "today"),
        peers=pythons,
    )
    if next(iter(parts)) != "compile":
        for version in contest.versions:  # so that no other figure includes compiling
            contest.run(version, "warm-up", stars.every_kind(contest))
    amiss = []
    for part in parts:
        try:
            amiss += [part for figure in print_figures(part, PARTS[part](contest)) if not figure.is_met]
        except SkippedError as reason:
            print(f"\nSkipped: {reason}.")
            amiss.append(part)
    print("\nMissed or skipped:", *dict.fromkeys(amiss or ["none"]))
    sys.exit(bool(amiss))


if __name__ == "__main__":
    main()
