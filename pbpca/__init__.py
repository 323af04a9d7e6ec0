"""Unattended peakbagging of solar-like oscillators. The Python interface is `pbpca.api`."""

__version__ = "0.3.0"
