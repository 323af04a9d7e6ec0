"""The report of a fitted survey, in Chromium, from a copy of its folder."""

import shutil

import numpy as np
import pytest
import yaml
from selenium.webdriver.common.keys import Keys

from pbpca import api, simulate
from pbpca.output.numbers import with_error
from pbpca.output.plots.view import StarView
from tests.output.samples import BROKEN, GIANT, SILENT, copy_of_survey, pbpca
from tests.stored import copy_of_release

SHORT_RUNS = [f"KIC {number}" for number in range(101, 125)]
MISLED, REJECTED, OUTLIERS, HOT, MOVING = SHORT_RUNS[0], SHORT_RUNS[1], SHORT_RUNS[18:20], SHORT_RUNS[4], SHORT_RUNS[12]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def results(browser, tmp_path_factory):
    """The three stars that other tests share, and 24 giants of 80 days."""
    folder, rng = tmp_path_factory.mktemp("survey"), np.random.default_rng(8)
    results = copy_of_survey(folder)
    survey = yaml.safe_load((folder / "survey.yaml").read_text())
    for name, numax in zip(SHORT_RUNS, np.linspace(60, 190, len(SHORT_RUNS)).tolist(), strict=True):
        odd = {"dnu": 1.2 * 0.263 * numax**0.772} if name in OUTLIERS else {}
        star = simulate.draw_star("RGB", numax, rng, **odd)
        spectrum = simulate.make_spectrum(star, rng, days=80)
        np.savetxt(folder / f"{name}.txt", np.column_stack([spectrum.frequency, spectrum.power]))
        given = {MISLED: {"numax": 1.6 * numax}, REJECTED: {"reject": True}, HOT: {"teff": 5050}, MOVING: {"rv": 300}}
        known = {"numax": numax, "teff": 4700} | odd | given.get(name, {})
        survey["targets"].append({"id": name, "spectrum": f"{name}.txt"} | known)
    (folder / "survey.yaml").write_text(yaml.safe_dump(survey))
    pbpca("run", folder / "survey.yaml", "-o", results, "-j", 1)
    assert pbpca("report", results, "-j", 1).exit_code == 0
    shutil.copytree(results / "report", folder / "a copy #1")
    return results


@pytest.fixture(scope="module")
def stars(results):
    return api.read_catalogue(results)[0]


@pytest.fixture(scope="module")
def report(results):
    return results.parent / "a copy #1"


def strongest(results, star, l):
    modes = api.open_star(results, star).modes
    modes = modes[(modes["l"] == l) & (modes["p_detect"] >= 0.9)]
    return modes[modes["amplitude"].argmax()]


def test_each_count_is_a_link_to_its_stars(user, stars):
    judged = stars[(stars["status"] == "ok") & (stars["id"] != REJECTED)]
    groups = {
        "good": set(judged["id"][judged["flags"] == ""]),
        "flagged": set(judged["id"][judged["flags"] != ""]),
        "undetected": {SILENT},
        "failed": {BROKEN},
        "rejected": {REJECTED},
    }
    user.open()
    assert user.texts("#groups a") == ["all 27", *(f"{name} {len(members)}" for name, members in groups.items())]
    assert set(user.listed()[: len(groups["flagged"])]) == groups["flagged"] >= {MISLED}
    for name, members in groups.items():
        user.follow(f"{name} {len(members)}")
        user.wait(lambda members=members: set(user.listed()) == members)


def test_a_flag_has_its_cause_value_threshold_and_remedy_at_the_top(user, results):
    findings = api.open_star(results, MISLED).result.findings
    finding = next(each for each in findings if each.flag == "numax_conflict")
    user.open(star=MISLED)
    numbers = f"({finding.cause} is {finding.value:.4g}, above {finding.threshold:.4g})"
    for part in (finding.flag, finding.doubt, finding.remedy, numbers):
        assert user.text("#findings").count(part) == 1
    assert user.is_on_screen(user.find("#findings"))


