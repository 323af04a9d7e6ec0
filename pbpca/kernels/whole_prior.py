"""The nested sampler's walk over the published method's posterior. Only that method compiles it."""

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.jit import kernel
from pbpca.kernels.likelihood import Problem, log_posterior
from pbpca.kernels.walk import Walk, walk


@kernel
def walker(
    problem: Problem, points: Array, live: Array, floor: float, plan: Walk, rng: np.random.Generator
) -> tuple[Array, int]:
    problem, live, plan, rng = borrowed((problem, live, plan, rng))
    return walk(log_posterior, problem, points, live, floor, plan, rng)
