"""Settings of the `peakbag` stage."""

from pydantic import Field

from pbpca.survey.block import Block


class PeakbagSettings(Block):
    sweeps: int = Field(default=1200, ge=200, le=1_000_000)
    """Sweeps of the Markov chain over every mode, after burn-in. A chain that has not converged is run for longer."""
    samples: int = Field(default=200, ge=50, le=10_000)
    """How many posterior samples are stored."""
