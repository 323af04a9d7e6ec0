"""The mixed dipoles of a helium-burning star, whose buoyancy glitches make the phase of the g modes wander.

The spectrum is cut into cells of one g mode each, and the phase takes a random step from each cell to the next. That
is a hidden Markov model, whose forward recursion sums over every glitch and every count of the modes at once.
A glitch that is too strong for a walk is a drift: each radial order has a spacing and a phase of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, softmax

from pbpca.basics import Array
from pbpca.kernels.phase_walk import PHASES, cell_likelihoods
from pbpca.patterns.dipole_peaks import PeakList
from pbpca.patterns.radial import SIGMAS
from pbpca.physics import mixed as physics
from pbpca.physics.likelihood import rough_log_likelihood
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.mixed_modes import StatePrior

TURN, EVEN = np.arange(PHASES) / PHASES, np.full(PHASES, 1 / PHASES, np.float32)
FREE = np.array([physics.phase_steps(TURN, step) for step in hyper.FREE_STEPS])
GLITCHES = np.array([[physics.phase_steps(TURN, *glitch, mean) for mean in TURN] for glitch in hyper.WALK_GLITCHES])
COARSE, KEPT = 4, 30  # the first step along the prior's grid of dpi1, and the spacings that are then refined


class Evidence(NamedTuple):
    """The ln of each hypothesis's part in the odds of a pattern.

    The odds are against dipoles that make no comb, or whose phases in the cells have nothing to do with each other.
    """

    trials: Array  # the likely ones
    walks: Array  # glitches x phases x trials
    drifts: Array  # drifts x the coarse steps of the prior's grid of dpi1

    @property
    def ln_odds(self) -> float:
        return float(np.logaddexp(logsumexp(self.walks), logsumexp(self.drifts)))


@dataclass(frozen=True, kw_only=True)
class PhaseWalk:
    """A trial is a row of indices: into `hyper.WALK_ROTATIONS`, into `couplings` and into the prior's grid of dpi1."""

    prior: StatePrior
    period: Array  # of each bin, rising
    ratios: Array  # rotations x bins x two turns of u: each bin's likelihood, over that for dipoles without a comb
    couplings: Array  # rows of q and d01; the last is the central one
    stretched: Array  # the stretched phase, as couplings x bins

    @classmethod
    def of(cls, seen: PeakList, prior: StatePrior) -> Self:
        radial, star, core, bins = seen.radial, seen.radial.star, prior.core, seen.radial.bins
        at_numax = physics.g_spacing(star.numax, prior.typical_dpi1)
        size = max(int(at_numax / PHASES / (bins.nu[1] - bins.nu[0])), 1)
        baseline = seen.baseline + radial.lines(radial.nu + star.dnu / 2 - star.d03, star.visibilities[3])
        columns = np.array([bins.nu, bins.power, size * bins.weight, baseline])[:, bins.nu.size % size :]
        columns = columns.reshape(len(columns), -1, size).mean(axis=-1)
        height = np.clip(radial.dipole_power, *hyper.DIPOLE_POWER_LIMITS) * radial.power(columns[0]) / star.dnu
        used = radial.is_clear_of_pairs(columns[0]) & (height > min(hyper.FAINTEST_COMB, height.max() / 2))
        nu, power, weight, baseline, height = np.vstack([columns, height])[:, used][:, ::-1]

        def ln_l(dipoles: Array) -> Array:
            parts = power, baseline + height * dipoles, weight, hyper.COMB_SMOOTHNESS
            return rough_log_likelihood(*(np.asarray(part, np.float32)[..., None] for part in parts))

        p, d01 = radial.order(nu) - 0.5, core.d01.mean + core.d01.sigma * SIGMAS[::6]
        smooth = ln_l(physics.stretch_rate(p + d01[:, None], core.q.median)).sum(axis=1)
        centre = softmax(smooth / hyper.SPIKINESS - SIGMAS[::6] ** 2 / 2) @ d01
        rate, spacing = physics.stretch_rate(p + centre, core.q.median), physics.g_spacing(nu, prior.typical_dpi1)
        half_width = (star.width(nu) * rate / star.dnu + radial.resolution / spacing) / 2 + hyper.COMB_BLUR
        splitting, central = hyper.WALK_ROTATIONS.T[..., None, None]
        comb = physics.multiplet_comb(TURN[:, None], half_width, splitting * at_numax / spacing, central)
        ratios = np.exp(ln_l(rate * comb) - ln_l(rate)).swapaxes(1, 2)
        q, d01 = core.q.median * np.exp(core.q.sigma * hyper.WALK_COUPLINGS[:, 0]), centre + hyper.WALK_COUPLINGS[:, 1]
        stretched = physics.stretched_phase(p + d01[:, None], q[:, None])
        ratios = np.ascontiguousarray(np.tile(ratios, 2))
        return cls(prior=prior, period=physics.MEGA / nu, ratios=ratios, couplings=np.c_[q, d01], stretched=stretched)

    @cached_property
    def evidence(self) -> Evidence:
        """A free walk needs no fine grid in dpi1 and none in phase, so it chooses a spacing's rotation and coupling."""
        prior, learnt, central = self.prior, hyper.learnt_cores(), len(self.couplings) - 1
        by_dpi1 = softmax(prior.dpi1_log_prior + np.log(prior.dpi1_grid)).reshape(-1, COARSE)
        ln_prior = np.log(np.outer(by_dpi1.sum(axis=1), learnt["rotations"]))
        coarse = COARSE * np.arange(len(by_dpi1))[:, None] + COARSE // 2
        ln_z, ln_unrelated = self._free_walk(_trials(np.arange(ln_prior.shape[1]), central, coarse)) + ln_prior
        ln_rivals = np.logaddexp(logsumexp(ln_unrelated), 0) - np.log(2)

        kept = np.argsort(-logsumexp(ln_z, axis=1))[:KEPT, None]
        rotation = np.argsort(-ln_z[kept[:, 0]])[:, :2].repeat(central, axis=1)
        trials = _trials(rotation, np.arange(2 * central) % central, coarse[kept, 0])
        ln_z = self._free_walk(trials)[0]
        best = np.arange(KEPT), np.argmax(ln_z + ln_prior[kept, rotation], axis=1)
        ln_share = logsumexp(ln_z + np.log(learnt["rotations"])[rotation], axis=1) - ln_z[best] - np.log(central)

        top = np.argmax(ln_z[best] + ln_prior[kept, rotation][best])
        drifts = self._drifts(_trials(np.arange(ln_prior.shape[1]), trials[best][top, 1], coarse)) + ln_prior
        drifts = (
            logsumexp(drifts, axis=2) + logsumexp(ln_z[top, :central]) - ln_z[top, :central].max() - np.log(central)
        )

        trials = _trials(trials[best][:, :1], trials[best][:, 1:2], COARSE * kept + np.arange(COARSE)).reshape(-1, 3)
        ln_z = sum(np.log(total) for _, total in forward(self._cells(trials), GLITCHES))
        ln_z += (np.log(by_dpi1[kept[:, 0]]) + ln_share[:, None]).ravel() - ln_rivals
        walks = ln_z + np.log(learnt["glitches"])[:, None, None] - np.log(PHASES)
        return Evidence(trials, walks, drifts + np.log(learnt["drifts"])[:, None] - ln_rivals)

    def path(self, glitch: int, phase: int, trial: Array) -> tuple[Array, Array, Array]:
        """The likeliest departure of g from even spacing in each cell; the cell's period; and its weight."""
        cells, steps, onward = self._cells(trial[None]), GLITCHES[glitch, phase], np.ones(PHASES)
        path: list[int] = []
        for filtered, _ in reversed(list(forward(cells, steps))):
            path.insert(0, int(np.argmax(filtered * onward)))
            onward = steps[:, path[0]]
        return (
            physics.wrapped(TURN[phase] - TURN[path]),
            self._borders[:-1] + self.prior.typical_dpi1 / 2,
            (1 - cells.mean(axis=(1, 2)) / cells.max(axis=(1, 2))) ** 2,
        )

    @cached_property
    def _borders(self) -> Array:
        """Of the cells, in period."""
        return np.arange(self.period[0], self.period[-1] + self.prior.typical_dpi1, self.prior.typical_dpi1)

    def _cells(self, trials: Array) -> Array:
        edges, dpi1 = np.searchsorted(self.period, self._borders), self.prior.dpi1_grid[trials[:, 2]]
        centred = self.period - self.period.mean()
        return cell_likelihoods(self.ratios, self.stretched, centred, edges, trials, dpi1, hyper.SPOILT_CELLS)

    def _free_walk(self, trials: Array) -> Array:
        """The ln likelihood of each trial, for a phase that walks freely and for phases that are unrelated."""
        cells = self._cells(trials.reshape(-1, 3))
        walking = logsumexp(sum(np.log(total) for _, total in forward(cells, FREE)), axis=0) - np.log(len(FREE))
        return np.reshape([walking, np.log(cells @ EVEN).sum(axis=0)], (2, *trials.shape[:-1]))

    def _drifts(self, trials: Array) -> Array:
        """The ln likelihood of each drift about each trial, whose first axis runs along dpi1."""
        cells = self._cells(trials.reshape(-1, 3))
        orders = np.rint(np.interp(self._borders[:-1] + self.prior.typical_dpi1 / 2, self.period, self.stretched[-1]))
        parts = np.split(cells, np.flatnonzero(np.diff(orders)) + 1)
        ln_l = np.reshape(
            [sum(np.log(z) for _, z in forward(part, FREE[0])) for part in parts], (-1, *trials.shape[:2])
        )
        ln_dpi1, top = np.log(self.prior.dpi1_grid[trials[:, 0, 2]]), ln_l.max(axis=1, keepdims=True)
        spreads = softmax(-0.5 * ((ln_dpi1[:, None] - ln_dpi1) / np.reshape(hyper.DRIFTS, (-1, 1, 1, 1))) ** 2, axis=-1)
        return np.sum(np.log(spreads @ np.exp(ln_l - top) + 1e-300) + top, axis=1)


def _trials(rotation: Array, coupling: Array | int, dpi1: Array) -> Array:
    return np.stack(np.broadcast_arrays(rotation, coupling, dpi1), axis=-1)


def forward(cells: Array, steps: Array) -> Iterator[tuple[Array, Array]]:
    """For each cell, the phase's probabilities given the cells so far, and the cell's likelihood given those."""
    state = (EVEN @ np.linalg.matrix_power(steps, PHASES))[..., None, :]
    for cell in cells:
        state = state @ steps * cell
        total = state @ (PHASES * EVEN)
        state /= total[..., None]
        yield state, total
