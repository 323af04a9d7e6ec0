import csv
import re
import sys
from dataclasses import replace
from types import ModuleType
from xml.etree import ElementTree

import numpy as np
import pytest
from astropy import units
from astropy.table import Table
from astropy.units import cds

from pbpca.api import Star
from pbpca.cli.outputs import EXPORT_FORMATS
from pbpca.output.export.folder import FORMATS
from pbpca.records.mode_table import SOURCES
from pbpca.records.observations import Measured
from pbpca.records.results import Fit
from tests.output.samples import GIANT, copy_of_survey, give_verdict, made_up, pbpca


def read_fre(folder, stem):
    assert (folder / f"{stem}.fre").read_text().startswith("# order degree frequency error\n")
    rows = np.genfromtxt(folder / f"{stem}.fre", names=True, dtype=None)
    return rows["degree"], rows["frequency"], rows["error"]


def read_xml(folder, stem):
    modes = ElementTree.parse(folder / f"{stem}.xml").findall("mode")
    keys = (("degree", "value"), ("frequency", "value"), ("frequency", "error"))
    return [[float(mode.find(tag).get(key)) for mode in modes] for tag, key in keys]


def read_aims(folder, stem):
    lines = (folder / f"{stem}.aims").read_text().splitlines()
    return np.loadtxt([line for line in lines if line[0].isdigit()], unpack=True, usecols=(0, 2, 3))


def read_mesa(folder, stem):
    text = (folder / f"{stem}.inlist").read_text()
    opening, *lines, closing = (line for line in text.splitlines() if line and not line.startswith("!"))
    assert (opening, closing) == ("&astero_search_controls", "/")
    given = {
        name: float(value.replace("d", "e"))
        for name, _, value in map(str.split, lines)
        if value[-2:] == "d0" or value.isdigit()
    }
    places = [(l, i + 1) for l in range(4) for i in range(int(given[f"nl({l})"]))]
    return np.transpose([(l, given[f"freq_target({l},{i})"], given[f"freq_sigma({l},{i})"]) for l, i in places])


def read_table(table):
    assert table["nu"].unit == table["nu_err"].unit == units.uHz
    return table["l"], table["nu"], table["nu_err"]


def read_latex(folder, stem):
    rows = re.findall(
        r"^\S+ & \$(\d)\$ & (?:\S+ & )*\$(\S+) \\pm (\S+)\$", (folder / f"{stem}_modes.tex").read_text(), re.M
    )
    return np.array(rows, float).T


READERS = [
    ("basta", read_fre),
    ("basta", read_xml),
    ("aims", read_aims),
    ("mesa", read_mesa),
    ("ecsv", lambda folder, _: read_table(Table.read(folder / "modes.ecsv"))),
    ("fits", lambda folder, _: read_table(Table.read(folder / "catalogue.fits", hdu="MODES"))),
    ("latex", read_latex),
    ("mrt", lambda folder, _: read_table(Table.read(folder / "modes.mrt", format="ascii.mrt"))),
]


def test_the_command_offers_every_format():
    assert EXPORT_FORMATS == FORMATS == tuple(dict(READERS))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("file_format", "read"), READERS)
def test_each_format_reads_back_in_the_stars_frame(export, tmp_path, file_format, read):
    star = made_up("KIC 12", rv=Measured(300), extra={"nu": [107.123456, 106.5], "n": [-98, -99]})
    export([star], file_format)
    expected = star.modes[star.modes.p_detect >= 0.9]
    expected = expected[np.argsort(expected.nu)]
    l, nu, error = np.array(read(tmp_path / "out", "KIC12"))
    order, shift = np.argsort(nu), 1 + 300 / 299792.458
    assert l[order].tolist() == expected.l.tolist()
    rounding = {"latex": 0.05, "mrt": 0.005}.get(file_format, 1e-5)
    assert np.all(np.abs(nu[order] - shift * expected.nu) < rounding * expected.nu_err + 1e-4)
    assert error[order] == pytest.approx(shift * expected.nu_err, rel=rounding)


@pytest.fixture
def fileio(monkeypatch):
    monkeypatch.setitem(sys.modules, "basta.distances", ModuleType("distances"))  # it wants dust maps; no reader does
    return pytest.importorskip("basta.fileio", reason="needs BASTA: `pip install --no-deps basta==1.5.4`")


class OneIsANumber(np.ndarray):
    """BASTA assigns an array of one element to a number, which NumPy has ceased to allow."""

    def __getitem__(self, key):
        found = super().__getitem__(key)
        return found.item() if found.size == 1 else found


