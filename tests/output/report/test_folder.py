import json
from dataclasses import replace

import numpy as np
import pytest

from pbpca.basics import InputError
from pbpca.output.report import ensemble, folder, star_data
from pbpca.prior.table import load_table
from pbpca.store import read_star
from tests.output.samples import made_up, tables_of
from tests.stored import RELEASE


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Reports on made-up results, which have no spectra. `report.drawn` lists the stars that were asked for."""

    def run(results, **options):
        run.drawn = []
        tables = tables_of(results, tmp_path / "catalogue")
        return folder.write_report(
            *tables, tmp_path / "report", title="t", prior=load_table(), stored=lambda star, _: star, **options
        )

    monkeypatch.setattr(folder, "_draw", lambda star: run.drawn.append(star) or {})
    return run


def names_in(path):
    return {file.name for file in path.iterdir()}


def test_a_large_survey_draws_the_doubtful_and_only_what_has_changed(report, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LARGE_SURVEY", 2)
    a, b, c = made_up("a", flags=("nyquist",)), made_up("b"), made_up("c")
    assert (report([a, b, c]).pages_written, report.drawn) == (3, ["a"])
    assert (report([a, b, c, made_up("a longer name")]).pages_written, report.drawn) == (1, [])
    assert (report([a, b, c], marks={"B": {"radial": 92.0}}).pages_written, report.drawn) == (1, ["b"])
    assert (report([a, b, c], draw_every_star=True).pages_written, report.drawn) == (1, ["c"])
    assert (report([a, made_up("b", reject=(92.0,)), c]).pages_written, report.drawn) == (1, [])
    assert names_in(tmp_path / "report/stars") == {"a.js", "b.js", "c.js"}
    assert '"rejected"' in (tmp_path / "report/stars/b.js").read_text()


def test_a_foreign_file_stops_the_report_and_an_edited_one_is_kept(report, tmp_path):
    (tmp_path / "report").mkdir()
    (tmp_path / "report/index.html").write_text("mine")
    with pytest.raises(InputError, match=r"index\.html"):
        report([made_up("a")])
    assert (names_in(tmp_path / "report"), report.drawn) == ({"index.html"}, [])
    (tmp_path / "report/index.html").rename(tmp_path / "report/review.json")
    report([made_up("a")])
    (tmp_path / "report/static/report.css").write_text("edited")
    report([made_up("b")])
    assert (tmp_path / "report/static/report.css").read_text() == "edited"
    assert (tmp_path / "report/review.json").read_text() == "mine"
    assert names_in(tmp_path / "report/stars") == {"b.js"}


def test_a_star_that_cannot_be_drawn_is_named_and_tried_again(report, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(folder, "_draw", lambda _: {"problem": "damaged"})
        assert report([made_up("a")]).failed == ["a"]
    assert (report([made_up("a")]).failed, report.drawn) == ([], ["a"])


def test_a_target_tables_column_is_not_taken_for_one_of_the_pages_own(tmp_path):
    stars, modes = tables_of([made_up("a")], tmp_path / "catalogue")
    stars["group"] = ["NGC 6791"]
    folder.write_report(stars, modes, tmp_path / "report", title="t", prior=load_table(), stored=lambda *_: None)
    survey = json.loads((tmp_path / "report/survey.js").read_text().removeprefix("surveyLoaded(")[:-3])
    texts = {column["name"]: column.get("texts") for column in survey["columns"]}
    assert (texts["group"], texts["given_group"]) == (["good"], ["NGC 6791"])


def test_a_target_tables_catalogue_numbers_keep_every_digit(tmp_path):
    stars, modes = tables_of([made_up("a")], tmp_path)
    stars["tic"], stars["parallax"], stars["stage"] = 231663901.0, 1.25, ""
    folder.write_report(stars, modes, tmp_path / "report", title="t", prior=load_table(), stored=lambda *_: None)
    survey = json.loads((tmp_path / "report/survey.js").read_text().removeprefix("surveyLoaded(")[:-3])
    texts = {column["name"]: column.get("texts") for column in survey["columns"]}
    assert (texts["tic"], texts["parallax"]) == (["231663901"], None)


def test_the_longest_spectrum_stays_within_half_a_megabyte():
    dwarf = read_star(RELEASE / "results/stars/dwarf.h5")
    nu = np.linspace(*dwarf.spectrum.frequency[[0, -1]], 2_000_000)
    power = np.random.default_rng(0).exponential(size=nu.size)
    long_run = replace(dwarf, spectrum=replace(dwarf.spectrum, frequency=nu, power=power, weight=np.ones_like(nu)))
    assert 200_000 < len(json.dumps(star_data.drawn_parts(long_run))) < 400_000  # 500 modes take 90 kB more


def test_outliers_are_rare_in_the_prior_sample_and_wrong_values_are_caught():
    prior = load_table()
    names = ("numax", "dnu", "epsilon", "d02", "dpi1")
    stars = np.zeros(len(prior.ids), [(name + suffix, float) for name in names for suffix in ("", "_err")])
    stars["numax"], stars["dnu"], stars["d02"] = (10 ** prior[name] for name in ("numax", "dnu", "d02"))
    stars["epsilon"], stars["dpi1"] = prior["epsilon"], prior.dpi1
    assert all(off.mean() < 0.01 for off in ensemble.find_outliers(stars, prior).values())
    giants = stars[(stars["dnu"] > 10) & (stars["dnu"] < 15) & (stars["dpi1"] < 100)]
    for name, wrong in {
        "dnu": 2 * giants["dnu"],
        "epsilon": giants["epsilon"] - 0.5,
        "dpi1": 1.5 * giants["dpi1"],
    }.items():
        changed = giants.copy()
        changed[name] = wrong
        assert ensemble.find_outliers(changed, prior)[name].mean() > 0.9
