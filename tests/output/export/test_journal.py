import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from astropy.table import Table

from pbpca import __version__
from pbpca.api import InputError, Star
from pbpca.output.export import references
from pbpca.output.export.provenance import Origins, star_origin
from pbpca.records.observations import Measured
from pbpca.records.results import Fit
from tests.output.samples import made_up

ODD = "#\N{GREEK SMALL LETTER ALPHA} Cen & é_1"
IDENTIFY = {"model": "default", "prior_kind": "pca", "neighbours": 77, "latent": 5, "live_points": 333}
IDENTIFY |= {"min_p_oscillator": 0.65, "min_p_dnu": 0.95}


def provenance(prior="shipped", **identify):
    return {
        "identify": {"settings": IDENTIFY | identify, "prior": prior, "versions": {"pbpca": "0.1.7"}},
        "peakbag": {"settings": {"sweeps": 450}},
    }


def with_own_columns(star, **cells):
    return replace(star, target=replace(star.target, extra=cells))


def hump(name="hump"):
    fit = Fit(values={"numax": 50.0, "numax_err": 2.0}, labels={"status": "ok"}, flags=("numax_only",))
    return replace(made_up(name, radius=Measured(9, 0.4)), identify=fit, peakbag=None)


def silent():
    return replace(made_up("silent"), identify=Fit(labels={"status": "no_detection"}), peakbag=None)


def read_mrt(path):
    return Table.read(path, format="ascii.mrt")


@pytest.mark.filterwarnings("error")
def test_astropy_takes_back_every_cell_and_unit(export, tmp_path):
    stars = [made_up(ODD, values={"p_right": 1e-30}, feh=Measured(-0.3, 0.08)), hump()]
    export(stars, "mrt")
    export(stars, "ecsv")
    for name in ("stars", "modes"):
        read, whole = read_mrt(tmp_path / f"out/{name}.mrt"), Table.read(tmp_path / f"out/{name}.ecsv")
        assert {"id", "frame", "exposure_corrected"} < set(read.colnames)
        assert read["id"][0].encode().decode("unicode_escape") == ODD
        for column in read.colnames[1:]:
            assert read[column].unit == whole[column].unit
            if whole[column].dtype.kind == "U":
                assert np.ma.filled(read[column], "").tolist() == np.ma.filled(whole[column], "").tolist()
            else:
                cells = np.ma.filled(read[column].astype(float), np.nan).tolist()
                assert cells == pytest.approx(
                    list(whole[column]), rel=5e-3 if "_err" in column else 5e-5, abs=0, nan_ok=True
                )


def test_a_table_without_modes_can_be_read(export, tmp_path):
    export([hump()], "mrt")
    assert (len(read_mrt(tmp_path / "out/stars.mrt")), len(read_mrt(tmp_path / "out/modes.mrt"))) == (1, 0)


def test_a_target_tables_cells_come_back_as_they_were_given(tmp_path):
    cells = {"RA deg": "289.123456789", "gaia": "2052645379929910144", "note": "two\nlines"}
    Star(with_own_columns(made_up("a"), **cells)).export("mrt", tmp_path, columns=list(cells))
    assert list(read_mrt(tmp_path / "stars.mrt")[0]) == ["a", 289.123456789, cells["gaia"], r"two\nlines"]


def test_ecsv_takes_no_star_for_a_comment(export, tmp_path):
    names = ["#1", 'say "a"', "b"]
    export(list(map(made_up, names)), "ecsv")
    for table in ("stars", "modes"):
        assert list(dict.fromkeys(Table.read(tmp_path / f"out/{table}.ecsv")["id"])) == names


def test_latex_shows_a_target_tables_columns_under_their_own_names(tmp_path):
    cells = {"plx": "1.25", "plx_err": "0.03", "kind": "binary"}
    Star(with_own_columns(made_up("a"), **cells)).export("latex", tmp_path, columns=list(cells))
    lines = (tmp_path / "stars.tex").read_text().splitlines()
    assert r"Star & plx & plx\_err & kind \\" in lines
    assert r"a & $1.25$ & $0.03$ & binary \\" in lines


@pytest.mark.parametrize("file_format", ["mrt", "latex"])
def test_a_target_tables_text_is_not_taken_for_an_error(tmp_path, file_format):
    star = Star(with_own_columns(made_up("a"), cpu_s_err="unknown"))
    assert star.export(file_format, tmp_path, columns=["cpu_s"]).stars == 1


@pytest.mark.parametrize(
    ("file_format", "read"),
    [
        ("mrt", lambda folder, name: read_mrt(folder / f"{name}.mrt")),
        ("ecsv", lambda folder, name: Table.read(folder / f"{name}.ecsv")),
        ("fits", lambda folder, name: Table.read(folder / "catalogue.fits", hdu=name.upper())),
    ],
)
@pytest.mark.parametrize(
    ("columns", "of_stars", "of_modes"),
    [
        ("mass,id,dpi1,flags", "id,mass,dpi1,flags", None),
        ("numax,amplitude", "id,numax,amplitude", None),
        ("l,nu,amplitude", None, "id,l,nu,amplitude"),
        ("dnu,nu,modes.amplitude", "id,dnu", "id,nu,amplitude"),
    ],
)
def test_columns_are_chosen_by_table(export, tmp_path, file_format, read, columns, of_stars, of_modes):
    export([made_up("a")], file_format, columns=columns.split(","))
    for name, expected in (("stars", of_stars), ("modes", of_modes)):
        found = read(tmp_path / "out", name).colnames
        assert found == expected.split(",") if expected else len(found) > 10