def dwarf():
    orders = np.arange(8, 13)
    dipoles = {"nu": 10 * (orders + 1.68) + 0.03 * np.sin(orders), "n": orders}
    return made_up("KIC 12", extra=dipoles, more_labels={"dipole_model": "asymptotic"}, feh=Measured(-0.3, 0.08))


def test_basta_reads_the_frequencies_covariance(export, tmp_path, fileio):
    star = dwarf()
    export([star], "basta")
    _, (nu, _), covariance = fileio.read_freq(str(tmp_path / "out/KIC12.xml"), covarfre=True)
    rows = abs(nu[:, None] - star.modes.nu).argmin(axis=1)
    assert covariance == pytest.approx(star.peakbag.arrays["nu_covariance"][np.ix_(rows, rows)], rel=1e-6)
    assert (tmp_path / "out/stars.ascii").read_text().splitlines()[1].startswith("KIC12 4750 80 -0.3 0.08 10 0.012")


@pytest.mark.parametrize("sequence", ["r02", "r01", "r10", "r012"])
def test_basta_reads_the_ratios_that_it_would_compute(export, tmp_path, fileio, sequence):
    export([dwarf()], "basta")
    path = str(tmp_path / "out/KIC12.xml")
    orders, observed, covariance = fileio.read_freq(path, covarfre=True)
    # In BASTA 1.5.4 the public way to this reader passes it wrong arguments.
    ratios, of_ratios = fileio._read_precomputed_ratios_xml(path, sequence, orders, observed.view(OneIsANumber))

    def computed(nu):
        return fileio.freq_fit.compute_ratioseqs(orders, np.array([nu, observed[1]]), sequence)[0]

    assert ratios[0] == pytest.approx(computed(observed[0]), abs=1e-7)
    slopes = np.array([computed(observed[0] + step) - computed(observed[0]) for step in 1e-5 * np.eye(len(covariance))])
    assert of_ratios == pytest.approx(1e10 * slopes.T @ covariance @ slopes, abs=1e-3 * of_ratios.max())


def test_aims_gets_each_modes_order_and_the_metallicity(export, tmp_path):
    mixed = {"nu": [106.5, 107.3, 108.0], "n": [-99, -98, np.nan], "source": [SOURCES.index("mixed")] * 3}
    export([made_up("a", extra=mixed, feh=Measured(-0.3, 0.08))], "aims")
    lines = (tmp_path / "out/a.aims").read_text().splitlines()
    labels = [tuple(map(int, line.split()[:2])) for line in lines if line[0].isdigit()]
    assert labels == [*((0, n) for n in range(8, 13)), (1, -99), (1, -98), *((2, n) for n in range(7, 11))]
    assert "Fe_H -0.3 0.08" in lines
    assert "Set read_n = True" in lines[0]
    assert any(line.startswith("# 1 ? 108.0") for line in lines)


@pytest.mark.parametrize(("file_format", "read"), READERS)
def test_unexplained_peaks_stay_out_and_modelling_codes_get_the_pure_quadrupole(export, tmp_path, file_format, read):
    sources = [SOURCES.index("unexplained"), SOURCES.index("mixed")]
    extra = {"nu": [104.0, 100.3], "l": [1, 2], "n": [np.nan, -170], "n_g": [np.nan, 178], "source": sources}
    summary = export([made_up("a", extra=extra)], file_format)
    nu = np.round(np.array(read(tmp_path / "out", "a")[1]), 1)
    assert 104.0 not in nu
    assert (100.3 in nu) == (file_format in ("ecsv", "fits", "latex", "mrt"))
    assert np.sum(abs(nu - 100.75) < 0.2) == 1
    assert "1 mode, unexplained" in str(summary)


@pytest.mark.parametrize(
    ("power_unit", "exposure", "unit", "heading", "remark"),
    [
        ("ppm^2/uHz", 1765, "ppm", "(ppm)", None),
        ("ppm^2/uHz", 0, "ppm", "not corrected for the exposure", "not corrected for the exposure"),
        ("(m/s)^2/uHz", 60, "m / s", "(m/s)", "in m/s"),
        ("file", 1765, "None", "(relative)", "not in ppm"),
    ],
)
def test_every_output_says_what_its_amplitudes_are(export, tmp_path, power_unit, exposure, unit, heading, remark):
    star = made_up("a", more_labels={"power_unit": power_unit})
    star = replace(star, spectrum=replace(star.spectrum, exposure=exposure))
    said = str(export([star], "latex"))
    assert remark in said if remark else "amplitudes" not in said
    assert heading in (tmp_path / "out/a_modes.tex").read_text()
    export([star], "ecsv")
    tables = [Table.read(tmp_path / "out/modes.ecsv"), Table.read(tmp_path / "catalogue/catalogue.h5", path="modes")]
    expected = {"ppm": cds.ppm, "m / s": units.m / units.s, "None": None}[unit]
    for modes in (*tables, Star(star).modes, Star(star).summary):
        assert (modes["amplitude"].unit, set(modes["exposure_corrected"])) == (expected, {exposure > 0})
    assert all(modes["height"].unit == (expected and expected**2 / units.uHz) for modes in tables)


