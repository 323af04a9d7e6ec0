"""What release 0.1.0 stored opens whole, and gives the numbers that it holds."""

import csv
import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure

from pbpca import api, pipeline
from pbpca.output.diff import diff_catalogues
from tests.batch import cheap_fits
from tests.batch.conftest import bare_project  # noqa: F401
from tests.output.samples import give_verdict, pbpca
from tests.stored import RELEASE, copy_of_release


@pytest.fixture
def results(tmp_path):
    return copy_of_release(tmp_path)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def assert_holds_the_released_numbers(results):
    for name in ("stars.csv", "modes.csv"):
        released, now = rows(RELEASE / "results" / name), rows(results / name)
        assert list(now[0])[: len(released[0])] == list(released[0])
        assert [{column: row[column] for column in released[0]} for row in now] == released


@pytest.mark.parametrize("lost", [(), ("data",), ("survey.yaml",), ("data", "survey.yaml")])
def test_the_catalogue_is_that_of_the_release_wherever_the_folder_goes(results, lost):
    for name in lost:
        shutil.move(results.parent / name, results.parent / f"lost-{name}")
    done = pbpca("collect", results)
    assert done.exit_code == 0
    assert ("Could not check the survey" in done.output) == ("survey.yaml" in lost)
    assert ("Could not check the data" in done.output) == bool(lost)
    assert_holds_the_released_numbers(results)
    assert not any(diff_catalogues(RELEASE / "results", results).values())
    status = json.loads(pbpca("status", results, "--json").stdout)
    assert (status["ok"], status["no_detection"], status["outdated"]) == (2, 1, 3)


def test_every_output_shows_it(results):
    released = [row for row in rows(RELEASE / "results/modes.csv") if row["id"] == "dwarf"]
    star = api.open_star(results, "dwarf")
    assert list(star.modes["nu"]) == pytest.approx([float(row["nu"]) for row in released], abs=1e-6)
    assert np.median(star.posterior("peakbag")["nu_20"]) == pytest.approx(float(released[20]["nu"]), abs=1)
    assert np.sqrt(star.frequency_covariance.diagonal()) == pytest.approx(np.asarray(star.modes["nu_err"]))
    stored, r02 = star.result.peakbag.arrays, star.ratios["kind"] == "r02"
    assert r02.sum() >= 3
    assert list(star.ratios["value"][r02]) == pytest.approx(stored["ratio"][stored["ratio_kind"] == 2], abs=2e-3)

    drawn = api.plot(results, kinds="spectrum", jobs=1)
    assert (len(drawn.files), drawn.failed) == (3, [])
    assert api.report(results, jobs=1).failed == []
    summary = api.export(results, "basta", results.parent / "basta")
    assert (summary.stars, summary.kept) == (2, [])
    for name in ("giant.fre", "dwarf.fre"):
        assert (results.parent / "basta" / name).read_bytes() == (RELEASE / "basta" / name).read_bytes()
    assert api.export(results, "latex", results.parent / "paper").stars == 2
    assert "2 added" in pbpca("prior", "build", results, "-o", results.parent / "prior.npz").output
    for path in (RELEASE / "results/stars").iterdir():
        assert (results / "stars" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("change", [{"teff": 5500}, {"clip": 3}, {"peakbag": {"samples": 200}}, {"radial": 150.0}])
def test_a_change_since_the_release_makes_its_star_stale(results, change):
    give_verdict(results.parent, "giant", **change)
    assert list(api.read_catalogue(results)[0]["status"]) == ["stale", "ok", "no_detection"]


def test_its_edited_table_is_kept_and_its_plots_are_known(results):
    edited = (results / "modes.csv").read_text().replace("giant,", "GIANT,", 1)
    (results / "modes.csv").write_text(edited)
    (results / "plots").mkdir()
    for name in ("giant_echelle.png", "dwarf_echelle.pdf", "for_my_talk.png"):
        Figure(figsize=(1, 1)).savefig(results / "plots" / name)
    give_verdict(results.parent, "dwarf", teff=6300)
    assert "modes.csv was edited" in pbpca("collect", results).output
    assert (results / "modes.csv").read_text() == edited
    assert "p_right" in rows(results / "stars.csv")[0]
    assert {path.name for path in (results / "plots").glob("[!.]*")} == {"giant_echelle.png", "for_my_talk.png"}


def test_only_run_fits_again(results, bare_project, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TROUBLE", str(bare_project.trouble))
    monkeypatch.setattr(pipeline, "run_stage", cheap_fits.run_stage)
    done = pbpca("run", results.parent / "survey.yaml", "-o", results, "-j", 1, "--only", "giant")
    assert done.exit_code == 0
    assert [round(float(row["dnu"] or 0)) for row in rows(results / "stars.csv")] == [10, 84, 0]


def test_a_prior_table_takes_no_star_that_was_rejected_since_the_run(results):
    give_verdict(results.parent, "giant", reject=True)
    said = pbpca("prior", "build", results, "-o", results.parent / "prior.npz").output
    assert "1 added" in said
    assert "1 rejected" in said
