import numpy as np
import pytest

from pbpca.physics import mixed

TURN = (np.arange(20_000) + 0.5) / 20_000


@pytest.mark.parametrize("q", [0.08, 0.3, 1.0])
def test_the_stretched_phase_solves_the_relation_and_has_its_rate(q):
    p = 3 * TURN
    s = mixed.stretched_phase(p, q)
    assert np.sin(np.pi * p) * np.cos(np.pi * s) == pytest.approx(q * np.cos(np.pi * p) * np.sin(np.pi * s), abs=1e-9)
    assert np.gradient(s, p) == pytest.approx(mixed.stretch_rate(p, q), rel=1e-3)


@pytest.mark.parametrize("variance", [1e-4, 1e-2, 1.0])
def test_the_densities_have_a_mean_of_one(variance):
    assert mixed.comb_density(TURN, variance).mean() == pytest.approx(1, rel=1e-6)
    assert mixed.peak_profile(TURN, np.sqrt(variance), 0.25).mean() == pytest.approx(1, rel=1e-6)


def test_a_narrow_comb_is_student_s_distribution():
    miss = np.linspace(-0.02, 0.02, 9)
    assert mixed.comb_density(3 + miss, 1e-5) == pytest.approx(mixed.student_density(miss, 1e-5), rel=0.01)


def test_two_modes_in_resonance_share_their_character_and_lie_two_couplings_apart():
    nu, in_p, in_g = mixed.coupled_modes(np.array([700.0]), np.array([700.0]), np.array([3.0]))
    assert np.diff(nu) == pytest.approx(6, rel=1e-4)
    assert np.r_[in_p, in_g] ** 2 == pytest.approx(0.5)


def test_the_field_s_parameters_are_the_triplet_s_asymmetry_and_mean():
    low, central, high = mixed.g_mode_shift(np.array([-1, 0, 1]), 1.0, 0.4, asymmetry=0.1, magnetic=0.07)
    assert (low + high - 2 * central, (low + central + high) / 3, (high - low) / 2) == pytest.approx((0.1, 0.07, 0.4))