def test_a_mode_that_reads_as_detected_is_detected_in_every_output(export, tmp_path):
    star = made_up("a", extra={"nu": [106.5], "p_detect": [0.8999999999999995]}, values={"n_detected": 9})
    assert export([star], "mesa").modes == Star(star).summary["n_detected"][0] == 10
    assert np.sum(Star(star).modes["p_detect"] >= 0.9) == np.sum(star.modes.p_detect >= 0.9) == 10
    assert np.sum(Table.read(tmp_path / "catalogue/modes.csv")["p_detect"] >= 0.9) == 10


def test_basta_reads_both_files_itself(export, tmp_path, fileio):
    star = made_up("KIC 12", extra={"nu": [107.1, 106.5, 106.8]})
    export([star], "basta")
    ours = fileio.read_freq(str(tmp_path / "out/KIC12.xml"))
    assert np.sort(ours[1][0]) == pytest.approx(np.sort(star.modes.nu[star.modes.p_detect > 0.9]))
    fileio.freqs_ascii_to_xml(str(tmp_path / "out"), "KIC12")
    for mine, converted in zip(ours, fileio.read_freq(str(tmp_path / "out/KIC12.xml")), strict=True):
        np.testing.assert_array_equal(mine, converted)


def test_what_is_left_out_is_said_and_verdicts_come_first(export, tmp_path):
    stars = [
        made_up("good", reject=(92.0,), accept=(130.75,)),
        made_up("=flagged", flags=("nyquist",)),
        made_up("vouched", flags=("nyquist",), accept=True),
        made_up("refused", reject=True),
    ]
    summary = export(stars, "aims")
    assert {path.name for path in summary.files} == {"good.aims", "vouched.aims"}
    nu = read_aims(tmp_path / "out", "good")[1].round()
    assert 92 not in nu
    assert 131 in nu
    for said in ("18 modes of 2 stars", "flagged (see", ": refused", "1 mode, not detected", "1 mode, rejected"):
        assert said in str(summary)
    with (tmp_path / "out/left-out-aims.csv").open() as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["'=flagged", "refused"]
    everything = export(stars, "aims", flagged=True, undetected=True)
    assert (everything.stars, everything.modes, list(everything.stars_left_out)) == (3, 29, ["refused"])


def doubtful_stars():
    hump = Fit(values={"numax": 50.0, "numax_err": 2.0}, labels={"status": "ok"}, flags=("numax_only",))
    return [
        replace(dwarf(), peakbag=replace(dwarf().peakbag, flags=("ambiguous_ridge",))),
        replace(made_up("hump", radius=Measured(9, 0.4)), identify=hump, peakbag=None),
        made_up("twice", flags=("ambiguous_ridge", "teff_conflict")),
    ]


def test_a_star_whose_modes_are_in_doubt_gives_its_global_values_alone(export, tmp_path):
    summary = export(doubtful_stars(), "ecsv", covariances=True)
    stars = Table.read(tmp_path / "out/stars.ecsv")
    assert list(stars["id", "mass_from"].iterrows()) == [("KIC 12", "dnu"), ("hump", "radius")]
    assert stars["dnu"][0] == 10
    assert np.isnan([stars["epsilon"][0], stars["d02"][0]]).all()
    assert [len(Table.read(tmp_path / f"out/{name}.ecsv")) for name in ("modes", "ratios", "covariances")] == [0, 0, 0]
    assert "ridge is in doubt (see --include-flagged): KIC 12" in str(summary)
    assert export(doubtful_stars(), "aims").stars == 0
    assert export(doubtful_stars()[:1], "ecsv", flagged=True).modes == 14
    assert Table.read(tmp_path / "out/stars.ecsv")["epsilon"][0] == 1.2


