"""What each release stored opens whole, and gives the numbers that it holds."""

import csv
import json
import shutil

import h5py
import numpy as np
import pytest

from pbpca import api, pipeline
from pbpca.output.diff import diff_catalogues
from pbpca.prior.table import load_table
from pbpca.records.observations import STAGES
from pbpca.store import StoredDiagnostics, read_star
from tests.batch import cheap_fits
from tests.batch.conftest import bare_project  # noqa: F401
from tests.output.samples import give_verdict, pbpca
from tests.stored import RELEASES, STORED, copy_of_release

STAR_FILES = sorted(STORED.glob("*/results/stars/*.h5"))


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def results(tmp_path, release):
    return copy_of_release(tmp_path, release)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def assert_holds_the_released_numbers(results, release):
    for table in (STORED / release / "results").glob("*.csv"):
        released, now = rows(table), rows(results / table.name)
        assert [{column: row[column] for column in released[0]} for row in now] == released


def assert_holds(record, group):
    for name, value in json.loads(group.attrs["values"]).items():
        np.testing.assert_equal(getattr(record, name), value)
    for name, node in group.items():
        if isinstance(node, h5py.Group):
            assert_holds(getattr(record, name), node)
        else:
            np.testing.assert_array_equal(np.asarray(getattr(record, name)).astype(node.dtype), node[()])


