"""Fit the hyperparameters of the clump's mixed modes to the helium burners among the first 2,000 Kepler giants.

It writes pbpca/prior/cores.json. RESULTS holds four-year fits of those stars, as far as `identify`. Each run is one
step of expectation-maximisation from the present values, so run it again after a large change of the model.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from pbpca.patterns import choose
from pbpca.patterns.clump import ClumpDipoles
from pbpca.patterns.matching import RelationFit
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.table import load_table
from pbpca.store import read_star
from pbpca.survey.dipole_settings import DipoleSettings

TRAINING_STARS = 2000
SURE = 10.0  # the ln odds of a pattern from which its parameters are used
ROUNDS = 200


def mixture_weights(ln_likelihoods: np.ndarray) -> np.ndarray:
    """The likeliest shares of some kinds (columns) among the stars (rows), with one star's worth added to each."""
    weights = np.ones(ln_likelihoods.shape[1])
    for _ in range(ROUNDS):
        weights = 1 + softmax(ln_likelihoods + np.log(weights), axis=1).sum(axis=0)
    return weights / weights.sum()


def parameters(fit: RelationFit) -> dict[str, float]:
    core, priors = fit.relation.core, fit.relation.parameters(fit.value("dpi1"), fit.value("phase"))
    scales = {
        name: getattr(core, name).median * fit.prior_sigma[fit.columns[terms]][0] / np.ravel(priors[terms].sigma)[0]
        for name, terms in (("p_scatter", "p_offsets"), ("glitch", "glitch"))
    }
    names = "ln_q", "d01", "q_slope", "d01_slope"
    normal = {name: fit.value(name) for name in names} | {f"{name}_err": fit.sigma(name) for name in names}
    return scales | normal | {"g_scatter": fit.residual}


def measure(file: Path) -> dict:
    """What one star says of the hyperparameters."""
    result, rng = read_star(file), np.random.default_rng(0)
    if not (result.identify and (star := result.identify.record) and len(result.identify.modes)):
        return {}
    radial = choose.radial_modes(star.lines.removed_from(result.spectrum), star)
    chains = DipoleSettings().live_points
    pattern, *others = choose.fit_patterns(result.target, radial, load_table(), chains, rng, {"CHeB": 1})
    if not isinstance(pattern, ClumpDipoles):
        return {}
    trials, parts, drifts = evidence = pattern.walk.evidence
    learnt = hyper.learnt_cores()
    kinds = np.r_[logsumexp(parts, axis=(1, 2)), logsumexp(drifts, axis=1)]
    by_trial = softmax(logsumexp(parts, axis=(0, 1)))
    found = {
        "ln_odds": evidence.ln_odds,
        "glitches": kinds - np.log(learnt["glitches"] + learnt["drifts"]),
        "rotations": np.bincount(trials[:, 0], by_trial, len(hyper.WALK_ROTATIONS)),
    }
    solutions = pattern.solutions(pattern.spacings(rng)[0]) if pattern.ln_z - others[0].ln_z > SURE else []
    return found | (parameters(solutions[0].fit) if solutions else {})


def population(stars: pd.DataFrame) -> dict:
    """A scale is shrunk towards its prior in each fit, so only its median is learnt, and not its spread."""
    stars, core = stars.dropna(subset="ln_q"), hyper.CORES["CHeB"]
    print(f"{len(stars)} solved stars")

    def spread(name: str, centre: float) -> float:
        return float(np.sqrt(np.mean((stars[name] - centre) ** 2 + stars[f"{name}_err"] ** 2)))

    scales = {name: [stars[name].median(), getattr(core, name).sigma] for name in ("p_scatter", "g_scatter", "glitch")}
    return scales | {
        "q": [np.exp(stars.ln_q.mean()), spread("ln_q", stars.ln_q.mean())],
        "d01": [stars.d01.mean(), spread("d01", stars.d01.mean())],
        "q_slope": spread("q_slope", 0),
        "d01_slope": spread("d01_slope", 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    folder = parser.parse_args().results / "stars"
    known = pd.read_csv(Path(os.environ["PBPCA_REFERENCE_DATA"]) / "kepler" / "stars.csv")[:TRAINING_STARS]
    clump = pd.DataFrame([measure(folder / f"{name.replace(' ', '')}.h5") for name in known.id[known.state == "CHeB"]])
    ln_odds = clump.ln_odds.dropna()
    patterned, walked = mixture_weights(np.c_[ln_odds, 0 * ln_odds])[0], clump.loc[ln_odds.index[ln_odds > 0]]
    rotations = 1 + np.sum(walked.rotations.tolist(), axis=0)
    glitches, drifts = np.split(mixture_weights(np.array(walked.glitches.tolist())), [len(hyper.WALK_GLITCHES)])
    content = {
        "rotations": (rotations / rotations.sum()).tolist(),
        "glitches": glitches.tolist(),
        "drifts": drifts.tolist(),
        "CHeB": population(clump) | {"patterned": patterned},
    }
    rounded = json.loads(json.dumps(content), parse_float=lambda text: float(f"{float(text):.3g}"))
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items())
    hyper.LEARNT_CORES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
