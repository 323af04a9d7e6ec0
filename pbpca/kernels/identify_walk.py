"""The nested sampler's inner loop, compiled for the identification's posterior."""

import numpy as np

from pbpca.basics import Array
from pbpca.kernels.borrowing import borrowed
from pbpca.kernels.jit import kernel
from pbpca.kernels.likelihood import Problem, log_posterior
from pbpca.kernels.reference import Reference, advance


@kernel
def walker(
    problem: Problem, reference: Reference, points: Array, floor: float, rng: np.random.Generator
) -> tuple[Array, int]:
    problem, reference, points, rng = borrowed((problem, reference, points, rng))
    return advance(log_posterior, problem, reference, points, floor, rng)
