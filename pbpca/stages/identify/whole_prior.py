"""Nested sampling as in the paper, which knows nothing of where the posterior's peaks are."""

import numpy as np

from pbpca.inference.nested import NestedRun, make_guide, sample_nested
from pbpca.kernels.likelihood import Problem
from pbpca.stages.identify.problem import Setup

FEWEST_LIVE_POINTS = 300
FEWEST_STEPS, STEPS_PER_VARIABLE = 20, 3  # of the walk that finds each new live point


def sample_whole_prior(setup: Setup, problem: Problem, rng: np.random.Generator) -> NestedRun:
    from pbpca.kernels.whole_prior import walker

    size, settings = setup.prior.size, setup.star.settings
    return sample_nested(
        walker,
        problem,
        make_guide(np.zeros((1, size)), np.eye(size)[None], np.ones(1), scale=0.6),
        live_points=max(settings.live_points, FEWEST_LIVE_POINTS),
        dlogz=settings.dlogz,
        steps=FEWEST_STEPS + STEPS_PER_VARIABLE * size,
        rng=rng,
    )
