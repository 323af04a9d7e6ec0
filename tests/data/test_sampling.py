"""Sparse, far-apart and filled series give the star's true power."""

import numpy as np
import pytest

from pbpca import pipeline, simulate
from pbpca.data.cadence import cadences_in
from pbpca.data.lightcurve import make_lightcurve
from pbpca.data.spectrum import prepare_spectrum
from pbpca.records.observations import Target
from pbpca.survey.data_settings import DataSettings
from pbpca.survey.settings import Settings
from tests.data.series import band

CADENCE = 1765.4629


def observed(days, numax=200, seed=0, **options):
    rng = np.random.default_rng(seed)
    star = simulate.draw_star("RGB", numax, rng)
    return star, simulate.make_lightcurve(star, rng, days=days, **options)


@pytest.mark.parametrize("share", [0.08, 0.2, 0.35, 0.6])
def test_a_random_share_of_the_cadences_has_their_cadence(share):
    time = np.arange(60_000) * CADENCE
    assert cadences_in(time[np.random.default_rng(0).random(time.size) < share]) == pytest.approx([CADENCE])


@pytest.mark.parametrize("share", [0.2, 0.5])
def test_scattered_gaps_add_white_noise_and_take_nothing_from_a_peak(share):
    time = np.arange(60_000) * CADENCE / 86400
    time = time[np.random.default_rng(0).random(time.size) < share]
    lightcurve = make_lightcurve(time, 100 * np.sin(2 * np.pi * 0.0864 * 150 * time), DataSettings())
    spectrum = prepare_spectrum(lightcurve, DataSettings(), numax=150)
    assert band(spectrum, 149.5, 150.5) - band(spectrum, 160, 161) == pytest.approx(100**2 / 2, rel=0.05)
    assert (spectrum.duty_cycle, spectrum.weight.max()) == pytest.approx((share, 1), rel=0.05)


def test_a_random_fifth_of_a_giants_cadences_gives_its_dnu():
    star, whole = observed(1400, numax=120)
    kept = np.random.default_rng(0).random(whole.time.size) < 0.2
    lightcurve = make_lightcurve(whole.time[kept], whole.flux[kept], DataSettings())
    result = pipeline.analyse(Target(id="a"), Settings(), lightcurve, until="identify")
    assert result.values["dnu"] == pytest.approx(star.dnu, rel=0.01)


def test_a_sector_two_years_later_leaves_the_coverage_that_of_one():
    sector = np.arange(0, 27, 1 / 48)
    sector = sector[abs(sector - 13.5) > 0.7]
    one, two = (
        prepare_spectrum(observed(None, time=time)[1], DataSettings(), numax=200)
        for time in (sector, np.r_[sector, sector + 730])
    )
    assert two.duty_cycle < 0.1
    assert (one.coverage, two.coverage) == pytest.approx((0.95, 0.95), abs=0.01)


@pytest.mark.filterwarnings("ignore:.*tpfmodel")
@pytest.mark.parametrize("errors_vary", [False, True])
@pytest.mark.parametrize(("numax", "noise"), [(100, 20), (30, 20), (200, 5000)])
def test_the_noise_of_fill_gaps_is_left_out(numax, noise, errors_vary):
    import lightkurve

    _, whole = observed(108, numax, noise=noise, cadence=600)
    kept = (abs(whole.time - 50) > 15) & (abs(whole.time - 90) > 1)
    error = 1e-4 * (1 + errors_vary * np.random.default_rng(0).random(kept.sum()))
    curve = lightkurve.LightCurve(time=whole.time[kept], flux=1 + 1e-6 * whole.flux[kept], flux_err=error)
    np.random.seed(0)  # noqa: NPY002, lightkurve draws from the global generator
    filled = curve.normalize().fill_gaps()
    read = make_lightcurve(filled.time.value, filled.flux.value, DataSettings(), error=filled.flux_err.value)
    assert np.setxor1d(read.time, whole.time[kept]).size < 0.005 * kept.sum()
    assert read.remarks == ("30% of the points are left out: they only fill gaps",)


def test_a_faint_star_that_drifts_through_its_mean_keeps_every_point():
    rng = np.random.default_rng(20)
    numax = np.exp(rng.uniform(np.log(100), np.log(3500)))
    star = simulate.draw_star("RGB", numax, rng)
    curve = simulate.make_lightcurve(star, rng, days=rng.choice([27, 90]), cadence=120, noise=10 ** rng.uniform(1.7, 3))
    assert make_lightcurve(curve.time, curve.flux, DataSettings()).time.size > 0.999 * curve.time.size


@pytest.mark.parametrize("disturbance", ["none", "loud sector", "transits", "spots"])
@pytest.mark.parametrize(("numax", "noise"), [(30, 20), (140, 20), (200, 5000)])
def test_a_series_without_gaps_keeps_its_quiet_times(numax, noise, disturbance):
    _, whole = observed(135, numax, noise=noise)
    time, size = whole.time, whole.flux.std()
    added = {
        "none": 0,
        "loud sector": (abs(time - 70) < 14) * np.random.default_rng(1).normal(0, 3.5 * size, time.size),
        "transits": -5 * size * (abs(time % 5 - 2) < 0.1),
        "spots": 5 * size * np.sin(time / 5),
    }[disturbance]
    assert make_lightcurve(time, whole.flux + added, DataSettings()).time.size == time.size
