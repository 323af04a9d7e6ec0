import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import lightkurve
import numpy as np
import pytest
import yaml
from astropy import units
from astropy.table import Column, Table
from astropy.time import Time
from matplotlib.figure import Figure

from pbpca import api
from pbpca.records.mode_table import ModeTable
from pbpca.records.observations import LightCurve
from tests.output.samples import GIANT, copy_of_survey, giant, pbpca

STORED = Path(__file__).parent / "stored"
KNOWN = {"numax": 215, "until": "spectrum"}


@pytest.fixture(scope="module")
def curve():
    simulated = giant()[1]
    flux = 5e4 * (1 + 1e-6 * simulated.flux) * units.electron / units.s
    return lightkurve.LightCurve(time=Time(simulated.time, format="bkjd"), flux=flux, meta={"LABEL": "kic 7"})


def test_the_api_and_the_command_give_the_same_star(tmp_path):
    results = copy_of_survey(tmp_path)
    time, flux = np.loadtxt(tmp_path / "giant.txt", unpack=True)
    settings = {"peakbag": {"sweeps": 500}}
    star = api.fit_lightcurve(time, flux, id=GIANT, numax=215, teff=(4850, 80), settings=settings)
    stars, modes = api.read_catalogue(results)
    np.testing.assert_array_equal(star.modes["nu"], modes["nu"])
    assert star.summary["mass"].quantity[0] == stars["mass"].quantity[0]
    assert star.summary["dnu"].quantity[0].to_value(units.uHz) == pytest.approx(giant()[0].dnu, rel=0.01)
    samples = api.open_star(results, "kic4448777").posterior("peakbag")
    assert np.median(samples["nu_5"].quantity).to_value(units.uHz) == pytest.approx(modes["nu"][5], rel=1e-3)
    star.save(tmp_path / "star.h5")
    assert repr(api.open_star(tmp_path / "star.h5")) == repr(star)
    assert star.plot("echelle")._repr_png_().startswith(b"\x89PNG")


def test_every_form_of_a_light_curve_gives_the_same_spectrum(curve):
    simulated: LightCurve = giant()[1]
    expected = api.fit_lightcurve(simulated.time, simulated.flux, **KNOWN).result.spectrum
    stars = [
        api.fit(curve, **KNOWN),
        api.fit(curve.normalize(unit="ppm"), **KNOWN),
        api.fit(curve.normalize(unit="ppt") - 1000 * units.Unit("ppt"), **KNOWN),
        api.fit_lightcurve(24 * simulated.time * units.h, simulated.flux / 1e4 * units.percent, **KNOWN),
        api.fit_lightcurve(Column(simulated.time, unit="d"), Column(simulated.flux), **KNOWN),
    ]
    assert stars[0].id == "KIC 7"
    for star in stars:
        assert star.result.spectrum.power[500:5000] == pytest.approx(expected.power[500:5000], rel=0.01, abs=0.1)


def test_masked_flux_is_left_out(curve):
    from astropy.utils.masked import Masked

    gap = np.arange(len(curve)) % 1000 < 200
    masked = lightkurve.LightCurve(time=curve.time, flux=Masked(curve.flux, gap))
    assert api.fit(masked, **KNOWN).result.spectrum.duty_cycle == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("form", ["psd", "amplitude", "flattened"])
def test_a_periodogram_is_identified_and_not_taken_for_ppm(curve, form):
    periodogram = curve[:10_000].normalize().to_periodogram(normalization="amplitude" if form == "amplitude" else "psd")
    star = api.fit(periodogram.flatten(filter_width=0.2) if form == "flattened" else periodogram,
                   numax=0.215 * units.mHz, until="identify" if form == "psd" else "spectrum")  # fmt: skip
    if form == "psd":
        assert star.summary["dnu"][0] == pytest.approx(giant()[0].dnu, rel=0.01)
    if form == "amplitude":
        assert star.result.spectrum.power[1000] == pytest.approx(periodogram.power.value[1000] ** 2, rel=0.004, abs=0)
    assert star.summary["power_unit"][0] == ("snr" if form == "flattened" else "file")
    assert star.result.spectrum.nyquist == pytest.approx(283.2, abs=0.1)


