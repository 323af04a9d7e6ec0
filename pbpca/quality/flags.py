"""The one table that turns diagnostics into flags. docs/flags.md explains each."""

import math
from typing import Literal, NamedTuple

from pbpca.quality.blend_calibration import SURE_BLEND
from pbpca.quality.probabilities import probabilities
from pbpca.records.diagnostics import Diagnostics, Finding

SECOND_COMB = 15.0  # the ln odds from which a comb at another numax is a second star


class Flag(NamedTuple):
    doubt: str
    remedy: str  # which values can still be used, and what to do


FLAGS = {
    "numax_only": Flag(
        "The oscillations show, but the spacing of their modes is not sure.",
        "You can use numax. For modes, add data, or give `dnu` and a radial mode as `radial`.",
    ),
    "ambiguous_ridge": Flag(
        "It is not sure which peaks are the radial modes.",
        "You can use numax, dnu and the mass, but not the modes. Compare the two echelle diagrams, and give a radial "
        "mode as `radial`.",
    ),
    "not_converged": Flag(
        "A sampler did not settle.",
        "The values are usually right, but their errors may not be. Raise `identify.live_points` or `peakbag.sweeps`.",
    ),
    "prior_edge": Flag(
        "The pattern of modes is unlike that of known stars.",
        "Use the values only after a look at the echelle diagram. If it is right, set `identify.priors` to allow it.",
    ),
    "numax_conflict": Flag(
        "The data disagree with the numax that was given.",
        "The fitted values are usually right. Check the given numax, and that the file is of this star.",
    ),
    "dnu_conflict": Flag(
        "The data disagree with the dnu that was given.",
        "The fitted values are usually right. Check the given dnu, and that the file is of this star.",
    ),
    "radial_conflict": Flag(
        "The data favour other radial modes than the one that was given as `radial`.",
        "The modes follow your choice, and numax can be used. Compare the two echelle diagrams, and check `radial`.",
    ),
    "teff_conflict": Flag(
        "No known star with these oscillations has the Teff that was given.",
        "You can use the seismic values, but they may be a neighbour's, so mass and radius are withheld. Check Teff.",
    ),
    "radius_conflict": Flag(
        "The oscillations are not those of a star with the radius that was given.",
        "You can use the seismic values, but they may be a neighbour's, so the mass is withheld. Check the radius.",
    ),
    "nyquist": Flag(
        "The modes lie near or above the Nyquist frequency, so that a peak may be a mirror image.",
        "You can use dnu. For sure frequencies and numax, use a shorter cadence.",
    ),
    "second_oscillator": Flag(
        "A second star seems to oscillate in the same aperture.",
        "dnu and the radial modes are the stronger star's, but other modes and the amplitudes may not be. Look for a "
        "neighbour, and `mask` its envelope if that lies apart.",
    ),
    "poor_residuals": Flag(
        "The fitted modes do not match the spectrum.",
        "You can use numax. Look at the spectrum, and give `radial` if the ridges are swapped, or `mask` what is not "
        "a mode.",
    ),
    "poor_window": Flag(
        "Gaps in the data copy each mode to other frequencies.",
        "You can use numax and dnu. Check each mode against the sidelobes of its neighbours.",
    ),
}
STATUSES = {
    "ok": "Solar-like oscillations were found. With no flag, every value can be used.",
    "no_detection": "The data show no sure solar-like oscillations, so there are no modes. Longer or quieter data may.",
    "failed": "The star could not be fitted, and has no values. Mend the cause that its message names, and run again.",
    "waiting": "The star has not been fitted yet, and has no values. Use `pbpca run`.",
    "stale": "The star's data or settings have changed since its fit, so its values are withheld. Use `pbpca run`.",
}
MEANINGS = STATUSES | {name: " ".join(flag) for name, flag in FLAGS.items()}
REMEDIES = {name: flag.remedy for name, flag in FLAGS.items()}


class Rule(NamedTuple):
    flag: str
    cause: str  # what the quantity is, in words
    quantity: str  # a diagnostic, or a probability that is derived from them
    side: Literal["below", "above"]
    threshold: float | str  # or the diagnostic that holds it


RULES = (
    Rule("numax_only", "the probability of the likeliest dnu", "p_dnu", "below", "least_p_dnu"),
    Rule("numax_only", "the ln odds of any regular spacing", "ln_odds_pattern", "below", 0.0),
    Rule("numax_only", "the number of radial modes in the spectrum", "orders", "below", 2.5),
    Rule("ambiguous_ridge", "the probability that they are right", "p_right", "below", 0.95),
    Rule("radial_conflict", "the ln odds of the given radial modes", "ln_odds_given_ridge", "below", -3.0),
    Rule("not_converged", "the identification's effective sample size", "effective_samples", "below", 50.0),
    Rule("not_converged", "the largest R-hat of the mode fit", "rhat", "above", 1.2),
    Rule("prior_edge", "the pattern's distance from that of like stars, in sigma", "prior_distance", "above", 4.2),
    Rule("numax_conflict", "numax's distance from the given one, in sigma", "numax_tension", "above", 2.8),
    Rule("dnu_conflict", "dnu's distance from the given one, in sigma", "dnu_tension", "above", 2.8),
    Rule("teff_conflict", "Teff's distance from that of like stars, in sigma", "teff_tension", "above", 5.0),
    Rule("radius_conflict", "the radius's distance from the seismic one, in sigma", "radius_tension", "above", 5.0),
    Rule("nyquist", "numax over the Nyquist frequency", "numax_over_nyquist", "above", 0.95),
    Rule("nyquist", "ln odds against a star above the Nyquist frequency", "ln_odds_not_mirrored", "below", 3.0),
    Rule("second_oscillator", "ln odds of a comb at another numax", "ln_odds_second_star", "above", SECOND_COMB),
    Rule("second_oscillator", "the probability of a second star's modes", "p_blend", "above", SURE_BLEND),
    Rule("poor_residuals", "the rms of the mode fit's residuals, in sigma", "misfit", "above", 1.6),
    Rule("poor_residuals", "the lowest p_detect of a central radial mode", "central_p_detect", "below", 0.02),
    Rule("poor_residuals", "ln odds that the central l=2 modes are there", "ln_odds_quadrupoles", "below", -4.0),
    Rule("poor_residuals", "the radial modes' share of the power", "radial_share", "below", 1 / 6),
    Rule("poor_window", "the duty cycle", "duty_cycle", "below", 0.1),
    Rule("poor_window", "the window's strongest sidelobe", "sidelobe", "above", 0.3),
)


def findings(diagnostics: Diagnostics) -> tuple[Finding, ...]:
    """Every rule that fires. One whose quantity was not measured does not."""
    known = diagnostics.known() | probabilities(diagnostics)
    if "ln_odds_given_ridge" in known:  # the user has settled what the data leave open
        known.pop("p_right", None)
    found = []
    for rule in RULES:
        value = known.get(rule.quantity, math.nan)
        threshold = known.get(rule.threshold, math.nan) if isinstance(rule.threshold, str) else rule.threshold
        if value < threshold if rule.side == "below" else value > threshold:
            found.append(Finding(rule.flag, rule.cause, value, threshold, REMEDIES[rule.flag], FLAGS[rule.flag].doubt))
    return tuple(found)
