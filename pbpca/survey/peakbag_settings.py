"""Settings of the `peakbag` stage."""

from pydantic import Field

from pbpca.survey.block import Block


class PeakbagSettings(Block):
    sweeps: int = Field(default=400, ge=200, le=1_000_000)
    """Sweeps of the Markov chain after burn-in. With too few effective samples, it runs up to eight times."""
    samples: int = Field(default=400, ge=50, le=10_000)
    """How many posterior samples are stored. The catalogue holds their percentiles."""
    given_only: bool = False
    """Where a target gives `modes`, fit those alone, and look for no others."""
