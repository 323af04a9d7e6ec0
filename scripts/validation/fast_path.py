"""The fast identification, against the tests' plain float64 likelihood on unbinned spectra."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import dynesty
import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit, logsumexp, softmax

from pbpca.data.load import read_target
from pbpca.inference.nested import NestedRun
from pbpca.kernels import identification as a
from pbpca.kernels.likelihood import log_posterior, log_prior
from pbpca.prior.table import load_table
from pbpca.records import Array
from pbpca.stages.identify.first_pass import first_pass
from pbpca.stages.identify.problem import Setup, set_up
from pbpca.stages.identify.stage import sample_peaks
from pbpca.survey.load import load_survey
from validation.figures import Figure
from validation.workbench import Workbench

COMPARED = {"numax": a.NUMAX, "dnu": a.DNU, "epsilon": a.EPSILON, "d02": a.D02}
Likelihood = Callable[[Array], float]
# (setup, plain likelihood, the fast run, generator) -> samples of theta, their weights, ln Z
Reference = Callable[[Setup, Likelihood, NestedRun, np.random.Generator], tuple[Array, Array, float]]


def stock_dynesty(
    setup: Setup, plain: Likelihood, run: NestedRun, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """dynesty's own sampler and bounds, on a logistic distribution a third wider than the fast posterior.

    That changes neither posterior nor evidence. From the whole prior, its walks in 30 dimensions lose 4 in ln Z.
    """
    prior, centre, axes = setup.prior, run.samples.mean(axis=0), 0.75 * np.linalg.cholesky(np.cov(run.samples.T))
    ln_volume = np.log(np.diag(axes)).sum()

    def ln_ratio(z: Array) -> float:
        x = centre + axes @ z
        ln_start = -np.sum(z + 2 * np.logaddexp(0, -z)) - ln_volume
        return plain(prior.theta(x)) + log_prior(x, setup.problem) - ln_start

    sampler = dynesty.NestedSampler(ln_ratio, logit, prior.size, nlive=150, sample="rwalk", rstate=rng)
    sampler.run_nested(dlogz=0.3, print_progress=False)
    results = sampler.results
    return prior.theta(centre + results.samples @ axes.T), results.importance_weights(), results.logz[-1]


def reweighted(
    setup: Setup, plain: Likelihood, run: NestedRun, _rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """The plain posterior by importance sampling from the fast one: what binning, cut wings and float32 have cost.

    The two differ most in the background, and a few samples would take all the weight. So the samples are first moved
    by the shift that their weights predict (Paananen et al. 2021).
    """
    x, prior = run.samples[:500], setup.prior
    fast = np.array([log_posterior(row, setup.problem) for row in x])

    def ln_weights(moved: Array) -> Array:
        return np.array([log_prior(row, setup.problem) + plain(prior.theta(row)) for row in moved]) - fast

    ln_ratio = ln_weights(x)
    shift = (x - x.mean(axis=0)).T @ (ln_ratio - ln_ratio.mean()) / len(x)
    x, ln_ratio = max((x, ln_ratio), (x + shift, ln_weights(x + shift)), key=lambda pair: _effective(softmax(pair[1])))
    return prior.theta(x), softmax(ln_ratio), run.ln_z + logsumexp(ln_ratio) - np.log(len(x))


def _effective(weights: Array) -> float:
    return float(1 / (weights @ weights))


def _compare(survey: Path, index: int, reference: Reference) -> dict[str, Array | float]:
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from tests.kernels.plain import plain_likelihood

    entry = load_survey(survey).entries[index]
    spectrum, settings = read_target(entry.target, entry.settings), entry.settings.identify
    setup = set_up(entry.target, spectrum, load_table(), settings, entry.target.numax)
    found = first_pass(setup)
    runs = [sample_peaks(found, settings, np.random.default_rng(seed)) for seed in range(3)]
    theta, plain = setup.prior.theta(runs[0].samples), plain_likelihood(setup, spectrum)
    theirs, weights, ln_z = reference(setup, plain, runs[0], np.random.default_rng(index))
    levels, columns = [15.87, 50, 84.13], list(COMPARED.values())
    fast = np.percentile(theta[:, columns], levels, axis=0)
    slow = np.percentile(theirs[:, columns], levels, axis=0, weights=weights, method="inverted_cdf")
    return {
        "shift": 2 * abs(fast[1] - slow[1]) / (slow[2] - slow[0]),
        "width": (fast[2] - fast[0]) / (slow[2] - slow[0]),
        "ln_z": runs[0].ln_z - ln_z,
        "scatter": np.std([run.ln_z for run in runs], ddof=1),
    }


def _figures(bench: Workbench, data: Path, indices: range, reference: Reference) -> Iterator[Figure]:
    rows = Parallel(bench.jobs)(delayed(_compare)(data / "targets.yaml", index, reference) for index in indices)
    shift, width, ln_z, scatter = (
        np.array([row[key] for row in rows]) for key in ("shift", "width", "ln_z", "scatter")
    )
    yield Figure("stars", len(rows))
    yield Figure(f"medians of {', '.join(COMPARED)}: typical shift, in sigma", np.median(shift), high=0.3)
    yield Figure("share of the medians within 0.3 sigma", np.mean(shift < 0.3), low=1)
    yield Figure("largest shift, in sigma", shift.max())
    yield Figure("typical ratio of widths, fast over plain", np.median(width), 0.75, 1.25)
    yield Figure("share of the widths within 25%", np.mean(abs(width - 1) < 0.25), low=1)
    yield Figure("ln Z, fast less plain: median", np.median(ln_z))
    yield Figure("ln Z, fast less plain: scatter", np.std(ln_z, ddof=1))
    yield Figure("ln Z: scatter between the fast path's seeds", np.sqrt(np.mean(scatter**2)))


def against_stock_dynesty(bench: Workbench) -> Iterator[Figure]:
    """On 27-day runs of the 20 giants of highest numax: with four years, each plain fit would take hours."""
    yield from _figures(bench, bench.realise(151, "--days", 27), range(99, 119), stock_dynesty)


def against_unbinned(bench: Workbench) -> Iterator[Figure]:
    yield from _figures(bench, bench.realise(151, "--seed", 0), range(0, 119, 6), reweighted)
