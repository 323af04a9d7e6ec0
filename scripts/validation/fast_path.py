"""`peakbag` as it runs, against a long, plain chain on the same mode list.

The plain chain has finer bins and longer wings. It takes steps in one parameter, jumps from the prior and swaps, and
none of the proposals that the fast one learns.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from pbpca import api
from pbpca.kernels.chain_state import SWAP
from pbpca.kernels.profiles import LOST_INFORMATION
from pbpca.records.observations import DETECTED
from pbpca.records.results import Fit, StarResult
from pbpca.stages.dipoles import interpret
from pbpca.stages.peakbag import sampling
from pbpca.stages.peakbag.joint_moves import Typical, with_joint_moves
from pbpca.stages.peakbag.layout import lay_out, with_starts
from pbpca.stages.peakbag.region import BINS_PER_LINE, cut_region
from pbpca.stages.peakbag.rivals import by_peak
from pbpca.stages.peakbag.stage import Sampled, reported_fit
from pbpca.survey.peakbag_settings import PeakbagSettings
from validation.figures import Figure
from validation.workbench import Workbench, targets_in

BURN_IN, KEPT, THINNING = 1500, 3000, 6
FINER_BINS, LONGER_WINGS = 3, 30  # the latter in lost information
COMPARED = ("nu", "width", "amplitude")


def plain_fit(result: StarResult, rng: np.random.Generator) -> Fit:
    star, dipoles = result.identify.record, result.dipoles.record
    spectrum, modes = star.lines.removed_from(result.spectrum), dipoles.modes
    modes = with_starts(modes)
    region = cut_region(
        spectrum,
        star,
        modes,
        bins_per_line=FINER_BINS * BINS_PER_LINE,
        lost_information=LOST_INFORMATION / LONGER_WINGS,
    )
    chain = lay_out(region, modes)
    terms = chain.model.terms
    chain = with_joint_moves(chain, modes, Typical(terms.value, terms.present), slides=False)
    chain.moves.rate[chain.moves.kind != SWAP] = 0
    for move, rate in {"walks": 1, "jumps": 1, "mirrors": 0, "half_turns": 0, "death": 1 / 2}.items():
        terms[move][: len(modes)] = rate
    sampling.advance(chain, 1, rng, thinning=BURN_IN, tuning=0.03)
    trace = sampling.advance(chain, KEPT, rng, thinning=THINNING)
    samples = sampling.mode_samples(chain, modes, trace, rng)
    sampled = Sampled(region, samples, by_peak(samples, region.step), trace.mean_model[: region.bins.nu.size])
    return reported_fit(sampled, PeakbagSettings(samples=KEPT), rng, partial(interpret, spectrum, star, dipoles, rng))


def compare(fast: Fit, plain: Fit) -> pd.DataFrame:
    """Each mode that the plain chain detects, beside the fast one's nearest of its kind."""
    ours, theirs = fast.modes, plain.modes[plain.modes.p_detect >= DETECTED]
    is_alike = theirs.l[:, None] == ours.l
    is_alike &= (theirs.source_names[:, None] == "p_mode") == (ours.source_names == "p_mode")
    ours = ours[np.where(is_alike, abs(theirs.nu[:, None] - ours.nu), np.inf).argmin(axis=1)]
    columns = {"p_detect": ours.p_detect - theirs.p_detect}
    for name in COMPARED:
        error = getattr(theirs, f"{name}_err")
        columns[f"{name}_shift"] = (getattr(ours, name) - getattr(theirs, name)) / error
        columns[f"{name}_ratio"] = getattr(ours, f"{name}_err") / error
    return pd.DataFrame(columns).assign(doubt=1 - theirs.p_detect, l=theirs.l, nu=theirs.nu)


def _one_star(path: Path) -> pd.DataFrame:
    result = api.open_star(path).result
    return compare(result.peakbag, plain_fit(result, np.random.default_rng(0)))


def figures(table: pd.DataFrame) -> Iterator[Figure]:
    for name in COMPARED:
        shift, ratio = table[f"{name}_shift"], table[f"{name}_ratio"]
        note = f"of {len(table)} modes; the mean shift is {shift.clip(-1, 1).mean():+.2f} sigma"
        yield Figure(f"{name}: share of the medians within 0.3 sigma", np.mean(abs(shift) < 0.3), low=0.95, note=note)
        note = f"the median ratio is {ratio.median():.3f}"
        yield Figure(f"{name}: share of the errors within 25%", np.mean(abs(ratio - 1) < 0.25), low=0.95, note=note)
    marginal = table.p_detect[table.doubt > 0.01]
    yield Figure("p_detect from 0.9 to 0.99: typical difference", abs(marginal).median(), note=f"of {len(marginal)}")


def against_plain_chain(bench: Workbench) -> Iterator[Figure]:
    results = bench.run("plain-peakbag", targets_in(bench.realise(20, "--seed", 40)))
    stars = results.modes.id.unique()
    yield Figure("stars", len(stars), low=20 if bench.size == 1 else None)
    yield from figures(pd.concat(Parallel(bench.jobs)(delayed(_one_star)(results.file(star)) for star in stars)))