def test_a_spectrum_with_units_is_converted(curve):
    spectrum = api.fit(curve, **KNOWN).result.spectrum
    nu, power = spectrum.frequency[100:], spectrum.power[100:].astype(float)
    found = api.fit_spectrum(nu * 1e-6 * units.Hz, power * 1e-6 / units.Hz, **KNOWN).result.spectrum
    assert found.unit == "ppm^2/uHz"
    assert found.power == pytest.approx(power, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nu_max": 200}, "unknown option `nu_max`"),
        ({"settings": {"sed": 1}}, "did you mean `seed`"),
        ({"teff": 3.68}, "give it in K"),
        ({"numax": 5 * units.K}, "give it in uHz"),
        ({"until": "end"}, "choose from spectrum"),
    ],
)
def test_bad_options_are_named(curve, options, cause):
    with pytest.raises(api.InputError, match=cause):
        api.fit(curve, **options)


def test_other_mistakes_are_named(tmp_path):
    for call, cause in (
        (lambda: api.fit(np.ones(500)), "give arrays to `fit_lightcurve`"),
        (lambda: api.open_star(tmp_path), "and the star's ID"),
        (lambda: api.report(tmp_path), "is not a results folder"),
        (lambda: api.plot(tmp_path, kinds="corner"), "no kind of plot"),
    ):
        with pytest.raises(api.InputError, match=cause):
            call()


def test_a_stored_posterior_has_no_parameter_that_its_model_left_out():
    giant, dwarf = (api.open_star(STORED / f"0.2.0/results/stars/{name}.h5").posterior() for name in ("giant", "dwarf"))
    assert set(dwarf.colnames) - set(giant.colnames) == {"splitting", "cos_inclination"}


def test_a_stars_edited_modes_are_a_correction(tmp_path):
    results = copy_of_survey(tmp_path)
    modes = api.open_star(results, GIANT).modes
    given = modes[(modes["l"] == 0) & (modes["p_detect"] > 0.99)]
    given["nu"] = given["nu"].to("mHz")
    time, flux = np.loadtxt(tmp_path / "giant.txt", unpack=True)
    only = {"peakbag": {"given_only": True}}
    star = api.fit_lightcurve(time, flux, numax=215, radial=given["nu"].quantity[0], modes=given, settings=only)
    assert list(star.modes["nu"]) == pytest.approx(1000 * np.asarray(given["nu"]), abs=0.3)
    assert star.summary["corrections"][0] == "radial;modes"


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("name", ["giant", "dwarf"])
def test_the_model_and_background_describe_the_data(release, name):
    star = api.open_star(STORED / f"{release}/results/stars/{name}.h5")
    spectrum, values = star.result.spectrum, star.result.values
    near = abs(spectrum.frequency - values["numax"]) < 1.5 * values["env_width"]
    nu, power = spectrum.frequency[near], spectrum.power[near]
    assert np.mean(power / star.model(nu)) == pytest.approx(1, abs=0.1)
    assert np.mean(power / star.background(nu)) > 1.3
    assert star.model(nu[::-7] * 1e-3 * units.mHz) == pytest.approx(star.model(nu)[::-7], rel=1e-6)
    far = 0.3 * values["numax"]
    assert star.model(far) == pytest.approx(star.background(far), rel=0.01)


def test_the_model_of_a_star_without_modes_is_its_hump():
    result = api.open_star(STORED / "0.2.0/results/stars/giant.h5").result
    result = replace(result, identify=replace(result.identify, modes=ModeTable.of()), dipoles=None, peakbag=None)
    star, nu = api.Star(result), result.spectrum.frequency
    near = abs(nu - result.values["numax"]) < 0.2 * result.values["numax"]
    assert len(star.modes) == 0
    assert np.mean(result.spectrum.power[near] / star.model(nu[near])) == pytest.approx(1, abs=0.15)
    assert np.mean(result.spectrum.power[near] / star.background(nu[near])) > 1.5


