"""The smooth explanations of a spectrum near one trial numax: an envelope of modes, a quiet star, or other variability.

The first two may each have been seen through any treatment of the data.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pbpca.basics import Array
from pbpca.parameters import BACKGROUND, HUMP
from pbpca.stages.identify import treatments
from pbpca.stages.identify.problem import Setup, changed, modes_share, on_bins
from pbpca.stages.identify.solution import Solution, solve
from pbpca.stages.identify.trial import Trial, set_up

ABOVE_NYQUIST = 2.0  # ln of the odds against it
TOLERANCE, HOPELESS = 0.1, 4.0  # in ln Z: where a climb stops, and how far a treatment may trail the best


@dataclass(frozen=True, kw_only=True)
class Explanations:
    trial: Trial
    humps: tuple[Solution, ...]  # one for each treatment, the likeliest first
    alone: Solution  # the likeliest of those that share the data with no other star

    @property
    def hump(self) -> Solution:
        return self.humps[0]

    @property
    def setup(self) -> Setup:
        return self.hump.setup

    @cached_property
    def quiets(self) -> tuple[Solution, ...]:
        """The same star without its modes."""
        return _ranked([_fitted(hump.setup, BACKGROUND, hump.peak.x) for hump in self.humps])

    @cached_property
    def other(self) -> Solution:
        """With nothing given of the star, and a background of either the usual shape or any."""
        usual = self.alone.setup.treatment
        shapes = usual, *treatments.of_any_shape(usual, self.trial.seen_at)
        setups = (set_up(self.trial, self.setup.bins, shape, is_oscillator=False) for shape in shapes)
        return _ranked([_fitted(setup, BACKGROUND, self.alone.peak.x) for setup in setups])[0]

    def beside_other(self) -> "Explanations":
        """With the envelope on a background of any shape too, as where a second star shares the data."""
        shapes = treatments.of_any_shape(self.alone.setup.treatment, self.trial.seen_at, treatments.LN_ODDS["shared"])
        humps = [_fitted(set_up(self.trial, self.setup.bins, shape), HUMP, self.trial.origin) for shape in shapes]
        return replace(self, humps=_ranked([*self.humps, *humps]))

    @cached_property
    def ln_z(self) -> float:
        return _summed(self.humps)

    @property
    def ln_odds_quiet(self) -> float:
        """Of an envelope, against the same star without one."""
        return self.ln_z - _summed(self.quiets)

    @property
    def ln_odds_other(self) -> float:
        """Of an envelope, against other variability. That explains any bins, so trials can be compared by this."""
        is_mirrored = self.hump.values["numax"] > self.trial.inputs.spectrum.nyquist
        return self.ln_z + self.trial.ln_share - ABOVE_NYQUIST * is_mirrored - _weighed(self.other)


def explain(trial: Trial) -> Explanations:
    """Treatments are tried only where raw data of the usual shape are not the best explanation."""
    inputs, typical, seen_at = trial.inputs, trial.typical, trial.seen_at

    bins = trial.with_misfit(trial.usual_share)

    def hump_with(treatment: treatments.Treatment, start: Array = trial.origin) -> Solution:
        return _fitted(set_up(trial, bins, treatment), HUMP, start)

    if inputs.spectrum.flattened:
        humps = [hump_with(treatments.flattened(inputs.spectrum, typical, seen_at))]
    else:
        raw = hump_with(treatments.RAW)
        humps = [raw, uneven := hump_with(treatments.uneven(seen_at), raw.peak.x)]
        if _weighed(uneven) > _weighed(raw):
            flat = [treatments.flattened(inputs.spectrum, typical, seen_at)] if inputs.may_be_flattened else []
            humps += map(hump_with, [*flat, *treatments.filtered(inputs.spectrum, typical, seen_at, bins)])

    # The envelope's misfit was that of a typical star. Now it can be this one's.
    best = _ranked(humps)[0]
    bins = trial.with_misfit(modes_share(best.setup, best.peak.x))
    rivals = [hump for hump in humps if _weighed(hump) > _weighed(best) - HOPELESS]
    ranked = _ranked([_fitted(on_bins(hump.setup, bins, 0), HUMP, hump.peak.x) for hump in rivals])
    return Explanations(trial=trial, humps=ranked, alone=ranked[0])


def _fitted(setup: Setup, hypothesis: int, start: Array) -> Solution:
    return solve(setup, changed(setup.problem, hypothesis=hypothesis), start, tolerance=TOLERANCE)


def _weighed(fit: Solution) -> float:
    return fit.ln_z + fit.setup.ln_odds


def _ranked(fits: list[Solution]) -> tuple[Solution, ...]:
    return tuple(sorted(fits, key=_weighed, reverse=True))


def _summed(fits: tuple[Solution, ...]) -> float:
    return float(np.logaddexp.reduce([_weighed(fit) for fit in fits]))
