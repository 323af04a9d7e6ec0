import numpy as np
import pytest

from pbpca.stages.dipoles.solution import misfit_factor


@pytest.mark.parametrize(("scatter", "factor"), [(0.3, 1), (3, 3)])
def test_errors_grow_to_the_scatter_between_orders(scatter, factor):
    rng = np.random.default_rng(0)
    data = rng.normal(0, scatter, 200)
    samples = rng.normal(data.mean(), data.size**-0.5, 4000)
    assert misfit_factor(samples, -0.5 * (data[:, None] - samples) ** 2) == pytest.approx(factor, rel=0.1)
