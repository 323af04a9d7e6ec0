import sys
from typing import NamedTuple

import numba
import numpy as np

from pbpca.kernels.borrowing import borrowed


class Held(NamedTuple):
    values: np.ndarray
    factor: float


def scale(held, rng):
    held, rng = borrowed((held, rng))
    held.values[1:] *= held.factor
    return rng.random()


def test_a_kernel_changes_the_callers_own_arrays_and_generator_and_leaves_their_counts_alone():
    for function in (scale, numba.njit(scale)):
        held, rng = Held(np.ones(3), 2.0), np.random.default_rng(0)
        function(Held(np.ones(3), 2.0), np.random.default_rng(0))
        before = sys.getrefcount(held.values)
        assert [function(held, rng), rng.random()] == np.random.default_rng(0).random(2).tolist()
        after = sys.getrefcount(held.values)
        assert (held.values.tolist(), after) == ([1, 2, 2], before)