def test_basta_gets_global_values_and_the_radius_that_a_mass_came_from(export, tmp_path):
    export(doubtful_stars(), "basta")
    assert not list((tmp_path / "out").glob("*.xml"))
    table = np.genfromtxt(tmp_path / "out/stars.ascii", names=True, dtype=None, encoding="ascii")
    assert table[["starid", "dnu", "numax"]].tolist() == [("KIC12", 10, 118), ("hump", -999.999, 50)]
    assert len(table.dtype.names) == 9
    table = np.genfromtxt(tmp_path / "out/stars-radius.ascii", names=True, dtype=None, encoding="ascii")
    assert table[["starid", "Teff", "numax", "radPhot", "radPhot_err"]].tolist() == ("hump", 4750, 50, 9, 0.4)


def test_modelling_codes_get_one_central_frequency_a_multiplet(export, tmp_path):
    nu = [105.7, 106.0, 106.3, 106.8, 107.4, 108.0, 109.0]
    extra = {"nu": nu, "n": [-99, -99, -99, -98, -98, -97, np.nan], "m": [-1, 0, 1, -1, 1, 1, np.nan]}
    summary = export([made_up("a", extra=extra)], "basta")
    rows = np.genfromtxt(tmp_path / "out/a.fre", names=True, dtype=None)
    assert rows[rows["degree"] == 1][["order", "frequency"]].tolist() == [(-99, 106.0), (-98, 107.1)]
    assert "3 modes, rotational components" in str(summary)
    assert "1 mode, mixed modes of unknown m" in str(summary)


@pytest.mark.parametrize(("state", "dipoles"), [("RGB", [116.9]), ("", [116.9]), ("CHeB", [106.6, 106.9, 116.9])])
def test_loose_peaks_of_a_fast_core_do_not_pass_for_central_frequencies(export, tmp_path, state, dipoles):
    extra = {"nu": [106.6, 106.9, 116.9], "source": [SOURCES.index(s) for s in ("candidate", "candidate", "p_mode")]}
    export([made_up("a", extra=extra, more_labels={"dipole_model": "none", "state": state})], "basta")
    rows = np.genfromtxt(tmp_path / "out/a.fre", names=True, dtype=None)
    assert rows["frequency"][rows["degree"] == 1].tolist() == dipoles


def test_basta_gets_ascending_orders_for_unnumbered_mixed_modes(export, tmp_path):
    export([made_up("a", extra={"nu": [106.5, 106.9, 107.3, 117.0]})], "basta")
    rows = np.genfromtxt(tmp_path / "out/a.fre", names=True, dtype=None)
    assert np.all(np.diff(rows["order"][rows["degree"] == 1]) > 0)
    assert rows["order"][rows["degree"] == 0].tolist() == [8, 9, 10, 11, 12]


def test_a_later_export_withdraws_rejected_and_removed_stars_but_no_edited_file(export, tmp_path, caplog):
    def files():
        return {path.stem for path in (tmp_path / "out").glob("*.inlist")}

    export(list(map(made_up, "abcde")), "mesa")
    (tmp_path / "out/b.inlist").write_text("my own")
    export([made_up("a", reject=True), made_up("b", reject=True), made_up("c"), made_up("d")], "mesa", ids={"c"})
    assert files() == {"b", "c", "d"}
    assert "b.inlist was edited" in caplog.text


@pytest.mark.parametrize("file_format", FORMATS)
def test_odd_names_stay_text_and_an_empty_export_is_no_error(export, tmp_path, file_format):
    summary = export([made_up("../é \\input{x} 5% & <b>")], file_format)
    assert all(path.parent == tmp_path / "out" and path.exists() for path in summary.files)
    if file_format == "latex":
        assert r"\textbackslash{}input\{x\} 5\% \& \textless{}b" in (tmp_path / "out/stars.tex").read_text()
    assert export([made_up("a", reject=True)], file_format).stars == 0


def test_a_verdict_in_the_survey_file_reaches_the_export_without_a_refit(tmp_path):
    results = copy_of_survey(tmp_path)
    fitted = (results / "stars/KIC4448777.h5").stat().st_mtime_ns
    command = ("export", results, "--format", "aims", "-o", tmp_path / "out", "--include-flagged")
    assert "status no_detection" in pbpca(*command).output
    l, before, _ = read_aims(tmp_path / "out", "KIC4448777")
    unwanted = before[l == 0][2]
    give_verdict(tmp_path, GIANT, reject=[round(float(unwanted), 2)])
    assert pbpca(*command).exit_code == 0
    assert set(before) - set(read_aims(tmp_path / "out", "KIC4448777")[1]) == {unwanted}
    assert "rejected" not in (results / "modes.csv").read_text()
    pbpca("collect", results)
    assert (results / "modes.csv").read_text().count("rejected") == 1
    assert (results / "stars/KIC4448777.h5").stat().st_mtime_ns == fitted