def test_the_view_outlasts_a_visit_and_the_keys_step_through_it(user, stars):
    inside = stars[(stars["numax"] > 100) & (stars["numax"] < 200)]
    order = list(inside["id"][np.argsort(-inside["dnu"])])
    user.open()
    user.filter("100<numax<200")
    for expected in (order[::-1], order):
        user.follow("dnu (")
        user.wait_for_list(expected)
    user.follow(order[1])
    user.wait_for_star(order[1])
    for key, index in ((Keys.RIGHT, 2), (Keys.RIGHT, 3), (Keys.LEFT, 2)):
        user.press(key)
        user.wait_for_star(order[index])
    user.browser.refresh()
    user.wait_for_star(order[2])
    assert user.text("#position") == f"3 of {len(order)}"
    user.follow("Next")
    user.wait_for_star(order[3])
    user.browser.back()
    user.wait_for_list(order)
    assert user.find("#filter").get_property("value") == "100<numax<200"


def test_the_table_turns_its_pages_and_sorts_empty_cells_last(user):
    for sort in ("numax", "-numax"):
        user.open(sort=sort)
        user.follow("Next page")
        user.wait(lambda: set(user.listed()) == {SILENT, BROKEN})
    user.follow(SILENT)
    user.wait_for_star(SILENT)
    user.press(Keys.ESCAPE)
    user.wait(lambda: user.texts("#stars .selected .name") == [SILENT])


def test_the_spectrum_zooms_to_every_bin_and_tells_a_modes_values(user, results):
    star, mode = api.open_star(results, GIANT), strongest(results, GIANT, 0)
    nu, spectrum = float(mode["nu"]), star.result.spectrum
    user.open(star=GIANT)
    whole = user.axis("#spectrum")
    user.point_at("#spectrum", (nu - 3, None), (nu + 3, None)).perform()
    assert user.axis("#spectrum") == pytest.approx([nu - 3, nu + 3], abs=0.3)
    drawn_nu, drawn = user.ask("page.charts.spectrum.plot.data.slice(0, 2)")
    first = np.abs(spectrum.frequency - drawn_nu[0]).argmin()
    np.testing.assert_allclose(drawn_nu, spectrum.frequency[first:][: len(drawn)], atol=1e-4)
    np.testing.assert_allclose(drawn, spectrum.power[first:][: len(drawn)], rtol=1e-3)
    user.point_at("#spectrum", (nu, None)).perform()
    assert user.text("#tip").startswith(f"l=0 n={mode['n']:.0f}")
    for name in ("nu", "width", "amplitude"):
        assert f"{name} {with_error(mode[name], mode[f'{name}_err'])}" in user.text("#tip")
    user.point_at("#spectrum", (nu, None)).double_click().perform()
    assert user.axis("#spectrum") == whole


def test_the_echelle_refolds_and_zooms(user, results):
    nu, error = map(float, strongest(results, GIANT, 0)["nu", "nu_err"])
    user.open(star=GIANT)
    picture = user.ask("document.querySelector('#echelle canvas').toDataURL()")
    user.type("#dnu", "12.5")
    left, right = user.axis("#echelle")
    assert right - left == pytest.approx(12.5)
    assert user.ask("document.querySelector('#echelle canvas').toDataURL()") != picture
    x = (nu - left) % 12.5 + left
    user.point_at("#echelle", (x, nu)).perform()
    assert with_error(nu, error) in user.text("#tip")
    user.point_at("#echelle", (left + 2, nu - 20), (left + 6, nu + 20)).perform()
    assert user.axis("#echelle") == pytest.approx([left + 2, left + 6], abs=0.1)
    assert user.axis("#echelle", "y") == pytest.approx([nu - 20, nu + 20], abs=1)
    user.find("#dnu-slider").send_keys(Keys.END)
    assert np.ptp(user.axis("#echelle")) == pytest.approx(1.05 * 12.5)


def test_a_multiplet_in_the_plot_of_splittings_tells_its_values(user, results):
    star = api.open_star(results, GIANT).result
    rows, zeta = StarView(star).multiplets
    row = np.flatnonzero(rows)[zeta[rows].argmin()]
    user.open(star=GIANT)
    user.point_at("#more-plots > :nth-child(2)", (zeta[row], star.modes.splitting[row])).perform()
    assert f"splitting {with_error(star.modes.splitting[row], star.modes.splitting_err[row])}" in user.text("#tip")


