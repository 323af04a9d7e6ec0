import numpy as np
import pytest
from pbpca.kernels.mixed_peaks import Patch, gain, reduce_peaks

BINS = np.arange(600.0)


def profile(centre, half_width, area):
    return area * half_width / np.pi / ((BINS - centre) ** 2 + half_width**2)


@pytest.mark.parametrize("peak", [(300.3, 0.4, 40.0), (3.0, 2.0, 300.0), (597.0, 5.0, 900.0)])
def test_the_gain_equals_its_plain_twin(peak):
    rng = np.random.default_rng(0)
    model, weight = rng.uniform(1, 2, BINS.size), rng.uniform(0.5, 1, BINS.size)
    with_peak = model + profile(*peak)
    power = with_peak * rng.exponential(size=BINS.size)
    plain = weight @ (np.log(model) + power / model - np.log(with_peak) - power / with_peak)
    # The kernel leaves out the far wings, whose terms add up to about 0.07 in this noise.
    assert gain(np.array(peak), Patch(power, weight, model, 0.35, 8.0)) == pytest.approx(plain, rel=0.02, abs=0.1)


def test_seeds_on_one_mode_merge_and_those_on_noise_go():
    limit = 1 + profile(150, 5, 400) + profile(400, 0.5, 80) + profile(412, 0.5, 80)
    seeds = np.array([[centre, 0.35, 20.0] for centre in (40, 144, 148, 151, 156, 400, 412, 520)])
    gains = reduce_peaks(seeds, Patch(limit, np.ones(BINS.size), np.ones(BINS.size), 0.35, 8.0), 4.0)
    centre, half_width, area = seeds[gains > 0].T
    assert centre == pytest.approx([150, 400, 412], abs=1)
    assert half_width == pytest.approx([5, 0.5, 0.5], rel=0.35)
    assert area == pytest.approx([400, 80, 80], rel=0.25)