def test_latex_sets_the_chosen_columns_with_their_errors(export, tmp_path):
    export([hump()], "latex", columns=["mass", "mass_err", "numax", "flags"])
    lines = (tmp_path / "out/stars.tex").read_text().splitlines()
    assert r"Star & $M$ & $\nu_\mathrm{max}$ & flags \\" in lines
    assert r"hump & $1.19 \pm 0.12$\rlap{$^\dagger$} & $50.0 \pm 2.0$ & numax\_only \\" in lines


@pytest.mark.parametrize(
    ("file_format", "cause"), [("mrt", "no column `nu_max`; did you mean `numax`"), ("basta", "has a fixed layout")]
)
def test_wrong_columns_are_refused_before_anything_is_written(export, tmp_path, file_format, cause):
    with pytest.raises(InputError, match=cause):
        export([made_up("a")], file_format, columns=["nu_max"])
    assert not (tmp_path / "out").exists()


def methods(folder):
    """The paragraph, and the keys of the bibliography, which must be the works that it cites."""
    text = " ".join((folder / "methods.md").read_text().split())
    keys = set(re.findall(r"@article\{(\w+),", (folder / "references.bib").read_text()))
    works = (work for work in vars(references).values() if isinstance(work, references.Work))
    assert keys == {work.key for work in works if re.search(rf"{work.names} \(?{work.year}", text)}
    return text, keys


@pytest.mark.parametrize("file_format", ["mrt", "latex"])
def test_the_methods_have_the_runs_settings_counts_and_release(export, tmp_path, file_format):
    stars = [made_up("a"), made_up("b", flags=("nyquist",)), made_up("c", reject=True), hump(), silent()]
    export(stars, file_format, provenance())
    text, keys = methods(tmp_path / "out")
    for said in (
        "5 targets with pbpca 0.1.7", "the 77 most similar", "5 principal", "333 live", "at least 0.65", "450 sweeps",
        r"in 4 stars, and measured $\Delta\nu$ in 3", "list 2 stars and 9 modes", "leave out 1 star",
        "or corrected 1 star",
    ):  # fmt: skip
        assert said in text
    always = {"Nielsen2023", "Nielsen2021", "Speagle2020"}
    assert keys == always | {"Shibahashi1979", "Kjeldsen1995", "Huber2011", "Guggenberger2016"}


def test_a_stage_that_most_stars_never_reached_has_its_settings_and_makes_no_exception():
    origins = Origins()
    for star in "ab":
        origins.add(star, star_origin({"identify": provenance()["identify"]}))
    origins.add("c", star_origin(provenance()))
    assert (origins.joined()["settings"]["peakbag"], origins.joined()["exceptions"]) == ({"sweeps": 450}, {})


def test_the_methods_cite_only_what_was_used(export, tmp_path):
    in_velocity = replace(hump(), spectrum=replace(hump().spectrum, unit="(m/s)^2/uHz"))
    export([in_velocity, made_up("a")], "mrt", provenance(prior="/home/me/own.npz", prior_kind="kde"), ids={"hump"})
    text, keys = methods(tmp_path / "out")
    assert keys == {"Nielsen2023", "Speagle2020", "Kjeldsen1995", "FredslundAndersen2019"}
    assert "1 target with" in text
    assert not re.search("principal|Markov|/home", text)


def test_the_methods_credit_the_catalogue_that_was_looked_up(export, tmp_path):
    export([made_up("a", origins={"teff": "TIC"}), made_up("b")], "mrt", provenance())
    text, keys = methods(tmp_path / "out")
    assert "For 1 star a temperature, radius or colour came from the TESS Input Catalog" in text
    assert "Stassun2019" in keys


def test_both_formats_share_the_methods_and_a_papers_own_bibliography_stays(export, tmp_path, caplog):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/references.bib").write_text("mine")
    for count, file_format in enumerate(("latex", "mrt", "latex"), 2):
        summary = export([made_up(f"star {k}") for k in range(count)], file_format)
        assert f"{count} targets" in (tmp_path / "out/methods.md").read_text()
        assert [path.read_text() for path in summary.kept] == ["mine"]
    assert "references.bib is not pbpca's" in caplog.text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX Live")
def test_the_latex_compiles_and_fits_the_page(export, tmp_path):
    values = {"dpi1": 83.777, "dpi1_err": 0.022, "epsilon_err": 0.0093, "d02_err": 0.046}
    export(
        [made_up(ODD), made_up("KIC 12345678", values=values, feh=Measured(-0.3, 0.08)), hump()], "latex", provenance()
    )
    tables = "".join(rf"\input{{{path.name}}}" for path in (tmp_path / "out").glob("*.tex"))
    (tmp_path / "out/paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{longtable}}\textwidth=180mm\begin{{document}}{tables}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    for command in ("pdflatex -halt-on-error paper", "bibtex paper", "pdflatex -halt-on-error paper"):
        done = subprocess.run(command.split(), cwd=tmp_path / "out", capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout
    assert b"Overfull" not in done.stdout


def test_the_citation_file_is_of_this_release():
    citation = yaml.safe_load((Path(__file__).parents[3] / "CITATION.cff").read_text())
    assert citation["version"] == __version__
    cited = (references.LATENT_SPACE, references.PBJAM, references.DYNESTY)
    assert [work["title"] for work in citation["references"]] == [work.title for work in cited]
