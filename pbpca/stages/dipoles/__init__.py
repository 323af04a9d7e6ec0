"""The `dipoles` stage: the pattern of the l=1 modes, what it tells of the core, and the list of all modes to fit."""

from pbpca.stages.dipoles.interpret import interpret
from pbpca.stages.dipoles.stage import fit_dipoles

__all__ = ["fit_dipoles", "interpret"]
