"""The `peakbag` stage: the frequency, width and amplitude of each mode, and the probability that it is there."""

from pbpca.stages.peakbag.stage import peakbag

__all__ = ["peakbag"]
