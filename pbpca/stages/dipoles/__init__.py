"""The `dipoles` stage: the pattern of the l=1 modes, and what it tells of the core."""

from pbpca.stages.dipoles.stage import fit_dipoles

__all__ = ["fit_dipoles"]
