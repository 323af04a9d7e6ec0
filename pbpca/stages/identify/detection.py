"""How likely it is that a star oscillates, and what can be said of one that does not."""

import numpy as np

from pbpca.parameters import BACKGROUND, INDEX
from pbpca.patterns.lines import COHERENT, HARMONIC
from pbpca.physics.comb import radial_power
from pbpca.physics.likelihood import rough_log_likelihood
from pbpca.physics.profile import PER_DAY
from pbpca.physics.sampling import folded
from pbpca.records.identification import Lines
from pbpca.stages.identify.combs import ln_gain_of
from pbpca.stages.identify.explanations import Explanations
from pbpca.stages.identify.given import granulation_term
from pbpca.stages.identify.problem import model_of
from pbpca.stages.identify.solution import Solution

LINES_OF_A_PULSATOR = 3
NEAR = 3.0  # in envelope widths
LIMIT_SHARE = 0.95


def detection_clues(smooth: Explanations, ln_odds_comb: float, lines: Lines) -> dict[str, float]:
    """The diagnostics from which `quality.decisions` finds p_oscillator."""
    hump, spectrum = smooth.alone, smooth.setup.inputs.spectrum
    # A pulsator's lines have fainter fellows and sidelobes, which no smooth rival can take from the envelope.
    centre, reach = folded(hump.values["numax"], spectrum.nyquist), NEAR * hump.values["env_width"]
    own = lines[np.isin(lines.kind, [COHERENT, HARMONIC]) & (abs(lines.nu - centre) < reach)]
    rest = 2 * reach * hump.model[np.argmin(abs(hump.setup.bins.nu - centre))]
    departure = abs(hump.theta[INDEX.gran_excess]) - np.sqrt(hump.covariance("gran_excess")[0, 0])
    power, usual = (p["env_height"] * p["mode_width"] for p in (hump.values, hump.setup.typical))
    is_in_ppm = hump.setup.treatment.name != "flattened" and granulation_term(spectrum)
    return {
        "ln_odds": smooth.ln_odds_quiet + ln_gain_of(ln_odds_comb),
        "ln_odds_other": smooth.ln_odds_other + ln_gain_of(ln_odds_comb),
        "ln_odds_comb": ln_odds_comb,
        "cycles": hump.values["numax"] / spectrum.resolution,
        "gran_departure": max(departure, 0) if is_in_ppm else 0.0,
        "excess_height": float(np.log(power / usual)),
        "n_lines": len(lines),
        "near_line_power": float(own.power.sum() / rest),
    }


def amplitude_limit(hump: Solution) -> float:
    """The upper limit on a radial mode's amplitude, under an envelope at the fitted numax.

    It is the data's own: the prior is flat in the modes' power, and in the level of the background beneath them.
    """
    problem, even = hump.problem, slice(hump.problem.grid.even_bins)
    background = model_of(problem, hump.peak.x, BACKGROUND)[even]
    modes = np.maximum(hump.model[even] - background, 1e-6 * background)
    factors = np.geomspace(1e-3, 30, 40) / np.max(modes / background)
    levels = np.exp(np.linspace(-3, 3, 13) * min(np.sqrt(3 / np.minimum(problem.weight[even], 10).sum()), 0.3))
    models = factors[:, None, None] * modes + levels[:, None] * background
    ln_l = rough_log_likelihood(problem.power[even], models, problem.weight[even], problem.smoothness[even])
    total = np.cumsum(np.exp(ln_l - ln_l.max()).sum(axis=1) * factors)
    factor = np.interp(LIMIT_SHARE * total[-1], total, factors * np.sqrt(factors[1] / factors[0]))
    return float(np.sqrt(factor * radial_power(hump.values["numax"], hump.values, 0)))


def looks_like(lines: Lines) -> str:
    """Empty where the lines say nothing of the star."""
    series, coherent = lines[lines.kind == HARMONIC], lines[lines.kind == COHERENT]
    if len(coherent) >= LINES_OF_A_PULSATOR and coherent.power.sum() > series.power.sum() / 10:
        return f"a classical pulsator: {len(coherent)} coherent lines, the strongest at {_strongest(coherent):.2f} uHz"
    if len(series):
        return f"a binary, a spotted star or a pulsator: {len(series)} harmonics, from {_days(series.nu.min())}"
    return f"a spotted star or another periodic variable, with {_days(_strongest(coherent))}" if len(coherent) else ""


def _days(nu: float) -> str:
    return f"a period of {PER_DAY / nu:.3g} d"


def _strongest(lines: Lines) -> float:
    return float(lines.nu[lines.power.argmax()])
