"""The search for a second star's modes finds one where there is one, and nowhere else."""

from dataclasses import replace

import numpy as np
import pytest

from pbpca import simulate
from pbpca.records.observations import Target
from pbpca.records.results import StarResult
from tests.stages.stars import fitted


def identified(spectrum):
    return fitted(StarResult(target=Target(id="a"), spectrum=spectrum), "identify")


@pytest.mark.parametrize(
    ("first", "second"), [(("RGB", 120), ("RGB", 90)), (("RGB", 60), ("RGB", 70)), (("RGB", 55), ("clump", 36))]
)
def test_a_fainter_star_under_the_envelope_is_flagged_at_its_numax(first, second):
    rng = np.random.default_rng(0)
    stars = simulate.draw_star(*first, rng), simulate.draw_star(*second, rng)
    result = identified(simulate.make_spectrum(simulate.Blend(first=stars[0], second=stars[1], share=0.63), rng))
    assert "second_oscillator" in result.flags
    assert result.values["numax"] == pytest.approx(stars[0].numax, rel=0.1)
    assert result.diagnostics.second_comb_numax == pytest.approx(stars[1].numax, rel=0.1)


@pytest.mark.parametrize(("kind", "numax"), [("RGB", 15), ("RGB", 150), ("clump", 35), ("subgiant", 800)])
def test_the_odds_are_against_a_second_star_where_there_is_none(kind, numax):
    rng = np.random.default_rng(0)
    result = identified(simulate.make_spectrum(simulate.draw_star(kind, numax, rng), rng))
    assert result.diagnostics.ln_odds_second_comb < 0
    assert "second_oscillator" not in result.flags


def test_noise_that_is_rougher_than_its_weights_say_is_no_second_star():
    odds = []
    for rng in map(np.random.default_rng, range(5)):
        spectrum = simulate.make_spectrum(simulate.draw_star("RGB", 50, rng, q=0.12), rng)
        repeated = np.repeat(spectrum.power[::10], 10)[: spectrum.power.size]
        odds.append(identified(replace(spectrum, power=repeated)).diagnostics.ln_odds_second_comb)
    assert np.median(odds) < 1


@pytest.mark.parametrize("numaxes", [(35, 130), (40, 85)])
def test_two_envelopes_apart_are_two_stars_and_not_other_variability(numaxes):
    rng = np.random.default_rng(0)
    first, second = (simulate.draw_star("RGB", numax, rng) for numax in numaxes)
    result = identified(simulate.make_spectrum(simulate.Blend(first=first, second=second, share=0.4), rng))
    assert (result.status, "second_oscillator" in result.flags) == ("ok", True)
    assert sorted([result.values["numax"], result.values["second_numax"]]) == pytest.approx(numaxes, rel=0.15)
