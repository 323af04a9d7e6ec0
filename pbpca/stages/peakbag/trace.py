"""The chain's samples, and how well they have mixed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pbpca.records import Array


@dataclass(frozen=True, kw_only=True)
class Trace:
    modes: Array  # sweeps x modes x (nu, ln width, ln amplitude)
    present: Array  # sweeps x modes
    rotation: Array  # sweeps x (splitting, cos i)
    mean_model: Array

    def __add__(self, later: Self) -> Self:
        share = len(later.modes) / (len(self.modes) + len(later.modes))
        return type(self)(
            modes=np.concatenate([self.modes, later.modes]),
            present=np.concatenate([self.present, later.present]),
            rotation=np.concatenate([self.rotation, later.rotation]),
            mean_model=(1 - share) * self.mean_model + share * later.mean_model,
        )

    def given_present(self) -> Array:
        """The samples, with each sweep that lacks a mode borrowing from one that has it.

        A mode that is never present keeps its samples, which are then those of its prior.
        """
        filled = self.modes.copy()
        for index, present in enumerate(self.present.T):
            if 20 <= present.sum() < present.size:
                donors = np.flatnonzero(present)
                chosen = np.linspace(0, donors.size - 1, present.size - donors.size).astype(int)
                filled[~present, index] = self.modes[donors[chosen], index]
        return filled


def split_rhat(samples: Array, parts: int = 4) -> Array:
    """Gelman and Rubin's statistic between consecutive parts of the chain, on ranks so that tails do not rule it."""
    ranks = (
        samples.argsort(axis=0).argsort(axis=0)[: len(samples) // parts * parts].reshape(parts, -1, samples.shape[1])
    )
    return np.sqrt(1 + ranks.mean(axis=1).var(axis=0, ddof=1) / ranks.var(axis=1).mean(axis=0))


def effective_size(samples: Array) -> Array:
    """The number of independent samples, from the autocorrelation summed up to its first zero."""
    count = len(samples)
    power = abs(np.fft.rfft(samples - samples.mean(axis=0), 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(power, axis=0)[: count // 2]
    correlation = covariance / (covariance[0] + 1e-300)
    return count / np.maximum(2 * np.sum(correlation * np.cumprod(correlation > 0, axis=0), axis=0) - 1, 1)
