"""Install a wheel, and the last commit by git+file://, and run the main job with each from outside the checkout."""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")


def call(*command: str | Path, cwd: Path) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def main_job(environment: Path, folder: Path) -> None:
    folder.mkdir()
    location = call(environment / "bin/python", "-c", "import pbpca; print(pbpca.__file__)", cwd=folder)
    if not Path(location.strip()).is_relative_to(environment):
        raise SystemExit(f"pbpca was imported from {location}")
    pbpca = environment / "bin/pbpca"
    call(pbpca, "simulate", "-o", "sim", "--count", "1", "--kind", "rgb", "--numax", "120", "--days", "400", cwd=folder)
    call(pbpca, "run", "sim/targets.yaml", "-o", "out", cwd=folder)
    call(pbpca, "report", "out", cwd=folder)  # its templates and scripts are package data
    (star,), (truth,) = rows(folder / "out/stars.csv"), rows(folder / "sim/truth_stars.csv")
    if star["status"] != "ok" or abs(float(star["dnu"]) / float(truth["dnu"]) - 1) > 0.02:
        raise SystemExit(f"the {folder.name} install gave {star}, where dnu is {truth['dnu']}")
    print(f"{folder.name}: ok, dnu {float(star['dnu']):.3f} against {float(truth['dnu']):.3f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        environment = scratch / "venv"
        python = environment / "bin/python"
        call(sys.executable, "-m", "venv", environment, cwd=scratch)
        call(python, *PIP, "wheel", "--no-deps", "--wheel-dir", scratch / "dist", CHECKOUT, cwd=scratch)
        (wheel,) = (scratch / "dist").glob("*.whl")
        for label, source in (("wheel", wheel), ("git", f"git+{CHECKOUT.as_uri()}")):
            call(python, *PIP, "install", "--no-compile", source, cwd=scratch)
            main_job(environment, scratch / label)
            call(python, *PIP, "uninstall", "--yes", "pbpca", cwd=scratch)
        if rows(scratch / "wheel/out/modes.csv") != rows(scratch / "git/out/modes.csv"):
            raise SystemExit("the run that compiled the kernels and the one that read their cache gave other modes")


if __name__ == "__main__":
    main()
