"""From stored diagnostics to flags and probabilities, with no fit."""