def test_a_moving_stars_spectrum_is_in_the_frame_of_its_modes(user, results):
    seen = api.open_star(results, MOVING).result.spectrum
    user.open(star=MOVING)
    nu, power = map(np.array, user.ask("page.charts.spectrum.plot.data.slice(0, 2)"))
    same_bin = np.abs(seen.power - power.max()).argmin()
    assert nu[power.argmax()] / seen.frequency[same_bin] == pytest.approx(1 + 300 / 299_792, abs=1e-5)


def test_a_point_of_the_ensemble_opens_its_star(user, stars):
    user.open(filter="outlier=dnu")
    assert set(user.listed()) == set(OUTLIERS)
    star = stars[stars["id"] == user.listed()[0]][0]
    user.point_at("#ensemble > :first-child", (star["numax"], star["dnu"])).click().perform()
    user.wait_for_star(star["id"])
    assert "this dnu at this numax" in user.text("#findings")


def test_the_filter_matches_or_says_that_it_has_not_understood(user, stars):
    user.open()
    for text in ("KIC4448777", "kic 004448777", "id=KIC4448777", "numax >= 200, -failed"):
        assert user.filter(text) == [GIANT], text
    assert set(user.filter("100<numax<200")) == set(stars["id"][(stars["numax"] > 100) & (stars["numax"] < 200)])
    assert user.filter("teff>5000") == user.filter("5000 < Teff") == [HOT]
    assert "5050" in user.texts("#stars td")
    assert user.filter("<SCRIPT>") == [SILENT]
    assert set(user.filter("numax=none")) == set(user.filter("group=failed,undetected")) == {SILENT, BROKEN}
    assert (user.filter("numax>9000"), user.text("#found")) == ([], "0 of 27 stars")
    for text in ("tef>5000", "numax>high", "numax>", "state>3", "numax<1<2", "RGB or CHeB"):
        assert user.filter(text) == []
        assert user.text("#found").startswith("Not understood"), text


def test_a_verdict_and_a_failures_cause_are_on_screen_and_stay_text(user, stars):
    cause = stars["message"][stars["id"] == BROKEN][0]
    assert len(cause) > 60
    user.open(filter="group=failed,rejected")
    for selector, text in ((".why div:last-child", cause), ("td.rejected", "rejected")):
        assert user.text(f"#stars {selector}") == text
        assert user.is_on_screen(user.find(f"#stars {selector}"))
    assert user.listed() == [BROKEN, REJECTED]
    user.follow(BROKEN)
    user.wait_for_star(BROKEN)
    assert user.text("#findings") == cause
    user.press(f"t{MARKUP}{Keys.ENTER}")
    assert user.save()[1] == {BROKEN: {"note": MARKUP}}
    assert not user.texts("main img, main script, h1 *, .name b")


def test_the_modes_header_stays_and_the_undetected_say_so(user, results):
    modes = api.open_star(results, GIANT).modes
    user.open(star=GIANT)
    remarks = user.texts("#modes td:last-child")
    assert ["not detected" in text for text in remarks] == list(modes["p_detect"][np.argsort(modes["nu"])] < 0.9)
    user.ask("document.querySelector('#modes tbody tr:last-child').scrollIntoView({block: 'end'})")
    assert not user.is_on_screen(user.find("#modes tbody tr"))
    assert user.is_on_screen(user.find("#modes th"))


def test_marks_outlast_the_page_can_be_taken_back_and_load_elsewhere(user, results):
    user.open(star=GIANT)
    user.press("a.x.y")
    user.browser.refresh()
    user.wait_for_star(GIANT)
    assert user.text("#marked") == "1 star marked, 1 not saved"
    file, saved = user.save()
    assert (saved[GIANT]["accept"], len(saved[GIANT]["accept_modes"]), len(saved[GIANT]["reject"])) == (True, 1, 1)
    assert "not saved" not in user.text("#marked")
    user.push("rejected")
    user.push("accepted")
    user.press("a")
    assert user.text("#marked") == "0 stars marked, 1 not saved"
    user.ask("localStorage.clear()")
    user.open(filter="mark=accepted")
    user.find("#loaded").send_keys(str(results / "stars.csv"))
    user.wait(lambda: "is not a file of marks" in user.text("#notice"))
    user.find("#loaded").send_keys(str(file))
    user.wait_for_list([GIANT])
    assert user.save()[1] == saved