def test_the_model_follows_the_records_gain():
    result = replace(api.open_star(STORED / "0.2.0/results/stars/giant.h5").result, dipoles=None, peakbag=None)
    nyquist, modes, record = result.spectrum.nyquist, result.modes, result.identify.record
    above = replace(result.identify, modes=replace(modes, nu=2 * nyquist - modes.nu))

    def excess(reflection):
        star = api.Star(replace(result, identify=replace(above, record=replace(record, reflection=reflection))))
        return star.model(modes.nu) - star.background(modes.nu)

    assert excess(0.25) == pytest.approx(0.25 * excess(1.0))
    assert excess(1.0).min() > 0


def test_other_solar_values_reach_every_output_and_refit_nothing(tmp_path):
    results = copy_of_survey(tmp_path)
    before, fitted = api.open_star(results, GIANT).summary["mass"][0], (results / "stars/KIC4448777.h5").read_bytes()
    survey = yaml.safe_load((tmp_path / "survey.yaml").read_text())
    survey["settings"]["solar"] = {"numax": 3000}
    (tmp_path / "survey.yaml").write_text(yaml.safe_dump(survey))
    pbpca("run", tmp_path / "survey.yaml", "-o", results, "-j", 1)
    assert (results / "stars/KIC4448777.h5").read_bytes() == fitted
    api.open_star(results, GIANT).save(tmp_path / "star.h5")
    api.export(results, "ecsv", tmp_path / "out", include_flagged=True)
    exported = Table.read(tmp_path / "out/stars.ecsv")
    assert exported.meta["provenance"]["solar_values"]["numax"] == 3000
    time, flux = np.loadtxt(tmp_path / "giant.txt", unpack=True)
    again = api.fit_lightcurve(time, flux, id=GIANT, numax=215, teff=(4850, 80), settings=survey["settings"])
    for stars in (
        Table.read(results / "stars.csv"),
        exported,
        api.open_star(tmp_path / "star.h5").summary,
        again.summary,
    ):
        assert stars["mass"][0] == pytest.approx(before * (3090 / 3000) ** 3)


def test_a_star_exports_what_its_folder_would(tmp_path):
    results = copy_of_survey(tmp_path)
    api.export(results, "basta", tmp_path / "folder", include_flagged=True)
    files = api.open_star(results, GIANT).export("basta", tmp_path / "star", include_flagged=True).files
    assert len(files) >= 4
    assert all(path.read_bytes() == (tmp_path / "folder" / path.name).read_bytes() for path in files)


def test_lightkurve_is_imported_only_when_used():
    fit = "api.fit_lightcurve(np.arange(999) / 48, np.random.default_rng(0).normal(1, 1e-4, 999), until='spectrum')"
    code = f"import sys, numpy as np; from pbpca import api; {fit}.summary; print('lightkurve' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("kind", ["spectrum", "envelope", "echelle", "stretched", "splittings"])
def test_a_star_draws_into_the_given_axes_alone(kind):
    star, figure = api.open_star(STORED / "0.2.0/results/stars/giant.h5"), Figure()
    mine, other = figure.subplots(2)
    assert star.plot(kind, ax=mine) is figure
    assert (mine.has_data(), bool(mine.get_xlabel()), other.has_data()) == (True, True, False)
    assert (figure.axes, figure.get_suptitle()) == ([mine, other], "")
    with pytest.raises(api.InputError, match="several panels"):
        star.plot("summary", ax=other)


def test_no_settings_may_be_given_as_none():
    frequency = np.arange(1, 2800) / 10
    power = np.random.default_rng(0).exponential(size=frequency.size)
    assert api.fit_spectrum(frequency, power, numax=100, settings=None, until="spectrum").status == "waiting"