@pytest.mark.parametrize("path", STAR_FILES, ids=lambda path: f"{path.parents[2].name}-{path.stem}")
def test_a_stars_file_opens_whole(path):
    result = read_star(path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(result.spectrum.power, file["spectrum/power"])
        assert (result.lightcurve is not None) == ("spectrum/lightcurve" in file)
        for stage in (stage for stage in STAGES[1:] if "results" in file[stage].attrs):
            fit, group = getattr(result, stage), file[stage]
            stored = json.loads(group.attrs["results"])
            np.testing.assert_equal(dict(fit.values), stored["values"])
            assert (fit.labels, list(fit.flags)) == (stored["labels"], stored["flags"])
            assert fit.diagnostics.known() | fit.diagnostics.retired == stored.get("diagnostics", {})
            np.testing.assert_array_equal(fit.posterior.samples, group["posterior"])
            for name in group["modes"].dtype.names:
                np.testing.assert_allclose(getattr(fit.modes, name), group["modes"][name], atol=1e-10, rtol=0)
            assert fit.arrays.keys() >= group["arrays"].keys()
            if "record" in group:
                assert_holds(fit.record, group["record"])


def test_a_diagnostic_that_is_no_longer_declared_is_kept(tmp_path):
    path = shutil.copy(STORED / "0.2.0/results/stars/giant.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        stored = json.loads(file["peakbag"].attrs["results"])
        stored["diagnostics"]["of_another_release"] = 2.5
        file["peakbag"].attrs["results"] = np.bytes_(json.dumps(stored))
    api.open_star(path).save(tmp_path / "again.h5")
    result = read_star(tmp_path / "again.h5")
    assert isinstance(result.peakbag.diagnostics, StoredDiagnostics)
    assert result.peakbag.diagnostics.retired["of_another_release"] == 2.5
    assert result.diagnostics.rhat == stored["diagnostics"]["rhat"]


@pytest.mark.parametrize("lost", [(), ("data",), ("survey.yaml",), ("data", "survey.yaml")])
def test_the_catalogue_is_that_of_the_release_wherever_the_folder_goes(results, release, lost):
    for name in lost:
        shutil.move(results.parent / name, results.parent / f"lost-{name}")
    statuses = [row["status"] for row in rows(results / "stars.csv")]
    done = pbpca("collect", results)
    assert done.exit_code == ("failed" in statuses)
    assert ("Could not check the survey" in done.output) == ("survey.yaml" in lost)
    assert ("Could not check the data" in done.output) == bool(lost)
    assert_holds_the_released_numbers(results, release)
    assert not any(diff_catalogues(STORED / release / "results", results).values())
    status = json.loads(pbpca("status", results, "--json").stdout)
    assert all(status[name] == statuses.count(name) for name in ("ok", "no_detection", "failed"))
    assert status["outdated"] == status["done"]


def test_every_output_shows_it(results, release):
    released = [row for row in rows(results / "modes.csv") if row["id"] == "dwarf"]
    star = api.open_star(results, "dwarf")
    assert list(star.modes["nu"]) == pytest.approx([float(row["nu"]) for row in released], abs=1e-6)
    assert np.median(star.posterior("peakbag")["nu_20"]) == pytest.approx(float(released[20]["nu"]), abs=1)
    assert np.sqrt(star.frequency_covariance.diagonal()) == pytest.approx(np.asarray(star.modes["nu_err"]), rel=0.3)

    fitted = list((STORED / release / "results/stars").iterdir())
    drawn = api.plot(results, kinds="spectrum", jobs=1)
    assert (len(drawn.files), drawn.failed) == (len(fitted), [])
    assert api.report(results, jobs=1).failed == []
    for file_format in ("basta", "aims", "latex", "fits"):
        summary = api.export(results, file_format, results.parent / file_format)
        assert (summary.stars, summary.kept) == (2, [])
    assert "2 added" in pbpca("prior", "build", results, "-o", results.parent / "new.npz").output
    for path in fitted:
        assert (results / "stars" / path.name).read_bytes() == path.read_bytes()


def test_the_ratios_of_the_first_format_are_those_that_it_stored(tmp_path):
    results = copy_of_release(tmp_path, "0.1.0")
    star = api.open_star(results, "dwarf")
    stored, r02 = star.result.peakbag.arrays, star.ratios["kind"] == "r02"
    assert r02.sum() >= 3
    assert list(star.ratios["value"][r02]) == pytest.approx(stored["ratio"][stored["ratio_kind"] == 2], abs=2e-3)
    assert np.sqrt(star.frequency_covariance.diagonal()) == pytest.approx(np.asarray(star.modes["nu_err"]))
    assert 1 not in api.open_star(results, "giant").ratios["l"]


def test_a_prior_table_of_a_release_opens_and_serves():
    path = STORED / "0.2.0/prior.npz"
    table = load_table(path)
    assert (len(table.ids), table.ids[-1]) == (545, "giant")
    assert (10 ** table["dnu"][-1], table.dpi1[-1]) == pytest.approx((13.035, 83.785), abs=0.01)
    assert "\ngiant " in pbpca("prior", "show", "--numax", 149.6, "--prior", path, "--list", 100).output
    assert pbpca("predict", "--numax", 150, "--prior", path).exit_code == 0


@pytest.mark.parametrize("change", [{"teff": 5500}, {"clip": 3}, {"peakbag": {"samples": 200}}, {"radial": 150.0}])
def test_a_change_since_the_release_makes_its_star_stale(results, change):
    give_verdict(results.parent, "giant", **change)
    assert list(api.read_catalogue(results)[0]["status"][:3]) == ["stale", "ok", "no_detection"]


def test_its_edited_table_is_kept(results):
    edited = (results / "modes.csv").read_text().replace("giant,", "GIANT,", 1)
    (results / "modes.csv").write_text(edited)
    give_verdict(results.parent, "dwarf", teff=6300)
    assert "modes.csv was edited" in pbpca("collect", results).output
    assert (results / "modes.csv").read_text() == edited
    assert rows(results / "stars.csv")[1]["status"] == "stale"


def test_only_run_fits_again(results, bare_project, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TROUBLE", str(bare_project.trouble))
    monkeypatch.setattr(pipeline, "run_stage", cheap_fits.run_stage)
    done = pbpca("run", results.parent / "survey.yaml", "-o", results, "-j", 1, "--only", "giant")
    assert done.exit_code == 0
    assert [round(float(row["dnu"] or 0)) for row in rows(results / "stars.csv")[:3]] == [10, 84, 0]
    with h5py.File(results / "stars/giant.h5") as file:
        assert file.attrs["format_version"] == 3


def test_a_prior_table_takes_no_star_that_was_rejected_since_the_run(results):
    give_verdict(results.parent, "giant", reject=True)
    said = pbpca("prior", "build", results, "-o", results.parent / "new.npz").output
    assert "1 added" in said
    assert "1 rejected" in said


def test_reading_leaves_it_as_its_release_can_read_it(results, release):
    give_verdict(results.parent, "giant", reject=True)
    assert api.export(results, "ecsv", results.parent / "tables").stars == 1
    give_verdict(results.parent, "dwarf", teff=5000)
    released = [float(row["nu"]) for row in rows(results / "modes.csv")]
    assert list(api.read_catalogue(results, as_run=True)[1]["nu"]) == pytest.approx(released)
    for path in (path for path in results.rglob("*") if path.is_file()):
        assert path.read_bytes() == (STORED / release / path.relative_to(results.parent)).read_bytes()


def test_stars_are_named_by_a_column_of_the_catalogue(results, tmp_path):
    stars, _ = api.read_catalogue(results)
    named = stars["id"][stars["status"] == "ok"]
    api.export(results, "aims", tmp_path / "out", named)
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.aims")) == sorted(named)
    assert len(api.plot(results, named, kinds="widths", jobs=1).files) == len(named)
    with pytest.raises(api.InputError, match="names no star"):
        api.export(results, "aims", tmp_path / "out", named[:0])


def test_a_summary_goes_when_other_solar_values_change_its_mass(tmp_path):
    results = copy_of_release(tmp_path)
    (summary,) = api.plot(results, "giant", kinds="summary").files
    pbpca("collect", results)
    assert summary.exists()
    survey = results.parent / "survey.yaml"
    survey.write_text(survey.read_text().replace("settings:", "settings:\n  solar: {numax: 3000}"))
    pbpca("collect", results)
    assert not summary.exists()