@pytest.mark.parametrize("width", [1400])
def test_marked_corrections_reach_the_refitted_catalogue(user, results, tmp_path):
    shutil.copytree(results.parent, tmp_path / "project")
    survey, results = tmp_path / "project/survey.yaml", tmp_path / "project/results"
    user.report = results / "report"
    swapped, edited = SHORT_RUNS[-1], SHORT_RUNS[-2]
    before = api.open_star(results, swapped).result
    rival, radial, quadrupole = (
        before.identify.record.rival,
        strongest(results, edited, 0),
        strongest(results, edited, 2),
    )

    user.open(star=MISLED)
    user.press("a")
    user.open(star=HOT)
    user.push("Reject")
    user.open(star=swapped)
    user.push("Take the rival ridge")
    user.open(star=edited)
    user.point_at_mode(quadrupole).click().perform()
    user.press("1")
    user.point_at_mode(radial).click().perform()
    user.push("Reject mode")
    user.point_at("#spectrum", (radial["nu"] + 1.5, None)).key_down(Keys.SHIFT).click().key_up(Keys.SHIFT).perform()
    user.push("l=3")
    file, saved = user.save()
    relabelled, added = saved[edited]["modes"]
    assert relabelled == {"l": 1, "nu": pytest.approx(quadrupole["nu"])}
    assert added == {"l": 3, "nu": pytest.approx(radial["nu"] + 1.5, abs=0.3)}

    shutil.copy(file, survey.parent)
    written = f"{survey.read_text()}review: {file.name}\n"
    survey.write_text(written)
    untouched = (results / "stars/KIC4448777.h5").stat().st_mtime_ns
    pbpca("run", survey, "-o", results, "-j", 1)
    assert (survey.read_text(), (results / "stars/KIC4448777.h5").stat().st_mtime_ns) == (written, untouched)
    stars, modes = api.read_catalogue(results)
    verdicts = dict(zip(stars["id"], stars["verdict"], strict=True))
    assert (verdicts[MISLED], verdicts[HOT]) == ("accepted", "rejected")

    def mode_near(star, nu, **wanted):
        own = modes[(modes["id"] == star) & (np.abs(modes["nu"] - nu) < 0.5)]
        return any(all(mode[name] == value for name, value in wanted.items()) for mode in own)

    assert saved[swapped]["radial"] == pytest.approx(rival[np.abs(rival - before.values["numax"]).argmin()], abs=1e-3)
    # The rival is a smooth pattern, and the fitted mode moves from it to the nearest peak.
    refitted = modes[modes["id"] == swapped]
    assert refitted["l"][np.abs(refitted["nu"] - saved[swapped]["radial"]).argmin()] == 0
    assert not any(mode_near(swapped, nu, l=0) for nu in before.modes.nu[before.modes.l == 0])
    assert mode_near(edited, radial["nu"], l=0, verdict="rejected")
    assert mode_near(edited, relabelled["nu"], l=1, source="user")
    assert mode_near(edited, added["nu"], l=3, source="user")

    # In a second sitting, with an empty browser, a new save keeps the first one's marks.
    assert pbpca("report", results, "-j", 1).exit_code == 0
    user.ask("localStorage.clear()")
    user.open(star=GIANT)
    user.press("r")
    assert user.save()[1] == saved | {GIANT: {"reject": True}}


@pytest.mark.parametrize("width", [1400])
def test_the_results_of_the_first_release_are_drawn_whole(user, tmp_path):
    results = copy_of_release(tmp_path / "release")
    user.report = api.report(results, jobs=1).page.parent
    for star in ("giant", "dwarf", "silent"):
        user.open(star=star)
        assert len(user.texts("#modes tbody tr")) == len(api.open_star(results, star).modes)
        assert user.find("#spectrum canvas").is_displayed()
