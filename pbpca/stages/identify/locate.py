"""Chooses among the given numax and the search's candidates, by the evidence for an oscillator at each."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pbpca.basics import InputError
from pbpca.physics.sampling import folded, mirrored
from pbpca.quality.decisions import p_oscillator
from pbpca.records.identification import Lines
from pbpca.records.observations import Spectrum
from pbpca.stages.identify.combs import Proposals
from pbpca.stages.identify.detection import detection_clues
from pbpca.stages.identify.explanations import Explanations, explain
from pbpca.stages.identify.problem import Inputs
from pbpca.stages.identify.search import DISTINCT, FURTHEST_REFLECTION, search_numax
from pbpca.stages.identify.trial import trial_at

log = logging.getLogger(__name__)

RECENTRE = 0.1  # in ln numax
# In ln odds. Beside a trial that has so many, only a candidate with a regular spacing is fitted. A trial that trails by
# so many has no combs fitted, unless its fold suggests a second star.
DECISIVE = 6.0


@dataclass(frozen=True)
class Located:
    """An oscillator near one numax, as Laplace's method weighs it."""

    smooth: Explanations
    lines: Lines

    @property
    def numax(self) -> float:
        return self.smooth.hump.values["numax"]

    @cached_property
    def combs(self) -> Proposals:
        return Proposals(self.smooth.hump)

    @cached_property
    def is_likely(self) -> bool:
        """An instrument's bump may have greater odds than the star's modes, and yet be no star."""
        return p_oscillator(detection_clues(self.smooth, self.combs.ln_odds, self.lines)) > 0.5

    @property
    def is_alone(self) -> bool:
        """Whether it needs no background of any shape, under which a false trial can borrow the true star's comb."""
        return self.smooth.hump is self.smooth.alone

    @property
    def ln_odds(self) -> float:
        return self.smooth.ln_odds_other + self.combs.ln_odds


def locate(inputs: Inputs, lines: Lines) -> list[Located]:
    """The trials that were worth a comb, the likeliest first."""
    target, spectrum = inputs.target, inputs.spectrum
    tried: list[Located] = []
    ranked: list[Located] = []

    def to_beat() -> float:
        return ranked[0].ln_odds if ranked and ranked[0].is_likely else 0.0

    def consider(numax: float, *, has_comb: bool = False, is_mirror: bool = False) -> None:
        if not is_mirror and any(abs(np.log(numax / each.numax)) < DISTINCT / 2 for each in tried):
            return
        found = Located(_centred(inputs, numax), lines)
        score = max(found.combs.fold.scores.max(), 0)
        if (has_comb or score > 2 * DECISIVE) and found.smooth.ln_odds_other < -DECISIVE:
            found = Located(found.smooth.beside_other(), lines)
            score = max(found.combs.fold.scores.max(), 0)
        tried.append(found)
        if not ranked or score > 2 * DECISIVE or found.smooth.ln_odds_other + 2 * score > to_beat() - DECISIVE:
            ranked.append(found)
            ranked.sort(key=lambda each: (each.is_likely, each.is_likely and each.is_alone, each.ln_odds), reverse=True)

    if target.numax:
        check_reach(target.numax.value, spectrum)
        consider(target.numax.value)
    for candidate in search_numax(spectrum, target):
        if candidate.has_comb or to_beat() < DECISIVE:
            try:
                consider(candidate.numax, has_comb=candidate.has_comb)
            except InputError as error:
                log.info("skipping a candidate: %s", error)
    if not ranked:
        raise InputError("the spectrum is too short or too coarse to search for numax; give `numax`, or a longer run")
    if is_in_reach(mirror := float(mirrored(ranked[0].numax, spectrum.nyquist)), spectrum):
        with suppress(InputError):
            consider(mirror, is_mirror=True)
    return ranked


def _centred(inputs: Inputs, numax: float) -> Explanations:
    """The neighbours and the bins are chosen for a trial numax, so they are chosen again if the fit moves far."""
    smooth = explain(trial_at(inputs, numax))
    p = smooth.hump.values
    if abs(np.log(p["numax"] / numax)) > RECENTRE and is_in_reach(p["numax"], inputs.spectrum):
        try:
            smooth = explain(trial_at(inputs, p["numax"]))
        except InputError as error:
            log.info("keeping the first trial: %s", error)
    return smooth


def is_in_reach(numax: float, spectrum: Spectrum) -> bool:
    """Whether the spectrum holds an envelope at this numax, or its reflection."""
    seen_at = folded(numax, spectrum.nyquist) if numax < FURTHEST_REFLECTION * spectrum.nyquist else numax
    return bool(spectrum.frequency[0] < seen_at <= spectrum.frequency[-1])


def check_reach(numax: float, spectrum: Spectrum) -> None:
    if not is_in_reach(numax, spectrum):
        low, high = spectrum.frequency[[0, -1]]
        raise InputError(
            f"the spectrum covers {low:.4g} to {high:.4g} uHz and does not reach numax = {numax:.4g} uHz; "
            "check numax and the units, or use a shorter cadence"
        )
