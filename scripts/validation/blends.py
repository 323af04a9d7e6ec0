"""Sums of two real Kepler giants, which `second_oscillator` must flag, and single ones, which it must not."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from pbpca import pipeline
from pbpca.basics import Array
from pbpca.data.spectrum_files import make_spectrum
from pbpca.records.observations import LightCurve, Spectrum, Target
from pbpca.records.results import StarResult
from pbpca.simulate import LONG_CADENCE
from pbpca.survey.settings import Settings
from validation.figures import Figure, counted
from validation.workbench import Workbench

FAINTER = 1 / 3  # of the power
TRAINING = 2000  # the first so many stars
FORMS = ("flattened", "filtered", "diluted", "active", "cut", 27, 80, 180, 365)  # alterations, and days
SHORT_DAYS = (27, 80, 27, 180, 365)
OVERLAPPING = 0.4  # in ln numax
NUMAX_RIGHT = 0.25


class Case(NamedTuple):
    ids: tuple[str, ...]  # the brighter star's first
    numaxes: tuple[float, ...]
    data: Spectrum | LightCurve

    def fitted(self) -> StarResult:
        return pipeline.analyse(Target(id=self.ids[0]), Settings(), self.data, until="identify")


class Giants:
    """The stars from row `first` up to row `end`."""

    def __init__(self, bench: Workbench, first: int, end: int | None = None) -> None:
        self.script, folder = bench.scorer("kepler"), bench.reference / "kepler"
        self.stars, self.levels = pd.read_csv(folder / "stars.csv").iloc[first:end], np.load(folder / "power.npz")

    def single(self, row: int, form: str | int = "") -> Case:
        star, rng = self.stars.iloc[row], np.random.default_rng(row)
        nu, power, background, real = self.script.spectrum(star, self.levels[star.id], rng)
        if isinstance(form, int):
            time, flux = self.script.light_curve(nu, power, form, 0, rng)
            return Case((star.id,), (star.numax,), LightCurve(time=time, flux=flux, exposure=LONG_CADENCE))
        power = self.script.altered(form, nu, power, np.interp(star.numax, nu, background), star.numax, rng)
        kept = real if form == "cut" else slice(None)
        return Case((star.id,), (star.numax,), _spectrum(nu[kept], power[kept], in_ppm=form != "flattened"))

    def altered(self, row: int) -> Case:
        return self.single(row, FORMS[row % len(FORMS)])

    def short(self, row: int) -> Case:
        return self.single(row, SHORT_DAYS[row % len(SHORT_DAYS)])

    def blend(self, row: int) -> Case:
        """With any other star. `FAINTER` scales its spectrum in odd rows, and is its modes' share in even rows."""
        rng = np.random.default_rng([row, 1])
        stars = self.stars.iloc[[row, (row + rng.integers(1, len(self.stars))) % len(self.stars)]]
        spectra = [self.script.spectrum(star, self.levels[star.id], rng) for _, star in stars.iterrows()]
        in_modes = [np.sum((power - background)[real]) * (nu[1] - nu[0]) for nu, power, background, real in spectra]
        (nu, power, *_), (other_nu, other, *_) = spectra
        other = other[np.searchsorted(other_nu, nu).clip(max=other.size - 1)]
        other *= FAINTER * (1 if row % 2 else in_modes[0] / in_modes[1])
        total = abs(np.sqrt(power) + np.sqrt(other) * np.exp(2j * np.pi * rng.random(nu.size))) ** 2
        return Case(tuple(stars.id), tuple(stars.numax), _spectrum(nu, total))


def _spectrum(nu: Array, power: Array, *, in_ppm: bool = True) -> Spectrum:
    return make_spectrum(nu, power, Settings(), frequency_unit="uHz", power_unit="ppm^2/uHz" if in_ppm else None)


def _outcome(case: Case) -> dict[str, object]:
    result, numaxes = case.fitted(), np.array(case.numaxes)
    found = np.array([result.values.get(name, np.nan) for name in ("numax", "second_numax")])
    return {
        "id": " + ".join(case.ids),
        "is_flagged": "second_oscillator" in result.flags,
        "is_detected": np.isfinite(found[0]),
        "overlaps": np.ptp(np.log(numaxes)) < OVERLAPPING,
        "has_second": np.isfinite(found[1]),
        "has_both": np.all(abs(np.sort(found) / np.sort(numaxes) - 1) < NUMAX_RIGHT),
    }


def _outcomes(bench: Workbench, cases: Iterable[Case]) -> pd.DataFrame:
    return pd.DataFrame(Parallel(bench.jobs)(map(delayed(_outcome), cases)))


def second_oscillators(bench: Workbench) -> Iterator[Figure]:
    giants = Giants(bench, TRAINING)
    for name, make, count in (("single", giants.single, len(giants.stars)), ("altered or short", giants.altered, 180)):
        stars = _outcomes(bench, map(make, range(bench.count(count))))
        yield counted(f"{name} stars: flagged", stars.id[stars.is_flagged], high=len(stars) // 200, of=len(stars))
    blends = _outcomes(bench, map(giants.blend, range(bench.count(240))))
    yield Figure("blends: flagged", blends.is_flagged.mean(), low=0.8, note=f"of {len(blends)}")
    yield Figure("blends: no detection", 1 - blends.is_detected.mean())
    for name, some in (("overlap", blends[blends.overlaps]), ("lie apart", blends[~blends.overlaps])):
        yield Figure(f"blends whose envelopes {name}: flagged", some.is_flagged.mean(), note=f"of {len(some)}")
    reported = blends[blends.has_second]
    yield Figure("blends with a second_numax: both are right", reported.has_both.mean(), note=f"of {len(reported)}")
