"""The awkward inputs that are kept beside the reference stars. Each must give its control's spectrum."""

import subprocess
import sys

import pytest

from pbpca.data.load import read_target
from pbpca.output.rows import star_row
from pbpca.pipeline import analyse
from pbpca.survey.load import load_survey
from tests.data.series import band

GIANTS = (
    "filled", "filled_block", "magnitudes", "misscaled_sector", "loud_sector", "listed_twice", "cut_spectrum", "years",
    "per_day", "time_not_first", "two_part_time", "iso_dates",
)  # fmt: skip


@pytest.fixture(scope="module")
def result_of(reference_cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    subprocess.run([sys.executable, reference_cases / "make_cases.py", folder], check=True)
    entries = {entry.id: entry for entry in load_survey(folder / "survey.yaml").entries}

    def result_of(name, until="spectrum"):
        target, settings = entries[name].target, entries[name].settings
        return analyse(target, settings, read_target(target, settings), until=until)

    return result_of


@pytest.mark.parametrize("name", GIANTS)
def test_a_giants_case_gives_the_controls_power(result_of, name):
    case, control = result_of(name).spectrum, result_of("clean").spectrum
    # Single missing points scatter their share of the star's power evenly.
    scattered = 0.06 * band(control, 8, 278) / 278 if name == "filled" else 0
    for low, high in ((20, 100), (120, 190), (220, 265)):
        assert band(case, low, high) == pytest.approx(band(control, low, high) + scattered * (high - low), rel=0.15)
    assert case.exposure == 1800 or "not corrected for the exposure" in case.remarks[0]
    assert case.unit == ("file" if name == "per_day" else "ppm^2/uHz")  # whose power may be per uHz or per 1/d


def test_percent_without_a_unit_is_not_called_ppm(result_of):
    control, case = (star_row(result_of(name, "identify")) for name in ("dwarf", "dwarf_percent"))
    assert (control["power_unit"], case["power_unit"]) == ("ppm^2/uHz", "file")
    assert "`units:`" in case["message"]
    assert case["dnu"] == pytest.approx(153.2, rel=0.005)


@pytest.mark.parametrize(
    ("name", "last", "numax"), [("vizier.tsv", "KIC 757137", 29.99), ("total_row.csv", "16 Cyg A", 2188.125)]
)
def test_the_target_tables(reference_cases, tmp_path, name, last, numax):
    (tmp_path / "survey.yaml").write_text(f"targets: {reference_cases / name}")
    target = load_survey(tmp_path / "survey.yaml").entries[-1].target
    assert (target.id, target.numax.value) == (last, numax)
