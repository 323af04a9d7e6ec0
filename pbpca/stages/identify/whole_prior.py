"""Nested sampling as in the paper, which knows nothing of where the posterior's peaks are."""

import numpy as np

from pbpca.inference.nested import NestedRun
from pbpca.kernels.likelihood import Problem
from pbpca.stages.identify.problem import Setup

FEWEST_LIVE_POINTS, LOOSEST_DLOGZ = 300, 0.3  # Nielsen et al. (2023), Sect. 4
# The walk that finds each new live point has so many steps, and more for each variable: one is dynesty's default.
FEWEST_STEPS, STEPS_PER_VARIABLE = 20, {"paper": 1, "default": 3}


def sample_whole_prior(
    setup: Setup, problem: Problem, rng: np.random.Generator, *, fewest_live_points: int = FEWEST_LIVE_POINTS
) -> NestedRun:
    from pbpca.inference.random_walk import sample_by_walks
    from pbpca.kernels.whole_prior import walker

    size, settings = setup.prior.size, setup.star.settings
    return sample_by_walks(
        walker,
        problem,
        size,
        live_points=max(settings.live_points, fewest_live_points),
        dlogz=min(settings.dlogz, LOOSEST_DLOGZ),
        steps=FEWEST_STEPS + STEPS_PER_VARIABLE[settings.model] * size,
        rng=rng,
    )
